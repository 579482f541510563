// The model writes a plain function, and code ties it to the request and the answer.
import { expect, test } from 'vitest';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { code, planned, says } from './planning.ts';

const rules = (...list) => ({ rules: list.map(([when, actions]) => ({ when, do: actions })) });
const COMPUTE = [{ type: 'compute' }];
const fenced = (source) => `Here it is:\n\`\`\`js\n${source}\n\`\`\``;
const post = (body) => ({ method: 'POST', body });

test.for([
  ['/f?a=1&b=2 gives their sum', 'function answer(a, b) { return a + b; }', '/f?b=2.5&a=40', {}, '42.5'],
  ['/f?s=x gives it reversed', "const flip = (s) => s.split('').reverse().join('');", '/f?s=120', {}, '021'],
  ['/f?n=1 gives it doubled', 'function twice(value) { return value * 2; }\nconsole.log(twice(1));', '/f?n=4', {}, '8'],
  [
    '/f gives the sum of unit_cost and tip',
    'function answer(tip, unitCost) { return { sum: unitCost - -tip }; }',
    '/f',
    post('{"unit_cost":5,"x":0,"tip":1}'),
    '{"sum":6}',
  ],
  ['/f gives the length of the list', 'function answer(list) { return list.length; }', '/f', post('[4,5,6]'), '3'],
  [
    '/f gives the length of items',
    'function answer(body) { return body.items.length; }',
    '/f',
    post('{"items":[4,5]}'),
    '2',
  ],
  ['/f gives the length of the body', 'function answer(text) { return text.length; }', '/f', post('four'), '4'],
  [
    '/f gives the X-Tag header in capitals',
    'function answer(xTag) { return xTag.toUpperCase(); }',
    '/f',
    { headers: { 'x-tag': 'a' } },
    'A',
  ],
  ['/f?a=5&b=3 subtracts b from a', 'function answer(x, y) { return x - y; }', '/f?b=3&a=5', {}, '2'],
  ['/f?a=2&b=3 multiplies them', 'function answer(a, b = 2) { return a * b; }', '/f?x=5&a=3', {}, '6'],
  ['/f/:id doubles the id', 'function answer(id) { return id * 2; }', '/f/4?id=100', {}, '8'],
  ['/f sums the list', 'function answer(list) { return list.reduce((a, b) => a + b); }', '/f', post('[7]'), '7'],
  [
    '/f takes {"a":1} and gives back {"twice":2}, so a doubled',
    'function answer(a) { return a * 2; }',
    '/f',
    post('{"a":4}'),
    '{"twice":8}',
  ],
  ['/f/{a}/{b} subtracts b from a', 'function answer({ a, b }) { return a - b; }', '/f/9/2', {}, '7'],
])('the inputs are found: %s', async ([words, source, path, init, answer]) => {
  const when = { path: words.split(/[ ?]/)[0] };
  const { action, serve, ollama } = await planned(`HTTP on port 0: ${words}`, rules([when, COMPUTE]), fenced(source));
  expect(await (await fetch((await serve(action)).url + path, init)).text()).toBe(answer);
  expect(ollama.requests.map(({ format }) => Boolean(format))).toEqual([true, false]);
});

test("a peer's text that a function gives back is not sent as a page", async () => {
  const { action, serve } = await planned(
    'HTTP on port 0: /f?s=X says "<b>x</b>", with s in lower case',
    rules([{ path: '/f' }, [{ ...says('<b>x</b>')[0], headers: [{ name: 'Content-Type', value: 'text/html' }] }]]),
    'function answer(s) { return s.toLowerCase(); }',
  );
  const response = await fetch(`${(await serve(action)).url}/f?s=<HTML><B>`);
  expect([await response.text(), response.headers.get('content-type')]).toEqual([
    '<html><b>',
    'text/plain; charset=utf-8',
  ]);
});

