import type { ReadInbox } from '../../../kit/pipelining.ts';
import type { Bytes } from '../../../stores/keys/reply.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { Inbox } from '../../../wire/inbox.ts';

export const MAX_KEY_BYTES = 250;
export const MAX_ITEM_BYTES = 1024 * 1024;
const MAX_LINE_BYTES = 256 * 1024;
export const STORAGE = /^(set|add|replace|append|prepend|cas)$/;
export const RETRIEVAL = /^(gets?|gats?)$/;
export const TOO_LARGE = 'SERVER_ERROR object too large for cache';
const BAD_FORMAT = 'CLIENT_ERROR bad command line format';
const BAD_EXPIRY = 'CLIENT_ERROR invalid exptime argument';
const MAX_REPLY_BYTES = 128 * 1024 * 1024;
const BINARY_REQUEST = 0x80;

export interface Item {
  value: Bytes;
  flags: number;
  cas: bigint | number;
}

/** One command, or one key of a command that reads several. */
export interface Request {
  name: string;
  line: Bytes;
  key?: Bytes;
  /** More keys of the same command follow. */
  more?: boolean;
  value?: Bytes;
  flags?: number;
  /** An expiry, or flush_all's delay. */
  exptime?: number;
  /** What incr adds, or what cas compares. */
  number?: bigint;
  noreply?: boolean;
  /** It is malformed, and this is the reply. */
  problem?: string;
}

export function unsigned(text: Bytes | undefined, bits: bigint): bigint | undefined {
  return text && /^\+?\d{1,20}$/.test(text) && BigInt(text) < 2n ** bits ? BigInt(text) : undefined;
}

function signed(text: Bytes | undefined): number | undefined {
  return text && /^[+-]?\d{1,15}$/.test(text) ? Number(text) : undefined;
}

/** The fewest and the most words after a name, `noreply` included. */
const WORDS = new Map<string, [number, number]>([
  ...['set', 'add', 'replace', 'append', 'prepend'].map((name): [string, [number, number]] => [name, [4, 5]]),
  ['cas', [5, 6]],
  ['delete', [1, 3]],
  ['incr', [2, 3]],
  ['decr', [2, 3]],
  ['touch', [2, 3]],
  ['flush_all', [0, 2]],
  ['verbosity', [1, 2]],
]);

function parseLine(line: Bytes, name: string, args: Bytes[]): Request & { length?: number } {
  const counts = WORDS.get(name);
  if (!counts) return { name, line };
  if (args.length < counts[0] || args.length > counts[1]) return { name, line, problem: 'ERROR' };
  const noreply = args.at(-1) === 'noreply' && (name !== 'delete' || args.length > 1);
  const base = { name, line, noreply };
  const [key = '', second] = args;
  if (name === 'verbosity') return unsigned(key, 32n) === undefined ? { ...base, problem: BAD_FORMAT } : base;
  if (name === 'flush_all') {
    const exptime = args.length > Number(noreply) ? signed(key) : 0;
    return exptime === undefined ? { ...base, problem: BAD_EXPIRY } : { ...base, exptime };
  }
  if (key.length > MAX_KEY_BYTES) return { ...base, problem: BAD_FORMAT };
  if (name === 'delete') {
    const valid = args.length === 1 + Number(noreply) + Number(second === '0');
    return valid ? { ...base, key } : { ...base, problem: `${BAD_FORMAT}.  Usage: delete <key> [noreply]` };
  }
  if (name === 'touch') {
    const exptime = signed(second);
    return exptime === undefined ? { ...base, problem: BAD_EXPIRY } : { ...base, key, exptime };
  }
  if (!STORAGE.test(name)) {
    const number = unsigned(second, 64n);
    if (number === undefined) return { ...base, problem: 'CLIENT_ERROR invalid numeric delta argument' };
    return { ...base, key, number };
  }
  const [flags, exptime, length] = [unsigned(second, 32n), signed(args[2]), unsigned(args[3], 31n)];
  const number = name === 'cas' ? unsigned(args[4], 64n) : 0n;
  if (flags === undefined || exptime === undefined || length === undefined || number === undefined)
    return { ...base, problem: BAD_FORMAT };
  return { ...base, key, flags: Number(flags), exptime, length: Number(length), number };
}

