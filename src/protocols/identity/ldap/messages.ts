// LDAP's messages (RFC 4511, 4), for both roles.
import { type Attribute, OPERATIONS, type Update } from '../../../stores/directory/entry.ts';
import type { Filter } from '../../../stores/directory/filter.ts';
import { dnText, parseDn } from '../../../stores/directory/names.ts';
import { DirectoryError } from '../../../stores/directory/result.ts';
import { toValue } from '../../../stores/directory/values.ts';
import { BerReader, boolean, element, integer, octets, readSequence, sequence, TAG } from '../../../wire/ber.ts';
import { PeerFault } from '../../../wire/fault.ts';
import type { StreamReader } from '../../../wire/stream-reader.ts';
import { readFilter, writeFilter } from './filter-codec.ts';

/** The tags of a request and of the response that ends it. */
export const OPS = {
  bind: [0x60, 0x61],
  search: [0x63, 0x65],
  modify: [0x66, 0x67],
  add: [0x68, 0x69],
  delete: [0x4a, 0x6b],
  rename: [0x6c, 0x6d],
  compare: [0x6e, 0x6f],
  extended: [0x77, 0x78],
} as const;
export type Op = keyof typeof OPS;
export const [UNBIND, ABANDON, ENTRY] = [0x42, 0x50, 0x64];
export const FIELD = {
  PASSWORD: 0x80,
  SUPERIOR: 0x80,
  NAME: 0x80,
  VALUE: 0x81,
  REPLY_NAME: 0x8a,
  REPLY: 0x8b,
} as const;
const [CONTROLS, REFERRAL] = [0xa0, 0xa3];

export const OID = {
  PAGING: '1.2.840.113556.1.4.319',
  MANAGE_DSA_IT: '2.16.840.1.113730.3.4.2',
  START_TLS: '1.3.6.1.4.1.1466.20037',
  WHO_AM_I: '1.3.6.1.4.1.4203.1.11.3',
  SET_PASSWORD: '1.3.6.1.4.1.4203.1.11.1',
  DISCONNECTION: '1.3.6.1.4.1.1466.20036',
} as const;

/** In the order of their numbers on the wire. */
export const SCOPES = ['base', 'one', 'sub', 'children'] as const;

interface Control {
  oid: string;
  isCritical: boolean;
  value: Buffer | undefined;
}

export interface Message {
  id: number;
  tag: number;
  body: Buffer;
  controls: Control[];
}

export interface Result {
  code: number;
  matchedDn?: string;
  message?: string;
}

export interface Search {
  base: string;
  scope: (typeof SCOPES)[number];
  /** 0 is none. */
  sizeLimit: number;
  timeLimitSecs: number;
  typesOnly: boolean;
  filter: Filter;
  attributes: string[];
}

export interface Page {
  size: number;
  cookie: Buffer;
}

function readControl(outer: BerReader): Control {
  const reader = outer.inside();
  const oid = reader.text();
  return { oid, isCritical: reader.tag === TAG.BOOLEAN && reader.boolean(), value: reader.optional(TAG.OCTETS) };
}

export async function readMessage(stream: StreamReader, maxBytes: number): Promise<Message | undefined> {
  const reader = await readSequence(stream, maxBytes);
  if (!reader) return undefined;
  const [id, tag = 0] = [reader.integer(), reader.tag];
  const body = reader.bytes(tag);
  return { id, tag, body, controls: reader.tag === CONTROLS ? reader.inside(CONTROLS).all(readControl) : [] };
}

export function writeMessage(id: number, operation: Buffer, page?: Page): Buffer {
  const paging = page && sequence([octets(OID.PAGING), octets(sequence([integer(page.size), octets(page.cookie)]))]);
  return sequence([integer(id), operation, ...(paging ? [element(CONTROLS, paging)] : [])]);
}

/** RFC 2696. */
export function pageIn({ controls }: Message): Page | undefined {
  const value = controls.find(({ oid }) => oid === OID.PAGING)?.value;
  const reader = value && new BerReader(value).inside();
  return reader && { size: reader.integer(), cookie: reader.bytes() };
}

export function writeResult(tag: number, { code, matchedDn = '', message = '' }: Result, more: Buffer[] = []): Buffer {
  return element(tag, [integer(code, TAG.ENUMERATED), octets(matchedDn), octets(message), ...more]);
}

