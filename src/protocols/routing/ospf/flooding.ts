// The database, and how it is kept the same as the neighbours' (RFC 2328 sections 13 and 14).
import { LinkState } from '../../../kit/routing/link-state.ts';
import type { Router } from '../../../kit/routing/router.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { type Adjacency, MAX_BURST } from './adjacency.ts';
import {
  ageOf,
  atMaxAge,
  compare,
  FIRST_SEQUENCE,
  headerNow,
  identityOf,
  LAST_SEQUENCE,
  type Lsa,
  MAX_AGE,
  makeLsa,
  readLsa,
} from './lsas.ts';
import { ownLsas } from './own-lsas.ts';
import type { LsaHeader } from './packets.ts';
import { computeRoutes } from './routes.ts';
import type { Segment } from './segment.ts';
import type { Settings } from './settings.ts';

export class Flooding {
  readonly database: LinkState<Lsa>;
  #segment: Segment;
  #neighbors: ReadonlyMap<string, Adjacency>;
  #outgoing: Lsa[] = [];

  constructor(router: Router, segment: Segment, neighbors: ReadonlyMap<string, Adjacency>, settings: Settings) {
    this.#segment = segment;
    this.#neighbors = neighbors;
    const full = (): Adjacency[] => [...neighbors.values()].filter(({ state }) => state === 'full');
    this.database = new LinkState<Lsa>(router, {
      refreshMs: settings.refresh_interval_secs * 1000,
      wanted: () => ownLsas(segment, full(), settings.cost, router.announced.routes, (why) => router.explain(why)),
      isOursAndLive: ({ header: { router: from, type, id, age } }) =>
        age < MAX_AGE && (from === segment.routerId || (type === 'network' && id === segment.address)),
      originate: (key, content, last) => this.#originate(key, content, last),
      retire: (lsa) => this.#install(atMaxAge(lsa)),
      compute: () => computeRoutes(this.database.records.values(), segment, neighbors),
    });
  }

  /** An LSA that is malformed costs only itself. */
  hearUpdate(from: Adjacency, items: readonly Buffer[]): void {
    const [forAll, forSender, newer]: [LsaHeader[], LsaHeader[], Map<string, Lsa>] = [[], [], new Map()];
    let fault: PeerFault | undefined;
    for (const bytes of items) {
      let lsa: Lsa;
      try {
        lsa = readLsa(bytes);
      } catch (error) {
        if (!(error instanceof PeerFault)) throw error;
        fault = error;
        continue;
      }
      const { header, key } = lsa;
      const ours = this.database.records.get(key);
      const order = ours ? compare(header, headerNow(ours)) : 1;
      if (!ours && header.age >= MAX_AGE && !this.#isSynchronising()) forSender.push(header);
      else if (order > 0) {
        if (this.#install(lsa, from) === 'kept') forAll.push(header);
      } else if (from.wanted.has(key)) {
        from.reset('exstart', 'it sent an older LSA than it described');
        break;
      } else if (order === 0) {
        if (!from.takeAcknowledgement(header)) forSender.push(header);
        else if (this.#segment.backup === this.#segment.address) forAll.push(header);
      } else if (ours && ours.header.sequence !== LAST_SEQUENCE) newer.set(key, ours);
    }
    this.#segment.acknowledge(forAll, this.#segment.group);
    this.#segment.acknowledge(forSender, from.address);
    this.#segment.sendLsas(newer.values(), from.address, MAX_BURST);
    for (const neighbor of this.#neighbors.values()) neighbor.load();
    if (fault) throw fault;
  }

  /** It is called once a second. */
  age(): void {
    const neighbors = [...this.#neighbors.values()];
    const isSynchronising = this.#isSynchronising();
    for (const lsa of [...this.database.records.values()]) {
      if (ageOf(lsa) < MAX_AGE) this.database.refreshIfDue(lsa);
      else if (lsa.header.age < MAX_AGE) this.#install(atMaxAge(lsa));
      else if (!isSynchronising && !neighbors.some(({ unacknowledged }) => unacknowledged.has(lsa.key))) {
        this.database.remove(lsa);
        if (lsa.header.sequence === LAST_SEQUENCE) this.database.review();
      }
    }
  }

  /** What is past one burst is left to retransmission. */
  send(): void {
    this.#segment.sendLsas(this.#outgoing.splice(0), this.#segment.group, MAX_BURST);
  }

  #isSynchronising(): boolean {
    return [...this.#neighbors.values()].some(({ isSynchronising }) => isSynchronising);
  }

  /** Numbers start again only once the last one has left every database (section 12.1.6). */
  #originate(key: string, content: Buffer, last: Lsa | undefined): void {
    if (last?.header.sequence !== LAST_SEQUENCE)
      this.#install(makeLsa(identityOf(key), last ? last.header.sequence + 1 : FIRST_SEQUENCE, content));
    else if (last.header.age < MAX_AGE) this.#install(atMaxAge(last));
  }

  /** Section 13.3. To flood an LSA back out acknowledges it too. */
  #install(lsa: Lsa, from?: Adjacency): 'refused' | 'kept' | 'flooded' {
    if (!this.database.put(lsa)) return 'refused';
    let isNeeded = false;
    for (const neighbor of this.#neighbors.values()) {
      neighbor.unacknowledged.delete(lsa.key);
      const described = neighbor.wanted.get(lsa.key);
      const order = described ? compare(lsa.header, described) : 1;
      if (order >= 0) neighbor.wanted.delete(lsa.key);
      if (!neighbor.floods || order <= 0 || neighbor === from) continue;
      neighbor.unacknowledged.set(lsa.key, { lsa, sentAt: performance.now() });
      isNeeded = true;
    }
    const segment = this.#segment;
    if (!isNeeded || (from && (segment.isLeader(from.address) || segment.backup === segment.address))) return 'kept';
    if (this.#outgoing.push(lsa) === 1) queueMicrotask(() => this.send());
    return 'flooded';
  }
}
