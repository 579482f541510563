import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'pty_input_received';
const startup_params = { link_path: 'example.tty' };

export default {
  summary: 'A pseudo-terminal, which programs open like a serial port',
  keywords: ['pseudo terminal', 'pseudo tty', 'virtual serial port', 'fake serial port'],
  local: 'link_path',
  supports: ['text and binary data', 'a greeting', 'any number of programs, one after another'],
  lacks: [
    'framing: an event holds whatever has arrived, which is one key when a person types',
    'telling when a program opens or closes the terminal',
    'baud rates and modem lines',
    'Windows, which has no pseudo-terminal with a path',
  ],
  notes: [
    'The terminal is raw: no echo, no line editing and no translation of line ends. The server removes its link when it stops, and never replaces a file.',
    '`pty_opened` is raised once, with `send_first` or a handler that names it. Output waits until a program reads it, and no more input is taken while the terminal is full. Nothing is written when nothing answers an event.',
  ],
  peers: { server: ['sh', 'socat'] },
  examples: [
    {
      server: {
        sentence: 'Pseudo-terminal that echoes what it receives',
        startup_params,
        event_handlers: [rule(RECEIVED, undefined, { type: 'write_pty_output', data: '{{event.data}}' })],
      },
      input: 'first text\n',
      prints: 'first text\n',
    },
    {
      server: {
        sentence: 'Pseudo-terminal: greet with "first text". When it gets ALPHA, answer "second text"',
        startup_params,
        event_handlers: [
          rule('pty_opened', undefined, { type: 'write_pty_output', data: 'first text\n' }),
          rule(RECEIVED, { text: 'ALPHA' }, { type: 'write_pty_output', data: 'second text\n' }),
        ],
      },
      input: 'ALPHA\n',
      prints: 'first text\nsecond text\n',
    },
    {
      server: {
        sentence: 'Pseudo-terminal that writes the input back in lower case',
        startup_params,
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'write_pty_output', data: event.data.toLowerCase()}]; }",
          ),
        ],
      },
      input: 'BETA\n',
      prints: 'beta\n',
    },
    { server: { sentence: 'Pseudo-terminal that answers like a wizard', startup_params }, input: 'gamma\n' },
  ],
} satisfies About;
