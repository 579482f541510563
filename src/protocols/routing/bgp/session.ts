// One BGP session, in either role (RFC 4271 section 8).
import type { Socket } from 'node:net';
import { messageOf } from '../../../base/errors.ts';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import type { Router, Speaker } from '../../../kit/routing/router.ts';
import type { Neighbor, Traits } from '../../../kit/routing/routes.ts';
import type { Verdict } from '../../../kit/routing/served-router.ts';
import { every, later, type Timer } from '../../../kit/station.ts';
import { isLoopback, peerAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, u16 } from '../../../wire/layout.ts';
import { BgpFault, CEASE, describeError, ERRORS, type Problem } from './errors.ts';
import { type Agreement, buildOpen, ownAddresses, readOpen } from './opening.ts';
import { HEADER_BYTES, header, MARKER, MAX_MESSAGE_BYTES, notification, refresh, TYPES, UNICAST } from './packets.ts';
import type { Settings } from './settings.ts';
import { announcements, type Family, familyOf, readUpdate, withdrawal, withdrawals } from './updates.ts';

type Type = keyof typeof TYPES;

const LEAST_BODY: Record<Type, number> = { open: 10, update: 4, notification: 2, keepalive: 0, refresh: 0 };
const OPENING_HOLD_MS = 240_000;
const FOR_EVER_MS = 2 ** 31 - 1;
/** With no marker for the end of a table, this much silence stands for one. */
const QUIET_MS = 1000;
const NONE = Buffer.alloc(0);

/** What a server adds. It speaks only once it has accepted the neighbour's OPEN. */
interface Listening {
  judge(neighbor: Neighbor): MaybeAsync<Verdict>;
  established(neighbor: Neighbor): void;
  /** False means that a request for our routes gets no answer. */
  reconsider(): MaybeAsync<boolean>;
}

function framed(type: Type, body: Buffer): Buffer {
  return Buffer.concat([header.build({ marker: MARKER, length: HEADER_BYTES + body.length, type }), body]);
}

function refreshMessage(afi: Family, step: 'request' | 'begin' | 'end'): Buffer {
  return framed('refresh', refresh.build({ afi, step, safi: UNICAST }));
}

let sessions = 0;

export class Session implements Speaker {
  /** Set once it is Established. */
  neighbor: Neighbor | undefined;
  /** Why it ended. It is orderly when the neighbour ended it with a Cease. */
  ending: { reason: string; isOrderly: boolean } | undefined;
  #source = `session ${++sessions}`;
  #stream: Connection;
  #address: string;
  #router: Router;
  #settings: Settings;
  #server: Listening | undefined;
  #own: ReturnType<typeof ownAddresses>;
  #agreed: Agreement | undefined;
  #hold: Timer | undefined;
  #timers: Timer[] = [];
  #isReconsidering = false;
  /** The last answer to a refresh, while it is still true. A request costs a neighbour only 23 bytes. */
  #tables = new Map<Family, Buffer>();
  /** The families whose first table has not ended, and those whose refresh has not. */
  #loading = new Set<Family>();
  #awaited = new Set<Family>();
  #stale = new Map<Family, Set<string>>();
  #updatedAt = 0;

  constructor(stream: Connection, address: string, router: Router, settings: Settings, server?: Listening) {
    this.#stream = stream;
    this.#address = address;
    this.#router = router;
    this.#settings = settings;
    this.#server = server;
    this.#own = ownAddresses(peerAddress((stream.socket as Socket).localAddress, 0).host.replace(/%.*/, ''));
  }

  /** Resolves when the session is over. A fault of the peer's is thrown, once it has had its NOTIFICATION. */
  async run(): Promise<void> {
    let unwatch: (() => void) | undefined;
    try {
      const agreed = await this.#open();
      if (!agreed) return;
      unwatch = this.#router.announced.watch((prefixes) => {
        this.#tables.clear();
        this.#stream.write(this.#updates(agreed, prefixes));
      });
      this.#stream.write(this.#updates(agreed, this.#router.announced.routes.keys()));
      for (const family of agreed.families) this.#send('update', withdrawal(family));
      for (let message = await this.#read(); message; message = await this.#read()) {
        if (message.type === 'open') throw new BgpFault('unexpected message in Established');
        if (message.type === 'update') this.#hearUpdate(agreed, message.body);
        if (message.type !== 'refresh') continue;
        this.#hearRefresh(agreed, message.body);
        if (this.#server) await this.#stream.drained();
      }
    } catch (error) {
      if (error instanceof BgpFault) this.notify(error.problem, error.data);
      this.end(messageOf(error));
      throw error;
    } finally {
      unwatch?.();
      this.end(this.#stream.error ? messageOf(this.#stream.error) : 'it closed the connection');
    }
  }

