import { after } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { servePipelined } from '../../../kit/pipelining.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { type Bytes, failure, fromText, type Reply } from '../../../stores/keys/reply.ts';
import { keysKind } from '../../../stores/keys/store.ts';
import { caPath } from '../../../transport/ca-files.ts';
import type { Connection } from '../../../transport/connection.ts';
import { CommandParser, encode } from './codec.ts';
import { dispatch } from './dispatch.ts';
import { Session } from './session.ts';
import { events, params, pushes, type RedisPeer } from './vocabulary.ts';

async function serve(peer: RedisPeer, stream: Connection): Promise<void> {
  const session = new Session(peer, stream);
  const parser = new CommandParser();
  const toWire = (reply: Reply): Bytes => encode(reply, session.version);
  // The operator's message is handed to each peer, so each takes only its own copy.
  peer.onPush(({ channel, message, shard = false }: ActionOf<typeof pushes>) =>
    session.store.channels.publish(fromText(channel), fromText(message), shard, session.subscriptions.subscriber),
  );
  try {
    await servePipelined(stream, session.outbox, {
      next: (inbox) => parser.next(inbox, session.trusted),
      answer: (words) => after(dispatch(session, words), toWire),
      complain: ({ message }) => toWire(failure(`ERR Protocol error: ${message}`)),
      isFinished: () => session.finished,
    });
  } finally {
    session.close();
  }
}

export default defineServer({
  port: 6379,
  params,
  checkParams: checkServerTls,
  timeouts: [300, 28_800],
  events,
  pushes,
  store: keysKind,
  listeners: [overTcp(serve, { busy: '-ERR max number of clients reached\r\n', tls: 'at once' })],
  tryWith({ host, port }, { tls_enabled, cert_path, users }, { name, key }) {
    const tls = !tls_enabled ? [] : cert_path ? ['--tls', '--insecure'] : ['--tls', '--cacert', caPath()];
    const [user] = Object.keys(users ?? {});
    const login = user === undefined ? [] : ['--user', user, '--askpass'];
    const words = key !== undefined && (name ?? 'GET') === 'GET' ? ['GET', String(key)] : [];
    return ['redis-cli', '-h', host, '-p', String(port), ...tls, ...login, ...words].map(shellWord).join(' ');
  },
});
