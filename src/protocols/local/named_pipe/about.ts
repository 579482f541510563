import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'named_pipe_data_received';
const startup_params = { pipe_path: 'example.in', response_pipe_path: 'example.out' };

export default {
  summary: 'Bytes that programs write to a FIFO, with replies on a second one',
  keywords: ['fifo', 'mkfifo'],
  // "A TCP server with a FIFO queue" is not a named pipe.
  generic: true,
  local: 'pipe_path',
  supports: ['text and binary data', 'any number of writers, one after another', 'a FIFO that is there already'],
  lacks: ['framing: an event holds whatever has arrived', 'telling writers apart', 'Windows, which has no FIFOs'],
  notes: [
    'The server makes a FIFO that is missing, for its owner alone, and removes it when it stops. It never replaces a file, and leaves a FIFO that it did not make.',
    'Replies wait in the response pipe until something reads them, and no more input is taken while it is full. It never reaches an end of file, so read it with `head` or `read`. Nothing is written when nothing answers an event.',
  ],
  peers: { server: ['sh', 'socat'] },
  examples: [
    {
      server: {
        sentence: 'Named pipe that echoes what it receives',
        startup_params,
        event_handlers: [rule(RECEIVED, undefined, { type: 'write_named_pipe_data', data: '{{event.data}}' })],
      },
      input: 'first text\n',
      prints: 'first text\n',
    },
    {
      server: {
        sentence: 'Named pipe: when it gets ALPHA, answer "second text"',
        startup_params,
        event_handlers: [rule(RECEIVED, { text: 'ALPHA' }, { type: 'write_named_pipe_data', data: 'second text\n' })],
      },
      input: 'ALPHA\n',
      prints: 'second text\n',
    },
    {
      server: {
        sentence: 'Named pipe that writes the input back in lower case',
        startup_params,
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'write_named_pipe_data', data: event.data.toLowerCase()}]; }",
          ),
        ],
      },
      input: 'BETA\n',
      prints: 'beta\n',
    },
    { server: { sentence: 'Named pipe that answers like a wizard', startup_params }, input: 'gamma\n' },
  ],
} satisfies About;