function parseRetrieval(line: Bytes, name: string, args: Bytes[]): Request[] {
  const touches = name[1] === 'a';
  const exptime = touches ? signed(args[0]) : undefined;
  const keys = touches ? args.slice(1) : args;
  if (args.length === 0) return [{ name, line, problem: 'ERROR' }];
  if (touches && exptime === undefined) return [{ name, line, problem: BAD_EXPIRY }];
  if (keys.length === 0) return [{ name, line, problem: 'END' }];
  if (keys.some((key) => key.length > MAX_KEY_BYTES)) return [{ name, line, problem: BAD_FORMAT }];
  const start = touches ? `${name} ${exptime}` : name;
  return keys.map((key, index) => ({ name, line: `${start} ${key}`, key, exptime, more: index < keys.length - 1 }));
}

/** A client spoke the binary protocol. */
export class BinaryRequest extends PeerFault {
  /** The binary protocol's own "not supported", for that request. */
  readonly refusal: Bytes;

  constructor(header: Bytes) {
    super('the binary protocol is not supported');
    const lengths = `\0\0\0\0\0\x83\0\0\0${String.fromCharCode(this.message.length)}`;
    this.refusal = `\x81${header[1]}${lengths}${header.slice(12, 16)}${'\0'.repeat(8)}${this.message}`;
  }
}

export class RequestParser {
  /** The last to be given comes first. */
  #keys: Request[] = [];
  #storing: (Request & { length: number }) | undefined;
  #toSkip = 0;
  #begun = false;

  /** An error ends the reply to a command, so its other keys go unanswered. */
  dropKeys(): void {
    this.#keys = [];
  }

  next(inbox: Inbox): Request | undefined {
    if (this.#keys.length > 0) return this.#keys.pop();
    if (this.#toSkip > 0) this.#toSkip = inbox.skip(this.#toSkip);
    if (this.#storing) return this.#withData(inbox, this.#storing);
    if (!this.#begun && inbox.peek() === BINARY_REQUEST) {
      const header = inbox.exactly(24);
      if (header) throw new BinaryRequest(header);
      return undefined;
    }
    const line = inbox.line(MAX_LINE_BYTES, 'line too long');
    if (line === undefined) return undefined;
    this.#begun = true;
    const [name = '', ...args] = line.split(' ').filter(Boolean);
    // A web page can make a browser send HTTP here, and its body must not be run.
    if (name === 'POST' || name === 'Host:') throw new PeerFault('this is not an HTTP server');
    if (RETRIEVAL.test(name)) {
      this.#keys = parseRetrieval(line, name, args).reverse();
      return this.#keys.pop();
    }
    const request = parseLine(line, name, args);
    const { length } = request;
    if (length === undefined) return request;
    if (length <= MAX_ITEM_BYTES) return this.#withData(inbox, { ...request, length });
    this.#toSkip = length + 2;
    return { ...request, problem: TOO_LARGE };
  }

  #withData(inbox: Inbox, request: Request & { length: number }): Request | undefined {
    const data = inbox.exactly(request.length + 2);
    this.#storing = data === undefined ? request : undefined;
    if (data === undefined) return undefined;
    if (data.endsWith('\r\n')) request.value = data.slice(0, -2);
    else request.problem = 'CLIENT_ERROR bad data chunk';
    return request;
  }
}

export function encodeItem(key: Bytes, { value, flags, cas }: Item, withCas: boolean): Bytes {
  return `VALUE ${key} ${flags} ${value.length}${withCas ? ` ${cas}` : ''}\r\n${value}\r\n`;
}

export function isError(line: Bytes): boolean {
  return /^(ERROR|CLIENT_ERROR|SERVER_ERROR)\b/.test(line);
}

export interface Reply {
  items: { key: Bytes; value: Bytes; flags: number; cas?: string }[];
  /** The lines of a listing, such as that of stats. */
  listed: Bytes[];
  last: Bytes;
}

export async function readReply(read: ReadInbox): Promise<Reply> {
  const reply: Reply = { items: [], listed: [], last: '' };
  for (let bytes = 0; ; ) {
    const line = await read((inbox) => inbox.line(MAX_LINE_BYTES, `a line is over ${MAX_LINE_BYTES} bytes`));
    const [, key, flags, length = 0, cas] = /^VALUE ([^ ]+) (\d+) (\d+)(?: (\d+))?$/.exec(line) ?? [];
    bytes += line.length + Number(length) + 64;
    if (bytes > MAX_REPLY_BYTES) throw new OverLimit(`a reply is over ${MAX_REPLY_BYTES} bytes`);
    if (key) reply.items.push({ key, flags: Number(flags), cas, value: await read((at) => at.block(Number(length))) });
    else if (/^(STAT|ITEM|PREFIX) /.test(line)) reply.listed.push(line);
    else return { ...reply, last: line };
  }
}
