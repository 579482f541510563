import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { start } from '../support/programs.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, daemon, eventsOf } from './peers.ts';

const reply = (data) => ({ type: 'send_udp_response', data });

test.for([
  ['nc', '127.0.0.1', (port) => ['-u', '127.0.0.1', `${port}`]],
  ['nc', '::1', (port) => ['-u', '::1', `${port}`]],
  ['socat', '127.0.0.1', (port) => ['-', `UDP4:127.0.0.1:${port}`]],
  ['socat', '::1', (port) => ['-', `UDP6:[::1]:${port}`]],
])('the server gives %s on %s several replies, and a binary echo', async ([command, host, args]) => {
  const event_handlers = [
    rule('udp_datagram_received', { text: 'PING' }, reply('one\n'), reply('two\n')),
    rule('udp_datagram_received', undefined, reply('{{event.data}}')),
  ];
  const { port } = await serve({ protocol: 'udp', host, event_handlers });
  const peer = start(command, args(port));
  peer.child.stdin.write('PING\n');
  await until(() => peer.stdout() === 'one\ntwo\n');
  peer.child.stdin.write(ALL_BYTES);
  await until(() => peer.stdout().length >= 8 + 256);
  peer.child.kill();
  expect((await peer.exited).bytes.subarray(8)).toEqual(ALL_BYTES);
});

test.for([
  ['UDP4', '127.0.0.1'],
  ['UDP6', '[::1]'],
])('the client exchanges text and binary data with socat over %s', async ([family, host]) => {
  const port = await freePort();
  await daemon('socat', ['-d', '-d', `${family}-LISTEN:${port},bind=${host}`, 'PIPE'], 'listening on');
  const rig = testEngine();
  const steps = [
    { type: 'send_udp_datagram', data: 'hello' },
    { type: 'send_udp_datagram', data_hex: '00ff' },
  ];
  await rig.connect({
    protocol: 'udp',
    remote_addr: `${host}:${port}`,
    steps,
    startup_params: { reply_timeout_secs: 30 },
  });
  expect(rig.printed()).toBe('hello\n00ff\n');
  expect(eventsOf(rig, 'udp_datagram_received')).toMatchObject([
    { data: 'hello', source_addr: `${host}:${port}` },
    { data: '00ff', encoding: 'hex', data_length: 2 },
  ]);
});
