// An OSPF router with one interface, in either role: hellos, neighbours and the election (RFC 2328 sections 8 to 10).
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { Paced } from '../../../kit/routing/pace.ts';
import { MAX_NEIGHBORS, type Router, type Speaker } from '../../../kit/routing/router.ts';
import type { Neighbor } from '../../../kit/routing/routes.ts';
import { every, later, type Timer } from '../../../kit/station.ts';
import type { IpSocket } from '../../../transport/raw.ts';
import { isWithin } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import type { IpPacket } from '../../../wire/packets.ts';
import { Adjacency, type State } from './adjacency.ts';
import { elect } from './election.ts';
import { Flooding } from './flooding.ts';
import * as packets from './packets.ts';
import { Segment } from './segment.ts';
import type { Settings } from './settings.ts';

const { ALL_ROUTERS, AUTHENTICATION_AT, DESIGNATED_ROUTERS, EXTERNAL_ROUTING, NOBODY } = packets;
const TICK_MS = 250;
const GREETING_GAP_MS = 200;

type Sender = Pick<Adjacency, 'routerId' | 'address'>;

function asNeighbor({ address, routerId }: Sender): Neighbor {
  return { neighbor: address, router_id: routerId };
}

export class OspfSpeaker implements Speaker {
  #router: Router;
  #settings: Settings;
  #segment: Segment;
  #neighbors = new Map<string, Adjacency>();
  #flooding: Flooding;
  #hellos: Timer;
  /** A hello out of turn, so that a neighbour hears at once what has changed. */
  #greeting: Paced;
  /** While it listens for a designated router that is already there. */
  #waiting: Timer | undefined;
  /** Since when each neighbour could have had an adjacency, and has none. */
  #stalledSince = new WeakMap<Adjacency, number>();

  constructor(router: Router, socket: Pick<IpSocket, 'send' | 'interface'>, settings: Settings) {
    this.#router = router;
    this.#settings = settings;
    this.#segment = new Segment(socket, settings);
    this.#flooding = new Flooding(router, this.#segment, this.#neighbors, settings);
    this.#greeting = new Paced(router, GREETING_GAP_MS, () => this.#sayHello());
    this.#hellos = every(router, this.#segment.helloSecs * 1000, () => this.#sayHello());
    every(router, TICK_MS, () => this.#tick());
    every(router, 1000, () => this.#flooding.age());
    this.#begin();
  }

  hear({ source: address, destination, payload }: IpPacket): MaybeAsync<void> {
    const segment = this.#segment;
    if (address === segment.address || (destination === DESIGNATED_ROUTERS && !segment.isLeader(segment.address)))
      return;
    if (payload[0] === 2 && payload[AUTHENTICATION_AT] === 0 && [1, 2].includes(payload[AUTHENTICATION_AT + 1] ?? 0))
      return this.#explain(address, 'it uses authentication, which we lack');
    const { type, routerId, area, body } = decode(packets.packet, payload);
    if (typeof type === 'number') throw new PeerFault(`an OSPF packet has the unknown type ${type}`);
    if (area !== segment.area)
      return this.#explain(address, `it is in area ${area} and we are in ${segment.area}. Set area`);
    if (routerId === segment.routerId)
      return this.#explain(address, `it has our router id, ${routerId}. Set router_id`);
    if (type === 'hello') return this.#hearHello({ routerId, address }, decode(packets.hello, body));
    const from = this.#neighbors.get(routerId);
    if (from?.address !== address) return;
    if (type === 'description') this.#hearDescription(from, decode(packets.description, body));
    else if (!from.floods) return;
    else if (type === 'request') from.hearRequests(decode(packets.requests, body));
    else if (type === 'update') this.#flooding.hearUpdate(from, decode(packets.update, body));
    else for (const header of decode(packets.lsaHeaders, body)) from.takeAcknowledgement(header);
  }

  hasTold(): boolean {
    const isBusy = (one: Adjacency): boolean => one.isSynchronising || one.unacknowledged.size > 0;
    return this.#flooding.database.isInStep && ![...this.#neighbors.values()].some(isBusy);
  }

  hasHeard(): boolean {
    return this.hasTold() && this.#flooding.database.isQuiet;
  }

  /** A hello that lists nobody ends each adjacency at once. */
  stop(): void {
    this.#flooding.database.retireAll();
    this.#flooding.send();
    this.#neighbors.clear();
    Object.assign(this.#segment, { designated: NOBODY, backup: NOBODY });
    this.#sayHello();
  }

  #explain(address: string, why: string): void {
    this.#router.explain(`no adjacency with ${address}: ${why}`);
  }

  /** Every router of the link speaks within two hello intervals, so it waits no longer than that. */
  #begin(): void {
    const { helloSecs, deadSecs, isPointToPoint, priority } = this.#segment;
    this.#hellos.restart(helloSecs * 1000);
    this.#greeting.soon();
    this.#waiting?.stop();
    if (!isPointToPoint && priority > 0)
      this.#waiting = later(this.#router, Math.min(deadSecs, 2 * helloSecs) * 1000, () => this.#stopWaiting());
  }

  #stopWaiting(): void {
    this.#waiting?.stop();
    this.#waiting = undefined;
    this.#reconsider();
  }

