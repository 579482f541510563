import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { dial } from '../support/sockets.ts';
import { failing, realNats } from './brokers.ts';
import { python, selfSigned } from './peers.ts';

/** Runs the body of a coroutine, in which `connect` reaches the server and `errors` holds what it complained of. */
function natsPy(port, body, ...args) {
  const code = `
import asyncio, nats, ssl, sys
errors = []
async def note(error): errors.append(str(error))
async def connect(**options):
    return await nats.connect('nats://127.0.0.1:' + sys.argv[1], error_cb=note, allow_reconnect=False, **options)
async def ask(c, subject, payload=b''):
    try: return (await c.request(subject, payload, timeout=20)).data
    except nats.errors.NoRespondersError: return 'no responders'
async def main():${body.replaceAll('\n', '\n    ')}
asyncio.run(main())`;
  return python(code, port, ...args);
}

describe('the server', () => {
  test('serves nats-py as nats-server does: wildcards, queue groups, headers and requests', async () => {
    const body = `
a, b = await connect(), await connect(no_echo=True)
one, rest, own = await a.subscribe('x.*'), await a.subscribe('x.>'), await b.subscribe('x.>')
workers = [await a.subscribe('jobs', queue='q') for _ in range(2)]
async def upper(m): await m.respond(m.data.upper())
await a.subscribe('upper', cb=upper)
await ask(a, 'nobody')
await b.publish('x', b'none'); await b.publish('x.y.z', bytes(range(256)) * 2000); await b.publish('x.y', b'', headers={'K': 'v w'})
for _ in range(60): await b.publish('jobs', b'job')
print(await ask(b, 'upper', b'text'), await ask(b, 'nobody'))
m = await one.next_msg(); print(m.subject, m.headers, one.pending_msgs, own.pending_msgs)
print((await rest.next_msg()).data == bytes(range(256)) * 2000, rest.pending_msgs)
print(sum(w.pending_msgs for w in workers), all(w.pending_msgs for w in workers), errors)`;
    const ports = [(await serve({ protocol: 'nats' })).port, await realNats()];
    const expected = "b'TEXT' no responders\nx.y {'K': 'v w'} 0 0\nTrue 1\n60 True []\n";
    expect(await Promise.all(ports.map((port) => natsPy(port, body)))).toEqual([expected, expected]);
  });

  test('says the same bytes as nats-server', async () => {
    const connect = 'CONNECT {"verbose":true,"pedantic":true,"headers":true,"no_responders":true}\r\n';
    const scenes = [
      'sub a.* 1\r\nUNSUB 1 2\r\nPUB a.b 1\r\nx\r\npub\ta.c  back 0\r\n\r\nPUB a.d 1\r\ny\r\nSUB a..b 2\r\nSUB >.a 3\r\nUNSUB 9\r\n',
      'SUB h q 7\r\nHPUB h r 18 20\r\nNATS/1.0\r\nA: b\r\n\r\nhi\r\nUNSUB 7\r\nPUB h 0\r\n\r\nPING\r\n',
      'PUB a 1048577\r\n',
    ];
    const hear = async (port, scene) => {
      const peer = await dial(port);
      peer.socket.write(`${connect}${scene}WHAT\r\n`);
      return (await peer.ended()).replace(/^INFO .*\r\n/, '');
    };
    const [ours, real] = [(await serve({ protocol: 'nats' })).port, await realNats()];
    for (const scene of scenes) expect(await hear(ours, scene)).toBe(await hear(real, scene));
  });

  test('lets a rule or the model answer a request, still routes, and refuses when a handler fails', async () => {
    const ollama = await fakeOllama(({ messages }) => ({
      actions: [
        /oracle/.test(messages.at(-1).content) ? { type: 'send_nats_reply', payload: 'maybe' } : { type: 'accept' },
      ],
    }));
    const event_handlers = [
      rule('nats_publish', { subject: 'user.>' }, { type: 'send_nats_reply', payload: { id: '{{event.json.id}}' } }),
      rule('nats_subscribe', { subject: 'locked' }, { type: 'refuse' }),
      failing('nats_publish', { subject: 'bad' }),
    ];
    const { port } = await serve({ protocol: 'nats', instruction: 'Play a seer', event_handlers }, { ollama });
    const body = `
c = await connect()
news = await c.subscribe('news'); bad = await c.subscribe('bad'); await c.subscribe('locked')
await c.publish('news', b'routed')
print(await ask(c, 'user.get', b'{"id":7}'), await ask(c, 'oracle'), await ask(c, 'bad'), (await news.next_msg()).data, bad.pending_msgs)
print(*errors, c.is_connected, sep='\\n')`;
    expect((await natsPy(port, body)).split('\n')).toEqual([
      `b'{"id":7}' b'maybe' no responders b'routed' 0`,
      'nats: permissions violation for subscription to "locked"',
      'nats: permissions violation for publish to "bad": unavailable',
      'True',
      '',
    ]);
    expect(ollama.requests).toHaveLength(4);
  });

  test("checks passwords and tokens over TLS, and sends a task's message to one of a queue group", async () => {
    const { cert, key } = await selfSigned();
    const startup_params = {
      users: { ada: 'lovelace', token: 'open-up' },
      tls_enabled: true,
      cert_path: cert,
      key_path: key,
    };
    const actions = [{ type: 'send_nats_message', subject: 'tick', payload: '{{event.execution}}' }];
    const { port } = await serve({
      protocol: 'nats',
      startup_params,
      scheduled_tasks: [{ task_id: 't', interval_secs: 0.1, actions }],
    });
    const body = `
tls = ssl.create_default_context(cafile=sys.argv[2])
try: await connect(tls=tls, user='ada', password='wrong')
except Exception as error: print(error)
clients = [await connect(tls=tls, user='ada', password='lovelace'), await connect(tls=tls, token='open-up')]
subs = [await c.subscribe('tick', queue='q') for c in clients]
ticks = [int((await sub.next_msg(20)).data) for sub in subs * 2]
print(len(set(ticks)))`;
    expect(await natsPy(port, body, cert)).toBe("nats: 'Authorization Violation'\n4\n");
  });
});

