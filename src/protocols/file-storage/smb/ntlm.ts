// NTLMv2 (MS-NLMP), for both roles. The older responses prove nothing here.

import { createHash, createHmac, randomBytes } from 'node:crypto';
import { isSameProof } from '../../../base/proofs.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { layout, slice, utf16, WORD } from './layout.ts';
import { md4, rc4 } from './old-ciphers.ts';

const SIGNATURE = Buffer.from('NTLMSSP\0');
const TYPE = { NEGOTIATE: 1, CHALLENGE: 2, AUTHENTICATE: 3 } as const;
const FLAG = { SIGN: 0x10, ANONYMOUS: 0x800, VERSION: 0x200_0000, KEY_EXCHANGE: 0x4000_0000 } as const;
/** Unicode, a target name, NTLM, always sign, extended session security and 128-bit keys. */
const USUAL_FLAGS = 0x2008_8205;
/** The target is a server, and its facts follow. */
const CHALLENGE_FLAGS = 0x82_0000;
/** Sign, seal, key exchange and 56-bit keys are granted to whoever asks. */
const GRANTED_FLAGS = 0xc000_0030;
const PAIR = { END: 0, COMPUTER: 1, DOMAIN: 2, DNS_COMPUTER: 3, DNS_DOMAIN: 4, FLAGS: 6, TIME: 7 } as const;
const HAS_MIC = 2;
const MIC_AT = 72;
const VERSION = Buffer.of(6, 1, 0, 0, 0, 0, 0, 15);
const SERVER_NAME = 'FILESERVER';
const MAX_FACTS_BYTES = 8192;
const NOTHING = Buffer.alloc(0);

const TIME = layout({ value: 'time' });
const POINTER = layout({ length: 2, room: 2, at: 4 });
const PAIR_HEAD = layout({ id: 2, length: 2 });
/** A response is a proof of 16 bytes and this much more, before its pairs. */
const PAIRS_AT = 44;

/** What a login leaves both sides with. */
export interface Secret {
  key: Buffer;
  flags: number;
}

const word = (value: number): Buffer => WORD.write({ value: value >>> 0 });
const wordAt = (bytes: Buffer, at: number): number => WORD.read(bytes, at).value;

function hmac(key: Buffer, ...parts: Buffer[]): Buffer {
  return createHmac('md5', key).update(Buffer.concat(parts)).digest();
}

/** A part in brackets goes at the end, and leaves a pointer in its place. */
function compose(type: number, ...parts: (Buffer | [Buffer])[]): Buffer {
  let end = parts.reduce((sum, part) => sum + (Array.isArray(part) ? POINTER.size : part.length), 12);
  const fixed = parts.map((part) => {
    if (!Array.isArray(part)) return part;
    const { length } = part[0];
    end += length;
    return POINTER.write({ length, room: length, at: end - length });
  });
  return Buffer.concat([SIGNATURE, word(type), ...fixed, ...parts.filter((part) => Array.isArray(part)).flat()]);
}

function pointed(message: Buffer, pointerAt: number): Buffer {
  const { at, length } = POINTER.read(message, pointerAt);
  return slice(message, at, length);
}

function pair(id: number, value: Buffer): Buffer {
  return PAIR_HEAD.write({ id, length: value.length }, value);
}

function pairsIn(bytes: Buffer): Map<number, Buffer> {
  const pairs = new Map<number, Buffer>();
  for (let at = 0; at < bytes.length; ) {
    const { id, length } = PAIR_HEAD.read(bytes, at);
    if (id === PAIR.END) break;
    pairs.set(id, slice(bytes, at + PAIR_HEAD.size, length));
    at += PAIR_HEAD.size + length;
  }
  return pairs;
}

export function isNtlm(token: Buffer): boolean {
  return token.subarray(0, 8).equals(SIGNATURE);
}

function expectType(message: Buffer, type: number): void {
  if (!isNtlm(message) || wordAt(message, 8) !== type) throw new PeerFault('an NTLM message is out of turn');
}

/** NTOWFv2. Windows changes case one letter for one, so ß stays. */
function responseKey(username: string, domain: string, password: string): Buffer {
  const upper = username.replace(/./g, (letter) => (letter.toUpperCase().length === 1 ? letter.toUpperCase() : letter));
  return hmac(md4(utf16(password)), utf16(upper + domain));
}

export function negotiation(): Buffer {
  const flags = USUAL_FLAGS | FLAG.SIGN | FLAG.KEY_EXCHANGE | FLAG.VERSION;
  return compose(TYPE.NEGOTIATE, word(flags), [NOTHING], [NOTHING], VERSION);
}

