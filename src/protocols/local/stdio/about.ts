import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'stdio_input_received';

export default {
  summary: 'A pipe filter that reads stdin and writes stdout',
  keywords: ['pipe filter', 'stdin'],
  local: true,
  supports: ['text and binary data', 'output before the input and after its end', 'diagnostics on stderr'],
  lacks: ['framing: an event holds whatever has arrived, which may be many lines or part of one'],
  notes: [
    'Use it as `a | netget "..." | b`. It is refused when stdin is a terminal or another stdio server runs. It ends once the input has ended and all output is written, or when its reader has gone.',
    'When nothing answers an event, stdout gets nothing and stderr gets `[netget] unavailable` or `[netget] overloaded`, once for failures in a row. Half a UTF-8 character is held for up to 30 s, until the rest arrives.',
    '`stdio_started` is raised with `send_first` or a handler that names it. `stdio_input_closed` reaches a handler that names it, or else the model when there is an instruction. `*` does not match it.',
  ],
  peers: { server: ['sh'] },
  examples: [
    {
      server: {
        sentence: 'Pipe filter that echoes what it receives',
        event_handlers: [rule(RECEIVED, undefined, { type: 'write_stdout', data: '{{event.data}}' })],
      },
      input: 'first text\n',
      prints: 'first text\n',
    },
    {
      server: {
        sentence: 'Pipe filter: when it gets ALPHA, write "first text". At the end of the input, write "second text"',
        event_handlers: [
          rule(RECEIVED, { text: 'ALPHA' }, { type: 'write_stdout', data: 'first text\n' }),
          rule('stdio_input_closed', undefined, { type: 'write_stdout', data: 'second text\n' }),
        ],
      },
      input: 'ALPHA\n',
      prints: 'first text\nsecond text\n',
    },
    {
      server: {
        sentence: 'Pipe filter that writes the input back in lower case',
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'write_stdout', data: event.data.toLowerCase()}]; }",
          ),
        ],
      },
      input: 'BETA\n',
      prints: 'beta\n',
    },
    { server: { sentence: 'Pipe filter that answers like a wizard' }, input: 'gamma\n' },
  ],
} satisfies About;
