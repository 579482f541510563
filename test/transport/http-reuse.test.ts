import { Duplex } from 'node:stream';
import { expect, test } from 'vitest';
import { HttpOrigin } from '../../src/transport/http-client.ts';

/** A server that answers each request, and whose socket says that a write is done as `settle` lets it. */
function origin(settle) {
  const sockets = [];
  const dial = async () => {
    const socket = new Duplex({
      read() {},
      write(chunk, _encoding, done) {
        const [, path] = /^GET (\S+)/.exec(chunk) ?? [];
        if (!path) return done();
        setImmediate(() => {
          socket.push(`HTTP/1.1 200 OK\r\nContent-Length: ${path.length}\r\n\r\n${path}`);
          settle(done);
        });
      },
    });
    sockets.push(socket);
    return socket;
  };
  const client = new HttpOrigin(dial, { timeoutMs: 20_000, maxBodyBytes: 100 });
  const get = async (path) =>
    String((await client.send({ method: 'GET', path, headers: {}, body: Buffer.alloc(0) })).body);
  return { get, sockets };
}

test('a response that overtakes the end of its own request does not cost the next one', async () => {
  const { get } = origin(setImmediate);
  expect([await get('/a'), await get('/b'), await get('/c')]).toEqual(['/a', '/b', '/c']);
});

test('a connection whose last write never ends is not used again', async () => {
  const { get, sockets } = origin(() => {});
  expect([await get('/a'), await get('/b')]).toEqual(['/a', '/b']);
  expect(sockets.map(({ destroyed }) => destroyed)).toEqual([true, false]);
});
