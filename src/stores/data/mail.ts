// Reads `data` as mail: message files, mbox files, folders of them, and messages that are written out.
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import { formatPath, type Path, RunError } from '../../base/errors.ts';
import { fileProblem } from '../../base/files.ts';
import { isFields } from '../../base/json.ts';
import { choices } from '../../base/suggest.ts';
import { formatSize } from '../../base/text.ts';
import { decodeSaved } from '../files/saved-text.ts';
import { INBOX, isMailboxName, mailboxName } from '../mail/account.ts';
import { compose, draftSchema, timeOf } from '../mail/draft.ts';
import { type Bytes, fromText, withCrlf } from '../mail/encodings.ts';
import { fieldsOf, fieldValue, splitMessage } from '../mail/headers.ts';
import { readDataFile } from './data-file.ts';
import type { Note } from './seed.ts';

export interface SeedMail {
  kind: 'mail';
  source: string;
  mailbox: string;
  /** With CRLF line ends. */
  raw: Bytes;
  time: number;
  flags: string[];
}

const MAX_BYTES = 256_000_000;
const MAX_FILES = 100_000;
const MAX_DEPTH = 8;
const WRITTEN_OUT = /\.(?:json[cl]?|ndjson|ya?ml)(?:\.gz)?$/i;
const MAIL_FILE = /\.(?:eml|mbox|mbx)(?:\.gz)?$/i;
const MAILDIR = ['cur', 'new', 'tmp'];
const FIELD = /^[!-9;-~]{1,200}[ \t]?:/;
const USUAL_FIELDS = ['from', 'to', 'subject', 'date', 'message-id', 'content-type'];
/** A line that starts with "From " is part of a message, unless it has a time or only a sender, and a header follows it. */
const SEPARATOR =
  /(?:^From [^\r\n]{0,998}|\r\nFrom (?=[^\r\n]{0,998}\d:\d\d|(?:-|[^ \r\n]{1,320}@[^ \r\n]{1,255}) ?\r)[^\r\n]{0,998})\r\n(?=[!-9;-~]{1,200}:)/;
/** The letters of mbox's Status and X-Status fields, and of a Maildir file's name. */
const MBOX_FLAGS = { R: '\\Seen', A: '\\Answered', F: '\\Flagged', T: '\\Draft', D: '\\Deleted' };
const MAILDIR_FLAGS = { S: '\\Seen', R: '\\Answered', F: '\\Flagged', D: '\\Draft', T: '\\Deleted' };

const writtenSchema = draftSchema.extend({
  mailbox: z.string().transform(mailboxName).refine(isMailboxName, 'is not a name for a mailbox').optional(),
});

class NotMail extends RunError {}

function flagsIn(letters: string, meanings: Record<string, string>): string[] {
  return Object.entries(meanings).flatMap(([letter, flag]) => (letters.includes(letter) ? flag : []));
}

function writtenOut(value: unknown, source: string, mailbox: string, path: Path = []): SeedMail[] {
  const fail = (at: Path, problem: string): never => {
    throw new RunError(
      `${source === 'data' ? '' : `${source}: `}${at.length > 0 ? `${formatPath(at)}: ` : ''}${problem}`,
    );
  };
  if (path.length === 0 && isFields(value) && Array.isArray(value.messages) && Object.keys(value).length === 1)
    return value.messages.flatMap((item, at) => writtenOut(item, source, mailbox, ['messages', at]));
  if (path.length === 0 && Array.isArray(value))
    return value.flatMap((item, at) => writtenOut(item, source, mailbox, [at]));
  if (!isFields(value) || Object.keys(value).length === 0)
    return fail(path, 'a message must be an object with from, to, subject and text.');
  const spelt = (name: string): string => (name === 'body' && !('text' in value) ? 'text' : name);
  const given = Object.entries(value).flatMap(([name, item]) => (item === null ? [] : [[spelt(name), item]]));
  const { data, error } = writtenSchema.safeParse(Object.fromEntries(given));
  if (data)
    return [{ kind: 'mail', source, mailbox: data.mailbox ?? mailbox, flags: data.flags ?? [], ...compose(data) }];
  const issue = error.issues[0] as z.core.$ZodIssue;
  const at = [...path, ...(issue.path as Path)];
  if (issue.code === 'invalid_type' && issue.expected === 'string') return fail(at, 'must be text.');
  if (issue.code !== 'unrecognized_keys') return fail(at, `${issue.message}.`);
  const key = String(issue.keys[0]);
  return fail(
    [...at, key],
    `unknown field. ${issue.path.length > 0 ? '' : choices(key, Object.keys(writtenSchema.shape))}`,
  );
}

/** A message's bytes are its own, in whatever charset it names. Only what an editor adds is undone. */
function savedBytes(bytes: Buffer, source: string): Bytes {
  if (bytes.toString('hex', 0, 4) === 'd0cf11e0')
    throw new NotMail(`${source} is an Outlook message. Save it as .eml.`);
  const isWide = /^(?:fffe|feff|00..00|..00..00)/.test(bytes.toString('hex', 0, 4));
  const text = (isWide ? fromText(decodeSaved(bytes, source)) : bytes.toString('latin1')).replace(
    /^(?:\xef\xbb\xbf)*/,
    '',
  );
  return withCrlf(text.includes('\n') ? text : text.replaceAll('\r', '\n')).replace(/^[ \t\r\n]+/, '');
}

