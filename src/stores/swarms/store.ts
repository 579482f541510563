// Which BitTorrent peers have which torrent. A tracker and a DHT node may share it.
import { isIP } from 'node:net';
import { FieldError, RunError } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import { type Address, formatAddress, parseTarget } from '../../transport/address.ts';
import { ipBytes, ipText } from '../../wire/addresses.ts';
import { namedValues, recordsIn } from '../data/named-values.ts';
import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind } from '../store.ts';

const MAX_MEMBERS = 100_000;
const MAX_IN_SWARM = 2000;
const MEMBER_BYTES = 1024;

interface Member extends Address {
  isSeeder: boolean;
}

interface Announced extends Member {
  infoHash: string;
  ends: number;
}

export interface Counts {
  seeders: number;
  leechers: number;
  completed: number;
}

/** Reads `192.0.2.1:6881` or `[2001:db8::1]:6881`. */
export function parsePeer(text: string): Address | undefined {
  const { host = '', port = 0, scheme, path } = parseTarget(text) ?? {};
  return isIP(host) && !host.includes('%') && !scheme && !path ? { host: ipText(ipBytes(host)), port } : undefined;
}

/** When it is full, the peer that announced longest ago makes room. Those of `data` stay. */
export class SwarmStore implements Store {
  #given = new Map<string, Member[]>();
  #swarms = new Map<string, { members: Map<string, Announced>; completed: number }>();
  #byAge = new Set<Announced>();
  #capacity: number;

  constructor(maxBytes: number) {
    this.#capacity = Math.max(1, Math.min(MAX_MEMBERS, Math.floor(maxBytes / MEMBER_BYTES)));
  }

  get sample(): Fields | undefined {
    const [info_hash] = this.#given.keys();
    return info_hash ? { info_hash } : undefined;
  }

  async fill(seed: Seed): Promise<void> {
    const given = new Map([...this.#given, ...recordsIn<[string, Member[]]>(seed)]);
    if ([...given.values()].flat().length > this.#capacity)
      throw new RunError(`data has over ${this.#capacity} peers, which is all that the store holds.`);
    this.#given = given;
  }

  join(infoHash: string, member: Member, lifeMs: number, hasJustCompleted = false): void {
    const swarm = this.#swarms.get(infoHash) ?? { members: new Map<string, Announced>(), completed: 0 };
    const key = formatAddress(member);
    const earlier = swarm.members.get(key);
    if (hasJustCompleted && !earlier?.isSeeder) swarm.completed++;
    const displaced = earlier ?? (swarm.members.size >= MAX_IN_SWARM ? swarm.members.values().next().value : undefined);
    if (displaced) this.leave(infoHash, displaced);
    const announced = { ...member, infoHash, ends: Date.now() + lifeMs };
    swarm.members.set(key, announced);
    this.#swarms.set(infoHash, swarm);
    this.#byAge.add(announced);
    for (const oldest of this.#byAge) {
      if (this.#byAge.size <= this.#capacity && oldest.ends > Date.now()) break;
      this.leave(oldest.infoHash, oldest);
    }
  }

  leave(infoHash: string, address: Address): void {
    const members = this.#swarms.get(infoHash)?.members;
    const member = members?.get(formatAddress(address));
    if (!members || !member) return;
    members.delete(formatAddress(address));
    this.#byAge.delete(member);
    if (members.size === 0) this.#swarms.delete(infoHash);
  }

  /** Those of `data`, and then the latest to announce. */
  members(infoHash: string): Member[] {
    const [given, now] = [this.#given.get(infoHash) ?? [], Date.now()];
    const known = new Set(given.map(formatAddress));
    const announced = [...(this.#swarms.get(infoHash)?.members ?? [])].reverse();
    return [...given, ...announced.filter(([key, { ends }]) => ends > now && !known.has(key)).map(([, one]) => one)];
  }

  counts(infoHash: string): Counts {
    const members = this.members(infoHash);
    const seeders = members.filter(({ isSeeder }) => isSeeder).length;
    return { seeders, leechers: members.length - seeders, completed: this.#swarms.get(infoHash)?.completed ?? 0 };
  }

  async close(): Promise<void> {
    for (const table of [this.#given, this.#swarms, this.#byAge]) table.clear();
  }
}

function readSwarm(infoHash: string, peers: unknown): [string, Member[]] {
  if (!/^[\da-f]{40}$/i.test(infoHash)) throw new FieldError([], 'must be named by an info hash of 40 hex digits');
  if (!Array.isArray(peers) || peers.length > MAX_IN_SWARM)
    throw new FieldError([], `must be a list of up to ${MAX_IN_SWARM} peers`);
  const members = peers.map((peer, index) => {
    const address = parsePeer(String(peer));
    if (!address) throw new FieldError([index], 'must be an IP address and a port, like 192.0.2.1:6881');
    return { ...address, isSeeder: true };
  });
  return [infoHash.toLowerCase(), members];
}

export const swarmsKind: StoreKind<SwarmStore> = {
  name: 'swarms',
  holds: namedValues('swarm', readSwarm),
  isIncidental: true,
  create: ({ maxBytes }) => new SwarmStore(maxBytes),
};
