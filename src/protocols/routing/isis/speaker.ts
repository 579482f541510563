// An IS-IS router with one circuit and one level, in either role.
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { Paced } from '../../../kit/routing/pace.ts';
import { MAX_NEIGHBORS, type Router, type Speaker } from '../../../kit/routing/router.ts';
import type { Neighbor } from '../../../kit/routing/routes.ts';
import { every } from '../../../kit/station.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import type { Frame } from '../../../wire/packets.ts';
import { firstOf, valuesOf } from '../../../wire/tagged.ts';
import { type Adjacency, Circuit, dotted, type Wire } from './circuit.ts';
import { Flooding } from './flooding.ts';
import { addressIn, buildHello, type Hello, hearsUs, mismatchOf } from './hellos.ts';
import { readLsp } from './lsps.ts';
import {
  csnp,
  DISCRIMINATOR,
  LEVELS,
  LLC,
  lanHello,
  POINT_TO_POINT_HELLO,
  pointToPointHello,
  psnp,
  TYPE_AT,
} from './packets.ts';
import type { Settings } from './settings.ts';

const GREETING_GAP_MS = 200;
const MAX_CSNP_SECS = 10;
const HELLO_TYPES = [LEVELS[1].hello, LEVELS[2].hello, POINT_TO_POINT_HELLO];
const KNOWN_TYPES = Object.values(LEVELS).flatMap(({ lsp, csnp, psnp }) => [lsp, csnp, psnp]);

/** Other protocols use LLC too, such as spanning tree and ES-IS. */
export function isIsis({ payload }: Frame): boolean {
  return payload.subarray(0, LLC.length).equals(LLC) && payload[LLC.length] === DISCRIMINATOR;
}

function asNeighbor({ address, systemId }: Pick<Adjacency, 'address' | 'systemId'>): Neighbor {
  return { neighbor: address, router_id: dotted(systemId) };
}

export class IsisSpeaker implements Speaker {
  #router: Router;
  #circuit: Circuit;
  #flooding: Flooding;
  /** A hello out of turn, so that a neighbour hears at once what has changed. A CSNP follows it. */
  #greeting: Paced;
  /** The databases have been compared since an adjacency last came up. */
  #hasCompared = false;

