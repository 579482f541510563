import { shellWord } from '../../../base/text.ts';
import { overTcp, type StartTls } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkStartTls } from '../../../kit/tls-params.ts';
import { mysqlStore } from '../../../stores/mysql/store.ts';
import type { Connection } from '../../../transport/connection.ts';
import { Commands } from './commands.ts';
import { Login } from './login.ts';
import { framed, Packets } from './packets.ts';
import { events, type MysqlPeer, params } from './vocabulary.ts';

/** Error 1040. Before the greeting an error has no SQLSTATE. */
const BUSY = framed(Buffer.from('\xff\x10\x04Too many connections', 'latin1'), 0);

async function serve(peer: MysqlPeer, stream: Connection, startTls: StartTls): Promise<void> {
  const packets = new Packets(stream);
  const login = new Login(peer, packets);
  const claim = await login.open(startTls);
  if (claim && (await login.check(claim))) await new Commands(peer, packets, login, claim.user).run(claim.database);
}

export default defineServer({
  port: 3306,
  params,
  checkParams: checkStartTls,
  timeouts: [30, 28_800],
  events,
  legacy: { close_this_connection: () => ({ type: 'close_connection' }) },
  store: mysqlStore,
  listeners: [overTcp(serve, { busy: BUSY, tls: 'on request' })],
  tryWith({ host, port }, { users = {}, tls_required }) {
    const [name, password] = Object.entries(users)[0] ?? [];
    const login = `${name && name !== '*' ? ` -u${shellWord(name)}` : ''}${password ? ' -p' : ''}`;
    return `mariadb -h${host} -P${port}${login}${tls_required ? ' --ssl' : ''} -e 'show tables'`;
  },
});
