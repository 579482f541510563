// What the raw transport does for every protocol on it.
import { expect, test } from 'vitest';
import { addressesOf } from '../../src/desk/addresses.ts';
import { serve } from '../support/engine.ts';
import { NETGET, run, startNetget } from '../support/programs.ts';
import { until } from '../support/waiting.ts';
import { cable, FAR, lab } from './lab.ts';

const ARP = { protocol: 'arp', interface: 'eth0', startup_params: { ip_addresses: ['192.0.2.77'] } };
const answers = async (host, from = 'eth0') =>
  /\[(.*?)\]/.exec((await host.run('arping', ['-f', '-w1', '-I', from, '192.0.2.77'])).stdout)?.[1];

test('without the privilege the message says what is needed, and other protocols still work', async () => {
  await lab();
  const unprivileged = (...args) =>
    run('setpriv', ['--bounding-set', '-all', process.execPath, NETGET, '--no-model', ...args]);
  const [doctor, server, client, http] = await Promise.all([
    unprivileged('--doctor'),
    unprivileged('ARP responder on eth0'),
    unprivileged(`ping ${FAR.ip} on eth0`),
    unprivileged('--server', 'http', '--port', '8080', '--exec', 'curl -s -w %{http_code} -o /dev/null 127.0.0.1:8080'),
  ]);
  for (const result of [server, client])
    expect(result).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('eth0 needs the privilege CAP_NET_RAW'),
    });
  expect(doctor.stdout).toMatch(/^missing +Raw frames .*CAP_NET_RAW/m);
  expect(http).toMatchObject({ status: 0, stdout: '404' });
});

test('an interface that is missing, down, not Ethernet or without an address is named with the remedy', async () => {
  const { near } = await lab({ near: { ip: undefined } });
  await near.sh('ip tuntap add tun0 mode tun; ip tuntap add tap0 mode tap; ip link set tun0 up');
  const problems = { eth9: 'has no interface "eth9"', tap0: 'ip link set tap0 up', tun0: 'carries no Ethernet frames' };
  for (const [name, problem] of Object.entries(problems))
    await expect(serve({ ...ARP, interface: name })).rejects.toThrow(problem);
  const rig = await serve(ARP);
  await expect(rig.connect({ protocol: 'icmp', interface: 'eth0' })).rejects.toThrow('eth0 has no IPv4 address');
});

test('a server hears its own interface alone, moves with an update, and keeps running when that fails', async () => {
  const { near, far } = await lab();
  await cable([near, { name: 'eth1' }], [far, { name: 'eth1', ip: '192.0.2.3' }]);
  const rig = await serve(ARP);
  expect(addressesOf(rig.server).url).toBe('arp://eth0');
  const update = (fields) => rig.apply({ type: 'update_server', server_id: rig.id, ...fields });
  expect(await answers(far, 'eth1')).toBeUndefined();
  await update({ interface: 'eth1', mac_address: '02:00:00:00:00:77' });
  await expect(update({ interface: 'eth9' })).rejects.toThrow('no interface');
  expect(await until(() => answers(far, 'eth1'))).toBe('02:00:00:00:00:77');
  expect(await near.sh('ip -d link show eth0')).toContain('promiscuity 0');
});

test('a server outlasts its interface going down and up, and fails when that is removed', async () => {
  const { near, far } = await lab();
  const rig = await serve(ARP);
  await near.sh('ip link set eth0 down');
  await until(() => rig.lines.join().includes('the interface is down'));
  await near.sh('ip link set eth0 up');
  await until(() => answers(far));
  await near.sh('ip link delete eth0');
  await until(() => rig.server.closed);
  expect(rig.server.failure.message).toContain('The interface eth0 is gone');
});

test('sentences with no model open a server and a client, and the metrics count a malformed packet', async () => {
  const { far } = await lab();
  const { ready, stderr } = await startNetget(['--no-model', '--metrics', '0', 'ARP server on eth0']);
  expect(stderr()).toContain('is listening on eth0');
  const onFar = (...args) => far.output(process.execPath, [NETGET, '--no-model', ...args]);
  const steps = '[{"type":"send_datalink_frame","ether_type":"0x0806","data":"not ARP"}]';
  const [pinged] = await Promise.all([
    onFar('ping 192.0.2.1 on eth0'),
    onFar('--client', 'datalink', '--interface', 'eth0', '--client-steps', steps),
  ]);
  expect(pinged.match(/^Reply from 192.0.2.1/gm)).toHaveLength(4);
  expect(await (await fetch(ready.metrics_url)).text()).toMatch(/^netget_malformed_total\{.*"arp"\} 1$/m);
});
