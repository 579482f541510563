// The container that llama.cpp loads: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
import { BLOCK, BLOCK_BYTES } from './quantize.ts';

const ALIGNMENT = 32;
const VALUE_TYPES = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 } as const;
const TENSOR_TYPES = { f32: 0, q4_0: 2, q8_0: 8 } as const;

type Scalar = Exclude<keyof typeof VALUE_TYPES, 'array'>;
export type Metadata = Record<string, [Scalar, string | number | boolean | readonly (string | number)[]]>;

export interface TensorInfo {
  name: string;
  /** Slowest dimension first, as safetensors has it. */
  shape: readonly number[];
  type: keyof typeof TENSOR_TYPES;
}

function u64(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

function scalar(type: Scalar, value: string | number | boolean): Buffer {
  if (type === 'string') return Buffer.concat([u64(Buffer.byteLength(String(value))), Buffer.from(String(value))]);
  if (type === 'bool') return Buffer.of(Number(value));
  const bytes = Buffer.alloc(4);
  if (type === 'f32') bytes.writeFloatLE(Number(value));
  else bytes.writeUInt32LE(Number(value) >>> 0);
  return bytes;
}

export function padding(length: number): Buffer {
  return Buffer.alloc((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);
}

/** Everything before the tensors' data, which follows in the same order, each tensor padded. */
export function ggufHeader(metadata: Metadata, tensors: readonly TensorInfo[]): Buffer {
  const parts = [Buffer.from('GGUF'), scalar('u32', 3), u64(tensors.length), u64(Object.keys(metadata).length)];
  for (const [key, [type, value]] of Object.entries(metadata)) {
    parts.push(scalar('string', key));
    if (typeof value === 'object') parts.push(scalar('u32', VALUE_TYPES.array));
    parts.push(scalar('u32', VALUE_TYPES[type]));
    if (typeof value !== 'object') parts.push(scalar(type, value));
    else parts.push(u64(value.length), Buffer.concat(value.map((item) => scalar(type, item))));
  }
  let offset = 0;
  for (const { name, shape, type } of tensors) {
    parts.push(scalar('string', name), scalar('u32', shape.length), ...shape.toReversed().map(u64));
    parts.push(scalar('u32', TENSOR_TYPES[type]), u64(offset));
    const count = shape.reduce((product, length) => product * length, 1);
    const bytes = type === 'f32' ? count * 4 : (count / BLOCK) * BLOCK_BYTES[type];
    offset += bytes + padding(bytes).length;
  }
  const header = Buffer.concat(parts);
  return Buffer.concat([header, padding(header.length)]);
}
