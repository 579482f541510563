import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import { filesKind } from '../../../stores/tree/store.ts';
import type { Connection } from '../../../transport/connection.ts';
import { Conversation } from './conversation.ts';
import { FRAME } from './messages.ts';
import { DEFAULT_SHARE, events, params, type SmbPeer } from './vocabulary.ts';

async function serve(peer: SmbPeer, stream: Connection): Promise<void> {
  const conversation = new Conversation(peer);
  for (let frame = await stream.readFrame(FRAME); frame && !stream.closed; frame = await stream.readFrame(FRAME)) {
    const reply = await conversation.answer(frame);
    if (reply) await stream.send([reply]);
  }
}

export default defineServer({
  port: 445,
  timeouts: [30, 900],
  params,
  checkParams({ require_signing, users = {} }) {
    if (require_signing && !Object.values(users).some((password) => password !== null))
      throw new Invalid(['require_signing'], 'needs users with passwords, since the signing key comes from one');
  },
  events,
  store: filesKind,
  listeners: [overTcp(serve)],
  tryWith({ host, port }, { share = DEFAULT_SHARE, users = {} }) {
    const user = Object.keys(users).find((name) => name !== '*');
    return `smbclient ${shellWord(`//${host}/${share}`)} -p ${port} ${user ? `-U ${shellWord(user)}` : '-N'} -t 300 -c ls`;
  },
});
