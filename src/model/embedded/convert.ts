import { type FileHandle, open, readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { ggufHeader, type Metadata, padding, quantize, type TensorInfo } from './gguf.ts';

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
  added_tokens: { id: number }[];
  model: { vocab: Record<string, number>; merges: string[] };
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
const MOSTLY_Q8_0 = 7;

function metadataOf(name: string, config: Config, tokenizer: Tokenizer, chatTemplate: string): Metadata {
  const tokens = Object.entries(tokenizer.model.vocab).sort((a, b) => a[1] - b[1]);
  const special = new Set(tokenizer.added_tokens.map(({ id }) => id));
  return {
    'general.architecture': ['string', 'llama'],
    'general.name': ['string', name],
    'general.file_type': ['u32', MOSTLY_Q8_0],
    'general.quantization_version': ['u32', 2],
    'llama.vocab_size': ['u32', config.vocab_size],
    'llama.block_count': ['u32', config.num_hidden_layers],
    'llama.context_length': ['u32', config.max_position_embeddings],
    'llama.embedding_length': ['u32', config.hidden_size],
    'llama.feed_forward_length': ['u32', config.intermediate_size],
    'llama.attention.head_count': ['u32', config.num_attention_heads],
    'llama.attention.head_count_kv': ['u32', config.num_key_value_heads],
    'llama.attention.layer_norm_rms_epsilon': ['f32', config.rms_norm_eps],
    'llama.rope.freq_base': ['f32', config.rope_theta],
    'llama.rope.dimension_count': ['u32', config.hidden_size / config.num_attention_heads],
    'tokenizer.ggml.model': ['string', 'gpt2'],
    'tokenizer.ggml.pre': ['string', 'smollm'],
    'tokenizer.ggml.tokens': ['string', tokens.map(([text]) => text)],
    'tokenizer.ggml.token_type': ['i32', tokens.map(([, id]) => (special.has(id) ? CONTROL_TOKEN : NORMAL_TOKEN))],
    'tokenizer.ggml.merges': ['string', tokenizer.model.merges],
    'tokenizer.ggml.bos_token_id': ['u32', config.bos_token_id],
    'tokenizer.ggml.eos_token_id': ['u32', config.eos_token_id],
    'tokenizer.ggml.add_bos_token': ['bool', false],
    'tokenizer.chat_template': ['string', chatTemplate],
  };
}

function infoOf(name: string, { shape }: Stored): TensorInfo {
  const layer = /\.layers\.(\d+)\./.exec(name)?.[1];
  const part = TENSOR_NAMES[name.split('.').at(-2) ?? ''];
  return { name: `${layer ? `blk.${layer}.` : ''}${part}.weight`, shape, type: shape.length === 1 ? 'f32' : 'q8_0' };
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

/** Turns a SmolLM2 model's bfloat16 safetensors in `folder` into a Q8_0 GGUF, a tensor at a time. */
export async function convertToGguf(
  job: { name: string; folder: string; target: string },
  progress: (done: number, total: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const json = async <T>(name: string): Promise<T> => JSON.parse(await readFile(join(job.folder, name), 'utf8'));
  const config = await json<Config>('config.json');
  const { chat_template } = await json<{ chat_template: string }>('tokenizer_config.json');
  const metadata = metadataOf(job.name, config, await json<Tokenizer>('tokenizer.json'), chat_template);
  const draft = join(job.folder, 'converted.partial');
  const source = await open(join(job.folder, 'model.safetensors'));
  const out = await open(draft, 'w');
  try {
    const indexBytes = Number((await readAt(source, 0, 8)).readBigUInt64LE());
    const index: Record<string, Stored> = JSON.parse((await readAt(source, 8, indexBytes)).toString());
    const tensors = Object.entries(index)
      .filter(([name]) => name !== '__metadata__')
      .map(([name, stored]) => ({ ...infoOf(name, stored), range: stored.data_offsets }));
    const total = tensors.reduce((bytes, { range }) => bytes + range[1] - range[0], 0);
    let done = 0;
    await out.writeFile(ggufHeader(metadata, tensors));
    for (const { name, type, range } of tensors) {
      signal.throwIfAborted();
      let weights = widen(await readAt(source, 8 + indexBytes + range[0], range[1] - range[0]));
      if (/attn_[qk]\./.test(name)) {
        weights = interleave(weights, config.hidden_size, config.hidden_size / config.num_attention_heads);
      }
      const data = type === 'f32' ? Buffer.from(weights.buffer) : quantize(weights);
      await out.writeFile(data);
      await out.writeFile(padding(data.length));
      done += range[1] - range[0];
      progress(done, total);
    }
  } finally {
    await Promise.all([source.close(), out.close()]);
  }
  await rename(draft, job.target);
}
