import { describe, expect, test } from 'vitest';
import { MAX_MEMORY_LENGTH, Memory } from '../../src/answer/memory.ts';
import { rule, script, serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { dial } from '../support/sockets.ts';

const page = (body) => ({ type: 'send_http_response', status: 200, body });
const line = (line) => ({ type: 'send_telnet_line', line });

async function http(fields, replies = [{ actions: [page('model')] }]) {
  const ollama = await fakeOllama(replies);
  const rig = await serve({ protocol: 'http', ...fields }, { ollama });
  async function get(path = '/') {
    const response = await fetch(rig.url + path);
    const body = await response.text();
    return [response.status, body, rig.journal.at(-1).answered_by];
  }
  return { ...rig, get, requests: ollama.requests };
}

describe('the order of the chain', () => {
  test('the earliest handler answers, and a script may pass', async () => {
    const { get, requests } = await http({
      instruction: 'Invent.',
      event_handlers: [
        script(
          '*',
          undefined,
          `const handle = (_, e) => e.path === '/s' ? ${JSON.stringify(page('s'))} : {type: 'pass'}`,
        ),
        rule('*', { path: { $in: ['/s', '/r'] } }, page('first')),
        rule('http_request', { path: '/r' }, page('second')),
      ],
    });
    expect(await get('/s')).toEqual([200, 's', 'script']);
    expect(await get('/r')).toEqual([200, 'first', 'rule']);
    expect(requests).toEqual([]);
    expect(await get('/other')).toEqual([200, 'model', 'model']);
  });

  test('an llm handler adds its instruction, and skips the store', async () => {
    const handler = { event_pattern: '*', match: { path: '/x' }, handler: { type: 'llm', instruction: 'BRAVO' } };
    const { get, requests } = await http({ instruction: 'ALPHA', store: true, event_handlers: [handler] });
    expect(await get('/')).toEqual([404, 'Not Found\n', 'store']);
    expect(await get('/x')).toEqual([200, 'model', 'model']);
    expect(requests.map(({ prompt }) => prompt)).toEqual([expect.stringMatching(/ALPHA.*BRAVO/s)]);
  });

  test.each([
    [{}, 404, 'store'],
    [{ store: false }, 503, undefined],
    [{ instruction: 'Invent.', model: false }, 503, undefined],
    [{ instruction: 'Invent.', event_handlers: [script('*', undefined, 'function handle() { a.b }')] }, 503, 'script'],
  ])('%j answers %i with no model call', async (fields, status, by) => {
    const { get, requests } = await http(fields);
    expect(await get()).toEqual([status, status === 404 ? 'Not Found\n' : 'Service unavailable\n', by]);
    expect(requests).toEqual([]);
  });

  test.each([
    [false, 'hi'],
    [true, 'hihi'],
  ])('with send_first %s, * gives %s', async (send_first, wanted) => {
    const event_handlers = [rule('*', undefined, { type: 'send_tcp_data', data: 'hi' })];
    const peer = await dial((await serve({ protocol: 'tcp', send_first, event_handlers })).port);
    peer.socket.end('x');
    expect(await peer.ended()).toBe(wanted);
  });

  test('an opening reaches the model only with send_first', async () => {
    const ollama = await fakeOllama([{ actions: [{ type: 'send_tcp_data', data: 'hi' }] }]);
    for (const send_first of [false, true]) {
      const peer = await dial((await serve({ protocol: 'tcp', instruction: 'Greet.', send_first }, { ollama })).port);
      peer.socket.end();
      expect(await peer.ended()).toBe(send_first ? 'hi' : '');
    }
    expect(ollama.requests).toHaveLength(1);
  });
});

describe('logins', () => {
  async function admits(fields, username, password) {
    const event_handlers = [rule('*', undefined, line('inside')), ...(fields.event_handlers ?? [])];
    const { port, journal, lines } = await serve({ protocol: 'telnet', ...fields, event_handlers });
    const peer = await dial(port);
    peer.socket.end(`${username}\r\n${password}\r\nhello\r\n`);
    const text = await peer.ended();
    expect(JSON.stringify([journal, lines])).not.toContain('hunter2');
    return text.includes('inside');
  }

  test.each([
    ['ann', 'hunter2', true],
    ['ann', 'hunter', false],
    ['guest', 'anything', true],
    ['nobody', 'undefined', false],
    ['constructor', '', false],
  ])('users: %s with "%s" is %s', async (username, password, wanted) => {
    const startup_params = { users: { ann: 'hunter2', guest: null } };
    expect(await admits({ startup_params }, username, password)).toBe(wanted);
  });

  test('a handler that names the gate decides, and whom it does not match is refused', async () => {
    const event_handlers = [rule('telnet_login', { username: 'ann' }, { type: 'accept_login' })];
    expect(await admits({ event_handlers }, 'ann', 'x')).toBe(true);
    expect(await admits({ event_handlers }, 'bob', 'x')).toBe(false);
  });
});

describe('memory', () => {
  test('the oldest lines go once it is full', () => {
    const memory = new Memory();
    for (const letter of 'abc') memory.append(letter.repeat(30_000));
    expect(memory.text).toBe(`${'b'.repeat(30_000)}\n${'c'.repeat(30_000)}`);
    memory.append('d'.repeat(MAX_MEMORY_LENGTH));
    expect(memory.text).toBe('d'.repeat(MAX_MEMORY_LENGTH));
  });

  test("one connection's memory and history never reach another's prompt", async () => {
    const also = [
      { type: 'append_memory', value: 'SHARED' },
      { type: 'set_connection_memory', value: 'PRIVATE' },
    ];
    const send = (data) => [{ type: 'send_tcp_data', data }];
    const ollama = await fakeOllama([
      { actions: send('R1'), also },
      ...['R2', 'R3', 'R4'].map((r) => ({ actions: send(r) })),
    ]);
    const { port } = await serve({ protocol: 'tcp', instruction: 'Chat.', memory: 'SEED', history: 1 }, { ollama });
    const [a, b] = [await dial(port), await dial(port)];
    for (const [index, peer] of [a, b, a, a].entries()) {
      peer.socket.write(`Q${index + 1}`);
      await peer.hears(`R${index + 1}`);
    }
    expect(
      ollama.requests.map(({ prompt }) =>
        prompt
          .match(/SEED|SHARED|PRIVATE|[QR]\d/g)
          .sort()
          .join(' '),
      ),
    ).toEqual(['Q1 SEED', 'Q2 SEED SHARED', 'PRIVATE Q1 Q3 R1 SEED SHARED', 'PRIVATE Q3 Q4 R3 SEED SHARED']);
  });
});

describe('hostile model output is refused, and the next event works', () => {
  const deep = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
  test.each(
    Object.entries({
      prose: 'I would rather not.',
      null: 'null',
      nothing: { actions: [] },
      'wrong types': { actions: [{ type: 'send_http_response', status: [], headers: 7 }] },
      'not actions': { actions: [null, 1, 'x'] },
      'two answers': { actions: [page('a'), page('b')] },
      'too many actions': { actions: [page('a')], also: Array(300).fill({ type: 'append_memory', value: 'x' }) },
      'too much memory': { actions: [page('a')], also: [{ type: 'set_memory', value: 'x'.repeat(70_000) }] },
      'a huge field name': { actions: [{ ...page('a'), ['k'.repeat(100_000)]: 1 }] },
      'deep nesting': `{"actions":[{"type":"send_http_response","status":200,"body":${deep}}]}`,
      __proto__: '{"actions":[{"type":"__proto__","__proto__":{"polluted":1},"args":{"__proto__":{"polluted":1}}}]}',
      'operator actions': { actions: [{ type: 'open_server', protocol: 'tcp', port: 0 }] },
      'operator actions on the side': { actions: [page('a')], also: [{ type: 'close_all_servers' }] },
      "another instance's memory": { actions: [page('a')], also: [{ type: 'set_memory', value: 'x', server_id: 9 }] },
    }),
  )('%s', async (_, reply) => {
    const rig = await http({ instruction: 'Invent.' }, [reply, reply, { actions: [page('fine')] }]);
    expect(await rig.get()).toEqual([503, 'Service unavailable\n', 'model']);
    expect(rig.journal[0].error.length).toBeLessThan(1100);
    expect(await rig.get()).toEqual([200, 'fine', 'model']);
    expect([rig.engine.servers.length, rig.server.memory.text, {}.polluted]).toEqual([1, '', undefined]);
  });
});

test.for([
  ['Return the length of the path', true],
  ['Invent a page about moss, and return it', false],
])('only an instruction with right answers gets the worked example: %s', async ([instruction, isShown]) => {
  const { get, requests } = await http({ instruction });
  await get();
  expect(requests[0].prompt.includes('{"type":"send_http_response","status":200,"body":"14"}')).toBe(isShown);
});
