import { FieldError } from '../base/errors.ts';
import { type Fields, own } from '../base/json.ts';
import { nearest } from '../base/suggest.ts';
import { clip } from '../base/text.ts';
import type { About, HINTS, Maturity, Role } from '../kit/about.ts';
import type { ClientDefinition } from '../kit/client.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { ENTRIES } from './index.generated.ts';

/** What is known of a protocol without loading it. */
export interface Entry extends Pick<About, 'summary' | (typeof HINTS)[number]> {
  name: string;
  family: string;
  /** Its server has the parameter tls_enabled. */
  hasTls?: boolean;
  onInterface?: ServerDefinition['onInterface'];
  maturity: Partial<Record<Role, Maturity>>;
  about(): Promise<{ default: About }>;
  server?(): Promise<{ default: ServerDefinition }>;
  client?(): Promise<{ default: ClientDefinition }>;
}

const entries = [...ENTRIES];

/** The built-in protocols, and then those of the plugins that are in use. */
export const PROTOCOLS: readonly Entry[] = entries;

/** Adds, replaces or removes a plugin's protocol. */
export function setProtocol(name: string, entry: Entry | undefined): void {
  const at = entries.findIndex((known) => known.name === name);
  entries.splice(at < 0 ? entries.length : at, 1, ...(entry ? [entry] : []));
}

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
  const close = nearest(name, protocolNames());
  const guess = close.length > 0 ? `Did you mean ${close.join(' or ')}? ` : '';
  return `there is no protocol "${clip(name, 64)}". ${guess}Known: ${PROTOCOLS.map((entry) => entry.name).join(', ')}`;
}

/** It points to the protocols that share the name's stem and have the role, as saml_idp does for saml. */
function lacks({ name }: Entry, role: Role): FieldError {
  const stem = (one: string): string | undefined => one.split('_')[0];
  const others = PROTOCOLS.filter((other) => other[role] && stem(other.name) === stem(name)).map((other) => other.name);
  return new FieldError([], `${name} has no ${role}${others.length > 0 ? `. Use ${others.join(' or ')}` : ''}`);
}

/** The protocol called `name`, and the startup parameters that an alias such as https stands for. */
export function findProtocol(name: string, role?: Role): { entry: Entry; params: Fields } {
  const wanted = normalProtocolName(name);
  const entry = PROTOCOLS.find((known) => known.name === wanted || own(known.aliases, wanted));
  if (!entry) throw new FieldError([], unknownProtocol(name));
  if (role && !entry[role]) throw lacks(entry, role);
  return { entry, params: own(entry.aliases, wanted) ?? {} };
}

export async function loadServer(entry: Entry): Promise<ServerDefinition> {
  if (!entry.server) throw lacks(entry, 'server');
  return (await entry.server()).default;
}

export async function loadClient(entry: Entry): Promise<ClientDefinition> {
  if (!entry.client) throw lacks(entry, 'client');
  return (await entry.client()).default;
}
