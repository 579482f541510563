// NFS and MOUNT version 3 (RFC 1813), and the portmapper (RFC 1833).
import { FileError, type FileProblem } from '../../../stores/tree/file-error.ts';
import * as xdr from '../../../wire/xdr.ts';
import { MAX_DATA_BYTES, type Procedure, type Program } from './rpc.ts';

const { array, bool, chain, fixed, hyper, mapped, nothing, opaque, optional, struct, text, uint } = xdr;

export const NFS_3: Program = { program: 100_003, version: 3 };
export const MOUNT_3: Program = { program: 100_005, version: 3 };
export const PORTMAP_2: Program = { program: 100_000, version: 2 };
export const TCP = 6;
export const KIND = { FILE: 1, FOLDER: 2 } as const;
export const STABILITY = { UNSTABLE: 0, FILE_SYNC: 2 } as const;
export const CREATION = { UNCHECKED: 0, GUARDED: 1, EXCLUSIVE: 2 } as const;
const STATUS = {
  INVAL: 22,
  STALE: 70,
  BADHANDLE: 10_001,
  NOT_SYNC: 10_002,
  NOTSUPP: 10_004,
  TOOSMALL: 10_005,
} as const;

/** The server sends the first of each. */
const PROBLEMS: Record<FileProblem, [number, ...number[]]> = {
  not_found: [2, STATUS.STALE],
  denied: [13, 1, 30],
  exists: [17],
  no_space: [28, 27, 69],
  not_empty: [66],
  is_folder: [21],
  not_folder: [20],
  bad_name: [STATUS.INVAL, 63],
  unavailable: [5],
};

/** A failure that is NFS's own. */
export class Refusal extends Error {
  readonly status: number;

  constructor(name: keyof typeof STATUS) {
    super(name);
    this.status = STATUS[name];
  }
}

export function statusOf(error: FileError | Refusal): number {
  return error instanceof Refusal ? error.status : PROBLEMS[error.problem][0];
}

export function errorOf(status: number): FileError {
  const [problem] = Object.entries(PROBLEMS).find(([, codes]) => codes.includes(status)) ?? [];
  return problem ? new FileError(problem as FileProblem) : new FileError('unavailable', `NFS error ${status}`);
}

const handle = opaque(64);
const name = text(4096);
const eight = fixed(8);
/** In Unix milliseconds. */
const time = mapped(
  struct({ seconds: uint, nanoseconds: uint }),
  ({ seconds, nanoseconds }) => seconds * 1000 + Math.floor(nanoseconds / 1e6),
  (ms) => ({ seconds: Math.floor(ms / 1000), nanoseconds: Math.floor(ms % 1000) * 1e6 }),
);
/** It is left alone, set to the server's time, or set to the client's. */
const newTime: xdr.Xdr<number | undefined> = {
  read(reader) {
    const how = uint.read(reader);
    return how === 0 ? undefined : how === 1 ? Date.now() : time.read(reader);
  },
  write: (writer, value) => (value === undefined ? uint.write(writer, 0) : time.write(writer.i32(2), value)),
};

const ATTRIBUTES = struct({
  kind: uint,
  mode: uint,
  links: uint,
  uid: uint,
  gid: uint,
  size: hyper,
  used: hyper,
  device: hyper,
  fsid: hyper,
  fileId: eight,
  accessedMs: time,
  modifiedMs: time,
  changedMs: time,
});
const CHANGES = struct({
  mode: optional(uint),
  uid: optional(uint),
  gid: optional(uint),
  size: optional(hyper),
  accessedMs: newTime,
  modifiedMs: newTime,
});
export type Attributes = xdr.ValueOf<typeof ATTRIBUTES>;
export type Changes = xdr.ValueOf<typeof CHANGES>;

const creation: xdr.Xdr<{ how: number; changes: Changes }> = {
  read(reader) {
    const how = uint.read(reader);
    if (how === CREATION.EXCLUSIVE) eight.read(reader);
    return { how, changes: how === CREATION.EXCLUSIVE ? {} : CHANGES.read(reader) };
  },
  write: (writer, { how, changes }) => CHANGES.write(writer.i32(how), changes),
};

const attributes = optional(ATTRIBUTES);
const before = optional(fixed(24));
/** What a change did to a file, or to the folder that it was made in. */
const changed = { before, attributes };
const inFolder = { folderBefore: before, folderAttributes: attributes };
const where = { folder: handle, name };
const made = { handle: optional(handle), attributes, ...inFolder };
const range = { handle, offset: hyper, count: uint };
const cursor = { handle, cookie: eight, verifier: eight };
const entry = { fileId: eight, name, cookie: eight };

