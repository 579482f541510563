// What a share and the pipe of IPC$ have in common.
import { Refusal } from './status.ts';

const MAX_HANDLES = 128;
const NO_HANDLE = Buffer.alloc(16, 0xff);

export interface Call {
  command: number;
  message: Buffer;
  /** In a compound, a related request takes the handle of the one before it. */
  chain: { fileId?: Buffer };
}

export interface Reply {
  status?: number;
  body: Buffer;
}

export interface Tree {
  answer(call: Call): Promise<Reply>;
  /** Uploads that are still open are dropped. */
  close(): void;
}

export class Handles<T> {
  #open = new Map<string, T>();
  #count = 0;

  all(): T[] {
    return [...this.#open.values()];
  }

  checkRoom(): void {
    if (this.#open.size >= MAX_HANDLES) throw new Refusal('INSUFFICIENT_RESOURCES');
  }

  add({ chain }: Call, opened: T): Buffer {
    this.checkRoom();
    chain.fileId = Buffer.alloc(16);
    this.#count++;
    for (const at of [0, 8]) chain.fileId.writeUIntLE(this.#count, at, 6);
    this.#open.set(chain.fileId.toString('hex'), opened);
    return chain.fileId;
  }

  get({ chain }: Call, fileId: Buffer): T {
    if (!fileId.equals(NO_HANDLE)) chain.fileId = fileId;
    const opened = this.#open.get(chain.fileId?.toString('hex') ?? '');
    if (!opened) throw new Refusal('FILE_CLOSED');
    return opened;
  }

  take(call: Call, fileId: Buffer): T {
    const opened = this.get(call, fileId);
    this.#open.delete(call.chain.fileId?.toString('hex') ?? '');
    return opened;
  }
}
