import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { describeBytes, incomingBytes } from '../../../kit/bytes.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { overUdp } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { action, closeConnection, request } from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';

const events = {
  discard_data_received: request({
    about: 'A peer sent bytes.',
    fields: incomingBytes,
    example: { data: 'some text\n', encoding: 'utf8', text: 'some text' },
    answers: { discard_data: action({ about: 'Throw them away.' }), close_connection: closeConnection },
    one: true,
    keys: ['text'],
  }),
};
const store = () => [{ type: 'discard_data' } as const];

/** Whether the connection goes on. */
function discard(peer: Peer<typeof events>, bytes: Buffer): MaybeAsync<boolean> {
  const asked = peer.ask('discard_data_received', () => describeBytes(bytes), { store, bytes: bytes.length });
  return after(asked, (answer) => answer.ok && answer.actions[0]?.type !== 'close_connection');
}

async function serve(peer: Peer<typeof events>, stream: Connection): Promise<void> {
  for (let bytes = await stream.read(); bytes; bytes = await stream.read()) if (!(await discard(peer, bytes))) return;
}

export default defineServer({
  port: 9,
  events,
  listeners: [overTcp(serve), overUdp((peer: Peer<typeof events>, bytes) => after(discard(peer, bytes), () => {}))],
  tryWith: ({ host, port }) => `echo hello | nc -w1 ${host} ${port}  # add -u for UDP`,
});
