import { type FileHandle, open, readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Conversion } from './catalogue.ts';
import { ggufHeader, type Metadata, padding, type TensorInfo } from './gguf.ts';
import { quantize } from './quantize.ts';

// The input is pinned by checksum in the catalogue, so its JSON has these shapes.
interface Config {
  hidden_size: number;
  intermediate_size: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_hidden_layers: number;
  num_key_value_heads: number;
  rms_norm_eps: number;
  rope_theta: number;
  vocab_size: number;
  bos_token_id: number;
  eos_token_id: number;
}

interface Tokenizer {
  added_tokens: { id: number; content: string; special: boolean }[];
  model: { vocab: Record<string, number>; merges: (string | string[])[] };
}

interface Stored {
  shape: number[];
  data_offsets: [number, number];
}

const TENSOR_NAMES: Record<string, string> = {
  embed_tokens: 'token_embd',
  norm: 'output_norm',
  lm_head: 'output',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  q_proj: 'attn_q',
  k_proj: 'attn_k',
  v_proj: 'attn_v',
  o_proj: 'attn_output',
  gate_proj: 'ffn_gate',
  up_proj: 'ffn_up',
  down_proj: 'ffn_down',
};
const NORMAL_TOKEN = 1;
const CONTROL_TOKEN = 3;
const ADDED_TOKEN = 4;
const FILE_TYPES = { q4_0: 2, q8_0: 7 };

interface Job {
  name: string;
  conversion: Conversion;
  /** The safetensors files in `folder`. */
  shards: readonly string[];
  folder: string;
  target: string;
}

function metadataOf({ name, conversion }: Job, config: Config, tokenizer: Tokenizer, chatTemplate: string): Metadata {
  const { architecture: family, splitter, quantization } = conversion;
  const tokens: [text: string, type: number][] = [];
  for (const [text, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = [text, NORMAL_TOKEN];
  for (const { id, content, special } of tokenizer.added_tokens)
    tokens[id] = [content, special ? CONTROL_TOKEN : ADDED_TOKEN];
  return {
    'general.architecture': ['string', family],
    'general.name': ['string', name],
    'general.file_type': ['u32', FILE_TYPES[quantization]],
    'general.quantization_version': ['u32', 2],
    [`${family}.vocab_size`]: ['u32', config.vocab_size],
    [`${family}.block_count`]: ['u32', config.num_hidden_layers],
    [`${family}.context_length`]: ['u32', config.max_position_embeddings],
    [`${family}.embedding_length`]: ['u32', config.hidden_size],
    [`${family}.feed_forward_length`]: ['u32', config.intermediate_size],
    [`${family}.attention.head_count`]: ['u32', config.num_attention_heads],
    [`${family}.attention.head_count_kv`]: ['u32', config.num_key_value_heads],
    [`${family}.attention.layer_norm_rms_epsilon`]: ['f32', config.rms_norm_eps],
    [`${family}.rope.freq_base`]: ['f32', config.rope_theta],
    [`${family}.rope.dimension_count`]: ['u32', config.hidden_size / config.num_attention_heads],
    'tokenizer.ggml.model': ['string', 'gpt2'],
    'tokenizer.ggml.pre': ['string', splitter],
    'tokenizer.ggml.tokens': ['string', tokens.map(([text]) => text)],
    'tokenizer.ggml.token_type': ['i32', tokens.map(([, type]) => type)],
    'tokenizer.ggml.merges': ['string', tokenizer.model.merges.map((pair) => [pair].flat().join(' '))],
    'tokenizer.ggml.bos_token_id': ['u32', config.bos_token_id],
    'tokenizer.ggml.eos_token_id': ['u32', config.eos_token_id],
    'tokenizer.ggml.add_bos_token': ['bool', false],
    'tokenizer.chat_template': ['string', chatTemplate],
  };
}

/** The embeddings also choose each token, so they always keep eight bits. */
function infoOf(name: string, { shape }: Stored, { quantization }: Conversion): TensorInfo {
  const layer = /\.layers\.(\d+)\./.exec(name)?.[1];
  const part = TENSOR_NAMES[name.split('.').at(-2) ?? ''];
  const type = shape.length === 1 ? 'f32' : layer ? quantization : 'q8_0';
  return { name: `${layer ? `blk.${layer}.` : ''}${part}.weight`, shape, type };
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  return (await file.read(Buffer.allocUnsafeSlow(length), 0, length, position)).buffer;
}

/** bfloat16 is the top half of a float32. */
function widen(bytes: Buffer): Float32Array {
  const halves = new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2);
  const words = new Uint32Array(halves.length);
  for (let i = 0; i < halves.length; i++) words[i] = (halves[i] as number) << 16;
  return new Float32Array(words.buffer);
}

/** Hugging Face keeps each head's rotary pairs in two halves, and llama.cpp wants them side by side. */
function interleave(weights: Float32Array, width: number, headRows: number): Float32Array {
  const out = new Float32Array(weights.length);
  for (let row = 0; row < weights.length / width; row++) {
    const within = row % headRows;
    const from = row - within + (within % 2) * (headRows / 2) + Math.floor(within / 2);
    out.set(weights.subarray(from * width, (from + 1) * width), row * width);
  }
  return out;
}

type Tensor = TensorInfo & { file: FileHandle; start: number; length: number };

async function tensorsIn(file: FileHandle, conversion: Conversion): Promise<Tensor[]> {
  const indexBytes = Number((await readAt(file, 0, 8)).readBigUInt64LE());
  const index: Record<string, Stored> = JSON.parse((await readAt(file, 8, indexBytes)).toString());
  return Object.entries(index)
    .filter(([name]) => name !== '__metadata__')
    .map(([name, stored]) => {
      const [from, to] = stored.data_offsets;
      return { ...infoOf(name, stored, conversion), file, start: 8 + indexBytes + from, length: to - from };
    });
}

/** Turns a SmolLM model's bfloat16 safetensors into a GGUF, a tensor at a time. */
export async function convertToGguf(
  job: Job,
  progress: (done: number, total: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const json = async <T>(name: string): Promise<T> => JSON.parse(await readFile(join(job.folder, name), 'utf8'));
  const config = await json<Config>('config.json');
  const template =
    job.conversion.chatTemplate ?? (await json<{ chat_template: string }>('tokenizer_config.json')).chat_template;
  const metadata = metadataOf(job, config, await json<Tokenizer>('tokenizer.json'), template);
  const draft = join(job.folder, 'converted.partial');
  const out = await open(draft, 'w');
  const files = [out];
  try {
    const tensors: Tensor[] = [];
    for (const shard of job.shards) {
      const file = await open(join(job.folder, shard));
      files.push(file);
      tensors.push(...(await tensorsIn(file, job.conversion)));
    }
    const total = tensors.reduce((bytes, { length }) => bytes + length, 0);
    let done = 0;
    await out.writeFile(ggufHeader(metadata, tensors));
    for (const { name, type, file, start, length } of tensors) {
      signal.throwIfAborted();
      let weights = widen(await readAt(file, start, length));
      if (/attn_[qk]\./.test(name)) {
        weights = interleave(weights, config.hidden_size, config.hidden_size / config.num_attention_heads);
      }
      const data = type === 'f32' ? Buffer.from(weights.buffer) : quantize(weights, type);
      await out.writeFile(data);
      await out.writeFile(padding(data.length));
      done += length;
      progress(done, total);
    }
  } finally {
    await Promise.all(files.map((file) => file.close()));
  }
  await rename(draft, job.target);
}
