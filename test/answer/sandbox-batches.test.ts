import { expect, onTestFinished, test } from 'vitest';
import { parseHandler } from '../../src/answer/handler-schema.ts';
import { Sandbox } from '../../src/answer/sandbox/sandbox.ts';
import { testLog } from '../support/engine.ts';

async function load(fields) {
  const { handler } = parseHandler({ event_pattern: '*', handler: { type: 'script', ...fields } });
  const script = await new Sandbox(testLog().log).load(handler);
  onTestFinished(() => script.close());
  const { signal } = new AbortController();
  return (event) =>
    script
      .run(JSON.stringify({ event }), { signal, conversation: { id: 1, signal } })
      .catch(({ decision }) => decision);
}

test('jobs that go together get their own answers, each once and in order, whatever their size', async () => {
  const run = await load({ resident: true, code: 'let n = 0; const handle = (_, size) => n++ + "é".repeat(size)' });
  const sizes = Array.from({ length: 1000 }, (_, at) => (at % 100 === 7 ? 200_000 : at));
  const answers = await Promise.all(sizes.map(run));
  expect(answers.map((text) => [Number.parseInt(text, 10), text.length])).toEqual(
    sizes.map((size, at) => [at, `${at}`.length + size]),
  );
});

test('a job that never ends holds up neither those before it nor those behind it', async () => {
  const run = await load({ timeout_secs: 300, code: 'while (input.event === "spin"); console.log(input.event)' });
  const [before, spinning, after] = ['before', 'spin', 'after'].map(run);
  expect(await Promise.race([spinning, Promise.all([before, after])])).toEqual(['before', 'after']);
});

test('when a job costs its thread, the others of its batch are answered, and none twice', async () => {
  const code =
    'let n = 0; function handle(_, what) { while (what === "spin") "x".repeat(2e7).length; return what + n++; }';
  const run = await load({ resident: true, timeout_secs: 0.5, code });
  const answers = await Promise.all(['a', 'b', 'spin', 'c', 'd'].map(run));
  expect(answers).toEqual(['a0', 'b1', 'over_limit', 'c0', 'd1']);
});
