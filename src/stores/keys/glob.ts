import { type Bytes, fail } from './reply.ts';

const MAX_PATTERN_BYTES = 1024;

export type Matcher = (text: Bytes) => boolean;

/** Marks the bytes of the class that starts after a `[`, and gives the position past it. */
function readClass(pattern: Bytes, start: number, mark: (byte: number) => void): number {
  const negated = pattern[start] === '^';
  const listed = new Uint8Array(256);
  let at = negated ? start + 1 : start;
  for (; at < pattern.length && pattern[at] !== ']'; at++) {
    const escaped = pattern[at] === '\\' && at + 1 < pattern.length;
    const low = pattern.charCodeAt(escaped ? ++at : at);
    if (!escaped && pattern[at + 1] === '-' && at + 2 < pattern.length) at += 2;
    const high = pattern.charCodeAt(at);
    listed.fill(1, Math.min(low, high), Math.max(low, high) + 1);
  }
  for (let byte = 0; byte < 256; byte++) if (Boolean(listed[byte]) !== negated) mark(byte);
  return at + 1;
}

/**
 * Redis's patterns: `*`, `?`, `[a-z]`, `[^a]` and `\`. Each place in the pattern is one bit, and all of them advance
 * together (shift-and), so the text is read once whatever the pattern.
 */
export function compileGlob(pattern: Bytes): Matcher {
  if (pattern === '*') return () => true;
  if (pattern.length > MAX_PATTERN_BYTES) fail(`pattern is over ${MAX_PATTERN_BYTES} bytes`);
  const words = (pattern.length >> 5) + 1;
  const advances = new Int32Array(256 * words);
  const stays = new Int32Array(words);
  let place = 0;
  const set = (bits: Int32Array, row: number): void => {
    const index = row * words + (place >> 5);
    bits[index] = (bits[index] as number) | (1 << place);
  };
  for (let at = 0; at < pattern.length; ) {
    const character = pattern[at++];
    if (character === '*') set(stays, 0);
    else if (character === '?') for (let byte = 0; byte < 256; byte++) set(advances, byte);
    else if (character === '[') at = readClass(pattern, at, (byte) => set(advances, byte));
    else set(advances, pattern.charCodeAt(character === '\\' && at < pattern.length ? at++ : at - 1));
    if (character !== '*') place++;
  }
  const reached = new Int32Array(words);
  return (text) => {
    reached.fill(0)[0] = 1;
    for (let at = 0; at < text.length; at++) {
      const row = text.charCodeAt(at) * words;
      let alive = 0;
      for (let word = 0, carry = 0; word < words; word++) {
        const before = reached[word] as number;
        const moving = before & (advances[row + word] as number);
        const now = (moving << 1) | carry | (before & (stays[word] as number));
        reached[word] = now;
        alive |= now;
        carry = moving >>> 31;
      }
      if (alive === 0) return false;
    }
    return ((reached[place >> 5] as number) & (1 << place)) !== 0;
  };
}
