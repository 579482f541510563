// The requests of Kafka's protocol, each in the versions that come before its "flexible" encoding.
import {
  bool,
  bytes,
  type Field,
  int8,
  int16,
  int32,
  int64,
  list,
  maybeList,
  maybeString,
  rows,
  since,
  string,
  struct,
  usually,
} from './layout.ts';

export interface Api<Q, R> {
  key: number;
  min: number;
  max: number;
  request: Field<Q>;
  response: Field<R>;
}

type Fields<T> = { [K in keyof T]: Field<T[K]> };

function api<Q extends object, R extends object>(
  key: number,
  [min, max]: [number, number],
  request: Fields<Q>,
  response: Fields<R>,
): Api<Q, R> {
  return { key, min, max, request: struct(request), response: struct(response) };
}

function byTopic<P extends object>(partition: Fields<P>): Field<{ name: string; partitions: P[] }[]> {
  return rows({ name: string, partitions: rows(partition) });
}

const error = int16;
const none32 = usually(-1, int32);
const none64 = usually(-1, int64);
const throttle = (version: number): Field<number> => since(version, int32);
const operations = usually(-(2 ** 31), int32);
const membership = { groupId: string, generation: none32, memberId: string };
const topicPartitions = struct({ name: string, partitions: list(int32) });

export const requestHeader = struct({ key: int16, version: int16, correlationId: int32, clientId: string });

/** What consumers put in the bytes that a group passes between them. */
export const subscription = struct({ version: int16, topics: list(string), userData: bytes });
export const assignment = struct({ version: int16, topics: list(topicPartitions), userData: bytes });

