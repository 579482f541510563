// Our interface: who we are on it, who leads it, and how packets leave by it.
import { inGroupsOf, inGroupsWithin } from '../../../kit/routing/routes.ts';
import type { IpSocket } from '../../../transport/raw.ts';
import { ipv4Text, maskOf, type Prefix } from '../../../wire/addresses.ts';
import type { Voter } from './election.ts';
import { bytesToSend, type Lsa } from './lsas.ts';
import {
  ALL_ROUTERS,
  DESIGNATED_ROUTERS,
  HEADER_BYTES,
  LSA_HEADER_BYTES,
  type LsaHeader,
  lsaHeaders,
  NOBODY,
  packet,
  type TYPES,
  update,
} from './packets.ts';
import { type Settings, USUAL_HELLO_SECS } from './settings.ts';

const [IP_HEADER_BYTES, MOST_FIXED_BYTES] = [20, 8];
const MAX_RETRANSMIT_SECS = 5;

export class Segment implements Voter {
  readonly routerId: string;
  readonly address: string;
  readonly network: Prefix;
  readonly mask: string;
  readonly area: string;
  readonly priority: number;
  readonly mtu: number;
  readonly isPointToPoint: boolean;
  /** The bytes that a packet's list of items may take. */
  readonly room: number;
  designated = NOBODY;
  backup = NOBODY;
  helloSecs: number;
  deadSecs: number;
  #socket: Pick<IpSocket, 'send'>;

  constructor(socket: Pick<IpSocket, 'send' | 'interface'>, settings: Settings) {
    const { hello_interval_secs: hello, dead_interval_secs: dead } = settings;
    this.#socket = socket;
    this.network = socket.interface.ipv4;
    this.address = this.network.address;
    this.mask = maskOf(this.network.length);
    this.routerId = settings.router_id ?? this.address;
    this.area = typeof settings.area === 'number' ? ipv4Text(settings.area) : settings.area;
    this.priority = settings.priority;
    this.mtu = Math.min(socket.interface.mtu, 0xffff);
    this.isPointToPoint = settings.network === 'point-to-point';
    this.room = Math.max(this.mtu, 576) - IP_HEADER_BYTES - HEADER_BYTES - MOST_FIXED_BYTES;
    this.helloSecs = hello ?? Math.min(USUAL_HELLO_SECS, Math.ceil((dead ?? Infinity) / 4));
    this.deadSecs = dead ?? 4 * this.helloSecs;
  }

  get retransmitMs(): number {
    return Math.min(MAX_RETRANSMIT_SECS, 2 * this.helloSecs) * 1000;
  }

  /** Where floods and their acknowledgements go. */
  get group(): string {
    return this.isPointToPoint || this.isLeader(this.address) ? ALL_ROUTERS : DESIGNATED_ROUTERS;
  }

  isLeader(address: string): boolean {
    return address === this.designated || address === this.backup;
  }

  send(type: keyof typeof TYPES, body: Buffer, to: string): void {
    const payload = packet.build({ type, routerId: this.routerId, area: this.area, body });
    this.#socket.send({ destination: this.isPointToPoint ? ALL_ROUTERS : to, payload });
  }

  sendLsas(lsas: Iterable<Lsa>, to: string, mostPackets = Infinity): void {
    for (const some of inGroupsWithin(this.room, lsas, ({ bytes }) => bytes.length).slice(0, mostPackets))
      this.send('update', update.build(some.map(bytesToSend)), to);
  }

  acknowledge(headers: readonly LsaHeader[], to: string): void {
    for (const some of inGroupsOf(Math.floor(this.room / LSA_HEADER_BYTES), headers))
      this.send('acknowledgement', lsaHeaders.build(some), to);
  }
}
