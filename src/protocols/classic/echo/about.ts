import { type About, rule } from '../../../kit/about.ts';
import { LOOP_NOTE } from '../../../kit/small-services.ts';

const RECEIVED = 'echo_data_received';
const send = (data: string) => ({ sentence: `send "${data}"`, steps: [{ type: 'send_echo_data', data }] });

export default {
  summary: 'Echo (RFC 862): sends back what it gets, over TCP and UDP',
  keywords: ['rfc 862'],
  everyday: true,
  onlyByName: true,
  supports: ['TCP and UDP on one port', 'any bytes'],
  lacks: ['message boundaries over TCP: an event has the bytes that have arrived'],
  notes: [
    'Where no handler answers, the bytes go back unchanged. A failure closes the connection. The client connects anew for each step.',
    LOOP_NOTE,
  ],
  peers: { server: ['nc', 'socat'], client: ['inetutils-inetd', 'Twisted'] },
  examples: [
    {
      server: {
        sentence: 'Echo server that sends everything back',
        event_handlers: [rule(RECEIVED, undefined, { type: 'echo_data' })],
      },
      client: send('first text'),
      prints: 'first text',
    },
    {
      server: {
        sentence: 'Echo server, but ALPHA gets "second text"',
        event_handlers: [rule(RECEIVED, { text: 'ALPHA' }, { type: 'send_echo_data', data: 'second text\n' })],
      },
      client: { ...send('ALPHA'), startup_params: { transport: 'udp' } },
      prints: 'second text',
    },
    { server: { sentence: 'Echo server that rewords everything as a wizard would' }, client: send('third text') },
  ],
} satisfies About;
