// Messages on a stream: behind their length, or ended by a line feed (RFC 6587, 3.4).
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { StreamReader } from '../../../wire/stream-reader.ts';

export const MAX_MESSAGE_BYTES = 65_535;
export const FRAMINGS = ['octet_counting', 'newline'] as const;
export type Framing = (typeof FRAMINGS)[number];

const COUNT = /^([1-9]\d{0,9}) (?=<)/;
const TOO_LONG = `a message is over ${MAX_MESSAGE_BYTES} bytes`;
const [NUL, LF, CR] = [0x00, 0x0a, 0x0d];

export function frame(message: Buffer, framing: Framing): Buffer {
  if (framing === 'octet_counting') return Buffer.concat([Buffer.from(`${message.length} `), message]);
  // The escapes are rsyslog's.
  return Buffer.from(`${message.toString('latin1').replaceAll('\n', '#012').replaceAll('\0', '#000')}\n`, 'latin1');
}

/** Without the line end or the NUL that many senders add. */
export function trimmed(message: Buffer): Buffer {
  return message.subarray(0, message.findLastIndex((byte) => byte !== NUL && byte !== LF && byte !== CR) + 1);
}

/** Where the first message starts and ends, and where the next starts. Undefined while more is needed. */
function firstIn(bytes: Buffer, isLast: boolean): [start: number, end: number, next: number] | undefined {
  const [prefix, digits] = COUNT.exec(bytes.toString('latin1', 0, 12)) ?? [];
  if (prefix) {
    if (Number(digits) > MAX_MESSAGE_BYTES) throw new OverLimit(TOO_LONG);
    const end = prefix.length + Number(digits);
    if (end > bytes.length && isLast) throw new PeerFault('the input ends in the middle of a message');
    return end > bytes.length ? undefined : [prefix.length, end, end];
  }
  const feed = bytes.indexOf(LF);
  // Python's SysLogHandler ends a message with a NUL.
  const nul = bytes.subarray(0, feed < 0 ? undefined : feed).indexOf(NUL);
  const end = nul >= 0 ? nul : feed;
  if ((end < 0 ? bytes.length : end) > MAX_MESSAGE_BYTES) throw new OverLimit(TOO_LONG);
  if (end >= 0) return [0, end, end + 1];
  return isLast && bytes.length > 0 ? [0, bytes.length, bytes.length] : undefined;
}

/** Each message may be framed either way. */
export async function* messagesOn(stream: StreamReader): AsyncGenerator<Buffer> {
  let pending: Buffer = Buffer.alloc(0);
  for (let isLast = false; !isLast; ) {
    const chunk = await stream.read();
    if (chunk) pending = Buffer.concat([pending, chunk]);
    isLast = !chunk;
    for (let found = firstIn(pending, isLast); found; found = firstIn(pending, isLast)) {
      yield pending.subarray(found[0], found[1]);
      pending = pending.subarray(found[2]);
    }
  }
}
