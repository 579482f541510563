import { expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { cable, dissect, FAR, host, lab, NEAR } from './lab.ts';

const ICMP = { protocol: 'icmp', interface: 'eth0' };
const PING = 'icmp_echo_request';
const type = 'send_icmp_echo_request';
// Once ping has had a reply, it waits for the last only as long as its interval. With -l it sends them all first.
const ping = async (from, flags) => (await from.run('ping', ['-n', '-i0.05', '-W20', ...flags.split(' ')])).stdout;

test('ping gets its answer from addresses that the machine lacks, also in fragments, and the errors that rules give', async () => {
  const { far } = await lab();
  const capture = scratch();
  const hops = `function handle(type, { ttl }) {
    return [ttl < 3 ? { type: 'send_icmp_time_exceeded', source_ip: '203.0.113.' + ttl } : { type: 'send_icmp_echo_reply' }];
  }`;
  const event_handlers = [
    rule(PING, { destination_ip: '192.0.2.77' }, { type: 'send_icmp_echo_reply', ttl: 128 }),
    rule(PING, { destination_ip: '192.0.2.88' }, { type: 'send_icmp_unreachable', reason: 'prohibited' }),
    script(PING, { destination_ip: '192.0.2.99' }, hops),
  ];
  const rig = await serve(
    { ...ICMP, event_handlers, startup_params: { ip_addresses: ['198.51.100.0/24'] } },
    { capture },
  );
  await far.sh(`ip route add default via ${NEAR.ip}`);
  const plain = await ping(far, '-c3 -l3 -p c0ffee 192.0.2.77');
  expect(plain).toContain('64 bytes from 192.0.2.77: icmp_seq=3 ttl=128');
  expect(plain).toContain(' 0% packet loss');
  expect(plain).not.toMatch(/wrong data|DUP|BAD/);
  expect(await ping(far, '-c1 -s20000 198.51.100.5')).toMatch(/20008 bytes from 198.51.100.5[^#]*1 received/);
  expect(await ping(far, '-c1 192.0.2.88')).toContain('From 192.0.2.88 icmp_seq=1 Packet filtered');
  expect(await ping(far, '-c1 -t2 192.0.2.99')).toContain('From 203.0.113.2 icmp_seq=1 Time to live exceeded');
  expect(await ping(far, '-c1 -W0.3 203.0.113.9')).toContain('100% packet loss');
  expect(await ping(far, `-c3 ${NEAR.ip}`)).toContain('3 received, 0% packet loss');
  await rig.engine.close();
  await dissect(capture, `eth.src == ${NEAR.mac} and not icmp.type == 11`);
});

test("a bare server answers for the interface's own address once the kernel does not, and else says so", async () => {
  const { near, far } = await lab();
  expect((await serve(ICMP)).lines.join()).toContain('the kernel answers pings for 192.0.2.1 itself');
  await near.sh('echo 1 > /proc/sys/net/ipv4/icmp_echo_ignore_all');
  const rig = await serve(ICMP);
  expect(await ping(far, `-c2 -l2 ${NEAR.ip}`)).toContain('2 received, 0% packet loss');
  expect(rig.journal).toHaveLength(2);
});

test('the client pings through a router, and shows its errors and a loss', async () => {
  const { near, far } = await lab();
  const beyond = await host('beyond');
  await cable([far, { name: 'eth1', ip: '198.51.100.1' }], [beyond, { name: 'eth0', ip: '198.51.100.2' }]);
  await near.sh(`ip route add default via ${FAR.ip}`);
  await beyond.sh('ip route add default via 198.51.100.1');
  await far.sh('echo 1 > /proc/sys/net/ipv4/ip_forward; ip route add blackhole 203.0.113.8');
  const rig = testEngine();
  const steps = [
    { type, count: 2, size: 4000 },
    { type, ttl: 1 },
    ...['203.0.113.7', '203.0.113.8', '203.0.113.9'].map((destination_ip) => ({ type, destination_ip })),
  ];
  const allow_targets = ['203.0.113.7', '203.0.113.8'];
  const client = await rig.connect({ ...ICMP, remote_addr: '198.51.100.2', steps, allow_targets });
  expect(
    rig
      .printed()
      .replace(/ time=.*/g, '')
      .split('\n'),
  ).toEqual([
    'Reply from 198.51.100.2: seq=1 ttl=63',
    'Reply from 198.51.100.2: seq=2 ttl=63',
    `From ${FAR.ip}: seq=3 time exceeded`,
    `From ${FAR.ip}: seq=4 unreachable (network)`,
    'No reply from 203.0.113.8: seq=5',
    '',
  ]);
  expect(client.failure.message).toContain('203.0.113.9 is not in allow_targets');
});
