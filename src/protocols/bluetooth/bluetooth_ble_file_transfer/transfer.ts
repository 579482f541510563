// Adafruit's BLE file transfer protocol, version 4: commands and replies in one stream each way.
import { AttError } from '../../../kit/ble/att.ts';
import { joined, le16 } from '../../../kit/ble/fields.ts';
import type { Files } from '../../../kit/files/files.ts';
import type { Reader } from '../../../stores/tree/content.ts';
import type { Draft } from '../../../stores/tree/draft.ts';
import { FileError } from '../../../stores/tree/file-error.ts';

const [READ, READ_MORE, WRITE, WRITE_MORE] = [0x10, 0x12, 0x20, 0x22];
const [DELETE, MAKE_FOLDER, LIST, MOVE] = [0x30, 0x40, 0x50, 0x60];
const [OK, FAILED] = [1, 2];
const CHUNK_BYTES = 4096;
const MAX_COMMAND_BYTES = 2 * CHUNK_BYTES;
const NS_A_MS = 1_000_000n;

const pathBytes = (head: Buffer): number => head.readUInt16LE(2);

/** The length of each command's header, of what follows that, and of its reply's header. */
const SIZES: Record<number, [head: number, rest: (head: Buffer) => number, reply: number]> = {
  [READ]: [12, pathBytes, 16],
  [READ_MORE]: [12, () => 0, 16],
  [WRITE]: [20, pathBytes, 20],
  [WRITE_MORE]: [12, (head) => head.readUInt32LE(8), 20],
  [DELETE]: [4, pathBytes, 2],
  [MAKE_FOLDER]: [16, pathBytes, 16],
  [LIST]: [4, pathBytes, 28],
  [MOVE]: [6, (head) => pathBytes(head) + 1 + head.readUInt16LE(4), 2],
};

function le32(...values: number[]): Buffer {
  const built = Buffer.alloc(values.length * 4);
  for (const [at, value] of values.entries()) built.writeUInt32LE(Math.min(value, 2 ** 32 - 1), at * 4);
  return built;
}

function time(ms: number): Buffer {
  const built = Buffer.alloc(8);
  built.writeBigUInt64LE(BigInt.asUintN(64, BigInt(Math.floor(ms)) * NS_A_MS));
  return built;
}

interface Upload {
  path: string;
  draft: Draft;
  at: number;
  size: number;
  modifiedMs: number;
}

export class Transfer {
  #files: Files;
  #unread: Buffer = Buffer.alloc(0);
  #download: Reader | undefined;
  #upload: Upload | undefined;

  constructor(files: Files) {
    this.#files = files;
  }

  /** Gives the replies to the commands that these bytes complete. */
  async take(bytes: Buffer): Promise<Buffer[]> {
    this.#unread = joined(this.#unread, bytes);
    const replies: Buffer[][] = [];
    for (let command = this.#next(); command; command = this.#next()) {
      const [head, rest, replyBytes] = command;
      const start = (status: number): Buffer => Buffer.of((head.readUInt8() & 0xf0) + 1, status);
      try {
        replies.push((await this.#perform(head, rest)).map((reply) => joined(start(OK), reply)));
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        this.#dropUpload();
        replies.push([Buffer.concat([start(FAILED)], replyBytes)]);
      }
    }
    return replies.flat();
  }

  #next(): [head: Buffer, rest: Buffer, replyBytes: number] | undefined {
    const unread = this.#unread;
    if (unread.length === 0) return undefined;
    const [headBytes = 0, restOf, replyBytes = 0] = SIZES[unread.readUInt8()] ?? [];
    if (unread.length < headBytes) return undefined;
    const end = restOf ? headBytes + restOf(unread) : Infinity;
    if (end > MAX_COMMAND_BYTES) {
      this.#unread = Buffer.alloc(0);
      this.#dropUpload();
      throw new AttError('value_not_allowed');
    }
    if (unread.length < end) return undefined;
    this.#unread = unread.subarray(end);
    return [unread.subarray(0, headBytes), unread.subarray(headBytes, end), replyBytes];
  }

  /** Gives each reply without its first two bytes. */
  async #perform(head: Buffer, rest: Buffer): Promise<Buffer[]> {
    const [command, path] = [head.readUInt8(), rest.toString()];
    if (command === READ || command === READ_MORE) return [await this.#read(head, command === READ ? path : undefined)];
    if (command === WRITE) return [await this.#startUpload(head, path)];
    if (command === WRITE_MORE) {
      const upload = this.#upload;
      if (!upload || head[1] !== OK || head.readUInt32LE(4) !== upload.at || upload.at + rest.length > upload.size)
        throw new FileError('denied');
      upload.draft.write(rest, upload.at);
      upload.at += rest.length;
      return [await this.#paceUpload(upload)];
    }
    if (command === LIST) return this.#list(path);
    if (command === MAKE_FOLDER) {
      await this.#files.makeFolder(path, { parents: true });
      return [joined(Buffer.alloc(6), time(Date.now()))];
    }
    const cut = pathBytes(head);
    if (command === MOVE) await this.#files.rename(rest.toString('utf8', 0, cut), rest.toString('utf8', cut + 1));
    else await this.#files.remove(path, { recursive: true });
    return [Buffer.alloc(0)];
  }

  async #read(head: Buffer, path: string | undefined): Promise<Buffer> {
    if (path !== undefined) {
      this.#download?.close();
      this.#download = undefined;
      this.#download = await this.#files.read(path);
    }
    if (!this.#download) throw new FileError('denied');
    const offset = head.readUInt32LE(4);
    const data = this.#download.read(offset, Math.min(head.readUInt32LE(8), CHUNK_BYTES));
    return joined(0, 0, le32(offset, this.#download.size, data.length), data);
  }

  async #startUpload(head: Buffer, path: string): Promise<Buffer> {
    this.#dropUpload();
    const [at, size] = [head.readUInt32LE(4), head.readUInt32LE(16)];
    if (at > size) throw new FileError('denied');
    const modifiedMs = Number(head.readBigUInt64LE(8) / NS_A_MS);
    this.#upload = { path, at, size, modifiedMs, draft: await this.#files.upload(path, { keep: at > 0 }) };
    this.#upload.draft.truncate(at);
    return this.#paceUpload(this.#upload);
  }

  /** Asks for the next chunk. After the last, the reply waits until the file is in place. */
  async #paceUpload({ path, draft, at, size, modifiedMs }: Upload): Promise<Buffer> {
    if (at === size) {
      this.#upload = undefined;
      await this.#files.write(path, draft, { modifiedMs });
    }
    return joined(0, 0, le32(at), time(modifiedMs), le32(Math.min(size - at, CHUNK_BYTES)));
  }

  #dropUpload(): void {
    this.#upload?.draft.discard();
    this.#upload = undefined;
  }

  /** An entry with no name ends the list. */
  async #list(path: string): Promise<Buffer[]> {
    const entries = await this.#files.list(path);
    return [...entries, { name: '', isFolder: false, size: 0, modifiedMs: 0 }].map((entry, at) => {
      const name = Buffer.from(entry.name);
      const counts = le32(at, entries.length, Number(entry.isFolder));
      return joined(le16(name.length), counts, time(entry.modifiedMs), le32(entry.size), name);
    });
  }
}
