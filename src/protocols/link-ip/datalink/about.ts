import { type About, rule } from '../../../kit/about.ts';

const type = 'send_datalink_frame';
const startup_params = { filter: 'ether proto 0x88b5' };

export default {
  summary: 'Raw Ethernet frames, in and out',
  keywords: ['ethernet frames', 'ethernet frame', 'raw ethernet', 'raw frames', 'data link', 'layer 2'],
  supports: ['any type of frame, and 802.3 frames', 'a filter', 'promiscuous mode'],
  lacks: ["VLAN tags, which the kernel takes off: name the VLAN's own interface", 'the frames that this machine sends'],
  notes: [
    '`filter` takes this part of the language of tcpdump: `arp`, `ip`, `ip6`, `icmp`, `icmp6`, `igmp`, `tcp`, `udp`, `broadcast` and `multicast`; `ether proto TYPE`; `ether src`, `dst` or `host` with a MAC address; `host`, `net` and `port`, with `src` or `dst`; and `and`, `or`, `not` and brackets. `lldp` and `eapol` are words too. Addresses and ports are numbers, not names.',
    'Each frame that passes is an event, so give a filter on a busy link, above all when a model answers. A client with steps and no filter hears only the types that it has sent.',
  ],
  peers: { server: ['Scapy'], client: ['Scapy', 'the Linux kernel'] },
  examples: [
    {
      server: {
        sentence: 'Raw Ethernet: answer a frame that says ALPHA with "first text"',
        event_handlers: [rule('datalink_frame_received', { text: 'ALPHA' }, { type, data: 'first text' })],
      },
      client: { sentence: 'send a frame that says ALPHA', steps: [{ type, data: 'ALPHA' }] },
      prints: '0x88b5: first text\n',
    },
    {
      server: { sentence: 'Datalink: answer each frame with a short riddle', startup_params },
      client: { sentence: 'send "gamma" with the type 0x88b5', steps: [{ type, data: 'gamma', ether_type: '0x88b5' }] },
    },
  ],
} satisfies About;
