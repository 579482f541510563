import type { ReadInbox } from '../../../kit/pipelining.ts';
import { splitLine } from '../../../stores/keys/command-line.ts';
import { MAX_STRING_BYTES } from '../../../stores/keys/keyspace.ts';
import { formatDouble } from '../../../stores/keys/numbers.ts';
import { type Bytes, double, failure, NO_ARRAY, type Reply, status } from '../../../stores/keys/reply.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { Inbox } from '../../../wire/inbox.ts';

export type Version = 2 | 3;

export const MAX_DEPTH = 32;
const MAX_LINE_BYTES = 64 * 1024;
const MAX_REPLY_BYTES = 128 * 1024 * 1024;
const MAX_REPLY_ITEMS = 4 * 1024 * 1024;
const LIMITS = { words: 1024 * 1024, wordBytes: MAX_STRING_BYTES, bytes: 2 * MAX_STRING_BYTES };
const LIMITS_BEFORE_LOGIN = { words: 10, wordBytes: 16_384, bytes: Infinity };
const MARKS = { map: '%', set: '~', push: '>' };
const STAR = 0x2a;

/** The number in a header such as `$5`, or NaN. */
function lengthIn(header: string): number {
  const negative = header[1] === '-';
  let value = header.length > (negative ? 2 : 1) ? 0 : Number.NaN;
  for (let at = negative ? 2 : 1; at < header.length; at++) {
    const digit = header.charCodeAt(at) - 0x30;
    value = digit >= 0 && digit <= 9 ? value * 10 + digit : Number.NaN;
  }
  return negative ? -value : value;
}

/** Reads commands, as arrays or as typed lines. Its errors are in Redis's words, since the peer is told them. */
export class CommandParser {
  #words: Bytes[] = [];
  #count = 0;
  #length = -1;
  #bytes = 0;

