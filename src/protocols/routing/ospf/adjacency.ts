// One neighbour, and the exchange of databases with it (RFC 2328 section 10).
import { randomInt } from 'node:crypto';
import { MAX_RECORDS } from '../../../kit/routing/link-state.ts';
import { ipv4Number } from '../../../wire/addresses.ts';
import type { Voter } from './election.ts';
import { ageOf, compare, headerNow, type Identity, keyOf, type Lsa, MAX_AGE } from './lsas.ts';
import {
  type Description,
  description,
  EXTERNAL_ROUTING,
  LSA_HEADER_BYTES,
  type LsaHeader,
  NOBODY,
  requests,
} from './packets.ts';
import type { Segment } from './segment.ts';

export type State = 'init' | 'two-way' | 'exstart' | 'exchange' | 'loading' | 'full';

const REQUEST_BYTES = 12;
/** How many packets go at a time, which a receiver's usual buffer holds. */
export const MAX_BURST = 64;

export class Adjacency implements Voter {
  readonly routerId: string;
  readonly address: string;
  priority = 0;
  designated = NOBODY;
  backup = NOBODY;
  state: State = 'init';
  heardAt = 0;
  /** The LSAs that it has newer instances of. */
  readonly wanted = new Map<string, LsaHeader>();
  readonly unacknowledged = new Map<string, { lsa: Lsa; sentAt: number }>();
  #segment: Segment;
  #database: ReadonlyMap<string, Lsa>;
  #changed: (from: State, reason: string) => void;
  #weLead = true;
  #sequence = randomInt(2 ** 31);
  #undescribed: string[] = [];
  #sent: Description | undefined;
  #lastHeard: string | undefined;
  #describedAt = 0;
  #asked: string[] = [];
  #askedAt = 0;

  constructor(
    { routerId, address }: Pick<Voter, 'routerId' | 'address'>,
    segment: Segment,
    database: ReadonlyMap<string, Lsa>,
    changed: (from: State, reason: string) => void,
  ) {
    this.routerId = routerId;
    this.address = address;
    this.#segment = segment;
    this.#database = database;
    this.#changed = changed;
  }

  get isSynchronising(): boolean {
    return this.state === 'exchange' || this.state === 'loading';
  }

  get floods(): boolean {
    return this.isSynchronising || this.state === 'full';
  }

