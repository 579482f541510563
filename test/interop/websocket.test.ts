import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { browserPage } from './chromium.ts';
import { daemon, eventsOf, PYTHON, python } from './peers.ts';
import { curl, LARGE, listening, page } from './web-peers.ts';

const TEXT = 'websocket_text_message';
const say = (text) => ({ type: 'send_websocket_text', text });
const event_handlers = [
  rule('websocket_handshake', { path: '/private' }, { type: 'reject_websocket', status_code: 401 }),
  rule(TEXT, { text: 'bye' }, { type: 'close_websocket', code: 4001, reason: 'as asked' }),
  rule(
    TEXT,
    { 'json.to': 'all' },
    { type: 'broadcast_websocket_text', text: '{"said":"{{event.json.say}}"}', but_sender: true },
  ),
  script(TEXT, { text: 'fail' }, 'function handle() { throw new Error("secret"); }'),
  rule(TEXT, undefined, say('{{event.text}}')),
  rule('websocket_binary_message', undefined, { type: 'send_websocket_binary', data: '{{event.data}}' }),
];

async function member(port, path = '/') {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${path}`);
  const heard = [];
  socket.on('message', (data) => heard.push(String(data)));
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  return { socket, heard };
}

describe('the websocket server', () => {
  test("passes with Python's websockets over TLS", async () => {
    const rig = await serve({ protocol: 'wss', event_handlers, startup_params: { max_message_size: 500_000 } });
    const printed = await python(
      `
import ssl, sys
from websockets.sync.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus
url, tls = f'wss://127.0.0.1:{sys.argv[1]}', dict(ssl=ssl.create_default_context(cafile=sys.argv[2]), proxy=None)
with connect(url, subprotocols=['a', 'b'], **tls) as peer:
    print(peer.subprotocol, peer.ping().wait(30))
    peer.send(['h', 'é', 'llo']); print(peer.recv())
    data = bytes(range(256)) * 300
    peer.send(data); print(peer.recv() == data)
    peer.close(4000, 'done')
for message in ['bye', 'fail', 'x' * 500001]:
    with connect(url, **tls) as peer:
        try: peer.send(message); peer.recv()
        except ConnectionClosed as closed: print(closed.rcvd.code, closed.rcvd.reason)
try: connect(url + '/private', **tls).__enter__()
except InvalidStatus as refused: print(refused.response.status_code)
`,
      rig.port,
      caPath(),
    );
    expect(printed).toBe('a True\nhéllo\nTrue\n4001 as asked\n1011 unavailable\n1009 \n401\n');
    expect(eventsOf(rig, 'websocket_close')[0]).toMatchObject({ code: 4000, reason: 'done', subprotocol: 'a' });
  });

  test('broadcasts to ws clients from a handler and from a task, and keeps one that only listens', async () => {
    const scheduled_tasks = [
      {
        task_id: 'tick',
        recurring: true,
        interval_secs: 0.3,
        actions: [{ type: 'broadcast_websocket_text', text: 'tick', path: '/ticks' }],
      },
    ];
    const { port } = await serve({
      protocol: 'websocket',
      event_handlers,
      scheduled_tasks,
      startup_params: { idle_timeout_secs: 1 },
    });
    const [speaker, listener, ticker] = [await member(port), await member(port), await member(port, '/ticks')];
    speaker.socket.send(JSON.stringify({ to: 'all', say: 'a "quote"' }));
    await until(() => ticker.heard.filter((text) => text === 'tick').length >= 5);
    expect([speaker.heard, listener.heard.map(JSON.parse)]).toEqual([[], [{ said: 'a "quote"' }]]);
    expect(listener.socket.readyState).toBe(WebSocket.OPEN);
  });

  test('tells ws that it is going away when it is closed', async () => {
    const rig = await serve({ protocol: 'websocket' });
    const { socket } = await member(rig.port);
    const [[code]] = await Promise.all([once(socket, 'close'), rig.server.close()]);
    expect(code).toBe(1001);
  });

  test('lets the model answer ws', async () => {
    const ollama = await fakeOllama(() => ({ actions: [say('a riddle')] }));
    const { socket, heard } = await member(
      (await serve({ protocol: 'websocket', instruction: 'Ask riddles' }, { ollama })).port,
    );
    socket.send('hello');
    expect(await until(() => heard[0])).toBe('a riddle');
  });
});

describe('the websocket client', () => {
  const steps = [
    say('héllo'),
    { type: 'send_websocket_binary', data: LARGE.toString('base64'), encoding: 'base64' },
    say('bye'),
  ];

  async function expectEchoes(port) {
    const rig = testEngine();
    const startup_params = { subprotocols: ['a', 'b'] };
    const client = await rig.connect({
      protocol: 'websocket',
      remote_addr: `ws://127.0.0.1:${port}/room?x=1`,
      steps,
      startup_params,
    });
    await until(() => client.closed);
    expect(client.failure).toBeUndefined();
    expect(eventsOf(rig, 'websocket_client_connected')).toMatchObject([{ subprotocol: 'b' }]);
    expect(eventsOf(rig, 'websocket_client_text_message').map(({ text }) => text)).toEqual(['/room?x=1 héllo']);
    expect(eventsOf(rig, 'websocket_client_binary_message')[0].data === LARGE.toString('hex')).toBe(true);
    expect(eventsOf(rig, 'websocket_client_closed')).toEqual([{ code: 4002, reason: 'later' }]);
  }

  test("talks to Python's websockets", async () => {
    const port = await freePort();
    const code = `
from websockets.sync.server import serve
def echo(peer):
    for message in peer:
        assert peer.ping().wait(30)
        if message == 'bye': peer.close(4002, 'later')
        else: peer.send([peer.request.path, ' ', message] if isinstance(message, str) else message)
with serve(echo, '127.0.0.1', ${port}, subprotocols=['b'], max_size=None) as server: server.serve_forever()`;
    await daemon(PYTHON, ['-c', code], listening(port));
    await expectEchoes(port);
  });

  test('talks to ws', async () => {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0, handleProtocols: () => 'b' });
    onTestFinished(() => server.close());
    server.on('connection', (peer, { url }) =>
      peer.on('message', (data, isBinary) =>
        String(data) === 'bye' ? peer.close(4002, 'later') : peer.send(isBinary ? data : `${url} ${data}`),
      ),
    );
    await once(server, 'listening');
    await expectEchoes(server.address().port);
  });
});

