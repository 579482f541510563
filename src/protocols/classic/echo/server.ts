import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { bytesOf, describeBytes, incomingBytes, outgoingBytes } from '../../../kit/bytes.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { overGuardedUdp } from '../../../kit/small-services.ts';
import { action, closeConnection, request } from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';

const events = {
  echo_data_received: request({
    about: 'A peer sent bytes.',
    fields: incomingBytes,
    example: { data: 'some text\n', encoding: 'utf8', text: 'some text' },
    answers: {
      echo_data: action({ about: 'Send the same bytes back.' }),
      send_echo_data: action({ about: 'Send other bytes back.', fields: outgoingBytes, check: bytesOf }),
      close_connection: closeConnection,
    },
    keys: ['text'],
  }),
};
const store = () => [{ type: 'echo_data' } as const];

/** Whether the connection goes on. Any reply would pass for an echo, so a failure ends it with none. */
function echo(peer: Peer<typeof events>, bytes: Buffer, send: (reply: Buffer) => void): MaybeAsync<boolean> {
  return after(
    peer.ask('echo_data_received', () => describeBytes(bytes), { store, bytes: bytes.length }),
    (answer) => {
      for (const step of answer.ok ? answer.actions : []) {
        if (step.type === 'close_connection') return false;
        send(step.type === 'echo_data' ? bytes : bytesOf(step));
      }
      return answer.ok;
    },
  );
}

async function serve(peer: Peer<typeof events>, stream: Connection): Promise<void> {
  for (let bytes = await stream.read(); bytes; bytes = await stream.read())
    if (!(await echo(peer, bytes, (reply) => stream.write(reply)))) return;
}

export default defineServer({
  port: 7,
  events,
  listeners: [
    overTcp(serve),
    overGuardedUdp((peer: Peer<typeof events>, bytes, send) => after(echo(peer, bytes, send), () => {})),
  ],
  tryWith: ({ host, port }) => `echo hello | nc -w2 ${host} ${port}  # add -u for UDP`,
});
