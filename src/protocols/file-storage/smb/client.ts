import { posix } from 'node:path';
import { z } from 'zod';
import { connected, defineClient } from '../../../kit/client.ts';
import {
  fileActions,
  fileClientEvents,
  fileClientParams,
  MAX_LISTED,
  performFileStep,
  type RemoteEntry,
  type RemoteFiles,
} from '../../../kit/files/client.ts';
import type { Source } from '../../../kit/files/local-folder.ts';
import { Lockstep } from '../../../kit/lockstep.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { formatAddress } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { ClientSession } from './client-session.ts';
import { describedBy, entriesIn, LEVEL, RENAME } from './information.ts';
import { slice, utf16 } from './layout.ts';
import * as smb from './messages.ts';
import { errorOf, STATUS } from './status.ts';
import { DEFAULT_SHARE, shareName } from './vocabulary.ts';

const { ACCESS, COMMAND, DISPOSITION, OPTION } = smb;
const SHARE_ALL = 7;
const IMPERSONATE = 2;

type Opened = ReturnType<typeof smb.CREATED.read>;
type How = { access: number; disposition?: number; options?: number };

function wireName(path: string): Buffer {
  return utf16(posix.resolve('/', path.replaceAll('\\', '/')).slice(1).replaceAll('/', '\\'));
}

class Share implements RemoteFiles {
  #session: ClientSession;

  constructor(session: ClientSession) {
    this.#session = session;
  }

  list(path: string): Promise<RemoteEntry[]> {
    return this.#using(path, { access: ACCESS.READ_DATA, options: OPTION.DIRECTORY }, async ({ fileId }) => {
      const entries: RemoteEntry[] = [];
      const room = Math.min(this.#session.room, smb.CREDIT_BYTES);
      const search = { fileId, level: LEVEL.DIRECTORY, at: smb.QUERY_DIRECTORY.end, length: 2, room };
      while (entries.length <= MAX_LISTED) {
        const request = smb.QUERY_DIRECTORY.write(search, utf16('*'));
        const { status, message } = await this.#session.call(COMMAND.QUERY_DIRECTORY, request);
        if (status === STATUS.NO_MORE_FILES || status === STATUS.NO_SUCH_FILE)
          return entries.filter(({ name }) => name !== '.' && name !== '..');
        if (status) throw errorOf(status);
        const { at, length } = smb.FOUND.read(message);
        entries.push(...entriesIn(slice(message, at, length)));
      }
      throw new OverLimit(`the folder has over ${MAX_LISTED} entries`);
    });
  }

  stat(path: string): Promise<RemoteEntry> {
    return this.#using(path, { access: 0 }, async (opened) => ({ name: posix.basename(path), ...describedBy(opened) }));
  }

  async *read(path: string): AsyncGenerator<Buffer> {
    const { fileId, size } = await this.#open(path, { access: ACCESS.READ_DATA, options: OPTION.NON_DIRECTORY });
    try {
      for (let offset = 0; offset < size; ) {
        const wanted = Math.min(this.#session.room, size - offset);
        const message = await this.#call(COMMAND.READ, smb.READ.write({ fileId, offset, length: wanted }), wanted);
        const { at, length } = smb.DATA.read(message);
        if (length === 0 || length > wanted) throw new PeerFault('the server sent another length than was asked for');
        offset += length;
        yield slice(message, at, length);
      }
    } finally {
      await this.#close(fileId);
    }
  }

  write(path: string, source: Source): Promise<void> {
    const how = { access: ACCESS.WRITE_DATA, disposition: DISPOSITION.OVERWRITE_IF, options: OPTION.NON_DIRECTORY };
    return this.#using(path, how, async ({ fileId }) => {
      let offset = 0;
      for await (const chunk of source.chunks()) {
        for (let rest = chunk; rest.length > 0; ) {
          const data = rest.subarray(0, this.#session.room);
          const request = smb.WRITE.write({ fileId, offset, at: smb.WRITE.end, length: data.length }, data);
          const { count } = smb.WRITTEN.read(await this.#call(COMMAND.WRITE, request, data.length));
          if (count === 0 || count > data.length) throw new PeerFault('the server took another length than was sent');
          offset += count;
          rest = rest.subarray(count);
        }
      }
    });
  }

  remove(path: string): Promise<void> {
    return this.#change(path, LEVEL.DISPOSITION, Buffer.of(1));
  }

  rename(from: string, to: string): Promise<void> {
    const name = wireName(to);
    // Windows wants the structure at its full size, which has room for a name of two letters.
    return this.#change(from, LEVEL.RENAME, RENAME.write({ replace: 1, length: name.length }, name, Buffer.alloc(4)));
  }

  makeFolder(path: string): Promise<void> {
    return this.#using(path, { access: 0, disposition: DISPOSITION.CREATE, options: OPTION.DIRECTORY }, async () => {});
  }

  #change(path: string, level: number, information: Buffer): Promise<void> {
    return this.#using(path, { access: ACCESS.DELETE }, async ({ fileId }) => {
      const fields = { fileId, type: smb.INFO_TYPE.FILE, level, at: smb.SET_INFO.end, length: information.length };
      await this.#call(COMMAND.SET_INFO, smb.SET_INFO.write(fields, information));
    });
  }

  async #call(command: number, body: Buffer, dataBytes?: number): Promise<Buffer> {
    const { status, message } = await this.#session.call(command, body, dataBytes);
    if (status) throw errorOf(status);
    return message;
  }

  async #open(path: string, { access, disposition = DISPOSITION.OPEN, options }: How): Promise<Opened> {
    const name = wireName(path);
    const how = { access: access | ACCESS.READ_ATTRIBUTES, disposition, options };
    const fields = { ...how, impersonation: IMPERSONATE, sharing: SHARE_ALL, at: smb.CREATE.end, length: name.length };
    return smb.CREATED.read(await this.#call(COMMAND.CREATE, smb.CREATE.write(fields, name)));
  }

  #close(fileId: Buffer): Promise<Buffer> {
    return this.#call(COMMAND.CLOSE, smb.CLOSE.write({ fileId }));
  }

  /** Only a refusal is followed by CLOSE. After any other failure, that would have half an upload kept. */
  async #using<T>(path: string, how: How, work: (opened: Opened) => Promise<T>): Promise<T> {
    const opened = await this.#open(path, how);
    const result = await work(opened).catch(async (error: unknown) => {
      if (error instanceof FileError) await this.#close(opened.fileId);
      throw error;
    });
    await this.#close(opened.fileId);
    return result;
  }
}

const name = z.string().max(256).default('');

export default defineClient({
  port: 445,
  replySecs: 30,
  params: {
    share: shareName.optional().describe(`Without it, the one in smb://host/NAME, or "${DEFAULT_SHARE}".`),
    username: name.describe('Without it, the login is anonymous.'),
    password: z.string().default(''),
    domain: name,
    require_signing: z.boolean().default(false).describe('Fail if the server admits us as a guest, who cannot sign.'),
    ...fileClientParams,
  },
  events: { smb_connected: connected, ...fileClientEvents },
  actions: fileActions,
  async connect(link) {
    const { target, params } = link;
    const line = new Lockstep(link, await connectTcp(target, link.signal));
    const session = new ClientSession(line);
    const share = params.share ?? /^\/([^/?]{1,80})/.exec(target.path)?.[1] ?? DEFAULT_SHARE;
    await line.opening(() => session.open(target.host, share, params));
    void link.report('smb_connected', { remote_addr: formatAddress(target) });
    const remote = new Share(session);
    return line.dialogue((step) => performFileStep(link, remote, step));
  },
});
