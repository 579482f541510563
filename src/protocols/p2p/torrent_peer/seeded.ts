// A torrent that is made of the files of a store, as they are at one moment.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { RunError } from '../../../base/errors.ts';
import { Content, Reader } from '../../../stores/tree/content.ts';
import { childOf, namesOf } from '../../../stores/tree/paths.ts';
import type { FileStore } from '../../../stores/tree/store.ts';
import { type Bencodable, bdecodeDict, bencode } from '../../../wire/bencode.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { type Info, readInfo, sha1, sizeOfPiece } from './metainfo.ts';
import { BLOCK_BYTES } from './wire.ts';

const MOST_PIECES = 2048;

interface File {
  names: string[];
  content: Content;
}

export interface Seeded extends Info {
  /** The bencoded info dictionary. */
  metadata: Buffer;
  read(offset: number, length: number): Buffer;
  /** Lets go of the files, which the store may have replaced since. */
  release(): void;
}

function filesUnder(store: FileStore, folder: string): File[] {
  return store.list(folder).flatMap(({ name, content }) => {
    const path = childOf(folder, name);
    return content ? [{ names: namesOf(path), content }] : filesUnder(store, path);
  });
}

/** Reads the files as one run of bytes. */
function joined(files: File[]): { size: number; read: Seeded['read'] } {
  let size = 0;
  const spans = files.map(({ content }) => {
    size += content.size;
    return { content, start: size - content.size, end: size };
  });
  function read(offset: number, length: number): Buffer {
    let [low, high] = [0, spans.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (Number(spans[middle]?.end) <= offset) low = middle + 1;
      else high = middle;
    }
    const parts: Buffer[] = [];
    for (let span = spans[low]; span && span.start < offset + length; span = spans[++low]) {
      const [reader, from] = [new Reader(span.content), Math.max(offset, span.start)];
      try {
        parts.push(reader.read(from - span.start, offset + length - from));
      } finally {
        reader.close();
      }
    }
    return Buffer.concat(parts);
  }
  return { size, read };
}

/** One file makes a torrent of its name. Several make a folder. */
function describe(files: File[], name: string | undefined): Record<string, Bencodable | undefined> {
  const [{ names, content }] = files as [File];
  if (files.length === 1 && names.length === 1) return { name: name ?? names[0], length: content.size };
  const hasOneTop = name === undefined && files.every((file) => file.names[0] === names[0]);
  return {
    name: hasOneTop ? names[0] : (name ?? 'files'),
    files: files.map((file) => ({ length: file.content.size, path: file.names.slice(Number(hasOneTop)) })),
  };
}

export async function makeTorrent(store: FileStore, params: { torrent_name?: string; text: string }): Promise<Seeded> {
  const files = filesUnder(store, '/');
  for (const { content } of files) content.hold();
  const text = Buffer.from(params.text);
  if (files.length === 0) files.push({ names: ['hello.txt'], content: new Content(text, text.length) });
  const release = (): void => {
    for (const { content } of files.splice(0)) content.release();
  };
  try {
    const { size, read } = joined(files);
    if (size === 0) throw new RunError('Cannot make a torrent: every file is empty.');
    const pieceBytes = Math.max(BLOCK_BYTES, 2 ** Math.ceil(Math.log2(size / MOST_PIECES)));
    const hashes: Buffer[] = [];
    for (let piece = 0; piece * pieceBytes < size; piece++) {
      hashes.push(sha1(read(piece * pieceBytes, sizeOfPiece({ size, pieceBytes }, piece))));
      await nextTurn();
    }
    const metadata = bencode({
      ...describe(files, params.torrent_name),
      'piece length': pieceBytes,
      pieces: Buffer.concat(hashes),
    });
    return { ...readInfo(bdecodeDict(metadata)), metadata, read, release };
  } catch (error) {
    release();
    throw error instanceof PeerFault ? new RunError(`Cannot make a torrent: ${error.message}.`) : error;
  }
}
