// A consumer group. Its members join, their leader shares out the partitions, and any change starts that again.
import { randomUUID } from 'node:crypto';
import { Deadline } from '../../transport/deadline.ts';
import type { Bytes } from '../keys/reply.ts';
import type { Quota } from './quota.ts';

const MAX_MEMBERS = 1000;
const MEMBER_BYTES = 2048;
const OFFSET_BYTES = 256;

export type GroupFault = 'unknown member' | 'old generation' | 'rebalancing' | 'inconsistent' | 'full';

interface Applicant {
  /** Empty for a new member. */
  memberId: string;
  /** A new member with the same one replaces it. */
  instanceId: string | null;
  clientId: string;
  host: string;
  sessionMs: number;
  rebalanceMs: number;
  protocolType: string;
  /** What it says to the leader under each way of sharing, the one that it prefers first. */
  protocols: Map<string, Bytes>;
}

export interface Member extends Applicant {
  assignment: Bytes;
  bytes: number;
  session: Deadline;
  /** Stops its leaving when its connection ends. */
  unwatch?: () => void;
  onJoined?: (result: Joined | GroupFault) => void;
  onSynced?: (result: { assignment: Bytes } | GroupFault) => void;
}

interface Joined {
  memberId: string;
  generation: number;
  protocol: string;
  leader: string;
  /** Only the leader is told of them. */
  members: Member[];
}

interface Committed {
  offset: number;
  metadata: string;
}

