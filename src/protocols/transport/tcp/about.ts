import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'tcp_data_received';

export default {
  summary: 'Raw bytes over TCP, for a format of your own',
  keywords: ['raw socket'],
  generic: true,
  supports: [
    'text and binary data',
    'a greeting',
    'gathering a message with `wait_for_more`, up to 1 MiB',
    'half-close',
  ],
  lacks: ['framing: an event holds whatever has arrived. For one event a line, use telnet'],
  notes: ['TCP has no error reply, so the server closes the connection when nothing answers an event.'],
  peers: { server: ['nc', 'socat'], client: ['nc', 'socat'] },
  examples: [
    {
      server: {
        sentence: 'TCP server that echoes what it receives',
        event_handlers: [rule(RECEIVED, undefined, { type: 'send_tcp_data', data: '{{event.data}}' })],
      },
      client: { sentence: 'send the line "first text"', steps: [{ type: 'send_tcp_data', data: 'first text\n' }] },
      prints: 'first text\n',
    },
    {
      server: {
        sentence: 'TCP server: greet with "first text". When it gets ALPHA, answer "second text"',
        event_handlers: [
          rule('tcp_connection_opened', undefined, { type: 'send_tcp_data', data: 'first text\n' }),
          rule(RECEIVED, { text: 'ALPHA' }, { type: 'send_tcp_data', data: 'second text\n' }),
        ],
      },
      client: { sentence: 'send ALPHA', steps: [{ type: 'send_tcp_data', data: 'ALPHA\n' }] },
      prints: 'first text\nsecond text\n',
    },
    {
      server: {
        sentence: 'TCP server that sends the input back in lower case',
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'send_tcp_data', data: event.data.toLowerCase()}]; }",
          ),
        ],
      },
      client: {
        sentence: 'send BETA, then the hex bytes 47 0a',
        steps: [
          { type: 'send_tcp_data', data: 'BETA\n' },
          { type: 'send_tcp_data', data: '470a', encoding: 'hex' },
        ],
      },
      prints: 'beta\ng\n',
    },
    {
      server: { sentence: 'TCP server that chats like a wizard' },
      client: { sentence: 'say gamma', steps: [{ type: 'send_tcp_data', data: 'gamma\n' }] },
    },
  ],
} satisfies About;
