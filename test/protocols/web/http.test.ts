import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { dial, listen } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';
import { slowModel } from '../slow-model.ts';

const respond = (body, more) => ({ type: 'send_http_response', status: 200, body, ...more });
const always = (body, more) => rule('http_request', undefined, respond(body, more));
const http = (startup_params, ...event_handlers) => serve({ protocol: 'http', startup_params, event_handlers });
const get = (path, headers = '') => `GET ${path} HTTP/1.1\r\nHost: a\r\n${headers}\r\n`;
const CHUNKED = 'POST /post HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n';
const statuses = (text) => [...text.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => Number(status));
const bodies = (text) => text.match(/\[.*?\]/g);

async function exchange(port, input) {
  const peer = await dial(port);
  peer.socket.end(input);
  return peer.ended();
}

async function asking(input) {
  const model = await slowModel(respond('[late]'));
  const event_handlers = [rule('http_request', { path: '/fast' }, respond('[fast]'))];
  const startup_params = { idle_timeout_secs: 0.2 };
  const rig = await serve({ protocol: 'http', instruction: 'A site', event_handlers, startup_params }, model);
  const peer = await dial(rig.port);
  peer.socket.write(input);
  await model.asked();
  return { rig, peer, release: model.release };
}

describe('the server', () => {
  test('keeps pipelined responses in order, and does not count answering as idleness', async () => {
    const { rig, peer, release } = await asking(get('/slow') + get('/fast'));
    const idler = await dial(rig.port);
    idler.socket.write(get('/fast'));
    await idler.ended();
    release();
    expect(bodies(await peer.hears('[fast]'))).toEqual(['[late]', '[fast]']);
  });

  test.for(['', 'GET /unfinished HT', `${CHUNKED}5\r\nab`])(
    'answers a request that %j and a half-close follow',
    async (rest) => {
      const { rig, peer, release } = await asking(get('/slow') + rest);
      peer.socket.end();
      await exchange(rig.port, get('/fast'));
      release();
      expect(bodies(await peer.ended())).toEqual(['[late]']);
    },
  );

  test('cancels the question at a reset', async () => {
    const { rig, peer } = await asking(get('/slow'));
    peer.socket.resetAndDestroy();
    await until(() => rig.journal.some(({ decision }) => decision === 'cancelled'));
  });

  test.for([
    ['a bad request line', 'nonsense\r\n\r\n', 400],
    ['two lengths', 'POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n', 400],
    ['a bad chunk size', `${CHUNKED}zz\r\n`, 400],
    ['a chunk that overruns its size', `${CHUNKED}1\r\nabc\r\n`, 400],
    ['a bad trailer', `${CHUNKED}0\r\nbad name: x\r\n\r\n`, 400],
    ['large headers', get('/', `X: ${'a'.repeat(33 * 1024)}\r\n`), 431],
    ['a large length', 'POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n', 413],
    ['a large chunked body', `${CHUNKED}b\r\nhello world\r\n0\r\n\r\n`, 413],
  ])('refuses %s, alone or after the responses that are due', async ([, input, status]) => {
    const { port } = await http({ max_body_bytes: 10 }, always('[{{event.path}}]'));
    for (const before of [[], ['/a', '/b', '/c']]) {
      const peer = await dial(port);
      peer.socket.write(before.map((path) => get(path)).join('') + input);
      expect(statuses(await peer.ended())).toEqual([...before.map(() => 200), status]);
    }
  });

  test('ignores what follows Connection: close', async () => {
    const { port } = await http({}, always('ok'));
    expect(statuses(await exchange(port, get('/', 'Connection: close\r\n') + get('/')))).toEqual([200]);
  });

  test('answers a long pipeline of requests that rules answer', async () => {
    const { port } = await http({}, always('path [{{event.path}}]'));
    const paths = Array.from({ length: 3000 }, (_, index) => `/${index}`);
    expect(bodies(await exchange(port, paths.map((path) => get(path)).join('')))).toEqual(
      paths.map((path) => `[${path}]`),
    );
  });

  test('drops a peer that trickles its headers', async () => {
    const peer = await dial((await http({ first_byte_timeout_secs: 0.3 })).port);
    peer.socket.write('GET / HTTP/1.1\r\nX: ');
    const trickle = setInterval(() => peer.socket.write('a'), 20);
    expect(await peer.ended().finally(() => clearInterval(trickle))).toBe('');
  });

  test('tells a peer over the connection cap 503', async () => {
    const { port } = await http({ max_connections: 1 });
    await dial(port);
    expect(statuses(await exchange(port, get('/')))).toEqual([503]);
  });

  test("keeps a line break out of a header, whether an author's or a peer's", async () => {
    await expect(http({}, always('', { headers: { X: 'a\r\nY: b' } }))).rejects.toThrow(/line break/);
    const { port } = await http({}, always('', { headers: { Location: '{{event.query.to}}' } }));
    const text = await exchange(port, get('/?to=a%0d%0aSet-Cookie:%20x'));
    expect([statuses(text), text.includes('Set-Cookie')]).toEqual([[503], false]);
  });

  test('carries UTF-8 in headers both ways', async () => {
    const headers = { 'Content-Disposition': 'inline; filename={{event.headers.name}}' };
    const text = await exchange(
      (await http({}, always('name [{{event.headers.name}}]', { headers }))).port,
      get('/', 'Name: é€\r\n'),
    );
    expect(text).toContain('filename=é€\r\n');
    expect(bodies(text)).toEqual(['[é€]']);
  });

  test("escapes a peer's text in a page, and never lets it make one", async () => {
    const page = rule('http_request', { path: '/page' }, respond('<p>{{event.query.q}}</p>'));
    const { url } = await http({}, page, always('{{event.query.q}}'));
    expect(await (await fetch(`${url}/page?q=<b>`)).text()).toBe('<p>&lt;b&gt;</p>');
    expect((await fetch(`${url}/?q=<b>`)).headers.get('content-type')).toBe('text/plain; charset=utf-8');
  });

  test('raises events only for requests that pass request_filter', async () => {
    const request_filter = [{ methods: ['get'], path: '/api/*', headers: { Accept: 'JSON', 'X-Key': true } }];
    const rig = await http({ request_filter, filtered_response: { status: 403 } }, always('ok'));
    const good = 'Accept: application/json\r\nX-Key: 1\r\n';
    const requests = [
      get('/api/a', good),
      get('/b', good),
      get('/api/a', 'X-Key: 1\r\n'),
      get('/api/a', good).replace('GET', 'PUT'),
    ];
    expect(statuses(await exchange(rig.port, requests.join('')))).toEqual([200, 403, 403, 403]);
    expect(rig.journal).toHaveLength(1);
  });

  test('sends default_response when nothing answers', async () => {
    const response = await fetch((await http({ default_response: { status: 418, body: { tea: true } } })).url);
    expect([response.status, await response.json()]).toEqual([418, { tea: true }]);
  });
});

