import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { code, planned, says } from './planning.ts';

const withoutModel = (sentence) => plan(sentence, { log: testEngine().log, signal: new AbortController().signal });

test('needs no model when the hints account for the sentence', async () => {
  expect(await withoutModel('HTTPS on port 8443 and a DNS server on port 5353')).toEqual([
    { type: 'open_server', protocol: 'http', port: 8443, startup_params: { tls_enabled: true } },
    { type: 'open_server', protocol: 'dns', port: 5353 },
  ]);
});

test('does not drop words that only a model could read', async () => {
  await expect(withoutModel('HTTP on port 80 about cats')).rejects.toThrow(/needs a model/);
});

test.for([
  ['act as a Cassandra server', /no protocol "Cassandra".*Known: .*dns, .*http, .*xmlrpc/],
  ['a ZooKeeper server on TCP port 2181', /no protocol "ZooKeeper"/],
  ['htpp server on port 80', /Did you mean http/],
  ['HTTP on port 99999', /no port 99999/],
  ['HTTP client', /where to connect/],
])('refuses: %s', async ([sentence, message]) => {
  await expect(withoutModel(sentence)).rejects.toThrow(message);
});

test('compiles rules that answer with no further model call, narrow ones first', async () => {
  const rules = [
    { when: {}, do: says('no', 410) },
    { when: { path: '/users/:id' }, do: says('someone') },
    { when: { path: '/users/me' }, do: says('you') },
  ];
  const { action, serve, ollama } = await planned(
    'HTTP on port 0: /users/me says you, /users/:id says someone, else 410',
    { rules },
  );
  const { url } = await serve(action);
  const get = async (path) => (await fetch(url + path)).text();
  expect([await get('/users/me'), await get('/users/7'), await get('/x')]).toEqual(['you', 'someone', 'no']);
  expect(action.instruction).toBeUndefined();
  expect(ollama.requests).toHaveLength(1);
});

test("makes the operator's own words the instruction", async () => {
  const { action } = await planned('A website on port 81 about moss, invent it', {
    rules: [{ when: {}, do: [{ type: 'ask_model' }] }],
  });
  expect(action).toEqual({
    type: 'open_server',
    protocol: 'http',
    port: 81,
    instruction: 'A website about moss, invent it',
  });
});

test("sends a dry run's failure back, and takes the mended plan", async () => {
  const attempt = (body) => ({ rules: [{ when: { path: '/n' }, do: code(body) }] });
  const good = 'return [{type: "send_http_response", status: 200, body: String(6 * 7)}]';
  const { action, ollama, serve } = await planned(
    'HTTP on port 0: /n gives six times seven',
    attempt('return nonsense'),
    attempt(good),
  );
  expect(ollama.requests[1].messages.at(-1).content).toMatch(/nonsense.*not defined/);
  expect(await (await fetch(`${(await serve(action)).url}/n`)).text()).toBe('42');
});

test.for(['event.path.output', 'event.time'])('sends back a script that reads %s, which no event has', async (read) => {
  const rules = (text) => ({
    rules: [
      { when: { path: '/a' }, do: code(`return [{type: 'send_http_response', status: 200, body: 'is ' + ${text}}]`) },
    ],
  });
  const { action, ollama } = await planned(
    'HTTP: /a gives a length',
    rules(read),
    rules('event.path.length + event.query.b'),
  );
  expect(ollama.requests.map(({ prompt }) => prompt.includes(`there is no ${read}`))).toEqual([false, true]);
  expect(action.event_handlers[0].handler.code).toContain('event.path.length');
});

test.for([
  ['HTTP: /a says "one"', 1],
  ['HTTP: /a says "one", and refuse the others', 2],
  ['HTTP: /a says "one". Then "Go away"', 2],
])('keeps a rule for everything else only where it may be meant: %s', async ([sentence, count]) => {
  const rules = [
    { when: { path: '/a' }, do: says('one') },
    { when: {}, do: says('Go away', 403) },
  ];
  expect((await planned(sentence, { rules })).action.event_handlers).toHaveLength(count);
});

test('takes "everything else" back from the model where the sentence says what it gets', async () => {
  const named = { when: { path: '/a' }, do: says('one') };
  const { action, ollama, serve } = await planned(
    'HTTP on port 0: /a says "one", other paths get 410',
    { rules: [named, { when: {}, do: [{ type: 'ask_model' }] }] },
    { rules: [{ when: {}, do: says('gone', 410) }] },
  );
  expect(JSON.stringify(ollama.requests[1])).not.toContain('ask_model');
  expect(action.instruction).toBeUndefined();
  expect((await fetch(`${(await serve(action)).url}/x`)).status).toBe(410);
});

