import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandToTry } from '../../src/engine/announce.ts';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf, output } from './peers.ts';
import { askUdp } from './tunnels.ts';

async function newKey() {
  const secret = (await output('wg', ['genkey'])).trim();
  const key = (await output('wg', ['pubkey'], { input: secret })).trim();
  return { secret, key, file: join(scratch({ secret }), 'secret') };
}

/** wireguard-go as wg9 on `host`. */
async function wireguardGo(host) {
  await host.daemon('wireguard-go', ['-f', 'wg9'], async () => (await host.run('wg', ['show', 'wg9'])).status === 0);
}

const open = (rig, fields) => rig.serve({ protocol: 'wireguard', host: NEAR.ip, port: 51820, ...fields });

const pings = (host, options) =>
  until(async () => (await host.run('ping', ['-c1', '-W1', ...options.split(' ')])).status === 0);

test('the "Try:" line of a bare server works with wireguard-go', async () => {
  const { far } = await lab();
  const rig = testEngine();
  const line = commandToTry((await open(rig)).server);
  // The test starts the daemon, so that it can end it.
  await wireguardGo(far);
  expect(await far.sh(line.replace('wireguard-go wg9 && ', ''))).toContain('1 received');
  expect(eventsOf(rig, 'wireguard_handshake')).toEqual([
    { public_key: (await far.sh('wg show wg9 public-key')).trim() },
  ]);
});

test('wireguard-go shows a cookie, is held to its allowed IPs, and roams', async () => {
  const { far } = await lab();
  const [ours, theirs, shared, capture] = [await newKey(), await newKey(), await newKey(), scratch()];
  const rig = testEngine({ capture });
  const peers = [{ public_key: theirs.key, preshared_key: shared.secret, allowed_ips: ['10.9.0.2', 'fd09::2'] }];
  const { server } = await open(rig, {
    startup_params: { private_key: ours.secret, peers, cookie_threshold: 0 },
    event_handlers: [
      rule('tunnel_ping', { destination_ip: '10.9.0.77' }, { type: 'drop_packet' }),
      rule('tunnel_udp_received', { destination_port: 7 }, { type: 'send_udp_reply', data: 'got {{event.data}}' }),
    ],
  });
  await wireguardGo(far);
  await far.sh(`wg set wg9 private-key ${theirs.file} peer ${ours.key} preshared-key ${shared.file} endpoint ${NEAR.ip}:51820 allowed-ips 10.9.0.0/24,fd09::/64
    for address in 10.9.0.2/24 10.9.0.3/24 fd09::2/64; do ip address add $address dev wg9; done; ip link set wg9 up`);
  await pings(far, '10.9.0.1');
  await pings(far, '-s 1301 fd09::1');
  expect([await askUdp(far, '10.9.0.1'), await askUdp(far, 'fd09::1')]).toEqual(['got hello', 'got hello']);
  const lost = await Promise.all(
    [['10.9.0.77'], ['-I', '10.9.0.3', '10.9.0.1']].map((words) => far.run('ping', ['-c1', '-W0.5', ...words])),
  );
  expect(lost.map(({ status }) => status)).toEqual([1, 1]);
  await until(() => server.malformed === 1);
  await far.sh('wg set wg9 listen-port 4444');
  await pings(far, '10.9.0.1');
  expect(eventsOf(rig, 'wireguard_handshake')).toEqual([]);
  await rig.engine.close();
  for (const { secret } of [ours, shared]) expect(JSON.stringify([rig.lines, rig.journal])).not.toContain(secret);
  const sent = await dissect(capture, `wg && ip.src == ${NEAR.ip}`, 'wg.type', 'udp.dstport');
  expect([...new Set(sent.map(([type]) => type))]).toEqual(['3', '2', '4']);
  expect(sent.at(-1)).toEqual(['4', '4444']);
});

test('our client pings through wireguard-go, rekeys, and answers its pings', async () => {
  const { far } = await lab();
  const [ours, theirs, shared, capture] = [await newKey(), await newKey(), await newKey(), scratch()];
  await wireguardGo(far);
  await far.sh(`wg set wg9 listen-port 51820 private-key ${theirs.file} peer ${ours.key} preshared-key ${shared.file} allowed-ips 10.9.0.2,fd09::2
    ip address add 10.9.0.1/24 dev wg9; ip address add fd09::1/64 dev wg9; ip link set wg9 up`);
  await until(async () => (await far.sh('ss -uln')).includes(':51820'));
  const rig = testEngine({ capture });
  const client = await rig.connect({
    protocol: 'wireguard',
    remote_addr: FAR.ip,
    startup_params: {
      private_key: ours.secret,
      server_public_key: theirs.key,
      preshared_key: shared.secret,
      rekey_after_secs: 0.3,
    },
    steps: [
      { type: 'send_ping', count: 6 },
      { type: 'send_ping', destination_ip: 'fd09::1' },
    ],
  });
  expect([client.failure, rig.printed().match(/^Reply from/gm)?.length]).toEqual([undefined, 7]);
  await pings(far, '10.9.0.2');
  await rig.engine.close();
  expect(
    new Set((await dissect(capture, `wg.type == 4 && ip.src == ${NEAR.ip}`, 'wg.receiver')).flat()).size,
  ).toBeGreaterThan(1);
  await dissect(capture, `wg.type == 1 && ip.src == ${NEAR.ip}`);
});
