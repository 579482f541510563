import type { Files } from '../../../kit/files/files.ts';
import { BASIC, factsOf, fileInformation, LEVEL, NUMBER, RENAME, volumeInformation } from './information.ts';
import { slice, textAt } from './layout.ts';
import * as smb from './messages.ts';
import { OpenFile, toPath } from './open-file.ts';
import { Refusal, STATUS } from './status.ts';
import { type Call, Handles, type Reply, type Tree } from './tree.ts';

const { COMMAND, INFO_TYPE } = smb;
const SEARCH = { RESTART: 0x11, ONE: 2 } as const;
const WANTS_FACTS = 1;
/** The levels that end in text, and may be cut short. */
const CUT_LEVELS: Record<number, number[]> = { [INFO_TYPE.FILE]: [9, 18, 22], [INFO_TYPE.FILESYSTEM]: [1, 5] };

function found(bytes: Buffer): Buffer {
  return smb.FOUND.write({ at: smb.FOUND.end, length: bytes.length }, bytes);
}

/** The commands on the share's files. */
export class DiskTree implements Tree {
  #files: Files;
  #label: string;
  #handles = new Handles<OpenFile>();

  constructor(files: Files, label: string) {
    this.#files = files;
    this.#label = label;
  }

  async answer(call: Call): Promise<Reply> {
    switch (call.command) {
      case COMMAND.CREATE:
        return { body: await this.#create(call) };
      case COMMAND.CLOSE: {
        const { fileId, flags } = smb.CLOSE.read(call.message);
        const file = this.#handles.take(call, fileId);
        await file.close();
        return { body: smb.CLOSED.write(flags & WANTS_FACTS ? { flags: WANTS_FACTS, ...factsOf(file.entry) } : {}) };
      }
      case COMMAND.FLUSH:
        this.#handles.get(call, smb.CLOSE.read(call.message).fileId);
        return { body: smb.EMPTY.write() };
      case COMMAND.READ: {
        const { fileId, offset, length, least } = smb.READ.read(call.message);
        if (length > smb.MAX_DATA_BYTES) throw new Refusal('INVALID_PARAMETER');
        const data = await this.#handles.get(call, fileId).read(offset, length);
        if (data.length < Math.max(least, Math.min(length, 1))) throw new Refusal('END_OF_FILE');
        return { body: smb.DATA.write({ at: smb.DATA.end, length: data.length }, data) };
      }
      case COMMAND.WRITE: {
        const { fileId, offset, at, length } = smb.WRITE.read(call.message);
        const data = slice(call.message, at, length);
        await this.#handles.get(call, fileId).edit((draft) => draft.write(data, offset));
        return { body: smb.WRITTEN.write({ count: length }) };
      }
      case COMMAND.QUERY_DIRECTORY: {
        const { fileId, level, flags, at, length, room } = smb.QUERY_DIRECTORY.read(call.message);
        const how = { restarts: Boolean(flags & SEARCH.RESTART), one: Boolean(flags & SEARCH.ONE) };
        const search = {
          ...how,
          level,
          pattern: textAt(call.message, at, length),
          room: Math.min(room, smb.MAX_DATA_BYTES),
        };
        return { body: found(await this.#handles.get(call, fileId).list(search)) };
      }
      case COMMAND.QUERY_INFO:
        return this.#query(call);
      case COMMAND.SET_INFO:
        await this.#set(call);
        return { body: smb.INFO_SET.write() };
      default:
        throw new Refusal(call.command === COMMAND.IOCTL ? 'INVALID_DEVICE_REQUEST' : 'NOT_SUPPORTED');
    }
  }

  close(): void {
    for (const file of this.#handles.all()) file.abandon();
  }

  #uploadAt(path: string): OpenFile | undefined {
    return this.#handles.all().find((file) => file.isUploading && file.path === path);
  }

  async #create(call: Call): Promise<Buffer> {
    const { at, length, access, disposition, options } = smb.CREATE.read(call.message);
    const file = new OpenFile(this.#files, toPath(textAt(call.message, at, length)), access);
    this.#handles.checkRoom();
    try {
      const action = await file.open(disposition, options, this.#uploadAt(file.path)?.entry);
      return smb.CREATED.write({ action, ...factsOf(file.entry), fileId: this.#handles.add(call, file) });
    } catch (error) {
      file.abandon();
      throw error;
    }
  }

  #query(call: Call): Reply {
    const { fileId, type, level, room } = smb.QUERY_INFO.read(call.message);
    const file = this.#handles.get(call, fileId);
    const bytes =
      type === INFO_TYPE.FILE
        ? fileInformation(level, file)
        : type === INFO_TYPE.FILESYSTEM && volumeInformation(level, this.#label, this.#files.store.spool);
    if (!bytes) throw new Refusal('NOT_SUPPORTED');
    if (bytes.length <= room) return { body: found(bytes) };
    if (!CUT_LEVELS[type]?.includes(level)) throw new Refusal('INFO_LENGTH_MISMATCH');
    return { status: STATUS.BUFFER_OVERFLOW, body: found(bytes.subarray(0, room)) };
  }

  async #set(call: Call): Promise<void> {
    const { fileId, type, level, at, length } = smb.SET_INFO.read(call.message);
    const file = this.#handles.get(call, fileId);
    const bytes = slice(call.message, at, length);
    switch (type === INFO_TYPE.FILE && level) {
      case LEVEL.BASIC: {
        const { modified } = BASIC.read(bytes);
        if (!Number.isNaN(modified)) (this.#uploadAt(file.path) ?? file).setTime(modified);
        return;
      }
      case LEVEL.RENAME: {
        const rename = RENAME.read(bytes);
        return file.rename(toPath(textAt(bytes, RENAME.size, rename.length)), rename.replace !== 0);
      }
      case LEVEL.DISPOSITION:
        return file.doom(slice(bytes, 0, 1)[0] !== 0);
      case LEVEL.END_OF_FILE:
      case LEVEL.ALLOCATION: {
        const { value } = NUMBER.read(bytes);
        if (value < file.entry.size || level === LEVEL.END_OF_FILE) await file.edit((draft) => draft.truncate(value));
        return;
      }
      default:
        throw new Refusal('NOT_SUPPORTED');
    }
  }
}
