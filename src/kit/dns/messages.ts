import { isUtf8 } from 'node:buffer';
import packet, { type Answer, type DecodedPacket, type OptAnswer, type Question } from 'dns-packet';
import { ByteReader } from '../../wire/byte-reader.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { PeerFault } from '../../wire/fault.ts';

export const RCODE = { NOERROR: 0, FORMERR: 1, SERVFAIL: 2, NXDOMAIN: 3, NOTIMP: 4, REFUSED: 5, BADVERS: 16 } as const;
export const TCP_FRAME = { lengthBytes: 2, maxBytes: 65_535 } as const;
/** The size that avoids IP fragmentation (DNS Flag Day 2020). */
const EDNS_BYTES = 1232;
const CLASSIC_BYTES = 512;
const HEADER_BYTES = 12;
const MAX_LABEL_BYTES = 63;
const DOT = 0x2e;
const RESPONSE_FLAG = 0x8000;
const OPCODE_MASK = 0x7800;
const NONE: readonly Buffer[] = [];

export interface Query {
  id: number;
  flags: number;
  /** Absent when the message could not be read that far. */
  question?: Question;
  /** The question as it came. dns-packet would write a class that it does not know as 0. */
  questionBytes?: Buffer;
  edns?: OptAnswer;
  /** The code that answers it in place of a handler. */
  fault?: number;
}

export interface Reply {
  rcode: number;
  answers?: Answer[];
  authorities?: readonly Answer[];
  /** For a referral alone: the addresses of the name servers in `authorities`. */
  glue?: readonly Answer[];
}

export function frame(message: Buffer): Buffer {
  return new ByteWriter().sized(2, message).done();
}

export function tryDecode(message: Buffer): DecodedPacket | undefined {
  try {
    return packet.decode(message);
  } catch {
    return undefined;
  }
}

/** The question's bytes, unless its name is compressed, or has a label with a dot or bad UTF-8 and so reads as another. */
function questionIn(message: Buffer): Buffer | undefined {
  let at = HEADER_BYTES;
  for (let length = Number(message[at]); length > 0; length = Number(message[at])) {
    if (length > MAX_LABEL_BYTES) return undefined;
    const end = at + 1 + length;
    let isAscii = true;
    for (let index = at + 1; index < end; index++) {
      if (message[index] === DOT) return undefined;
      isAscii &&= Number(message[index]) < 0x80;
    }
    if (!isAscii && !isUtf8(message.subarray(at + 1, end))) return undefined;
    at = end;
  }
  return message.subarray(HEADER_BYTES, at + 5);
}

function faultIn(question: Question, edns: OptAnswer | undefined): number | undefined {
  if (edns && edns.ednsVersion !== 0) return RCODE.BADVERS;
  const isServed = ['IN', 'ANY'].includes(String(question.class)) && !['AXFR', 'IXFR'].includes(question.type);
  return isServed ? undefined : RCODE.REFUSED;
}

export function readQuery(message: Buffer): Query {
  const header = new ByteReader(message);
  const [id, flags, questions] = [header.u16(), header.u16(), header.u16()];
  const mostRecords = Math.max(header.u16(), header.u16(), header.u16());
  // Answering a response would let two servers be set on each other.
  if (flags & RESPONSE_FLAG) throw new PeerFault('a response came where a query was due');
  if (flags & OPCODE_MASK) return { id, flags, fault: RCODE.NOTIMP };
  const decoded = questions === 1 && mostRecords <= 4 ? tryDecode(message) : undefined;
  const question = decoded?.questions?.[0];
  const options = decoded?.additionals?.filter((record) => record.type === 'OPT') ?? [];
  const questionBytes = question && options.length <= 1 && questionIn(message);
  if (!questionBytes) return { id, flags, fault: RCODE.FORMERR };
  return { id, flags, question, questionBytes, edns: options[0], fault: faultIn(question, options[0]) };
}

export function ednsRecord(rcode = 0, flags = 0): OptAnswer {
  return {
    type: 'OPT',
    name: '.',
    udpPayloadSize: EDNS_BYTES,
    extendedRcode: rcode >> 4,
    ednsVersion: 0,
    flags,
    flag_do: false,
    options: [],
  };
}

export function udpLimit({ edns }: Query): number {
  return Math.min(Math.max(edns?.udpPayloadSize ?? 0, CLASSIC_BYTES), EDNS_BYTES);
}

const recordBytes = new WeakMap<Answer, Buffer>();

/** A rule gives the same records each time, so they are encoded once. */
function bytesOf(record: Answer): Buffer {
  const bytes = recordBytes.get(record) ?? packet.encode({ answers: [record] }).subarray(HEADER_BYTES);
  if (Object.isFrozen(record)) recordBytes.set(record, bytes);
  return bytes;
}

/** A reply that does not fit `maxBytes` keeps the whole records that do, and is marked truncated. */
export function writeReply(
  query: Query,
  { rcode, answers = [], authorities = [], glue }: Reply,
  maxBytes: number,
): Buffer {
  const { questionBytes, edns } = query;
  const option = edns && bytesOf(ednsRecord(rcode, edns.flags & packet.DNSSEC_OK));
  let room = maxBytes - HEADER_BYTES - (questionBytes?.length ?? 0) - (option?.length ?? 0);
  const fitting = (records: readonly Answer[]): Buffer[] =>
    records.map(bytesOf).filter(({ length }) => {
      room -= length;
      return room >= 0;
    });
  const given = fitting(answers);
  // The authority section is a courtesy, and losing it is no truncation (RFC 2181, 9).
  const courtesy = fitting(authorities);
  const extra = glue ? fitting(glue) : NONE;
  // A referral is useless in part (RFC 9471), and is another zone's word.
  const isCut = given.length < answers.length || (glue && room < 0);
  const isOurs = (rcode === RCODE.NOERROR || rcode === RCODE.NXDOMAIN) && !(glue && answers.length === 0);
  const flags =
    RESPONSE_FLAG |
    (query.flags & (OPCODE_MASK | packet.CHECKING_DISABLED)) |
    (query.flags & packet.RECURSION_DESIRED ? packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE : 0) |
    (isOurs ? packet.AUTHORITATIVE_ANSWER : 0) |
    (isCut ? packet.TRUNCATED_RESPONSE : 0) |
    (rcode & 0xf);
  const out = new ByteWriter().u16(query.id).u16(flags);
  out
    .u16(questionBytes ? 1 : 0)
    .u16(given.length)
    .u16(courtesy.length)
    .u16(extra.length + (option ? 1 : 0));
  for (const part of [questionBytes, ...given, ...courtesy, ...extra, option]) if (part) out.bytes(part);
  return out.done();
}
