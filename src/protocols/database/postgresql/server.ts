import { shellWord } from '../../../base/text.ts';
import { passwordFor } from '../../../kit/login.ts';
import { overTcp, type StartTls } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkStartTls } from '../../../kit/tls-params.ts';
import { SqlError } from '../../../stores/postgres/frames.ts';
import { postgresStore } from '../../../stores/postgres/store.ts';
import type { Connection } from '../../../transport/connection.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { Canceller } from './cancel.ts';
import { Conversation } from './conversation.ts';
import { type Login, logIn } from './login.ts';
import { HangUp } from './query-event.ts';
import { reports } from './settings.ts';
import { StatementRunner } from './statement-runner.ts';
import { events, type PostgresPeer, params } from './vocabulary.ts';
import { fatal, parameterStatus, Wire } from './wire.ts';

async function converse(peer: PostgresPeer, wire: Wire, login: Login): Promise<void> {
  const session = peer.store.open(login.settings, (notification) => wire.interject(notification));
  const canceller = new Canceller(peer.id, peer.signal);
  wire.write(...reports(login.settings), parameterStatus('session_authorization', login.user), canceller.announcement);
  try {
    await new Conversation(wire, new StatementRunner(peer, wire, login, session, canceller), canceller).run();
  } finally {
    await session.close();
  }
}

async function serve(peer: PostgresPeer, stream: Connection, startTls: StartTls): Promise<void> {
  const wire = new Wire(stream);
  try {
    const login = await logIn(peer, wire, startTls);
    if (login) await converse(peer, wire, login);
  } catch (error) {
    if (error instanceof HangUp) return wire.hangUp();
    if (error instanceof SqlError) return wire.hangUp(error);
    if (error instanceof PeerFault)
      await wire.hangUp(fatal(error instanceof OverLimit ? '54000' : '08P01', error.message));
    throw error;
  }
}

export default defineServer({
  port: 5432,
  params,
  checkParams: checkStartTls,
  timeouts: [30, 28_800],
  events,
  legacy: { close_this_connection: (action) => ({ ...action, type: 'close_connection' }) },
  store: postgresStore,
  listeners: [overTcp(serve, { tls: 'on request', busy: fatal('53300', 'sorry, too many clients already').toFrame() })],
  tryWith({ host, port }, { users = { '*': null } }) {
    const user = passwordFor(users, 'postgres') === undefined ? Object.keys(users)[0] : 'postgres';
    return `psql -h ${host} -p ${port} -U ${shellWord(user ?? 'postgres')}`;
  },
});
