// SFTP version 3 (draft-ietf-secsh-filexfer-02), which is what OpenSSH speaks.
import type { FileProblem } from '../../../stores/tree/file-error.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';

export const REQUEST = {
  init: 1,
  open: 3,
  close: 4,
  read: 5,
  write: 6,
  lstat: 7,
  fstat: 8,
  setstat: 9,
  fsetstat: 10,
  opendir: 11,
  readdir: 12,
  remove: 13,
  mkdir: 14,
  rmdir: 15,
  realpath: 16,
  stat: 17,
  rename: 18,
  extended: 200,
} as const;
export const REPLY = { version: 2, status: 101, handle: 102, data: 103, name: 104, attrs: 105, extended: 201 } as const;
export const STATUS = { ok: 0, eof: 1, noSuchFile: 2, denied: 3, failure: 4, badMessage: 5, unsupported: 8 } as const;
export const OPEN = { read: 1, write: 2, append: 4, create: 8, truncate: 16, exclusive: 32 } as const;
const HAS = { size: 1, owner: 2, mode: 4, times: 8 } as const;
const OWNER = 1000;

export interface Attributes {
  size?: number;
  mode?: number;
  modifiedMs?: number;
}

export function statusOf(problem: FileProblem): number {
  if (problem === 'not_found' || problem === 'not_folder') return STATUS.noSuchFile;
  return problem === 'denied' ? STATUS.denied : STATUS.failure;
}

export class PacketReader extends ByteReader {
  uint32(): number {
    return this.i32() >>> 0;
  }

  uint64(): number {
    return this.uint32() * 2 ** 32 + this.uint32();
  }

  blob(): Buffer {
    return this.bytes(this.uint32());
  }

  text(): string {
    return this.blob().toString();
  }

  /** Owners, the access time and extensions are dropped. */
  attributes(): Attributes {
    const flags = this.uint32();
    const found: Attributes = {};
    if (flags & HAS.size) found.size = this.uint64();
    if (flags & HAS.owner) this.bytes(8);
    if (flags & HAS.mode) found.mode = this.uint32() & 0o7777;
    if (flags & HAS.times) found.modifiedMs = this.bytes(8).readUInt32BE(4) * 1000;
    return found;
  }
}

export class PacketWriter extends ByteWriter {
  /** `id` is the request's, or the version. */
  constructor(type: number, id: number) {
    super();
    this.uint32(0).u8(type).uint32(id);
  }

  uint32(value: number): this {
    return this.i32(value | 0);
  }

  uint64(value: number): this {
    return this.uint32(Math.floor(value / 2 ** 32)).uint32(value % 2 ** 32);
  }

  text(value: string): this {
    return this.sized(4, Buffer.from(value));
  }

  attributes({ size, mode, isFolder, modifiedMs }: Omit<Entry, 'name' | 'extras'>): this {
    const seconds = Math.floor(modifiedMs / 1000);
    this.uint32(HAS.size | HAS.owner | HAS.mode | HAS.times)
      .uint64(size)
      .uint32(OWNER)
      .uint32(OWNER);
    return this.uint32(mode | (isFolder ? 0o040000 : 0o100000))
      .uint32(seconds)
      .uint32(seconds);
  }

  /** With its length in front. */
  packet(): Buffer {
    const bytes = this.done();
    bytes.writeUInt32BE(bytes.length - 4);
    return bytes;
  }
}
