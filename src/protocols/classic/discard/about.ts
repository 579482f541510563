import { type About, rule } from '../../../kit/about.ts';

const RECEIVED = 'discard_data_received';
const send = (data: string) => ({ sentence: `send "${data}"`, steps: [{ type: 'send_discard_data', data }] });

export default {
  summary: 'Discard (RFC 863): throws away what it gets, over TCP and UDP',
  keywords: ['rfc 863'],
  everyday: true,
  onlyByName: true,
  neverReplies: true,
  supports: ['TCP and UDP on one port', 'any bytes'],
  lacks: ['message boundaries over TCP: an event has the bytes that have arrived'],
  notes: [
    'It never sends a byte, so it can be part of no loop. A failure closes the connection. The client connects anew for each step, and waits until the server has hung up.',
  ],
  peers: { server: ['nc', 'socat'], client: ['inetutils-inetd', 'Twisted'] },
  examples: [
    {
      server: {
        sentence: 'Discard server that takes everything',
        event_handlers: [rule(RECEIVED, undefined, { type: 'discard_data' })],
      },
      client: send('first text'),
      prints: 'Sent 10 bytes',
    },
    {
      server: {
        sentence: 'Discard server that hangs up on ALPHA',
        event_handlers: [rule(RECEIVED, { text: 'ALPHA' }, { type: 'close_connection' })],
      },
      client: { ...send('ALPHA'), startup_params: { transport: 'udp' } },
      prints: 'Sent 5 bytes',
    },
    { server: { sentence: 'Discard server that hangs up on any talk of wizards' }, client: send('second text') },
  ],
} satisfies About;
