import { type About, rule } from '../../../kit/about.ts';

const REQUEST = 'ntp_request';
const TIME = 'send_ntp_time_response';
const client = { sentence: 'ask for the time', steps: [{ type: 'query_time' }] };

export default {
  summary: 'The Network Time Protocol, which sets clocks',
  keywords: ['sntp', 'ntp time', 'network time', 'ntpd'],
  supports: [
    'client and server modes of versions 1 to 4',
    'a clock that is fast, slow or stopped',
    "kiss-o'-death",
    'dates from 1968 to 2104',
  ],
  lacks: [
    'symmetric and broadcast modes, control (6) and private (7) messages, none of which gets a reply',
    'authentication and NTS',
    'readings finer than a millisecond',
  ],
  notes: [
    'Where no handler answers it sends the host\'s time, moved by `offset`. So "NTP server, ten minutes fast" needs no model. A failure gets no reply.',
    "Code reads the clock when a request arrives and again when its reply leaves, so a slow handler does not skew what a client works out. It can still outlast the client's patience.",
    "The client takes one sample for each step, or one with no steps. It never sets the host's clock.",
  ],
  peers: { server: ['chronyd', 'ntplib', 'rdate'], client: ['chronyd'] },
  examples: [
    {
      server: {
        sentence: 'NTP server that is seven hours slow',
        event_handlers: [rule(REQUEST, undefined, { type: TIME, offset: '7 hours slow' })],
      },
      client,
      prints: 'stratum 2',
    },
    {
      server: {
        sentence: 'NTP: deny 192.0.2.9, and be three days ahead for everyone else',
        event_handlers: [
          rule(REQUEST, { client_ip: '192.0.2.9' }, { type: 'send_ntp_kiss_of_death', code: 'DENY' }),
          rule(REQUEST, undefined, { type: TIME, offset: '3 days fast' }),
        ],
      },
      client,
      prints: 'offset +259',
    },
    { server: { sentence: 'NTP server that makes up a wrong time for each peer' }, client },
  ],
} satisfies About;
