import { type About, rule } from '../../../kit/about.ts';

const ask = (target_ip: string): { type: string; target_ip: string } => ({ type: 'send_arp_request', target_ip });

export default {
  summary: 'ARP: says which MAC address has an IPv4 address',
  keywords: ['address resolution'],
  command: 'arping',
  task: {
    sentence: 'Every 2 minutes announce 192.0.2.77',
    action: { type: 'send_arp_announcement', ip: '192.0.2.77' },
  },
  supports: ['requests and replies for IPv4 on Ethernet', 'probes', 'gratuitous announcements'],
  lacks: ['RARP and inverse ARP'],
  notes: [
    'With no handler, the server answers for the addresses in `ip_addresses`, and is silent about all others. The kernel still answers for the addresses that the machine itself has.',
  ],
  peers: { server: ['arping', 'the Linux kernel'], client: ['the Linux kernel'] },
  examples: [
    {
      server: {
        sentence: 'ARP: 192.0.2.77 is at 02:00:00:00:00:77, and answer for 192.0.2.88 yourself',
        event_handlers: [
          rule(
            'arp_request_received',
            { target_ip: '192.0.2.77' },
            { type: 'send_arp_reply', mac: '02:00:00:00:00:77' },
          ),
          rule('arp_request_received', { target_ip: '192.0.2.88' }, { type: 'send_arp_reply' }),
        ],
      },
      client: { sentence: 'ask who has 192.0.2.77', steps: [ask('192.0.2.77')] },
      prints: '192.0.2.77 is at 02:00:00:00:00:77\n',
    },
    {
      server: { sentence: 'ARP responder that pretends to be a busy office' },
      client: { sentence: 'find the MAC address of 192.0.2.99', steps: [ask('192.0.2.99')] },
    },
  ],
} satisfies About;
