// The client as a member of a consumer group.
import { assignment, type ResponseOf, subscription } from './apis.ts';
import type { Broker, Cluster } from './cluster.ts';
import { BrokerError, CODE, sound } from './errors.ts';
import { decode, encode } from './layout.ts';

const HEARTBEAT_MS = 500;
const MAX_JOINS = 20;
const MAX_ITEMS = 100_000;
/** The member has to join again. */
const OUTDATED: readonly number[] = [
  CODE.REBALANCE_IN_PROGRESS,
  CODE.ILLEGAL_GENERATION,
  CODE.UNKNOWN_MEMBER_ID,
  CODE.MEMBER_ID_REQUIRED,
];

export class Membership {
  /** Its partitions are still its own. */
  isCurrent = false;
  #cluster: Cluster;
  #topic: string;
  #ids: { groupId: string; memberId: string; generation: number };
  #coordinator: Broker | undefined;
  #lastBeat = 0;

  constructor(cluster: Cluster, groupId: string, topic: string) {
    this.#cluster = cluster;
    this.#topic = topic;
    this.#ids = { groupId, memberId: '', generation: -1 };
  }

  /** Gives its partitions, each with the offset that was committed, or -1. */
  async join(): Promise<Map<number, number>> {
    const cluster = this.#cluster;
    const { groupId } = this.#ids;
    const coordinator = await cluster.broker(sound(await cluster.first.call('FindCoordinator', { key: groupId })).id);
    this.#coordinator = coordinator;
    const protocols = [{ name: 'range', metadata: encode(subscription, { topics: [this.#topic] }, 0) }];
    const sessionMs = cluster.link.params.session_timeout_secs * 1000;
    const terms = { sessionMs, rebalanceMs: sessionMs, protocolType: 'consumer', protocols };
    for (let joins = 0; joins < MAX_JOINS; joins++) {
      const joined = await coordinator.call('JoinGroup', { ...this.#ids, ...terms });
      this.#ids = { groupId, memberId: joined.memberId || this.#ids.memberId, generation: joined.generation };
      if (!this.#stillIn(joined)) continue;
      const assignments = joined.leader === joined.memberId ? await this.#shareOut(joined.members) : [];
      const synced = await coordinator.call('SyncGroup', { ...this.#ids, assignments });
      if (!this.#stillIn(synced)) continue;
      const shares = synced.assignment.length > 0 ? decode(assignment, synced.assignment, 0, MAX_ITEMS).topics : [];
      const topics = shares.filter(({ name }) => name === this.#topic);
      const committed = sound(await coordinator.call('OffsetFetch', { groupId, topics })).topics;
      this.isCurrent = true;
      this.#lastBeat = performance.now();
      return new Map(committed.flatMap(({ partitions }) => partitions.map((one) => [one.index, sound(one).offset])));
    }
    throw new BrokerError(CODE.REBALANCE_IN_PROGRESS, 'the group does not settle');
  }

  /** Sends a heartbeat if one is due. */
  async stayIn(): Promise<void> {
    if (!this.#coordinator || !this.isCurrent || performance.now() - this.#lastBeat < HEARTBEAT_MS) return;
    this.#lastBeat = performance.now();
    this.#stillIn(await this.#coordinator.call('Heartbeat', this.#ids));
  }

  async commit(offsets: Map<number, number>): Promise<void> {
    const partitions = [...offsets].map(([index, offset]) => ({ index, offset }));
    const reply = await this.#coordinator?.call('OffsetCommit', {
      ...this.#ids,
      topics: [{ name: this.#topic, partitions }],
    });
    for (const partition of reply?.topics[0]?.partitions ?? []) this.#stillIn(partition);
  }

  async leave(): Promise<void> {
    const { memberId } = this.#ids;
    if (memberId) await this.#coordinator?.call('LeaveGroup', { ...this.#ids, members: [{ memberId }] });
  }

  #stillIn(reply: { error: number }): boolean {
    if (reply.error === CODE.NONE) return true;
    this.isCurrent = false;
    if (reply.error === CODE.UNKNOWN_MEMBER_ID) this.#ids.memberId = '';
    if (!OUTDATED.includes(reply.error)) sound(reply);
    return false;
  }

  /** The "range" way: each topic's partitions go to its members in runs. */
  async #shareOut(members: ResponseOf<'JoinGroup'>['members']): Promise<{ memberId: string; assignment: Buffer }[]> {
    const wishes = members
      .map(({ memberId, metadata }) => ({
        memberId,
        topics: new Set(decode(subscription, metadata, 0, MAX_ITEMS).topics),
      }))
      .sort((a, b) => (a.memberId < b.memberId ? -1 : 1));
    const { topics } = await this.#cluster.describe([...new Set(wishes.flatMap((wish) => [...wish.topics]))]);
    return wishes.map((wish) => {
      const shares = topics
        .filter(({ name }) => wish.topics.has(name))
        .map(({ name, partitions: { length } }) => {
          const takers = wishes.filter((other) => other.topics.has(name));
          const startOf = (place: number): number =>
            place * Math.floor(length / takers.length) + Math.min(place, length % takers.length);
          const place = takers.indexOf(wish);
          const partitions = Array.from(
            { length: startOf(place + 1) - startOf(place) },
            (_, at) => startOf(place) + at,
          );
          return { name, partitions };
        });
      return { memberId: wish.memberId, assignment: encode(assignment, { topics: shares }, 0) };
    });
  }
}