export function challengeTo(negotiate: Buffer): Buffer {
  expectType(negotiate, TYPE.NEGOTIATE);
  const flags = USUAL_FLAGS | CHALLENGE_FLAGS | FLAG.VERSION | (wordAt(negotiate, 12) & GRANTED_FLAGS);
  const name = utf16(SERVER_NAME);
  const facts = Buffer.concat([
    ...[PAIR.DOMAIN, PAIR.COMPUTER, PAIR.DNS_DOMAIN, PAIR.DNS_COMPUTER].map((id) => pair(id, name)),
    pair(PAIR.TIME, TIME.write({ value: Date.now() })),
    pair(PAIR.END, NOTHING),
  ]);
  return compose(TYPE.CHALLENGE, [name], word(flags), randomBytes(8), Buffer.alloc(8), [facts], VERSION);
}

/** The client's last message. With no username it is anonymous, and has no secret. */
export function authentication(
  negotiate: Buffer,
  challenge: Buffer,
  { username, password, domain }: { username: string; password: string; domain: string },
): { token: Buffer; secret?: Secret } {
  expectType(challenge, TYPE.CHALLENGE);
  const flags = wordAt(challenge, 20) & wordAt(negotiate, 12);
  const message = (lm: Buffer, nt: Buffer, key: Buffer, more = 0): Buffer => {
    const fields = [lm, nt, utf16(domain), utf16(username), NOTHING, key].map((field): [Buffer] => [field]);
    return compose(TYPE.AUTHENTICATE, ...fields, word(flags | more), VERSION, Buffer.alloc(16));
  };
  if (!username) return { token: message(Buffer.of(0), NOTHING, randomBytes(16), FLAG.ANONYMOUS) };
  const facts = pointed(challenge, 40);
  if (facts.length > MAX_FACTS_BYTES) throw new PeerFault('the NTLM challenge is too long');
  const pairs = pairsIn(facts).set(PAIR.FLAGS, word(HAS_MIC)).set(PAIR.END, NOTHING);
  const time = pairs.get(PAIR.TIME) ?? TIME.write({ value: Date.now() });
  const listed = [...pairs].map(([id, value]) => pair(id, value));
  const blob = Buffer.concat([word(0x101), word(0), time, randomBytes(8), word(0), ...listed, word(0)]);
  const userKey = responseKey(username, domain, password);
  const proof = hmac(userKey, slice(challenge, 24, 8), blob);
  const baseKey = hmac(userKey, proof);
  const key = flags & FLAG.KEY_EXCHANGE ? randomBytes(16) : baseKey;
  const token = message(Buffer.alloc(24), Buffer.concat([proof, blob]), key === baseKey ? NOTHING : rc4(baseKey, key));
  hmac(key, negotiate, challenge, token).copy(token, MIC_AT);
  return { token, secret: { key, flags } };
}

/** Who a client says it is. `secretFor` gives nothing unless its proof is of that password. */
export function claimIn(
  negotiate: Buffer,
  challenge: Buffer,
  token: Buffer,
): { username: string; secretFor(password: string): Secret | undefined } {
  expectType(token, TYPE.AUTHENTICATE);
  const [response, sealedKey, flags] = [pointed(token, 20), pointed(token, 52), wordAt(token, 60)];
  const [domain = '', username = ''] = [28, 36].map((at) => pointed(token, at).toString('utf16le'));
  const said = response.length > PAIRS_AT ? pairsIn(response.subarray(PAIRS_AT)).get(PAIR.FLAGS) : undefined;
  const mic = said && wordAt(said, 0) & HAS_MIC ? slice(token, MIC_AT, 16) : undefined;
  const proof = response.subarray(0, 16);
  const secretFor = (password: string): Secret | undefined => {
    const userKey = [domain, '']
      .map((one) => responseKey(username, one, password))
      .find((one) => isSameProof(proof, hmac(one, slice(challenge, 24, 8), response.subarray(16))));
    if (!userKey || response.length < PAIRS_AT) return undefined;
    const baseKey = hmac(userKey, proof);
    const key = flags & FLAG.KEY_EXCHANGE && sealedKey.length === 16 ? rc4(baseKey, sealedKey) : baseKey;
    const isWhole =
      !mic || isSameProof(mic, hmac(key, negotiate, challenge, Buffer.from(token).fill(0, MIC_AT, MIC_AT + 16)));
    return isWhole ? { key, flags } : undefined;
  };
  return { username, secretFor };
}

/** MS-NLMP 3.4.4.2: the signature of a side's first message, which is SPNEGO's list of mechanisms. */
export function firstSignature(
  { key, flags }: Secret,
  way: 'client-to-server' | 'server-to-client',
  data: Buffer,
): Buffer {
  const keyFor = (use: string): Buffer =>
    createHash('md5').update(key).update(`session key to ${way} ${use} key magic constant\0`).digest();
  const checksum = hmac(keyFor('signing'), word(0), data).subarray(0, 8);
  return Buffer.concat([word(1), flags & FLAG.KEY_EXCHANGE ? rc4(keyFor('sealing'), checksum) : checksum, word(0)]);
}
