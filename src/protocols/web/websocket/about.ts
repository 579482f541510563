import { type About, rule, script } from '../../../kit/about.ts';

const MESSAGE = 'websocket_text_message';
const SEND = 'send_websocket_text';

export default {
  summary: 'WebSocket: text and binary messages, both ways, on one web connection',
  keywords: ['web socket', 'websockets'],
  aliases: { ws: {}, wss: { tls_enabled: true } },
  addressHasPath: true,
  supports: [
    'text, binary and fragmented messages',
    'subprotocols',
    'close codes and reasons',
    'broadcasts from handlers and tasks',
    'TLS',
  ],
  lacks: [
    'compression, which is declined',
    'WebSocket over HTTP/2',
    "NetGet's `list_websocket_connections`: a task's event lists them",
  ],
  notes: [
    'Pings are answered in code, and the server pings each peer so that one that only listens is not taken for idle. A message that no handler answers is ignored, or goes to the model when there is an instruction. A failure closes with 1011, or with 1013 under overload.',
    'Any web page may connect to a WebSocket, also on loopback. To keep strangers out, match `origin` in a handler for `websocket_handshake`. A peer that falls 32 MiB behind is dropped.',
  ],
  peers: { server: ['websockets', 'ws', 'Chromium'], client: ['websockets', 'ws'] },
  examples: [
    {
      server: {
        sentence: 'WebSocket server: answer alpha with "first text", and repeat anything else',
        event_handlers: [
          rule(MESSAGE, { text: 'alpha' }, { type: SEND, text: 'first text' }),
          rule(MESSAGE, undefined, { type: SEND, text: '{{event.text}}' }),
        ],
      },
      client: { sentence: 'send "alpha"', steps: [{ type: SEND, text: 'alpha' }] },
      prints: 'first text\n',
    },
    {
      server: { sentence: 'A WebSocket wizard who answers in riddles' },
      client: { sentence: 'say "beta"', steps: [{ type: SEND, text: 'beta' }] },
    },
    {
      server: {
        sentence: 'WebSocket room: greet each peer with "second text", and pass every message to everyone',
        event_handlers: [
          rule('websocket_connection_opened', undefined, { type: SEND, text: 'second text' }),
          rule(MESSAGE, undefined, { type: 'broadcast_websocket_text', text: '{{event.text}}' }),
        ],
      },
      client: { sentence: 'write "gamma"', steps: [{ type: SEND, text: 'gamma' }] },
      prints: 'second text\ngamma\n',
    },
    {
      server: {
        sentence: 'WebSocket server that answers each message with its length',
        event_handlers: [
          script(
            MESSAGE,
            undefined,
            "function handle(type, event) { return [{type: 'send_websocket_text', text: String(event.text.length)}]; }",
          ),
        ],
      },
      client: { sentence: 'send "delta"', steps: [{ type: SEND, text: 'delta' }] },
      prints: '5\n',
    },
  ],
} satisfies About;
