// The relay has no client of ours, so this file also does what the shared suites do for other servers.
import { once } from 'node:events';
import { connect } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { exampleActions } from '../../../src/manual/protocol-page.ts';
import about from '../../../src/protocols/proxy-vpn/tor_relay/about.ts';
import { answerFast, answerNtor } from '../../../src/protocols/proxy-vpn/tor_relay/handshakes.ts';
import { x25519Key } from '../../../src/protocols/proxy-vpn/tor_relay/identity.ts';
import { OnionLayer } from '../../../src/protocols/proxy-vpn/tor_relay/onion-layer.ts';
import {
  BODY_BYTES,
  CELL,
  DESTROY_REASON,
  END_REASON,
  provenSendme,
} from '../../../src/protocols/proxy-vpn/tor_relay/packets.ts';
import { Connection } from '../../../src/transport/connection.ts';
import { u32 } from '../../../src/wire/layout.ts';
import { garbage, openStream } from '../../conformance/addresses.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { until } from '../../support/waiting.ts';

const hex = (text) => Buffer.from(text, 'hex');
const VERSIONS = hex('00000700020004');
const [fixed, invented, throughSocks] = about.examples;
const relay = (fields, options) => serve({ ...exampleActions('tor_relay', fixed, 0)[0], ...fields }, options);
const cell = (id, command, body = Buffer.alloc(0)) =>
  Buffer.concat([u32.build(id), Buffer.of(command), body], 5 + BODY_BYTES);

/** The log drops lines in a flood, so this listens before it. */
function watchForBugs({ server }) {
  const warn = vi.spyOn(server, 'warn');
  return () => warn.mock.calls.flat().filter((line) => line.includes('the connection failed'));
}

/** A link with one CREATE_FAST circuit. */
async function circuitTo({ port }) {
  const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'secureConnect');
  const link = new Connection(socket);
  const ours = garbage('key', 20);
  link.write(Buffer.concat([VERSIONS, cell(0, CELL.NETINFO), cell(1, CELL.CREATE_FAST, ours)]));
  for (const head of [3, 5, 5]) {
    await link.readExactly(head);
    await link.readFrame({ lengthBytes: 2, maxBytes: 0xffff });
  }
  const readCell = () => link.readExactly(5 + BODY_BYTES);
  await readCell();
  const { keys } = answerFast(ours, (await readCell()).subarray(5, 25));
  const [forward, backward] = [new OnionLayer(keys, 'forward'), new OnionLayer(keys, 'backward')];
  const send = (command, stream, data = '') => {
    const bytes = cell(1, CELL.RELAY, forward.seal({ command, stream, data: Buffer.from(data) }));
    link.write(bytes);
    return bytes;
  };
  const next = async () => backward.open((await readCell()).subarray(5));
  const request = (path) => [send('BEGIN_DIR', 1), send('DATA', 1, `GET ${path} HTTP/1.0\r\n\r\n`)];
  async function get(path) {
    request(path);
    let text = '';
    for (let message = await next(); message.command !== 'END'; message = await next()) text += message.data;
    return text;
  }
  const ended = async () => {
    while (await link.read());
  };
  return { link, forward, backward, readCell, send, next, request, get, ended };
}

test("answers Tor's ntor test vector, and no request for another key", () => {
  const fingerprint = hex('69546f6c64596f7541626f75745374616972732e');
  const ntor = x25519Key(hex('4820544f4c4420594f5520444f474954204b454550532048415050454e494e47'));
  const ephemeral = x25519Key(hex('70686520737175697272656c2e2e2e2e2e2e2e2e686173206869732067616d65'));
  const onionKey = hex('ccbc8541904d18af08753eae967874749e6149f873de937f57f8fd903a21c471');
  const request = Buffer.concat([
    fingerprint,
    onionKey,
    hex('e65dfdbef8b2635837fe2cebc086a8096eae3213e6830dc407516083d412b078'),
  ]);
  const { reply, keys } = answerNtor(request, { fingerprint, ntor }, ephemeral);
  expect(reply.toString('hex', 32)).toBe('1cbdf68b89923e1f85e8e18ee6e805ea333fe4849c790ffd2670bd80fec95cc8');
  expect(keys.toString('hex', 40)).toBe('f19d932a667dae1afbf2e336e6910e7822223e763afad0a13342157969dc6b79');
  expect(answerNtor(request, { fingerprint, ntor: ephemeral })).toBeUndefined();
  expect(() => answerNtor(request.fill(0, 52), { fingerprint, ntor })).toThrow('low order');
});

