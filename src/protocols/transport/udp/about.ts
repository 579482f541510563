import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'udp_datagram_received';

export default {
  summary: 'Raw UDP datagrams, for a format of your own',
  keywords: ['datagram', 'datagrams'],
  generic: true,
  supports: [
    'text and binary data up to 65,507 bytes',
    'several replies to one datagram',
    'sending to other addresses in `allow_targets`',
  ],
  lacks: ['multicast and broadcast'],
  notes: [
    'A source address counts as a connection: it has an id, memory and history, and its datagrams are answered in order. At `max_connections` the oldest source is forgotten. When nothing answers a datagram, nothing is sent.',
  ],
  peers: { server: ['nc', 'socat'], client: ['socat'] },
  examples: [
    {
      server: {
        sentence: 'UDP server: when it gets ALPHA, answer "first text". Echo everything else',
        event_handlers: [
          rule(RECEIVED, { text: 'ALPHA' }, { type: 'send_udp_response', data: 'first text' }),
          rule(RECEIVED, undefined, { type: 'send_udp_response', data: '{{event.data}}' }),
        ],
      },
      client: {
        sentence: 'send ALPHA and then BETA',
        steps: [
          { type: 'send_udp_datagram', data: 'ALPHA' },
          { type: 'send_udp_datagram', data: 'BETA' },
        ],
      },
      prints: 'first text\nBETA\n',
    },
    {
      server: {
        sentence: 'UDP server that replies with the length of each message',
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'send_udp_response', data: String(event.data.length)}]; }",
          ),
        ],
      },
      client: { sentence: 'send "first text"', steps: [{ type: 'send_udp_datagram', data: 'first text' }] },
      prints: '10',
    },
    {
      server: { sentence: 'UDP server that chats like a wizard' },
      client: { sentence: 'say gamma', steps: [{ type: 'send_udp_datagram', data: 'gamma' }] },
    },
  ],
} satisfies About;
