import { isIP } from 'node:net';
import type { Command } from './file-commands.ts';
import type { Session } from './session.ts';
import { Refused } from './vocabulary.ts';

const MAX_FAILED_LOGINS = 3;
const FEATURES = [
  'EPRT',
  'EPSV',
  'MDTM',
  'MFMT',
  'MLST type*;size*;modify*;perm*;unix.mode*;',
  'PASV',
  'REST STREAM',
  'SIZE',
  'TVFS',
  'UTF8',
];

function accepting(pattern: RegExp): Command {
  return (session, argument) => {
    if (!pattern.test(argument)) throw new Refused(504, 'That parameter is not supported');
    session.reply(200, 'OK');
  };
}

function unlessEpsvOnly(session: Session): void {
  if (session.isEpsvOnly) throw new Refused(501, 'Only EPSV is allowed after EPSV ALL');
}

/** These work before a login. */
export const OPEN_COMMANDS: Record<string, Command> = {
  USER(session, argument) {
    if (session.peer.params.tls_required && !session.isSecure) throw new Refused(534, 'Use AUTH TLS first');
    Object.assign(session, { claimedName: argument, isLoggedIn: false, folder: '/', renaming: undefined });
    session.reply(331, 'Send the password');
  },
  async PASS(session, password) {
    const username = session.claimedName;
    session.claimedName = undefined;
    if (username === undefined) throw new Refused(503, 'Use USER first');
    const answer = await session.peer.ask('ftp_login', { username, password });
    if (!answer.ok) throw new Refused(421, `Service ${answer.reason}`);
    if (answer.actions[0]?.type !== 'accept_login')
      throw ++session.failedLogins < MAX_FAILED_LOGINS
        ? new Refused(530, 'Login incorrect')
        : new Refused(421, 'Too many failed logins');
    session.isLoggedIn = true;
    session.files.username = username;
    session.reply(230, 'Logged in');
  },
  async AUTH(session, argument) {
    if (session.isSecure) throw new Refused(503, 'TLS is already in use');
    if (!/^(?:TLS(?:-C)?|SSL)$/i.test(argument)) throw new Refused(504, 'Use AUTH TLS');
    Object.assign(session, { claimedName: undefined, isLoggedIn: false });
    await session.startTls('Start TLS');
  },
  PBSZ(session) {
    if (!session.isSecure) throw new Refused(503, 'Use AUTH TLS first');
    session.reply(200, 'PBSZ=0');
  },
  PROT(session, argument) {
    if (!session.isSecure) throw new Refused(503, 'Use AUTH TLS first');
    if (!/^[CP]$/i.test(argument)) throw new Refused(536, 'Use C or P');
    session.protectsData = argument.toUpperCase() === 'P';
    session.reply(200, 'OK');
  },
  FEAT: (session) =>
    session.reply(211, 'Features', [...(session.surroundings.tls ? ['AUTH TLS', 'PBSZ', 'PROT'] : []), ...FEATURES]),
  OPTS: accepting(/^(?:UTF8 ON|MLST\b.*)$/i),
  SYST: (session) => session.reply(215, 'UNIX Type: L8'),
  HELP: (session) => session.reply(214, 'See FEAT'),
  NOOP: (session) => session.reply(200, 'OK'),
  QUIT() {
    throw new Refused(221, 'Goodbye');
  },
};

export const TRANSFER_COMMANDS: Record<string, Command> = {
  TYPE: accepting(/^(?:A(?: N)?|I|L ?8)$/i),
  MODE: accepting(/^S$/i),
  STRU: accepting(/^F$/i),
  ALLO: (session) => session.reply(202, 'Nothing needs to be reserved'),
  ABOR(session) {
    session.data.close();
    session.reply(226, 'No transfer is in progress');
  },
  async EPSV(session, argument) {
    if (argument.toUpperCase() !== 'ALL')
      return session.reply(229, `Entering Extended Passive Mode (|||${await session.data.listen()}|)`);
    session.isEpsvOnly = true;
    session.reply(200, 'OK');
  },
  async PASV(session) {
    unlessEpsvOnly(session);
    const host = session.data.advertised.replaceAll('.', ',');
    const port = await session.data.listen();
    session.reply(227, `Entering Passive Mode (${host},${port >> 8},${port & 255})`);
  },
  PORT(session, argument) {
    unlessEpsvOnly(session);
    const parts = argument.split(',').map(Number);
    if (!/^\d+(?:,\d+){5}$/.test(argument) || parts.some((part) => part > 255)) throw new Refused(501, 'Bad address');
    session.data.aimAt(parts.slice(0, 4).join('.'), Number(parts[4]) * 256 + Number(parts[5]));
    session.reply(200, 'OK');
  },
  EPRT(session, argument) {
    unlessEpsvOnly(session);
    const [, , host = '', port = ''] = argument.split(argument[0] ?? '|');
    if (!isIP(host) || !/^\d+$/.test(port) || Number(port) > 65_535) throw new Refused(501, 'Bad address');
    session.data.aimAt(host, Number(port));
    session.reply(200, 'OK');
  },
};
