// Puts plugins in the registry, which the process shares, for as long as something uses them.
import { FieldError } from '../base/errors.ts';
import type { About, Role } from '../kit/about.ts';
import type { ClientDefinition } from '../kit/client.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { type Entry, PROTOCOLS, protocolNames, setProtocol } from '../protocols/registry.ts';
import { pluginClient } from './client.ts';
import { type ClientPlugin, DECLARED, type ServerPlugin } from './define.ts';
import type { Half } from './half.ts';
import { pluginServer } from './server.ts';

/** They stand where a protocol's name may: in MCP's get_protocol_docs, and in the planner's choice. */
const RESERVED = ['operator', 'other'];

type Plugin = (ServerPlugin | ClientPlugin) & { [DECLARED]: unknown };
interface Held extends Half<ServerDefinition | ClientDefinition> {
  role: Role;
  uses: number;
}

const held = new Map<Plugin, Held>();

export function isPlugin(value: unknown): value is Plugin {
  return typeof value === 'object' && value !== null && DECLARED in value;
}

function halvesOf(name: string): Held[] {
  return [...held.values()].filter((half) => half.name === name).sort((a) => (a.role === 'server' ? -1 : 1));
}

function entryFor(name: string): Entry | undefined {
  const halves = halvesOf(name);
  if (!halves[0]) return undefined;
  const about: About = {
    summary: halves[0].summary.replace(/\.$/, ''),
    keywords: [...new Set(halves.flatMap(({ keywords }) => keywords))],
    supports: halves.map(({ supports }) => supports),
    lacks: ['TLS', 'data', 'the proxy handler'],
    notes: ['It comes from a plugin.'],
    peers: {},
    examples: halves.flatMap(({ examples }) => examples),
  };
  return {
    name,
    family: 'plugin',
    summary: about.summary,
    keywords: about.keywords,
    onlyByName: true,
    maturity: Object.fromEntries(halves.map(({ role }) => [role, 'experimental'])),
    about: async () => ({ default: about }),
    ...Object.fromEntries(halves.map(({ role, definition }) => [role, async () => ({ default: definition })])),
  };
}

function refuseClashes({ name, role, keywords }: Held): void {
  const siblings = halvesOf(name);
  if (siblings.some((other) => other.role === role))
    throw new FieldError(['name'], `another ${role} called ${name} is in use. Rename one of them`);
  if (siblings.length === 0 && [...RESERVED, ...protocolNames()].includes(name))
    throw new FieldError(['name'], `${name} is built in. Choose another name`);
  for (const [index, keyword] of keywords.entries()) {
    const owner = PROTOCOLS.find(
      (entry) =>
        entry.name !== name &&
        [entry.name, ...Object.keys(entry.aliases ?? {}), ...entry.keywords].some(
          (phrase) => phrase.replaceAll('_', ' ') === keyword,
        ),
    );
    if (owner) throw new FieldError(['keywords', index], `"${keyword}" already means ${owner.name}`);
  }
}

/** Checks a definition and makes it known. Gives the function that lets go of it. */
export function register(plugin: unknown): () => void {
  if (!isPlugin(plugin)) throw new FieldError([], 'must be what defineServer or defineClient gave');
  const { role } = plugin;
  const half = held.get(plugin) ?? {
    ...(role === 'server' ? pluginServer : pluginClient)(plugin[DECLARED]),
    role,
    uses: 0,
  };
  if (half.uses++ === 0) {
    refuseClashes(half);
    held.set(plugin, half);
    setProtocol(half.name, entryFor(half.name));
  }
  return () => {
    if (--half.uses > 0) return;
    held.delete(plugin);
    setProtocol(half.name, entryFor(half.name));
  };
}
