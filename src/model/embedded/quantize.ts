// llama.cpp's block formats: each run of 32 weights becomes a half-precision scale and 32 small integers.

export const BLOCK = 32;
export const BLOCK_BYTES = { q8_0: 34, q4_0: 18 } as const;
export type Quantization = keyof typeof BLOCK_BYTES;

/** The half-precision bits of a small number. */
function half(value: number): number {
  if (value < 0) return 0x8000 | half(-value);
  if (value < 2 ** -14) return Math.round(value * 2 ** 24);
  const exponent = Math.floor(Math.log2(value));
  return ((exponent + 15) << 10) + Math.round((value / 2 ** exponent - 1) * 1024);
}

/** The weight of a block that is furthest from zero. */
function extremeOf(weights: Float32Array, start: number): number {
  let extreme = 0;
  for (let i = start; i < start + BLOCK; i++)
    if (Math.abs(weights[i] as number) > Math.abs(extreme)) extreme = weights[i] as number;
  return extreme;
}

function writeQ8(weights: Float32Array, start: number, out: Buffer, at: number): void {
  const largest = Math.abs(extremeOf(weights, start));
  out.writeUInt16LE(half(largest / 127), at);
  const factor = largest === 0 ? 0 : 127 / largest;
  for (let i = 0; i < BLOCK; i++) out[at + 2 + i] = Math.floor((weights[start + i] as number) * factor + 0.5);
}

/** The extreme becomes -8. The scale is then fitted to the rounded values by least squares, which loses a little less. */
function writeQ4(weights: Float32Array, start: number, out: Buffer, at: number): void {
  const extreme = extremeOf(weights, start);
  const factor = extreme === 0 ? 0 : -8 / extreme;
  let products = 0;
  let squares = 0;
  for (let i = 0; i < BLOCK / 2; i++) {
    const first = weights[start + i] as number;
    const second = weights[start + i + BLOCK / 2] as number;
    const low = Math.min(15, (first * factor + 8.5) | 0);
    const high = Math.min(15, (second * factor + 8.5) | 0);
    out[at + 2 + i] = low | (high << 4);
    products += first * (low - 8) + second * (high - 8);
    squares += (low - 8) * (low - 8) + (high - 8) * (high - 8);
  }
  out.writeUInt16LE(half(squares === 0 ? 0 : products / squares), at);
}

export function quantize(weights: Float32Array, type: Quantization): Buffer {
  const write = type === 'q8_0' ? writeQ8 : writeQ4;
  const bytes = BLOCK_BYTES[type];
  const out = Buffer.allocUnsafe((weights.length / BLOCK) * bytes);
  for (let start = 0, at = 0; start < weights.length; start += BLOCK, at += bytes) write(weights, start, out, at);
  return out;
}