  notify(problem: Problem, data: Buffer = NONE): void {
    const [code, subcode] = ERRORS[problem];
    const room = MAX_MESSAGE_BYTES - HEADER_BYTES - LEAST_BODY.notification;
    this.#send('notification', notification.build({ code, subcode, data: data.subarray(0, room) }));
    this.end(`we sent ${describeError(code, subcode)}`);
  }

  end(reason: string, isOrderly = false): void {
    if (this.ending) return;
    this.ending = { reason, isOrderly };
    for (const timer of this.#timers) timer.stop();
    this.#stream.close();
    if (this.neighbor) this.#router.down(this.neighbor, reason);
    this.#router.learned.remove(this.#source);
  }

  stop(): void {
    this.notify('administrative shutdown');
  }

  /** A neighbour does not mark a refresh that comes during its first table, so that is waited for too. */
  hasTold(): boolean {
    return this.neighbor !== undefined && !this.ending && (this.#loading.size === 0 || this.#isQuiet);
  }

  request(): void {
    const { families = [], refreshes, marksRefresh } = this.#agreed ?? {};
    this.#updatedAt = performance.now();
    if (refreshes) for (const family of families) this.#stream.write(refreshMessage(family, 'request'));
    if (refreshes && marksRefresh) this.#awaited = new Set(families);
  }

  hasHeard(): boolean {
    const isMarked = this.#agreed?.refreshes && this.#agreed.marksRefresh;
    const haveBegun = [...this.#awaited].every((family) => this.#stale.has(family));
    return !this.ending && ((isMarked && this.#awaited.size === 0) || (haveBegun && this.#isQuiet));
  }

  get #isQuiet(): boolean {
    return performance.now() - this.#updatedAt > QUIET_MS;
  }

  /** From Connect to Established. */
  async #open(): Promise<Agreement | undefined> {
    const { ipv4 } = this.#own;
    const ownId = this.#settings.router_id ?? (ipv4 && !isLoopback(ipv4) ? ipv4 : `10.255.0.${this.#server ? 1 : 2}`);
    const greet = (): void => this.#send('open', buildOpen(this.#settings, ownId));
    if (!this.#server) greet();
    this.#holdFor(OPENING_HOLD_MS);
    const first = await this.#read();
    if (!first) return undefined;
    if (first.type !== 'open') throw new BgpFault('unexpected message before OPEN', Buffer.of(TYPES[first.type]));
    const agreed = readOpen(first.body, this.#settings, ownId);
    const neighbor = { neighbor: this.#address, as: agreed.as, router_id: agreed.routerId };
    this.#holdFor(0);
    const verdict = (await this.#server?.judge(neighbor)) ?? 'accepted';
    if (verdict === 'refused') this.notify('connection rejected');
    if (verdict !== 'accepted' || this.ending) return undefined;
    if (this.#server) greet();
    this.#send('keepalive');
    const holdMs = agreed.holdSecs * 1000;
    this.#holdFor(holdMs);
    if (holdMs > 0) this.#timers.push(every(this.#router, holdMs / 3, () => this.#send('keepalive')));
    const second = await this.#read();
    if (!second) return undefined;
    if (second.type !== 'keepalive')
      throw new BgpFault('unexpected message before KEEPALIVE', Buffer.of(TYPES[second.type]));
    if (holdMs === 0) this.#stream.leastIdleMs = FOR_EVER_MS;
    [this.neighbor, this.#agreed, this.#updatedAt] = [neighbor, agreed, performance.now()];
    if (agreed.marksEnd) this.#loading = new Set(agreed.families);
    this.#server?.established(neighbor);
    this.#router.up(neighbor);
    return agreed;
  }

  #holdFor(ms: number): void {
    this.#hold?.stop();
    this.#hold = ms > 0 ? later(this.#router, ms, () => this.notify('hold timer expired')) : undefined;
    if (this.#hold) this.#timers.push(this.#hold);
  }

  /** Undefined once the session is over. */
  async #read(): Promise<{ type: Type; body: Buffer } | undefined> {
    const start = await this.#stream.readExactly(HEADER_BYTES);
    if (!start || this.ending) return undefined;
    const { marker, length, type } = decode(header, start);
    const size = length - HEADER_BYTES;
    if (!marker.equals(MARKER)) throw new BgpFault('connection not synchronized');
    if (length > MAX_MESSAGE_BYTES || size < (LEAST_BODY[type as Type] ?? 0) || (type === 'keepalive' && size > 0))
      throw new BgpFault('bad message length', u16.build(length));
    if (typeof type === 'number') throw new BgpFault('bad message type', Buffer.of(type));
    const body = await this.#stream.readExactly(size);
    if (this.ending) return undefined;
    if (!body) throw new PeerFault('the input ends in the middle of a message');
    this.#hold?.restart();
    if (type !== 'notification') return { type, body };
    const { code, subcode } = decode(notification, body);
    const reason = `it sent ${describeError(code, subcode)}`;
    if (this.#server && code !== CEASE) this.#router.explain(`the session with ${this.#address} ended: ${reason}`);
    this.end(reason, code === CEASE && this.neighbor !== undefined);
    return undefined;
  }

  #send(type: Type, body: Buffer = NONE): void {
    this.#stream.write(framed(type, body));
  }

  #updates(agreed: Agreement, prefixes: Iterable<string>, families = agreed.families): Buffer {
    const all = [...prefixes];
    const messages: Buffer[] = [];
    for (const family of families) {
      const groups = new Map<Traits | undefined, string[]>();
      for (const prefix of all.filter((one) => familyOf(one) === family)) {
        const traits = this.#router.announced.routes.get(prefix);
        if (!groups.get(traits)?.push(prefix)) groups.set(traits, [prefix]);
      }
      for (const [traits, some] of groups) {
        const next_hop = traits?.next_hop ?? this.#own[family];
        if (traits && !next_hop)
          this.#router.explain(`${some[0]} needs a next_hop: we have no ${family} address towards ${this.#address}`);
        const bodies =
          traits && next_hop ? announcements(family, some, { ...traits, next_hop }, agreed) : withdrawals(family, some);
        for (const body of bodies) messages.push(framed('update', body));
      }
    }
    return Buffer.concat(messages);
  }

  #hearUpdate(agreed: Agreement, body: Buffer): void {
    const { learned } = this.#router;
    const { withdrawn, announced, ends } = readUpdate(body, agreed);
    this.#updatedAt = performance.now();
    if (ends && this.#loading.delete(ends)) this.#awaited.delete(ends);
    learned.remove(this.#source, withdrawn);
    for (const { prefixes, traits } of announced) {
      // A path that has been through our own AS is a loop (section 9.1.2).
      if (traits.as_path?.includes(agreed.ownAs)) learned.remove(this.#source, prefixes);
      else for (const prefix of prefixes) this.#learn(prefix, traits);
    }
  }

  #learn(prefix: string, traits: Traits): void {
    this.#stale.get(familyOf(prefix))?.delete(prefix);
    if (this.ending || this.#router.learned.add(this.#source, { prefix, neighbor: this.#address, ...traits })) return;
    this.#router.explain(`ended the session with ${this.#address}: its routes are over max_routes`);
    this.notify('maximum number of prefixes reached');
  }

  #hearRefresh(agreed: Agreement, body: Buffer): void {
    if (body.length !== 4) throw new BgpFault('bad ROUTE-REFRESH length', body);
    const { afi, step, safi } = decode(refresh, body);
    const family = agreed.families.find((one) => one === afi && safi === UNICAST);
    if (!family) return;
    const { learned } = this.#router;
    if (step === 'request') this.#answerRefresh(agreed, family);
    if (step === 'begin')
      this.#stale.set(family, new Set(learned.prefixesFrom(this.#source).filter((one) => familyOf(one) === family)));
    if (step !== 'end') return;
    learned.remove(this.#source, this.#stale.get(family) ?? []);
    this.#stale.delete(family);
    this.#awaited.delete(family);
  }

  #tableOf(agreed: Agreement, family: Family): Buffer {
    const updates = this.#updates(agreed, this.#router.announced.routes.keys(), [family]);
    return agreed.marksRefresh
      ? Buffer.concat([refreshMessage(family, 'begin'), updates, refreshMessage(family, 'end')])
      : updates;
  }

  /** A neighbour asks for each family in turn, and one answer covers all, so handlers hear of the first alone. */
  #answerRefresh(agreed: Agreement, family: Family): void {
    const resend = (): void => {
      const table = this.#tables.get(family) ?? this.#tableOf(agreed, family);
      this.#tables.set(family, table);
      this.#stream.write(table);
    };
    if (!this.#server || family !== agreed.families[0]) resend();
    else if (!this.#isReconsidering) {
      this.#isReconsidering = true;
      void after(this.#server.reconsider(), (isAnswered) => {
        this.#isReconsidering = false;
        if (isAnswered) resend();
      });
    }
  }
}
