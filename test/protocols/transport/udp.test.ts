import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { datagrams } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';
import { slowModel } from '../slow-model.ts';

const RECEIVED = 'udp_datagram_received';
const reply = (data) => ({ type: 'send_udp_response', data });
const udp = (fields, ...event_handlers) => serve({ protocol: 'udp', event_handlers, ...fields });

test.for([0, 3, 8000])('send_data echoes a binary datagram of %i bytes', async (length) => {
  const { port } = await udp({}, rule(RECEIVED, undefined, { type: 'send_data', data: '{{event.data}}' }));
  const bytes = Buffer.alloc(length, 0xfe);
  expect(await (await datagrams(port)).ask(bytes)).toEqual(bytes);
});

test('ignore_datagram sends nothing', async () => {
  const ignore = rule(RECEIVED, { text: 'quiet' }, { type: 'ignore_datagram' });
  const rig = await udp({}, ignore, rule(RECEIVED, undefined, reply('{{event.data_preview}}')));
  const peer = await datagrams(rig.port);
  await peer.send('quiet');
  expect(String(await peer.ask('loud'))).toBe('loud');
  expect(rig.journal.map(({ decision }) => decision)).toEqual(['silent', 'answered']);
});

test('refuses a reply that no datagram can hold', async () => {
  await expect(udp({}, rule(RECEIVED, undefined, reply('a'.repeat(65_508))))).rejects.toThrow(/over 65507 bytes/);
});

test("answers one source in order, without holding up another's", async () => {
  const model = await slowModel(reply('late'));
  const event_handlers = [rule(RECEIVED, { text: 'ping' }, reply('pong'))];
  const { port } = await serve({ protocol: 'udp', instruction: 'Chat', event_handlers }, model);
  const [first, second] = [await datagrams(port), await datagrams(port)];
  await first.send('question');
  await first.send('ping');
  expect(String(await second.ask('ping'))).toBe('pong');
  model.release();
  await until(() => first.received.length === 2);
  expect(first.received.map(String)).toEqual(['late', 'pong']);
});

test('sends to an address that a peer names only when it is in allow_targets', async () => {
  const [allowed, other] = [await datagrams(0), await datagrams(0)];
  const relay = rule(RECEIVED, undefined, { type: 'send_to_address', address: '{{event.data}}', data: 'relayed' });
  const rig = await udp({ allow_targets: [`127.0.0.1:${allowed.port}`] }, relay);
  const peer = await datagrams(rig.port);
  await peer.send(`127.0.0.1:${other.port}`);
  await peer.send(`127.0.0.1:${allowed.port}`);
  await until(() => allowed.received.length > 0);
  expect(rig.journal).toMatchObject([{ error: expect.stringContaining('allow_targets') }, { decision: 'answered' }]);
  expect([allowed.received.map(String), other.received]).toEqual([['relayed'], []]);
});

test('the client sends one datagram elsewhere, and then changes its target', async () => {
  const answering = async (text) => `127.0.0.1:${(await udp({}, rule(RECEIVED, undefined, reply(text)))).port}`;
  const [home, away] = [await answering('home'), await answering('away')];
  const send = { type: 'send_udp_datagram', data_hex: '00' };
  const rig = testEngine();
  const steps = [{ ...send, target_addr: away }, send, { type: 'change_target', new_target: away }, send];
  await rig.connect({ protocol: 'udp', remote_addr: home, steps: [...steps, { type: 'close_socket' }] });
  expect(rig.printed()).toBe('away\nhome\naway\n');
});