test('the client publishes, requests and responds at nats-server, with a login and TLS', async () => {
  const { cert, key, pem } = await selfSigned();
  const port = await realNats('--user', 'ada', '--pass', 'lovelace', '--tls', '--tlscert', cert, '--tlskey', key);
  const login = { username: 'ada', password: 'lovelace', custom_ca_cert_pem: pem };
  const base = { protocol: 'nats', remote_addr: `tls://127.0.0.1:${port}`, startup_params: login };
  const reply = {
    type: 'publish',
    subject: '{{event.reply_to}}',
    payload: '{{event.headers.Name}} said {{event.payload}}',
  };
  const rig = testEngine();
  await rig.connect({
    ...base,
    steps: [{ type: 'subscribe', subject: 'echo.*', queue_group: 'q' }],
    event_handlers: [rule('nats_message_received', undefined, reply)],
  });
  const steps = [
    { type: 'subscribe', subject: 'news.>' },
    { type: 'publish', subject: 'news.é', payload: '00ff', encoding: 'hex' },
    { type: 'wait_for_messages', count: 1 },
    { type: 'unsubscribe', subject: 'news.>' },
    { type: 'publish', subject: 'news.b', payload: 'unheard' },
    { type: 'request', subject: 'echo.1', payload: 'hi', headers: { Name: 'Ada' } },
    { type: 'request', subject: 'nobody' },
  ];
  expect((await rig.connect({ ...base, steps })).failure.message).toMatch(/nobody responds on nobody/);
  expect(rig.printed()).toBe('news.é 00ff\nAda said hi\n');
  const wrong = { ...base, startup_params: { ...login, password: 'wrong' } };
  await expect(rig.connect(wrong)).rejects.toThrow(/Authorization Violation/);
});