const OPENED = 'sse_stream_opened';
const event = (data, more) => ({ type: 'send_sse_event', data, ...more });
const streams = [
  rule(OPENED, { last_event_id: '2' }, event('resumed'), { type: 'close_sse_stream' }),
  rule(
    OPENED,
    { path: '/news' },
    event('a\nb', { id: '1', retry: 10 }),
    event({ n: 2 }, { event: 'named', id: '2', after_ms: 10 }),
    { type: 'close_sse_stream' },
  ),
  rule(OPENED, { path: '/other' }, { type: 'refuse_sse_stream' }),
];

describe('sse', () => {
  test('the server gives curl and httpx-sse events from rules and from a task', async () => {
    const scheduled_tasks = [
      { task_id: 'tick', recurring: true, interval_secs: 0.1, actions: [event('tick', { path: '/ticks' })] },
    ];
    const rig = await serve({ protocol: 'sse', event_handlers: streams, scheduled_tasks });
    for (const version of ['--http1.1', '--http2-prior-knowledge'])
      expect(await curl('-N', version, `${rig.url}/news`)).toBe(
        'id: 1\nretry: 10\ndata: a\ndata: b\n\nevent: named\nid: 2\ndata: {"n":2}\n\n',
      );
    expect(await curl('-w', '%{http_code}', `${rig.url}/other`)).toBe('404');
    const code = `
import httpx, itertools, sys
from httpx_sse import connect_sse
with httpx.Client(trust_env=False, timeout=30) as client, connect_sse(client, 'POST', sys.argv[1], json={'a': 1}) as source:
    print([event.data for event in itertools.islice(source.iter_sse(), 2)])`;
    expect(await python(code, `${rig.url}/ticks`)).toBe("['tick', 'tick']\n");
    await until(() => rig.server.peers.size === 0);
  });

  test('the client reads from sse-starlette, with steps and with none', async () => {
    const port = await freePort();
    const code = `
import uvicorn
from sse_starlette import EventSourceResponse
async def app(scope, receive, send):
    async def events():
        yield {'data': scope['path'] + ' ' + dict(scope['headers']).get(b'last-event-id', b'-').decode()}
        yield {'comment': 'unseen'}
        yield {'event': 'named', 'id': '7', 'data': 'two\\nlines'}
    await EventSourceResponse(events())(scope, receive, send)
uvicorn.run(app, host='127.0.0.1', port=${port}, lifespan='off', log_level='error')`;
    await daemon(PYTHON, ['-c', code], listening(port));
    const rig = testEngine();
    const steps = [
      { type: 'open_sse_stream', path: '/a', count: 1, last_event_id: '3' },
      { type: 'open_sse_stream', path: '/b' },
    ];
    const stepped = await rig.connect({ protocol: 'sse', remote_addr: `127.0.0.1:${port}`, steps });
    await until(() => eventsOf(rig, 'sse_event_received').length === 3);
    const bare = await rig.connect({ protocol: 'sse', remote_addr: `http://127.0.0.1:${port}/c` });
    await until(() => bare.closed);
    expect([stepped.failure, bare.failure]).toEqual([undefined, undefined]);
    expect(rig.printed()).toBe('/a 3\n/b -\nnamed: two\nlines\n/c -\nnamed: two\nlines\n');
  });
});

test('Chromium loads a page over HTTP/2, whose WebSocket and EventSource work', async () => {
  const rig = testEngine();
  const site = await rig.serve({ protocol: 'h2', event_handlers: [page('/', { body: '<p>{{event.version}}</p>' })] });
  const socket = await rig.serve({ protocol: 'wss', event_handlers });
  const source = await rig.serve({
    protocol: 'sse',
    event_handlers: streams,
    startup_params: { tls_enabled: true, allow_origin: '*' },
  });
  const { page: tab } = await browserPage({ ignoreHTTPSErrors: true });
  await tab.goto(`https://127.0.0.1:${site.port}/`);
  expect(await tab.textContent('p')).toBe('HTTP/2.0');
  const seen = await tab.evaluate(
    async ([socketPort, sourcePort]) => {
      const heard = [];
      const peer = new globalThis.WebSocket(`wss://127.0.0.1:${socketPort}`, ['chat', 'other']);
      peer.onopen = () => ['héllo', 'bye'].map((text) => peer.send(text));
      peer.onmessage = ({ data }) => heard.push(data);
      const { code, wasClean } = await new Promise((resolve) => peer.addEventListener('close', resolve));
      const events = new globalThis.EventSource(`https://127.0.0.1:${sourcePort}/news`);
      await new Promise((resolve) => {
        for (const name of ['message', 'named'])
          events.addEventListener(
            name,
            ({ data }) => heard.push(data) && data === 'resumed' && resolve(events.close()),
          );
      });
      return [peer.protocol, code, wasClean, ...heard];
    },
    [socket.port, source.port],
  );
  expect(seen).toEqual(['chat', 4001, true, 'héllo', 'a\nb', '{"n":2}', 'resumed']);
});
