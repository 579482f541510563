import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { answerInput, bytesReceived, type SendBytes, sendAliases, sendBytes } from '../../../kit/byte-stream.ts';
import { bytesOf } from '../../../kit/bytes.ts';
import { overLocal } from '../../../kit/over-local.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { type Action, notice } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { openPty } from '../../../transport/pty.ts';

const params = {
  link_path: z.string().min(1).optional().describe('Where to make a link to the terminal. Nothing may be there yet.'),
};

const pushes = { write_pty_output: sendBytes };

const events = {
  pty_opened: notice({
    about: 'The terminal is ready. What is written now waits for the first program that reads it.',
    fields: { slave_path: z.string() },
    example: { slave_path: '/dev/pts/0' },
    answers: pushes,
    opening: true,
  }),
  pty_input_received: bytesReceived('A program wrote bytes to the terminal.', pushes),
};

async function serve(peer: Peer, stream: Connection, { slavePath }: { slavePath: string }): Promise<void> {
  const perform = (step: Action): void => stream.write(bytesOf(step as Action & SendBytes));
  // Any bytes would pass for the device's own, so silence is the refusal.
  const apply = (answer: Answer): void => void (answer.ok && answer.actions.forEach(perform));
  peer.onPush(perform);
  if (peer.params.send_first || peer.isHandled('pty_opened')) {
    apply(await peer.ask('pty_opened', { slave_path: slavePath }));
  }
  await answerInput(peer, stream, { event: 'pty_input_received', apply });
}

export default defineServer({
  port: 'local',
  onePeer: true,
  params,
  events,
  pushes,
  legacy: sendAliases('write_pty_output'),
  listeners: [overLocal((given: ParamsOf<typeof params>) => openPty(given.link_path), serve)],
  tryWith: (address) => `socat - ${shellWord(`${formatAddress(address)},rawer`)}`,
});
