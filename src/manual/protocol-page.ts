import { stringify } from 'yaml';
import { z } from 'zod';
import type { About, Example, Role } from '../kit/about.ts';
import type { Legacy } from '../kit/server.ts';
import type { Action, Actions, Events } from '../kit/vocabulary.ts';
import {
  type Entry,
  findProtocol,
  loadClient,
  loadServer,
  normalProtocolName,
  PROTOCOLS,
  protocolNames,
} from '../protocols/registry.ts';
import { familyOf, protocolList } from './protocol-list.ts';
import { actionSections, fieldTable } from './tables.ts';

const EXAMPLE_PORT = 4000;
/** No machine has it by chance, so an example that is run as it stands cannot speak on a real network. */
export const EXAMPLE_INTERFACE = 'lab0';

const ON_TWO_HOSTS =
  'Run the two actions of an example on two hosts of [a link of your own](../services/link.md). Here the server has 192.0.2.1/24, and the client 192.0.2.2/24.';

/** An example as a document, which opens its server on `port` or on its own path, and runs any client against it. */
export function exampleActions(protocol: string, { server, client }: Example, port: number): Action[] {
  const { local, onInterface } = findProtocol(protocol).entry;
  const link = onInterface === 'only' && { interface: EXAMPLE_INTERFACE };
  const { sentence, ...settings } = server;
  const instruction = !server.event_handlers && { instruction: sentence };
  const opening = { type: 'open_server', protocol, ...(link || (!local && { port })), ...instruction, ...settings };
  if (!client) return [opening];
  const { sentence: _errand, ...errand } = client;
  const remote_addr = typeof local === 'string' ? server.startup_params?.[local] : `127.0.0.1:${port}`;
  return [
    ...(sentence ? [opening] : []),
    {
      type: 'open_client',
      protocol,
      ...(link ? { remote_addr: EXAMPLE_INTERFACE, ...link } : { remote_addr }),
      ...errand,
    },
  ];
}

function eventSections(events: Events, role: Role): string[] {
  return Object.entries(events).flatMap(([id, spec]) => {
    const answers = Object.keys(spec.answers).map((type) => `\`${type}\``);
    const offer =
      role === 'server'
        ? ` It is a ${spec.kind}, ${answers.length > 0 ? `answered with ${spec.one ? 'one of' : 'any of'}: ${answers.join(', ')}` : 'and takes no answer'}.`
        : '';
    return [`**Event \`${id}\`.** ${spec.about}${offer}`, ...fieldTable(z.object(spec.fields))];
  });
}

function roleSection(
  role: Role,
  entry: Entry,
  about: About,
  definition: { params: z.ZodType; events: Events; legacy: Legacy },
): string[] {
  const actions: Actions = Object.assign({}, ...Object.values(definition.events).map(({ answers }) => answers));
  const aliases = Object.keys(definition.legacy).filter(
    (name) => !(name in actions || definition.legacy[name]?.isRefused),
  );
  return [
    `## ${role === 'server' ? 'Server' : 'Client'}`,
    `Maturity: ${entry.maturity[role]}. Tested with: ${about.peers[role]?.join(', ') || 'no independent peer'}.`,
    ...eventSections(definition.events, role),
    ...actionSections(actions, 'Action '),
    ...(aliases.length > 0
      ? [`Also accepted, as NetGet spells them: ${aliases.map((name) => `\`${name}\``).join(', ')}.`]
      : []),
    '**Startup parameters.**',
    ...fieldTable(definition.params),
  ];
}

function exampleSection(protocol: string, example: Example): string[] {
  const yaml = stringify(
    { actions: exampleActions(protocol, example, EXAMPLE_PORT) },
    { lineWidth: 0, aliasDuplicateObjects: false, blockQuote: false },
  );
  const { client, input, prints } = example;
  const peer = client ? `The client is told: ${client.sentence}.` : `A peer writes \`${JSON.stringify(input)}\`.`;
  const result = prints ? ` It ${client ? 'prints' : 'reads'} \`${JSON.stringify(prints)}\`.` : '';
  const quoted = `> ${example.server.sentence || client?.sentence}`;
  const isPair = example.server.sentence && (client || input !== undefined);
  return [quoted, ...(isPair ? [peer + result] : []), `\`\`\`yaml\n${yaml}\`\`\``];
}

/** A protocol's page in Markdown, made from its declarations. */
export async function protocolPage(entry: Entry): Promise<string> {
  const about = (await entry.about()).default;
  const paragraphs = [
    `# ${entry.name}`,
    `${about.summary}.`,
    `- **Supports:** ${about.supports.join('; ')}.\n- **Lacks:** ${about.lacks.join('; ')}.`,
    ...(about.notes ?? []),
    ...(entry.server ? roleSection('server', entry, about, await loadServer(entry)) : []),
    ...(entry.client ? roleSection('client', entry, about, await loadClient(entry)) : []),
    '## Examples',
    ...(entry.onInterface === 'only' ? [ON_TWO_HOSTS] : []),
    ...about.examples.flatMap((example) => exampleSection(entry.name, example)),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}

/** The page of the protocol called `name`, or the list of that family's protocols, or all pages. */
export async function protocolPages(name?: string): Promise<string> {
  const family = name === undefined || protocolNames().includes(normalProtocolName(name)) ? [] : familyOf(name);
  if (family.length > 0) return protocolList(undefined, family);
  return (await Promise.all((name === undefined ? PROTOCOLS : [findProtocol(name).entry]).map(protocolPage))).join(
    '\n',
  );
}
