// One message from a client, and what the leases say about it (RFC 2131, 4.3).
import { isRunning, type Lease, type LeaseStore } from '../../../stores/leases/store.ts';
import { ipv4Number } from '../../../wire/addresses.ts';
import type { Message } from './messages.ts';
import { NO_ADDRESS } from './packets.ts';
import type { Settings } from './settings.ts';
import { covers, type Subnet } from './subnets.ts';
import type { Reply } from './vocabulary.ts';

const OFFER_MS = 60_000;
const DECLINED_MS = 600_000;

const SILENCE: Reply = { type: 'ignore_request' };
const refusal = (message: string): Reply => ({ type: 'send_dhcp_nak', message });
export const unlessBlank = (ip: string): string | undefined => (ip === NO_ADDRESS ? undefined : ip);

/** A client may send its MAC address as its identifier at one time, and none at another. */
export function clientOf({ chaddr, named: { client_id } }: Message): string {
  return !client_id || client_id === `01${chaddr.replaceAll(':', '')}` ? chaddr : client_id.slice(0, 510);
}

export class Applicant {
  readonly message: Message;
  /** Undefined behind a relay whose network has no pool. */
  readonly subnet: Subnet | undefined;
  /** The address that it asks for, or uses. */
  readonly wanted: string | undefined;
  #client: string;
  #leases: LeaseStore;
  #spared: number[];
  #subnets: readonly Subnet[];

  constructor(message: Message, leases: LeaseStore, subnets: readonly Subnet[], serverIp: string) {
    const [relay, used] = [unlessBlank(message.giaddr), unlessBlank(message.ciaddr)];
    const around = (ip: string | undefined): Subnet | undefined => subnets.find((one) => ip && covers(one, ip));
    this.message = message;
    // A client behind a relay renews without it.
    this.subnet = relay ? around(relay) : (around(used) ?? subnets[0]);
    this.wanted = message.type === 'RELEASE' ? used : (message.named.requested_ip ?? used);
    this.#client = clientOf(message);
    this.#leases = leases;
    this.#subnets = subnets;
    const { router, next_server, dns_servers = [], ntp_servers = [] } = this.subnet?.settings ?? {};
    const known = [serverIp, relay, router, next_server, ...dns_servers, ...ntp_servers];
    this.#spared = known.flatMap((ip) => (ip ? ipv4Number(ip) : []));
  }

  get lease(): Lease | undefined {
    return this.#leases.leaseOf(this.#client);
  }

  /** Its reservation, if that is for this network. */
  get reserved(): { ip: string; settings: Settings } | undefined {
    const reservation = this.#leases.reservationOf(this.message.chaddr);
    return reservation && this.#isHere(reservation.ip) ? reservation : undefined;
  }

  isTaken(ip: string): boolean {
    return this.#leases.isTaken(ip, this.#client, this.message.chaddr);
  }

  /** What it has been promised: its reservation, or a lease that still runs. */
  promised(): { ip: string; settings?: Settings } | undefined {
    const { lease, reserved } = this;
    const running = isRunning(lease) && this.#isHere(lease.ip) ? lease : undefined;
    return reserved && reserved.ip !== running?.ip && !this.isTaken(reserved.ip) ? { ip: reserved.ip } : running;
  }

  /** RFC 2131, 4.3.1. */
  choice(): string | undefined {
    const { subnet } = this;
    const isFree = (ip: string | undefined): boolean => {
      const number = ip ? ipv4Number(ip) : -1;
      const isInPool = subnet && number >= subnet.first && number <= subnet.last;
      return Boolean(ip && isInPool && !this.#spared.includes(number) && !this.isTaken(ip));
    };
    return (
      this.promised()?.ip ??
      [this.lease?.ip, this.wanted].find(isFree) ??
      (subnet && this.#leases.freeIn(subnet.first, subnet.last, this.#spared))
    );
  }

  /** The answer that follows from what it has been promised, if anything. */
  remembered(): Reply | undefined {
    const promised = this.message.type === 'INFORM' ? undefined : this.promised();
    return promised && this.#grant(promised.ip, promised.settings);
  }

  /** The pool's answer. */
  fromPool(): Reply {
    const { message, subnet, wanted, lease } = this;
    if (message.type === 'INFORM')
      return subnet && wanted && covers(subnet, wanted) ? { type: 'send_dhcp_ack' } : SILENCE;
    const remembered = this.remembered();
    if (remembered || !subnet) return remembered ?? SILENCE;
    const choice = this.choice();
    if (message.type === 'DISCOVER') return choice ? this.#grant(choice) : SILENCE;
    const isChosen = message.named.server_ip !== undefined;
    if (wanted && choice === wanted && (isChosen || lease?.ip === wanted)) return this.#grant(wanted);
    // An unknown client may have its lease from another server, whose business it then is (4.3.2).
    const isWrong = isChosen || (wanted && (!covers(subnet, wanted) || this.isTaken(wanted)));
    return isWrong ? refusal('the address is not available') : SILENCE;
  }

  /** False means that the store is full. An offer does not cut a running lease short. */
  hold(ip: string, settings: Settings, secs: number): boolean {
    const { lease } = this;
    const isOffer = this.message.type === 'DISCOVER';
    const kept = isOffer && isRunning(lease) && lease.ip === ip && lease.state === 'bound' ? lease : undefined;
    const ends = isOffer ? Math.max(Date.now() + OFFER_MS, kept?.ends ?? 0) : Date.now() + secs * 1000;
    return this.#leases.put({
      client: this.#client,
      ip,
      settings,
      ends,
      state: isOffer && !kept ? 'offered' : 'bound',
    });
  }

  /** For a RELEASE or a DECLINE. False means that the address is not this client's to give up. */
  giveUp(): boolean {
    const { lease } = this;
    if (!lease || lease.ip !== this.wanted) return false;
    if (this.message.type === 'RELEASE') return this.#leases.put({ ...lease, ends: Date.now() });
    const { ip } = lease;
    return this.#leases.put({ client: ip, ip, state: 'declined', ends: Date.now() + DECLINED_MS, settings: {} });
  }

  /** It has taken another server's offer. */
  withdrawOffer(): void {
    const { lease } = this;
    if (lease?.state === 'offered') this.#leases.put({ ...lease, ends: Date.now() });
  }

  /** A handler may give an address that is in no known network, and that one is at home anywhere. */
  #isHere(ip: string): boolean {
    return (this.subnet !== undefined && covers(this.subnet, ip)) || !this.#subnets.some((one) => covers(one, ip));
  }

  #grant(ip: string, settings?: Settings): Reply {
    if (this.message.type === 'DISCOVER') return { ...settings, type: 'send_dhcp_offer', offered_ip: ip };
    return ip === this.wanted
      ? { ...settings, type: 'send_dhcp_ack', assigned_ip: ip }
      : refusal('the client has another address');
  }
}
