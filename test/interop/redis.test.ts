import { once } from 'node:events';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { start } from '../support/programs.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { realRedis } from './key-servers.ts';
import { ALL_BYTES, eventsOf, output, python, selfSigned } from './peers.ts';

const cli = (port, words, input = '') =>
  output('redis-cli', ['-h', '127.0.0.1', '-p', String(port), ...words], { input });
const steps = (...commands) => commands.map((command) => ({ type: 'execute_redis_command', command }));

function ioredis(port, options) {
  const client = new Redis({ host: '127.0.0.1', port, retryStrategy: () => null, ...options });
  onTestFinished(() => client.disconnect());
  return client;
}

describe('the server, to redis-cli', () => {
  test.for([
    ['-2', '(nil)\n1) "f"\n2) "v"\n"1.5"\n'],
    ['-3', '(nil)\n1# "f" => "v"\n(double) 1.5\n'],
  ])('gives the types of %s', async ([version, printed]) => {
    const { port } = await serve({ protocol: 'redis' });
    await cli(port, [], 'hset h f v\nzadd z 1.5 m\n');
    expect(await cli(port, [version, '--no-raw'], 'get none\nhgetall h\nzscore z m\n')).toBe(printed);
  });

  test('takes a mass insertion, and lists it with --scan', async () => {
    const { port } = await serve({ protocol: 'redis' });
    const keys = Array.from({ length: 3000 }, (_, index) => `key:${index}`);
    expect(await cli(port, ['--pipe'], keys.map((key) => `SET ${key} 1\r\n`).join(''))).toContain(
      'errors: 0, replies: 3000',
    );
    expect((await cli(port, ['--scan'])).trim().split('\n').sort()).toEqual(keys.sort());
  });

  test('speaks TLS, and checks a login', async () => {
    const { cert, key } = await selfSigned();
    const startup_params = { tls_enabled: true, cert_path: cert, key_path: key, users: { ann: 'sesame' } };
    const { port } = await serve({ protocol: 'redis', startup_params });
    const tls = ['--tls', '--cacert', cert];
    expect(await cli(port, [...tls, '--user', 'ann', '--pass', 'sesame', 'incr', 'n'])).toBe('1\n');
    expect(await cli(port, [...tls, '--user', 'ann', '--pass', 'wrong', 'incr', 'n'])).toContain('NOAUTH');
  });

  test('delivers to a subscriber', async () => {
    const { port } = await serve({ protocol: 'redis' });
    const subscriber = start('redis-cli', ['-p', String(port), 'psubscribe', 'n*'], { input: '' });
    await until(async () => (await cli(port, ['publish', 'news', 'hello'])) === '1\n');
    expect(await until(() => subscriber.stdout().includes('hello') && subscriber.stdout())).toBe(
      'psubscribe\nn*\n1\npmessage\nn*\nnews\nhello\n',
    );
  });
});

describe.for([2, 3])('the server, in RESP%i', (protocol) => {
  const startup_params = { users: { default: 'sesame' } };

  test('serves ioredis', async () => {
    const { port } = await serve({ protocol: 'redis', startup_params });
    const [one, other] = [0, 1].map(() =>
      ioredis(port, { protocol, password: 'sesame', db: 2, connectionName: 'app' }),
    );
    await one.set(ALL_BYTES, ALL_BYTES, 'EX', 100);
    expect(await other.getBuffer(ALL_BYTES)).toEqual(ALL_BYTES);
    expect(await one.multi().hset('h', { a: 1 }).incr('n').exec()).toEqual([
      [null, 1],
      [null, 1],
    ]);
    expect(await one.hgetall('h')).toEqual({ a: '1' });
    await expect(one.lpush('h', 'x')).rejects.toThrow('WRONGTYPE');
    const popped = other.blpop('jobs', 0);
    await until(async () => (await one.info('clients')).includes('blocked_clients:1'));
    await one.rpush('jobs', 'job');
    expect(await popped).toEqual(['jobs', 'job']);
    await other.subscribe('news');
    const [message] = await Promise.all([once(other, 'message'), one.publish('news', 'héllo')]);
    expect(message).toEqual(['news', 'héllo']);
  });

  test('serves redis-py', async () => {
    const code = `
import sys, redis
r = redis.Redis('127.0.0.1', int(sys.argv[1]), protocol=int(sys.argv[2]), password='sesame', db=1, decode_responses=True)
r.hset('h', mapping={'a': 'é'}); r.zadd('z', {'m': 1.1}); r.sadd('s', *range(500))
print(r.get('none'), r.hgetall('h'), r.zscore('z', 'm'), len(set(r.sscan_iter('s'))), r.info()['db1']['keys'])
with r.pipeline() as p:
    p.watch('n'); r.set('n', 1); p.multi(); p.incr('n')
    try: p.execute()
    except redis.WatchError: print('watched', r.get('n'))
s = r.pubsub(); s.subscribe('news'); s.get_message(timeout=20); r.publish('news', 'hello')
print(s.get_message(timeout=20)['data'], r.config_get('databases'), r.command()['get']['arity'], r.client_info()['db'])`;
    expect(await python(code, (await serve({ protocol: 'redis', startup_params })).port, protocol)).toBe(
      "None {'a': 'é'} 1.1 500 3\nwatched 1\nhello {'databases': '16'} 2 1\n",
    );
  });

  test('asks the model nothing while the drivers connect', async () => {
    const ollama = await fakeOllama([{ actions: [{ type: 'redis_array', values: ['a', 'b'] }] }]);
    const rig = await serve({ protocol: 'redis', instruction: 'Play a cache' }, { ollama });
    expect(await ioredis(rig.port, { protocol, db: 1, connectionName: 'app' }).hgetall('h')).toEqual({ a: 'b' });
    const code = `import sys, redis\nprint(redis.Redis('127.0.0.1', int(sys.argv[1]), protocol=int(sys.argv[2])).hgetall('h'))`;
    expect(await python(code, rig.port, protocol)).toBe("{b'a': b'b'}\n");
    expect(rig.journal.map(({ data }) => data.command)).toEqual(['HGETALL h', 'HGETALL h']);
    expect(ollama.requests).toHaveLength(2);
  });
});

