// The security manager's functions, named as in the Core Specification, Vol 3, Part H, 2.2.
// Every value has its most significant byte first, as there. The wire has them reversed.
import { createCipheriv } from 'node:crypto';
import { addressBytes, type DeviceAddress, joined } from './fields.ts';

const BLOCK = 16;
const F5_SALT = Buffer.from('6c888391aaf5a53860370bdb5a6083be', 'hex');

export const ZERO_KEY = Buffer.alloc(BLOCK);

function e(key: Buffer, block: Buffer): Buffer {
  return createCipheriv('aes-128-ecb', key, null).setAutoPadding(false).update(block);
}

function xor(a: Buffer, b: Buffer): Buffer {
  return Buffer.from(a.map((byte, at) => byte ^ b.readUInt8(at)));
}

function doubled(block: Buffer): Buffer {
  const shifted = Buffer.from(block.map((byte, at) => (byte << 1) | ((block[at + 1] ?? 0) >> 7)));
  if (block.readUInt8() & 0x80) shifted.writeUInt8(shifted.readUInt8(BLOCK - 1) ^ 0x87, BLOCK - 1);
  return shifted;
}

/** RFC 4493. */
export function cmac(key: Buffer, message: Buffer): Buffer {
  const isWhole = message.length > 0 && message.length % BLOCK === 0;
  const padded = isWhole ? message : joined(message, 0x80, Buffer.alloc(BLOCK - 1 - (message.length % BLOCK)));
  const first = doubled(e(key, ZERO_KEY));
  let sum: Buffer = ZERO_KEY;
  for (let at = 0; at < padded.length; at += BLOCK) {
    const mixed = xor(sum, padded.subarray(at, at + BLOCK));
    sum = e(key, at + BLOCK < padded.length ? mixed : xor(mixed, isWhole ? first : doubled(first)));
  }
  return sum;
}

function typed(address: DeviceAddress): Buffer {
  return joined(Number(address.isRandom), addressBytes(address));
}

/** Legacy pairing's confirm value. Just Works has a temporary key of zero. */
export function c1(r: Buffer, request: Buffer, response: Buffer, ia: DeviceAddress, ra: DeviceAddress): Buffer {
  const p1 = joined(response, request, Number(ra.isRandom), Number(ia.isRandom));
  const p2 = joined(Buffer.alloc(4), addressBytes(ia), addressBytes(ra));
  return e(ZERO_KEY, xor(e(ZERO_KEY, xor(r, p1)), p2));
}

/** Legacy pairing's short-term key. */
export function s1(r1: Buffer, r2: Buffer): Buffer {
  return e(ZERO_KEY, joined(r1.subarray(8), r2.subarray(8)));
}

/** The confirm value of Secure Connections. */
export function f4(u: Buffer, v: Buffer, x: Buffer): Buffer {
  return cmac(x, joined(u, v, 0));
}

export function f5(
  w: Buffer,
  n1: Buffer,
  n2: Buffer,
  a1: DeviceAddress,
  a2: DeviceAddress,
): { macKey: Buffer; longTermKey: Buffer } {
  const t = cmac(F5_SALT, w);
  const key = (counter: number): Buffer =>
    cmac(t, joined(counter, Buffer.from('btle'), n1, n2, typed(a1), typed(a2), 1, 0));
  return { macKey: key(0), longTermKey: key(1) };
}

/** The check value. */
export function f6(
  w: Buffer,
  n1: Buffer,
  n2: Buffer,
  r: Buffer,
  ioCap: Buffer,
  a1: DeviceAddress,
  a2: DeviceAddress,
): Buffer {
  return cmac(w, joined(n1, n2, r, ioCap, typed(a1), typed(a2)));
}

/** The hash in a resolvable private address. */
export function ah(key: Buffer, r: Buffer): Buffer {
  return e(key, joined(Buffer.alloc(13), r)).subarray(13);
}
