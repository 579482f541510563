import { type About, rule } from '../../../kit/about.ts';

const PING = 'icmp_echo_request';
const type = 'send_icmp_echo_request';

export default {
  summary: 'ICMP: answers pings, and sends them',
  keywords: ['ping responder', 'ping server'],
  command: 'ping',
  supports: [
    'echo, unreachable and time exceeded',
    'standing for addresses that the machine lacks, with ARP for them',
    'pings that come in fragments',
  ],
  lacks: ['IPv6', 'timestamps, redirects and router discovery', 'answering a ping to a broadcast address'],
  notes: [
    "The server stands for the addresses in `ip_addresses`, and for each that a rule names as `destination_ip`. It also hears pings to the interface's own address, which the kernel answers too unless `net.ipv4.icmp_echo_ignore_all` is 1.",
    "The client's `remote_addr` is a host, with `interface` beside it. With no steps it then pings four times. Or it is the interface, and then steps may ping any address of that interface's network. Any other address must be in `allow_targets`. A lost ping is an event, and does not fail the client.",
  ],
  peers: { server: ['ping'], client: ['the Linux kernel'] },
  examples: [
    {
      server: {
        sentence: 'ICMP: answer pings to 192.0.2.77, and say that 192.0.2.88 is unreachable',
        event_handlers: [
          rule(PING, { destination_ip: '192.0.2.77' }, { type: 'send_icmp_echo_reply' }),
          rule(PING, { destination_ip: '192.0.2.88' }, { type: 'send_icmp_unreachable' }),
        ],
      },
      client: { sentence: 'ping 192.0.2.77 twice', steps: [{ type, destination_ip: '192.0.2.77', count: 2 }] },
      prints: 'Reply from 192.0.2.77: seq=2 ttl=64',
    },
    {
      server: { sentence: 'ICMP responder that acts like a moody host' },
      client: { sentence: 'ping 192.0.2.1', steps: [{ type, destination_ip: '192.0.2.1' }] },
    },
  ],
} satisfies About;
