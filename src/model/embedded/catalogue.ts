import { join } from 'node:path';
import { dataFolder } from '../../base/folders.ts';

export interface HubFile {
  name: string;
  bytes: number;
  sha256: string;
}

/** A model on Hugging Face, pinned by revision and checksum. Files that are not a GGUF are converted here. */
export interface KnownModel {
  name: string;
  repository: string;
  revision: string;
  files: HubFile[];
}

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

/** Best first. The default is the first that is installed, or else the first that the hub serves. */
export const CATALOGUE: readonly KnownModel[] = [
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
