// What a querier has heard, and the services that follow from it.
import { fold, identityOf, type Rr } from './messages.ts';

const MAX_NAMES = 4096;
const MAX_OF_A_NAME = 512;
/** Records of one set may come in several packets, so a flush spares those this fresh (RFC 6762, 10.2). */
const FLUSH_MS = 1000;
const INSTANCE = /^(.+)\.(_[^.]+\._(?:tcp|udp))\.local$/is;

export type Found = {
  service_type: string;
  instance_name: string;
  hostname: string;
  port: number;
  addresses: string[];
  /** A key with no value has true. */
  properties: Record<string, string | true>;
};

type Held = Rr & { heard: number };

export function partsOf(name: string): Pick<Found, 'instance_name' | 'service_type'> | undefined {
  const [, instance_name, type] = INSTANCE.exec(name) ?? [];
  return instance_name && type ? { instance_name, service_type: fold(type) } : undefined;
}

/** The first of two equal keys counts (RFC 6763, 6.4). */
function propertiesOf(parts: readonly Buffer[]): Found['properties'] {
  const pairs = parts.map((part) => /^([^=]*)(?:=(.*))?$/s.exec(part.toString()) ?? []);
  const firsts = new Map(pairs.toReversed().map((pair) => [fold(String(pair[1])), pair]));
  return Object.fromEntries(
    pairs.filter((pair) => pair[1] && firsts.get(fold(pair[1])) === pair).map(([, key, value]) => [key, value ?? true]),
  );
}

export class Cache {
  #names = new Map<string, Map<string, Held>>();

  /** The name that was heard of longest ago makes room. */
  take(records: readonly Rr[]): void {
    const heard = performance.now();
    for (const record of records) {
      const name = fold(record.name);
      const held = this.#names.get(name) ?? new Map<string, Held>();
      for (const [identity, old] of held)
        if (record.flush && record.ttl > 0 && old.type === record.type && old.heard < heard - FLUSH_MS)
          held.delete(identity);
      held.delete(identityOf(record));
      if (record.ttl > 0 && held.size < MAX_OF_A_NAME) held.set(identityOf(record), { ...record, heard });
      this.#names.delete(name);
      this.#names.set(name, held);
      if (this.#names.size > MAX_NAMES) this.#names.delete(String(this.#names.keys().next().value));
    }
  }

  /** With the life that each has left. The newest is last. */
  get(name: string, type: string): Rr[] {
    const now = performance.now();
    return [...(this.#names.get(fold(name))?.values() ?? [])]
      .map(({ heard, ...record }) => ({ ...record, ttl: record.ttl - Math.floor((now - heard) / 1000) }))
      .filter((record) => record.type === type && record.ttl > 0);
  }

  addressesOf(host: string): string[] {
    return ['A', 'AAAA'].flatMap((type) => this.get(host, type).map(({ data }) => String(data)));
  }

  /** A service as far as it is known, and the questions that would complete it. */
  resolve(name: string): { found: Found | undefined; lacks: { name: string; type: string }[] } {
    const [place, text] = ['SRV', 'TXT'].map((type) => this.get(name, type).at(-1));
    const { target = '', port = 0 } = (place?.data ?? {}) as { target?: string; port?: number };
    const addresses = this.addressesOf(target);
    const parts = place && partsOf(place.name);
    return {
      found: parts && {
        ...parts,
        hostname: target,
        port,
        addresses,
        properties: propertiesOf((text?.data ?? []) as Buffer[]),
      },
      lacks: [
        ...(place ? [] : [{ name, type: 'SRV' }]),
        ...(text ? [] : [{ name, type: 'TXT' }]),
        ...(place && addresses.length === 0 ? ['A', 'AAAA'].map((type) => ({ name: target, type })) : []),
      ],
    };
  }
}