  /** Goes back to a state before the exchange. */
  reset(state: 'init' | 'two-way' | 'exstart', reason: string): void {
    this.wanted.clear();
    this.unacknowledged.clear();
    [this.#undescribed, this.#asked, this.#lastHeard] = [[], [], undefined];
    this.#enter(state, reason);
    if (state !== 'exstart') return;
    this.#weLead = true;
    this.#sequence = (this.#sequence + 1) >>> 0;
    this.#describe(['first', 'more', 'master'], []);
  }

  /** Section 10.6. */
  hearDescription(heard: Description): void {
    const mark = `${heard.flags} ${heard.options} ${heard.sequence}`;
    if (this.floods && mark === this.#lastHeard) {
      if (!this.#weLead) this.#resend();
    } else if (this.state === 'exstart' ? this.#negotiate(heard) : this.#isNext(heard)) {
      this.#lastHeard = mark;
      this.#accept(heard);
    } else if (this.floods) this.reset('exstart', 'the exchange of databases began again');
  }

  /** Section 10.7. */
  hearRequests(identities: readonly Identity[]): void {
    const lsas = [...new Set(identities.map(keyOf))].map((key) => this.#database.get(key));
    if (lsas.every((one) => one !== undefined)) this.#segment.sendLsas(lsas, this.address);
    else this.reset('exstart', 'it asked for an LSA that we lack');
  }

  /** Whether that instance was waiting for it. */
  takeAcknowledgement(header: LsaHeader): boolean {
    const waiting = this.unacknowledged.get(keyOf(header));
    return (
      waiting !== undefined &&
      compare(header, headerNow(waiting.lsa)) === 0 &&
      this.unacknowledged.delete(keyOf(header))
    );
  }

  /** Asks for more once the last request is met, and is Full once nothing is wanted (section 10.9). */
  load(): void {
    if (!this.isSynchronising || this.#asked.some((key) => this.wanted.has(key))) return;
    if (this.wanted.size > 0) this.#ask();
    else if (this.state === 'loading') this.#enter('full');
  }

  retransmit(): void {
    const now = performance.now();
    const since = now - this.#segment.retransmitMs;
    const awaitsReply = this.state === 'exstart' || (this.state === 'exchange' && this.#weLead);
    if (awaitsReply && this.#describedAt < since) this.#resend();
    if (this.wanted.size > 0 && this.#askedAt < since) this.#ask();
    let room = MAX_BURST * this.#segment.room;
    const due: Lsa[] = [];
    for (const waiting of this.unacknowledged.values()) {
      if (waiting.sentAt >= since || room <= 0) continue;
      waiting.sentAt = now;
      room -= waiting.lsa.bytes.length;
      due.push(waiting.lsa);
    }
    this.#segment.sendLsas(due, this.address);
  }

  #enter(state: State, reason = ''): void {
    const from = this.state;
    this.state = state;
    if (from !== state) this.#changed(from, reason);
  }

  /** Whether it settles who is master. */
  #negotiate({ flags, headers, sequence }: Description): boolean {
    const theyRank = ipv4Number(this.routerId) > ipv4Number(this.#segment.routerId);
    const isOffer = flags.length === 3 && headers.length === 0;
    const isConsent = !flags.includes('first') && !flags.includes('master') && sequence === this.#sequence;
    // It is ready only now, and may have passed over our own offer.
    if (isOffer && !theyRank) this.#resend();
    if (!(theyRank ? isOffer : isConsent)) return false;
    this.#weLead = !theyRank;
    this.#beginExchange();
    return true;
  }

  #isNext({ flags, sequence }: Description): boolean {
    const expected = this.#weLead ? this.#sequence : (this.#sequence + 1) >>> 0;
    const fitsRole = !flags.includes('first') && flags.includes('master') !== this.#weLead;
    return this.state === 'exchange' && fitsRole && sequence === expected;
  }

  #beginExchange(): void {
    for (const lsa of this.#database.values())
      if (ageOf(lsa) < MAX_AGE) this.#undescribed.push(lsa.key);
      else this.unacknowledged.set(lsa.key, { lsa, sentAt: -Infinity });
    this.#enter('exchange');
  }

  #accept({ headers, flags, sequence }: Description): void {
    for (const header of headers) {
      const ours = this.#database.get(keyOf(header));
      if (!ours || compare(header, headerNow(ours)) > 0) this.wanted.set(keyOf(header), header);
    }
    if (this.wanted.size > MAX_RECORDS || headers.some(({ type }) => typeof type === 'number')) {
      this.reset('exstart', `it described an LSA of an unknown type, or over ${MAX_RECORDS}`);
      return;
    }
    const isOver = (): boolean => !flags.includes('more') && !this.#sent?.flags.includes('more');
    this.#sequence = this.#weLead ? (sequence + 1) >>> 0 : sequence;
    if (this.#weLead && isOver()) this.#enter('loading');
    else this.#describeNext();
    if (!this.#weLead && isOver()) this.#enter('loading');
    this.load();
  }

  #describeNext(): void {
    const keys = this.#undescribed.splice(0, Math.floor(this.#segment.room / LSA_HEADER_BYTES));
    const flags: Description['flags'] = this.#undescribed.length > 0 ? ['more'] : [];
    if (this.#weLead) flags.push('master');
    this.#describe(flags, keys.flatMap((key) => this.#database.get(key) ?? []).map(headerNow));
  }

  #describe(flags: Description['flags'], headers: LsaHeader[]): void {
    this.#sent = { mtu: this.#segment.mtu, options: EXTERNAL_ROUTING, flags, sequence: this.#sequence, headers };
    this.#resend();
  }

  #resend(): void {
    this.#describedAt = performance.now();
    if (this.#sent) this.#segment.send('description', description.build(this.#sent), this.address);
  }

  #ask(): void {
    const some: LsaHeader[] = [];
    for (const header of this.wanted.values()) if ((some.push(header) + 1) * REQUEST_BYTES > this.#segment.room) break;
    [this.#asked, this.#askedAt] = [some.map(keyOf), performance.now()];
    this.#segment.send('request', requests.build(some), this.address);
  }
}