describe('the client, to redis-server', () => {
  test.for([false, true])('prints what redis-cli prints, with resp3 %s', async (resp3) => {
    const commands = `FLUSHALL; SET a "two words\\n"; GET a; GET none; LPUSH a x; RPUSH l é 2; LRANGE l 0 -1; KEYS none
      HSET h f v g w; HGETALL h; ZADD z 1.5 m inf n; ZRANGE z 0 -1 WITHSCORES; SADD s 1 2; SMEMBERS s; MULTI
      INCRBY n 9223372036854775807; MGET n none; EXEC; BLPOP none 0.01; NOSUCH`.split(/\s*[;\n]\s*/);
    const port = await realRedis();
    const rig = testEngine();
    const client = { protocol: 'redis', remote_addr: `127.0.0.1:${port}`, startup_params: { resp3 } };
    expect((await rig.connect({ ...client, steps: steps(...commands) })).failure).toBeUndefined();
    expect(rig.printed()).toBe(await cli(port, [resp3 ? '-3' : '-2'], `${commands.join('\n')}\n`));
  });

  test.for([false, true])('hears messages between replies, with resp3 %s', async (resp3) => {
    const port = await realRedis();
    const rig = testEngine();
    const client = await rig.connect({
      protocol: 'redis',
      remote_addr: `127.0.0.1:${port}`,
      startup_params: { resp3 },
      steps: [{ type: 'redis_subscribe', channels: ['é', 'b'], patterns: ['c*'] }],
    });
    await cli(port, [], 'publish é one\npublish cat two\n');
    await client.send({ type: 'redis_unsubscribe' });
    await client.send({ type: 'redis_publish', channel: 'b', message: 'three' });
    expect(eventsOf(rig, 'redis_message_received')).toMatchObject([
      { channel: 'é', message: 'one', subscriptions: 3 },
      { channel: 'cat', pattern: 'c*', message: 'two' },
    ]);
    expect(eventsOf(rig, 'redis_response_received')).toEqual([{ response: '0', reply_type: 'integer', value: 0 }]);
  });

  test('logs in over TLS and selects a database, or fails with the reason', async () => {
    const { cert, key, pem } = await selfSigned();
    const secure = await freePort();
    const tls = ['--tls-port', secure, '--tls-cert-file', cert, '--tls-key-file', key, '--tls-auth-clients', 'no'];
    await realRedis([...tls, '--user', 'ann', 'on', '>sesame', '+@all']);
    const rig = testEngine();
    const connect = (password) =>
      rig.connect({
        protocol: 'redis',
        remote_addr: `rediss://127.0.0.1:${secure}/3`,
        startup_params: { username: 'ann', password, custom_ca_cert_pem: pem },
        steps: steps('CLIENT INFO'),
      });
    await connect('sesame');
    expect(rig.printed()).toMatch(/db=3 .* user=ann/);
    await expect(connect('wrong')).rejects.toThrow('WRONGPASS');
  });
});