  constructor(router: Router, wire: Wire, settings: Settings) {
    const circuit = new Circuit(wire, settings);
    const sayHello = (): void => circuit.send(buildHello(circuit));
    this.#router = router;
    this.#circuit = circuit;
    this.#flooding = new Flooding(router, circuit);
    this.#greeting = new Paced(router, GREETING_GAP_MS, () => {
      sayHello();
      this.#describe();
    });
    this.#greeting.soon();
    every(router, settings.hello_interval_secs * 1000, sayHello);
    every(router, Math.min(MAX_CSNP_SECS, 3 * settings.hello_interval_secs) * 1000, () => this.#describe());
    every(router, 1000, () => {
      for (const one of circuit.neighbors.values())
        if (one.expiresAt < performance.now()) this.#drop(one, 'it fell silent');
      this.#flooding.age();
    });
  }

  hear({ source, payload }: Frame): MaybeAsync<void> {
    const circuit = this.#circuit;
    const pdu = payload.subarray(LLC.length);
    const type = (pdu[TYPE_AT] ?? 0) & 0x1f;
    if (HELLO_TYPES.includes(type))
      return this.#hearHello(
        source,
        type === POINT_TO_POINT_HELLO ? decode(pointToPointHello, pdu) : decode(lanHello, pdu),
      );
    if (!KNOWN_TYPES.includes(type)) throw new PeerFault(`an IS-IS PDU has the unknown type ${type}`);
    if (!circuit.neighbors.get(source)?.isUp) return;
    if (type === circuit.types.lsp) this.#flooding.hearLsp(readLsp(pdu));
    else if (type === circuit.types.csnp) {
      const { fields, first, last } = decode(csnp, pdu);
      this.#flooding.hearList(valuesOf(fields, 'entries').flat(), { first, last });
      this.#hasCompared = true;
    } else if (type === circuit.types.psnp && (circuit.isPointToPoint || circuit.isDesignated))
      this.#flooding.hearList(valuesOf(decode(psnp, pdu).fields, 'entries').flat());
  }

  hasTold(): boolean {
    return this.#hasCompared && this.#flooding.database.isInStep && this.#flooding.isIdle;
  }

  hasHeard(): boolean {
    return this.hasTold() && this.#flooding.database.isQuiet;
  }

  /** A hello that lists nobody, and that is good for a second, ends each adjacency. */
  stop(): void {
    this.#flooding.database.retireAll();
    this.#flooding.send(Infinity);
    this.#circuit.neighbors.clear();
    this.#circuit.send(buildHello(this.#circuit, 1));
  }

  #describe(): void {
    const { isDesignated, isPointToPoint, up } = this.#circuit;
    if (!isDesignated && !(isPointToPoint && up.length > 0)) return;
    this.#flooding.describe();
    this.#hasCompared = true;
  }

  #hearHello(mac: string, hello: Hello): MaybeAsync<void> {
    const circuit = this.#circuit;
    const explain = (why: string): void => this.#router.explain(`no adjacency with ${dotted(hello.source)}: ${why}`);
    const isOtherLevel = 'lan' in hello && (hello.type & 0x1f) !== circuit.types.hello;
    // A router of both levels sends a hello for each.
    if (isOtherLevel && hello.levels & circuit.settings.level) return;
    const mismatch = mismatchOf(hello, circuit);
    if (mismatch) return explain(mismatch);
    const sender = { systemId: hello.source, address: String(addressIn(hello, circuit)) };
    return after(this.#router.admits(asNeighbor(sender)), (isAdmitted) => {
      const known = circuit.neighbors.get(mac);
      if (known && (known.systemId !== sender.systemId || known.address !== sender.address))
        this.#drop(known, 'its system id or address changed');
      else if (known && !isAdmitted) this.#drop(known, 'it is refused');
      if (!isAdmitted || mismatchOf(hello, circuit)) return;
      if ('lan' in hello === circuit.isPointToPoint) {
        for (const one of circuit.neighbors.values()) this.#drop(one, 'its kind of network changed');
        circuit.isPointToPoint = !circuit.isPointToPoint;
      }
      if (!circuit.neighbors.has(mac) && circuit.neighbors.size >= (circuit.isPointToPoint ? 1 : MAX_NEIGHBORS))
        return explain('the link has all the neighbours that it can');
      this.#takeHello({ ...sender, mac }, hello);
    });
  }

  #takeHello(sender: Pick<Adjacency, 'systemId' | 'address' | 'mac'>, hello: Hello): void {
    const circuit = this.#circuit;
    const [known, lanBefore] = [circuit.neighbors.get(sender.mac), circuit.lan];
    const isUp = hearsUs(hello, circuit, known !== undefined);
    if (isUp === undefined) {
      this.#greeting.soon();
      return;
    }
    const place =
      'lan' in hello
        ? { priority: hello.priority & 0x7f, lan: hello.lan }
        : { circuit: firstOf(hello.fields, 'handshake')?.own?.circuit };
    circuit.neighbors.set(sender.mac, {
      ...sender,
      ...place,
      isUp,
      expiresAt: performance.now() + hello.holdSecs * 1000,
    });
    if (isUp && !known?.isUp) {
      this.#hasCompared = false;
      this.#router.up(asNeighbor(sender));
    }
    if (!isUp && known?.isUp) this.#router.down(asNeighbor(sender), 'its hellos no longer list us');
    if (isUp !== known?.isUp || circuit.lan !== lanBefore) this.#changed();
  }

  #drop(neighbor: Adjacency, reason: string): void {
    this.#circuit.neighbors.delete(neighbor.mac);
    if (neighbor.isUp) this.#router.down(asNeighbor(neighbor), reason);
    this.#changed();
  }

  #changed(): void {
    this.#greeting.soon();
    this.#flooding.database.review();
  }
}
