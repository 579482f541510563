// The functions of the WireGuard paper, section 5.4.
import {
  createCipheriv,
  createHash,
  createHmac,
  createPrivateKey,
  createPublicKey,
  diffieHellman,
  type KeyObject,
  randomBytes,
} from 'node:crypto';
import type { Sealing } from '../../../kit/tunnel/aead.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { keyedBlake2s } from './blake2s.ts';

const PKCS8_HEAD = Buffer.from('302e020100300506032b656e04220420', 'hex');
const CHACHA_CONSTANTS = Buffer.from('expand 32-byte k');
export const EMPTY = Buffer.alloc(0);

export interface KeyPair {
  privateKey: KeyObject;
  publicKey: Buffer;
}

export function keyPair(secret: Buffer = randomBytes(32)): KeyPair {
  const privateKey = createPrivateKey({ key: Buffer.concat([PKCS8_HEAD, secret]), format: 'der', type: 'pkcs8' });
  return { privateKey, publicKey: Buffer.from(String(privateKey.export({ format: 'jwk' }).x), 'base64url') };
}

export function dh({ privateKey }: KeyPair, theirs: Buffer): Buffer {
  const key = { kty: 'OKP', crv: 'X25519', x: theirs.toString('base64url') };
  try {
    return diffieHellman({ privateKey, publicKey: createPublicKey({ key, format: 'jwk' }) });
  } catch {
    throw new PeerFault('a public key is of low order');
  }
}

export function hash(...parts: (Buffer | string)[]): Buffer {
  return parts.reduce((sum, part) => sum.update(part), createHash('blake2s256')).digest();
}

export function mac(key: Buffer, message: Buffer): Buffer {
  return keyedBlake2s(key, message, 16);
}

export function kdf(key: Buffer, input: Buffer): [Buffer, Buffer, Buffer] {
  const secret = createHmac('blake2s256', key).update(input).digest();
  const next = (last: Buffer, count: number): Buffer =>
    createHmac('blake2s256', secret).update(last).update(Buffer.of(count)).digest();
  const first = next(EMPTY, 1);
  const second = next(first, 2);
  return [first, second, next(second, 3)];
}

/** `counter` is eight bytes, as on the wire. */
export function chacha(key: Buffer, counter: Buffer, header: Buffer = EMPTY): Sealing {
  return { cipher: 'chacha20-poly1305', key, nonce: Buffer.concat([Buffer.alloc(4), counter]), header };
}

/** HChaCha20 is the first and last rows of a ChaCha20 block before its input is added, so that is taken off again. */
export function hchacha(key: Buffer, nonce: Buffer): Buffer {
  const block = createCipheriv('chacha20', key, nonce).update(Buffer.alloc(64));
  const rows = Buffer.concat([block.subarray(0, 16), block.subarray(48)]);
  const input = Buffer.concat([CHACHA_CONSTANTS, nonce]);
  for (let at = 0; at < rows.length; at += 4)
    rows.writeUInt32LE((rows.readUInt32LE(at) - input.readUInt32LE(at)) >>> 0, at);
  return rows;
}

/** draft-irtf-cfrg-xchacha, section 2.3. `nonce` is 24 bytes. */
export function xchacha(key: Buffer, nonce: Buffer, header: Buffer): Sealing {
  return chacha(hchacha(key, nonce.subarray(0, 16)), nonce.subarray(16), header);
}

let lastNanos = 0n;

/** TAI64N, and later at each call. */
export function timestamp(): Buffer {
  const now = BigInt(Date.now()) * 1_000_000n;
  lastNanos = now > lastNanos ? now : lastNanos + 1n;
  const stamp = Buffer.alloc(12);
  stamp.writeBigUInt64BE(2n ** 62n + 10n + lastNanos / 1_000_000_000n);
  stamp.writeUInt32BE(Number(lastNanos % 1_000_000_000n), 8);
  return stamp;
}
