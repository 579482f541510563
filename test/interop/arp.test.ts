import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { until } from '../support/waiting.ts';
import { FAR, lab, NEAR } from './lab.ts';
import { eventsOf } from './peers.ts';

const ARP = { protocol: 'arp', interface: 'eth0' };
const OTHER_MAC = '02:00:00:00:00:77';

test('arping gets its answer, also when it goes on in unicast, and none for another address', async () => {
  const { far } = await lab();
  const event_handlers = [rule('*', { target_ip: '192.0.2.77' }, { type: 'send_arp_reply', mac: '02-00-00-00-00-77' })];
  const rig = await serve({ ...ARP, event_handlers });
  const [known, unknown] = await Promise.all([
    far.run('arping', ['-c2', '-I', 'eth0', '192.0.2.77']),
    far.run('arping', ['-c1', '-w1', '-I', 'eth0', '192.0.2.78']),
  ]);
  expect(known.stdout.match(/reply from 192.0.2.77 \[02:00:00:00:00:77\]/g)).toHaveLength(2);
  expect(unknown.stdout).toContain('Received 0 response');
  expect(eventsOf(rig, 'arp_request_received')[0]).toMatchObject({ sender_ip: FAR.ip, sender_mac: FAR.mac });
});

test('the kernel learns an address in ip_addresses at mac_address, and follows an announcement', async () => {
  const { far } = await lab();
  const rig = await serve({ ...ARP, mac_address: OTHER_MAC, startup_params: { ip_addresses: ['192.0.2.77'] } });
  const knows = async (mac) => (await far.sh('ip neighbour show 192.0.2.77')).includes(mac);
  await far.sh('echo | nc -u -q0 192.0.2.77 9');
  await until(() => knows(OTHER_MAC));
  const action = { type: 'send_arp_announcement', ip: '192.0.2.77', mac: NEAR.mac };
  await rig.apply({ type: 'broadcast', server_id: rig.id, action });
  await until(() => knows(NEAR.mac));
});

test("the client gets the kernel's answer, and says when nobody has an address", async () => {
  await lab();
  const rig = testEngine();
  const steps = [FAR.ip, '192.0.2.9'].map((target_ip) => ({ type: 'send_arp_request', target_ip }));
  await rig.connect({ protocol: 'arp', remote_addr: 'eth0', steps, startup_params: { reply_timeout_secs: 1 } });
  expect(rig.printed()).toBe(`${FAR.ip} is at ${FAR.mac}\nNobody has 192.0.2.9\n`);
});

test('a client that is given a host and no steps asks for that host', async () => {
  await lab();
  const rig = testEngine();
  await rig.connect({ ...ARP, remote_addr: FAR.ip });
  expect(rig.printed()).toBe(`${FAR.ip} is at ${FAR.mac}\n`);
});
