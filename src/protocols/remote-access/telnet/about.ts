import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'telnet_message_received';
const LINE = 'send_telnet_line';

export default {
  summary: 'Line-by-line terminal sessions',
  keywords: ['bbs'],
  supports: [
    'one event a line, up to 8,192 bytes',
    'option negotiation, answered in code',
    'logins with a hidden password',
    'UTF-8',
    'with `shell: true`, a [shell](../services/shell.md) over the file store, in character mode',
  ],
  lacks: [
    'window size and terminal type: outside the shell the server refuses every option, and the client all but echo and suppress-go-ahead',
  ],
  notes: [
    'When nothing answers a line, the peer gets `[netget] unavailable` and stays connected. A line that is too long ends the connection, and so do three failed logins.',
    'The store, `data` and the file events are of use only with `shell: true`.',
  ],
  peers: { server: ['inetutils telnet', 'busybox telnet'], client: ['inetutils telnetd'] },
  examples: [
    {
      server: {
        sentence:
          'Telnet server: greet with "first text". The command alpha prints "second text". Any other input gets "third text"',
        event_handlers: [
          rule('telnet_connection_opened', undefined, { type: LINE, line: 'first text' }),
          rule(RECEIVED, { message: 'alpha' }, { type: LINE, line: 'second text' }),
          rule(RECEIVED, undefined, { type: LINE, line: 'third text' }),
        ],
      },
      client: {
        sentence: 'run alpha and then beta',
        steps: [
          { type: 'send_command', command: 'alpha' },
          { type: 'send_command', command: 'beta' },
        ],
      },
      prints: 'first text\nsecond text\nthird text\n',
    },
    {
      server: { sentence: 'Telnet server that plays a game about wizards' },
      client: { sentence: 'type "first text"', steps: [{ type: 'send_command', command: 'first text' }] },
    },
    {
      server: {
        sentence: 'Telnet for the user gamma with the password delta. It sends each line back in lower case',
        startup_params: { users: { gamma: 'delta' } },
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'send_telnet_line', line: event.message.toLowerCase()}]; }",
          ),
        ],
      },
      client: {
        sentence: 'log in as gamma with the password delta, and type BETA',
        steps: ['gamma', 'delta', 'BETA'].map((command) => ({ type: 'send_command', command })),
      },
      prints: 'beta\n',
    },
  ],
} satisfies About;
