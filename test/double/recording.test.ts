import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fakeOllama } from '../support/fake-ollama.ts';
import { netget, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';

const SITE = ['--server', 'http', '--port', '0', 'a shop'];
const post = async ({ port }, path, body, headers) =>
  (await fetch(`http://127.0.0.1:${port}${path}`, { method: 'POST', body, headers })).text();

async function stop({ child, exited }, signal = 'SIGTERM') {
  child.kill(signal);
  return exited;
}

async function numbering(action) {
  const ollama = await fakeOllama(() => ({ actions: [action(`answer ${ollama.requests.length} {{event.x}}`)] }));
  return { ollama, flags: ['--ollama-url', ollama.url], file: join(scratch(), 'answers.jsonl') };
}

const page = (body) => ({ type: 'send_http_response', status: 200, body });

test('answers are kept by meaning, outlive kill -9, and replay with no model', async () => {
  const { ollama, flags, file } = await numbering(page);
  const first = await startNetget([...flags, '--record', file, ...SITE]);
  const ask = async (server) => [
    await post(server, '/a', '{"x":1,"y":2}', { 'X-Request-Id': String(Math.random()) }),
    await post(server, '/a', '{"y": 2, "x": 1}'),
    await post(server, '/a', '{"x":2}'),
  ];
  const answers = await ask(first);
  expect(answers.map((text) => text.slice(0, 8))).toEqual(['answer 1', 'answer 1', 'answer 2']);
  await stop(first, 'SIGKILL');
  appendFileSync(file, '{"key":"cut o');

  const replay = await startNetget([...flags, '--replay', file, ...SITE]);
  expect(await ask(replay)).toEqual(answers);
  expect(await post(replay, '/b', '{"x":2}')).toBe('Service unavailable\n');
  expect((await stop(replay)).stderr).toMatch(
    /has no answer to this. The nearest is .*"x":2.*path is "\/a" there and "\/b" here/,
  );
  expect(replay.journal().map(({ answered_by }) => answered_by)).toEqual(Array(4).fill('recording'));
  expect(ollama.requests).toHaveLength(2);

  const more = await startNetget([...flags, '--record', file, ...SITE]);
  expect([...(await ask(more)), await post(more, '/b')]).toEqual([...answers, 'answer 3 {{event.x}}']);
  expect(
    readFileSync(file, 'utf8')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([{ netget_recording: 1 }, {}, {}, { data: { path: '/b' } }]);
});

test('a conversation replays and freezes in order, on each connection', async () => {
  const { flags, file } = await numbering((line) => ({ type: 'send_tcp_data', data: `${line}\n` }));
  const frozen = join(scratch(), 'frozen.yaml');
  const game = ['--server', 'tcp', 'a game'];
  const talk = async ({ port }, ...words) => {
    const peer = await dial(port);
    for (const [at, word] of words.entries()) {
      peer.socket.write(word);
      await expect.poll(() => peer.text().split('\n').length, { timeout: 30_000 }).toBe(at + 2);
    }
    return peer.text().match(/\d/g).join('');
  };
  const live = await startNetget([...flags, '--record', file, '--freeze', frozen, ...game]);
  expect(await talk(live, 'next', 'look', 'next', 'next')).toBe('1234');
  await stop(live);
  for (const server of [
    await startNetget(['--replay', file, ...game]),
    await startNetget(['--no-model', '--load', frozen]),
  ]) {
    for (const _ of [1, 2]) expect(await talk(server, 'next', 'look', 'next', 'next')).toBe('1234');
  }
  const replay = await startNetget(['--replay', file, ...game]);
  (await dial(replay.port)).socket.write('look');
  await expect.poll(replay.stderr, { timeout: 30_000 }).toContain('at another point of the conversation');
});

test('a frozen document has no credentials, does not depend on the order of requests, and answers the same', async () => {
  const requests = [
    ['/login', '{"user":"ada","password":"hunter22"}'],
    ['/items?api_key=k-98765&page=2'],
    ['/form', 'name=a&token=t-4321'],
    ['/plain'],
  ];
  const ollama = await fakeOllama(({ prompt }) => ({
    actions: [page(`{{event}} at ${/"path":"(.*?)"/.exec(prompt)[1]}`)],
  }));
  const texts = [];
  for (const order of [requests, requests.toReversed()]) {
    const [frozen, file] = ['frozen.yaml', 'answers.jsonl'].map((name) => join(scratch(), name));
    const live = await startNetget(['--ollama-url', ollama.url, '--freeze', frozen, '--record', file, ...SITE]);
    for (const request of order)
      await post(live, ...request, ...(request.length === 1 ? [undefined] : []), { Authorization: 'Bearer b-1234' });
    await stop(live);
    texts.push(readFileSync(frozen, 'utf8'));
    expect(texts.at(-1) + readFileSync(file, 'utf8')).not.toMatch(/hunter22|k-98765|t-4321|b-1234/);
    const again = await startNetget(['--no-model', '--load', frozen]);
    for (const [path, body] of requests)
      expect(await post(again, path, body)).toBe(`{{event}} at ${path.split('?')[0]}`);
    expect(await post(again, '/login', '{"user":"bob","password":"x"}')).toMatch(/unavailable/);
  }
  expect(texts[0]).toBe(texts[1]);
  expect(texts[0]).toMatch(/^version: 1\n/);
});

test('a file that is not ours is refused, and left as it is', async () => {
  const file = join(scratch(), 'file');
  for (const [text, flag, message] of [
    ['notes', '--record', 'is not a recording'],
    ['notes', '--freeze', 'is not a netget document'],
    ['{"netget_recording":2}\n', '--replay', 'a newer netget'],
    ['{"netget_recording":1}\n{}\n', '--record', 'file:2: this is not an entry'],
  ]) {
    writeFileSync(file, text);
    expect(await netget([flag, file, '--server', 'http'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
    expect(readFileSync(file, 'utf8')).toBe(text);
  }
  expect((await netget(['--replay', `${file}.none`, '--server', 'http'])).stderr).toContain('no such file');
});
