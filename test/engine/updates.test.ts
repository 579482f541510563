import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { dial, freePort, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const says = (data, match) => rule('tcp_data_received', match, { type: 'send_tcp_data', data });
const page = (body) => [rule('http_request', undefined, { type: 'send_http_response', status: 200, body })];
const counter = script(
  'tcp_data_received',
  { text: 'n' },
  'let n = 0; function handle() { return [{type: "send_tcp_data", data: "n" + ++n}] }',
);
const get = async (url) => (await fetch(url)).text();

async function exchange(peer, text, wanted) {
  peer.socket.write(text);
  await peer.hears(wanted);
}

describe('update_server', () => {
  test("changes handlers on a live connection, and keeps an unchanged script's variables", async () => {
    const { port, id, apply } = await serve({ protocol: 'tcp', event_handlers: [counter, says('old')] });
    const peer = await dial(port);
    await exchange(peer, 'n', 'n1');
    await apply({ type: 'update_server', server_id: id, event_handlers: [counter, says('new')] });
    await exchange(peer, 'x', 'new');
    await exchange(peer, 'n', 'n2');
    expect(peer.text()).toBe('n1newn2');
  });

  test('leaves the server and its peers alone when the update is bad, the port is taken or the certificate is missing', async () => {
    const { port, id, apply } = await serve({ protocol: 'http', event_handlers: page('[old]') });
    const peer = await dial(port);
    const update = (changes) =>
      apply({ type: 'update_server', server_id: id, event_handlers: page('[new]'), ...changes });
    await expect(update({ event_handlers: [rule('nope')] })).rejects.toThrow(/not an event/);
    await expect(update({ port: await listen(createServer()) })).rejects.toThrow(/in use/);
    await expect(update({ startup_params: { cert_path: 'none.pem', key_path: 'none.key' } })).rejects.toThrow(
      /Cannot read/,
    );
    await exchange(peer, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n', '[old]');
  });

  test('restarts for a new port or parameter, and keeps its id, memory, port and other parameters', async () => {
    const rig = await serve({ protocol: 'http', initial_memory: 'kept', startup_params: { max_connections: 7 } });
    await rig.apply({
      type: 'update_server',
      server_id: rig.id,
      startup_params: { default_response: { status: 200, body: 'hi' } },
    });
    expect(await get(rig.url)).toBe('hi');
    const port = await freePort();
    await rig.apply({ type: 'update_server', server_id: rig.id, port });
    expect(await get(`http://127.0.0.1:${port}`)).toBe('hi');
    await expect(get(rig.url)).rejects.toThrow();
    const [server] = rig.engine.servers;
    expect([server.id, server.memory.text, server.params.max_connections]).toEqual([rig.id, 'kept', 7]);
  });

  test('changes logins with no restart', async () => {
    const { port, id, apply } = await serve({
      protocol: 'telnet',
      startup_params: { users: { ann: 'old-one' }, prompt: '$ ' },
    });
    const peer = await dial(port);
    await peer.hears('login: ');
    await apply({ type: 'update_server', server_id: id, startup_params: { users: { ann: 'new-one' } } });
    await exchange(peer, 'ann\r\nnew-one\r\n', '$ ');
  });

  test('is checked with its document, before anything starts', async () => {
    const { apply, engine } = testEngine();
    const open = { type: 'open_server', protocol: 'tcp', port: 0 };
    await expect(apply(open, { type: 'update_server', server_id: 1, startup_params: { nope: 1 } })).rejects.toThrow(
      /nope: unknown field/,
    );
    expect(engine.servers).toEqual([]);
  });
});

test('update_instruction adds to the instruction, and change_model switches the model or keeps it', async () => {
  const models = ['a:latest', 'b:latest'].map((name, index) => ({ name, size: 2 - index }));
  const ollama = await fakeOllama(() => ({ actions: [{ type: 'send_http_response', status: 200 }] }), models);
  const { url, apply } = await serve({ protocol: 'http', instruction: 'First.' }, { ollama });
  await apply({ type: 'update_instruction', instruction: 'Second.' }, { type: 'change_model', model: 'b' });
  await expect(apply({ type: 'change_model', model: 'c' })).rejects.toThrow(/ollama pull c/);
  await get(url);
  expect(ollama.requests[0]).toMatchObject({ model: 'b:latest', prompt: expect.stringContaining('First.\nSecond.') });
});

test('a client moves and reconnects under its own id, and never repeats its steps', async () => {
  const rig = testEngine();
  const [a, b] = [
    await rig.serve({ protocol: 'http', event_handlers: page('a') }),
    await rig.serve({ protocol: 'http', event_handlers: page('b') }),
  ];
  const action = { type: 'send_http_request', path: '/' };
  const { id: client_id } = await rig.connect({ protocol: 'http', remote_addr: a.url, steps: [action] });
  const send = { type: 'send_to_client', client_id, action };
  await expect(rig.apply({ type: 'update_client', client_id, remote_addr: '127.0.0.1:2' })).rejects.toThrow(
    /nothing listens/,
  );
  await rig.apply(send, { type: 'update_client', client_id, remote_addr: b.url }, send, {
    type: 'close_client',
    client_id,
  });
  await rig.apply({ type: 'reconnect_client', client_id }, send);
  expect(rig.printed()).toBe('a\na\nb\nb\n');
});

test('takes script_inline with script_handles as handlers', async () => {
  const script_inline = 'console.log(JSON.stringify([{type: "send_http_response", status: 200, body: "inline"}]))';
  const { url } = await serve({
    base_stack: 'HTTP',
    script_inline,
    script_language: 'javascript',
    script_handles: ['http_request'],
    interface: null,
  });
  expect(await get(url)).toBe('inline');
});

describe('a manual handler', () => {
  const manual = (fields) => ({
    protocol: 'http',
    event_handlers: [{ event_pattern: '*', handler: { type: 'manual', ...fields } }],
  });

  test('parks events until they are answered or failed, and keeps one whose answer is invalid', async () => {
    const { url, engine, apply, journal } = await serve(manual());
    const responses = [fetch(`${url}/a`), fetch(`${url}/b`)];
    await until(() => engine.intercepts.list().length === 2);
    const idOf = (path) => engine.intercepts.list().find(({ question }) => question.fields.path === path).id;
    const answer = (status) =>
      apply({ type: 'answer_intercept', intercept_id: idOf('/a'), actions: [{ type: 'send_http_response', status }] });
    await expect(answer(9)).rejects.toThrow(/status/);
    await answer(418);
    await apply({ type: 'fail_intercept', intercept_id: idOf('/b') });
    expect((await Promise.all(responses)).map(({ status }) => status)).toEqual([418, 503]);
    expect(journal.map(({ answered_by }) => answered_by)).toEqual(['operator', 'operator']);
  });

  test('fails closed when nobody answers', async () => {
    const { url, engine } = await serve(manual({ timeout_secs: 0.05 }));
    expect((await fetch(url)).status).toBe(503);
    expect(engine.intercepts.list()).toEqual([]);
  });
});