/** `value` is that of an extended response. */
export function readResult(body: Buffer): Required<Result> & { value: string } {
  const reader = new BerReader(body);
  const result = { code: reader.integer(TAG.ENUMERATED), matchedDn: reader.text(), message: reader.text() };
  for (const skipped of [REFERRAL, FIELD.REPLY_NAME]) reader.optional(skipped);
  return { ...result, value: reader.optional(FIELD.REPLY)?.toString() ?? '' };
}

function writeAttribute({ name, values }: Attribute): Buffer {
  return sequence([octets(name), element(TAG.SET, values.map(octets))]);
}

function readAttribute(outer: BerReader): Attribute {
  const reader = outer.inside();
  return { name: reader.text(), values: reader.inside(TAG.SET).all((values) => toValue(values.bytes())) };
}

export function writeEntry(dn: string, attributes: readonly Attribute[], tag = ENTRY): Buffer {
  return element(tag, [octets(dn), sequence(attributes.map(writeAttribute))]);
}

export function readEntry(body: Buffer): { dn: string; attributes: Attribute[] } {
  const reader = new BerReader(body);
  return { dn: reader.text(), attributes: reader.inside().all(readAttribute) };
}

function oneOf<T>(reader: BerReader, choices: readonly T[], what: string): T {
  const choice = choices[reader.integer(TAG.ENUMERATED)];
  if (choice === undefined) throw new DirectoryError('protocolError', `there is no such ${what}`);
  return choice;
}

export function writeSearch(search: Search): Buffer {
  return element(OPS.search[0], [
    octets(search.base),
    ...[SCOPES.indexOf(search.scope), 0].map((choice) => integer(choice, TAG.ENUMERATED)),
    ...[search.sizeLimit, search.timeLimitSecs].map((limit) => integer(limit)),
    boolean(search.typesOnly),
    writeFilter(search.filter),
    sequence(search.attributes.map(octets)),
  ]);
}

export function readSearch(body: Buffer): Search {
  const reader = new BerReader(body);
  const [base, scope] = [reader.text(), oneOf(reader, SCOPES, 'scope'), reader.integer(TAG.ENUMERATED)];
  const [sizeLimit, timeLimitSecs, typesOnly] = [reader.integer(), reader.integer(), reader.boolean()];
  if (sizeLimit < 0 || timeLimitSecs < 0) throw new PeerFault('a search has a negative limit');
  const filter = readFilter(reader);
  const attributes = reader.inside().all((names) => names.text());
  return { base, scope, sizeLimit, timeLimitSecs, typesOnly, filter, attributes };
}

export function writeUpdate(update: Update): Buffer {
  const [[tag], dn] = [OPS[update.kind], dnText(update.dn)];
  if (update.kind === 'delete') return element(tag, dn);
  if (update.kind === 'add') return writeEntry(dn, update.attributes, tag);
  if (update.kind === 'rename') {
    const superior = update.superior ? [element(FIELD.SUPERIOR, dnText(update.superior))] : [];
    return element(tag, [octets(dn), octets(dnText(update.rdn)), boolean(update.dropsOldRdn), ...superior]);
  }
  const changes = update.changes.map((change) =>
    sequence([integer(OPERATIONS.indexOf(change.operation), TAG.ENUMERATED), writeAttribute(change)]),
  );
  return element(tag, [octets(dn), sequence(changes)]);
}

export function readUpdate(kind: Update['kind'], body: Buffer): Update {
  if (kind === 'delete') return { kind, dn: parseDn(body.toString()) };
  const reader = new BerReader(body);
  const dn = parseDn(reader.text());
  if (kind === 'add') return { kind, dn, attributes: reader.inside().all(readAttribute) };
  if (kind === 'rename') {
    const [rdn, dropsOldRdn, superior] = [parseDn(reader.text()), reader.boolean(), reader.optional(FIELD.SUPERIOR)];
    return { kind, dn, rdn, dropsOldRdn, superior: superior && parseDn(superior.toString()) };
  }
  const changes = reader.inside().all((outer) => {
    const change = outer.inside();
    return { operation: oneOf(change, OPERATIONS, 'kind of change'), ...readAttribute(change) };
  });
  return { kind, dn, changes };
}
