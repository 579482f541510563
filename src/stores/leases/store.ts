import { RunError } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import { ipv4Number, ipv4Text } from '../../wire/addresses.ts';
import { recordsIn } from '../data/named-values.ts';
import type { Seed } from '../data/seed.ts';
import type { Store } from '../store.ts';

const MAX_LEASES = 65_536;
const ENTRY_BYTES = 256;

export interface Reservation {
  mac: string;
  ip: string;
  settings: Fields;
}

export interface Lease {
  client: string;
  ip: string;
  /** A declined address is in use by a stranger, and belongs to no client. */
  state: 'offered' | 'bound' | 'declined';
  /** In ms since 1970. A lease that has ended is kept while there is room, so that its client gets the address again. */
  ends: number;
  settings: Fields;
}

const sizeOf = ({ settings }: Lease | Reservation): number => ENTRY_BYTES + JSON.stringify(settings).length;

export const isRunning = (lease: Lease | undefined): lease is Lease => lease !== undefined && lease.ends > Date.now();

/** Which client has which IPv4 address, and which addresses are kept for a MAC address. */
export class LeaseStore implements Store {
  #reservations = new Map<string, Reservation>();
  #reserved = new Map<number, Reservation>();
  #byClient = new Map<string, Lease>();
  #byAddress = new Map<number, Lease>();
  #leaseBytes = 0;
  #reservedBytes = 0;
  #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** All of it goes in, or none. A reservation replaces the one of its MAC address. */
  async fill(seed: Seed): Promise<void> {
    const reservations = new Map(this.#reservations);
    for (const one of recordsIn<Reservation>(seed)) reservations.set(one.mac, one);
    const reserved = new Map<number, Reservation>();
    let bytes = 0;
    for (const one of reservations.values()) {
      const rival = reserved.get(ipv4Number(one.ip));
      if (rival) throw new RunError(`data reserves ${one.ip} for both ${rival.mac} and ${one.mac}.`);
      reserved.set(ipv4Number(one.ip), one);
      bytes += sizeOf(one);
    }
    if (bytes + this.#leaseBytes > this.#maxBytes) throw new RunError('The reservations do not fit in max_store_mb.');
    [this.#reservations, this.#reserved, this.#reservedBytes] = [reservations, reserved, bytes];
  }

  reservationOf(mac: string): Reservation | undefined {
    return this.#reservations.get(mac);
  }

  leaseOf(client: string): Lease | undefined {
    return this.#byClient.get(client);
  }

  /** Whether another client holds the address, or another MAC address has it reserved. */
  isTaken(ip: string, client: string, mac: string): boolean {
    const lease = this.#byAddress.get(ipv4Number(ip));
    if (isRunning(lease) && lease.client === client) return false;
    return isRunning(lease) || (this.#reserved.get(ipv4Number(ip))?.mac ?? mac) !== mac;
  }

  /** The first address of the range that nobody has had, or else the one that has been free for longest. */
  freeIn(first: number, last: number, spared: readonly number[]): string | undefined {
    let oldest: Lease | undefined;
    for (let address = first; address <= last; address++) {
      if (spared.includes(address) || this.#reserved.has(address)) continue;
      const lease = this.#byAddress.get(address);
      if (!lease) return ipv4Text(address);
      if (!oldest || lease.ends < oldest.ends) oldest = lease;
    }
    return isRunning(oldest) ? undefined : (oldest as Lease | undefined)?.ip;
  }

  /** It replaces the client's lease and the address's. False means that the store is full. */
  put(lease: Lease): boolean {
    const replaced = [...new Set([this.#byClient.get(lease.client), this.#byAddress.get(ipv4Number(lease.ip))])];
    const fits = (): boolean => {
      const freed = replaced.filter((old): old is Lease => old !== undefined && this.#byClient.get(old.client) === old);
      const bytes = freed.reduce((sum, old) => sum - sizeOf(old), this.#leaseBytes + sizeOf(lease));
      return this.#byClient.size - freed.length < MAX_LEASES && bytes + this.#reservedBytes <= this.#maxBytes;
    };
    if (!fits()) for (const old of this.#byClient.values()) if (!isRunning(old)) this.#remove(old);
    if (!fits()) return false;
    for (const old of replaced) if (old) this.#remove(old);
    this.#byClient.set(lease.client, lease);
    this.#byAddress.set(ipv4Number(lease.ip), lease);
    this.#leaseBytes += sizeOf(lease);
    return true;
  }

  async close(): Promise<void> {
    for (const table of [this.#reservations, this.#reserved, this.#byClient, this.#byAddress]) table.clear();
  }

  #remove(lease: Lease): void {
    if (this.#byClient.get(lease.client) !== lease) return;
    this.#byClient.delete(lease.client);
    this.#byAddress.delete(ipv4Number(lease.ip));
    this.#leaseBytes -= sizeOf(lease);
  }
}
