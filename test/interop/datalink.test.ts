import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compileFilter } from '../../src/protocols/link-ip/datalink/filter.ts';
import { decode } from '../../src/wire/layout.ts';
import { arp, ethernet } from '../../src/wire/packets.ts';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { FAR, lab, NEAR } from './lab.ts';
import { ALL_BYTES, eventsOf, output, PYTHON, python } from './peers.ts';

const DATALINK = { protocol: 'datalink', interface: 'eth0' };
const type = 'send_datalink_frame';
const SCAPY = `import sys, threading
from scapy.layers.l2 import *
from scapy.layers.inet import *
from scapy.layers.inet6 import *
from scapy.sendrecv import *
from scapy.utils import wrpcap
`;

test("Scapy's frames come in whole, as far as the filter lets them, and get their answers", async () => {
  const { far } = await lab();
  const rig = await serve({
    ...DATALINK,
    startup_params: { filter: 'ether proto 0x88b5 or udp dst port 9' },
    event_handlers: [rule('*', { ether_type: '0x88B5' }, { type, data: '{{event.data}}' })],
  });
  const code = `${SCAPY}
link = conf.L2socket(iface="eth0")
to = Ether(src="${FAR.mac}", dst="${NEAR.mac}")
link.send(Ether(src="ff:ff:ff:ff:ff:ff", dst="${NEAR.mac}", type=0x88b5)/b"from everyone")
link.send(Ether(dst="02:00:00:00:00:99", type=0x88b5)/b"for another")
for port in (8, 9): link.send(to/IP(src="${FAR.ip}", dst="192.0.2.77")/UDP(sport=5, dport=port))
to.type = 0x88b5
link.send(to/bytes(range(256)))
[reply] = sniff(opened_socket=link, count=1, lfilter=lambda frame: frame.type == 0x88b5)
print(reply.src, reply.dst, bytes(reply.payload).hex())`;
  expect(await far.output(PYTHON, ['-c', code])).toBe(`${NEAR.mac} ${FAR.mac} ${ALL_BYTES.toString('hex')}\n`);
  expect(eventsOf(rig, 'datalink_frame_received')).toMatchObject([
    { protocol: 'udp', source_ip: FAR.ip, destination_port: 9 },
    { protocol: '0x88b5', encoding: 'hex' },
  ]);
  expect(rig.server.malformed).toBe(1);
});

test("the client's frames reach Scapy and the kernel, and it prints their answers", async () => {
  const { far } = await lab();
  const code = `${SCAPY}
link = conf.L2socket(iface="eth0")
print("ready", file=sys.stderr)
[frame] = sniff(opened_socket=link, count=1, lfilter=lambda frame: frame.type == 0x88b5)
link.send(Ether(src="${FAR.mac}", dst=frame.src, type=0x88b5)/bytes(frame.payload).upper())`;
  await far.daemon(PYTHON, ['-c', code], 'ready');
  const asking = { operation: 'request', senderMac: NEAR.mac, senderIp: NEAR.ip, targetMac: FAR.mac, targetIp: FAR.ip };
  const steps = [
    { type, data: 'hello' },
    { type, ether_type: '0x0806', data: arp.build(asking).toString('hex'), encoding: 'hex' },
  ];
  const rig = testEngine();
  await rig.connect({ ...DATALINK, steps, startup_params: { reply_timeout_secs: 20 } });
  expect(rig.printed()).toContain(`${FAR.mac} > ${NEAR.mac} 0x88b5: HELLO\n`);
  expect(eventsOf(rig, 'datalink_frame_received')[1]).toMatchObject({ protocol: 'arp', source_ip: FAR.ip });
});

test('on loopback a server does not answer its own frames', async () => {
  await lab();
  const startup_params = { filter: 'ether proto 0x88b5' };
  const event_handlers = [rule('*', undefined, { type, data: 'pong' })];
  const rig = await serve({ protocol: 'datalink', interface: 'lo', startup_params, event_handlers });
  await rig.connect({ protocol: 'datalink', interface: 'lo', steps: [{ type, data: 'ping' }] });
  await until(() => rig.printed());
  expect(rig.journal.map(({ role, data }) => `${role} ${data.text}`)).toEqual([
    'client undefined',
    'server ping',
    'client pong',
  ]);
});

test('a filter picks the frames that tcpdump picks', async () => {
  const path = join(scratch(), 'frames.pcap');
  await python(
    `${SCAPY}
frames = []
for dst in ("ff:ff:ff:ff:ff:ff", "01:00:5e:00:00:01", "${NEAR.mac}"):
    ether = lambda: Ether(src="${FAR.mac}", dst=dst)
    frames.append(ether()/ARP(hwsrc="${FAR.mac}", psrc="10.0.0.1", pdst="10.1.0.2"))
    frames.append(Ether(src="${NEAR.mac}", dst=dst, type=0x88b5)/bytes(46))
    for ip in (IP(src="10.0.0.1", dst="10.1.0.2"), IP(src="10.1.0.2", dst="10.0.0.1", options=[IPOption_Router_Alert()]),
               IP(src="10.0.0.1", dst="10.2.0.2", frag=9), IPv6(src="2001:db8::1", dst="2001:db8:1::2")):
        frames += [ether()/ip/inner for inner in (UDP(sport=53, dport=9), TCP(sport=80, dport=53), ICMPv6EchoRequest() if IPv6 in ip else ICMP())]
for at, frame in enumerate(frames): frame.time = at
wrpcap(sys.argv[1], frames)`,
    path,
  );
  const [file, frames] = [readFileSync(path), []];
  for (let at = 24; at < file.length; at += 16 + file.readUInt32LE(at + 8))
    frames.push(decode(ethernet, file.subarray(at + 16, at + 16 + file.readUInt32LE(at + 8))));
  const filters = `arp; ip; ip6; icmp; icmp6; not tcp; broadcast; ether multicast; ether proto 0x88b5; ether src ${NEAR.mac}
    ether dst host ${NEAR.mac}; ether host ${FAR.mac}; host 10.0.0.1; ip src 10.0.0.1; dst net 10.1.0.0/16; net 2001:db8:1::/48
    port 53; udp port 53; tcp dst port 53; src port 80; arp or udp and port 9; arp or (udp && !ip6); not (ip or ip6) and not arp`;
  for (const filter of filters.split(/[;\n]\s+/)) {
    const times = (await output('tcpdump', ['-Z', 'root', '-nq', '-tt', '-r', path, filter]))
      .match(/^\d+(?=\.0)/gm)
      .map(Number);
    const passes = compileFilter(filter);
    expect(
      frames.flatMap((frame, at) => (passes(frame) ? at : [])),
      filter,
    ).toEqual(times);
  }
});
