import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { dial, listen } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';
import { slowModel } from '../slow-model.ts';

const RECEIVED = 'tcp_data_received';
const send = (data, encoding) => ({ type: 'send_tcp_data', data, ...(encoding && { encoding }) });
const tcp = (...event_handlers) => serve({ protocol: 'tcp', event_handlers });
const decisions = (rig) => rig.journal.filter(({ event }) => event === RECEIVED).map(({ decision }) => decision);

async function asking() {
  const model = await slowModel(send('late'));
  const event_handlers = [rule(RECEIVED, { text: 'ping' }, send('pong'))];
  const fields = { protocol: 'tcp', instruction: 'Chat', event_handlers, startup_params: { idle_timeout_secs: 0.2 } };
  const rig = await serve(fields, model);
  const peer = await dial(rig.port);
  peer.socket.write('question');
  await model.asked();
  return { rig, peer, release: model.release };
}

test("takes NetGet's action names", async () => {
  const actions = [{ type: 'send_data', data: 'a' }, { type: 'send_tcp_data', data_hex: '62' }, send('Yw==', 'base64')];
  const peer = await dial((await tcp(rule(RECEIVED, undefined, ...actions, { type: 'close_this_connection' }))).port);
  peer.socket.write('x');
  expect(await peer.ended()).toBe('abc');
});

test.for(['00ff80', '636166', 'c3', '61e282'])('echoes the bytes %s unchanged', async (hex) => {
  const peer = await dial((await tcp(rule(RECEIVED, undefined, send('{{event.data}}')))).port);
  peer.socket.end(Buffer.from(hex, 'hex'));
  await peer.ended();
  expect(peer.bytes().toString('hex')).toBe(hex);
});

test('says how to mend bad hex', async () => {
  await expect(tcp(rule(RECEIVED, undefined, send('abc', 'hex')))).rejects.toThrow(/not hex\. Write two/);
});

test('wait_for_more gathers one message, and the next starts afresh', async () => {
  const rig = await tcp(
    rule(RECEIVED, { data: { $contains: ';' } }, send('[{{event.data}}]')),
    rule(RECEIVED, undefined, { type: 'wait_for_more' }),
  );
  const peer = await dial(rig.port);
  peer.socket.write('ab');
  await until(() => decisions(rig).length === 1);
  peer.socket.write('c;');
  await peer.hears(']');
  peer.socket.end('d;');
  expect(await peer.ended()).toBe('[abc;][d;]');
  expect(decisions(rig)).toEqual(['waiting', 'answered', 'answered']);
});

test('wait_for_more gathers no more than 1 MiB', async () => {
  const rig = await tcp(rule(RECEIVED, undefined, { type: 'wait_for_more' }));
  const peer = await dial(rig.port);
  peer.socket.write(Buffer.alloc(1024 * 1024 + 1, 'a'));
  await peer.ended();
  expect(JSON.stringify(rig.lines)).toContain('gathered over 1048576 bytes');
});

test('a half-close is still answered', async () => {
  const { peer, release } = await asking();
  await new Promise((resolve) => peer.socket.end(resolve));
  release();
  expect(await peer.ended()).toBe('late');
});

test('a reset cancels the question', async () => {
  const { rig, peer } = await asking();
  peer.socket.resetAndDestroy();
  await until(() => decisions(rig).length > 0);
  expect(decisions(rig)).toEqual(['cancelled']);
});

test('time spent answering is not idleness, and later input waits its turn', async () => {
  const { rig, peer, release } = await asking();
  peer.socket.write('ping');
  const idler = await dial(rig.port);
  idler.socket.write('ping');
  expect(await idler.ended()).toBe('pong');
  release();
  expect(await peer.ended()).toBe('latepong');
});

test('the client hears last words from a server that hangs up at once', async () => {
  const port = await listen(createServer((socket) => socket.end('go away')));
  const rig = testEngine();
  await rig.connect({ protocol: 'tcp', remote_addr: `127.0.0.1:${port}` });
  await until(() => rig.printed());
  expect(rig.printed()).toBe('go away');
});
