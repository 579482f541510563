import { own } from '../../../base/json.ts';
import { shellWord } from '../../../base/text.ts';
import { escapePath } from '../../../kit/files/over-http.ts';
import { serveStream } from '../../../kit/over-tcp.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { checkStartTls, serverTlsUpgrade } from '../../../kit/tls-params.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import { FileError, type FileProblem } from '../../../stores/tree/file-error.ts';
import { filesKind } from '../../../stores/tree/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import { listenTcp } from '../../../transport/tcp.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { FILE_COMMANDS } from './file-commands.ts';
import { Session } from './session.ts';
import { OPEN_COMMANDS, TRANSFER_COMMANDS } from './session-commands.ts';
import { events, type FtpPeer, params, Refused } from './vocabulary.ts';

const CODES: Partial<Record<FileProblem, number>> = { no_space: 552, bad_name: 553, unavailable: 451 };
const LAST_WORDS = [221, 421];
const NEED_ARGUMENT = ['CWD', 'RETR', 'STOR', 'APPE', 'DELE', 'RMD', 'MKD', 'RNFR', 'RNTO', 'SIZE', 'MDTM', 'USER'];

async function perform(session: Session, line: string): Promise<void> {
  const [, word = '', argument = ''] = /^(\S*) ?(.*)$/s.exec(line) ?? [];
  // RFC 775's XPWD and its kin are what Windows sends.
  const verb = word
    .toUpperCase()
    .replace(/^X(?=PWD$|CWD$|MKD$|RMD$)/, '')
    .replace(/^XCUP$/, 'CDUP');
  const open = own(OPEN_COMMANDS, verb);
  const command = open ?? own(FILE_COMMANDS, verb) ?? own(TRANSFER_COMMANDS, verb);
  if (!command) throw new Refused(500, 'Unknown command');
  if (!open && !session.isLoggedIn) throw new Refused(530, 'Log in with USER and PASS');
  if (!argument && NEED_ARGUMENT.includes(verb)) throw new Refused(501, 'This command needs an argument');
  await command(session, argument);
}

async function serve(session: Session): Promise<void> {
  try {
    session.protectsData = Boolean(session.peer.params.implicit_tls);
    if (session.protectsData) await session.startTls();
    session.reply(220, session.peer.params.banner);
    for (let line = await session.nextLine(); line !== undefined; line = await session.nextLine()) {
      try {
        await perform(session, line);
      } catch (error) {
        if (!(error instanceof Refused || error instanceof FileError)) throw error;
        const code = error instanceof Refused ? error.code : (CODES[error.problem] ?? 550);
        session.reply(code, error.message);
        if (LAST_WORDS.includes(code)) return;
      }
    }
  } catch (error) {
    if (error instanceof OverLimit) session.reply(500, 'The line is too long');
    throw error;
  } finally {
    session.data.close();
  }
}

const listener: Listener = async (address, host) => {
  const { limits, params: given } = host;
  const surroundings = {
    limits,
    tap: address.tap,
    tls: given.tls_enabled ? await serverTlsUpgrade(address, host) : undefined,
  };
  return listenTcp({
    address,
    limits,
    busy: given.implicit_tls ? undefined : '421 Too many connections\r\n',
    trouble: host.warn,
    accept: (socket, remote) =>
      serveStream((peer: FtpPeer, control) => serve(new Session(peer, control, surroundings)), host, socket, remote),
  });
};

export default defineServer({
  port: ({ implicit_tls }) => (implicit_tls ? 990 : 21),
  params,
  checkParams(given) {
    checkStartTls(given);
    if (given.implicit_tls && !given.tls_enabled) throw new Invalid(['implicit_tls'], 'needs tls_enabled');
    const [first, last] = given.passive_ports ?? [0, 0];
    if (first > last) throw new Invalid(['passive_ports'], 'must have the lower port first');
  },
  timeouts: [120, 300],
  events,
  retired: { ftp_command: 'Use file_read, file_list, file_write and the other file events, or ftp_login' },
  store: filesKind,
  stateless: true,
  listeners: [listener],
  tryWith(address, { users, implicit_tls, tls_required }, { path = '/' }) {
    const [name] = Object.keys(users ?? {});
    const url = `${implicit_tls ? 'ftps' : 'ftp'}://${formatAddress(address)}${escapePath(String(path))}`;
    const words = [
      ...(implicit_tls || tls_required ? ['-k', '--ssl-reqd'] : []),
      ...(name ? ['-u', name === '*' ? 'name' : name] : []),
    ];
    return ['curl', ...words, url].map(shellWord).join(' ');
  },
});
