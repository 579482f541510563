import { resolve } from 'node:path';
import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { answerInput, bytesReceived, type SendBytes, sendAliases, sendBytes } from '../../../kit/byte-stream.ts';
import { bytesOf } from '../../../kit/bytes.ts';
import { overLocal } from '../../../kit/over-local.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import type { Action } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { openFifos } from '../../../transport/fifo.ts';

const params = {
  pipe_path: z.string().min(1).describe('The FIFO to read. It is made unless it is there.'),
  response_pipe_path: z.string().min(1).optional().describe('A second FIFO, for replies. Without one, none is sent.'),
};

const pushes = { write_named_pipe_data: sendBytes };

function serve(peer: Peer, stream: Connection): Promise<void> {
  const perform = (step: Action): void => {
    if (peer.params.response_pipe_path) stream.write(bytesOf(step as Action & SendBytes));
    else peer.warn('dropped a reply, as there is no response_pipe_path to write it to');
  };
  peer.onPush(perform);
  return answerInput(peer, stream, {
    event: 'named_pipe_data_received',
    apply: (answer) => answer.ok && answer.actions.forEach(perform),
  });
}

export default defineServer({
  port: 'local',
  onePeer: true,
  params,
  events: { named_pipe_data_received: bytesReceived('A program wrote bytes to the pipe.', pushes) },
  pushes,
  legacy: sendAliases('write_named_pipe_data'),
  listeners: [
    overLocal((given: ParamsOf<typeof params>) => openFifos(given.pipe_path, given.response_pipe_path), serve),
  ],
  tryWith(address, { response_pipe_path }, { text = 'hello' }) {
    const write = `echo ${shellWord(String(text))} > ${shellWord(formatAddress(address))}`;
    return response_pipe_path ? `${write}; cat ${shellWord(resolve(response_pipe_path))}` : write;
  },
});
