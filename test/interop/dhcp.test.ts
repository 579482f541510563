import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { cable, dissect, FAR, host, lab, NEAR } from './lab.ts';
import { eventsOf } from './peers.ts';

const DHCP = { protocol: 'dhcp', interface: 'eth0', port: 67 };
const BARE_FAR = { far: { ip: undefined } };

/** The real scripts rewrite resolv.conf. This one notes what it is told, and sets the address alone. */
function stub() {
  const folder = scratch({
    told: '',
    leases: '',
    config: 'request subnet-mask, routers, domain-search, ntp-servers;\n',
  });
  const script = join(folder, 'script');
  const text = `#!/bin/sh
    { echo "event=$1$reason"; env; } >> ${folder}/told
    [ -z "$ip$new_ip_address" ] || ip address replace $ip$new_ip_address/24 dev eth0`;
  writeFileSync(script, text, { mode: 0o755 });
  return {
    told: () => readFileSync(join(folder, 'told'), 'utf8').split('\n'),
    udhcpc: (...more) => ['udhcpc', '-f', '-i', 'eth0', '-s', script, '-T', '1', '-t', '20', ...more],
    dhclient: (...more) => [
      '-sf',
      script,
      '-lf',
      join(folder, 'leases'),
      '-cf',
      join(folder, 'config'),
      '--no-pid',
      ...more,
      'eth0',
    ],
  };
}

test('udhcpc gets a lease with its options, renews it and gives it back', async () => {
  const { far } = await lab(BARE_FAR);
  const capture = scratch();
  const startup_params = {
    pool: '192.0.2.100-110',
    router: NEAR.ip,
    dns_servers: ['192.0.2.53', '192.0.2.54'],
    domain_search: ['a.example', 'b.example'],
    routes: [{ destination: '10.1.0.0/16', router: '192.0.2.9' }],
    boot_file: 'pxelinux.0',
    options: [{ code: 224, data: 'cafe', encoding: 'hex' }],
  };
  const rig = await serve({ ...DHCP, startup_params }, { capture });
  const { told, udhcpc } = stub();
  const { child } = far.start('busybox', udhcpc('-x', 'hostname:alpha'));
  await until(async () => (await far.sh('ip address show eth0')).includes('192.0.2.100'));
  expect(told()).toEqual(
    expect.arrayContaining([
      'subnet=255.255.255.0',
      'router=192.0.2.1',
      'dns=192.0.2.53 192.0.2.54',
      'search=a.example b.example',
      'staticroutes=10.1.0.0/16 192.0.2.9',
      'boot_file=pxelinux.0',
      'lease=3600',
      'opt224=cafe',
    ]),
  );
  child.kill('SIGUSR1');
  await until(() => told().includes('event=renew'));
  child.kill('SIGUSR2');
  await until(() => eventsOf(rig, 'dhcp_lease_ended').length > 0);
  expect(eventsOf(rig, 'dhcp_request')[0]).toMatchObject({ client_mac: FAR.mac, hostname: 'alpha' });
  await rig.engine.close();
  const sent = await dissect(capture, 'dhcp.type == 2', 'dhcp.option.dhcp', 'ip.dst');
  expect([...new Set(sent.map(String))]).toEqual(['2,255.255.255.255', '5,255.255.255.255', '5,192.0.2.100']);
});

test("dhclient gets the bare server's lease, and a NAK once a rule gives it another address", async () => {
  const { far } = await lab(BARE_FAR);
  const rig = await serve(DHCP);
  const { told, dhclient } = stub();
  const first = await far.daemon('dhclient', dhclient('-d'), 'bound to 192.0.2.2 ');
  first.child.kill();
  await first.exited;
  const offer = { type: 'send_dhcp_offer', offered_ip: '192.0.2.77', ntp_servers: ['192.0.2.123'] };
  await rig.apply({
    type: 'update_server',
    server_id: rig.id,
    event_handlers: [rule('*', { client_mac: FAR.mac }, offer)],
  });
  const second = await far.daemon('dhclient', dhclient('-d'), 'bound to 192.0.2.77 ');
  expect(second.stderr()).toContain('DHCPNAK from 192.0.2.1');
  expect(told()).toContain('new_ntp_servers=192.0.2.123');
});

test('udhcpc declines an address that is in use, and gets the next', async () => {
  const { near, far } = await lab(BARE_FAR);
  const rig = await serve(DHCP);
  await near.sh('ip address add 192.0.2.2/24 dev eth0');
  const { stderr } = await far.run('busybox', stub().udhcpc('-q', '-a300', '-A', '1'));
  expect(stderr).toMatch(/declining[\s\S]*lease of 192.0.2.3 obtained/);
  expect(eventsOf(rig, 'dhcp_lease_ended')).toEqual([
    { message_type: 'DECLINE', client_mac: FAR.mac, ip: '192.0.2.2' },
  ]);
});