  next(inbox: Inbox, trusted: boolean): Bytes[] | undefined {
    const limits = trusted ? LIMITS : LIMITS_BEFORE_LOGIN;
    while (this.#count <= 0) {
      const inline = inbox.peek() !== STAR;
      const line = inbox.line(MAX_LINE_BYTES, inline ? 'too big inline request' : 'too big mbulk count string');
      if (line === undefined) return undefined;
      if (inline) {
        const words = splitLine(line);
        if (!words) throw new PeerFault('unbalanced quotes in request');
        if (words.length > 0) return words;
        continue;
      }
      this.#count = lengthIn(line);
      if (Number.isNaN(this.#count)) throw new PeerFault('invalid multibulk length');
      if (this.#count > limits.words)
        throw new OverLimit(`${trusted ? 'invalid' : 'unauthenticated'} multibulk length`);
    }
    while (this.#words.length < this.#count) {
      if (this.#length < 0) {
        const line = inbox.line(MAX_LINE_BYTES, 'too big bulk count string');
        if (line === undefined) return undefined;
        if (line[0] !== '$') throw new PeerFault(`expected '$', got '${line[0] ?? ' '}'`);
        this.#length = lengthIn(line);
        this.#bytes += this.#length;
        if (!(this.#length >= 0)) throw new PeerFault('invalid bulk length');
        if (this.#length > limits.wordBytes || this.#bytes > limits.bytes)
          throw new OverLimit(`${trusted ? 'invalid' : 'unauthenticated'} bulk length`);
      }
      const word = inbox.block(this.#length);
      if (word === undefined) return undefined;
      this.#words.push(word);
      this.#length = -1;
    }
    const words = this.#words;
    this.#words = [];
    this.#count = this.#bytes = 0;
    return words;
  }
}

const bulk = (text: Bytes, mark = '$'): Bytes => `${mark}${text.length}\r\n${text}\r\n`;

function encodeAll(header: string, items: Reply[], version: Version): Bytes {
  let text = header;
  for (const item of items) {
    text += encodeOne(item, version);
    if (text.length > MAX_REPLY_BYTES) throw new OverLimit(`the reply is over ${MAX_REPLY_BYTES} bytes`);
  }
  return text;
}

function encodeOne(reply: Reply, version: Version): Bytes {
  const modern = version === 3;
  if (typeof reply === 'string') return bulk(reply);
  if (reply === null) return modern ? '_\r\n' : '$-1\r\n';
  if (typeof reply === 'boolean') return modern ? `#${reply ? 't' : 'f'}\r\n` : `:${Number(reply)}\r\n`;
  if (typeof reply !== 'object') return `:${reply}\r\n`;
  if (Array.isArray(reply)) return encodeAll(`*${reply.length}\r\n`, reply, version);
  switch (reply.kind) {
    case 'status':
    case 'error':
      return `${reply.kind === 'error' ? '-' : '+'}${reply.text.replace(/[\r\n]/g, ' ')}\r\n`;
    case 'verbatim':
      return modern ? bulk(`txt:${reply.text}`, '=') : bulk(reply.text);
    case 'double':
      return modern ? `,${formatDouble(reply.value)}\r\n` : bulk(formatDouble(reply.value));
    case 'no array':
      return modern ? '_\r\n' : '*-1\r\n';
    case 'several':
      return encodeAll('', reply.items, version);
  }
  const { kind, items } = reply;
  if (!modern) return encodeOne(items, version);
  if (kind !== 'pairs')
    return encodeAll(`${MARKS[kind]}${items.length / (kind === 'map' ? 2 : 1)}\r\n`, items, version);
  return encodeOne(
    Array.from({ length: items.length / 2 }, (_, index) => items.slice(index * 2, index * 2 + 2)),
    version,
  );
}

export function encode(reply: Reply, version: Version): Bytes {
  try {
    return encodeOne(reply, version);
  } catch (error) {
    if (!(error instanceof OverLimit)) throw error;
    return encodeOne(failure(`ERR ${error.message}`), version);
  }
}

function scalarIn(mark: string | undefined, text: string): Reply {
  if (mark === '+') return status(text);
  if (mark === '-') return failure(text);
  if (mark === '_') return null;
  if (mark === '#') return text === 't';
  if (mark === ',') return double(Number(text.replace('inf', 'Infinity')));
  if ((mark !== ':' && mark !== '(') || !/^[+-]?\d{1,4096}$/.test(text)) throw new PeerFault('the reply is not RESP');
  return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
}

/** Reads one reply of either version. */
export async function readReply(
  read: ReadInbox,
  left = { bytes: MAX_REPLY_BYTES, items: MAX_REPLY_ITEMS },
  depth = 0,
): Promise<Reply> {
  if (depth > MAX_DEPTH) throw new OverLimit(`a reply is nested over ${MAX_DEPTH} deep`);
  const line = await read((inbox) => inbox.line(MAX_LINE_BYTES, `a line is over ${MAX_LINE_BYTES} bytes`));
  const mark = line[0] ?? ' ';
  const sized = '$=!'.includes(mark);
  const counted = '*~>%|'.includes(mark);
  const length = sized || counted ? lengthIn(line) * ('%|'.includes(mark) ? 2 : 1) : 0;
  if (length === -1) return sized ? null : NO_ARRAY;
  if (!(length >= 0)) throw new PeerFault('the reply is not RESP');
  left.bytes -= line.length + (sized ? length : 0);
  left.items -= counted ? length : 0;
  if (left.bytes < 0 || left.items < 0)
    throw new OverLimit(`a reply is over ${MAX_REPLY_BYTES} bytes or ${MAX_REPLY_ITEMS} items`);
  if (sized) {
    const text = await read((inbox) => inbox.block(length));
    return mark === '$' ? text : mark === '!' ? failure(text) : { kind: 'verbatim', text: text.slice(4) };
  }
  if (!counted) return scalarIn(mark, line.slice(1));
  const items: Reply[] = [];
  while (items.length < length) items.push(await readReply(read, left, depth + 1));
  // Attributes come before the reply that they describe.
  if (mark === '|') return readReply(read, left, depth + 1);
  return mark === '*' ? items : { kind: mark === '%' ? 'map' : mark === '~' ? 'set' : 'push', items };
}
