// MS-SMB2 2.2. An offset in a body counts from the start of its header.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { PeerFault } from '../../../wire/fault.ts';
import { type Layout, layout, padded, type Shape, type Values } from './layout.ts';

const MAGIC = 0x424d_53fe;
export const DIALECT = { SMB_2_0_2: 0x202, SMB_2_1: 0x210, ANY_LATER: 0x2ff } as const;
export const CREDIT_BYTES = 64 * 1024;
export const MAX_DATA_BYTES = 1024 * 1024;
/** MS-SMB2 2.1: a zero, and three bytes of length. */
export const FRAME = { lengthBytes: 4, maxBytes: MAX_DATA_BYTES + CREDIT_BYTES } as const;

export const COMMAND = {
  NEGOTIATE: 0,
  SESSION_SETUP: 1,
  LOGOFF: 2,
  TREE_CONNECT: 3,
  TREE_DISCONNECT: 4,
  CREATE: 5,
  CLOSE: 6,
  FLUSH: 7,
  READ: 8,
  WRITE: 9,
  IOCTL: 11,
  CANCEL: 12,
  ECHO: 13,
  QUERY_DIRECTORY: 14,
  QUERY_INFO: 16,
  SET_INFO: 17,
  OPLOCK_BREAK: 18,
} as const;
export const FLAG = { RESPONSE: 1, RELATED: 4, SIGNED: 8 } as const;
export const SIGNING = { ENABLED: 1, REQUIRED: 2 } as const;
export const SESSION_FLAG = { GUEST: 1, ANONYMOUS: 2 } as const;
export const LARGE_MTU = 4;
export const ACCESS = { READ_DATA: 1, WRITE_DATA: 2, READ_ATTRIBUTES: 0x80, DELETE: 0x1_0000, ALL: 0x1f_01ff } as const;
export const DISPOSITION = { SUPERSEDE: 0, OPEN: 1, CREATE: 2, OPEN_IF: 3, OVERWRITE: 4, OVERWRITE_IF: 5 } as const;
export const OPTION = { DIRECTORY: 1, NON_DIRECTORY: 0x40, DELETE_ON_CLOSE: 0x1000 } as const;
export const ATTRIBUTE = { DIRECTORY: 0x10, ARCHIVE: 0x20 } as const;
export const INFO_TYPE = { FILE: 1, FILESYSTEM: 2 } as const;

const HEADER = layout({
  magic: 4,
  size: 2,
  creditCharge: 2,
  status: 4,
  command: 2,
  credits: 2,
  flags: 4,
  next: 4,
  messageId: 8,
  processId: 4,
  treeId: 4,
  sessionId: 8,
  signature: 16,
});
export type Header = ReturnType<typeof HEADER.read>;
const SIGNATURE_AT = HEADER.size - 16;
const NEXT_AT = 20;

interface Body<S extends Shape> {
  /** The offset of what follows the fixed fields. */
  end: number;
  read(message: Buffer): Values<S>;
  write: Layout<S>['write'];
}

/** A body starts with its own size, which is odd where more follows. At least one byte then does. */
function body<const S extends Shape>(structureSize: number, shape: S): Body<S> {
  const fixed = layout<Shape>({ structureSize: 2, ...shape });
  return {
    end: HEADER.size + fixed.size,
    read(message) {
      const values = fixed.read(message, HEADER.size);
      if (values.structureSize !== structureSize) throw new PeerFault('a message has the wrong structure size');
      return values as Values<S>;
    },
    write(values, ...tail) {
      const bytes = fixed.write({ ...values, structureSize } as Values<Shape>, ...tail);
      return bytes.length < structureSize ? padded(bytes, structureSize) : bytes;
    },
  };
}

export const TIMES = { created: 'time', accessed: 'time', modified: 'time', changed: 'time' } as const;
export const FACTS = { ...TIMES, allocated: 8, size: 8, attributes: 4 } as const;
const FILE = { fileId: 16 } as const;
const CONTEXTS = { contextsAt: 4, contextsLength: 4 } as const;
const CHANNEL = { channel: 4, remaining: 4, channelInfo: 4 } as const;