test('answers streams from its rules, refuses other hosts, and extends no circuit', async () => {
  const rig = await relay();
  const { get, send, next, readCell } = await circuitTo(rig);
  expect(await get('/tor/alpha.z')).toMatch(/^HTTP\/1.0 200 OK\r\n.*\r\n\r\nfirst text$/s);
  expect(await get('/tor/other')).toMatch(/^HTTP\/1.0 404/);
  send('BEGIN', 2, 'Beta.test:80\0');
  send('DATA', 2, 'hello');
  expect([(await next()).command, String((await next()).data)]).toEqual(['CONNECTED', 'second text']);
  for (const [command, data] of [
    ['BEGIN', `127.0.0.1:${rig.port}\0`],
    ['RESOLVE', 'beta.test\0'],
  ]) {
    send(command, 3, data);
    expect(await next()).toEqual({ command: 'END', stream: 3, data: Buffer.of(END_REASON.EXITPOLICY) });
  }
  send('EXTEND2', 0);
  expect(await readCell()).toEqual(cell(1, CELL.DESTROY, Buffer.of(DESTROY_REASON.CONNECTFAILED)));
  expect(rig.server.peers.size).toBe(1);
});

test("stops at the stream's window and at the circuit's, and goes on after each SENDME", async () => {
  const body = 'x'.repeat(498 * 1200);
  const rig = await relay({
    event_handlers: [rule('tor_directory_request', undefined, { type: 'send_directory_response', body })],
  });
  const { request, send, next, backward } = await circuitTo(rig);
  const proofs = [];
  async function expectOnly(cells) {
    for (let count = 1; count <= cells; count++) {
      expect((await next()).command).toBe('DATA');
      if (count % 100 === 0) proofs.push(backward.latest);
    }
    send('RESOLVE', 9);
    expect(await next()).toMatchObject({ command: 'END', stream: 9 });
  }
  request('/big');
  await next();
  await expectOnly(500);
  for (let count = 0; count < 10; count++) send('SENDME', 1);
  await expectOnly(500);
  for (let count = 0; count < 10; count++) send('SENDME', 1);
  await expectOnly(0);
  send('SENDME', 0, provenSendme.build({ digest: proofs[0] }));
  await expectOnly(100);
  send('SENDME', 0, provenSendme.build({ digest: proofs[0] }));
  await until(() => rig.server.malformed === 1);
});

test('acknowledges what it is sent, with the digest of the hundredth cell', async () => {
  const event_handlers = [
    rule('tor_stream_request', undefined, { type: 'accept_stream' }),
    rule('tor_stream_data', undefined, { type: 'wait_for_more' }),
  ];
  const { send, next, forward } = await circuitTo(await relay({ event_handlers }));
  send('BEGIN', 1, 'beta.test:80\0');
  await next();
  for (let count = 0; count < 100; count++) send('DATA', 1, 'x');
  const heard = [await next(), await next(), await next()].sort((one, other) => one.stream - other.stream);
  const forStream = { command: 'SENDME', stream: 1, data: Buffer.alloc(0) };
  expect(heard).toEqual([
    { command: 'SENDME', stream: 0, data: provenSendme.build({ digest: forward.latest }) },
    forStream,
    forStream,
  ]);
});