  #sayHello(): void {
    const body = packets.hello.build({
      ...this.#segment,
      options: EXTERNAL_ROUTING,
      neighbors: [...this.#neighbors.keys()],
    });
    this.#segment.send('hello', body, ALL_ROUTERS);
  }

  /** Section 10.5. */
  #mismatch({ address }: Sender, { mask, options, helloSecs, deadSecs }: packets.Hello): string | undefined {
    const segment = this.#segment;
    const isAlone = this.#neighbors.size === 0;
    const ourHello = this.#settings.hello_interval_secs ?? (isAlone ? helloSecs : segment.helloSecs);
    const ourDead = this.#settings.dead_interval_secs ?? (isAlone ? deadSecs : segment.deadSecs);
    if (!segment.isPointToPoint && (mask !== segment.mask || !isWithin(address, segment.network)))
      return `with the mask ${mask} it is not on our network, ${segment.address}/${segment.network.length}`;
    if (!(options & EXTERNAL_ROUTING)) return 'it is in a stub area or an NSSA, which we lack';
    if (helloSecs === 0 || deadSecs === 0) return 'it has intervals of under a second, which we lack';
    if (helloSecs !== ourHello || deadSecs !== ourDead)
      return `its hello and dead intervals are ${helloSecs} and ${deadSecs} s, and ours are ${segment.helloSecs} and ${segment.deadSecs} s. Set hello_interval_secs and dead_interval_secs`;
    return undefined;
  }

  #hearHello(sender: Sender, hello: packets.Hello): MaybeAsync<void> {
    const mismatch = this.#mismatch(sender, hello);
    if (mismatch) return this.#explain(sender.address, mismatch);
    return after(this.#router.admits(asNeighbor(sender)), (isAdmitted) => {
      const known = this.#neighbors.get(sender.routerId);
      if (known && known.address !== sender.address)
        return this.#explain(sender.address, `${known.address} has its router id`);
      if (known && !isAdmitted) this.#drop(known, 'it is refused');
      if (!isAdmitted || this.#mismatch(sender, hello)) return;
      const from = known ?? this.#meet(sender, hello);
      if (from) this.#takeHello(from, hello);
    });
  }

  #meet(sender: Sender, { helloSecs, deadSecs }: packets.Hello): Adjacency | undefined {
    const segment = this.#segment;
    for (const old of this.#neighbors.values())
      if (old.address === sender.address) this.#drop(old, 'its router id changed');
    if (this.#neighbors.size >= MAX_NEIGHBORS)
      return void this.#explain(sender.address, `there are ${MAX_NEIGHBORS} neighbours`);
    if (helloSecs !== segment.helloSecs || deadSecs !== segment.deadSecs) {
      Object.assign(segment, { helloSecs, deadSecs, designated: NOBODY, backup: NOBODY });
      this.#begin();
    }
    const changed = (from: State, reason: string): void => {
      if (met.state === 'full') this.#router.up(asNeighbor(met));
      if (from === 'full') this.#router.down(asNeighbor(met), reason);
      this.#flooding.database.review();
    };
    const met: Adjacency = new Adjacency(sender, segment, this.#flooding.database.records, changed);
    this.#neighbors.set(sender.routerId, met);
    this.#greeting.soon();
    return met;
  }

  #takeHello(from: Adjacency, { priority, designated, backup, neighbors }: packets.Hello): void {
    Object.assign(from, { priority, designated, backup, heardAt: performance.now() });
    const hearsUs = neighbors.includes(this.#segment.routerId);
    if (hearsUs === (from.state === 'init')) from.reset(hearsUs ? 'two-way' : 'init', 'its hellos no longer list us');
    const showsLeaders = backup === from.address || (designated === from.address && backup === NOBODY);
    if (hearsUs && showsLeaders) this.#stopWaiting();
    else this.#reconsider();
  }

  #hearDescription(from: Adjacency, description: packets.Description): void {
    const { mtu } = this.#segment;
    if (description.mtu > mtu) {
      this.#explain(from.address, `its MTU is ${description.mtu}, and ours is ${mtu}`);
      return;
    }
    if (from.state === 'init') {
      from.reset('two-way', '');
      this.#reconsider();
    }
    from.hearDescription(description);
  }

  /** Holds the election, and then starts and ends adjacencies to suit (section 10.4). */
  #reconsider(): void {
    const segment = this.#segment;
    const twoWay = [...this.#neighbors.values()].filter(({ state }) => state !== 'init');
    const leaders = segment.isPointToPoint || this.#waiting ? segment : elect(segment, twoWay);
    if (leaders.designated !== segment.designated || leaders.backup !== segment.backup) {
      Object.assign(segment, leaders);
      this.#flooding.database.review();
      this.#greeting.soon();
    }
    for (const one of twoWay) {
      const isWanted = segment.isPointToPoint || segment.isLeader(segment.address) || segment.isLeader(one.address);
      if (isWanted === (one.state === 'two-way'))
        one.reset(isWanted ? 'exstart' : 'two-way', 'the designated router changed');
    }
  }

  #drop(neighbor: Adjacency, reason: string): void {
    this.#neighbors.delete(neighbor.routerId);
    neighbor.reset('init', reason);
    this.#greeting.soon();
    this.#reconsider();
  }

  #tick(): void {
    const since = performance.now() - this.#segment.deadSecs * 1000;
    for (const neighbor of [...this.#neighbors.values()]) {
      if (neighbor.heardAt < since) this.#drop(neighbor, 'it fell silent');
      neighbor.retransmit();
      this.#watchForStall(neighbor);
    }
  }

  /** Hellos do not say the kind of network, so a mismatch shows only in what follows them. */
  #watchForStall(neighbor: Adjacency): void {
    const { isPointToPoint, deadSecs, mtu } = this.#segment;
    const { state, designated, address, priority } = neighbor;
    const elects = designated !== NOBODY;
    const why =
      isPointToPoint && elects
        ? 'it treats the link as broadcast. Set network to broadcast'
        : !isPointToPoint && !elects && state !== 'init'
          ? `it names no designated router. ${priority + this.#segment.priority === 0 ? 'Set priority to 1' : 'If it treats the link as point-to-point, set network to that'}`
          : state === 'init'
            ? 'its hellos do not list us'
            : state === 'exstart' && `it does not begin the exchange of databases. Check that its MTU is ${mtu}`;
    const since = (why && this.#stalledSince.get(neighbor)) || performance.now();
    this.#stalledSince.set(neighbor, since);
    if (why && performance.now() - since > 2 * deadSecs * 1000)
      this.#router.explain(`no routes through ${address}: ${why}`);
  }
}
