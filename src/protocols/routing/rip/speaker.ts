// RIP's tables and timers, in either role (RFC 2453 section 3).
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { Paced } from '../../../kit/routing/pace.ts';
import { MAX_NEIGHBORS, type Router, type Speaker } from '../../../kit/routing/router.ts';
import { inGroupsOf, maskedPrefix, prefixOf } from '../../../kit/routing/routes.ts';
import { every } from '../../../kit/station.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';
import { isWithin, maskOf, type Prefix } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { type Entry, FAMILIES, INFINITY, MAX_ENTRIES, message } from './packets.ts';
import { MAX_ANNOUNCED, type Settings } from './settings.ts';

const NOWHERE = '0.0.0.0';
const TRIGGER_GAP_MS = 1000;
const RESEND_MS = 2000;
/** A table has no marked end, so this much silence stands for one. */
const QUIET_MS = 300;
/** A withdrawn route is sent for four periods: 120 s at the usual 30. */
const GARBAGE_PERIODS = 4;
const WHOLE_TABLE = {
  family: FAMILIES.all,
  tag: 0,
  address: NOWHERE,
  mask: NOWHERE,
  nextHop: NOWHERE,
  metric: INFINITY,
};

type Send = (data: Buffer) => void;

interface Wiring {
  /** Reaches the link's routers, or a client's one router. Without it, each neighbour gets updates of its own. */
  toAll?: Send;
  /** On an interface: its network, and the port that routers send from. */
  link?: { network: Prefix | undefined; port: number };
}

interface Sender {
  from: Address;
  reply: Send;
  /** False means that a request gets no answer. */
  mayAnswer?(): MaybeAsync<boolean>;
}

interface Known {
  address: string;
  reply: Send;
  heardAt: number;
  routesHeardAt: Map<string, number>;
}

/** Undefined for an entry that section 3.9.2 says to ignore. */
function destinationOf({ family, address, mask, metric }: Entry): string | undefined {
  const first = Number.parseInt(address, 10);
  const isUnicast = first !== 127 && first < 224 && (first !== 0 || (address === NOWHERE && mask === NOWHERE));
  if (family !== FAMILIES.ipv4 || metric < 1 || metric > INFINITY || !isUnicast) return undefined;
  // With no mask, an address has its class's.
  const classful = maskOf(first < 128 ? 8 : first < 192 ? 16 : 24);
  const prefix = maskedPrefix(address, mask === NOWHERE && address !== NOWHERE ? classful : mask);
  return prefix && mask === NOWHERE && prefixOf(prefix).address !== address ? `${address}/32` : prefix;
}

export class RipSpeaker implements Speaker {
  #router: Router;
  #settings: Settings;
  #wiring: Wiring;
  #neighbors = new Map<string, Known>();
  #changed = new Set<string>();
  /** For each withdrawn route, how many more updates carry it. */
  #garbage = new Map<string, number>();
  #trigger: Paced;
  /** While a request of ours has no response. */
  #askedAt: number | undefined;
  #heardAt = 0;

