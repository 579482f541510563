// RFC 7693. Node has BLAKE2s, but with no key and only at its full length.
const IV = [0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19];
const SIGMA = `0123456789abcdef ea489fd61c02b753 b8c052fdae367194 7931dcbe265a40f8 905724afe1bc683d
  2c6a0b834d75fe19 c51fed4a0763928b db7ec13950f4862a 6fe9b308c2d714a5 a2847615fb9e3cd0`
  .split(/\s+/)
  .map((row) => [...row].map((digit) => Number.parseInt(digit, 16)));
/** The four columns, and then the four diagonals. */
const LANES = [
  [0, 4, 8, 12],
  [1, 5, 9, 13],
  [2, 6, 10, 14],
  [3, 7, 11, 15],
  [0, 5, 10, 15],
  [1, 6, 11, 12],
  [2, 7, 8, 13],
  [3, 4, 9, 14],
] as const;
const BLOCK_BYTES = 64;

function compress(state: Uint32Array, block: Buffer, counted: number, isLast: boolean): Uint32Array {
  const v = Uint32Array.of(...state, ...IV);
  const at = (index: number): number => v[index] as number;
  const step = (sum: number, added: number, turned: number, bits: number, word = 0): void => {
    v[sum] = at(sum) + at(added) + word;
    const mixed = at(turned) ^ at(sum);
    v[turned] = (mixed >>> bits) | (mixed << (32 - bits));
  };
  v[12] = at(12) ^ counted;
  if (isLast) v[14] = ~at(14);
  for (const order of SIGMA)
    for (const [lane, [a, b, c, d]] of LANES.entries()) {
      step(a, b, d, 16, block.readUInt32LE(4 * Number(order[2 * lane])));
      step(c, d, b, 12);
      step(a, b, d, 8, block.readUInt32LE(4 * Number(order[2 * lane + 1])));
      step(c, d, b, 7);
    }
  return state.map((word, index) => word ^ at(index) ^ at(index + 8));
}

/** The key has 1 to 32 bytes, and so has the result. */
export function keyedBlake2s(key: Buffer, message: Buffer, length: number): Buffer {
  const input = Buffer.concat([Buffer.concat([key], BLOCK_BYTES), message]);
  let state: Uint32Array = Uint32Array.from(IV);
  state[0] = Number(state[0]) ^ 0x01010000 ^ (key.length << 8) ^ length;
  for (let start = 0; start < input.length; start += BLOCK_BYTES) {
    const end = Math.min(start + BLOCK_BYTES, input.length);
    state = compress(state, Buffer.concat([input.subarray(start, end)], BLOCK_BYTES), end, end === input.length);
  }
  const digest = Buffer.alloc(32);
  for (const [index, word] of state.entries()) digest.writeUInt32LE(word, 4 * index);
  return digest.subarray(0, length);
}
