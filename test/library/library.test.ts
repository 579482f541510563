import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import * as library from '../../src/index.ts';
import { rule, script } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const says = (body) => ({ type: 'send_http_response', status: 200, body });
const [serve, connect, load] = [library.serve, library.connect, library.load].map((open) => async (...args) => {
  const opened = await open(...args);
  onTestFinished(() => opened.close());
  return opened;
});
const http = (...event_handlers) => serve({ protocol: 'http', event_handlers });
const get = async ({ url }, path = '/', options) => (await fetch(url + path, options)).text();

test('it exports no more than it documents', () => {
  expect(Object.keys(library).sort()).toEqual(['connect', 'defineClient', 'defineServer', 'load', 'serve', 'z']);
});

test('an exchange is there from its arrival, and is filled in when a function answers', async () => {
  let answer = () => {};
  const api = await http({
    event_pattern: '*',
    handler: () =>
      new Promise((resolve) => {
        answer = resolve;
      }),
  });
  const page = get(api, '/orders', { method: 'POST', body: '{"a":1}' });
  const exchange = await api.waitFor('http_request', { path: '/orders', 'json.a': 1 });
  expect(exchange).toMatchObject({ type: 'http_request', event: { method: 'POST' }, decision: 'pending' });
  answer(says('late'));
  expect(await page).toBe('late');
  expect(api.exchanges).toMatchObject([{ decision: 'answered', actions: [says('late')] }]);
});

test('a function may pass, and one that throws or is wrong is a refusal that verify reports', async () => {
  const handler = ({ path }) =>
    path === '/throw' ? JSON.parse('{') : path === '/wrong' ? { type: 'nope' } : undefined;
  const api = await http({ event_pattern: '*', handler }, rule('*', { path: '/next' }, says('next')));
  expect(await get(api, '/next')).toBe('next');
  await api.verify();
  for (const path of ['/throw', '/wrong', '/unknown']) await get(api, path);
  await expect(api.verify()).rejects.toThrow(
    /No handler answered 3 requests:\n {2}http_request GET \/throw: the function failed: .*JSON.*\n.*"nope" is not an action.*\n {2}http_request GET \/unknown$/,
  );
});

test('a failed check shows the closest exchange and the field that differed', async () => {
  const api = await http(rule('*', undefined, says('')));
  for (const [method, path] of [
    ['GET', '/health'],
    ['POST', '/users'],
    ['POST', '/order'],
    ['GET', '/health'],
  ])
    await get(api, path, { method });
  const match = { method: 'POST', path: '/orders' };
  const closest = 'The closest was http_request POST /order\n  path is "/order", not "/orders"';
  await expect(api.verify({ type: 'http_request', match })).rejects.toThrow(
    `at least 1 time, and it came 0 times.\n${closest}`,
  );
  await expect(api.waitFor('http_request', match, { timeout_ms: 1 })).rejects.toThrow(closest);
  const [health, users, order] = ['/health', '/users', '/order'].map((path) => ({
    type: 'http_request',
    match: { path },
  }));
  await api.verify([users, { ...health, times: 2 }, { type: 'http_request', match, at_most: 0 }], { ordered: true });
  await expect(api.verify({ ...health, times: 1 })).rejects.toThrow('1 time, and it came 2 times');
  await expect(api.verify([order, users], { ordered: true })).rejects.toThrow(/\/users"} after .*\/order"}/);
  expect((await api.waitFor('http_request', { method: 'POST' }, { nth: 2 })).event.path).toBe('/order');
  await expect(api.waitFor('http_request', { pth: '/' })).rejects.toThrow('Did you mean path');
  await expect(api.verify({ type: 'http_reqest' })).rejects.toThrow('Did you mean http_request');
});

test('reset brings back the handlers, counts, variables and data of the opening, on the same port', async () => {
  const counter = script(
    '*',
    undefined,
    "let n = 0; const handle = () => [{type: 'send_http_response', status: 200, body: String(++n)}]",
  );
  const api = await http({ ...rule('*', undefined, says('first')), times: 1 }, counter);
  const { url } = api;
  for (const _ of [1, 2]) {
    expect([await get(api), await get(api), await get(api)]).toEqual(['first', '1', '2']);
    await api.update({ event_handlers: [rule('*', undefined, says('changed'))] });
    expect(await get(api)).toBe('changed');
    await api.reset();
    expect([api.url, api.exchanges]).toEqual([url, []]);
  }
  const redis = await serve({ protocol: 'redis', data: { n: '1' } });
  const client = await connect({ protocol: 'redis', remote_addr: redis.url });
  for (const _ of [1, 2]) {
    expect(await client.send({ type: 'execute_redis_command', command: 'INCR n' })).toMatchObject([
      { event: { value: 2 } },
    ]);
    await redis.verify();
    await redis.reset();
    await client.reset();
  }
});