export const EMPTY = body(4, { _: 2 });
export const ERROR = body(9, { _: 2, length: 4 });
export const NEGOTIATE = body(36, { count: 2, signing: 2, _: 2, capabilities: 4, guid: 16, started: 8 });
export const NEGOTIATED = body(65, {
  signing: 2,
  dialect: 2,
  _: 2,
  guid: 16,
  capabilities: 4,
  maxTransact: 4,
  maxRead: 4,
  maxWrite: 4,
  now: 'time',
  started: 8,
  at: 2,
  length: 2,
  contextsAt: 4,
});
export const SETUP = body(25, { flags: 1, signing: 1, capabilities: 4, channel: 4, at: 2, length: 2, previous: 8 });
export const SET_UP = body(9, { flags: 2, at: 2, length: 2 });
export const TREE_CONNECT = body(9, { flags: 2, at: 2, length: 2 });
export const TREE_CONNECTED = body(16, { kind: 1, _: 1, flags: 4, capabilities: 4, access: 4 });
export const CREATE = body(57, {
  security: 1,
  oplock: 1,
  impersonation: 4,
  _: 16,
  access: 4,
  attributes: 4,
  sharing: 4,
  disposition: 4,
  options: 4,
  at: 2,
  length: 2,
  ...CONTEXTS,
});
export const CREATED = body(89, { oplock: 1, flags: 1, action: 4, ...FACTS, _: 4, ...FILE, ...CONTEXTS });
/** FLUSH has the same fields. */
export const CLOSE = body(24, { flags: 2, _: 4, ...FILE });
export const CLOSED = body(60, { flags: 2, _: 4, ...FACTS });
export const READ = body(49, { padding: 1, flags: 1, length: 4, offset: 8, ...FILE, least: 4, ...CHANNEL });
export const DATA = body(17, { at: 1, _: 1, length: 4, remaining: 4, flags: 4 });
export const WRITE = body(49, { at: 2, length: 4, offset: 8, ...FILE, ...CHANNEL, flags: 4 });
export const WRITTEN = body(17, { _: 2, count: 4, remaining: 4, channelInfo: 4 });
const CONTROL = { _: 2, code: 4, ...FILE, inputAt: 4, inputLength: 4 } as const;
export const IOCTL = body(57, { ...CONTROL, maxInput: 4, at: 4, length: 4, room: 4, flags: 4, reserved: 4 });
const CONTROLLED = body(49, { ...CONTROL, at: 4, length: 4, flags: 4, reserved: 4 });
export const QUERY_DIRECTORY = body(33, { level: 1, flags: 1, index: 4, ...FILE, at: 2, length: 2, room: 4 });
export const QUERY_INFO = body(41, { type: 1, level: 1, room: 4, at: 2, _: 2, length: 4, more: 4, flags: 4, ...FILE });
/** The response to either query. */
export const FOUND = body(9, { at: 2, length: 4 });
export const SET_INFO = body(33, { type: 1, level: 1, length: 4, at: 2, _: 2, more: 4, ...FILE });
export const INFO_SET = body(2, {});

export function readHeader(message: Buffer): Header {
  const header = message.length < HEADER.size ? undefined : HEADER.read(message);
  if (header?.magic !== MAGIC || header.size !== HEADER.size) throw new PeerFault('the message is not SMB 2');
  return header;
}

/** MS-SMB2 3.1.4.1, for the 2.x dialects. */
function signatureOf(message: Buffer, key: Buffer): Buffer {
  const hash = createHmac('sha256', key).update(message.subarray(0, SIGNATURE_AT)).update(Buffer.alloc(16));
  return hash.update(message.subarray(HEADER.size)).digest().subarray(0, 16);
}

export function isSignedBy(message: Buffer, key: Buffer): boolean {
  return timingSafeEqual(signatureOf(message, key), message.subarray(SIGNATURE_AT, HEADER.size));
}

export interface Outgoing {
  header: Partial<Header>;
  body: Buffer;
  /** It is signed with this. */
  key?: Buffer;
}

/** One frame. Several messages make a compound, in which each but the last says where the next starts. */
export function frameOf(...outgoing: Outgoing[]): Buffer {
  const messages = outgoing.map(({ header, body, key }, index) => {
    const flags = (header.flags ?? 0) | (key ? FLAG.SIGNED : 0);
    let message = HEADER.write({ ...header, magic: MAGIC, size: HEADER.size, flags }, body);
    if (index < outgoing.length - 1) {
      message = padded(message, 8);
      message.writeUInt32LE(message.length, NEXT_AT);
    }
    if (key) signatureOf(message, key).copy(message, SIGNATURE_AT);
    return message;
  });
  const frame = Buffer.concat([Buffer.alloc(4), ...messages]);
  frame.writeUInt32BE(frame.length - 4);
  return frame;
}

export function* messagesIn(frame: Buffer): Generator<{ header: Header; message: Buffer }> {
  for (let rest = frame; ; ) {
    const header = readHeader(rest);
    const { next } = header;
    if (next && (next % 8 || next < HEADER.size || next > rest.length)) throw new PeerFault('a compound is malformed');
    yield { header, message: next ? rest.subarray(0, next) : rest };
    if (!next) return;
    rest = rest.subarray(next);
  }
}

/** The response to an IOCTL. */
export function controlled(code: number, fileId: Buffer, output: Buffer): Buffer {
  return CONTROLLED.write({ code, fileId, inputAt: CONTROLLED.end, at: CONTROLLED.end, length: output.length }, output);
}
