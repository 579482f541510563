import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { convertToGguf } from '../../src/model/embedded/convert.ts';
import { quantize } from '../../src/model/embedded/quantize.ts';
import { scratch } from '../support/scratch.ts';

const WIDTH = 32;
/** Every row has the scale 1, and its second weight is its number. */
const rows = (count) => Array.from({ length: count }, (_, row) => [127, row, -3, ...Array(WIDTH - 3).fill(0)]).flat();
const TENSORS = {
  'model.embed_tokens.weight': [[3, WIDTH], rows(3)],
  'model.layers.0.self_attn.q_proj.weight': [[16, WIDTH], rows(16)],
  'model.layers.0.self_attn.k_proj.weight': [[8, WIDTH], rows(8)],
  'model.layers.0.self_attn.v_proj.weight': [[8, WIDTH], rows(8)],
  'model.norm.weight': [[WIDTH], Array(WIDTH).fill(-1.5)],
};

function safetensors(tensors) {
  const index = { __metadata__: { format: 'pt' } };
  let data = Buffer.alloc(0);
  for (const [name, [shape, values]] of tensors) {
    const halves = Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), (word) => word >>> 16);
    index[name] = { dtype: 'BF16', shape, data_offsets: [data.length, data.length + halves.byteLength] };
    data = Buffer.concat([data, Buffer.from(halves.buffer)]);
  }
  const header = Buffer.from(JSON.stringify(index));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header, data]);
}

function readGguf(bytes) {
  let at = 4;
  const take = (length) => {
    at += length;
    return bytes.subarray(at - length, at);
  };
  const u32 = () => take(4).readUInt32LE();
  const u64 = () => Number(take(8).readBigUInt64LE());
  const string = () => take(u64()).toString();
  const times = (length, read) => Array.from({ length }, () => read());
  const list = (read) => times(u64(), read);
  const readers = {
    4: u32,
    5: () => take(4).readInt32LE(),
    6: () => take(4).readFloatLE(),
    7: () => take(1)[0] === 1,
    8: string,
    9: () => list(readers[u32()]),
  };
  const [version, tensorCount] = [u32(), u64()];
  const metadata = Object.fromEntries(list(() => [string(), readers[u32()]()]));
  const infos = times(tensorCount, () => ({ name: string(), shape: times(u32(), u64), type: u32(), offset: u64() }));
  const data = bytes.subarray(Math.ceil(at / 32) * 32);
  const dataOf = (name) => data.subarray(infos.find((info) => info.name === name).offset);
  return { magic: bytes.toString('latin1', 0, 4), version, metadata, infos, dataOf };
}

async function converted(changes = {}) {
  const folder = scratch({
    'config.json': JSON.stringify({
      hidden_size: WIDTH,
      intermediate_size: 64,
      max_position_embeddings: 128,
      num_attention_heads: 4,
      num_key_value_heads: 1,
      num_hidden_layers: 1,
      rms_norm_eps: 0.25,
      rope_theta: 10_000,
      vocab_size: 3,
      bos_token_id: 0,
      eos_token_id: 0,
    }),
    'tokenizer.json': JSON.stringify({
      added_tokens: [
        { id: 0, content: '<end>', special: true },
        { id: 3, content: '<think>', special: false },
      ],
      model: { vocab: { Ġa: 2, 7: 1, '<end>': 0 }, merges: ['Ġ a', ['a', '7']] },
    }),
    'tokenizer_config.json': '{"chat_template":"{{ messages }}"}',
    'one.safetensors': safetensors(Object.entries(TENSORS).slice(0, 2)),
    'two.safetensors': safetensors(Object.entries(TENSORS).slice(2)),
  });
  const target = join(folder, 'tiny.gguf');
  const conversion = { architecture: 'llama', splitter: 'smollm', quantization: 'q8_0', ...changes };
  const shards = ['one.safetensors', 'two.safetensors'];
  await convertToGguf({ name: 'tiny', conversion, shards, folder, target }, () => {}, new AbortController().signal);
  return readGguf(readFileSync(target));
}

test('the header describes the model, its tokens and its aligned tensors', async () => {
  expect(await converted()).toMatchObject({
    magic: 'GGUF',
    version: 3,
    metadata: {
      'general.architecture': 'llama',
      'llama.rope.dimension_count': 8,
      'llama.attention.layer_norm_rms_epsilon': 0.25,
      'tokenizer.ggml.tokens': ['<end>', '7', 'Ġa', '<think>'],
      'tokenizer.ggml.merges': ['Ġ a', 'a 7'],
      'tokenizer.ggml.token_type': [3, 1, 1, 4],
      'tokenizer.ggml.add_bos_token': false,
      'tokenizer.chat_template': '{{ messages }}',
    },
    infos: [
      { name: 'token_embd.weight', shape: [32, 3], type: 8, offset: 0 },
      { name: 'blk.0.attn_q.weight', shape: [32, 16], type: 8, offset: 128 },
      { name: 'blk.0.attn_k.weight', shape: [32, 8], type: 8, offset: 672 },
      { name: 'blk.0.attn_v.weight', shape: [32, 8], type: 8, offset: 960 },
      { name: 'output_norm.weight', shape: [32], type: 0, offset: 1248 },
    ],
  });
});

test("each head's query and key rows are interleaved, and nothing else is", async () => {
  const { dataOf } = await converted();
  const order = (name, length) => Array.from({ length }, (_, row) => dataOf(`blk.0.${name}.weight`)[row * 34 + 3]);
  expect(order('attn_q', 16)).toEqual([0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]);
  expect(order('attn_k', 8)).toEqual([0, 4, 1, 5, 2, 6, 3, 7]);
  expect(order('attn_v', 8)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  expect(dataOf('output_norm.weight').readFloatLE()).toBe(-1.5);
});

test.each([
  [[127, -127, 63.6, -0.4], 0x3c00, [127, -127, 64, 0]],
  [[-63.5, 1, -2, 0], 0x3800, [-127, 2, -4, 0]],
  [[127 * 2 ** -20, 0, 0, 0], 0x0010, [127, 0, 0, 0]],
  [[0, 0, 0, 0], 0, [0, 0, 0, 0]],
])('Q8_0 stores %j as a half-precision scale and signed bytes', (values, scale, bytes) => {
  const weights = new Float32Array(32);
  weights.set(values);
  const block = quantize(weights, 'q8_0');
  expect([block.length, block.readUInt16LE(), [...new Int8Array(block.subarray(2, 6))]]).toEqual([34, scale, bytes]);
});

test('with four bits the layers shrink, the embeddings keep eight, and the catalogue names the family and template', async () => {
  const { metadata, infos } = await converted({ architecture: 'smollm3', quantization: 'q4_0', chatTemplate: 'ours' });
  expect(metadata).toMatchObject({ 'smollm3.block_count': 1, 'tokenizer.chat_template': 'ours' });
  expect(infos.map(({ type, offset }) => [type, offset])).toEqual([
    [8, 0],
    [2, 128],
    [2, 416],
    [2, 576],
    [0, 736],
  ]);
});

test.each([
  [1, 0x3c00],
  [-0.5, 0xb800],
])('Q4_0 with the scale %d pairs each weight with the one 16 further on', (scale, bits) => {
  const weights = new Float32Array(32);
  weights.set([-8 * scale, 3 * scale]);
  weights[16] = 7 * scale;
  const block = quantize(weights, 'q4_0');
  expect([block.length, block.readUInt16LE(), ...block.subarray(2, 5)]).toEqual([18, bits, 0xf0, 0x8b, 0x88]);
});