test('asks again for the clause that a plan left out, and merges the rules', async () => {
  const only = (path, body) => ({ rules: [{ when: { path }, do: says(body) }] });
  const { action, ollama } = await planned(
    'HTTP: /a says "one", /b says "two, too"',
    only('/a', 'one'),
    only('/b', 'two, too'),
  );
  expect(ollama.requests[1].messages.at(-1).content).toBe('/b says "two, too"');
  expect(action.event_handlers.map(({ match }) => match.path)).toEqual(['/a', '/b']);
  expect(action.instruction).toBeUndefined();
});

test('turns an expression in a template into a script', async () => {
  const { action, serve } = await planned('HTTP on port 0: shout the path', {
    rules: [{ when: {}, do: says('"{{event.path.toUpperCase()}}"!') }],
  });
  expect(await (await fetch(`${(await serve(action)).url}/abc`)).text()).toBe('"/ABC"!');
});

test('sends errors back twice at most', async () => {
  const { action, ollama } = await planned('HTTP: /a says one', {
    rules: [{ when: { path: '/a' }, do: says('one', 9) }],
  });
  expect(ollama.requests).toHaveLength(3);
  expect(action).toEqual({ type: 'open_server', protocol: 'http', instruction: 'HTTP: /a says one' });
});

test('leaves what it cannot compile to the model, and says so', async () => {
  const reply = {
    rules: [
      { when: { path: '/a' }, do: says('one') },
      { when: {}, do: says('no', 404) },
    ],
  };
  const { action, ollama, lines } = await planned('HTTP: /a says "one" and /b says "two"', reply);
  expect(ollama.requests).toHaveLength(3);
  expect(lines.join('\n')).toMatch(/warn: .*leaves out "two", "\/b".*at request time/);
  expect(action.instruction).toBe('HTTP: /a says "one" and /b says "two"');
  expect(action.event_handlers.map(({ match }) => match)).toEqual([{ path: '/a' }]);
});

test("never serves what the model copied from the prompt's examples", async () => {
  const { action } = await planned('HTTP: greet people', {
    rules: [{ when: { path: '/alpha' }, do: says('first text') }],
  });
  expect(action.event_handlers).toBeUndefined();
});

test('starts nothing when scripts were asked for and cannot be had', async () => {
  await expect(
    planned('HTTP: tell jokes. Use scripts', { rules: [{ when: {}, do: [{ type: 'ask_model' }] }] }),
  ).rejects.toThrow(/Nothing was started/);
  const { action } = await planned('HTTP: say hi. Use scripts', { rules: [{ when: {}, do: says('hi') }] });
  expect(action.model).toBe(false);
});

test('settles logins in code, and keeps passwords out of the instruction', async () => {
  const rules = [{ event: 'telnet_message_received', when: {}, do: [{ type: 'ask_model' }] }];
  const sentence = 'telnet router for ann with password hunter2 and for bob with password pw';
  const users = [
    { name: 'ann', value: 'hunter2' },
    { name: 'bob', value: 'pw' },
    { name: 'eve', value: 'invented' },
  ];
  const { action } = await planned(sentence, { users, rules });
  expect(action.startup_params).toEqual({ users: { ann: 'hunter2', bob: 'pw' } });
  expect(action.instruction).toBe('telnet router for ann with password [redacted]');
  await expect(planned(sentence, { rules })).rejects.toThrow(/Nothing was started/);
});

test("writes a client's errands as steps", async () => {
  const steps = [{ type: 'send_http_request', method: 'GET', path: '/a', headers: [{ name: 'X-A', value: 'b' }] }];
  const { action } = await planned('GET http://127.0.0.1:81/a with X-A: b', { steps, after: 'finish' });
  expect(action).toEqual({
    type: 'open_client',
    protocol: 'http',
    remote_addr: 'http://127.0.0.1:81',
    steps: [{ ...steps[0], headers: { 'X-A': 'b' } }],
  });
});

test('sends nothing when the steps stray from the sentence', async () => {
  const steps = [{ type: 'send_http_request', method: 'DELETE', path: '/other' }];
  await expect(planned('GET http://127.0.0.1:81/a twice', { steps, after: 'finish' })).rejects.toThrow(
    /Nothing was sent.*leaves out "\/a"/,
  );
});

test('asks the model for the protocol only when none is named', async () => {
  const { action } = await planned(
    'on port 81, /a says one',
    { protocol: 'http' },
    { rules: [{ when: { path: '/a' }, do: says('one') }] },
  );
  expect(action).toMatchObject({ protocol: 'http', port: 81 });
  await expect(planned('be a Frobnitz server', { protocol: 'other' })).rejects.toThrow(/names no protocol/);
});
