// An upload is put in place when its handle is closed, so one that fails or breaks off changes nothing.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Files } from '../../../kit/files/files.ts';
import type { Line } from '../../../kit/shell/console.ts';
import { longListing } from '../../../stores/shell/commands/listings.ts';
import type { Reader } from '../../../stores/tree/content.ts';
import type { Draft } from '../../../stores/tree/draft.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { cleanPath } from '../../../stores/tree/paths.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { StreamReader } from '../../../wire/stream-reader.ts';
import { type Attributes, OPEN, PacketReader, PacketWriter, REPLY, REQUEST, STATUS, statusOf } from './sftp-codec.ts';

const MAX_PACKET_BYTES = 256 * 1024;
const MAX_DATA_BYTES = MAX_PACKET_BYTES - 1024;
const MAX_HANDLES = 64;
const NAMES_A_REPLY = 50;
const SLICE_MS = 8;
const BLOCK_BYTES = 4096;
const EXTENSIONS = { 'posix-rename@openssh.com': '1', 'statvfs@openssh.com': '2', 'limits@openssh.com': '1' };

interface Upload {
  path: string;
  draft: Draft;
  traits: Attributes;
  appends: boolean;
  /** Why a write failed. */
  failure?: unknown;
}
type Handle = Upload | { path: string; reader: Reader } | { path: string; left: Entry[] };
/** A number is a status. */
type Result = PacketWriter | number;

export class SftpServer {
  #line: Line;
  #files: Files;
  #home: string;
  #handles = new Map<string, Handle>();
  #opened = 0;

  constructor(line: Line, files: Files, home: string) {
    this.#line = line;
    this.#files = files;
    this.#home = home;
  }

  /** Answers requests in order, and gives the exit status. */
  async serve(): Promise<number> {
    const input = new StreamReader(() => this.#line.read());
    const next = (): Promise<Buffer | undefined> => input.readFrame({ lengthBytes: 4, maxBytes: MAX_PACKET_BYTES });
    const first = await next();
    if (!first) return 0;
    if (first[0] !== REQUEST.init) throw new PeerFault('its SFTP session does not start with a version');
    const version = new PacketWriter(REPLY.version, 3);
    for (const text of Object.entries(EXTENSIONS).flat()) version.text(text);
    await this.#line.write(version.packet());
    for (let frame = await next(), due = 0; frame; frame = await next()) {
      await this.#line.write((await this.#answer(new PacketReader(frame))).packet());
      if (performance.now() < due) continue;
      await nextTurn();
      due = performance.now() + SLICE_MS;
    }
    return 0;
  }

  async #answer(packet: PacketReader): Promise<PacketWriter> {
    const [type, id] = [packet.u8(), packet.uint32()];
    const status = (code: number, message: string): PacketWriter =>
      new PacketWriter(REPLY.status, id).uint32(code).text(message).text('');
    try {
      const result = (await this.#perform(type, id, packet)) ?? STATUS.ok;
      if (typeof result !== 'number') return result;
      return status(
        result,
        result === STATUS.ok ? 'Success' : result === STATUS.eof ? 'End of file' : 'Operation unsupported',
      );
    } catch (error) {
      if (error instanceof FileError) return status(statusOf(error.problem), error.message);
      if (error instanceof PeerFault) return status(STATUS.badMessage, 'Bad message');
      throw error;
    }
  }

  // biome-ignore lint/suspicious/noConfusingVoidType: a change that gives nothing has succeeded
  #perform(type: number, id: number, packet: PacketReader): Promise<Result | void> | Result | void {
    const files = this.#files;
    const path = (): string => cleanPath(packet.text(), this.#home);
    const handle = (): Handle => this.#handle(packet.text());
    switch (type) {
      case REQUEST.open:
        return this.#add(id, () => this.#open(path(), packet.uint32(), packet.attributes()));
      case REQUEST.opendir:
        return this.#add(id, () => this.#openFolder(path()));
      case REQUEST.close:
        return this.#close(packet.text());
      case REQUEST.read:
        return this.#read(id, handle(), packet.uint64(), packet.uint32());
      case REQUEST.write: {
        const [upload, offset, data] = [handle(), packet.uint64(), packet.blob()];
        return this.#alter(upload, ({ draft, appends }) => draft.write(data, appends ? draft.size : offset));
      }
      case REQUEST.readdir:
        return this.#names(id, handle());
      case REQUEST.stat:
      case REQUEST.lstat:
        return this.#stat(id, this.#uploadAt(path()));
      case REQUEST.fstat:
        return this.#stat(id, handle());
      case REQUEST.setstat:
        return this.#set(this.#uploadAt(path()), packet.attributes());
      case REQUEST.fsetstat:
        return this.#set(handle(), packet.attributes());
      case REQUEST.remove:
      case REQUEST.rmdir:
        return files.remove(path(), { only: type === REQUEST.remove ? 'file' : 'folder' });
      case REQUEST.mkdir:
        return files.makeFolder(path());
      case REQUEST.rename:
        return files.rename(path(), path(), { replace: false });
      case REQUEST.realpath: {
        const real = path();
        return new PacketWriter(REPLY.name, id).uint32(1).text(real).text(real).uint32(0);
      }
      case REQUEST.extended: {
        const name = packet.text();
        return name === 'posix-rename@openssh.com' ? files.rename(path(), path()) : this.#figures(id, name);
      }
      default:
        return STATUS.unsupported;
    }
  }

  #figures(id: number, extension: string): Result {
    const { maxBytes, usedBytes } = this.#files.store.spool;
    const [all, free] = [maxBytes, Math.max(maxBytes - usedBytes, 0)].map((bytes) => Math.floor(bytes / BLOCK_BYTES));
    const figures = new Map([
      ['limits@openssh.com', [MAX_PACKET_BYTES, MAX_DATA_BYTES, MAX_DATA_BYTES, MAX_HANDLES]],
      ['statvfs@openssh.com', [BLOCK_BYTES, BLOCK_BYTES, all, free, free, all, free, free, 0, 0, 255]],
    ]).get(extension);
    return (
      figures?.reduce((reply, one = 0) => reply.uint64(one), new PacketWriter(REPLY.extended, id)) ?? STATUS.unsupported
    );
  }

