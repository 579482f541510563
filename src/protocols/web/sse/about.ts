import { type About, rule } from '../../../kit/about.ts';

const OPENED = 'sse_stream_opened';
const SEND = 'send_sse_event';
const OPEN = 'open_sse_stream';

export default {
  summary: 'Server-sent events: text that a web server pushes down an open response',
  keywords: ['server sent events', 'event stream', 'eventsource'],
  addressHasPath: true,
  supports: [
    'named events, ids and `retry`',
    'events from tasks, to every stream or to one path',
    'events that are spaced in time',
    'POST, as the streaming APIs of language models use it',
    'HTTP/1.1 and HTTP/2, plain or with TLS',
  ],
  lacks: ['a history: after a reconnect, a handler reads `last_event_id` and decides', 'reconnecting in the client'],
  notes: [
    'A stream that no handler answers is opened empty, for tasks to write to. A failure gets 503. A peer that falls 8 MiB behind is dropped.',
    "A client with no steps reads the stream at its address until that ends. A step is over at the stream's end, after `count` events, or else at the first pause. With `listen`, the client reads on.",
  ],
  peers: { server: ['curl', 'httpx-sse', 'Chromium'], client: ['sse-starlette'] },
  task: {
    sentence: 'Every 2 minutes send a gamma event with "timed text"',
    action: { type: SEND, data: 'timed text', event: 'gamma' },
  },
  examples: [
    {
      server: {
        sentence:
          'SSE server: /alpha sends "first text" and ends, /beta sends a gamma event with "second text", and other paths are 404',
        event_handlers: [
          rule(OPENED, { path: '/alpha' }, { type: SEND, data: 'first text' }, { type: 'close_sse_stream' }),
          rule(OPENED, { path: '/beta' }, { type: SEND, data: 'second text', event: 'gamma' }),
          rule(OPENED, undefined, { type: 'refuse_sse_stream', status: 404 }),
        ],
      },
      client: { sentence: 'read the events at /alpha', steps: [{ type: OPEN, path: '/alpha' }] },
      prints: 'first text\n',
    },
    {
      server: { sentence: 'An event stream of news about wizards. Make up the headlines' },
      client: { sentence: 'read one event from /beta', steps: [{ type: OPEN, path: '/beta', count: 1 }] },
    },
  ],
} satisfies About;
