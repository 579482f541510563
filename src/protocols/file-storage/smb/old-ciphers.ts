// NTLM needs MD4 and RC4, which OpenSSL 3 no longer offers.

/** RFC 1320, 3.4: each round's constant, order of words and shifts. */
const ROUNDS = [
  { constant: 0, words: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], shifts: [3, 7, 11, 19] },
  { constant: 0x5a82_7999, words: [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15], shifts: [3, 5, 9, 13] },
  { constant: 0x6ed9_eba1, words: [0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15], shifts: [3, 9, 11, 15] },
];

function mix(round: number, x: number, y: number, z: number): number {
  if (round === 0) return (x & y) | (~x & z);
  return round === 1 ? (x & y) | (x & z) | (y & z) : x ^ y ^ z;
}

export function md4(data: Buffer): Buffer {
  const blocks = Buffer.alloc(Math.ceil((data.length + 9) / 64) * 64);
  blocks[data.copy(blocks)] = 0x80;
  blocks.writeBigUInt64LE(BigInt(data.length * 8), blocks.length - 8);
  const state = Buffer.from('0123456789abcdeffedcba9876543210', 'hex');
  for (let at = 0; at < blocks.length; at += 64) {
    let [a = 0, b = 0, c = 0, d = 0] = [0, 4, 8, 12].map((place) => state.readInt32LE(place));
    for (const [round, { constant, words, shifts }] of ROUNDS.entries()) {
      for (const [step, word] of words.entries()) {
        const sum = (a + mix(round, b, c, d) + blocks.readInt32LE(at + 4 * word) + constant) | 0;
        const shift = shifts[step % 4] as number;
        [a, b, c, d] = [d, (sum << shift) | (sum >>> (32 - shift)), b, c];
      }
    }
    for (const [index, word] of [a, b, c, d].entries())
      state.writeInt32LE((state.readInt32LE(4 * index) + word) | 0, 4 * index);
  }
  return state;
}

export function rc4(key: Buffer, data: Buffer): Buffer {
  const box = Buffer.from(Array.from({ length: 256 }, (_, index) => index));
  let j = 0;
  const stir = (i: number, salt: number): number => {
    const first = box.readUInt8(i);
    j = (j + first + salt) & 255;
    const second = box.readUInt8(j);
    [box[i], box[j]] = [second, first];
    return box.readUInt8((first + second) & 255);
  };
  for (let i = 0; i < 256; i++) stir(i, key.readUInt8(i % key.length));
  j = 0;
  return Buffer.from(data.map((byte, at) => byte ^ stir((at + 1) & 255, 0)));
}
