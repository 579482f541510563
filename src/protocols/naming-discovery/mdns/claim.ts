// A name that only one host may have, and the probing that wins it (RFC 6762, 8 and 9).
import { randomInt } from 'node:crypto';
import { bytesOf, fold, identityOf, type Message, type Rr, writeMessage } from './messages.ts';

const PROBES = 3;
const PROBE_MS = 250;
const DEFER_MS = 1000;
const [MAX_QUICK_TRIES, SLOW_MS] = [15, 5000];
const MAX_LABEL_BYTES = 63;

export interface Arena {
  /** Undefined where there is no link, and so nobody to ask. */
  multicast: ((data: Buffer) => void) | undefined;
  /** A name is won, or is in doubt again. */
  changed(isInDoubt: boolean): void;
  warn(message: string): void;
}

/** The records' types and data, in the order and the form in which they are compared (8.2). */
function standingOf(records: readonly Rr[]): Buffer {
  const parts = records.map((record) => bytesOf({ ...record, name: '.' }));
  return Buffer.concat(
    parts.map((bytes) => Buffer.concat([bytes.subarray(1, 3), bytes.subarray(11)])).sort(Buffer.compare),
  );
}

export class Claim {
  /** The records that go with a name. */
  recordsFor: (name: string) => Rr[] = () => [];
  isWon: boolean;
  #wanted: string;
  #arena: Arena;
  #number = 1;
  #conflicts = 0;
  #sent = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(wanted: string, arena: Arena) {
    this.#wanted = wanted;
    this.#arena = arena;
    this.isWon = !arena.multicast;
    if (!this.isWon) this.#probeIn(randomInt(PROBE_MS));
  }

  /** The wanted name, with a number once others have turned out to have it. */
  get name(): string {
    if (this.#number === 1) return this.#wanted;
    const [first = '', ...domain] = this.#wanted.split('.');
    const ending = /^_(?:tcp|udp)$/.test(String(domain[1])) ? ` (${this.#number})` : `-${this.#number}`;
    const letters = [...first];
    while (Buffer.byteLength(letters.join('') + ending) > MAX_LABEL_BYTES) letters.pop();
    return [letters.join('') + ending, ...domain].join('.');
  }

  get records(): Rr[] {
    return this.recordsFor(this.name);
  }

  /** `theirs` are the records of a response that have this name. */
  hearResponse(theirs: readonly Rr[]): void {
    const { records, name, isWon } = this;
    const ours = new Set(records.map(identityOf));
    const isRival = (one: Rr): boolean =>
      one.ttl > 0 &&
      one.type !== 'NSEC' &&
      !ours.has(identityOf(one)) &&
      (!isWon || records.some(({ type }) => type === one.type));
    // What comes before the first probe may be a stale answer to someone else (8.1).
    if ((!isWon && this.#sent === 0) || !theirs.some(isRival)) return;
    if (!isWon) this.#number++;
    if (!isWon) this.#arena.warn(`another host has the name ${name}, so it tries ${this.name}`);
    this.isWon = false;
    this.#probeIn(++this.#conflicts > MAX_QUICK_TRIES ? SLOW_MS : randomInt(PROBE_MS));
    this.#arena.changed(true);
  }

  /** Of two hosts that probe at once, the one with the lesser records waits. */
  hearProbe({ authorities }: Message): void {
    const name = fold(this.name);
    const theirs = authorities.filter(
      (one) => fold(one.name) === name && ['A', 'AAAA', 'SRV', 'TXT'].includes(one.type),
    );
    if (!this.isWon && theirs.length > 0 && standingOf(this.records).compare(standingOf(theirs)) < 0)
      this.#probeIn(DEFER_MS);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #probeIn(ms: number, sent = 0): void {
    this.stop();
    this.#sent = sent;
    this.#timer = setTimeout(() => this.#probe(), ms);
  }

  /** It asks for no unicast reply, which another program on this machine's port might get (15.1). */
  #probe(): void {
    this.isWon = this.#sent === PROBES;
    if (this.isWon) {
      this.#conflicts = 0;
      this.#arena.changed(false);
      return;
    }
    const authorities = this.records.map((record) => ({ ...record, flush: false }));
    this.#arena.multicast?.(writeMessage({ questions: [{ name: this.name, type: 'ANY' }], authorities }));
    this.#probeIn(PROBE_MS, this.#sent + 1);
  }
}
