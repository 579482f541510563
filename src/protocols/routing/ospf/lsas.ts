// One LSA: its identity, its age, and which of two instances is newer (RFC 2328 sections 12.1 and 13.1).
import { passesFletcher, signFletcher } from '../../../kit/routing/fletcher.ts';
import type { Held } from '../../../kit/routing/link-state.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, type Layout } from '../../../wire/layout.ts';
import {
  EXTERNAL_ROUTING,
  externalLsa,
  LSA_HEADER_BYTES,
  type LsaHeader,
  lsa,
  networkLsa,
  routerLsa,
  summaryLsa,
} from './packets.ts';

export const MAX_AGE = 3600;
export const [FIRST_SEQUENCE, LAST_SEQUENCE] = [-0x7fff_ffff, 0x7fff_ffff];
const MAX_AGE_DIFFERENCE = 900;
/** The checksum leaves out the age. */
const [AGE_BYTES, SUM_AT] = [2, 16];
const BODIES: Record<string, Layout<unknown>> = {
  router: routerLsa,
  network: networkLsa,
  summary: summaryLsa,
  boundary: summaryLsa,
  external: externalLsa,
};

export type Identity = Pick<LsaHeader, 'type' | 'id' | 'router'>;

export interface Lsa extends Held {
  /** With the age that it had at `since`. */
  header: LsaHeader;
}

export function keyOf({ type, id, router }: Identity): string {
  return `${type} ${id} ${router}`;
}

export function identityOf(key: string): Identity {
  const [type, id, router] = key.split(' ');
  return { type, id, router } as Identity;
}

export function bodyOf<T>(layout: Layout<T>, { bytes }: Lsa): T {
  return decode(layout, bytes.subarray(LSA_HEADER_BYTES));
}

export function readLsa(bytes: Buffer): Lsa {
  const { body, ...header } = decode(lsa, bytes);
  const layout = BODIES[header.type];
  if (!layout) throw new PeerFault(`an LSA has the unknown type ${header.type}`);
  if (!passesFletcher(bytes.subarray(AGE_BYTES))) throw new PeerFault('the checksum of an LSA is wrong');
  decode(layout, body);
  return { key: keyOf(header), header: { ...header, length: bytes.length }, bytes, since: performance.now() };
}

export function makeLsa(identity: Identity, sequence: number, content: Buffer): Lsa {
  const bytes = lsa.build({ ...identity, age: 0, options: EXTERNAL_ROUTING, sequence, sum: 0, body: content });
  signFletcher(bytes.subarray(AGE_BYTES), SUM_AT - AGE_BYTES);
  return { ...readLsa(bytes), content };
}

export function ageOf({ header, since }: Lsa): number {
  return Math.min(MAX_AGE, header.age + Math.floor((performance.now() - since) / 1000));
}

export function headerNow(one: Lsa): LsaHeader {
  return { ...one.header, age: ageOf(one) };
}

export function atMaxAge({ key, bytes, header }: Lsa): Lsa {
  return { key, bytes, header: { ...header, age: MAX_AGE }, since: performance.now() };
}

/** It is a second older for its time on the link. */
export function bytesToSend(one: Lsa): Buffer {
  const bytes = Buffer.from(one.bytes);
  bytes.writeUInt16BE(Math.min(MAX_AGE, ageOf(one) + 1));
  return bytes;
}

/** Over 0 when `a` is the newer. */
export function compare(a: LsaHeader, b: LsaHeader): number {
  const [ageA, ageB] = [Math.min(a.age, MAX_AGE), Math.min(b.age, MAX_AGE)];
  const byAge = Math.abs(ageA - ageB) > MAX_AGE_DIFFERENCE ? ageB - ageA : 0;
  return a.sequence - b.sequence || a.sum - b.sum || Number(ageA === MAX_AGE) - Number(ageB === MAX_AGE) || byAge;
}
