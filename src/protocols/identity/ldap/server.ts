import { shellWord } from '../../../base/text.ts';
import { overTcp, type StartTls } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkStartTls } from '../../../kit/tls-params.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import { RESULT } from '../../../stores/directory/result.ts';
import { directoryKind } from '../../../stores/directory/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { type LdapPeer, params } from './access.ts';
import { disconnection, Session } from './session.ts';
import { events, legacy } from './vocabulary.ts';

const busy = disconnection(RESULT.busy, 'Too many connections');

function serve(peer: LdapPeer, stream: Connection, startTls: StartTls): Promise<void> {
  return new Session(peer, stream, startTls).run();
}

export default defineServer({
  port: ({ implicit_tls }) => (implicit_tls ? 636 : 389),
  params,
  checkParams(given) {
    if (given.implicit_tls && !given.tls_enabled) throw new Invalid(['implicit_tls'], 'needs tls_enabled');
    checkStartTls(given);
  },
  events,
  legacy,
  store: directoryKind,
  listeners: [
    (address, host) =>
      overTcp(serve, { busy, tls: host.params.implicit_tls ? 'at once' : 'on request' })(address, host),
  ],
  tryWith(address, { implicit_tls, tls_required, users = {} }, { base_dn = '' }) {
    const user = Object.entries(users).find(([name, password]) => name !== '*' || password !== null)?.[0];
    const words = [
      ...['ldapsearch', '-x', '-H', `ldap${implicit_tls ? 's' : ''}://${formatAddress(address)}`],
      ...(tls_required && !implicit_tls ? ['-ZZ'] : []),
      ...(user ? ['-W', '-D', user.includes('=') ? user : `cn=${user === '*' ? 'name' : user}`] : []),
      ...['-b', String(base_dn)],
    ];
    return `${implicit_tls || tls_required ? 'LDAPTLS_REQCERT=never ' : ''}${words.map(shellWord).join(' ')}`;
  },
});