  constructor(router: Router, settings: Settings, wiring: Wiring) {
    this.#router = router;
    this.#settings = settings;
    this.#wiring = wiring;
    this.#trigger = new Paced(router, TRIGGER_GAP_MS, () => {
      this.#update([...this.#changed].map((prefix) => this.#entryFor(prefix)));
      this.#changed.clear();
    });
    router.announced.watch((prefixes) => this.#noteChanges(prefixes));
    // The offset keeps the routers of a link from falling into step (section 3.8).
    const period = (): number => settings.update_interval_secs * 1000 * (5 / 6 + Math.random() / 3);
    const updates = every(router, period(), () => {
      updates.restart(period());
      this.#update(this.#table());
      for (const [prefix, left] of this.#garbage)
        if (left > 1) this.#garbage.set(prefix, left - 1);
        else this.#garbage.delete(prefix);
    });
    every(router, 1000, () => this.#expire());
  }

  hear(data: Buffer, sender: Sender): MaybeAsync<void> {
    const { command, version, entries } = decode(message, data);
    const { host } = sender.from;
    if (typeof command === 'number' || version === 0) throw new PeerFault('a datagram is no RIP request or response');
    if (entries.length > MAX_ENTRIES) throw new PeerFault(`a RIP message has over ${MAX_ENTRIES} entries`);
    if (version === 1) return this.#router.explain(`ignored ${host}: it speaks RIP version 1`);
    if (entries[0]?.family === FAMILIES.authentication)
      return this.#router.explain(`ignored ${host}: it uses authentication, which we lack`);
    return command === 'request' ? this.#answer(entries, sender) : this.#hearResponse(entries, sender);
  }

  /** Asks once, and waits for nothing. */
  solicit(): void {
    this.#wiring.toAll?.(message.build({ command: 'request', version: 2, entries: [WHOLE_TABLE] }));
  }

  request(): void {
    this.#askedAt = performance.now();
    this.solicit();
  }

  hasTold(): boolean {
    return !this.#trigger.isDue;
  }

  hasHeard(): boolean {
    return this.#askedAt === undefined && performance.now() - this.#heardAt > QUIET_MS;
  }

  stop(): void {
    this.#update(this.#table().map((entry) => ({ ...entry, metric: INFINITY })));
  }

  #noteChanges(prefixes: readonly string[]): void {
    const isHeard = this.#wiring.toAll !== undefined || this.#neighbors.size > 0;
    for (const prefix of prefixes) {
      if (isHeard && this.#changed.size < 2 * MAX_ANNOUNCED) this.#changed.add(prefix);
      if (this.#router.announced.routes.has(prefix)) this.#garbage.delete(prefix);
      else if (this.#garbage.size < MAX_ANNOUNCED) this.#garbage.set(prefix, GARBAGE_PERIODS);
    }
    this.#trigger.soon();
  }

  #entryFor(prefix: string): Entry {
    const { address, length } = prefixOf(prefix);
    const {
      metric = 1,
      tag = 0,
      next_hop = NOWHERE,
    } = this.#router.announced.routes.get(prefix) ?? { metric: INFINITY };
    return { family: FAMILIES.ipv4, tag, address, mask: maskOf(length), nextHop: next_hop, metric };
  }

  #table(): Entry[] {
    return [...this.#router.announced.routes.keys(), ...this.#garbage.keys()].map((prefix) => this.#entryFor(prefix));
  }

  #respond(entries: Entry[], send: Send): void {
    for (const some of entries.length > 0 ? inGroupsOf(MAX_ENTRIES, entries) : [[]])
      send(message.build({ command: 'response', version: 2, entries: some }));
  }

  #update(entries: Entry[]): void {
    const { toAll } = this.#wiring;
    const ways = toAll ? [toAll] : [...this.#neighbors.values()].map(({ reply }) => reply);
    if (entries.length > 0) for (const send of ways) this.#respond(entries, send);
  }

  /** Section 3.9.1. */
  #answer(entries: Entry[], { reply, mayAnswer }: Sender): MaybeAsync<void> {
    const [first] = entries;
    if (!first) return;
    const isWhole = entries.length === 1 && first.family === FAMILIES.all && first.metric === INFINITY;
    const filledIn = (entry: Entry): Entry => {
      const prefix = destinationOf({ ...entry, metric: 1 });
      return { ...entry, metric: prefix ? this.#entryFor(prefix).metric : INFINITY };
    };
    return after(mayAnswer?.() ?? true, (may) => {
      if (may) this.#respond(isWhole ? this.#table() : entries.map(filledIn), reply);
    });
  }

  /** Section 3.9.2. */
  #hearResponse(entries: Entry[], { from, reply }: Sender): MaybeAsync<void> {
    const { link } = this.#wiring;
    const { host: address } = from;
    if (link && (from.port !== link.port || (link.network && !isWithin(address, link.network))))
      return this.#router.explain(
        `ignored the routes of ${address}: they must come from port ${link.port} on our network`,
      );
    const source = formatAddress(from);
    return after(this.#router.admits({ neighbor: address }), (isAdmitted) => {
      if (!isAdmitted) return this.#drop(source, 'it is refused');
      const isNew = !this.#neighbors.has(source);
      if (isNew && this.#neighbors.size >= MAX_NEIGHBORS)
        return this.#router.explain(`ignored ${address}: there are ${MAX_NEIGHBORS} neighbours`);
      [this.#heardAt, this.#askedAt] = [performance.now(), undefined];
      const { routesHeardAt = new Map() } = this.#neighbors.get(source) ?? {};
      const known = { address, reply, heardAt: this.#heardAt, routesHeardAt };
      this.#neighbors.set(source, known);
      if (isNew) this.#router.up({ neighbor: address });
      const unsound = entries.filter((entry) => !this.#learn(source, known, entry));
      if (unsound.length > 0) throw new PeerFault('a RIP entry has a bad family, address, mask or metric');
    });
  }

  /** False for an entry that is not sound. */
  #learn(source: string, { address: neighbor, heardAt, routesHeardAt }: Known, entry: Entry): boolean {
    const prefix = destinationOf(entry);
    if (!prefix) return false;
    const { metric, tag, nextHop } = entry;
    const network = this.#wiring.link?.network;
    const next_hop = nextHop === NOWHERE || (network && !isWithin(nextHop, network)) ? neighbor : nextHop;
    if (metric === INFINITY) {
      routesHeardAt.delete(prefix);
      this.#router.learned.remove(source, [prefix]);
    } else if (this.#router.learned.add(source, { prefix, neighbor, next_hop, metric, ...(tag > 0 && { tag }) }))
      routesHeardAt.set(prefix, heardAt);
    else this.#router.explain(`left out routes of ${neighbor}: it has max_routes`);
    return true;
  }

  #drop(source: string, reason: string): void {
    const known = this.#neighbors.get(source);
    if (!known) return;
    this.#neighbors.delete(source);
    this.#router.down({ neighbor: known.address }, reason);
    this.#router.learned.remove(source);
  }

  #expire(): void {
    const now = performance.now();
    const since = now - this.#settings.route_timeout_secs * 1000;
    if (now - (this.#askedAt ?? now) > RESEND_MS) this.request();
    for (const [source, { heardAt, routesHeardAt }] of this.#neighbors) {
      if (heardAt < since) this.#drop(source, 'it fell silent');
      for (const [prefix, at] of routesHeardAt)
        if (at < since && routesHeardAt.delete(prefix)) this.#router.learned.remove(source, [prefix]);
    }
  }
}
