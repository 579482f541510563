import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { dial, listen } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const COMMAND = 'redis_command';
const redis = (fields, options) => serve({ protocol: 'redis', ...fields }, options);
const bulk = (value) => ({ type: 'redis_bulk_string', value });
const error = (message) => ({ type: 'redis_error', message });
const lines = (commands) => `${commands.replaceAll('; ', '\r\n')}\r\n`;

/** The replies to inline commands, with spaces for line ends. */
async function say(port, commands) {
  const peer = await dial(port);
  peer.socket.end(lines(commands));
  return (await peer.ended()).replaceAll('\r\n', ' ').trim();
}

async function begin(port, commands, awaited) {
  const peer = await dial(port);
  peer.socket.write(lines(commands));
  await peer.hears(awaited);
  return peer;
}

describe('handlers', () => {
  test('come before the store, whatever the case of a name', async () => {
    const event_handlers = [
      rule(COMMAND, { name: 'get', key: 'foo' }, error('no luck')),
      rule(COMMAND, { command: 'get "a b"' }, { type: 'redis_array', values: ['é', 1, null, [1.5]] }),
      rule(COMMAND, { name: 'DEL' }, { type: 'close_this_connection' }),
    ];
    const rig = await redis({ event_handlers });
    expect(await say(rig.port, "mset foo 1 bar 2; Get foo; GET bar; get 'a b'; DEL bar; PING")).toBe(
      '+OK -ERR no luck $1 2 *4 $2 é :1 $-1 *1 $3 1.5',
    );
    expect(rig.journal[2]).toMatchObject({
      data: { command: 'GET bar', name: 'GET', key: 'bar', args: ['bar'], hex_args: ['626172'], protocol: 2 },
      actions: [bulk('2')],
      answered_by: 'store',
    });
  });

  test('get housekeeping only by singling it out', async () => {
    const event_handlers = [rule(COMMAND, { command: 'PING x' }, bulk('mine')), rule('*', undefined, bulk('all'))];
    const rig = await redis({ event_handlers });
    expect(await say(rig.port, 'CLIENT SETINFO LIB-NAME x; SELECT 1; COMMAND DOCS; PING; PING x; INFO; QUIT')).toBe(
      '+OK +OK *0 +PONG $4 mine $3 all +OK',
    );
  });

  test("cannot break a reply with a peer's text", async () => {
    const { port } = await redis({ event_handlers: [rule(COMMAND, undefined, error('BAD {{event.key}}'))] });
    const peer = await begin(port, 'GET "a\\r\\n+OK"', 'OK');
    expect(peer.text()).toBe('-BAD a  +OK\r\n');
  });

  test('decide on subscriptions and messages', async () => {
    const welcome = { type: 'redis_publish_message', channel: 'news', message: 'welcome' };
    const event_handlers = [
      rule('redis_subscribe', { channels: { $contains: 'secret' } }, error('NOPERM no')),
      rule('redis_subscribe', undefined, { type: 'redis_accept_subscription' }, welcome),
      rule('redis_publish', { message: 'spam' }, { type: 'redis_integer', value: 0 }),
    ];
    const { port } = await redis({ event_handlers });
    const peer = await begin(port, 'SUBSCRIBE secret; SUBSCRIBE news', 'welcome');
    expect(await say(port, 'PUBLISH news spam; PUBLISH news ham; PUBLISH secret x')).toBe(':0 :1 :0');
    expect((await peer.hears('ham')).match(/NOPERM|subscribe|welcome|spam|ham/g).join()).toBe(
      'NOPERM,subscribe,welcome,ham',
    );
  });
});

