// Bencode (BEP 3). A dictionary's keys are bytes, which are held as latin1 text.
import { OverLimit, PeerFault } from './fault.ts';

export const MAX_BENCODE_DEPTH = 32;
export const MAX_BENCODE_BYTES = 8 * 1024 * 1024;
export const MAX_BENCODE_VALUES = 1_000_000;
const MAX_DIGITS = 21;
const [COLON, DICT, END, INTEGER, LIST] = Buffer.from(':deil');

/** An integer that a number cannot hold is a bigint. */
export type Bencoded = Buffer | number | bigint | Bencoded[] | Dict;
/** Text is written as UTF-8, and an undefined entry is left out. */
export type Bencodable = Bencoded | string | readonly Bencodable[] | { [key: string]: Bencodable | undefined };

/** Each getter gives undefined for an entry that is absent or of another type. */
export class Dict extends Map<string, Bencoded> {
  #source: Buffer | undefined;

  /** The bytes that it was read from. An info hash is of those, however their keys were sorted. */
  get source(): Buffer {
    return this.#source ?? bencode(this);
  }

  set source(bytes: Buffer) {
    this.#source = bytes;
  }

  bytes(key: string, length?: number): Buffer | undefined {
    const value = this.get(key);
    return Buffer.isBuffer(value) && value.length === (length ?? value.length) ? value : undefined;
  }

  /** A whole number from 0 up. */
  count(key: string): number | undefined {
    const value = this.get(key);
    return typeof value === 'number' && value >= 0 ? value : undefined;
  }

  list(key: string): Bencoded[] | undefined {
    const value = this.get(key);
    return Array.isArray(value) ? value : undefined;
  }

  dict(key: string): Dict | undefined {
    const value = this.get(key);
    return value instanceof Dict ? value : undefined;
  }
}

export function bencode(whole: Bencodable): Buffer {
  const parts: Buffer[] = [];
  const mark = (text: string): void => void parts.push(Buffer.from(text));
  function put(value: Bencodable): void {
    if (typeof value === 'string') put(Buffer.from(value));
    else if (typeof value !== 'object') mark(`i${BigInt(value)}e`);
    else if (Buffer.isBuffer(value)) parts.push(Buffer.from(`${value.length}:`), value);
    else if (Array.isArray(value)) {
      mark('l');
      for (const item of value) put(item);
      mark('e');
    } else {
      mark('d');
      const entries = value instanceof Dict ? [...value] : Object.entries(value);
      for (const [key, item] of entries.sort(([a], [b]) => (a < b ? -1 : 1))) {
        if (item === undefined) continue;
        put(Buffer.from(key, 'latin1'));
        put(item);
      }
      mark('e');
    }
  }
  put(whole);
  return Buffer.concat(parts);
}

/** The first value, and the bytes after it. */
export function bdecodeFirst(bytes: Buffer): [Bencoded, rest: Buffer] {
  if (bytes.length > MAX_BENCODE_BYTES) throw new OverLimit(`bencode is over ${MAX_BENCODE_BYTES} bytes`);
  let [at, values] = [0, 0];

  function digitsUpTo(end: number | undefined, form: RegExp): string {
    const length = bytes.subarray(at, at + MAX_DIGITS + 1).indexOf(Number(end));
    const digits = bytes.toString('latin1', at, at + Math.max(0, length));
    if (!form.test(digits)) throw new PeerFault(`bencode is malformed at byte ${at}`);
    at += length + 1;
    return digits;
  }

  function string(): Buffer {
    const length = Number(digitsUpTo(COLON, /^(?:0|[1-9]\d*)$/));
    if (length > bytes.length - at) throw new PeerFault('bencode ends in the middle of a string');
    at += length;
    return bytes.subarray(at - length, at);
  }

  function value(depth: number): Bencoded {
    if (++values > MAX_BENCODE_VALUES) throw new OverLimit(`bencode has over ${MAX_BENCODE_VALUES} values`);
    const [start, kind] = [at, bytes[at]];
    if (kind !== INTEGER && kind !== LIST && kind !== DICT) return string();
    at++;
    if (kind === INTEGER) {
      const digits = digitsUpTo(END, /^(?:0|-?[1-9]\d*)$/);
      return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
    }
    if (depth === MAX_BENCODE_DEPTH) throw new OverLimit(`bencode nests over ${MAX_BENCODE_DEPTH} deep`);
    const held = kind === LIST ? ([] as Bencoded[]) : new Dict();
    while (bytes[at] !== END) {
      if (Array.isArray(held)) held.push(value(depth + 1));
      else {
        const key = string().toString('latin1');
        if (held.has(key)) throw new PeerFault('a bencoded dictionary has a key twice');
        held.set(key, value(depth + 1));
      }
    }
    at++;
    if (held instanceof Dict) held.source = bytes.subarray(start, at);
    return held;
  }

  return [value(0), bytes.subarray(at)];
}

/** Every message and file of BitTorrent starts with a dictionary. What follows it is ignored. */
export function bdecodeDict(bytes: Buffer): Dict {
  const [value] = bdecodeFirst(bytes);
  if (!(value instanceof Dict)) throw new PeerFault('a bencoded dictionary was expected');
  return value;
}
