import { tagged } from '../../../base/stealth.ts';
import { shellWord } from '../../../base/text.ts';
import { answerInput, bytesReceived, type SendBytes, sendAliases, sendBytes } from '../../../kit/byte-stream.ts';
import { bytesOf } from '../../../kit/bytes.ts';
import { overLocal } from '../../../kit/over-local.ts';
import type { Answer, Peer, Refusal } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { type Action, action, notice } from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';
import { openStdio, writeStderr } from '../../../transport/stdio.ts';

/** A producer that buffers by the block can stop inside a character for a long time. */
const WAIT_FOR_CHARACTER_MS = 30_000;

const writes = {
  write_stdout: { ...sendBytes, about: 'Write bytes to stdout. No line end is added.' },
  write_stderr: { ...sendBytes, about: 'Write a diagnostic to stderr. No line end is added.' },
};
const pushes = { ...writes, close_stdio: action({ about: 'Stop reading, and finish.', effect: 'closed' }) };

const events = {
  stdio_started: notice({ about: 'The filter has started.', fields: {}, example: {}, answers: pushes, opening: true }),
  stdio_input_received: bytesReceived('Bytes arrived on stdin. No output is a valid answer.', pushes),
  stdio_input_closed: notice({
    about: 'The input has ended. Write only what is due at the end, such as a total. Usually that is nothing.',
    fields: {},
    example: {},
    answers: pushes,
    asksModel: true,
  }),
};

async function serve(peer: Peer, stream: Connection): Promise<void> {
  let told: Refusal | undefined;
  const perform = (step: Action): void => {
    if (step.type === 'close_stdio') stream.close();
    else if (step.type === 'write_stdout') stream.write(bytesOf(step as Action & SendBytes));
    else writeStderr(bytesOf(step as Action & SendBytes));
  };
  const apply = (answer: Answer): void => {
    if (answer.ok) answer.actions.forEach(perform);
    // Failures in a row make one line, and a question that the close cancelled is no failure.
    else if (answer.reason !== told && !stream.closed) writeStderr(tagged(`${answer.reason}\n`));
    told = answer.ok ? undefined : answer.reason;
  };
  peer.onPush(perform);
  if (peer.params.send_first || peer.isHandled('stdio_started')) apply(await peer.ask('stdio_started', {}));
  await answerInput(peer, stream, { event: 'stdio_input_received', apply, waitMs: WAIT_FOR_CHARACTER_MS });
  if (!stream.closed) apply(await peer.ask('stdio_input_closed', {}));
}

const close = (): Action => ({ type: 'close_stdio' });

export default defineServer({
  port: 'local',
  onePeer: true,
  events,
  pushes,
  legacy: {
    ...sendAliases('write_stdout'),
    close_connection: close,
    close_this_connection: close,
    close_socket: close,
    disconnect: close,
  },
  listeners: [overLocal(openStdio, serve)],
  tryWith: (_address, _params, { text = 'hello' }) => `echo ${shellWord(String(text))} | netget ...`,
});
