import { expect, test } from 'vitest';
import { Journal } from '../../src/engine/journal.ts';
import { serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

test('a line says what happened, who answered and what it cost', async () => {
  const action = { type: 'send_http_response', status: 200, body: 'hi' };
  const ollama = await fakeOllama([{ actions: [action] }]);
  const { url, journal } = await serve({ protocol: 'http', instruction: 'Greet.' }, { ollama });
  await fetch(`${url}/a?b=c`);
  expect(journal).toEqual([
    {
      version: 1,
      id: 1,
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      instance_id: 1,
      role: 'server',
      protocol: 'http',
      connection_id: 2,
      peer: expect.stringMatching(/^127\.0\.0\.1:\d+$/),
      event: 'http_request',
      data: expect.objectContaining({ method: 'GET', path: '/a', query: { b: 'c' } }),
      actions: [expect.objectContaining(action)],
      decision: 'answered',
      answered_by: 'model',
      duration_ms: expect.any(Number),
      tokens: { prompt: 100, output: 20 },
    },
  ]);
});

const big = 'x'.repeat(5 * 2 ** 20);

test.each([
  ['small exchanges', {}, {}, 1000],
  ['large events', { options: { bytes: big.length } }, {}, 3],
  ['large answers', {}, { actions: [{ type: 'send', data: big }] }, 3],
  ['large messages', {}, { effects: [{ type: 'show_message', message: big }] }, 3],
  ['large keys', {}, { actions: [{ type: 'send', body: { [big]: 1 } }] }, 3],
  ["a fixed rule's large answers", {}, { actions: [Object.freeze({ type: 'send', data: big })] }, 1000],
])('of %s, the latest are kept within bounds', (_, question, outcome, kept) => {
  const journal = new Journal();
  for (let count = 0; count < 1200; count++)
    journal.record(question, { ok: true, actions: [], effects: [], ...outcome }, 0);
  expect([journal.exchanges.length, journal.exchanges.at(-1).id]).toEqual([kept, 1200]);
});
