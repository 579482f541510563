import { join } from 'node:path';
import { dataFolder } from '../../base/folders.ts';
import type { Quantization } from './quantize.ts';

export interface HubFile {
  name: string;
  bytes: number;
  sha256: string;
}

/** How safetensors become a GGUF. */
export interface Conversion {
  /** llama.cpp's names for the network, and for how text is split before it is merged into tokens. */
  architecture: string;
  splitter: string;
  quantization: Quantization;
  /** In place of the model's own. */
  chatTemplate?: string;
}

/** A model on Hugging Face, pinned by revision and checksum. */
export interface KnownModel {
  name: string;
  repository: string;
  revision: string;
  files: HubFile[];
  /** Absent when the file is a GGUF already. */
  conversion?: Conversion;
}

const SMOLLM2: Conversion = { architecture: 'llama', splitter: 'smollm', quantization: 'q8_0' };

/** SmolLM3's own template thinks by default and holds today's date, so that no run could be repeated. */
const SMOLLM3_TEMPLATE = [
  "{%- for message in messages -%}{{- '<|im_start|>' + message.role + '\\n' -}}",
  "{%- if message.role == 'system' -%}{{- 'Reasoning Mode: /no_think\\n\\n' -}}",
  "{%- elif message.role == 'assistant' -%}{{- '<think>\\n\\n</think>\\n' -}}{%- endif -%}",
  "{{- message.content + '<|im_end|>\\n' -}}{%- endfor -%}",
  "{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' -}}{%- endif -%}",
].join('');

const SMOL_TOKENIZER: HubFile[] = [
  {
    name: 'tokenizer.json',
    bytes: 2_104_556,
    sha256: '9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c',
  },
  {
    name: 'tokenizer_config.json',
    bytes: 3_764,
    sha256: '4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df',
  },
];

/** The best by the evaluation comes first. The default is the first that is installed, or else the first that the hub serves. */
export const CATALOGUE: readonly KnownModel[] = [
  {
    name: 'smollm3-3b',
    repository: 'HuggingFaceTB/SmolLM3-3B',
    revision: 'fcdab600285a1a9288ed2b08a38e2499bb9cca79',
    conversion: {
      architecture: 'smollm3',
      splitter: 'llama-bpe',
      quantization: 'q4_0',
      chatTemplate: SMOLLM3_TEMPLATE,
    },
    files: [
      { name: 'config.json', bytes: 1_915, sha256: 'c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1' },
      {
        name: 'tokenizer.json',
        bytes: 17_208_819,
        sha256: '7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005',
      },
      {
        name: 'model-00001-of-00002.safetensors',
        bytes: 4_966_315_264,
        sha256: 'e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd',
      },
      {
        name: 'model-00002-of-00002.safetensors',
        bytes: 1_183_919_744,
        sha256: '6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43',
      },
    ],
  },
  {
    name: 'qwen3-4b',
    repository: 'Qwen/Qwen3-4B-GGUF',
    revision: 'bc640142c66e1fdd12af0bd68f40445458f3869b',
    files: [
      {
        name: 'Qwen3-4B-Q4_K_M.gguf',
        bytes: 2_497_280_256,
        sha256: '7485fe6f11af29433bc51cab58009521f205840f5b4ae3a32fa7f92e8534fdf5',
      },
    ],
  },
  {
    name: 'smollm2-1.7b',
    conversion: SMOLLM2,
    repository: 'HuggingFaceTB/SmolLM2-1.7B-Instruct',
    revision: '31b70e2e869a7173562077fd711b654946d38674',
    files: [
      { name: 'config.json', bytes: 908, sha256: '994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea' },
      ...SMOL_TOKENIZER,
      {
        name: 'model.safetensors',
        bytes: 3_422_777_952,
        sha256: 'f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8',
      },
    ],
  },
  {
    name: 'smollm2-360m',
    conversion: SMOLLM2,
    repository: 'HuggingFaceTB/SmolLM2-360M-Instruct',
    revision: 'a10cc1512eabd3dde888204e902eca88bddb4951',
    files: [
      { name: 'config.json', bytes: 846, sha256: '224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee' },
      ...SMOL_TOKENIZER,
      {
        name: 'model.safetensors',
        bytes: 723_674_912,
        sha256: 'e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e',
      },
    ],
  },
];

export function modelPath(model: KnownModel): string {
  return join(dataFolder(), 'models', `${model.name}.gguf`);
}

export function downloadSize(model: KnownModel): number {
  return model.files.reduce((bytes, file) => bytes + file.bytes, 0);
}
