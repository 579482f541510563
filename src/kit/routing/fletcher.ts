// The checksum of OSPF's LSAs and IS-IS's LSPs (ISO 8473, and RFC 905 annex B).

function sums(bytes: Buffer): [number, number] {
  let [first, second] = [0, 0];
  for (const byte of bytes) {
    first = (first + byte) % 255;
    second = (second + first) % 255;
  }
  return [first, second];
}

/** Writes the two bytes at `at`, which must be zeros, and gives them. */
export function signFletcher(bytes: Buffer, at: number): number {
  const [first, second] = sums(bytes);
  const positive = (value: number): number => ((value % 255) + 255) % 255 || 255;
  const high = positive((bytes.length - at - 1) * first - second);
  const sum = high * 256 + positive(-first - high);
  bytes.writeUInt16BE(sum, at);
  return sum;
}

export function passesFletcher(bytes: Buffer): boolean {
  return sums(bytes).every((sum) => sum === 0);
}
