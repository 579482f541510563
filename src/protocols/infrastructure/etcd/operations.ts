// Reads, writes and transactions on the store, as etcd defines them.
import { type Entry, isIn, type Keyspace } from '../../../stores/revisions/keyspace.ts';
import type { RevisionStore } from '../../../stores/revisions/store.ts';
import {
  COMPARED,
  type Compare,
  etcdError,
  type Header,
  headerAt,
  keyIn,
  type Operation,
  type Put,
  pairOf,
  type Range,
  spanOf,
  type Txn,
} from './api.ts';

/** In one transaction, with those inside it. */
const MAX_OPERATIONS = 128;
const SORTED_BY = ['key', 'version', 'createRevision', 'modRevision', 'value'] as const;
const DESCENDING = 2;

/** An operation with each transaction's branch chosen. All are chosen before anything is written. */
type Step = Exclude<Operation, { case: 'txn' }> | { case: 'txn'; succeeded: boolean; steps: Step[] };

function order(a: string | number | bigint | Uint8Array, b: typeof a): number {
  if (typeof a === 'object') return Buffer.compare(a, b as Uint8Array);
  return a < b ? -1 : a > b ? 1 : 0;
}

function holds(keys: Keyspace, compare: Compare): boolean {
  const field = COMPARED[compare.target];
  const found = keys.range(spanOf(compare));
  // A missing key has 0 for each of its numbers, and no value at all.
  if (!field || (found.length === 0 && field === 'value')) return false;
  const given = compare.against.value;
  const against =
    field === 'value' ? (typeof given === 'object' ? given : Buffer.alloc(0)) : typeof given === 'bigint' ? given : 0n;
  return (found.length > 0 ? found.map((entry) => entry[field]) : [0]).every((value) => {
    const sign = order(value, against);
    return [sign === 0, sign > 0, sign < 0, sign !== 0][compare.result];
  });
}

function operationsIn(branch: Txn['success']): Operation[] {
  return branch.map(({ kind }) => {
    if (!kind.case) throw etcdError('no key');
    return kind;
  });
}

/** Checks both branches, whichever is taken. It gives how many operations the longer has. */
function check(operation: Operation): number {
  if (operation.case !== 'txn') {
    if (operation.value.key.length === 0) throw etcdError('empty key');
    if (operation.case === 'put' && operation.value.ignoreValue && operation.value.value.length > 0)
      throw etcdError('value given');
    if (operation.case === 'put' && operation.value.ignoreLease && operation.value.lease !== 0n)
      throw etcdError('lease given');
    return 1;
  }
  const { compare, success, failure } = operation.value;
  if (compare.some(({ key }) => key.length === 0)) throw etcdError('empty key');
  const counts = [success, failure].map((branch) => operationsIn(branch).reduce((sum, one) => sum + check(one), 0));
  const count = Math.max(1, compare.length, ...counts);
  if (count > MAX_OPERATIONS) throw etcdError('many operations');
  return count;
}

function choose(keys: Keyspace, operation: Operation): Step {
  if (operation.case !== 'txn') return operation;
  const { compare, success, failure } = operation.value;
  const succeeded = compare.every((one) => holds(keys, one));
  return { case: 'txn', succeeded, steps: operationsIn(succeeded ? success : failure).map((one) => choose(keys, one)) };
}

export type Write = Extract<Step, { case: 'put' | 'delete' }>;

export function writesIn(step: Step): Write[] {
  return step.case === 'txn' ? step.steps.flatMap(writesIn) : step.case === 'range' ? [] : [step];
}

/** What the operation comes to, as the store stands now. */
export function plan(keys: Keyspace, operation: Operation): Step {
  check(operation);
  const step = choose(keys, operation);
  const writes = writesIn(step);
  const touches = (write: Write, key: string): boolean =>
    write.case === 'put' ? keyIn(write.value.key) === key : isIn(spanOf(write.value), key);
  for (const put of writes.filter((write) => write.case === 'put'))
    if (writes.some((other) => other !== put && touches(other, keyIn(put.value.key)))) throw etcdError('key twice');
  return step;
}

export function ranged(found: Entry[], range: Range, header: Header): object {
  const within = (value: number, least: bigint, most: bigint): boolean =>
    value >= least && (most === 0n || value <= most);
  const kept = found.filter(
    (entry) =>
      within(entry.modRevision, range.minMod, range.maxMod) &&
      within(entry.createRevision, range.minCreate, range.maxCreate),
  );
  const field = SORTED_BY[range.sortTarget] ?? 'key';
  kept.sort((a, b) => order(a[field], b[field]) * (range.sortOrder === DESCENDING ? -1 : 1));
  const shown = range.countOnly ? [] : kept.slice(0, range.limit > 0 ? Number(range.limit) : undefined);
  return {
    header,
    count: BigInt(found.length),
    more: !range.countOnly && shown.length < kept.length,
    kvs: shown.map((entry) => pairOf(range.keysOnly ? { ...entry, value: Buffer.alloc(0) } : entry)),
  };
}

function put({ keys, leases }: RevisionStore, request: Put): Entry | undefined {
  const key = keyIn(request.key);
  const present = keys.get(key);
  if ((request.ignoreValue || request.ignoreLease) && !present) throw etcdError('no key');
  if (request.lease !== 0n && !leases.has(request.lease)) throw etcdError('no lease');
  const value = request.ignoreValue && present ? present.value : Buffer.from(request.value);
  return keys.put(key, value, request.ignoreLease && present ? present.lease : request.lease);
}

/** The size of what one request may read, which a transaction could otherwise multiply by its operations. */
const MAX_READ_BYTES = 256 * 1024 * 1024;

/** Performs the step whole or not at all, and gives its response. */
export function perform(store: RevisionStore, whole: Step): object {
  const { keys } = store;
  const header = headerAt(keys.revision);
  let readBytes = 0;
  const run = (step: Step): object => {
    if (step.case === 'txn') {
      const responses = step.steps.map((inner) => ({ kind: { case: inner.case, value: run(inner) } }));
      return { header, succeeded: step.succeeded, responses };
    }
    if (step.case === 'range') {
      const found = keys.range(spanOf(step.value), Number(step.value.revision));
      for (const { key, value } of whole === step ? [] : found) readBytes += key.length + value.length;
      if (readBytes > MAX_READ_BYTES) throw etcdError('many operations');
      return ranged(found, step.value, header);
    }
    if (step.case === 'put') {
      const previous = put(store, step.value);
      return { header, prevKv: previous && step.value.prevKv ? pairOf(previous) : undefined };
    }
    const removed = keys.remove(spanOf(step.value));
    return { header, deleted: BigInt(removed.length), prevKvs: step.value.prevKv ? removed.map(pairOf) : [] };
  };
  const response = keys.write(() => run(whole));
  header.revision = BigInt(keys.revision);
  return response;
}
