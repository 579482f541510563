import { once } from 'node:events';
import { createServer } from 'node:http';
import { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainRequest } from '../../src/transport/http-direct.ts';
import { rule, script, serve } from '../support/engine.ts';
import { dial } from '../support/sockets.ts';

async function readByNode(bytes) {
  const server = createServer({ requireHostHeader: false });
  const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
  const refused = once(server, 'clientError').then(([error]) => Promise.reject(error));
  server.emit('connection', socket);
  socket.push(bytes);
  const [request] = await Promise.race([once(server, 'request'), refused]);
  const { method, url, headers } = request;
  return { method, url, headers: { ...headers }, body: await buffer(request) };
}

test('a request that the short way takes is valid to node:http, and reads the same there', async () => {
  const noise = fc.string({ unit: fc.constantFrom(...'a/?#%: \t\r\n\0\x7f\xe9"<>\\{|^0,'), maxLength: 3 });
  const mostly = (...usual) => fc.oneof({ arbitrary: fc.constantFrom(...usual), weight: 12 }, noise);
  const name = mostly(
    'Host',
    'host',
    'X-A',
    'Cookie',
    'Content-Length',
    'Connection',
    'Transfer-Encoding',
    'Set-Cookie',
    '__proto__',
    'constructor',
    'Accept',
  );
  const header = fc.tuple(
    name,
    mostly(': ', ':'),
    mostly('2', '0', '02', 'keep-alive', 'close', 'chunked', ' a b ', ''),
    mostly('\r\n'),
  );
  const line = fc.tuple(
    mostly('GET /', 'POST /a?b=', 'HEAD /', 'get /'),
    noise,
    mostly(' HTTP/1.1\r\n', ' HTTP/1.0\r\n'),
  );
  const requests = fc.sample(fc.tuple(line, fc.array(header, { maxLength: 3 }), mostly('\r\n', '\r\nhi')), {
    seed: 1,
    numRuns: 20_000,
  });
  let taken = 0;
  for (const parts of requests) {
    const bytes = Buffer.from(parts.flat(2).join(''), 'latin1');
    const direct = plainRequest(bytes, 1000);
    if (direct) expect(await readByNode(bytes), JSON.stringify(bytes.toString('latin1'))).toEqual(direct);
    if (direct) taken++;
  }
  expect(taken).toBeGreaterThan(200);
});

test.for([
  ['a plain response', { status: 201, body: 'é', headers: { 'X-A': 'ü' } }, 'GET'],
  ['a response to HEAD', { status: 200, body: 'text' }, 'HEAD'],
  ['no content', { status: 204, body: 'text' }, 'GET'],
  ['a repeated header', { status: 200, headers: { 'Set-Cookie': ['a=1', 'b=2'] } }, 'GET'],
  ['an unknown status', { status: 299, headers: { Date: 'never' } }, 'GET'],
  ['a large body', { status: 200, body: 'x'.repeat(300_000) }, 'GET'],
])('%s is the same both ways, also after a half-close', async ([, fields, method]) => {
  const action = { type: 'send_http_response', ...fields };
  for (const handler of [
    rule('*', undefined, action),
    script('*', undefined, `const handle = () => [${JSON.stringify(action)}]`),
  ]) {
    const { port, journal } = await serve({ protocol: 'http', event_handlers: [handler] });
    const replies = [];
    // A repeated header is left to node:http.
    for (const headers of ['', 'A: 1\r\nA: 2\r\n']) {
      const peer = await dial(port);
      peer.socket.end(`${method} / HTTP/1.1\r\n${headers}\r\n`);
      replies.push((await peer.ended()).replace(/Date: .*GMT/, 'Date:'));
    }
    expect(replies[0]).toMatch(new RegExp(`^HTTP/1.1 ${fields.status} `));
    expect(replies[0]).toBe(replies[1]);
    expect(journal).toHaveLength(2);
  }
});
