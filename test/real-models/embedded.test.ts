import { beforeAll, test } from 'vitest';
import { installModel } from './backends.ts';
import { expectSentencesToWork } from './sentences.ts';

let gguf = '';

beforeAll(() => {
  gguf = installModel();
});

test('the embedded model writes rules, runs a client and invents a page', () =>
  expectSentencesToWork(['--embedded-model', gguf]));
