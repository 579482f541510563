// DNS messages as multicast DNS uses them (RFC 6762, 18).
import packet, { type Answer } from 'dns-packet';
import { tryDecode } from '../../../kit/dns/messages.ts';
import { fromWire } from '../../../kit/dns/records.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { PeerFault } from '../../../wire/fault.ts';

export const GROUP = { host: '224.0.0.251', port: 5353 };
/** Other programs on this machine share the port, and must hear us too. */
export const MEMBERSHIP = { groups: [GROUP.host], ttl: 255, hearsItself: true };
export const PACKET_BYTES = 1472;
export const RESPONSE = 0x8000 | packet.AUTHORITATIVE_ANSWER;
const MAX_MESSAGE_BYTES = 9000;
const HEADER_BYTES = 12;
const OPCODE_AND_RCODE = 0x780f;
const CLASSIC_BYTES = 512;
/** dns-packet reads the bit that asks for a unicast reply as a part of the class. */
const UNICAST_CLASSES = ['UNKNOWN_32769', 'UNKNOWN_33023'];

/** With `flush` it is the only set of its name and type, and else many hosts may have such records. */
export type Rr = { name: string; type: string; ttl: number; flush?: boolean; data: unknown };

export interface Question {
  name: string;
  type: string;
  wantsUnicast?: boolean;
}

export interface Message {
  id: number;
  flags: number;
  questions: readonly Question[];
  answers: readonly Rr[];
  authorities: readonly Rr[];
  additionals: readonly Rr[];
}

/** Only ASCII letters have case here (RFC 6762, 16). */
export function fold(name: string): string {
  return name.replace(/\.$/, '').replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Whether a name can be written, and reads back the same. */
export function isSound(name: string): boolean {
  const fits = (label: string): boolean => label !== '' && Buffer.byteLength(label) < 64;
  return (
    Buffer.byteLength(name) < 254 && !/[\p{Cc}\p{Cs}\u2028\u2029\ufffd]/u.test(name) && name.split('.').every(fits)
  );
}

/** Two records are the same one when this is. */
export function identityOf(record: Rr): string {
  const { name, type, data } = record;
  const value =
    type === 'TXT'
      ? (data as Buffer[]).map((part) => part.toString('hex')).join()
      : fold(fromWire(record as Answer).value);
  return JSON.stringify([fold(name), type, value]);
}

export function bytesOf(record: Rr): Buffer {
  return packet.encode({ answers: [record as Answer] }).subarray(HEADER_BYTES);
}

/** Undefined for a message that is to be passed over. `maxBytes` is what a plain DNS client can take in reply. */
export function readMessage(data: Buffer): (Message & { isResponse: boolean; maxBytes: number }) | undefined {
  const decoded = data.length <= MAX_MESSAGE_BYTES ? tryDecode(data) : undefined;
  if (!decoded) throw new PeerFault('a datagram is no DNS message of up to 9,000 bytes');
  const { id = 0, flags = 0, questions = [], answers = [], authorities = [], additionals = [] } = decoded;
  if (flags & OPCODE_AND_RCODE) return undefined;
  const records = (all: Answer[]): Rr[] => all.filter((one) => one.type !== 'OPT' && one.class === 'IN') as Rr[];
  const offered = additionals.find((one) => one.type === 'OPT')?.udpPayloadSize ?? 0;
  return {
    id,
    flags,
    isResponse: decoded.type === 'response',
    maxBytes: Math.min(Math.max(offered, CLASSIC_BYTES), PACKET_BYTES),
    questions: questions
      .filter((one) => ['IN', 'ANY', ...UNICAST_CLASSES].includes(String(one.class)) && isSound(one.name))
      .map((one) => ({ name: one.name, type: one.type, wantsUnicast: UNICAST_CLASSES.includes(String(one.class)) })),
    answers: records(answers),
    authorities: records(authorities),
    additionals: records(additionals),
  };
}

export function writeMessage({
  id = 0,
  flags = 0,
  questions = [],
  answers = [],
  authorities = [],
  additionals = [],
}: Partial<Message>): Buffer {
  const out = new ByteWriter().u16(id).u16(flags);
  for (const { length } of [questions, answers, authorities, additionals]) out.u16(length);
  for (const { name, type, wantsUnicast } of questions) {
    const question = packet.encode({ questions: [{ name, type } as packet.Question] }).subarray(HEADER_BYTES);
    out.bytes(question.subarray(0, -2)).u16(wantsUnicast ? 0x8001 : 1);
  }
  for (const record of [...answers, ...authorities, ...additionals]) out.bytes(bytesOf(record));
  return out.done();
}

/** The first records that fit in `room` bytes. */
export function fitting(records: readonly Rr[], room: number): Rr[] {
  let left = room;
  const end = records.findIndex((record) => {
    left -= bytesOf(record).length;
    return left < 0;
  });
  return records.slice(0, end < 0 ? undefined : end);
}

/** As many responses as the answers need. A record that is too large for a packet goes alone (RFC 6762, 17). */
export function writeResponses(
  answers: readonly Rr[],
  additionalsFor: (answers: readonly Rr[]) => Rr[] = () => [],
): Buffer[] {
  const messages: Buffer[] = [];
  for (const left = [...answers]; left.length > 0; ) {
    const part = { flags: RESPONSE, answers: left.splice(0, fitting(left, PACKET_BYTES - HEADER_BYTES).length || 1) };
    const additionals = fitting(additionalsFor(part.answers), PACKET_BYTES - writeMessage(part).length);
    messages.push(writeMessage({ ...part, additionals }));
  }
  return messages;
}
