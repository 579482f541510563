import { beforeAll, test } from 'vitest';
import { installModel, MODEL_SERVERS } from './backends.ts';
import { expectSentencesToWork } from './sentences.ts';

let gguf = '';

beforeAll(() => {
  gguf = installModel();
});

test.for(Object.keys(MODEL_SERVERS))(
  'a real model on %s writes rules, runs a client and invents a page',
  async (name) => expectSentencesToWork(await MODEL_SERVERS[name](gguf)),
);
