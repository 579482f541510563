import { FieldError } from '../base/errors.ts';
import { type Fields, own } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { clip } from '../base/text.ts';
import type { About, Maturity, Role } from '../kit/about.ts';
import type { ClientDefinition } from '../kit/client.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { ENTRIES } from './index.generated.ts';

/** What is known of a protocol without loading it. */
export interface Entry extends Pick<About, 'summary' | 'keywords' | 'aliases' | 'generic' | 'local'> {
  name: string;
  family: string;
  maturity: Partial<Record<Role, Maturity>>;
  about(): Promise<{ default: About }>;
  server?(): Promise<{ default: ServerDefinition }>;
  client?(): Promise<{ default: ClientDefinition }>;
}

export const PROTOCOLS: readonly Entry[] = ENTRIES;

/** Names ignore case, and treat `-`, `_` and space alike. */
export function normalProtocolName(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/[-_\s]+/g, '_');
}

export function protocolNames(): string[] {
  return PROTOCOLS.flatMap((entry) => [entry.name, ...Object.keys(entry.aliases ?? {})]);
}

export function unknownProtocol(name: string): string {
  return `there is no protocol "${clip(name, 64)}". ${choices(name, protocolNames())}`;
}

/** The protocol called `name`, and the startup parameters that an alias such as https stands for. */
export function findProtocol(name: string, role?: Role): { entry: Entry; params: Fields } {
  const wanted = normalProtocolName(name);
  const entry = PROTOCOLS.find((known) => known.name === wanted || own(known.aliases, wanted));
  if (!entry) throw new FieldError([], unknownProtocol(name));
  if (role && !entry[role]) throw new FieldError([], `${entry.name} has no ${role}`);
  return { entry, params: own(entry.aliases, wanted) ?? {} };
}

export async function loadServer(entry: Entry): Promise<ServerDefinition> {
  return (await (entry.server as NonNullable<Entry['server']>)()).default;
}

export async function loadClient(entry: Entry): Promise<ClientDefinition> {
  return (await (entry.client as NonNullable<Entry['client']>)()).default;
}
