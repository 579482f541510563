// The algorithms, under strongSwan's names, and how two ends agree on them (RFC 7296, 3.3).
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { IKE_PROTOCOL, proposalList } from './packets.ts';

const TYPE = { cipher: 1, prf: 2, integrity: 3, group: 4 };
const KEY_LENGTH = 0x800e;
const MAX_SHOWN = 32;

interface Algorithm {
  name: string;
  id: number;
  /** The key length attribute, for a cipher that takes one. */
  bits?: number;
}
interface Cipher extends Algorithm {
  openssl: string;
  keyBytes: number;
  /** One with no blocks authenticates by itself (RFC 5282). */
  blockBytes?: number;
}
interface Hash extends Algorithm {
  openssl: string;
  bytes: number;
}
interface Integrity extends Hash {
  tagBytes: number;
}
export interface Group extends Algorithm {
  kind: 'modp' | 'ecp' | 'x25519';
  openssl: string;
  bytes: number;
}
export interface Suite {
  cipher: Cipher;
  integrity?: Integrity;
  prf: Hash;
  group: Group;
}

const CIPHERS: Cipher[] = [
  ...[256, 192, 128].flatMap((bits) => [
    { name: `aes${bits}gcm16`, id: 20, bits, openssl: `aes-${bits}-gcm`, keyBytes: bits / 8 + 4 },
    { name: `aes${bits}`, id: 12, bits, openssl: `aes-${bits}-cbc`, keyBytes: bits / 8, blockBytes: 16 },
  ]),
  { name: 'chacha20poly1305', id: 28, openssl: 'chacha20-poly1305', keyBytes: 36 },
  { name: '3des', id: 3, openssl: 'des-ede3-cbc', keyBytes: 24, blockBytes: 8 },
];
const HASHES = [
  { openssl: 'sha256', prf: 5, id: 12, bytes: 32, tagBytes: 16 },
  { openssl: 'sha384', prf: 6, id: 13, bytes: 48, tagBytes: 24 },
  { openssl: 'sha512', prf: 7, id: 14, bytes: 64, tagBytes: 32 },
  { openssl: 'sha1', prf: 2, id: 2, bytes: 20, tagBytes: 12 },
];
const PRFS: Hash[] = HASHES.map((hash) => ({ ...hash, name: `prf${hash.openssl}`, id: hash.prf }));
const INTEGRITIES: Integrity[] = HASHES.map((hash) => ({ ...hash, name: hash.openssl }));
export const GROUPS: [Group, ...Group[]] = [
  { name: 'x25519', id: 31, kind: 'x25519', openssl: 'x25519', bytes: 32 },
  { name: 'ecp256', id: 19, kind: 'ecp', openssl: 'prime256v1', bytes: 64 },
  { name: 'ecp384', id: 20, kind: 'ecp', openssl: 'secp384r1', bytes: 96 },
  { name: 'ecp521', id: 21, kind: 'ecp', openssl: 'secp521r1', bytes: 132 },
  ...Object.entries({ 2048: 14, 3072: 15, 4096: 16, 1536: 5, 1024: 2 })
    .sort(([, a], [, b]) => Number(a < 14) - Number(b < 14))
    .map(([bits, id]): Group => ({ name: `modp${bits}`, id, kind: 'modp', openssl: `modp${id}`, bytes: +bits / 8 })),
];
const KNOWN: Record<number, Algorithm[]> = { 1: CIPHERS, 2: PRFS, 3: INTEGRITIES, 4: GROUPS };

type Proposal = ValueOf<typeof proposalList>[number];
type Transform = Proposal['transforms'][number];

function attributesOf({ bits }: Algorithm): Buffer {
  return bits ? Buffer.of(KEY_LENGTH >> 8, KEY_LENGTH & 0xff, bits >> 8, bits & 0xff) : Buffer.alloc(0);
}

function isSame(algorithm: Algorithm, { id, attributes }: Transform): boolean {
  return algorithm.id === id && attributes.equals(attributesOf(algorithm));
}

/** Those that we have too, in the peer's order. */
function shared<A extends Algorithm>({ transforms }: Proposal, type: number, ours: A[]): A[] {
  return transforms.flatMap((one) => (one.type === type ? ours.filter((known) => isSame(known, one)) : []));
}

/** The first proposal that we can meet. The group of the peer's key is preferred, which saves a round trip. */
export function choose(proposals: Proposal[], groupId: number): { number: number; suite: Suite } | undefined {
  for (const proposal of proposals) {
    if (proposal.protocol !== IKE_PROTOCOL || proposal.transforms.some(({ type }) => !KNOWN[type])) continue;
    const [integrity] = shared(proposal, TYPE.integrity, INTEGRITIES);
    const cipher = shared(proposal, TYPE.cipher, CIPHERS).find(({ blockBytes }) => integrity || !blockBytes);
    const [prf] = shared(proposal, TYPE.prf, PRFS);
    const groups = shared(proposal, TYPE.group, GROUPS);
    const group = groups.find(({ id }) => id === groupId) ?? groups[0];
    if (cipher && prf && group)
      return { number: proposal.number, suite: { cipher, prf, group, ...(cipher.blockBytes && { integrity }) } };
  }
  return undefined;
}

function writeProposals(proposals: [number: number, Record<keyof typeof TYPE, Algorithm[]>][]): Buffer {
  return proposalList.build(
    proposals.map(([number, offered], index) => ({
      more: index < proposals.length - 1 ? 2 : 0,
      number,
      protocol: IKE_PROTOCOL,
      transforms: Object.entries(TYPE)
        .flatMap(([kind, type]) => offered[kind as keyof typeof TYPE].map((one) => ({ type, one })))
        .map(({ type, one }, at, all) => ({
          more: at < all.length - 1 ? 3 : 0,
          type,
          id: one.id,
          attributes: attributesOf(one),
        })),
    })),
  );
}

export function writeChoice(number: number, { cipher, prf, integrity, group }: Suite): Buffer {
  return writeProposals([
    [number, { cipher: [cipher], prf: [prf], integrity: integrity ? [integrity] : [], group: [group] }],
  ]);
}

/** Ciphers that authenticate by themselves need a proposal of their own. */
export const WHOLE_OFFER = writeProposals([
  [1, { cipher: CIPHERS.filter(({ blockBytes }) => !blockBytes), prf: PRFS, integrity: [], group: GROUPS }],
  [2, { cipher: CIPHERS.filter(({ blockBytes }) => blockBytes), prf: PRFS, integrity: INTEGRITIES, group: GROUPS }],
]);

export function readProposals(body: Buffer): Proposal[] {
  return decode(proposalList, body);
}

export function suiteName({ cipher, integrity, prf, group }: Suite): string {
  return [cipher, integrity, prf, group].flatMap((one) => one?.name ?? []).join('-');
}

/** One that we lack is shown by its type and number, like cipher2. */
export function proposalNames(proposals: Proposal[]): string[] {
  const nameOf = (one: Transform): string =>
    KNOWN[one.type]?.find((known) => isSame(known, one))?.name ??
    `${Object.keys(TYPE)[one.type - 1] ?? `type${one.type}_`}${one.id}`;
  return proposals.slice(0, MAX_SHOWN).map(({ transforms }) => transforms.map(nameOf).join('-'));
}
