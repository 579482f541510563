import packet, { type Answer, type DecodedPacket, type OptAnswer, type Packet, type Question } from 'dns-packet';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { PeerFault } from '../../../wire/fault.ts';

export const RCODE = { NOERROR: 0, FORMERR: 1, SERVFAIL: 2, NXDOMAIN: 3, NOTIMP: 4, REFUSED: 5, BADVERS: 16 } as const;
export const TCP_FRAME = { lengthBytes: 2, maxBytes: 65_535 } as const;
/** The size that avoids IP fragmentation (DNS Flag Day 2020). */
const EDNS_BYTES = 1232;
const CLASSIC_BYTES = 512;
const HEADER_BYTES = 12;
const RESPONSE_FLAG = 0x8000;
const OPCODE_MASK = 0x7800;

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
  authorities?: Answer[];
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

export function readQuery(message: Buffer): Query {
  const header = new ByteReader(message);
  const head = { id: header.u16(), flags: header.u16() };
  const [questions, ...records] = [header.u16(), header.u16(), header.u16(), header.u16()];
  // Answering a response would let two servers be set on each other.
  if (head.flags & RESPONSE_FLAG) throw new PeerFault('a response came where a query was due');
  if (head.flags & OPCODE_MASK) return { ...head, fault: RCODE.NOTIMP };
  const decoded = questions === 1 && records.every((count) => count <= 4) ? tryDecode(message) : undefined;
  const question = decoded?.questions?.[0];
  const options = decoded?.additionals?.filter((record) => record.type === 'OPT') ?? [];
  if (!question || options.length > 1) return { ...head, fault: RCODE.FORMERR };
  // A label with a dot or bad UTF-8 in it would come back as another name.
  const again = packet.encode({ questions: [question] }).subarray(HEADER_BYTES);
  const questionBytes = message.subarray(HEADER_BYTES, HEADER_BYTES + again.length);
  if (!again.subarray(0, -2).equals(questionBytes.subarray(0, -2))) return { ...head, fault: RCODE.FORMERR };
  const query = { ...head, question, questionBytes, edns: options[0] };
  if (query.edns && query.edns.ednsVersion !== 0) return { ...query, fault: RCODE.BADVERS };
  const served = ['IN', 'ANY'].includes(String(question.class)) && !['AXFR', 'IXFR'].includes(question.type);
  return served ? query : { ...query, fault: RCODE.REFUSED };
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

/** A reply that does not fit `maxBytes` keeps the whole records that do, and is marked truncated. */
export function writeReply(query: Query, { rcode, answers = [], authorities = [] }: Reply, maxBytes: number): Buffer {
  const recursion = query.flags & packet.RECURSION_DESIRED ? packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE : 0;
  const authority = rcode === RCODE.NOERROR || rcode === RCODE.NXDOMAIN ? packet.AUTHORITATIVE_ANSWER : 0;
  const flags = (query.flags & (OPCODE_MASK | packet.CHECKING_DISABLED)) | recursion | authority | (rcode & 0xf);
  const bare = {
    type: 'response' as const,
    id: query.id,
    flags,
    questions: query.question ? [query.question] : [],
    additionals: query.edns ? [ednsRecord(rcode, query.edns.flags & packet.DNSSEC_OK)] : [],
  };
  const encode = (fields: Packet): Buffer => {
    const message = packet.encode(fields);
    query.questionBytes?.copy(message, HEADER_BYTES);
    return message;
  };
  const whole = { ...bare, answers, authorities };
  if (packet.encodingLength(whole) <= maxBytes) return encode(whole);
  // The authority section is a courtesy, and losing it is no truncation (RFC 2181, 9).
  let room = maxBytes - packet.encodingLength(bare);
  const fitting = answers.filter((answer) => {
    room -= packet.encodingLength({ answers: [answer] }) - HEADER_BYTES;
    return room >= 0;
  });
  const truncated = fitting.length < answers.length ? packet.TRUNCATED_RESPONSE : 0;
  return encode({ ...bare, flags: flags | truncated, answers: fitting });
}
