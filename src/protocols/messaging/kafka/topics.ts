// Listing, making and deleting topics.
import { succeeds, unlessHandled, verdictOf } from '../../../kit/messaging/verdict.ts';
import { MAX_PARTITIONS, nameProblem } from '../../../stores/topics/logs.ts';
import { type Answers, type Caller, inTurn, NODE_ID, type Outcome, outcomeOf, react } from './caller.ts';
import { CODE } from './errors.ts';

const DONE: Outcome = { error: CODE.NONE };
const UNKNOWN: Outcome = { error: CODE.UNKNOWN_TOPIC_OR_PARTITION };
const NO_ROOM: Outcome = {
  error: CODE.POLICY_VIOLATION,
  message: `The store is full, or would have over ${MAX_PARTITIONS} partitions.`,
};

async function create(caller: Caller, topic: string, partitions: number, isTrial = false): Promise<Outcome> {
  const { peer } = caller;
  const problem = nameProblem(topic);
  if (problem) return { error: CODE.INVALID_TOPIC_EXCEPTION, message: `A topic's name ${problem}.` };
  if (peer.store.topics.has(topic)) return { error: CODE.TOPIC_ALREADY_EXISTS };
  if (partitions < 1 || partitions > MAX_PARTITIONS) return { error: CODE.INVALID_PARTITIONS };
  if (isTrial) return DONE;
  const fields = { topic, partitions, ...caller.client };
  const verdict = verdictOf(
    await peer.ask('kafka_create_topic', fields, unlessHandled(peer, 'kafka_create_topic', fields)),
  );
  if (verdict.outcome === 'accept' && !peer.store.grow(topic, partitions)) return NO_ROOM;
  react(caller, verdict);
  return outcomeOf(verdict);
}

async function remove(caller: Caller, topic: string): Promise<Outcome> {
  const { peer } = caller;
  if (!peer.store.topics.has(topic)) return UNKNOWN;
  const fields = { topic, ...caller.client };
  const verdict = verdictOf(
    await peer.ask('kafka_delete_topic', fields, unlessHandled(peer, 'kafka_delete_topic', fields)),
  );
  if (verdict.outcome === 'accept') peer.store.delete(topic);
  react(caller, verdict);
  return succeeds(verdict) ? DONE : outcomeOf(verdict);
}

/** Consumers do not ask for a topic to be made, so one that a handler or the model would fill is made for them. */
function isMadeOnUse({ peer }: Caller, topic: string, mayCreate: boolean): boolean {
  if (peer.namedInRules('kafka_consume', 'topic').includes(topic)) return true;
  return peer.params.auto_create_topics && (mayCreate || !peer.storeIsOn);
}

export const administering: Answers<'Metadata' | 'CreateTopics' | 'DeleteTopics' | 'CreatePartitions'> = {
  async Metadata({ topics: named, mayCreate }, caller, version) {
    const { store, params } = caller.peer;
    const wantsAll = named === null || (version === 0 && named.length === 0);
    const topics = await inTurn(new Set(wantsAll ? store.topics.keys() : named), async (name) => {
      const isMade = !store.topics.has(name) && !wantsAll && isMadeOnUse(caller, name, mayCreate);
      const { error } = isMade ? await create(caller, name, params.num_partitions) : UNKNOWN;
      const partitions = store.topics
        .get(name)
        ?.map((_, index) => ({ index, leader: NODE_ID, replicas: [NODE_ID], inSync: [NODE_ID] }));
      return partitions ? { name, partitions } : { name, error: error || UNKNOWN.error };
    });
    return { brokers: [{ id: NODE_ID, ...caller.advertised }], clusterId: 'netget', controllerId: NODE_ID, topics };
  },

  // One broker stands in for any number of replicas, and a topic's settings are passed over.
  CreateTopics: async ({ topics, isTrial }, caller) => ({
    topics: await inTurn(topics, async ({ name, partitions, assignments }) => {
      const count = partitions === -1 ? assignments.length || caller.peer.params.num_partitions : partitions;
      return { name, ...(await create(caller, name, count, isTrial)) };
    }),
  }),

  DeleteTopics: async ({ names }, caller) => ({
    topics: await inTurn(names, async (name) => ({ name, ...(await remove(caller, name)) })),
  }),

  CreatePartitions: ({ topics, isTrial }, { peer: { store } }) => ({
    topics: topics.map(({ name, count }) => {
      const partitions = store.topics.get(name);
      if (!partitions) return { name, ...UNKNOWN };
      if (count <= partitions.length)
        return { name, error: CODE.INVALID_PARTITIONS, message: `The topic has ${partitions.length} already.` };
      return { name, ...(isTrial || store.grow(name, count) ? DONE : NO_ROOM) };
    }),
  }),
};