test.for([[{ a: 7, b: 2 }], [[7, 2]]])('the params of a call may be named or in order: %j', async ([params]) => {
  const { action, serve } = await planned(
    'JSON-RPC on port 0: minus subtracts b from a',
    rules([{ method: 'minus' }, COMPUTE]),
    'function minus(a, b) { return a - b; }',
  );
  const call = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'minus', params });
  const headers = { 'content-type': 'application/json' };
  expect((await (await fetch((await serve(action)).url, { ...post(call), headers })).json()).result).toBe(5);
});

test('a function of a line keeps its variables, and its answer gets a line end', async () => {
  const { action, serve } = await planned(
    'TCP on port 0: reply with the running sum of the numbers',
    rules([{ text: 'sum' }, COMPUTE]),
    'let sum = 0;\nfunction answer(n) { return sum += n; }',
  );
  const peer = await dial((await serve(action)).port);
  for (const [line, heard] of [
    ['40\n', '40\n'],
    ['2\n', '40\n42\n'],
  ]) {
    peer.socket.write(line);
    await until(() => peer.text().length >= heard.length);
    expect(peer.text()).toBe(heard);
  }
});

test.for([
  ['/now gives the current time', '12:00'],
  ['/now gives the day, like {"day":3}, so the largest one', '{"day":3}'],
  ['/now tells its caller something', '{{query.name}}'],
])('a fixed answer gives way to a function, which is told only of its own case: %s', async ([words, body]) => {
  const { action, ollama } = await planned(
    `HTTP: /a says "one", ${words}`,
    rules([{ path: '/a' }, says('one')], [{ path: '/now' }, says(body, 201)]),
    'function answer() { return Date(); }',
  );
  expect(ollama.requests.map(({ messages }) => messages.at(-1).content).slice(1)).toEqual([words]);
  expect(action.event_handlers.map(({ handler }) => handler.type)).toEqual(['static', 'script']);
  expect([action.instruction, action.event_handlers[1].handler.code]).toEqual([
    undefined,
    expect.stringContaining('"status":201'),
  ]);
});

test.for([
  ['function answer( { return 1; }', /one function|SyntaxError/],
  ['function answer(n) { return crypt(n); }', /crypt.*not defined/],
  ["const fs = require('fs');\nfunction answer() { return 1; }", /no modules/],
  ['function answer(n) { return Math.twice(n); }', /no Math.twice/],
  ['function answer(n) { return n +* 2; }', /SyntaxError/],
  ['I cannot do that.', /no function/],
])('a faulty function goes back once, and then a whole script is asked for: %s', async ([source, fault]) => {
  const { action, ollama } = await planned(
    'HTTP: /f?n=1 gives n doubled',
    rules([{ path: '/f' }, COMPUTE]),
    source,
    source,
    rules([
      { path: '/f' },
      code("return [{type: 'send_http_response', status: 200, body: String(event.query.n * 2)}]"),
    ]),
  );
  expect(ollama.requests[2].messages.at(-1).content).toMatch(fault);
  expect(action.event_handlers.map(({ handler }) => handler.code)).toEqual([expect.stringContaining('event.query.n')]);
});

test('a function may parse its text as JSON, which the sample is not', async () => {
  const { action, serve } = await planned(
    'TCP on port 0: JSON lines come in, and each gets its n doubled',
    rules([{ text: 'JSON lines' }, COMPUTE]),
    'function answer(text) { return JSON.parse(text).n * 2; }',
  );
  const peer = await dial((await serve(action)).port);
  peer.socket.write('{"n":4}\n');
  expect(await peer.hears('\n')).toBe('8\n');
});

test('a function that only returns made-up words leaves the answers to the model', async () => {
  const { action } = await planned(
    'HTTP: grumble at visitors',
    rules([{}, COMPUTE]),
    "function answer() { return 'Bah!'; }",
  );
  expect([action.instruction, action.event_handlers]).toEqual(['HTTP: grumble at visitors', undefined]);
});
