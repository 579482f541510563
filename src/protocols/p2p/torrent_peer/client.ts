import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { z } from 'zod';
import { FieldError } from '../../../base/errors.ts';
import { fileProblem } from '../../../base/files.ts';
import { withTimeout } from '../../../base/maybe-async.ts';
import { asLine, formatSize, plural } from '../../../base/text.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { type NewFile, saveTreeLocally } from '../../../kit/files/local-folder.ts';
import { eachAlone } from '../../../kit/one-exchange.ts';
import { preparation } from '../../../kit/preparation.ts';
import { newPeerId, SAMPLE_HASH } from '../../../kit/torrent/fields.ts';
import { action, hidden, said } from '../../../kit/vocabulary.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { bdecodeDict, Dict, MAX_BENCODE_BYTES } from '../../../wire/bencode.ts';
import { StreamReader } from '../../../wire/stream-reader.ts';
import { Download } from './download.ts';
import { type Info, infoHashIn, readInfo } from './metainfo.ts';
import { PEER_PORT } from './wire.ts';

const MAX_SHOWN_BYTES = 64 * 1024;
const CHUNK_BYTES = 256 * 1024;

const torrentField = z.string().refine(infoHashIn, 'must be an info hash of 40 hex digits, or a magnet link');
const named = {
  info_hash: torrentField
    .optional()
    .meta({ model: 'required' })
    .describe('Or a magnet link. By default, that of the startup parameters.'),
};

const torrentFile = preparation(async ({ torrent_path }: { torrent_path?: string }): Promise<Info | undefined> => {
  if (torrent_path === undefined) return undefined;
  try {
    const found = await stat(torrent_path);
    if (!found.isFile() || found.size > MAX_BENCODE_BYTES) throw new Error('it is no regular file of up to 8 MiB');
    return readInfo(bdecodeDict(await readFile(torrent_path)).dict('info') ?? new Dict());
  } catch (error) {
    throw new FieldError(['torrent_path'], `cannot use ${torrent_path}: ${fileProblem(error)}`);
  }
});

/** Cuts the pieces into files. Each must be read to its end before the next is taken. */
async function* filesOf({ files }: Info, pieces: AsyncGenerator<Buffer>): AsyncGenerator<NewFile> {
  const reader = new StreamReader(async () => (await pieces.next()).value);
  async function* take(size: number): AsyncGenerator<Buffer> {
    for (let left = size; left > 0; left -= CHUNK_BYTES)
      yield (await reader.readExactly(Math.min(left, CHUNK_BYTES))) as Buffer;
  }
  for (const { names, size, isPadding } of files) {
    if (isPadding) for await (const _ of take(size));
    else yield { names, chunks: take(size) };
  }
}

/** Keeps nothing but the text of a torrent that is one short file. */
async function verify(info: Info, pieces: AsyncIterable<Buffer>): Promise<string | undefined> {
  const isShown = info.files.length === 1 && info.size <= MAX_SHOWN_BYTES;
  const kept: Buffer[] = [];
  for await (const piece of pieces) if (isShown) kept.push(piece);
  const bytes = Buffer.concat(kept);
  return isShown && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

export default defineClient({
  port: PEER_PORT,
  replySecs: 30,
  params: {
    info_hash: said(
      torrentField.optional().describe('The torrent of an action that names none. It may be a magnet link.'),
      /(?:\bdownload(?:s|ing)?\s+)?"?\b(magnet:\?[^\s"]+|[\da-f]{40}\b)"?/i,
    ),
    torrent_path: said(
      z.string().optional().describe('A .torrent file, in place of info_hash.'),
      /(?:\bdownload(?:s|ing)?\s+)?(\S+\.torrent)\b/i,
    ),
    local_path: said(
      z.string().optional().describe('The folder that downloads go into. Without it they are checked, and not kept.'),
      /\b(?:into|sav\w+\s+(?:it\s+)?(?:in|into|to|under))\s+(\.(?=\s|$)|\.{0,2}\/[^\s,;]*[^\s,;.])/i,
    ),
    max_download_mb: z.number().positive().default(4096).describe('A larger torrent is refused.'),
  },
  preparation: torrentFile,
  events: {
    peer_connected: connected,
    torrent_result: heard({
      about: 'An action is done, and every hash was right.',
      fields: {
        operation: z.string().describe("The action's type."),
        info_hash: z.string(),
        name: z.string(),
        size: z.int(),
        files: z.array(z.object({ path: z.string(), size: z.int() })),
        content: z.string().optional().describe('For one text file of up to 64 KiB that is not saved.'),
      },
      example: {
        operation: 'download_torrent',
        info_hash: SAMPLE_HASH,
        name: 'name.txt',
        size: 4,
        files: [{ path: 'name.txt', size: 4 }],
      },
      keys: ['operation'],
    }),
  },
  actions: {
    download_torrent: action({
      about: 'Download a whole torrent from the peer.',
      fields: {
        ...named,
        local_file: hidden(z.string().optional().describe("A name under local_path, in place of the torrent's own.")),
      },
    }),
    list_torrent: action({ about: "List a torrent's files.", fields: named }),
  },
  obviousStep: () => ({ type: 'download_torrent' }),
  connect: (link) =>
    eachAlone(link, 'peer_connected', async (step) => {
      const { local_path, max_download_mb, reply_timeout_secs, info_hash } = link.params;
      const given = torrentFile.of(link.params);
      const infoHash = infoHashIn(step.info_hash ?? info_hash ?? '') ?? given?.infoHash;
      if (!infoHash) throw new Error('no torrent is named. Give info_hash or torrent_path');
      const late = new Error(`no connection in ${reply_timeout_secs} s, which is reply_timeout_secs`);
      const socket = await withTimeout(reply_timeout_secs * 1000, late, link.signal, (signal) =>
        connectTcp(link.target, signal),
      );
      const download = new Download(new Connection(socket), reply_timeout_secs);
      const close = (): void => download.close();
      link.signal.addEventListener('abort', close);
      try {
        await download.greet(infoHash, newPeerId());
        const info = given?.infoHash === infoHash ? given : await download.metadata(infoHash);
        const files = info.files
          .filter(({ isPadding }) => !isPadding)
          .map(({ names, size }) => ({ path: [info.name, ...names].join('/'), size }));
        const size = files.reduce((sum, file) => sum + file.size, 0);
        const fields = { operation: step.type, info_hash: infoHash, name: info.name, size, files };
        const report = (printed: string, content?: string): unknown => {
          close();
          return link.report('torrent_result', { ...fields, content }, printed);
        };
        if (step.type === 'list_torrent')
          return void (await report(files.map((file) => `${file.path}\t${file.size}\n`).join('')));
        if (info.size > max_download_mb * 1e6)
          throw new Error(`${info.name} has ${formatSize(info.size)}, which is over max_download_mb`);
        const summary = `(${plural(files.length, 'file')}, ${formatSize(size)})`;
        if (local_path === undefined && step.local_file === undefined) {
          const content = await verify(info, download.pieces(info));
          await report(asLine(content ?? `Checked ${info.name} ${summary}. Give local_path to save it.`), content);
        } else {
          const name = step.local_file ?? info.name;
          await saveTreeLocally(local_path, name, filesOf(info, download.pieces(info)));
          await report(`Saved ${name} ${summary}\n`);
        }
      } finally {
        link.signal.removeEventListener('abort', close);
        close();
      }
    }),
});