describe('a transaction', () => {
  const slow = (gate) => fakeOllama(async () => ({ actions: [bulk(await gate)] }));
  const event_handlers = [
    { event_pattern: COMMAND, match: { key: 'slow' }, handler: { type: 'llm', instruction: 'x' } },
  ];

  test.for([
    ['', '*3\r\n:11\r\n$4\r\nlate\r\n:12\r\n'],
    ['WATCH n; ', '*-1\r\n'],
  ])('stays whole while a handler takes its time: %s', async ([watch, result]) => {
    let release = (_text) => {};
    const ollama = await slow(new Promise((resolve) => (release = resolve)));
    const { port } = await redis({ event_handlers }, { ollama });
    const peer = await begin(port, `${watch}MULTI; INCR n; GET slow; INCR n; EXEC; QUIT`, 'QUEUED');
    await until(() => ollama.requests.length > 0);
    expect(await say(port, 'INCRBY n 10')).toBe(':10');
    release('late');
    expect((await peer.ended()).split('+QUEUED\r\n').at(-1)).toBe(`${result}+OK\r\n`);
  });

  test('wakes a blocked client only with what is left at its end', async () => {
    const { port } = await redis();
    const waiting = await begin(port, 'PING; BLPOP l 0', 'PONG');
    expect(await say(port, 'MULTI; RPUSH l a b; LPOP l; EXEC; LLEN l')).toContain('*2 :2 $1 a :0');
    expect(await waiting.hears('b\r\n')).toContain('*2\r\n$1\r\nl\r\n$1\r\nb');
  });

  test('is over once a handler has answered EXEC', async () => {
    const { port } = await redis({ event_handlers: [rule(COMMAND, { name: 'EXEC' }, error('no'))] });
    expect(await say(port, 'MULTI; SET a 1; EXEC; GET a')).toBe('+OK +QUEUED -ERR no $-1');
  });
});

describe('a login', () => {
  test('is demanded with users', async () => {
    const { port } = await redis({ startup_params: { users: { default: 'sesame', ann: null } } });
    expect(
      await say(port, 'GET a; MULTI; HELLO 3; AUTH wrong; HELLO 3 AUTH bob x; AUTH sesame; GET a; RESET; PING'),
    ).toMatch(/^(-NOAUTH [^-]*){3}(-WRONGPASS .*){2}\+OK \$-1 \+RESET -NOAUTH/);
    expect(await say(port, 'HELLO 3 AUTH ann any; GET a')).toMatch(/^%7 .* _$/);
    expect(await say(port, `${'AUTH x; '.repeat(10)}AUTH sesame`)).not.toContain('+OK');
    expect(await say(port, '*2; $16385')).toBe('-ERR Protocol error: unauthenticated bulk length');
  });

  test('is demanded with a handler for the gate', async () => {
    const { port } = await redis({
      event_handlers: [rule('redis_login', { password: 'x' }, { type: 'accept_login' })],
    });
    expect(await say(port, 'AUTH y; DBSIZE; AUTH x; DBSIZE')).toMatch(/^-.* -NOAUTH .* \+OK :0$/);
  });
});

describe('the model', () => {
  test('gets only what the store lacks', async () => {
    const ollama = await fakeOllama([{ actions: [{ type: 'redis_integer', value: 7 }] }]);
    const { port } = await redis({ instruction: 'Play a cache', store: true }, { ollama });
    expect(await say(port, 'GET a; PFCOUNT a; MULTI; PFCOUNT a; EXEC')).toBe('$-1 :7 +OK +QUEUED *1 :7');
    expect(ollama.requests).toHaveLength(2);
  });

  test('invents a missing key once, and never a deleted one', async () => {
    const ollama = await fakeOllama([{ value: 'made' }, { fields: [{ name: 'f', value: 'v' }] }]);
    const { port } = await redis({ store: true, on_miss: 'model' }, { ollama });
    expect(await say(port, 'GET a; GET a; HGET h f; TYPE h; DEL a; GET a; INCR n; EXISTS b; LRANGE l x y')).toMatch(
      '$4 made $4 made $1 v +hash :1 $-1 :1 :0 -ERR',
    );
    expect(ollama.requests).toHaveLength(2);
  });

  test('is not blamed aloud when it fails', async () => {
    const { port } = await redis({ instruction: 'Play a cache' }, { ollama: { url: 'http://127.0.0.1:2' } });
    expect(await say(port, 'GET a; SUBSCRIBE a; PING')).toBe('-ERR unavailable -ERR unavailable +PONG');
  });
});

