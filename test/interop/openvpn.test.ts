import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandToTry } from '../../src/engine/announce.ts';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf, selfSigned } from './peers.ts';
import { askUdp } from './tunnels.ts';

const READY = 'Initialization Sequence Completed';

/** The arguments of a shell that runs the server's own "Try:" line. */
function tryLine(server, more, login = 'ada\nhunter22\n') {
  const file = join(scratch({ login }), 'login');
  return ['-c', `exec ${commandToTry(server).replace(/#.*/, '')} ${file} --verb 3 ${more} >&2`];
}

const openvpn = (host, server, more) => host.daemon('sh', tryLine(server, more), READY);

const open = (rig, startup_params, more) =>
  rig.serve({ protocol: 'openvpn', host: NEAR.ip, port: 1194, startup_params, ...more });

test('openvpn logs in over UDP, renegotiates, and is answered', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = testEngine({ capture });
  const { server } = await open(
    rig,
    { users: { ada: 'hunter22' }, network6: 'fd08::/64', routes: ['198.51.100.0/24'] },
    { event_handlers: [rule('tunnel_udp_received', undefined, { type: 'send_udp_reply', data: '{{event.peer}}' })] },
  );
  expect((await far.run('sh', tryLine(server, '', 'ada\nwrong\n'))).stderr).toContain('AUTH_FAILED');
  expect((await far.run('sh', tryLine(server, '--data-ciphers CHACHA20-POLY1305'))).stderr).toContain(
    'no shared cipher',
  );
  const client = await openvpn(far, server, '--reneg-sec 2 --explicit-exit-notify');
  for (const address of ['10.8.0.1', 'fd08::1', '198.51.100.9']) await far.sh(`ping -c1 -w20 -s 1301 ${address}`);
  expect(await askUdp(far, '10.8.0.1')).toBe('ada');
  await until(() => eventsOf(rig, 'openvpn_login').length >= 5);
  await far.sh('ping -c2 -i0.3 -w20 10.8.0.1');
  expect(eventsOf(rig, 'openvpn_client_connected')).toEqual([
    { username: 'ada', address: '10.8.0.2', cipher: 'AES-256-GCM' },
  ]);
  expect(client.stderr()).not.toMatch(/(?:TLS|AEAD Decrypt) error|Restart pause/i);
  await rig.engine.close();
  expect(JSON.stringify([rig.lines, rig.journal])).not.toContain('hunter22');
  const keys = await dissect(capture, `openvpn && ip.src == ${NEAR.ip}`, 'openvpn.opcode', 'openvpn.keyid');
  expect(keys.some(([opcode, key]) => Number(opcode) === 9 && Number(key) > 0)).toBe(true);
});

test('openvpn works over TCP with our own certificate, and follows our renegotiation and keep-alives', async () => {
  const { far } = await lab();
  const [rig, { cert, key }] = [testEngine(), await selfSigned()];
  const { server } = await open(rig, { cert_path: cert, key_path: key, renegotiate_secs: 1, keepalive_secs: 1 });
  const client = await openvpn(far, server, '--proto tcp --data-ciphers AES-128-GCM --tls-version-max 1.2 --verb 7');
  await until(() => eventsOf(rig, 'openvpn_login').length >= 3 && client.stderr().includes('RECEIVED PING PACKET'));
  await far.run('ping', ['-c1', '-W0.1', '-I', FAR.ip, '10.8.0.1']);
  await until(() => rig.lines.some((line) => line.includes(`${FAR.ip} is not the client's address`)));
  await far.sh('ping -c2 -i0.3 -w20 10.8.0.1');
  expect(eventsOf(rig, 'openvpn_client_connected')).toEqual([
    { username: 'ada', address: '10.8.0.2', cipher: 'AES-128-GCM' },
  ]);
  expect(server.malformed).toBe(0);
});

test.for(['udp', 'tcp'])('our client logs in to openvpn over %s, pings and renegotiates', async (transport) => {
  const { far } = await lab();
  const { cert, key, pem } = await selfSigned();
  const check = join(scratch({ check: '[ "$password" = hunter22 ]' }), 'check');
  const line = `exec openvpn --dev tun --proto ${transport} --server 10.8.0.0 255.255.255.0 --server-ipv6 fd08::/64
    --topology ${transport === 'udp' ? 'subnet' : 'net30'} --dh none --ca ${cert} --cert ${cert} --key ${key} --verify-client-cert none
    --script-security 3 --auth-user-pass-verify '/bin/sh ${check}' via-env --keepalive 1 60 --verb 3 >&2`;
  const daemon = await far.daemon('sh', ['-c', line.replaceAll('\n', '')], READY);
  const rig = testEngine();
  const connect = (given) =>
    rig.connect({
      protocol: 'openvpn',
      remote_addr: FAR.ip,
      startup_params: {
        transport,
        username: 'ada',
        password: 'hunter22',
        custom_ca_cert_pem: pem,
        renegotiate_secs: 0.5,
        ...given,
      },
      steps: [
        { type: 'send_ping', count: 10 },
        { type: 'send_ping', destination_ip: 'fd08::1' },
      ],
    });
  await expect(connect({ custom_ca_cert_pem: undefined })).rejects.toThrow('SELF_SIGNED');
  await expect(connect({ server_name: 'other.test' })).rejects.toThrow('ALTNAME');
  expect(daemon.stderr()).not.toContain('peer info');
  await expect(connect({ password: 'wrong' })).rejects.toThrow('AUTH_FAILED');
  const client = await connect();
  expect([client.failure, rig.printed().match(/^Reply from/gm)?.length]).toEqual([undefined, 11]);
  await until(() => daemon.stderr().match(/authentication succeeded/g).length > 1);
  await far.sh(`ping -c1 -w20 ${eventsOf(rig, 'openvpn_connected')[0].address}`);
});