function messagesIn(text: Bytes, source: string, mailbox: string): SeedMail[] {
  const isMbox = text.startsWith('From ') && !FIELD.test(text);
  const pieces = isMbox ? text.split(SEPARATOR).map((piece) => piece.replace(/\r\n>(>*From )/g, '\r\n$1')) : [text];
  if (isMbox && pieces[0] === '') pieces.shift();
  return pieces.map((piece, at) => {
    const last = isMbox && at === pieces.length - 1 ? piece.replace(/(?<=\r\n)\r\n$/, '') : piece;
    const raw = last.endsWith('\r\n') ? last : `${last}\r\n`;
    const fields = fieldsOf(splitMessage(raw).header);
    if (!FIELD.test(raw) || !fields.some(({ name }) => USUAL_FIELDS.includes(name)))
      throw new NotMail(`${source} is not mail. A message starts with header lines, such as "Subject: ...".`);
    const flags = isMbox
      ? flagsIn(`${fieldValue(fields, 'status') ?? ''}${fieldValue(fields, 'x-status') ?? ''}`, MBOX_FLAGS)
      : flagsIn(/[:;!]2,([A-Za-z]*)$/.exec(source)?.[1] ?? '', MAILDIR_FLAGS);
    return { kind: 'mail', source, mailbox, raw, flags, time: timeOf(fieldValue(fields, 'date') ?? '') ?? Date.now() };
  });
}

class Walk {
  readonly passedOver: string[] = [];
  #root: string;
  #bytesLeft = MAX_BYTES;
  #filesLeft = MAX_FILES;

  constructor(root: string) {
    this.#root = root;
  }

  isFolder(source: string): Promise<boolean> {
    return stat(resolve(this.#root, source)).then(
      (found) => found.isDirectory(),
      () => false,
    );
  }

  async file(source: string, mailbox: string): Promise<SeedMail[]> {
    const path = resolve(this.#root, source);
    if (WRITTEN_OUT.test(source)) {
      const file = await readDataFile(path, source, true);
      return writtenOut('value' in file ? file.value : undefined, source, mailbox);
    }
    const text = savedBytes(await this.#bytesOf(path, source), source);
    if (!text) throw new NotMail(`${source} is empty.`);
    return messagesIn(text, source, mailbox);
  }

  /** Its own files are the mailbox's, and each folder in it is another mailbox. */
  async folder(source: string, levels: string[]): Promise<SeedMail[]> {
    const mailbox = mailboxName(levels.join('/') || INBOX);
    if (levels.length > MAX_DEPTH) throw new RunError(`${source} is over ${MAX_DEPTH} folders deep.`);
    if (!isMailboxName(mailbox)) throw new RunError(`${source} cannot be the name of a mailbox. Rename it.`);
    const names = await readdir(resolve(this.#root, source)).catch((error: unknown) => {
      throw new RunError(`Cannot read ${source}: ${fileProblem(error)}.`);
    });
    const isMaildir = names.includes('cur') || (names.includes('new') && names.includes('tmp'));
    const found: SeedMail[][] = [];
    for (const name of names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
      if (--this.#filesLeft < 0) throw new RunError(`${source} holds over ${MAX_FILES} files.`);
      const inner = join(source, name);
      if (!(await this.isFolder(inner))) {
        if (name[0] !== '.' && !isMaildir) found.push(await this.#inFolder(inner, mailbox));
      } else if (isMaildir && MAILDIR.includes(name)) {
        if (name !== 'tmp') found.push(await this.folder(inner, levels));
      } else if (name[0] !== '.' || isMaildir) {
        found.push(await this.folder(inner, [...levels, ...(name[0] === '.' ? name.slice(1).split('.') : [name])]));
      }
    }
    return found.flat();
  }

  /** A file that does not claim to be mail, and is not, is passed over. */
  async #inFolder(source: string, mailbox: string): Promise<SeedMail[]> {
    try {
      return await this.file(source, mailbox);
    } catch (error) {
      if (!(error instanceof NotMail) || MAIL_FILE.test(source)) throw error;
      this.passedOver.push(basename(source));
      return [];
    }
  }

  async #bytesOf(path: string, source: string): Promise<Buffer> {
    try {
      const found = await stat(path);
      if (!found.isFile()) throw new Error('it is not a regular file');
      if (found.size > this.#bytesLeft) throw new Error(`the mail is over ${formatSize(MAX_BYTES)}`);
      const saved = await readFile(path);
      const bytes =
        saved[0] === 0x1f && saved[1] === 0x8b ? gunzipSync(saved, { maxOutputLength: this.#bytesLeft }) : saved;
      this.#bytesLeft -= bytes.length;
      return bytes;
    } catch (error) {
      throw new RunError(`Cannot read ${source}: ${fileProblem(error)}.`);
    }
  }
}

/** One entry of `data`. It rejects with a RunError that names the file. */
export async function readMail(entry: unknown, root: string, note: Note): Promise<SeedMail[]> {
  if (isFields(entry)) return writtenOut(entry, 'data', INBOX);
  if (typeof entry !== 'string' || entry === '') throw new RunError('must be a path, a message, or a list of these');
  const walk = new Walk(root);
  if (!(await walk.isFolder(entry))) return walk.file(entry, INBOX);
  const messages = await walk.folder(entry, []);
  const { passedOver } = walk;
  if (messages.length === 0) throw new RunError(`${entry} holds no .eml or mbox file.`);
  if (passedOver.length > 0)
    note(`${entry}: not read: ${passedOver.slice(0, 5).join(', ')}${passedOver.length > 5 ? ', …' : ''}.`);
  return messages;
}
