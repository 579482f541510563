import { once } from 'node:events';
import { connect, constants } from 'node:http2';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { targetOf } from '../../../src/kit/proxy/requests.ts';
import { isAllowed } from '../../../src/transport/address.ts';
import { rule, script, serve } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const answer = (path, action) => rule('http_request', { path }, action);
const OK = answer('/ok', { type: 'send_http_response', status: 200, body: 'ok' });

function session(url) {
  const client = connect(url).on('error', () => {});
  onTestFinished(() => client.destroy());
  return (path, headers) => client.request({ ':path': path, ...headers }).on('error', () => {});
}
const closed = (stream) => new Promise((resolve) => stream.on('close', resolve));

describe('HTTP/2', () => {
  test('a reset cancels that question alone', async () => {
    const ollama = await fakeOllama(() => new Promise(() => {}));
    const rig = await serve({ protocol: 'http2', instruction: 'Be slow', event_handlers: [OK] }, { ollama });
    const request = session(rig.url);
    const slow = request('/slow');
    await until(() => ollama.requests.length > 0);
    slow.close(constants.NGHTTP2_CANCEL);
    await until(() => rig.journal[0]?.decision === 'cancelled');
    expect(await text(request('/ok'))).toBe('ok');
    expect(rig.server.peers.size).toBe(1);
  });

  test('a body that is cut off by a reset is no event', async () => {
    const rig = await serve({ protocol: 'http2', event_handlers: [OK] });
    const request = session(rig.url);
    const upload = request('/half', { ':method': 'POST' });
    await new Promise((resolve) => upload.write('half', resolve));
    upload.destroy(new Error('given up'));
    expect(await text(request('/ok'))).toBe('ok');
    expect(rig.journal.map(({ data }) => data.path)).toEqual(['/ok']);
  });

  test('a stream whose body stalls, or whose reader does, is reset', async () => {
    const large = answer('/large', { type: 'send_http_response', status: 200, body: 'x'.repeat(2_000_000) });
    const rig = await serve({ protocol: 'http2', event_handlers: [large], startup_params: { idle_timeout_secs: 0.3 } });
    const request = session(rig.url);
    const [upload, download] = [request('/', { ':method': 'POST' }), request('/large').pause()];
    await until(() => upload.closed && download.closed);
    expect(rig.server.traffic.bytesWritten).toBeLessThan(1_000_000);
  });

  test('with http2 off, the preface is refused', async () => {
    const { url } = await serve({ protocol: 'http', startup_params: { http2: false } });
    const stream = session(url)('/');
    await closed(stream);
    expect(stream.rstCode).not.toBe(0);
  });

  test("a script that names NetGet's event is told that name", async () => {
    const code = "const handle = (type) => [{ type: 'send_http2_response', status: 200, body: type }]";
    const { url } = await serve({ protocol: 'http2', event_handlers: [script('http2_request', undefined, code)] });
    expect(await text(session(url)('/'))).toBe('http2_request');
  });
});

describe('a response that is kept open', () => {
  const open = answer('/tail', { type: 'send_http_stream', chunks: ['first '], keep_open: true });

  test('takes chunks for its path until it is ended', async () => {
    const rig = await serve({ protocol: 'http', event_handlers: [open] });
    const bodies = [(await fetch(`${rig.url}/tail`)).text()];
    const stream = session(rig.url)('/tail');
    await once(stream, 'response');
    bodies.push(text(stream));
    for (const action of [
      { type: 'send_http_chunk', data: 'second', path: '/tail' },
      { type: 'send_http_chunk', data: 'not this', path: '/other' },
      { type: 'end_http_stream' },
    ])
      await rig.apply({ type: 'broadcast', server_id: rig.id, action });
    expect(await Promise.all(bodies)).toEqual(['first second', 'first second']);
  });

  test('drops a peer that falls too far behind', async () => {
    const rig = await serve({ protocol: 'http', event_handlers: [open] });
    const peer = await dial(rig.port);
    peer.socket.write('GET /tail HTTP/1.1\r\n\r\n');
    await peer.hears('first');
    peer.socket.pause();
    const action = { type: 'send_http_chunk', data: 'x'.repeat(1_000_000) };
    for (let count = 0; count < 40; count++) await rig.apply({ type: 'broadcast', server_id: rig.id, action });
    peer.socket.resume();
    expect((await peer.ended()).length).toBeLessThan(30_000_000);
    expect(rig.lines.join()).toMatch(/bytes behind/);
  });

  test("a peer's line breaks cannot start an event or a field of their own", async () => {
    const echo = rule(
      'sse_stream_opened',
      undefined,
      { type: 'send_sse_event', data: '{{event.query.a}}' },
      { type: 'close_sse_stream' },
    );
    const { url } = await serve({ protocol: 'sse', event_handlers: [echo] });
    expect(await (await fetch(`${url}/?a=x%0D%0Devent:y`)).text()).toBe('data: x\ndata: \ndata: event:y\n\n');
  });
});

