import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Log } from '../../src/base/log.ts';
import { ModelAccess } from '../../src/desk/model-access.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { listen } from '../support/sockets.ts';

test('two switches that overlap and fail leave the first backend in place', async () => {
  const first = { ollamaUrl: (await fakeOllama([])).url };
  const broken = `http://127.0.0.1:${await listen(createServer((_, response) => response.destroy()))}`;
  const access = new ModelAccess(first, {}, {}, new Log('off', () => {}));
  onTestFinished(() => access.close());
  const switches = ['a', 'b'].map((model) => access.switchTo({ ollamaUrl: broken, model }));
  expect((await Promise.allSettled(switches)).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(access.options).toBe(first);
});
