// The requests that go to a group's coordinator.
import { unlessAborted } from '../../../base/maybe-async.ts';
import type { Bytes } from '../../../stores/keys/reply.ts';
import type { GroupFault, Member } from '../../../stores/topics/group.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { type Answers, NODE_ID } from './caller.ts';
import { CODE } from './errors.ts';

const MIN_SESSION_MS = 100;
const MAX_SESSION_MS = 1_800_000;
const MAX_METADATA = 4096;
const MAX_PROTOCOLS = 32;

const CODES: Record<GroupFault, number> = {
  'unknown member': CODE.UNKNOWN_MEMBER_ID,
  'old generation': CODE.ILLEGAL_GENERATION,
  rebalancing: CODE.REBALANCE_IN_PROGRESS,
  inconsistent: CODE.INCONSISTENT_GROUP_PROTOCOL,
  full: CODE.GROUP_MAX_SIZE_REACHED,
};

const codeFor = (fault: GroupFault | undefined): number => (fault ? CODES[fault] : CODE.NONE);
const toBuffer = (bytes: Bytes = ''): Buffer => Buffer.from(bytes, 'latin1');

function describeMember({ memberId, instanceId, clientId, host, protocols, assignment }: Member, protocol: string) {
  const told = { metadata: toBuffer(protocols.get(protocol)), assignment: toBuffer(assignment) };
  return { memberId, instanceId, clientId, host, ...told };
}

export const coordinating: Answers<
  | 'FindCoordinator'
  | 'JoinGroup'
  | 'SyncGroup'
  | 'Heartbeat'
  | 'LeaveGroup'
  | 'OffsetCommit'
  | 'OffsetFetch'
  | 'ListGroups'
  | 'DescribeGroups'
  | 'DeleteGroups'
> = {
  // Of the errors that fit, only this one stops a transactional producer from trying for ever.
  FindCoordinator: ({ keyType }, { advertised }) =>
    keyType === 0
      ? { id: NODE_ID, ...advertised }
      : { error: CODE.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, message: 'This broker has no transactions.' },

  async JoinGroup({ groupId, protocols, ...request }, { peer, client, gone }) {
    const { memberId, sessionMs } = request;
    if (protocols.length > MAX_PROTOCOLS) throw new OverLimit(`a member offers over ${MAX_PROTOCOLS} protocols`);
    if (groupId === '') return { memberId, error: CODE.INVALID_GROUP_ID };
    if (sessionMs < MIN_SESSION_MS || sessionMs > MAX_SESSION_MS)
      return { memberId, error: CODE.INVALID_SESSION_TIMEOUT };
    const applicant = {
      ...request,
      rebalanceMs: request.rebalanceMs < 0 ? sessionMs : Math.min(request.rebalanceMs, MAX_SESSION_MS),
      clientId: client.client_id,
      host: `/${peer.remote.host}`,
      protocols: new Map(protocols.map(({ name, metadata }) => [name, metadata.toString('latin1')])),
    };
    const joined = (await peer.store.group(groupId)?.join(applicant, gone)) ?? 'full';
    if (typeof joined === 'string') return { memberId, error: codeFor(joined) };
    return { ...joined, members: joined.members.map((member) => describeMember(member, joined.protocol)) };
  },

  async SyncGroup({ groupId, memberId, generation, assignments }, { peer, gone }) {
    const group = peer.store.groups.get(groupId);
    if (!group) return { error: CODE.UNKNOWN_MEMBER_ID };
    const shares = new Map(assignments.map((one) => [one.memberId, one.assignment.toString('latin1')]));
    const synced = await unlessAborted(group.sync(memberId, generation, shares), gone).catch(
      () => 'rebalancing' as const,
    );
    return typeof synced === 'string' ? { error: codeFor(synced) } : { assignment: toBuffer(synced.assignment) };
  },

  Heartbeat({ groupId, memberId, generation }, { peer }) {
    const group = peer.store.groups.get(groupId);
    peer.stir();
    return { error: codeFor(group ? group.heartbeat(memberId, generation) : 'unknown member') };
  },

  LeaveGroup({ groupId, memberId, members }, { peer }, version) {
    const group = peer.store.groups.get(groupId);
    const leave = (id: string, instanceId: string | null): number =>
      codeFor(group ? group.leave(id, instanceId) : 'unknown member');
    if (version < 3) return { error: leave(memberId, null) };
    return { members: members.map((member) => ({ ...member, error: leave(member.memberId, member.instanceId) })) };
  },

  OffsetCommit({ groupId, memberId, generation, topics }, { peer: { store } }) {
    const group = store.group(groupId);
    const refusal = group?.mayCommit(memberId, generation);
    const commit = (topic: string, index: number, offset: number, metadata: string): number => {
      if (!store.topics.get(topic)?.[index]) return CODE.UNKNOWN_TOPIC_OR_PARTITION;
      if (metadata.length > MAX_METADATA) return CODE.OFFSET_METADATA_TOO_LARGE;
      if (refusal) return codeFor(refusal);
      return !group || group.commit(topic, index, { offset, metadata }) ? CODE.KAFKA_STORAGE_ERROR : CODE.NONE;
    };
    const answered = topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ index, offset, metadata }) => ({
        index,
        error: commit(name, index, offset, metadata),
      })),
    }));
    group?.dropIfUnused();
    return { topics: answered };
  },

  OffsetFetch({ groupId, topics }, { peer }) {
    const offsets = peer.store.groups.get(groupId)?.offsets;
    const wanted = topics ?? [...(offsets ?? [])].map(([name, held]) => ({ name, partitions: [...held.keys()] }));
    return {
      topics: wanted.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map((index) => ({ index, ...offsets?.get(name)?.get(index) })),
      })),
    };
  },

  ListGroups: (_, { peer }) => ({
    groups: [...peer.store.groups].map(([groupId, { protocolType }]) => ({ groupId, protocolType })),
  }),

  DescribeGroups: ({ groups }, { peer }) => ({
    groups: [...new Set(groups)].map((groupId) => {
      const group = peer.store.groups.get(groupId);
      if (!group) return { groupId, state: 'Dead' };
      const { state, protocolType, protocol } = group;
      const members = [...group.members.values()].map((member) => describeMember(member, protocol));
      return { groupId, state, protocolType, protocol, members };
    }),
  }),

  DeleteGroups: ({ groups }, { peer }) => ({
    groups: groups.map((groupId) => {
      const group = peer.store.groups.get(groupId);
      if (!group) return { groupId, error: CODE.GROUP_ID_NOT_FOUND };
      if (group.members.size > 0) return { groupId, error: CODE.NON_EMPTY_GROUP };
      group.forget([...group.offsets.keys()]);
      return { groupId };
    }),
  }),
};