describe('the client', () => {
  const request = (path) => ({ type: 'send_http_request', path });
  const address = async (server) => `127.0.0.1:${await listen(server)}`;

  async function fetchAll(remote_addr, paths, startup_params = {}) {
    const rig = testEngine();
    const client = await rig.connect({ protocol: 'http', remote_addr, steps: paths.map(request), startup_params });
    return client.failure?.message ?? rig.printed();
  }

  test("adds each path to the address's own, and keeps default headers from other origins", async () => {
    const reflect = () => createServer(({ url, headers }, response) => response.end(`${url} ${headers['x-key']}`));
    const [home, away] = [await address(reflect()), await address(reflect())];
    const paths = ['/a\r\nX: y', `http://${away}/b`];
    expect(await fetchAll(`http://${home}/v1/`, paths, { default_headers: { 'X-Key': 'k' } })).toBe(
      '/v1/a%0D%0AX:%20y k\n/b undefined\n',
    );
  });

  test.for([
    ['a body over the cap', 'HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\nhello world', /max_body_bytes/],
    ['a body that is cut short', 'HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf', /before the body was whole/],
    ['a reply that is not HTTP', 'SSH-2.0-other\r\n', /Expected HTTP/],
  ])('fails on %s', async ([, reply, problem]) => {
    const server = createTcpServer((socket) => socket.once('data', () => socket.end(reply)));
    expect(await fetchAll(await address(server), ['/'], { max_body_bytes: 10 })).toMatch(problem);
  });

  test('gives up on a silent server', async () => {
    expect(await fetchAll(await address(createTcpServer()), ['/'], { reply_timeout_secs: 0.1 })).toMatch(
      /reply_timeout_secs/,
    );
  });

  test('follows a URL from a server to another host only when it is in allow_targets', async () => {
    const away = await listen(createServer((_, response) => response.end('reached')));
    const home = await address(createServer((_, response) => response.end(`http://localhost:${away}/`)));
    const event_handlers = [rule('http_response_received', { path: '/start' }, request('{{event.body}}'))];
    for (const allow_targets of [[], ['localhost']]) {
      const rig = testEngine();
      await rig.connect({
        protocol: 'http',
        remote_addr: home,
        steps: [request('/start')],
        event_handlers,
        allow_targets,
      });
      expect(rig.printed().includes('reached')).toBe(allow_targets.length > 0);
      expect(JSON.stringify(rig.journal).includes('allow_targets')).toBe(allow_targets.length === 0);
    }
  });
});
