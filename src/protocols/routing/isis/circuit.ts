// Our interface: who we are on it, who else is, and how PDUs leave by it.
import { RunError } from '../../../base/errors.ts';
import type { FrameSocket } from '../../../transport/raw.ts';
import type { Prefix } from '../../../wire/addresses.ts';
import { MAX_LLC_BYTES } from '../../../wire/packets.ts';
import { ALL_SYSTEMS, LEVELS, LLC } from './packets.ts';
import type { Settings } from './settings.ts';

/** The number of our circuit, and so of our pseudonode. */
export const CIRCUIT = 1;
const MAX_LSP_BYTES = 1492;

export type Wire = Pick<FrameSocket, 'send' | 'interface' | 'mac'>;

export interface Adjacency {
  systemId: string;
  mac: string;
  address: string;
  isUp: boolean;
  expiresAt: number;
  /** On a LAN: its priority, and the pseudonode that it names. */
  priority?: number;
  lan?: string;
  /** Point to point: the number of its circuit. */
  circuit?: number;
}

export function dotted(systemId: string): string {
  return systemId.replace(/.{4}(?!$)/g, '$&.');
}

function undotted(id: string): string {
  return id.replace(/\W/g, '').toLowerCase();
}

export class Circuit {
  readonly settings: Settings;
  readonly systemId: string;
  readonly area: string;
  readonly mac: string;
  readonly network: Prefix;
  readonly types: (typeof LEVELS)[1];
  /** The largest PDU that the link takes, and the largest that we make apart from hellos. */
  readonly mtu: number;
  readonly room: number;
  /** By MAC address. */
  readonly neighbors = new Map<string, Adjacency>();
  isPointToPoint: boolean;
  #wire: Wire;

  constructor(wire: Wire, settings: Settings) {
    const { name, ipv4, mtu } = wire.interface;
    if (!ipv4)
      throw new RunError(
        `The interface ${name} has no IPv4 address. Give it one, as in "ip address add 192.0.2.1/24 dev ${name}".`,
      );
    this.#wire = wire;
    this.settings = settings;
    this.systemId = undotted(settings.system_id ?? wire.mac);
    this.area = undotted(settings.area);
    this.mac = wire.mac;
    this.network = ipv4;
    this.types = LEVELS[settings.level];
    this.mtu = Math.min(mtu, MAX_LLC_BYTES) - LLC.length;
    this.room = Math.min(this.mtu, MAX_LSP_BYTES);
    this.isPointToPoint = settings.network === 'point-to-point';
  }

  get up(): Adjacency[] {
    return [...this.neighbors.values()].filter(({ isUp }) => isUp);
  }

  get ownLan(): string {
    return `${this.systemId}0${CIRCUIT}`;
  }

  /** The pseudonode of the LAN's designated system, once that has named it (ISO 10589 section 8.4.5). */
  get lan(): string | undefined {
    const { up, mac, systemId, ownLan, settings } = this;
    if (this.isPointToPoint || up.length === 0) return undefined;
    const [best] = [...up, { priority: settings.priority, mac, systemId, lan: ownLan }].sort(
      (a, b) => Number(b.priority) - Number(a.priority) || (a.mac < b.mac ? 1 : -1),
    );
    return best?.lan?.startsWith(best.systemId) && !best.lan.endsWith('00') ? best.lan : undefined;
  }

  get isDesignated(): boolean {
    return this.lan === this.ownLan;
  }

  send(pdu: Buffer): void {
    this.#wire.send({
      destination: this.isPointToPoint ? ALL_SYSTEMS : this.types.group,
      payload: Buffer.concat([LLC, pdu]),
    });
  }
}
