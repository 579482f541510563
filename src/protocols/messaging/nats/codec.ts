// Operations as both roles read and write them.
import { type Fields, isFields, tryJson } from '../../../base/json.ts';
import { type Bytes, toText } from '../../../stores/keys/reply.ts';
import type { Post } from '../../../stores/topics/subjects.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { Inbox } from '../../../wire/inbox.ts';

export const HEADER_LINE = 'NATS/1.0';
export const NO_RESPONDERS = `${HEADER_LINE} 503\r\n\r\n`;
/** The faults' messages are the protocol's own, since clients act on them. */
export const PARSER_ERROR = 'Parser Error';

export interface Operation {
  /** In upper case. */
  name: string;
  /** All of the line after the name. */
  rest: Bytes;
  post?: Post;
  /** Of the subscription that a delivered message is for. */
  sid?: Bytes;
}

/** How the operations with a body differ. */
const BODIES = new Map([
  ['PUB', { hasSid: false, hasHeaders: false }],
  ['HPUB', { hasSid: false, hasHeaders: true }],
  ['MSG', { hasSid: true, hasHeaders: false }],
  ['HMSG', { hasSid: true, hasHeaders: true }],
]);

export function wordsIn(rest: Bytes): Bytes[] {
  return rest.split(/[ \t\r]+/).filter(Boolean);
}

export function countIn(word: Bytes | undefined): number {
  if (!/^\d{1,15}$/.test(word ?? '')) throw new PeerFault(PARSER_ERROR);
  return Number(word);
}

export function objectIn(rest: Bytes): Fields {
  const value = tryJson(toText(rest));
  if (!isFields(value)) throw new PeerFault(PARSER_ERROR);
  return value;
}

export class Parser {
  #maxLineBytes: number;
  #maxBodyBytes: number;
  /** An operation whose body has yet to arrive. */
  #open: { operation: Operation; post: Post; headerBytes: number; allBytes: number } | undefined;

  constructor(maxLineBytes: number, maxBodyBytes: number) {
    this.#maxLineBytes = maxLineBytes;
    this.#maxBodyBytes = maxBodyBytes;
  }

  /** The next whole operation, if it has arrived. `vet` sees its name before any body is kept. */
  next(inbox: Inbox, vet?: (name: string) => void): Operation | undefined {
    while (!this.#open) {
      const line = inbox.line(this.#maxLineBytes, 'Maximum Control Line Exceeded');
      if (line === undefined) return undefined;
      if (line === '') continue;
      const end = line.search(/[ \t{]|$/);
      const operation = { name: line.slice(0, end).toUpperCase(), rest: line.slice(end) };
      vet?.(operation.name);
      const form = BODIES.get(operation.name);
      if (!form) return operation;
      this.#expectBody(operation, form.hasSid, form.hasHeaders);
    }
    const { operation, post, headerBytes, allBytes } = this.#open;
    const body = inbox.block(allBytes);
    if (body === undefined) return undefined;
    this.#open = undefined;
    post.headers = body.slice(0, headerBytes);
    post.payload = body.slice(headerBytes);
    operation.post = post;
    return operation;
  }

  #expectBody(operation: Operation, hasSid: boolean, hasHeaders: boolean): void {
    const words = wordsIn(operation.rest);
    const allBytes = countIn(words.pop());
    const headerBytes = hasHeaders ? countIn(words.pop()) : 0;
    const subject = words.shift();
    if (hasSid) operation.sid = words.shift();
    if (subject === undefined || words.length > 1 || headerBytes > allBytes) throw new PeerFault(PARSER_ERROR);
    if (allBytes > this.#maxBodyBytes) throw new OverLimit('Maximum Payload Violation');
    this.#open = { operation, post: { subject, replyTo: words[0], headers: '', payload: '' }, headerBytes, allBytes };
  }
}

/** With a `sid` it is a delivery, and otherwise a publication. */
export function encodePost({ subject, replyTo, headers, payload }: Post, sid?: Bytes): Bytes {
  const head = `${sid === undefined ? `PUB ${subject}` : `MSG ${subject} ${sid}`}${replyTo ? ` ${replyTo}` : ''}`;
  if (headers === '') return `${head} ${payload.length}\r\n${payload}\r\n`;
  return `H${head} ${headers.length} ${headers.length + payload.length}\r\n${headers}${payload}\r\n`;
}
