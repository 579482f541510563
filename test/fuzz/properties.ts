import fc from 'fast-check';

/** Asserts a property, on the same cases in every run. */
export function holds(...arbitrariesAndCheck) {
  return fc.assert(fc.asyncProperty(...arbitrariesAndCheck), { seed: 1, numRuns: 300 });
}

export const buffers = (limits = {}) => fc.uint8Array({ maxLength: 300, size: 'medium', ...limits }).map(Buffer.from);

/** Text of one byte to a character, rich in the bytes that delimit things. */
export const byteText = fc.string({
  unit: fc.oneof(fc.constantFrom(...'\r\n \0"\'\\$*'), fc.nat(255).map(String.fromCharCode)),
  maxLength: 30,
});

/** Lengths of the pieces in which input arrives. */
export const splits = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

export function piecesOf(bytes, lengths) {
  const pieces = [];
  for (let at = 0; at < bytes.length; at += pieces.at(-1).length)
    pieces.push(bytes.subarray(at, at + lengths[pieces.length % lengths.length]));
  return pieces;
}
