import { type About, rule } from '../../../kit/about.ts';
import { LOOP_NOTE } from '../../../kit/small-services.ts';

const REQUEST = 'daytime_request';
const client = { sentence: 'ask for the date', steps: [{ type: 'query_daytime' }] };

export default {
  summary: 'Daytime (RFC 867): the date and time as text, over TCP and UDP',
  keywords: ['rfc 867'],
  everyday: true,
  onlyByName: true,
  readsNothing: true,
  supports: ['TCP and UDP on one port', 'a clock that is fast or slow', 'any line of up to 512 bytes'],
  lacks: ['time zones: its own line is in GMT'],
  notes: [
    'Where no handler answers it sends a line such as `Tue, 01 Jan 2030 12:00:00 GMT`. A failure gets nothing. A client with no steps asks once.',
    LOOP_NOTE,
  ],
  peers: { server: ['nc', 'socat'], client: ['inetutils-inetd'] },
  examples: [
    {
      server: {
        sentence: 'Daytime server that is seven hours slow',
        event_handlers: [rule(REQUEST, undefined, { type: 'send_daytime_response', offset: '7 hours slow' })],
      },
      client: { ...client, startup_params: { transport: 'udp' } },
      prints: ' GMT',
    },
    {
      server: {
        sentence: 'Daytime server that says "first text"',
        event_handlers: [rule(REQUEST, undefined, { type: 'send_daytime_text', text: 'first text' })],
      },
      client,
      prints: 'first text',
    },
    { server: { sentence: 'Daytime server that tells the time as a wizard would' }, client },
  ],
} satisfies About;
