import { type About, rule } from '../../../kit/about.ts';
import { LOOP_NOTE } from '../../../kit/small-services.ts';

const REQUEST = 'qotd_request';
const client = { sentence: 'ask for a quote', steps: [{ type: 'query_qotd' }] };

export default {
  summary: 'Quote of the Day (RFC 865), over TCP and UDP',
  keywords: ['quote of the day server', 'quote of the day service', 'rfc 865'],
  onlyByName: true,
  readsNothing: true,
  supports: ['TCP and UDP on one port', 'quotes of up to 512 bytes'],
  lacks: ['fortune files'],
  notes: [
    'Where no handler answers it picks one of `quotes` for each peer. A failure gets nothing. A client with no steps asks once.',
    LOOP_NOTE,
  ],
  peers: { server: ['nc', 'socat'], client: ['Twisted'] },
  examples: [
    {
      server: {
        sentence: 'QOTD server that says "first text"',
        event_handlers: [rule(REQUEST, undefined, { type: 'send_qotd_response', text: 'first text' })],
      },
      client: { ...client, startup_params: { transport: 'udp' } },
      prints: 'first text',
    },
    { server: { sentence: 'QOTD server that makes up sayings of wizards' }, client },
  ],
} satisfies About;
