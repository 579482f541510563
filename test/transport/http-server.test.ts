import { PassThrough, Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { listenHttp } from '../../src/transport/http-server.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const request = (path, method = 'GET') => `${method} ${path} HTTP/1.1\r\nHost: a\r\n\r\n`;

async function serving(bodyFor, idleMs = 60_000) {
  const faults = [];
  const server = await listenHttp({
    address: { host: '127.0.0.1', port: 0 },
    limits: { maxConnections: 8, firstByteMs: 60_000, idleMs },
    maxBodyBytes: 1024,
    trouble() {},
    accept: () => ({
      respond: ({ url }) => ({ status: 200, headers: {}, body: bodyFor(url) }),
      fault: (error) => faults.push(error.message),
    }),
  });
  onTestFinished(() => server.stop());
  const send = async (text) => {
    const peer = await dial(server.address.port);
    peer.socket.write(text);
    return peer;
  };
  return { send, faults };
}

test("sends a stream in chunks as they come, and the stream's pauses are not the peer's idleness", async () => {
  const body = new PassThrough();
  const { send } = await serving((url) => (url === '/stream' ? body : Buffer.from('plain')), 200);
  const peer = await send(request('/stream') + request('/next'));
  body.write('one');
  await peer.hears('one');
  await (await send(request('/idle'))).ended();
  body.end('two');
  expect(await peer.ended()).toMatch(/chunked\r\n\r\n3\r\none\r\n3\r\ntwo\r\n0\r\n\r\nHTTP.*plain$/s);
});

test('stops pulling a stream for a peer that never reads, and drops that peer', async () => {
  let pulled = 0;
  let released = false;
  async function* endless() {
    try {
      for (;;) yield Buffer.alloc(1024 * 1024, pulled++);
    } finally {
      released = true;
    }
  }
  (await (await serving(endless, 200)).send(request('/'))).socket.pause();
  await until(() => released);
  expect(pulled).toBeLessThan(64);
});

test('stops answering a pipeline for a peer that never reads', async () => {
  let answered = 0;
  const { send } = await serving((url) =>
    url === '/large' ? Buffer.alloc(200_000, answered++) : Buffer.from('small'),
  );
  const peer = await send(request('/large').repeat(1000));
  peer.socket.pause();
  await until(() => answered > 0);
  await (await send(request('/'))).hears('small');
  expect(answered).toBeLessThan(500);
});

test('releases a stream that HEAD leaves unread', async () => {
  const body = Readable.from([Buffer.from('unread')]);
  const peer = await (await serving(() => body)).send(request('/', 'HEAD'));
  expect(await peer.hears('\r\n\r\n')).not.toContain('unread');
  await until(() => body.destroyed);
});

test('a stream that fails is reported, and does not look whole', async () => {
  const body = new PassThrough();
  const { send, faults } = await serving(() => body);
  const peer = await send(request('/'));
  body.write('half');
  await peer.hears('half');
  body.destroy(new Error('the disk is gone'));
  expect(await peer.ended()).toMatch(/half\r\n$/);
  expect(faults).toEqual(['the disk is gone']);
});
