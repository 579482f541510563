import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { STRING } from '../../src/model/shape.ts';
import { testModel } from '../support/engine.ts';
import { listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { ask, failure } from './asking.ts';

const OPTIONAL = { kind: 'object', fields: [{ name: 'word', shape: STRING, optional: true }] };

const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
const events =
  (...chunks) =>
  (response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(
        `: hello\r\n\r\n${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\r\n\r\n`).join('')}data: [DONE]\n\n`,
      );
const refuse =
  (status, error, headers = { 'retry-after': '0' }) =>
  (response) =>
    response.writeHead(status, headers).end(JSON.stringify({ error }));
const HI = events(delta({ content: '{"word"' }), delta({ content: ':"hi"}' }, 'stop'), {
  choices: [],
  usage: { prompt_tokens: 11, completion_tokens: 5 },
});

/** Each of `replies` answers one call, and the last answers the rest. */
async function compatible(replies, { models = [{ id: 'one' }], path = '', ...options } = {}) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    if (incoming.headers.authorization === 'Bearer wrong') return response.writeHead(401).end();
    if (incoming.method === 'GET') return response.end(JSON.stringify({ data: models }));
    requests.push({ url: incoming.url, key: incoming.headers.authorization, ...(await json(incoming)) });
    replies[Math.min(requests.length, replies.length) - 1](response);
  });
  return { requests, model: testModel({ openaiUrl: `http://127.0.0.1:${await listen(server)}${path}`, ...options }) };
}

test('sends the key and a strict schema, and reads the stream and its usage', async () => {
  const { model, requests } = await compatible([HI], { apiKey: 'sk-test' });
  expect(await ask(model, { shape: OPTIONAL })).toEqual({ value: 'hi', tokens: { prompt: 11, output: 5 } });
  const schema = { properties: { word: { anyOf: [{ type: 'string' }, { type: 'null' }] } }, required: ['word'] };
  expect(requests).toMatchObject([
    {
      url: '/v1/chat/completions',
      key: 'Bearer sk-test',
      model: 'one',
      stream: true,
      stream_options: { include_usage: true },
      max_tokens: 64,
      response_format: { type: 'json_schema', json_schema: { strict: true, schema } },
    },
  ]);
});

test('gives llama-server its own dialect, with thinking off', async () => {
  const { model, requests } = await compatible([HI], { models: [{ id: 'one', owned_by: 'llamacpp' }] });
  await ask(model, { shape: OPTIONAL });
  expect(requests[0].response_format.json_schema.schema.required).toEqual([]);
  expect(requests[0].chat_template_kwargs).toEqual({ enable_thinking: false });
});

test.each(['/api/v1', '/api/v1/', '/api/v1/chat/completions'])('takes %s as a base', async (path) => {
  const { model, requests } = await compatible([HI], { path });
  await ask(model);
  expect(requests[0].url).toBe('/api/v1/chat/completions');
});

test('reads a server that does not stream, and estimates the tokens that it does not count', async () => {
  const body = { choices: [{ message: { content: '{"word":"hi"}' }, finish_reason: 'stop' }] };
  const { model } = await compatible([(response) => response.end(JSON.stringify(body))]);
  expect(await ask(model)).toEqual({ value: 'hi', tokens: { prompt: 3, output: 4 } });
});

test('retries a passing failure', async () => {
  const { model, requests } = await compatible([refuse(429, 'slow down'), refuse(500, 'oops'), HI]);
  expect((await ask(model)).value).toBe('hi');
  expect(requests).toHaveLength(3);
});

test('waits as long as Retry-After says, unless the call is cancelled', async () => {
  const { model, requests } = await compatible([refuse(429, 'later', { 'retry-after': '60' }), HI]);
  const caller = new AbortController();
  const outcome = ask(model, { signal: caller.signal }).catch((error) => error);
  await until(() => requests.length === 1);
  caller.abort('gone');
  expect(await outcome).toBe('gone');
  expect(requests).toHaveLength(1);
});

test.each([
  ['a lasting 429', refuse(429, { message: 'slow down' }), 3, 'overloaded', 'answered 429: slow down'],
  ['a spent quota', refuse(429, { message: 'pay', code: 'insufficient_quota' }), 1, 'overloaded', 'pay'],
  ['a 401', refuse(401, { message: 'bad key' }), 1, 'unavailable', 'bad key. Pass --api-key'],
  ['a 404', refuse(404, { message: 'no model.' }), 1, 'unavailable', 'no model. Check --model'],
  ['a 400 that never mends', refuse(400, 'max_completion_tokens, temperature'), 3, 'unavailable', 'answered 400'],
  ['a refusal', events(delta({ refusal: 'No.' }, 'stop')), 1, 'unavailable', 'refused to answer'],
  ['a filter', events(delta({}, 'content_filter')), 1, 'unavailable', 'refused to answer'],
  ['an error under a 200', events({ error: { message: 'upstream' } }), 1, 'unavailable', 'failed: upstream'],
  ['an unfinished stream', events(delta({ content: '{"word":"hi"}' })), 1, 'unavailable', 'before it was done'],
  ['a cut reply', events(delta({ content: '{"word":"h' }, 'length')), 2, 'bad_action', 'cut off'],
])('fails on %s', async (_, reply, calls, kind, text) => {
  const { model, requests } = await compatible([reply]);
  await expect(ask(model)).rejects.toMatchObject(failure(kind, text));
  expect(requests).toHaveLength(calls);
});

test('learns the fields that a server refuses, and remembers them', async () => {
  const { model, requests } = await compatible([
    refuse(400, "Use 'max_completion_tokens' instead."),
    refuse(400, "'temperature' does not support 0.3"),
    HI,
  ]);
  await ask(model);
  await ask(model);
  expect(requests.map((sent) => [sent.max_tokens, sent.max_completion_tokens, sent.temperature])).toEqual([
    [64, undefined, 0.3],
    [undefined, 64, 0.3],
    [undefined, 64, undefined],
    [undefined, 64, undefined],
  ]);
});

test('a wrong key is found before any call', async () => {
  await expect((await compatible([HI], { apiKey: 'wrong' })).model.ready()).rejects.toThrow('refused the API key');
});

test('the choice among many models is left to the operator', async () => {
  const models = Array.from({ length: 9 }, (_, index) => ({ id: `model-${index}` }));
  await expect((await compatible([HI], { models })).model.ready()).rejects.toThrow('Name a model with --model.');
  expect((await (await compatible([HI], { models, model: 'model-4' })).model.ready()).label).toMatch(/^model-4 /);
});

test.each([
  ['127.0.0.1:2', 'is not a URL'],
  ['http://me:hunter2@127.0.0.1:2', 'cannot hold a user name or a password'],
])('refuses the address %s', async (openaiUrl, text) => {
  await expect(testModel({ openaiUrl }).ready()).rejects.toThrow(text);
});