test("a client behind dhcrelay gets a lease from its own subnet's pool", async () => {
  const { near, far } = await lab();
  const behind = await host('behind');
  await cable([far, { name: 'eth1', ip: '198.51.100.1' }], [behind, { name: 'eth0' }]);
  await near.sh(`ip route add 198.51.100.0/24 via ${FAR.ip}`);
  const capture = scratch();
  const subnets = [{ pool: '198.51.100.0/24', router: '198.51.100.1' }];
  const rig = await serve({ ...DHCP, startup_params: { domain_name: 'lan.example', subnets } }, { capture });
  // With -D it drops replies that lack its option 82.
  await far.daemon(
    'dhcrelay',
    ['-d', '--no-pid', '-a', '-D', '-id', 'eth1', '-iu', 'eth0', NEAR.ip],
    'Socket/fallback',
  );
  const { told, udhcpc } = stub();
  await behind.output('busybox', udhcpc('-q', '-n'));
  expect(told()).toEqual(expect.arrayContaining(['ip=198.51.100.2', 'router=198.51.100.1', 'domain=lan.example']));
  await rig.engine.close();
  const sent = await dissect(
    capture,
    'dhcp.type == 2',
    'ip.dst',
    'dhcp.option.agent_information_option.agent_circuit_id',
  );
  expect(sent[0]).toEqual(['198.51.100.1', Buffer.from('eth1').toString('hex')]);
});

test('without an interface, the server hears no broadcast', async () => {
  const { far } = await lab(BARE_FAR);
  const rig = await serve({ protocol: 'dhcp', port: 67 });
  expect((await far.run('busybox', stub().udhcpc('-q', '-n', '-t', '1'))).stderr).toContain('no lease');
  expect(rig.server.traffic.bytesRead).toBe(0);
});

test('the client gets a lease from dnsmasq with no address of its own, and leaves the interface alone', async () => {
  const { near, far } = await lab({ near: { ip: undefined } });
  const dnsmasq = await far.daemon(
    'dnsmasq',
    `-d -C /dev/null -p 0 -i eth0 --no-ping --dhcp-authoritative --dhcp-leasefile=/run/leases -F 192.0.2.50,192.0.2.60,2h
      -G ${NEAR.mac},192.0.2.55 -O option:domain-search,a.lan.example,b.lan.example -O 121,10.0.0.0/8,192.0.2.9`.split(
      /\s+/,
    ),
    'IP range',
  );
  const capture = scratch();
  const rig = testEngine({ capture });
  const other = { mac_address: '02:00:00:00:00:99' };
  const steps = [
    { type: 'dhcp_get_lease', hostname: 'alpha', broadcast: false },
    { type: 'dhcp_release' },
    { type: 'dhcp_discover', requested_ip: '192.0.2.58', ...other },
    { type: 'dhcp_request', requested_ip: '192.0.2.58', ...other },
    { type: 'dhcp_request', requested_ip: '10.9.9.9', ...other },
  ];
  const client = await rig.connect({ protocol: 'dhcp', interface: 'eth0', remote_addr: 'eth0', steps });
  expect(rig.printed().match(/^\w.*/gm)).toEqual(
    ['ACK 192.0.2.55', 'OFFER 192.0.2.58', 'ACK 192.0.2.58', 'NAK'].map((start) => `${start} from ${FAR.ip}`),
  );
  expect(rig.printed()).toContain('domain_search a.lan.example, b.lan.example\n  routes 10.0.0.0/8 via 192.0.2.9\n');
  await until(() => dnsmasq.stderr().includes(`DHCPRELEASE(eth0) 192.0.2.55 ${NEAR.mac} \n`));
  expect(await near.sh('ip -4 address show eth0')).toBe('');
  await near.sh(`ip address add ${NEAR.ip}/24 dev eth0`);
  await client.send({ type: 'dhcp_inform', current_ip: NEAR.ip });
  expect(eventsOf(rig, 'dhcp_response_received').at(-1)).toMatchObject({
    message_type: 'ACK',
    details: { router: FAR.ip },
  });
  await rig.engine.close();
  await dissect(capture, 'dhcp.type == 1');
});

test("a bare server spares the network's first address, a bare client takes a lease, and a stray pool draws a warning", async () => {
  const { far } = await lab({ near: { ip: '192.0.2.10' }, ...BARE_FAR });
  const rig = await serve(DHCP);
  await far.inside(() => rig.connect({ protocol: 'dhcp', interface: 'eth0' }));
  expect(rig.printed()).toMatch(/\b192\.0\.2\.2\b/);
  expect(rig.lines.join()).not.toContain('the pool is outside');
  await rig.apply({ type: 'update_server', server_id: rig.id, startup_params: { pool: '10.0.0.100-110' } });
  expect(rig.lines.join()).toContain('the pool is outside the network of eth0');
});
