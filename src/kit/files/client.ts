// The actions and the event of every file client. A protocol supplies only a `RemoteFiles`.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { asLine, formatSize } from '../../base/text.ts';
import { FILE_PROBLEMS, FileError } from '../../stores/tree/file-error.ts';
import { encodingField, toBytes } from '../bytes.ts';
import { heard, type Link } from '../client.ts';
import type { ParamsOf } from '../server.ts';
import { type ActionOf, action, type FieldsOf, hidden, Invalid } from '../vocabulary.ts';
import { localSource, type Source, saveLocally } from './local-folder.ts';

const MAX_CONTENT_BYTES = 16 * 1024 * 1024;
/** A client gives up on a longer listing. */
export const MAX_LISTED = 100_000;

export interface RemoteEntry {
  name: string;
  isFolder: boolean;
  size: number;
  modifiedMs?: number;
}

/** A server's refusal is a FileError, which is reported. Any other error fails the client. */
export interface RemoteFiles {
  list(path: string): Promise<RemoteEntry[]>;
  stat(path: string): Promise<RemoteEntry>;
  read(path: string): AsyncIterable<Buffer>;
  write(path: string, source: Source): Promise<void>;
  /** A file, or an empty folder. */
  remove(path: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  makeFolder(path: string): Promise<void>;
}

const path = z
  .string()
  .min(1)
  .max(4096)
  .regex(/^\P{Cc}*$/u, 'holds a line break or a control character');
const local_file = hidden(z.string().optional().describe('A file under local_path.'));

export const fileClientParams = {
  local_path: z.string().optional().describe('The folder that local_file may name files in.'),
};

export const fileActions = {
  read_file: action({ about: 'Download a file.', fields: { path, local_file } }),
  write_file: action({
    about: 'Upload a file.',
    fields: {
      path,
      content: z.string().optional().meta({ model: 'required' }),
      encoding: hidden(encodingField),
      local_file,
    },
    check({ content, encoding, local_file }) {
      if ((content === undefined) === (local_file === undefined))
        throw new Invalid([], 'needs either content or local_file');
      toBytes(content ?? '', encoding, 'content');
    },
  }),
  list_files: action({ about: 'List a folder.', fields: { path: path.default('/').meta({ model: 'required' }) } }),
  stat_file: action({ about: 'Ask for the size and the time of a file.', fields: { path } }),
  remove_file: action({ about: 'Delete a file or an empty folder.', fields: { path } }),
  rename_file: action({ about: 'Rename or move.', fields: { path, new_path: path } }),
  make_folder: action({ about: 'Make a folder.', fields: { path } }),
};

const entry = z.object({ name: z.string(), is_folder: z.boolean(), size: z.int(), modified: z.string().optional() });

export const fileClientEvents = {
  file_result: heard({
    about: 'The server has answered an action.',
    fields: {
      operation: z.string().describe("The action's type."),
      path: z.string(),
      error: z.enum(Object.keys(FILE_PROBLEMS)).optional().describe('Why the server refused, if it did.'),
      entries: z.array(entry).optional().describe('For list_files, and one for stat_file.'),
      content: z.string().optional().describe('For read_file with no local_file: up to 16 MiB of text, or base64.'),
      encoding: hidden(z.enum(['utf8', 'base64']).optional()),
      size: z.int().optional(),
      sha256: hidden(z.string().optional()),
    },
    example: { operation: 'read_file', path: '/name.txt', content: 'text', encoding: 'utf8', size: 4 },
    keys: ['operation', 'path'],
  }),
};

export type FileStep = ActionOf<typeof fileActions>;
export type FileResult = FieldsOf<typeof fileClientEvents.file_result>;
type FileLink = Pick<Link<typeof fileClientEvents, ParamsOf<typeof fileClientParams>>, 'report' | 'params'>;
type Done = [Partial<FileResult>, printed: string];

function listed(found: readonly RemoteEntry[]): Done {
  const entries = found.map(({ name, isFolder, size, modifiedMs = Number.NaN }) => ({
    name,
    is_folder: isFolder,
    size: Number.isSafeInteger(size) && !isFolder ? size : 0,
    modified: new Date(modifiedMs).toJSON() ?? undefined,
  }));
  const lines = entries.map(({ name, is_folder, size }) => (is_folder ? `${name}/\n` : `${name}\t${size}\n`));
  return [{ entries }, lines.join('')];
}

async function download(
  remote: RemoteFiles,
  step: { path: string; local_file?: string },
  folder?: string,
): Promise<Done> {
  const hash = createHash('sha256');
  let size = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of remote.read(step.path)) {
      size += chunk.length;
      hash.update(chunk);
      yield chunk;
    }
  }
  if (step.local_file !== undefined) {
    await saveLocally(folder, step.local_file, counted());
    return [{ size, sha256: hash.digest('hex') }, `Saved ${step.local_file} (${formatSize(size)})\n`];
  }
  const chunks: Buffer[] = [];
  for await (const chunk of counted()) {
    if (size > MAX_CONTENT_BYTES) throw new Error(`${step.path} is over 16 MiB. Give local_file to save it`);
    if (chunks.push(chunk) === 4096) chunks.push(Buffer.concat(chunks.splice(0)));
  }
  const bytes = Buffer.concat(chunks);
  const encoding = isUtf8(bytes) && !bytes.includes(0) ? 'utf8' : 'base64';
  const content = bytes.toString(encoding);
  const text = encoding === 'utf8' ? content : `(${formatSize(size)} of binary data)`;
  return [{ content, encoding, size, sha256: hash.digest('hex') }, asLine(text)];
}

async function run(remote: RemoteFiles, step: FileStep, folder?: string): Promise<Done> {
  switch (step.type) {
    case 'read_file':
      return download(remote, step, folder);
    case 'write_file': {
      const bytes = toBytes(step.content ?? '', step.encoding, 'content');
      const source =
        step.local_file === undefined
          ? { size: bytes.length, chunks: () => [bytes] }
          : await localSource(folder, step.local_file);
      await remote.write(step.path, source);
      return [{ size: source.size }, `Wrote ${step.path} (${formatSize(source.size)})\n`];
    }
    case 'list_files':
      return listed((await remote.list(step.path)).sort((a, b) => (a.name < b.name ? -1 : 1)));
    case 'stat_file':
      return listed([await remote.stat(step.path)]);
    case 'remove_file':
      await remote.remove(step.path);
      return [{}, `Removed ${step.path}\n`];
    case 'rename_file':
      await remote.rename(step.path, step.new_path);
      return [{}, `Renamed ${step.path} to ${step.new_path}\n`];
    case 'make_folder':
      await remote.makeFolder(step.path);
      return [{}, `Made ${step.path}\n`];
  }
}

export async function performFileStep(link: FileLink, remote: RemoteFiles, step: FileStep): Promise<void> {
  const [fields, printed] = await run(remote, step, link.params.local_path).catch((error: unknown): Done => {
    if (!(error instanceof FileError)) throw error;
    return [{ error: error.problem }, `${step.path}: ${error.message}\n`];
  });
  await link.report('file_result', { operation: step.type, path: step.path, ...fields }, printed);
}
