import { type About, rule } from '../../../kit/about.ts';
import { LOOP_NOTE } from '../../../kit/small-services.ts';

const REQUEST = 'time_request';
const client = { sentence: 'ask for the time', steps: [{ type: 'query_time' }] };

export default {
  summary: 'The time protocol (RFC 868), which rdate speaks, over TCP and UDP',
  keywords: ['rdate', 'rfc 868'],
  everyday: true,
  onlyByName: true,
  readsNothing: true,
  supports: ['TCP and UDP on one port', 'a clock that is fast, slow or stopped', 'dates from 1968 to 2104'],
  lacks: ['fractions of a second, which [ntp](ntp.md) has'],
  notes: [
    "Where no handler answers it sends the host's time, moved by `offset`. A failure gets nothing. A client with no steps asks once, and never sets the clock.",
    LOOP_NOTE,
  ],
  peers: { server: ['rdate', 'busybox rdate'], client: ['inetutils-inetd'] },
  examples: [
    {
      server: {
        sentence: 'Time server on which it is always 2041-02-03',
        event_handlers: [rule(REQUEST, undefined, { type: 'send_time_response', offset: '2041-02-03' })],
      },
      client: { ...client, startup_params: { transport: 'udp' } },
      prints: '2041-02-03T00:00:00Z',
    },
    {
      server: {
        sentence: 'Time server that is seven hours slow for 127.0.0.1',
        event_handlers: [
          rule(REQUEST, { client_ip: '127.0.0.1' }, { type: 'send_time_response', offset: '7 hours slow' }),
        ],
      },
      client,
      prints: 'Z',
    },
    { server: { sentence: 'Time server that makes up a wrong time for each peer' }, client },
  ],
} satisfies About;
