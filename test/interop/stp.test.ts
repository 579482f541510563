import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, lab, NEAR } from './lab.ts';
import { eventsOf } from './peers.ts';

const type = 'send_stp_advertisement';
const BRIDGE = '8000.020000000002';

async function bridged() {
  const { far } = await lab();
  await far.sh(`ip link add br0 type bridge stp_state 1 hello_time 100 forward_delay 200
    ip link set eth0 master br0; ip link set br0 up`);
  return {
    far,
    shows: (what, value) => until(async () => (await far.sh(`cat /sys/class/net/br0/bridge/${what}`)) === `${value}\n`),
  };
}

test('the kernel bridge takes us as root, and its notice of a change is acknowledged', async () => {
  const { shows } = await bridged();
  const capture = scratch();
  // A root that has noted a change of its own passes that on when it is displaced.
  await shows('topology_change_detected', 1);
  const event_handlers = [rule('stp_started', undefined, { type, priority: 0, max_age_secs: 6 })];
  const rig = await serve({ protocol: 'stp', interface: 'eth0', event_handlers }, { capture });
  await shows('root_id', '0000.020000000001');
  await shows('max_age', 600);
  await shows('topology_change_detected', 0);
  await rig.engine.close();
  expect((await dissect(capture, `eth.src == ${NEAR.mac}`, 'stp.flags.tcack')).flat()).toContain('1');
});

test('a bare server displaces no root, falls silent behind it, and can then claim it', async () => {
  const { far, shows } = await bridged();
  const rig = await serve({ protocol: 'stp', interface: 'eth0', startup_params: { interval_secs: 1 } });
  await until(() => eventsOf(rig, 'stp_neighbor_found').length > 0);
  expect(eventsOf(rig, 'stp_neighbor_found')[0]).toMatchObject({ bridge_id: BRIDGE, root_id: BRIDGE, root_cost: 0 });
  const { bytesRead, bytesWritten } = rig.server.traffic;
  await until(() => rig.server.traffic.bytesRead >= bytesRead + 2 * 52);
  expect(rig.server.traffic.bytesWritten).toBe(bytesWritten);
  expect(await far.sh('cat /sys/class/net/br0/bridge/root_id')).toBe(`${BRIDGE}\n`);
  const action = { type, root_mac: '02:00:00:00:00:99', root_priority: 4096, root_cost: 19 };
  await rig.apply({ type: 'broadcast', server_id: rig.id, action });
  await shows('root_id', '1000.020000000099');
});

test('the client shows who the root is', async () => {
  await bridged();
  const rig = testEngine();
  await rig.connect({ protocol: 'stp', interface: 'eth0', steps: [{ type: 'wait_for_neighbors' }] });
  expect(rig.printed()).toBe(`bridge ${BRIDGE} is the root\n`);
});
