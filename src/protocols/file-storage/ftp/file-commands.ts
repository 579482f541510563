import { globMatches } from '../../../base/glob.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { nameOf, parentOf } from '../../../stores/tree/paths.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import { factsLine, longLine, parseTime, timeOf } from './listing.ts';
import type { Session } from './session.ts';
import { Refused } from './vocabulary.ts';

export type Command = (session: Session, argument: string) => Promise<void> | void;

function quoted(path: string): string {
  return `"${path.replaceAll('"', '""')}"`;
}

/** What `ls` would show: a folder's entries, one file, or the names that fit a pattern. */
async function entriesFor(session: Session, argument: string): Promise<Entry[]> {
  const given = argument.replace(/^(?:-[a-zA-Z]+(?: +|$))+/, '');
  const path = session.path(given);
  if (/[*?]/.test(nameOf(path)) && !session.files.store.find(path))
    return (await session.files.list(parentOf(path))).filter(({ name }) => globMatches(nameOf(path), name));
  return session.files.list(path).catch(async (error: unknown) => {
    if (!(error instanceof FileError) || !['not_folder', 'not_found'].includes(error.problem)) throw error;
    return [await session.files.stat(path)];
  });
}

function listing(
  find: (session: Session, argument: string) => Promise<Entry[]>,
  line: (entry: Entry) => string,
): Command {
  return async (session, argument) => {
    session.expectTransfer();
    const text = (await find(session, argument)).map((entry) => `${line(entry)}\r\n`).join('');
    await session.transfer('Here comes the listing', (data) => data.send([Buffer.from(text)]));
    session.reply(226, 'Listing sent');
  };
}

async function changeFolder(session: Session, argument: string): Promise<void> {
  const path = session.path(argument);
  if (!(await session.files.stat(path)).isFolder) throw new FileError('not_folder');
  session.folder = path;
  session.reply(250, 'Directory changed');
}

async function retrieve(session: Session, argument: string): Promise<void> {
  const start = session.restartAt;
  session.restartAt = 0;
  session.expectTransfer();
  const reader = await session.files.read(session.path(argument));
  try {
    if (start > reader.size) throw new Refused(554, 'The restart point is past the end');
    await session.transfer(`Opening BINARY mode data connection (${reader.size} bytes)`, (data) =>
      data.send(reader.stream(start)),
    );
  } finally {
    reader.close();
  }
  session.reply(226, 'Transfer complete');
}

async function store(session: Session, argument: string, appends: boolean): Promise<void> {
  const start = appends ? 0 : session.restartAt;
  session.restartAt = 0;
  session.expectTransfer();
  const path = session.path(argument);
  const draft = await session.files.upload(path, { keep: start > 0, appends });
  try {
    if (start > draft.size) throw new Refused(554, 'The restart point is past the end');
    if (start > 0) draft.truncate(start);
    await session.transfer('Ready for the data', async (data) => {
      for (let chunk = await data.read(); chunk; chunk = await data.read()) draft.write(chunk);
    });
    await session.files.write(path, draft);
  } finally {
    draft.discard();
  }
  session.reply(226, 'Transfer complete');
}

export const FILE_COMMANDS: Record<string, Command> = {
  PWD: (session) => session.reply(257, `${quoted(session.folder)} is the current directory`),
  CWD: changeFolder,
  CDUP: (session) => changeFolder(session, '..'),
  LIST: listing(entriesFor, longLine),
  NLST: listing(entriesFor, ({ name }) => name),
  MLSD: listing((session, argument) => session.files.list(session.path(argument)), factsLine),
  RETR: retrieve,
  STOR: (session, argument) => store(session, argument, false),
  APPE: (session, argument) => store(session, argument, true),
  async MLST(session, argument) {
    const path = session.path(argument);
    session.reply(250, 'Listing', [factsLine({ ...(await session.files.stat(path)), name: path })]);
  },
  async STAT(session, argument) {
    if (argument) session.reply(213, 'Status', (await entriesFor(session, argument)).map(longLine));
    else session.reply(211, 'Logged in, with no transfer in progress');
  },
  async SIZE(session, argument) {
    const { isFolder, size } = await session.files.stat(session.path(argument));
    if (isFolder) throw new FileError('is_folder');
    session.reply(213, String(size));
  },
  async MDTM(session, argument) {
    session.reply(213, timeOf((await session.files.stat(session.path(argument))).modifiedMs));
  },
  async MFMT(session, argument) {
    const [, time = '', given = ''] = /^(\S+) (.+)$/s.exec(argument) ?? [];
    const [modifiedMs, path] = [parseTime(time), session.path(given)];
    if (modifiedMs === undefined) throw new Refused(501, 'Give a time and a path');
    await session.files.stat(path);
    session.files.change(path, { modifiedMs });
    session.reply(213, `Modify=${time}; ${path}`);
  },
  async SITE(session, argument) {
    const [, mode, given = ''] = /^CHMOD ([0-7]{3,4}) (.+)$/is.exec(argument) ?? [];
    if (!mode) throw new Refused(502, 'SITE has only CHMOD');
    await session.files.stat(session.path(given));
    session.files.change(session.path(given), { mode: Number.parseInt(mode, 8) });
    session.reply(200, 'Mode changed');
  },
  REST(session, argument) {
    if (!/^\d{1,15}$/.test(argument)) throw new Refused(501, 'Give a number of bytes');
    session.restartAt = Number(argument);
    session.reply(350, `Restarting at ${session.restartAt}`);
  },
  async DELE(session, argument) {
    await session.files.remove(session.path(argument), { only: 'file' });
    session.reply(250, 'File removed');
  },
  async RMD(session, argument) {
    await session.files.remove(session.path(argument), { only: 'folder' });
    session.reply(250, 'Directory removed');
  },
  async MKD(session, argument) {
    await session.files.makeFolder(session.path(argument));
    session.reply(257, `${quoted(session.path(argument))} created`);
  },
  async RNFR(session, argument) {
    session.renaming = undefined;
    await session.files.stat(session.path(argument));
    session.renaming = session.path(argument);
    session.reply(350, 'Ready for RNTO');
  },
  async RNTO(session, argument) {
    const from = session.renaming;
    session.renaming = undefined;
    if (from === undefined) throw new Refused(503, 'Use RNFR first');
    await session.files.rename(from, session.path(argument));
    session.reply(250, 'Renamed');
  },
};
