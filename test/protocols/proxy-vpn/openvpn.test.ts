import { expect, test } from 'vitest';
import { tls1Prf } from '../../../src/protocols/proxy-vpn/openvpn/data-channel.ts';
import { rule, script, serve } from '../../support/engine.ts';
import { datagrams } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';
import { forged, relay } from './relay.ts';

const ping = (rig, startup_params = {}, remote_addr = `127.0.0.1:${rig.port}`) =>
  rig.connect({ protocol: 'openvpn', remote_addr, startup_params, steps: [{ type: 'send_ping' }] });
const RESET = Buffer.from('3801020304050607080000000000', 'hex');

test('the PRF gives the published TLS 1.0 vector', () => {
  const made = tls1Prf(Buffer.alloc(48, 0xab), 'PRF Testvector', Buffer.alloc(64, 0xcd), 104);
  expect(made.subarray(0, 16).toString('hex')).toBe('d3d4d1e349b5d515044666d51de32bab');
});

test('lost control packets are sent again', async () => {
  const rig = await serve({ protocol: 'openvpn' });
  const counts = [0, 0];
  const loses = (packet, isFromServer) => packet[0] >> 3 === 4 && ++counts[Number(isFromServer)] === 1;
  await ping(rig, {}, (await relay(rig.port, (...seen) => !loses(...seen))).remote_addr);
  expect(rig.printed()).toContain('Reply from 10.8.0.1');
});

test('replays and forgeries are counted, and a forged reset leaves the session as it is', async () => {
  const rig = await serve({ protocol: 'openvpn' });
  const { remote_addr, sent, inject } = await relay(rig.port);
  const client = await ping(rig, {}, remote_addr);
  const data = sent.findLast((packet) => packet[0] >> 3 === 9);
  for (const packet of [RESET, data, forged(data)]) inject(packet);
  await until(() => rig.server.malformed === 2);
  await client.send({ type: 'send_ping' });
  expect(rig.printed()).toContain('seq=2 time');
  expect(rig.journal.filter(({ event }) => event === 'tunnel_ping')).toHaveLength(2);
});

test('resets from many sources push out no client', async () => {
  const rig = await serve({ protocol: 'openvpn', startup_params: { max_connections: 2 } });
  const client = await ping(rig);
  for (let count = 0; count < 5; count++) expect(await (await datagrams(rig.port)).ask(RESET)).toHaveLength(26);
  await client.send({ type: 'send_ping' });
  expect(rig.printed()).toContain('seq=2 time');
});

test('both transports share the addresses, which outlast an update and come back', async () => {
  const rig = await serve({ protocol: 'openvpn', startup_params: { network: '10.7.0.0/30' } });
  const first = await ping(rig);
  await rig.apply({ type: 'update_server', server_id: rig.id, initial_memory: 'other' });
  await expect(ping(rig, { transport: 'tcp' })).rejects.toThrow('no address is free');
  await first.close();
  await until(() => ping(rig, { transport: 'tcp' }).catch(() => false));
  expect(rig.printed().match(/Reply from 10.7.0.1/g)).toHaveLength(2);
});

test('a login that a handler fails on, or refuses at a renegotiation, is AUTH_FAILED', async () => {
  const rig = await serve({
    protocol: 'openvpn',
    event_handlers: [
      { ...rule('openvpn_login', { username: 'ada' }, { type: 'accept_login' }), times: 1 },
      script('openvpn_login', { username: 'bob' }, 'function handle() { throw new Error("broken"); }'),
    ],
  });
  await expect(ping(rig, { username: 'bob' })).rejects.toThrow('AUTH_FAILED');
  const client = await ping(rig, { username: 'ada', renegotiate_secs: 0.5 });
  expect((await until(() => client.failure)).message).toContain('AUTH_FAILED');
});

test('a server that stops tells its clients', async () => {
  const rig = await serve({ protocol: 'openvpn' });
  const client = await ping(rig);
  await rig.server.close();
  await until(() => client.closed);
  expect(client.failure).toBeUndefined();
});
