// ONC RPC version 2 over a stream (RFC 5531).
import { ByteReader } from '../../../wire/byte-reader.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { StreamReader } from '../../../wire/stream-reader.ts';
import { array, encode, opaque, struct, text, uint, type Xdr } from '../../../wire/xdr.ts';

export const MAX_DATA_BYTES = 1024 * 1024;
const MAX_RECORD_BYTES = MAX_DATA_BYTES + 16 * 1024;
const MAX_FRAGMENTS = 1024;
const LAST_FRAGMENT = 0x8000_0000;
const [CALL, REPLY] = [0, 1];
const [ACCEPTED, DENIED] = [0, 1];
const VERSION = 2;

export const FLAVOR = { NONE: 0, UNIX: 1 } as const;
export const OUTCOME = { SUCCESS: 0, PROG_UNAVAIL: 1, PROG_MISMATCH: 2, PROC_UNAVAIL: 3, GARBAGE_ARGS: 4 } as const;

export interface Program {
  program: number;
  version: number;
}

export interface Procedure<A = unknown, R = unknown> extends Program {
  procedure: number;
  args: Xdr<A>;
  result: Xdr<R>;
  /** Where a status comes first: how many words of zeros make the rest of a failure. */
  failureWords?: number;
}

const AUTH = struct({ flavor: uint, body: opaque(400) });
const NO_AUTH = { flavor: FLAVOR.NONE, body: Buffer.alloc(0) };
const UNIX_AUTH = struct({ stamp: uint, machine: text(255), uid: uint, gid: uint, groups: array(uint) });
const START = struct({ xid: uint, kind: uint });
const CALL_HEAD = struct({ program: uint, version: uint, procedure: uint, credential: AUTH, verifier: AUTH });

export function words(...values: number[]): Buffer {
  return encode(array(uint), values).subarray(4);
}

export async function readRecord(stream: StreamReader): Promise<Buffer | undefined> {
  const fragments: Buffer[] = [];
  for (let size = 0; ; ) {
    const mark = (await stream.readExactly(4))?.readUInt32BE();
    if (mark === undefined && fragments.length === 0) return undefined;
    const length = (mark ?? 0) % LAST_FRAGMENT;
    size += length;
    if (size > MAX_RECORD_BYTES || fragments.length >= MAX_FRAGMENTS)
      throw new OverLimit(`a record is over ${MAX_RECORD_BYTES} bytes or ${MAX_FRAGMENTS} fragments`);
    const fragment = await stream.readExactly(length);
    if (mark === undefined || !fragment) throw new PeerFault('the input ends in the middle of a message');
    if (mark >= LAST_FRAGMENT) return fragments.length === 0 ? fragment : Buffer.concat([...fragments, fragment]);
    fragments.push(fragment);
  }
}

function recordOf(...parts: Buffer[]): Buffer {
  return Buffer.concat([words(parts.reduce((sum, { length }) => sum + length, LAST_FRAGMENT)), ...parts]);
}

export function callRecord<A>(xid: number, called: Procedure<A>, args: A, user: { uid: number; gid: number }): Buffer {
  const credential = {
    flavor: FLAVOR.UNIX,
    body: encode(UNIX_AUTH, { stamp: 0, machine: 'localhost', groups: [], ...user }),
  };
  const head = encode(CALL_HEAD, { ...called, credential, verifier: NO_AUTH });
  return recordOf(words(xid, CALL, VERSION), head, encode(called.args, args));
}

export type Serve = (
  called: Program & { procedure: number },
  args: ByteReader,
) => Promise<[outcome: number, ...Buffer[]]>;

/** The reply to a call. `serve` hears only those of the right version, whose credentials need no checking. */
export async function answerRecord(record: Buffer, serve: Serve): Promise<Buffer> {
  const reader = new ByteReader(record);
  const { xid, kind } = START.read(reader);
  if (kind !== CALL) throw new PeerFault('the message is no RPC call');
  // RPC_MISMATCH with the versions that we have, and AUTH_ERROR with AUTH_BADCRED.
  if (uint.read(reader) !== VERSION) return recordOf(words(xid, REPLY, DENIED, 0, VERSION, VERSION));
  const called = CALL_HEAD.read(reader);
  if (called.credential.flavor > FLAVOR.UNIX) return recordOf(words(xid, REPLY, DENIED, 1, 1));
  const [outcome, ...results] = await serve(called, reader);
  return recordOf(words(xid, REPLY, ACCEPTED, FLAVOR.NONE, 0, outcome), ...results);
}

/** A server's word that it did not run a call. */
export class NotServed extends Error {
  readonly outcome: string;

  constructor(outcome: string) {
    super(`the server answered ${outcome}`);
    this.outcome = outcome;
  }
}

/** The results in a reply. */
export function resultsIn(record: Buffer, wantedXid: number): ByteReader {
  const reader = new ByteReader(record);
  const { xid, kind } = START.read(reader);
  if (kind !== REPLY || xid !== wantedXid) throw new PeerFault('the server answered a call that was not made');
  if (uint.read(reader) !== ACCEPTED)
    throw new Error('the server refused our credentials, or wants a source port below 1024');
  AUTH.read(reader);
  const outcome = uint.read(reader);
  if (outcome === OUTCOME.SUCCESS) return reader;
  throw new NotServed(Object.keys(OUTCOME)[outcome] ?? 'SYSTEM_ERR');
}
