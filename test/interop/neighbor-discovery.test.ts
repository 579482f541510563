// LLDP and CDP, against lldpd.
import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf } from './peers.ts';

async function lldpd(host, flags) {
  const running = await host.daemon('lldpd', ['-d', '-S', 'far system', '-m', FAR.ip, ...flags], 'resume operations');
  const configure = (words) => host.output('lldpcli', words.split(' '));
  return { ...running, configure, neighbors: () => configure('-f keyvalue show neighbors details') };
}

const CASES = [
  {
    protocol: 'lldp',
    flags: [],
    name: 'system_name',
    said: { system_description: 'Acme OS', port_description: 'uplink', capabilities: ['bridge', 'router'] },
    listed: [
      'via=LLDP',
      'chassis.mac=02:00:00:00:00:77',
      'chassis.descr=Acme OS',
      'port.descr=uplink',
      'Router.enabled=on',
    ],
    heard: { system_name: 'far', chassis_id: FAR.mac, system_description: 'far system' },
  },
  {
    protocol: 'cdp',
    flags: ['-ccc', '-ll'],
    name: 'device_id',
    said: { platform: 'Acme', software_version: 'OS 12', capabilities: ['switch', 'router'], duplex: 'full' },
    listed: ['via=CDPv2', 'chassis.descr=Acme running on', 'Router.enabled=on'],
    heard: { device_id: 'far', port_id: 'eth0', software_version: 'far system' },
  },
];

describe.for(CASES)('$protocol', ({ protocol, flags, name, said, listed, heard }) => {
  const type = `send_${protocol}_advertisement`;

  test('lldpd lists us, follows an update and a push, and drops us when we stop. We list it', async () => {
    const { far } = await lab();
    const [daemon, capture] = [await lldpd(far, flags), scratch()];
    const advertisement = { type, [name]: 'core-1', port_id: 'Gi0/1', management_address: NEAR.ip6, vlan: 42, ...said };
    const handlers = (action) => ({ event_handlers: [rule(`${protocol}_started`, undefined, action)] });
    const lists = (text) => until(async () => (await daemon.neighbors()).includes(text));
    const listsNobody = () => until(async () => (await daemon.neighbors()).trim() === '');
    const bare = await serve({ protocol, interface: 'eth0' });
    await lists(NEAR.mac);
    await bare.engine.close();
    await listsNobody();
    const rig = await serve(
      { protocol, interface: 'eth0', mac_address: '02:00:00:00:00:77', ...handlers(advertisement) },
      { capture },
    );
    await lists('chassis.name=core-1');
    const shown = await daemon.neighbors();
    for (const line of [...listed, 'port.ifname=Gi0/1', 'vlan-id=42']) expect(shown).toContain(line);

    await daemon.configure('configure lldp tx-interval 1');
    await until(() => eventsOf(rig, `${protocol}_neighbor_found`).length > 0);
    expect(eventsOf(rig, `${protocol}_neighbor_found`)[0]).toMatchObject({ ...heard, management_addresses: [FAR.ip] });
    expect(rig.lines.join('\n')).toMatch(/^info: .*_neighbor_found .*far/m);

    const changed = { ...advertisement, management_address: NEAR.ip };
    await rig.apply({ type: 'update_server', server_id: rig.id, ...handlers(changed) });
    await lists(`mgmt-ip=${NEAR.ip}`);
    await rig.apply({ type: 'broadcast', server_id: rig.id, action: { ...changed, vlan: 43 } });
    await lists('vlan-id=43');
    await rig.engine.close();
    await listsNobody();
    await dissect(capture, 'eth.src == 02:00:00:00:00:77');
  });

  test('the client lists lldpd, says nothing itself, and notes when it goes', async () => {
    const { far } = await lab();
    const rig = testEngine();
    await rig.connect({ protocol, interface: 'eth0' });
    const daemon = await lldpd(far, flags);
    await daemon.configure('configure lldp tx-hold 2');
    await daemon.configure('configure lldp tx-interval 1');
    await until(() => rig.printed().startsWith('far, port '));
    expect((await daemon.neighbors()).trim()).toBe('');
    await daemon.configure('pause');
    await until(() => rig.printed().includes('Lost far'));
  });
});

test("CDP's checksum is right for an odd length, whatever the last byte", async () => {
  await lab();
  const capture = scratch();
  const rig = await serve({ protocol: 'cdp', interface: 'eth0' }, { capture });
  for (const platform of ['a', 'ab', 'é', 'aé'])
    await rig.apply({ type: 'broadcast', server_id: rig.id, action: { type: 'send_cdp_advertisement', platform } });
  await rig.engine.close();
  expect(new Set((await dissect(capture, 'cdp.platform', 'cdp.checksum.status')).flat())).toEqual(new Set(['1']));
});