export const APIS = {
  Produce: api(
    0,
    [0, 8],
    {
      transactionalId: since(3, maybeString),
      acks: int16,
      timeoutMs: int32,
      topics: byTopic({ index: int32, records: bytes }),
    },
    {
      topics: byTopic({
        index: int32,
        error,
        offset: none64,
        appendTime: since(2, none64),
        startOffset: since(5, int64),
        recordErrors: since(8, rows({ index: int32, message: maybeString })),
        message: since(8, maybeString),
      }),
      throttle: throttle(1),
    },
  ),
  Fetch: api(
    1,
    [4, 11],
    {
      replicaId: none32,
      maxWaitMs: int32,
      minBytes: int32,
      maxBytes: int32,
      isolation: int8,
      sessionId: since(7, int32),
      sessionEpoch: since(7, none32),
      topics: byTopic({
        index: int32,
        leaderEpoch: since(9, none32),
        offset: int64,
        startOffset: since(5, none64),
        maxBytes: int32,
      }),
      forgotten: since(7, list(topicPartitions)),
      rack: since(11, string),
    },
    {
      throttle: throttle(1),
      error: since(7, error),
      sessionId: since(7, int32),
      topics: byTopic({
        index: int32,
        error,
        endOffset: none64,
        stableOffset: none64,
        startOffset: since(5, int64),
        aborted: rows({ producerId: int64, offset: int64 }),
        preferredReplica: since(11, none32),
        records: bytes,
      }),
    },
  ),
  ListOffsets: api(
    2,
    [1, 5],
    {
      replicaId: none32,
      isolation: since(2, int8),
      topics: byTopic({ index: int32, leaderEpoch: since(4, none32), timestamp: int64 }),
    },
    {
      throttle: throttle(2),
      topics: byTopic({ index: int32, error, timestamp: none64, offset: none64, leaderEpoch: since(4, none32) }),
    },
  ),
  Metadata: api(
    3,
    [0, 8],
    {
      topics: maybeList(string),
      mayCreate: since(4, usually(true, bool)),
      wantsClusterOperations: since(8, bool),
      wantsTopicOperations: since(8, bool),
    },
    {
      throttle: throttle(3),
      brokers: rows({ id: int32, host: string, port: int32, rack: since(1, maybeString) }),
      clusterId: since(2, maybeString),
      controllerId: since(1, none32),
      topics: rows({
        error,
        name: string,
        isInternal: since(1, bool),
        partitions: rows({
          error,
          index: int32,
          leader: int32,
          leaderEpoch: since(7, none32),
          replicas: list(int32),
          inSync: list(int32),
          offline: since(5, list(int32)),
        }),
        operations: since(8, operations),
      }),
      operations: since(8, operations),
    },
  ),
  OffsetCommit: api(
    8,
    [2, 7],
    {
      ...membership,
      instanceId: since(7, maybeString),
      retentionMs: since(2, none64, 4),
      topics: byTopic({ index: int32, offset: int64, leaderEpoch: since(6, none32), metadata: string }),
    },
    { throttle: throttle(3), topics: byTopic({ index: int32, error }) },
  ),
  OffsetFetch: api(
    9,
    [1, 5],
    { groupId: string, topics: maybeList(topicPartitions) },
    {
      throttle: throttle(3),
      topics: byTopic({ index: int32, offset: none64, leaderEpoch: since(5, none32), metadata: string, error }),
      error: since(2, error),
    },
  ),
  FindCoordinator: api(
    10,
    [0, 2],
    { key: string, keyType: since(1, int8) },
    { throttle: throttle(1), error, message: since(1, maybeString), id: none32, host: string, port: none32 },
  ),
  JoinGroup: api(
    11,
    [0, 5],
    {
      groupId: string,
      sessionMs: int32,
      rebalanceMs: since(1, none32),
      memberId: string,
      instanceId: since(5, maybeString),
      protocolType: string,
      protocols: rows({ name: string, metadata: bytes }),
    },
    {
      throttle: throttle(2),
      error,
      generation: none32,
      protocol: string,
      leader: string,
      memberId: string,
      members: rows({ memberId: string, instanceId: since(5, maybeString), metadata: bytes }),
    },
  ),
  Heartbeat: api(12, [0, 3], { ...membership, instanceId: since(3, maybeString) }, { throttle: throttle(1), error }),
  LeaveGroup: api(
    13,
    [0, 3],
    {
      groupId: string,
      memberId: since(0, string, 2),
      members: since(3, rows({ memberId: string, instanceId: maybeString })),
    },
    { throttle: throttle(1), error, members: since(3, rows({ memberId: string, instanceId: maybeString, error })) },
  ),
  SyncGroup: api(
    14,
    [0, 3],
    { ...membership, instanceId: since(3, maybeString), assignments: rows({ memberId: string, assignment: bytes }) },
    { throttle: throttle(1), error, assignment: bytes },
  ),
  DescribeGroups: api(
    15,
    [0, 4],
    { groups: list(string), wantsOperations: since(3, bool) },
    {
      throttle: throttle(1),
      groups: rows({
        error,
        groupId: string,
        state: string,
        protocolType: string,
        protocol: string,
        members: rows({
          memberId: string,
          instanceId: since(4, maybeString),
          clientId: string,
          host: string,
          metadata: bytes,
          assignment: bytes,
        }),
        operations: since(3, operations),
      }),
    },
  ),
  ListGroups: api(
    16,
    [0, 2],
    {},
    { throttle: throttle(1), error, groups: rows({ groupId: string, protocolType: string }) },
  ),
  SaslHandshake: api(17, [0, 1], { mechanism: string }, { error, mechanisms: list(string) }),
  // Version 3 is flexible, and the server writes that by itself.
  ApiVersions: api(
    18,
    [0, 3],
    {},
    { error, apis: rows({ key: int16, min: int16, max: int16 }), throttle: throttle(1) },
  ),
  CreateTopics: api(
    19,
    [0, 4],
    {
      topics: rows({
        name: string,
        partitions: none32,
        replicas: usually(-1, int16),
        assignments: rows({ index: int32, brokers: list(int32) }),
        configs: rows({ name: string, value: maybeString }),
      }),
      timeoutMs: int32,
      isTrial: since(1, bool),
    },
    { throttle: throttle(2), topics: rows({ name: string, error, message: since(1, maybeString) }) },
  ),
  DeleteTopics: api(
    20,
    [0, 3],
    { names: list(string), timeoutMs: int32 },
    { throttle: throttle(1), topics: rows({ name: string, error }) },
  ),
  InitProducerId: api(
    22,
    [0, 1],
    { transactionalId: maybeString, timeoutMs: int32 },
    { throttle: throttle(0), error, producerId: none64, epoch: int16 },
  ),
  SaslAuthenticate: api(
    36,
    [0, 1],
    { token: bytes },
    { error, message: maybeString, token: bytes, lifetimeMs: since(1, int64) },
  ),
  CreatePartitions: api(
    37,
    [0, 1],
    {
      topics: rows({ name: string, count: int32, assignments: maybeList(list(int32)) }),
      timeoutMs: int32,
      isTrial: bool,
    },
    { throttle: throttle(0), topics: rows({ name: string, error, message: maybeString }) },
  ),
  DeleteGroups: api(
    42,
    [0, 1],
    { groups: list(string) },
    { throttle: throttle(0), groups: rows({ groupId: string, error }) },
  ),
};

export type ApiName = keyof typeof APIS;
export type RequestOf<N extends ApiName> = (typeof APIS)[N]['request']['blank'];
export type ResponseOf<N extends ApiName> = (typeof APIS)[N]['response']['blank'];
