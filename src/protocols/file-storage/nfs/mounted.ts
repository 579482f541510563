import { posix } from 'node:path';
import { MAX_LISTED, type RemoteEntry, type RemoteFiles } from '../../../kit/files/client.ts';
import type { Source } from '../../../kit/files/local-folder.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { namesOf } from '../../../stores/tree/paths.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { Call } from './caller.ts';
import { type Attributes, CREATION, KIND, NFS, STABILITY } from './procedures.ts';
import { MAX_DATA_BYTES } from './rpc.ts';

const LISTING_BYTES = 64 * 1024;

type Found = { handle: Buffer; attributes?: Attributes };

function entryOf(name: string, { kind, size, modifiedMs }: Attributes): RemoteEntry {
  return { name, isFolder: kind === KIND.FOLDER, size, modifiedMs };
}

/** A client's view of an export. It follows no links. */
export class Mounted implements RemoteFiles {
  #call: Call;
  #root: Buffer;
  #readBytes: number;
  #writeBytes: number;

  constructor(call: Call, root: Buffer, { readMax, writeMax }: { readMax: number; writeMax: number }) {
    this.#call = call;
    this.#root = root;
    this.#readBytes = Math.min(readMax || MAX_DATA_BYTES, MAX_DATA_BYTES);
    this.#writeBytes = Math.min(writeMax || MAX_DATA_BYTES, MAX_DATA_BYTES);
  }

  async list(path: string): Promise<RemoteEntry[]> {
    const { handle } = await this.#find(path);
    const found: RemoteEntry[] = [];
    let cursor: { cookie: Buffer; verifier: Buffer } = { cookie: Buffer.alloc(8), verifier: Buffer.alloc(8) };
    while (found.length <= MAX_LISTED) {
      const page = await this.#call(NFS.READDIRPLUS, {
        handle,
        ...cursor,
        roomForNames: LISTING_BYTES,
        room: LISTING_BYTES,
      });
      for (const { name, attributes } of page.entries)
        found.push(
          entryOf(name, attributes ?? (await this.#describe(await this.#call(NFS.LOOKUP, { folder: handle, name })))),
        );
      if (page.isEnd) return found.filter(({ name }) => name !== '.' && name !== '..');
      const last = page.entries.at(-1);
      if (!last) throw new PeerFault('the server sent an empty page of a listing');
      cursor = { cookie: last.cookie, verifier: page.verifier };
    }
    throw new OverLimit(`the folder has over ${MAX_LISTED} entries`);
  }

  async stat(path: string): Promise<RemoteEntry> {
    return entryOf(posix.basename(path), await this.#describe(await this.#find(path)));
  }

  async *read(path: string): AsyncGenerator<Buffer> {
    const { handle, attributes } = await this.#find(path);
    if (attributes?.kind === KIND.FOLDER) throw new FileError('is_folder');
    for (let offset = 0; ; ) {
      const { data, isEnd } = await this.#call(NFS.READ, { handle, offset, count: this.#readBytes });
      yield data;
      if (isEnd) return;
      if (data.length === 0) throw new PeerFault('the server sent no data before the end of the file');
      offset += data.length;
    }
  }

  async write(path: string, source: Source): Promise<void> {
    const where = await this.#where(path);
    const creation = { how: CREATION.UNCHECKED, changes: { size: 0, mode: 0o644 } };
    const handle = (await this.#call(NFS.CREATE, { ...where, creation })).handle ?? (await this.#find(path)).handle;
    let [offset, first]: [number, Buffer?] = [0];
    const check = (verifier: Buffer): void => {
      first ??= verifier;
      if (!first.equals(verifier)) throw new FileError('unavailable', 'The server restarted during the upload');
    };
    for await (const chunk of source.chunks()) {
      for (let rest = chunk; rest.length > 0; ) {
        const data = rest.subarray(0, this.#writeBytes);
        const written = await this.#call(NFS.WRITE, {
          handle,
          offset,
          count: data.length,
          stability: STABILITY.UNSTABLE,
          data,
        });
        if (written.count === 0 || written.count > data.length)
          throw new PeerFault('the server took another length than was sent');
        check(written.verifier);
        offset += written.count;
        rest = rest.subarray(written.count);
      }
    }
    check((await this.#call(NFS.COMMIT, { handle, offset: 0, count: 0 })).verifier);
  }

  async remove(path: string): Promise<void> {
    const where = await this.#where(path);
    const { kind } = await this.#describe(await this.#call(NFS.LOOKUP, where));
    await this.#call(kind === KIND.FOLDER ? NFS.RMDIR : NFS.REMOVE, where);
  }

  async rename(from: string, to: string): Promise<void> {
    await this.#call(NFS.RENAME, { from: await this.#where(from), to: await this.#where(to) });
  }

  async makeFolder(path: string): Promise<void> {
    await this.#call(NFS.MKDIR, { ...(await this.#where(path)), changes: { mode: 0o755 } });
  }

  async #find(path: string): Promise<Found> {
    let found: Found = { handle: this.#root };
    for (const name of namesOf(posix.resolve('/', path)))
      found = await this.#call(NFS.LOOKUP, { folder: found.handle, name });
    return found;
  }

  async #where(path: string): Promise<{ folder: Buffer; name: string }> {
    const { dir, base } = posix.parse(posix.resolve('/', path));
    if (!base) throw new FileError('denied');
    return { folder: (await this.#find(dir)).handle, name: base };
  }

  async #describe({ handle, attributes }: Found): Promise<Attributes> {
    return attributes ?? (await this.#call(NFS.GETATTR, { handle })).attributes;
  }
}
