// One LSP: its lifetime, which of two instances is newer, and what our own say (ISO 10589 section 7.3).
import { passesFletcher, signFletcher } from '../../../kit/routing/fletcher.ts';
import type { Held } from '../../../kit/routing/link-state.ts';
import { inGroupsWithin, type Traits } from '../../../kit/routing/routes.ts';
import { networkText } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import type { Circuit } from './circuit.ts';
import { type Entry, type Field, fields, IPV4, LSP_HEADER_BYTES, lsp, MAX_TLV_BYTES, wideReach } from './packets.ts';

const LIFETIME_SECS = 1200;
/** The checksum starts after the lifetime. */
const [LIFETIME_AT, SUMMED_FROM, SUM_AT] = [10, 12, 24];
const OVERLOADED = 4;
const [USUAL_METRIC, NEIGHBOR_BYTES, MAX_FRAGMENTS] = [10, 11, 256];

export interface Lsp extends Held {
  /** With the lifetime that it had at `since`. */
  entry: Entry;
  isOverloaded: boolean;
  fields: Field[];
}

export function readLsp(pdu: Buffer): Lsp {
  const { lifetime, id, sequence, sum, flags, body } = decode(lsp, pdu);
  const bytes = Buffer.from(pdu.subarray(0, LSP_HEADER_BYTES + body.length));
  if (lifetime > 0 && (sum === 0 || !passesFletcher(bytes.subarray(SUMMED_FROM))))
    throw new PeerFault('the checksum of an LSP is wrong');
  return {
    key: id,
    bytes,
    since: performance.now(),
    entry: { lifetime, id, sequence, sum },
    isOverloaded: Boolean(flags & OVERLOADED),
    fields: lifetime > 0 ? decode(fields, bytes.subarray(LSP_HEADER_BYTES)) : [],
  };
}

/** With no content it is a purge. */
export function makeLsp({ types, settings }: Circuit, id: string, sequence: number, content?: Buffer): Lsp {
  const [lifetime, body] = content ? [LIFETIME_SECS, content] : [0, Buffer.alloc(0)];
  const bytes = lsp.build({
    type: types.lsp,
    lifetime,
    id,
    sequence,
    sum: 0,
    flags: settings.level === 1 ? 1 : 3,
    body,
  });
  signFletcher(bytes.subarray(SUMMED_FROM), SUM_AT - SUMMED_FROM);
  return { ...readLsp(bytes), content };
}

export function entryNow({ entry, since }: Lsp): Entry {
  return { ...entry, lifetime: Math.max(0, entry.lifetime - Math.floor((performance.now() - since) / 1000)) };
}

export function bytesToSend(one: Lsp): Buffer {
  const bytes = Buffer.from(one.bytes);
  bytes.writeUInt16BE(entryNow(one).lifetime, LIFETIME_AT);
  return bytes;
}

/** Over 0 when `a` is the newer (section 7.3.16). */
export function compare(a: Entry, b: Entry): number {
  const [isPurgedA, isPurgedB] = [a.lifetime === 0, b.lifetime === 0];
  return a.sequence - b.sequence || Number(isPurgedA) - Number(isPurgedB) || (isPurgedA ? 0 : a.sum - b.sum);
}

function neighborFields(ids: readonly string[], metric: number): Field[] {
  const links = ids.toSorted().map((id) => ({ id, metric, more: Buffer.alloc(0) }));
  return inGroupsWithin(MAX_TLV_BYTES, links, () => NEIGHBOR_BYTES).map((value) => ({ type: 'neighbors', value }));
}

function fragments(node: string, all: readonly Field[], room: number): [string, Buffer][] {
  const built = all.map((field) => fields.build([field]));
  return inGroupsWithin(room - LSP_HEADER_BYTES, built, ({ length }) => length)
    .slice(0, MAX_FRAGMENTS)
    .map((some, at) => [node + at.toString(16).padStart(2, '0'), Buffer.concat(some)]);
}

/** The body of each, by its id. */
export function ownLsps(circuit: Circuit, routes: ReadonlyMap<string, Traits>): Map<string, Buffer> {
  const { systemId, settings, network, lan, room } = circuit;
  const systems = circuit.up.map((one) => `${one.systemId}00`);
  const reached = [
    ...(routes.has(networkText(network)) ? [] : [{ prefix: networkText(network), metric: settings.cost }]),
    ...[...routes].map(([prefix, { metric = USUAL_METRIC }]) => ({ prefix, metric })),
  ];
  const all: Field[] = [
    { type: 'areas', value: [circuit.area] },
    { type: 'protocols', value: [IPV4] },
    { type: 'hostname', value: settings.hostname ?? `router-${systemId.slice(-4)}` },
    { type: 'addresses', value: [network.address] },
    ...neighborFields(circuit.isPointToPoint ? systems : lan ? [lan] : [], settings.cost),
    ...inGroupsWithin(MAX_TLV_BYTES, reached, (one) => wideReach.build(one).length).map(
      (value) => ({ type: 'prefixes', value }) as const,
    ),
  ];
  const pseudonode = circuit.isDesignated ? neighborFields([`${systemId}00`, ...systems], 0) : [];
  return new Map([...fragments(`${systemId}00`, all, room), ...fragments(circuit.ownLan, pseudonode, room)]);
}