type Members = Parameters<typeof struct>[0];

function nfs<A extends Members, R extends Members>(procedure: number, args: A, result: R, failureWords: number) {
  return { ...NFS_3, procedure, args: struct(args), result: struct(result), failureWords };
}

function of<A, R>(program: Program, procedure: number, args: xdr.Xdr<A>, result: xdr.Xdr<R>): Procedure<A, R> {
  return { ...program, procedure, args, result };
}

const sizes = { readMax: uint, readBest: uint, readUnit: uint, writeMax: uint, writeBest: uint, writeUnit: uint };
const space = { bytes: hyper, freeBytes: hyper, ourBytes: hyper, files: hyper, freeFiles: hyper, ourFiles: hyper };
const naming = { neverCuts: bool, restrictsChown: bool, ignoresCase: bool, keepsCase: bool };

export const NFS = {
  GETATTR: nfs(1, { handle }, { attributes: ATTRIBUTES }, 0),
  SETATTR: nfs(2, { handle, changes: CHANGES, guardMs: optional(time) }, changed, 2),
  LOOKUP: nfs(3, where, { handle, attributes, folderAttributes: attributes }, 1),
  ACCESS: nfs(4, { handle, access: uint }, { attributes, access: uint }, 1),
  READLINK: nfs(5, {}, {}, 1),
  READ: nfs(6, range, { attributes, count: uint, isEnd: bool, data: opaque(MAX_DATA_BYTES) }, 1),
  WRITE: nfs(
    7,
    { ...range, stability: uint, data: opaque(MAX_DATA_BYTES) },
    { ...changed, count: uint, stability: uint, verifier: eight },
    2,
  ),
  CREATE: nfs(8, { ...where, creation }, made, 2),
  MKDIR: nfs(9, { ...where, changes: CHANGES }, made, 2),
  SYMLINK: nfs(10, {}, {}, 2),
  MKNOD: nfs(11, {}, {}, 2),
  REMOVE: nfs(12, where, inFolder, 2),
  RMDIR: nfs(13, where, inFolder, 2),
  RENAME: nfs(14, { from: struct(where), to: struct(where) }, { ...inFolder, ...changed }, 4),
  LINK: nfs(15, {}, {}, 3),
  READDIR: nfs(
    16,
    { ...cursor, room: uint },
    { attributes, verifier: eight, entries: chain(struct(entry)), isEnd: bool },
    1,
  ),
  READDIRPLUS: nfs(
    17,
    { ...cursor, roomForNames: uint, room: uint },
    {
      attributes,
      verifier: eight,
      entries: chain(struct({ ...entry, attributes, handle: optional(handle) })),
      isEnd: bool,
    },
    1,
  ),
  FSSTAT: nfs(18, { handle }, { attributes, ...space, steadySecs: uint }, 1),
  FSINFO: nfs(
    19,
    { handle },
    { attributes, ...sizes, listBest: uint, fileMax: hyper, tickMs: time, properties: uint },
    1,
  ),
  PATHCONF: nfs(20, { handle }, { attributes, linkMax: uint, nameMax: uint, ...naming }, 1),
  COMMIT: nfs(21, range, { ...changed, verifier: eight }, 2),
};

export const MOUNT = {
  MNT: { ...of(MOUNT_3, 1, text(1024), struct({ handle, flavors: array(uint) })), failureWords: 0 },
  DUMP: of(MOUNT_3, 2, nothing, chain(struct({ host: name, path: name }))),
  UMNT: of(MOUNT_3, 3, text(1024), nothing),
  UMNTALL: of(MOUNT_3, 4, nothing, nothing),
  EXPORT: of(MOUNT_3, 5, nothing, chain(struct({ path: name, groups: chain(name) }))),
};

const mapping = struct({ program: uint, version: uint, protocol: uint, port: uint });
export const PORTMAP = {
  GETPORT: of(PORTMAP_2, 3, mapping, uint),
  DUMP: of(PORTMAP_2, 4, nothing, chain(mapping)),
};

/** A function for each procedure of a program. */
export type Answers<P extends Record<string, Procedure>> = {
  [K in keyof P]: (
    args: xdr.ValueOf<P[K]['args']>,
  ) => Promise<xdr.ValueOf<P[K]['result']>> | xdr.ValueOf<P[K]['result']>;
};