test('garbage, in the open or inside a circuit, and a replayed cell each cost one link', async () => {
  const rig = await relay();
  const bugs = watchForBugs(rig);
  const replayer = await circuitTo(rig);
  replayer.link.write(replayer.send('BEGIN_DIR', 1));
  await replayer.ended();
  expect(rig.server.malformed).toBe(1);
  const greeting = Buffer.concat([VERSIONS, cell(0, CELL.NETINFO)]);
  for (let seed = 0; seed < 30; seed++) {
    const bytes = garbage(seed, 1 + seed * 97);
    const peer = await openStream(rig.server.address, seed % 3 > 0);
    peer.socket.end(seed % 3 === 2 ? Buffer.concat([greeting, cell(1, CELL.CREATE2, bytes), bytes]) : bytes);
    await peer.ended();
    const { send, link, ended } = await circuitTo(rig);
    send('BEGIN_DIR', 1);
    send('DATA', 1, garbage(seed, 498));
    send(seed % 16, seed % 3, bytes.subarray(0, 498));
    link.socket.end();
    await ended();
  }
  expect(await (await circuitTo(rig)).get('/tor/alpha')).toContain('first text');
  expect(bugs()).toEqual([]);
});

test('caps streams, circuits and links', async () => {
  const rig = await relay({ startup_params: { max_connections: 1 } });
  const { send, next, link, readCell } = await circuitTo(rig);
  await (await openStream(rig.server.address)).ended();
  expect(rig.lines.join()).toContain('max_connections');
  for (let id = 1; id <= 17; id++) send('BEGIN_DIR', id);
  for (let id = 1; id <= 16; id++) expect((await next()).command).toBe('CONNECTED');
  expect(await next()).toEqual({ command: 'END', stream: 17, data: Buffer.of(END_REASON.RESOURCELIMIT) });
  for (let id = 2; id <= 65; id++) link.write(cell(id, CELL.CREATE_FAST));
  for (let id = 2; id <= 64; id++) expect((await readCell())[4]).toBe(CELL.CREATED_FAST);
  expect(await readCell()).toEqual(cell(65, CELL.DESTROY, Buffer.of(DESTROY_REASON.RESOURCELIMIT)));
});

test('forgets a silent peer, before TLS and after it', async () => {
  const rig = await relay({ startup_params: { first_byte_timeout_secs: 2 } });
  await Promise.all([false, true].map(async (secure) => (await openStream(rig.server.address, secure)).ended()));
  await until(() => rig.server.peers.size === 0);
  expect(rig.server.closed).toBe(false);
});

test('a model answers with no key in its prompt, its failure is a refusal, and a stop cancels its question', async () => {
  let reply = { actions: [{ type: 'send_directory_response', body: 'a spell' }] };
  const ollama = await fakeOllama(() => reply);
  const rig = await serve(exampleActions('tor_relay', invented, 0)[0], { ollama });
  const bugs = watchForBugs(rig);
  const { get, send, next, request, ended } = await circuitTo(rig);
  expect(await get('/tor/server/authority')).toMatch(/\r\n\r\nrouter Unnamed 127.0.0.1 /);
  expect(await get('/tor/alpha')).toContain('a spell');
  reply = { actions: [{ type: 'no_such_action' }] };
  expect(await get('/tor/beta')).toMatch(/^HTTP\/1.0 503 .*\r\n\r\n$/s);
  send('BEGIN', 2, 'beta.test:80\0');
  expect(await next()).toEqual({ command: 'END', stream: 2, data: Buffer.of(END_REASON.INTERNAL) });
  const asked = ollama.requests.length;
  reply = new Promise(() => {});
  request('/tor/gamma');
  await until(() => ollama.requests.length > asked);
  await rig.server.close();
  await ended();
  expect(rig.journal.map(({ decision }) => decision)).toContain('cancelled');
  expect(JSON.stringify([ollama.requests, rig.journal, rig.lines])).not.toMatch(/[\da-z+]{40}|"Buffer"|PRIVATE/i);
  expect([rig.server.peers.size, bugs()]).toEqual([0, []]);
  expect((await rig.serve({ protocol: 'tor_relay', port: rig.port })).port).toBe(rig.port);
});

test("runs the client's example", async () => {
  const rig = testEngine();
  const { port } = await rig.serve(exampleActions('tor_relay', throughSocks, 0)[0]);
  await rig.connect(exampleActions('tor_relay', throughSocks, port)[1]);
  expect(rig.printed()).toBe(throughSocks.prints);
});
