import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { KINDS, loadCases } from '../../eval/cases.ts';
import { findProtocol, PROTOCOLS } from '../../src/protocols/registry.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';

const [tuning, setAside] = [loadCases('tuning'), loadCases('set-aside')];
const all = [...tuning, ...setAside];

test('the cases are many and varied, and a third of them is set aside', () => {
  expect(new Set(all.map(({ id }) => id)).size).toBe(all.length);
  expect(all.length).toBeGreaterThanOrEqual(100);
  expect(new Set(all.map(({ protocol }) => findProtocol(protocol).entry.name)).size).toBeGreaterThanOrEqual(30);
  expect(setAside.length * 3).toBeGreaterThanOrEqual(all.length);
  for (const set of [tuning, setAside]) expect(new Set(set.map(({ kind }) => kind))).toEqual(new Set(KINDS));
});

test("no case is in a prompt: none shares six words in a row with a protocol's examples", async () => {
  const runsOf = (text) =>
    (text.toLowerCase().match(/[a-z]+/g) ?? [])
      .map((_, at, words) => words.slice(at, at + 6))
      .filter(({ length }) => length === 6)
      .map(String);
  const abouts = await Promise.all(PROTOCOLS.map(async ({ about }) => (await about()).default));
  const taught = new Set(
    abouts
      .flatMap(({ examples }) => examples.flatMap(({ server, client }) => [server.sentence, client?.sentence ?? '']))
      .flatMap(runsOf),
  );
  expect(all.flatMap(({ say }) => runsOf(say)).filter((words) => taught.has(words))).toEqual([]);
});

test('a run has real clients judge both paths, and resumes without asking the model again', async () => {
  const answer = (body) => [{ type: 'send_http_response', status: 200, body }];
  const ollama = await fakeOllama(({ format, options }) => {
    expect(options.seed).toBe(1);
    return format.properties.rules
      ? { rules: [{ when: { path: '/ping' }, do: answer('pong') }] }
      : { actions: answer('wrong') };
  });
  const out = scratch();
  const args = ['--import', 'tsx', 'eval/main.ts', '--ollama-url', ollama.url, '--out', out, '--only', '^http2-ping$'];
  const first = await run(process.execPath, args);
  expect(first.stdout).toContain('| **Passed** | 1/1 (100%) | 0/1 (0%) |');
  expect(first.stdout).toContain('| Failed: wrong model answer | 0 | 1 |');
  expect(first.stdout).toContain('| Requests served with no model call | 1/1 (100%) | 0/1 (0%) |');
  expect(first.stdout).toContain('| Median event prompt, tokens |  | 100 |');
  expect((await run(process.execPath, args)).stdout).toBe(first.stdout);
  expect(ollama.requests).toHaveLength(2);
  expect(
    readFileSync(join(out, readdirSync(out)[0], 'results.jsonl'), 'utf8')
      .trim()
      .split('\n'),
  ).toHaveLength(2);
});