  #handle(name: string): Handle {
    const handle = this.#handles.get(name);
    if (!handle) throw new FileError('unavailable', 'Invalid handle');
    return handle;
  }

  /** A session sees its own unfinished uploads. */
  #uploadAt(path: string): Upload | { path: string } {
    return [...this.#handles.values()].find((one) => one.path === path && 'draft' in one) ?? { path };
  }

  async #add(id: number, open: () => Promise<Handle>): Promise<Result> {
    if (this.#handles.size >= MAX_HANDLES) throw new FileError('unavailable', 'Too many open files');
    const name = String(this.#opened++);
    this.#handles.set(name, await open());
    return new PacketWriter(REPLY.handle, id).text(name);
  }

  async #open(path: string, flags: number, { mode }: Attributes): Promise<Handle> {
    const files = this.#files;
    if (!(flags & (OPEN.write | OPEN.create | OPEN.append))) return { path, reader: await files.read(path) };
    if (flags & OPEN.exclusive && (await files.find(path))) throw new FileError('exists');
    if (!(flags & OPEN.create)) await files.stat(path);
    const [keep, appends] = [!(flags & OPEN.truncate), Boolean(flags & OPEN.append)];
    const draft = await files.upload(path, { keep, appends: keep && appends });
    return {
      path,
      draft,
      appends,
      traits: { mode: files.store.find(path) ? undefined : mode },
    };
  }

  async #openFolder(path: string): Promise<Handle> {
    return { path, left: (await this.#files.list(path)).toReversed() };
  }

  async #close(name: string): Promise<void> {
    const handle = this.#handle(name);
    this.#handles.delete(name);
    if ('reader' in handle) handle.reader.close();
    if (!('draft' in handle)) return;
    if (!handle.failure) return this.#files.write(handle.path, handle.draft, handle.traits);
    throw handle.failure;
  }

  #read(id: number, handle: Handle, offset: number, length: number): Result {
    if ('left' in handle) throw new FileError('is_folder');
    const source = 'reader' in handle ? handle.reader : handle.draft;
    if (offset >= source.size) return STATUS.eof;
    return new PacketWriter(REPLY.data, id).sized(4, source.read(offset, Math.min(length, MAX_DATA_BYTES)));
  }

  #alter(handle: Handle, change: (upload: Upload) => void): void {
    if (!('draft' in handle)) throw new FileError('denied');
    if (handle.failure) throw handle.failure;
    try {
      change(handle);
    } catch (error) {
      handle.failure = error;
      handle.draft.discard();
      throw error;
    }
  }

  #names(id: number, handle: Handle): Result {
    if (!('left' in handle)) throw new FileError('not_folder');
    const entries = handle.left.splice(-NAMES_A_REPLY).reverse();
    if (entries.length === 0) return STATUS.eof;
    const reply = new PacketWriter(REPLY.name, id).uint32(entries.length);
    const owner = this.#files.username.replace(/[^\w.-]/g, '_').slice(0, 32) || 'user';
    for (const entry of entries) reply.text(entry.name).text(longListing(entry, owner)).attributes(entry);
    return reply;
  }

  async #stat(id: number, what: Handle | { path: string }): Promise<Result> {
    const reply = new PacketWriter(REPLY.attrs, id);
    if (!('draft' in what || 'reader' in what)) return reply.attributes(await this.#files.stat(what.path));
    const held = this.#files.store.find(what.path);
    const given = 'draft' in what ? what.traits : {};
    return reply.attributes({
      isFolder: false,
      size: ('draft' in what ? what.draft : what.reader).size,
      mode: given.mode ?? held?.mode ?? 0o644,
      modifiedMs: given.modifiedMs ?? held?.modifiedMs ?? Date.now(),
    });
  }

  async #set(what: Handle | { path: string }, { size, ...traits }: Attributes): Promise<void> {
    const files = this.#files;
    if ('draft' in what) {
      Object.assign(what.traits, traits);
      return this.#alter(what, ({ draft }) => size !== undefined && draft.truncate(size));
    }
    if ((await files.stat(what.path)).size !== size && size !== undefined) {
      const draft = await files.upload(what.path, { keep: size > 0 });
      try {
        draft.truncate(size);
        await files.write(what.path, draft);
      } finally {
        draft.discard();
      }
    }
    files.change(what.path, traits);
  }
}
