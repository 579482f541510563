import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'socket_file_data_received';
const startup_params = { socket_path: 'example.sock' };

export default {
  summary: 'Raw bytes over a Unix domain socket',
  keywords: ['unix socket', 'unix domain socket', 'af_unix'],
  local: 'socket_path',
  supports: [
    'text and binary data',
    'a greeting',
    'gathering a message with `wait_for_more`, up to 1 MiB',
    'half-close',
  ],
  lacks: ['framing: an event holds whatever has arrived', 'datagram and abstract sockets', "the peer's credentials"],
  notes: [
    "A client's `remote_addr` is the socket's path. The server closes the connection when nothing answers an event.",
    'Only its owner may use the socket. The server removes it when it stops, and never replaces a file: after `kill -9`, delete the old socket yourself.',
    'On Windows the path is that of a pipe, `\\\\.\\pipe\\name`. Only Linux is tested.',
  ],
  peers: { server: ['nc', 'socat'], client: ['nc', 'socat'] },
  examples: [
    {
      server: {
        sentence: 'Unix socket that echoes what it receives',
        startup_params,
        event_handlers: [rule(RECEIVED, undefined, { type: 'send_socket_data', data: '{{event.data}}' })],
      },
      client: {
        sentence: 'send the line "first text"',
        steps: [{ type: 'send_socket_file_data', data: 'first text\n' }],
      },
      prints: 'first text\n',
    },
    {
      server: {
        sentence: 'Unix socket: greet with "first text". When it gets ALPHA, answer "second text"',
        startup_params,
        event_handlers: [
          rule('socket_file_connection_opened', undefined, { type: 'send_socket_data', data: 'first text\n' }),
          rule(RECEIVED, { text: 'ALPHA' }, { type: 'send_socket_data', data: 'second text\n' }),
        ],
      },
      client: { sentence: 'send ALPHA', steps: [{ type: 'send_socket_file_data', data: 'ALPHA\n' }] },
      prints: 'first text\nsecond text\n',
    },
    {
      server: {
        sentence: 'Unix socket that sends the input back in lower case',
        startup_params,
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'send_socket_data', data: event.data.toLowerCase()}]; }",
          ),
        ],
      },
      client: { sentence: 'send BETA', steps: [{ type: 'send_socket_file_data', data: 'BETA\n' }] },
      prints: 'beta\n',
    },
    {
      server: { sentence: 'Unix socket that chats like a wizard', startup_params },
      client: { sentence: 'say gamma', steps: [{ type: 'send_socket_file_data', data: 'gamma\n' }] },
    },
  ],
} satisfies About;
