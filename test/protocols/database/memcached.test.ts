import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const COMMAND = 'memcached_command';
const memcached = (fields, options) => serve({ protocol: 'memcached', ...fields }, options);

/** The replies, with `; ` for line ends both ways. */
async function say(port, lines) {
  const peer = await dial(port);
  peer.socket.end(`${lines.replaceAll('; ', '\r\n')}\r\n`);
  return (await peer.ended()).trim().replaceAll('\r\n', '; ');
}

test('shares strings with a Redis on the same store, and leaves its other keys', async () => {
  const cache = await memcached({ store: 'both' });
  const redis = await cache.serve({ protocol: 'redis', store: 'both' });
  expect(await say(cache.port, 'set n 9 100 1; 5')).toBe('STORED');
  expect(await say(redis.port, 'INCR n; TTL n; RPUSH l x')).toMatch(/^:6; :(100|9\d); :1$/);
  expect(await say(cache.port, 'get l n; delete l; flush_all')).toBe('VALUE n 9 1; 6; END; NOT_FOUND; OK');
  expect(await say(redis.port, 'KEYS *')).toBe('*1; $1; l');
});

test('lets a rule answer one key of several, for every way to read', async () => {
  const event_handlers = [
    rule(COMMAND, { name: 'GET', key: 'b' }, { type: 'memcached_value', value: 'é', flags: 2 }),
    rule(COMMAND, { key: 'bad' }, { type: 'memcached_error', message: 'no\r\nEND' }),
  ];
  const { port } = await memcached({ event_handlers });
  expect(await say(port, 'set a 0 0 1; 1; get a b c; gats 0 b; get bad a; version')).toBe(
    'STORED; VALUE a 0 1; 1; VALUE b 2 2; é; END; VALUE b 2 2 1; é; END; SERVER_ERROR no  END; VERSION 1.6.18',
  );
});

test('refuses an action that is no reply to the command', async () => {
  const { port } = await memcached({ event_handlers: [rule('*', undefined, { type: 'memcached_value', value: '7' })] });
  expect(await say(port, 'set a 0 0 1; 1; delete a noreply; incr a 1')).toBe('SERVER_ERROR unavailable; 7');
});

test('says when it is out of memory, and takes writes again after a delete', async () => {
  const { port } = await memcached({ startup_params: { max_store_mb: 0.01 } });
  const set = (key) => `set ${key} 0 0 6000; ${'x'.repeat(6000)}`;
  expect(await say(port, `${set('a')}; ${set('a')}; ${set('b')}; delete a; ${set('b')}`)).toBe(
    'STORED; STORED; SERVER_ERROR out of memory storing object; DELETED; STORED',
  );
});

test('flushes after a delay', async () => {
  const { port } = await memcached();
  expect(await say(port, 'flush_all 1; set a 0 0 1; 1; get a')).toBe('OK; STORED; VALUE a 0 1; 1; END');
  await until(async () => (await say(port, 'get a')) === 'END');
});

test('has the model invent a missing value once', async () => {
  const ollama = await fakeOllama([{ value: 'made' }]);
  const { port } = await memcached({ store: true, on_miss: 'model' }, { ollama });
  expect(await say(port, 'get a a; delete a; get a')).toBe('VALUE a 0 4; made; VALUE a 0 4; made; END; DELETED; END');
  expect(ollama.requests).toHaveLength(1);
});

test('refuses the binary protocol in its own terms', async () => {
  const peer = await dial((await memcached()).port);
  peer.socket.write(Buffer.from(`800b${'00'.repeat(10)}deadbeef${'00'.repeat(8)}`, 'hex'));
  await peer.ended();
  const reply = peer.bytes();
  expect(reply.toString('hex', 0, 16)).toMatch(/^810b000000000083.{8}deadbeef$/);
  expect(reply.readUInt32BE(8)).toBe(reply.length - 24);
});

test.for(['get "a\\r\\nflush_all"', 'set a 0 0 1', 'delete a noreply', ''])(
  'the client will not send %j',
  async (command) => {
    const steps = [{ type: 'execute_memcached_command', command }];
    await expect(testEngine().connect({ protocol: 'memcached', remote_addr: '127.0.0.1:2', steps })).rejects.toThrow(
      /command: must/,
    );
  },
);
