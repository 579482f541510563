// RFC 1350, with options (RFC 2347).
import { FileError, type FileProblem } from '../../../stores/tree/file-error.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { PeerFault } from '../../../wire/fault.ts';

const KINDS = ['read', 'write', 'data', 'ack', 'error', 'options'] as const;
export const CODE = { OTHER: 0, ILLEGAL: 4, STRANGER: 5, BAD_OPTIONS: 8 } as const;
const PROBLEM_CODES: Partial<Record<FileProblem, number>> = {
  not_found: 1,
  not_folder: 1,
  denied: 2,
  is_folder: 2,
  bad_name: 2,
  no_space: 3,
  exists: 6,
};
const CODE_PROBLEMS: Record<number, FileProblem> = {
  1: 'not_found',
  2: 'denied',
  3: 'no_space',
  6: 'exists',
  7: 'denied',
};

/** By name in lower case. */
export type Options = Map<string, string>;
export type Request = { kind: 'read' | 'write'; name: string; mode: string; options: Options };
export type Packet =
  | Request
  | { kind: 'data'; block: number; data: Buffer }
  | { kind: 'ack'; block: number }
  | { kind: 'error'; code: number; message: string }
  | { kind: 'options'; options: Options };

/** Some boot ROMs pad a request, so what is no whole pair is passed over. */
function optionsIn(reader: ByteReader): Options {
  const words = reader.bytes().toString().split('\0').slice(0, -1);
  const options: Options = new Map();
  for (let at = 0; at + 1 < words.length; at += 2)
    if (words[at]) options.set(String(words[at]).toLowerCase(), String(words[at + 1]));
  return options;
}

export function decode(bytes: Buffer): Packet {
  const reader = new ByteReader(bytes);
  const kind = KINDS[reader.u16() - 1];
  switch (kind) {
    case 'read':
    case 'write':
      return { kind, name: reader.terminated(), mode: reader.terminated().toLowerCase(), options: optionsIn(reader) };
    case 'data':
      return { kind, block: reader.u16(), data: reader.bytes() };
    case 'ack':
      return { kind, block: reader.u16() };
    case 'error':
      return { kind, code: reader.u16(), message: reader.bytes().toString().replace(/\0.*/s, '') };
    case 'options':
      return { kind, options: optionsIn(reader) };
    default:
      throw new PeerFault('the datagram is not TFTP');
  }
}

/** A block's number wraps to 0. */
export function encode(packet: Packet): Buffer {
  const writer = new ByteWriter().u16(KINDS.indexOf(packet.kind) + 1);
  if ('name' in packet) writer.terminated(packet.name).terminated(packet.mode);
  if ('options' in packet) for (const [name, value] of packet.options) writer.terminated(name).terminated(value);
  if ('block' in packet) writer.u16(packet.block % 65_536);
  if (packet.kind === 'data') writer.bytes(packet.data);
  if (packet.kind === 'error') writer.u16(packet.code).terminated(packet.message);
  return writer.done();
}

export function errorPacket(code: number, message: string): Buffer {
  return encode({ kind: 'error', code, message });
}

/** An error is never answered, so two servers cannot be set on each other. */
export function complaintAbout(bytes: Buffer, code: typeof CODE.ILLEGAL | typeof CODE.STRANGER): Buffer | undefined {
  if (bytes[0] === 0 && KINDS[Number(bytes[1]) - 1] === 'error') return undefined;
  return errorPacket(code, code === CODE.ILLEGAL ? 'Illegal operation' : 'Unknown transfer ID');
}

export function refusalPacket({ problem, message }: FileError): Buffer {
  return errorPacket(PROBLEM_CODES[problem] ?? CODE.OTHER, message);
}

/** The other side has ended the transfer with an error, which gets no reply. */
export class Aborted extends FileError {
  constructor({ code, message }: { code: number; message: string }) {
    const problem = CODE_PROBLEMS[code];
    super(problem ?? 'unavailable', problem ? undefined : message.slice(0, 200) || `TFTP error ${code}`);
  }
}