describe('a connection', () => {
  test.for([
    ['*1048577', 'invalid multibulk length'],
    ['*1; $16777217', 'invalid bulk length'],
    ['*1; $-1', 'invalid bulk length'],
    ['*1; *1', "expected '$', got '*'"],
    ['*1; $1; abc', 'data is longer than was declared'],
    ['GET "a', 'unbalanced quotes in request'],
    ['x'.repeat(70_000), 'too big inline request'],
  ])('ends at a bad frame, after its earlier replies: %#', async ([frame, problem]) => {
    expect(await say((await redis()).port, `PING; ${frame}; PING`)).toBe(`+PONG -ERR Protocol error: ${problem}`);
  });

  test('runs nothing from an HTTP request', async () => {
    const { port } = await redis();
    expect([await say(port, 'POST / HTTP/1.1; ; SET a 1'), await say(port, 'DBSIZE')]).toEqual(['', ':0']);
  });

  test('gets replies larger than its buffers, up to a limit', async () => {
    const peer = await dial((await redis()).port);
    peer.socket.end(lines(`SETRANGE a 11999999 x; MGET a a a; MGET${' a'.repeat(12)}`));
    const replies = (await peer.ended()).split('\r\n').map((line) => (line.length > 100 ? line.length : line));
    expect(replies.join()).toBe(
      `:12000000,*3${',$12000000,12000000'.repeat(3)},-ERR the reply is over 134217728 bytes,`,
    );
  });

  test('takes nothing once it has hung up on a blocked command', async () => {
    const { port } = await redis();
    const peer = await begin(port, 'PING; BLPOP l 0', 'PONG');
    peer.socket.end();
    await peer.ended();
    expect(await say(port, 'RPUSH l a; LLEN l')).toBe(':1 :1');
  });

  test('outlasts the idle timeout while it is blocked or subscribed', async () => {
    const { port } = await redis({ startup_params: { idle_timeout_secs: 0.3 } });
    const [blocked, subscriber] = [
      await begin(port, 'PING; BLPOP l 0', 'PONG'),
      await begin(port, 'SUBSCRIBE c', ':1'),
    ];
    await (await begin(port, 'PING', 'PONG')).ended();
    expect(await say(port, 'RPUSH l item; PUBLISH c text')).toBe(':1 :1');
    await Promise.all([blocked.hears('item'), subscriber.hears('text')]);
  });

  test('keeps its order when a script passes', async () => {
    const code =
      "function handle(type, event) { return event.key === 'b' ? [{type: 'redis_null'}] : [{type: 'pass'}]; }";
    const { port } = await redis({ event_handlers: [script(COMMAND, undefined, code)] });
    expect(await say(port, 'INCR a; INCR b; PING; INCR a; FROB a')).toBe(
      ":1 $-1 +PONG :2 -ERR unknown command 'FROB', with args beginning with: 'a'",
    );
  });
});

test.for([
  ['*1\r\n'.repeat(40), /nested over 32/],
  ['$999999999999\r\n', /reply is over/],
  ['HTTP/1.1 400 Bad Request\r\n', /not RESP/],
  ['$5\r\nab', /closed the connection/],
])('the client fails on a bad reply: %#', async ([reply, problem]) => {
  const port = await listen(createServer((socket) => socket.once('data', () => socket.end(reply))));
  const steps = [{ type: 'execute_redis_command', command: 'GET a' }];
  const client = await testEngine().connect({ protocol: 'redis', remote_addr: `127.0.0.1:${port}`, steps });
  expect(client.failure.message).toMatch(problem);
});
