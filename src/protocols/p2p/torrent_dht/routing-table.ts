import { isIPv6 } from 'node:net';
import { BUCKET_SIZE, type DhtNode, distance, nearest } from '../../../kit/torrent/krpc.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';

/** BEP 5 calls a node good for 15 minutes after it was heard. */
const GOOD_MS = 15 * 60_000;

type Contact = DhtNode & { heard: number; bucket: number };

/** The nodes that have spoken to us: eight for each of the 160 distances, and one for each address. */
export class RoutingTable {
  #id: string;
  #contacts = new Map<string, Contact>();

  constructor(id: string) {
    this.#id = id;
  }

  /** A good node keeps its place, also against another address that claims its id. */
  add({ id, host, port }: DhtNode): void {
    if (id === this.#id) return;
    const key = formatAddress({ host, port });
    this.#contacts.delete(key);
    const bucket = distance(id, this.#id).toString(2).length;
    const rivals = this.#good().filter((one) => one.bucket === bucket);
    if (rivals.length < BUCKET_SIZE && rivals.every((one) => one.id !== id))
      this.#contacts.set(key, { id, host, port, bucket, heard: Date.now() });
  }

  /** The nearest to `target` that are of the asker's family, without the asker. */
  nearest(target: string, { host, port }: Address): DhtNode[] {
    const fits = (one: Contact): boolean =>
      isIPv6(one.host) === isIPv6(host) && (one.host !== host || one.port !== port);
    return nearest(this.#good().filter(fits), target);
  }

  #good(): Contact[] {
    const since = Date.now() - GOOD_MS;
    for (const [key, { heard }] of this.#contacts) if (heard < since) this.#contacts.delete(key);
    return [...this.#contacts.values()];
  }
}