test('reset takes away the files that a site has gained, and a pooled client goes on', async () => {
  const site = await serve({ protocol: 'http' });
  for (let round = 0; round < 20; round++) {
    await site.update({ data: { 'a.txt': 'text' } });
    expect(await get(site, '/a.txt')).toBe('text');
    await site.reset();
    expect(await get(site, '/a.txt')).toBe('Not Found\n');
  }
});

test.for([
  ['imap', {}, 'imap:'],
  ['imap', { implicit_tls: true }, 'imaps:'],
  ['smtp', { enable_tls: true }, 'smtps:'],
  ['ftp', { implicit_tls: true }, 'ftps:'],
])('the url of %s with %j has the scheme %s', async ([protocol, startup_params, scheme]) => {
  expect(new URL((await serve({ protocol, startup_params })).url).protocol).toBe(scheme);
});

test('it sends to a peer, and a close ends what waits', async () => {
  const server = await serve({ protocol: 'tcp' });
  const peer = await dial(server.port);
  const { connection_id } = await server.waitFor('tcp_connection_opened');
  await server.send({ type: 'send_tcp_data', data: 'one ' }, connection_id);
  await server.send({ type: 'send_tcp_data', data: 'all' });
  await peer.hears('one all');
  const waiting = expect(server.waitFor('tcp_data_received', {}, { timeout_ms: 600_000 })).rejects.toThrow(
    'before the close',
  );
  await server.close();
  await waiting;
  await expect(server.update({})).rejects.toThrow('closed');
});

test('instances share nothing, not even a named store', async () => {
  const [a, b] = await Promise.all(
    [{ k: 'a' }, { other: 'b' }].map((data) => serve({ protocol: 'redis', store: 'one', data })),
  );
  const client = await connect({
    protocol: 'redis',
    remote_addr: b.address,
    steps: [{ type: 'execute_redis_command', command: 'GET k' }],
  });
  expect(client.exchanges.at(-1).event.reply_type).toBe('null');
  expect([a.exchanges.length, b.exchanges.length]).toEqual([0, 1]);
});

test('a sentence gets the model only when that is asked for, or else a recording', async () => {
  const ollama = await fakeOllama([{ rules: [{ when: { path: '/a' }, do: [says('one')] }] }]);
  expect((await serve('a Redis server')).url).toMatch(/^redis:\/\/127.0.0.1:\d+$/);
  const sentence = 'HTTP: /a says "one"';
  await expect(serve(sentence)).rejects.toThrow('Pass { model: true }');
  const file = join(scratch(), 'answers.jsonl');
  expect(await get(await serve(sentence, { model: { ollama_url: ollama.url }, record: file }), '/a')).toBe('one');
  expect(await get(await serve(sentence, { replay: file }), '/a')).toBe('one');
  expect(ollama.requests).toHaveLength(1);
});

test('a document opens a stack, and errors name the field', async () => {
  const stack = await load(join(ROOT, 'examples/stack.yaml'));
  expect(await get(stack.server('http'), '/charges', { method: 'POST', body: '{"amount":3}' })).toBe('{"paid":3}');
  expect(() => stack.server('tcp')).toThrow('It has: mysql, redis, http, dns');
  await expect(load({ actions: [{ type: 'open_server', protocol: 'http', port: -1 }] })).rejects.toThrow(
    /^actions\[0\]\.port: /,
  );
  await expect(http({ event_pattern: 'nope', handler() {} })).rejects.toThrow(/^event_handlers\[0\]\.event_pattern: /);
  await expect(connect({ protocol: 'redis', remote_addr: '127.0.0.1:2' })).rejects.toThrow(/Cannot connect/);
});

test('importing does nothing, and after close nothing keeps the process alive', async () => {
  const code = `
    const state = () => JSON.stringify([Object.keys(globalThis), process.eventNames().map(String), Object.keys(process.env)]);
    const before = state();
    const { serve, connect } = await import('netget-ts');
    console.log(before === state());
    const handler = { type: 'script', code: 'console.log(JSON.stringify([{type: "send_http_response", status: 200}]))' };
    const servers = [await serve({ protocol: 'http', event_handlers: [{ event_pattern: '*', handler }] }), await serve({ protocol: 'mysql', data: { t: [{ a: 1 }] } })];
    const clients = [
      await connect({ protocol: 'http', remote_addr: servers[0].url, steps: [{ type: 'send_http_request', path: '/' }] }),
      await connect({ protocol: 'mysql', remote_addr: servers[1].url, steps: [{ type: 'execute_query', query: 'select * from t' }] }),
    ];
    for (const one of [...clients, ...servers]) await one[Symbol.asyncDispose]();
    await serve({ protocol: 'http', port: -1 }).catch(() => {});
    setTimeout(() => console.log('still alive:', process.getActiveResourcesInfo()), 20_000).unref();`;
  expect(await run(process.execPath, ['--input-type=module', '-e', code], { cwd: ROOT })).toMatchObject({
    status: 0,
    stdout: 'true\n',
    stderr: '',
  });
});
