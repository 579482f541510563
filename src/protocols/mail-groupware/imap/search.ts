// The keys of SEARCH (RFC 3501, 6.4.4). Text is compared decoded, and without regard to case.
import { decodeWords, toText } from '../../../stores/mail/encodings.ts';
import { hasFlag, SYSTEM_FLAGS } from '../../../stores/mail/flags.ts';
import { dayOfDate, type Field, fieldValue } from '../../../stores/mail/headers.ts';
import type { Message } from '../../../stores/mail/mailbox.ts';
import { type Part, parseMessage } from '../../../stores/mail/mime.ts';
import { textOf } from '../../../stores/mail/reading.ts';
import type { Selection } from './selection.ts';
import { includes, readRanges, settled } from './sequences.ts';
import { BadSyntax, type Cursor } from './syntax.ts';

const MAX_KEYS = 500;
const MAX_TEXT_LENGTH = 1000;
/** Keys that read whole messages. The runtime's search is linear only for short text. */
const MAX_BODY_KEYS = 32;
const MAX_BODY_TEXT_LENGTH = 250;
const DAY_MS = 86_400_000;
export const CHARSETS = ['UTF-8', 'US-ASCII', 'ISO-8859-1'];

const folded = (text: string): string => text.toLowerCase().normalize();
const headerText = (fields: readonly Field[]): string =>
  fields.map(({ name, value }) => `${name}: ${decodeWords(value)}`).join('\n');

function bodyText(part: Part): string {
  const inner = part.message ? [part.message] : part.children;
  if (inner.length === 0) return part.type === 'text' || part.type === 'message' ? textOf(part) : '';
  return inner.map((child) => `${part.message ? headerText(child.fields) : ''}\n${bodyText(child)}`).join('\n');
}

function allHeaders({ fields, children }: Part): string {
  return [headerText(fields), ...children.map(allHeaders)].join('\n');
}

/** One message, whose text is decoded once however many keys ask. */
export class Candidate {
  readonly number: number;
  readonly message: Message;
  #root: Part | undefined;
  #texts = new Map<string, string[]>();

  constructor(number: number, message: Message) {
    this.number = number;
    this.message = message;
  }

  get root(): Part {
    this.#root ??= parseMessage(this.message.content.raw);
    return this.#root;
  }

  get arrivalDay(): number {
    return Math.floor(this.message.time / DAY_MS);
  }

  get sentDay(): number {
    return dayOfDate(fieldValue(this.root.fields, 'date') ?? '') ?? this.arrivalDay;
  }

  /** `place` is a field's name, or `:header` or `:body`, which no field can be called. */
  holds(place: string, wanted: string): boolean {
    const texts = this.#texts.get(place) ?? this.#read(place).map(folded);
    this.#texts.set(place, texts);
    return texts.some((text) => text.includes(wanted));
  }

  #read(place: string): string[] {
    const { fields } = this.root;
    if (place === ':body') return [bodyText(this.root)];
    if (place === ':header') return [allHeaders(this.root)];
    return fields.filter(({ name }) => name === place).map(({ value }) => decodeWords(value));
  }
}

type Test = (candidate: Candidate) => boolean;

export function readSearch(cursor: Cursor, charset: string, selection: Selection): Test {
  let keysLeft = MAX_KEYS;
  let bodyKeysLeft = MAX_BODY_KEYS;
  const text = (most = MAX_TEXT_LENGTH): string => {
    const wanted = folded(toText(cursor.space().string(), charset));
    if (wanted.length > most) throw new BadSyntax(`The text to find is over ${most} characters`);
    return wanted;
  };
  const flagged =
    (flag: string, wanted: boolean): Test =>
    ({ message }) =>
      hasFlag(message.flags, flag) === wanted;
  const allOf = (tests: Test[]): Test => {
    if (tests.length === 0) throw new BadSyntax('Expected a search key');
    return (candidate) => tests.every((test) => test(candidate));
  };
  const operand = (): Test => {
    cursor.space();
    return key();
  };
  const key = (): Test => {
    if (--keysLeft < 0) throw new BadSyntax(`A search has ${MAX_KEYS} keys at most`);
    if (cursor.sees('(')) return allOf(cursor.list(key));
    if (cursor.match(/(?=[\d*])/y)) {
      const numbers = settled(readRanges(cursor), selection.count);
      return ({ number }) => includes(numbers, number);
    }
    const name = cursor.keyword();
    const flag = SYSTEM_FLAGS.find((known) => known.slice(1).toUpperCase() === name.replace(/^UN/, ''));
    if (flag) return flagged(flag, !name.startsWith('UN'));
    const [, sent, relation] = /^(SENT)?(BEFORE|ON|SINCE)$/.exec(name) ?? [];
    if (relation) {
      const day = cursor.space().day();
      return (candidate) => {
        const its = sent ? candidate.sentDay : candidate.arrivalDay;
        return relation === 'BEFORE' ? its < day : relation === 'ON' ? its === day : its >= day;
      };
    }
    switch (name) {
      case 'ALL':
        return () => true;
      case 'RECENT':
      case 'OLD':
        return ({ message }) => selection.isRecent(message) === (name === 'RECENT');
      case 'NEW':
        return ({ message }) => selection.isRecent(message) && !hasFlag(message.flags, '\\Seen');
      case 'KEYWORD':
      case 'UNKEYWORD':
        return flagged(cursor.space().string(), name === 'KEYWORD');
      case 'LARGER':
      case 'SMALLER': {
        const size = cursor.space().number();
        return ({ message }) => (name === 'LARGER' ? message.size > size : message.size < size);
      }
      case 'UID': {
        const uids = settled(readRanges(cursor.space()), selection.lastUid);
        return ({ message }) => includes(uids, message.uid);
      }
      case 'NOT': {
        const test = operand();
        return (candidate) => !test(candidate);
      }
      case 'OR': {
        const [first, second] = [operand(), operand()];
        return (candidate) => first(candidate) || second(candidate);
      }
      case 'BODY':
      case 'TEXT': {
        if (--bodyKeysLeft < 0) throw new BadSyntax(`A search has ${MAX_BODY_KEYS} BODY and TEXT keys at most`);
        const wanted = text(MAX_BODY_TEXT_LENGTH);
        return (one) => (name === 'TEXT' && one.holds(':header', wanted)) || one.holds(':body', wanted);
      }
      case 'FROM':
      case 'TO':
      case 'CC':
      case 'BCC':
      case 'SUBJECT':
      case 'HEADER': {
        const [field, wanted] = [name === 'HEADER' ? text() : name.toLowerCase(), text()];
        return (candidate) => !field.includes(':') && candidate.holds(field, wanted);
      }
      default:
        throw new BadSyntax(`Unknown search key ${name}`);
    }
  };
  const tests = [key()];
  while (cursor.match(/ +(?=[^ ])/y)) tests.push(key());
  return allOf(tests);
}