describe('WebSocket', () => {
  const HANDSHAKE =
    'GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n';

  // Every mask is zero.
  test.for([
    ['an unmasked frame', '8101 61', 1002],
    ['a reserved bit', 'c181 00000000 61', 1002],
    ['an unknown opcode', '8380 00000000', 1002],
    ['a continuation of nothing', '8080 00000000', 1002],
    ['a message inside another', '0180 00000000 8180 00000000', 1002],
    ['a split ping', '0980 00000000', 1002],
    ['a close code that is not for the wire', '8882 00000000 03ed', 1002],
    ['text that is not UTF-8', '8181 00000000 ff', 1007],
    ['a length of 2^63', '82ff 8000000000000000', 1009],
    ['fragments that add up to too much', `02e0 00000000 ${'00'.repeat(96)} 80e0`, 1009],
    ['a close of 4000', '8882 00000000 0fa0', 4000],
  ])('%s is answered with a close', async ([, hex, code]) => {
    const peer = await dial((await serve({ protocol: 'websocket', startup_params: { max_message_size: 100 } })).port);
    peer.socket.write(Buffer.concat([Buffer.from(HANDSHAKE), Buffer.from(hex.replaceAll(' ', ''), 'hex')]));
    // The key and its answer are those of RFC 6455, 1.3.
    expect(await peer.ended()).toContain('Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=');
    expect([...peer.bytes().subarray(-4)]).toEqual([0x88, 2, code >> 8, code & 0xff]);
  });

  test.for([
    ['GET / HTTP/1.1\r\nConnection: close\r\n\r\n', 426],
    [HANDSHAKE.replace('13', '8'), 426],
    [HANDSHAKE.replace('dGhl', ''), 400],
    [HANDSHAKE.replace('/ ', '/other '), 404],
  ])('%j is refused with %i', async ([request, status]) => {
    const peer = await dial((await serve({ protocol: 'websocket', startup_params: { path: '/' } })).port);
    peer.socket.write(request);
    expect(await peer.ended()).toMatch(`HTTP/1.1 ${status} `);
  });

  test("NetGet's push reaches the connection that it names, and the others hear of a peer that leaves", async () => {
    const code =
      "const handle = (type, event) => [{ type: 'push_websocket_text', connection_id: 'conn-' + event.text, text: 'psst' }]";
    const leaving = rule('websocket_close', undefined, {
      type: 'broadcast_websocket_text',
      text: 'left {{event.code}}',
    });
    const rig = await serve({
      protocol: 'websocket',
      event_handlers: [script('websocket_text_message', undefined, code), leaving],
    });
    const peers = [await dial(rig.port), await dial(rig.port)];
    for (const peer of peers) await (peer.socket.write(HANDSHAKE) && peer.hears('\r\n\r\n'));
    const id = String([...rig.server.peers.keys()][1]);
    peers[0].socket.write(Buffer.concat([Buffer.of(0x81, 0x80 + id.length, 0, 0, 0, 0), Buffer.from(id)]));
    await peers[1].hears('psst');
    peers[1].socket.destroy();
    expect(await peers[0].hears('left 1006')).not.toContain('psst');
  });
});

describe("a proxy's targets", () => {
  test.for([
    ['EXAMPLE.test.:80', 'example.test'],
    ['0x7f.1:80', '127.0.0.1'],
    ['2130706433:80', '127.0.0.1'],
    ['[::ffff:127.0.0.1]:80', '127.0.0.1'],
    ['[0:0:0:0:0:0:0:1]:80', '::1'],
    ['http://a.test@b.test/', undefined],
    ['1.2.3.999:80', undefined],
  ])('%s is the host %s', ([given, host]) => expect(targetOf(given)?.host).toBe(host));

  test.for([
    ['a.test', 'a.test', true],
    ['a.test:81', 'a.test', false],
    ['a.test', 'b.a.test', false],
    ['*.a.test', 'c.b.a.test', true],
    ['*.a.test', 'a.test', false],
    ['*.a.test', 'nota.test', false],
    ['*.0.0.1', '127.0.0.1', false],
    ['*:80', '::1', true],
    ['*:81', 'a.test', false],
  ])('whether %s allows %s on port 80', ([entry, host, allows]) =>
    expect(isAllowed({ host, port: 80 }, [entry])).toBe(allows),
  );
});