export class Group {
  state: 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable' = 'Empty';
  protocolType = '';
  protocol = '';
  /** The longest-standing one is the leader. */
  readonly members = new Map<string, Member>();
  /** By topic, and then by partition. */
  readonly offsets = new Map<string, Map<number, Committed>>();
  #generation = 0;
  #quota: Quota;
  #onUnused: () => void;
  /** Those who have not done their part by then are dropped. */
  #rebalance = new Deadline(() => {
    const isLate = (member: Member): boolean => !member.onJoined && !member.onSynced;
    this.#remove([...this.members.values()].filter(isLate));
  });

  /** `onUnused` is called when it has neither members nor offsets. */
  constructor(quota: Quota, onUnused: () => void) {
    this.#quota = quota;
    this.#onUnused = onUnused;
  }

  /** Resolves once every member has joined. A member whose `signal` aborts before it has its share is dropped. */
  async join(applicant: Applicant, signal: AbortSignal): Promise<Joined | GroupFault> {
    const member = this.#admit(applicant);
    if (typeof member === 'string') {
      this.dropIfUnused();
      return member;
    }
    const leave = (): void => this.#remove([member]);
    member.unwatch?.();
    member.unwatch = () => signal.removeEventListener('abort', leave);
    signal.addEventListener('abort', leave);
    const joined = new Promise<Joined | GroupFault>((resolve) => {
      member.onJoined?.('rebalancing');
      member.onJoined = resolve;
    });
    member.session.hold();
    this.#prepare();
    if (signal.aborted) leave();
    return joined;
  }

  /** Resolves once the leader has given its `assignments`. */
  async sync(
    memberId: string,
    generation: number,
    assignments: Map<string, Bytes>,
  ): Promise<{ assignment: Bytes } | GroupFault> {
    const fault = this.heartbeat(memberId, generation);
    if (fault) return fault;
    const member = this.members.get(memberId) as Member;
    if (this.state === 'Stable') return member;
    const synced = new Promise<{ assignment: Bytes } | GroupFault>((resolve) => {
      member.onSynced?.('rebalancing');
      member.onSynced = resolve;
    });
    member.session.hold();
    if (memberId === this.members.keys().next().value) this.#assign(assignments);
    return synced;
  }

  heartbeat(memberId: string, generation: number): GroupFault | undefined {
    return this.#verify(memberId, generation) ?? (this.state === 'PreparingRebalance' ? 'rebalancing' : undefined);
  }

  leave(memberId: string, instanceId: string | null): GroupFault | undefined {
    const member = this.members.get(memberId) ?? this.#withInstance(instanceId);
    if (member) this.#remove([member]);
    return member ? undefined : 'unknown member';
  }

  /** A consumer that is no member may commit while the group has none. */
  mayCommit(memberId: string, generation: number): GroupFault | undefined {
    if (generation < 0 && this.state === 'Empty') return undefined;
    return this.#verify(memberId, generation) ?? (this.state === 'CompletingRebalance' ? 'rebalancing' : undefined);
  }

  commit(topic: string, partition: number, committed: Committed): GroupFault | undefined {
    const offsets = this.offsets.get(topic) ?? new Map<number, Committed>();
    if (!this.#quota.take(offsetBytes(committed) - offsetBytes(offsets.get(partition)))) return 'full';
    this.offsets.set(topic, offsets.set(partition, committed));
    return undefined;
  }

  forget(topics: readonly string[]): void {
    for (const topic of topics) {
      for (const committed of this.offsets.get(topic)?.values() ?? []) this.#quota.charge(-offsetBytes(committed));
      this.offsets.delete(topic);
    }
    this.dropIfUnused();
  }

  close(): void {
    this.#remove([...this.members.values()]);
  }

  dropIfUnused(): void {
    if (this.members.size + this.offsets.size === 0) this.#onUnused();
  }

  #withInstance(instanceId: string | null): Member | undefined {
    return instanceId === null ? undefined : [...this.members.values()].find((one) => one.instanceId === instanceId);
  }

  #verify(memberId: string, generation: number): GroupFault | undefined {
    const member = this.members.get(memberId);
    if (!member) return 'unknown member';
    if (generation !== this.#generation) return 'old generation';
    if (member.session.armed) member.session.arm(member.sessionMs);
    return undefined;
  }

  #admit(applicant: Applicant): Member | GroupFault {
    const known = this.members.get(applicant.memberId);
    if (applicant.memberId !== '' && !known) return 'unknown member';
    const replaced = known ? undefined : this.#withInstance(applicant.instanceId);
    const others = [...this.members.values()].filter((other) => other !== known && other !== replaced);
    const isShared = (name: string): boolean => others.every(({ protocols }) => protocols.has(name));
    if (
      (others.length > 0 && applicant.protocolType !== this.protocolType) ||
      ![...applicant.protocols.keys()].some(isShared)
    )
      return 'inconsistent';
    const texts = [...applicant.protocols, applicant.clientId, applicant.protocolType, applicant.instanceId ?? ''];
    const bytes = texts.flat().reduce((sum, text) => sum + text.length + 64, MEMBER_BYTES);
    if (others.length >= MAX_MEMBERS || !this.#quota.take(bytes - (known?.bytes ?? 0))) return 'full';
    this.protocolType = applicant.protocolType;
    if (known) return Object.assign(known, applicant, { bytes, assignment: '' });
    const memberId = `${applicant.clientId.slice(0, 128)}-${randomUUID()}`;
    const member: Member = {
      ...applicant,
      memberId,
      assignment: '',
      bytes,
      session: new Deadline(() => this.#remove([member])),
    };
    this.members.set(memberId, member);
    if (replaced) this.#remove([replaced]);
    return member;
  }

  #remove(leaving: readonly Member[]): void {
    const present = leaving.filter(({ memberId }) => this.members.delete(memberId));
    for (const member of present) {
      this.#quota.charge(-member.bytes);
      member.session.cancel();
      member.unwatch?.();
      member.onJoined?.('unknown member');
      member.onSynced?.('unknown member');
    }
    if (present.length > 0) this.#prepare();
  }

  #prepare(): void {
    const members = [...this.members.values()];
    if (members.length === 0) {
      this.state = 'Empty';
      this.protocol = '';
      this.#rebalance.cancel();
      this.dropIfUnused();
      return;
    }
    const patienceMs = Math.max(...members.map(({ rebalanceMs }) => rebalanceMs));
    if (this.state !== 'PreparingRebalance') this.#rebalance.arm(patienceMs);
    this.state = 'PreparingRebalance';
    for (const member of members) this.#answerSync(member, 'rebalancing');
    if (!members.every(({ onJoined }) => onJoined)) return;
    const { memberId: leader, protocols } = members[0] as Member;
    this.protocol = String([...protocols.keys()].find((name) => members.every((one) => one.protocols.has(name))));
    this.state = 'CompletingRebalance';
    this.#rebalance.arm(patienceMs);
    const outcome = { generation: ++this.#generation, protocol: this.protocol, leader };
    for (const member of members) {
      member.onJoined?.({ ...outcome, memberId: member.memberId, members: member.memberId === leader ? members : [] });
      member.onJoined = undefined;
      member.session.arm(member.sessionMs);
    }
  }

  #assign(assignments: Map<string, Bytes>): void {
    const members = [...this.members.values()];
    const shareOf = ({ memberId }: Member): Bytes => assignments.get(memberId) ?? '';
    if (!this.#quota.take(members.reduce((sum, member) => sum + shareOf(member).length, 0))) {
      for (const member of members) this.#answerSync(member, 'full');
      return;
    }
    this.state = 'Stable';
    this.#rebalance.hold();
    for (const member of members) {
      member.unwatch?.();
      member.assignment = shareOf(member);
      member.bytes += member.assignment.length;
      this.#answerSync(member, member);
    }
  }

  #answerSync(member: Member, result: Member | GroupFault): void {
    if (!member.onSynced) return;
    member.onSynced(result);
    member.onSynced = undefined;
    if (!member.onJoined) member.session.arm(member.sessionMs);
  }
}

function offsetBytes(committed: Committed | undefined): number {
  return committed ? OFFSET_BYTES + committed.metadata.length * 2 : 0;
}
