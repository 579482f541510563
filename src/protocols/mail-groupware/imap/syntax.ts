// IMAP's grammar (RFC 3501, 9), read from a whole command or response that has its literals in place.
import { type Bytes, replaced, toText } from '../../../stores/mail/encodings.ts';
import { dayNumber, MONTHS } from '../../../stores/mail/headers.ts';
import { PeerFault } from '../../../wire/fault.ts';

const MAX_DEPTH = 100;
const MAX_QUOTED_LENGTH = 1000;
export const MAX_NUMBER = 0xffff_ffff;

export class BadSyntax extends PeerFault {}

/** An atom, a number or a string, NIL, or a list. */
export type Value = Bytes | null | Value[];

export class Cursor {
  #text: Bytes;
  #at = 0;

  constructor(text: Bytes) {
    this.#text = text;
  }

  get isAtEnd(): boolean {
    return this.#at >= this.#text.length;
  }

  /** `pattern` must be sticky. */
  match(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#text) ?? undefined;
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  need(pattern: RegExp, what: string): RegExpExecArray {
    const found = this.match(pattern);
    if (!found) throw new BadSyntax(`Expected ${what}`);
    return found;
  }

  sees(text: string): boolean {
    return this.#text.startsWith(text, this.#at);
  }

  takes(text: string): boolean {
    const isThere = this.sees(text);
    if (isThere) this.#at += text.length;
    return isThere;
  }

  space(): this {
    this.need(/ +/y, 'another argument');
    return this;
  }

  end(): void {
    this.need(/ *$/y, 'the end of the command');
  }

  /** An atom, in upper case. */
  keyword(): string {
    return this.need(/[A-Za-z][\w.-]{0,63}/y, 'a keyword')[0].toUpperCase();
  }

  number(): number {
    const number = Number(this.need(/\d{1,10}/y, 'a number')[0]);
    if (number > MAX_NUMBER) throw new BadSyntax('A number is too large');
    return number;
  }

  /** An atom, a quoted string or a literal. */
  string(): Bytes {
    if (this.takes('"')) {
      const pieces: Bytes[] = [];
      while (!this.takes('"'))
        pieces.push(this.match(/[^"\\\r\n]+/y)?.[0] ?? String(this.need(/\\(.)/y, 'a closing quote')[1]));
      return pieces.join('');
    }
    const literal = this.match(/~?\{(\d{1,10})\+?\}\r\n/y);
    if (!literal) return this.need(/[!#-'*-z|-~\x80-\xff]+/y, 'a string')[0];
    const start = this.#at;
    this.#at += Number(literal[1]);
    if (this.#at > this.#text.length) throw new BadSyntax('A literal is cut short');
    return this.#text.slice(start, this.#at);
  }

  text(): string {
    return toText(this.string());
  }

  /** Items in parentheses. */
  list<T>(item: () => T): T[] {
    this.need(/\( */y, 'a list');
    const items: T[] = [];
    while (!this.match(/ *\)/y)) {
      // The parts of a multipart and the addresses of an envelope have no space between them.
      if (items.length > 0 && !this.sees('(')) this.need(/ +/y, 'a closing parenthesis');
      items.push(item());
    }
    return items;
  }

  /** Whatever a response has next. A name such as BODY[HEADER.FIELDS (TO)]<0> is one atom. */
  value(depth = 0): Value {
    if (depth > MAX_DEPTH) throw new BadSyntax(`Lists nest over ${MAX_DEPTH} deep`);
    if (this.sees('(')) return this.list(() => this.value(depth + 1));
    if (this.match(/NIL(?![^ )])/iy)) return null;
    return this.match(/[A-Z.]{1,20}\[[^\]]{0,1000}\](?:<\d+>)?/iy)?.[0] ?? this.string();
  }

  /** Such as 1-Feb-2024, in days since 1970. */
  day(): number {
    const [, day, month = '', year] = /^ ?(\d{1,2})-([a-z]{3})-(\d{4})$/i.exec(this.string()) ?? [];
    const days = dayNumber(Number(day), month, Number(year));
    if (days === undefined) throw new BadSyntax('Expected a date such as 1-Feb-2024');
    return days;
  }

  /** Such as "01-Feb-2024 10:00:00 +0100", in milliseconds since 1970. */
  time(): number {
    const form = /^ ?(\d{1,2})-([a-z]{3})-([1-8]\d{3}) ([01]\d|2[0-3]):([0-5]\d):([0-6]\d) ([+-])(\d\d)([0-5]\d)$/i;
    const [, day, month = '', year, hours, minutes, seconds, sign, zoneHours, zoneMinutes] =
      form.exec(this.string()) ?? [];
    const days = dayNumber(Number(day), month, Number(year));
    if (days === undefined) throw new BadSyntax('Expected a time such as "01-Feb-2024 10:00:00 +0000"');
    const offset = (Number(zoneHours) * 60 + Number(zoneMinutes)) * (sign === '-' ? -1 : 1);
    return (((days * 24 + Number(hours)) * 60 + Number(minutes) - offset) * 60 + Number(seconds)) * 1000;
  }
}

/** The literal that a line announces, if any. */
export function literalAfter(line: Bytes): { length: number; waits: boolean } | undefined {
  const [, digits, plus] = /\{(\d{1,10})(\+?)\}$/.exec(line.slice(-16)) ?? [];
  return digits ? { length: Number(digits), waits: !plus } : undefined;
}

/** No literal may hold NUL, so it becomes 0x80, which keeps every size true. */
export function literal(bytes: Bytes): Bytes {
  return `{${bytes.length}}\r\n${replaced(bytes, '\0', '\x80')}`;
}

export function isQuotable(bytes: Bytes): boolean {
  return bytes.length <= MAX_QUOTED_LENGTH && !/[^ -~]/.test(bytes);
}

export function nstring(bytes: Bytes | undefined): Bytes {
  if (bytes === undefined) return 'NIL';
  return isQuotable(bytes) ? `"${bytes.replace(/["\\]/g, '\\$&')}"` : literal(bytes);
}

export function formatTime(time: number): string {
  const date = new Date(time);
  const iso = date.toISOString();
  return `"${iso.slice(8, 10)}-${MONTHS[date.getUTCMonth()]}-${iso.slice(0, 4)} ${iso.slice(11, 19)} +0000"`;
}
