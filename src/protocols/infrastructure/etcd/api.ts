// The part of etcd's v3 API that is served, with the types that its messages have here.
import type { DescMethod, FileRegistry } from '@bufbuild/protobuf';
import { loadSchema } from '../../../kit/grpc/schema.ts';
import { methodAt } from '../../../kit/grpc/serve.ts';
import { GrpcError, type Status } from '../../../kit/grpc/wire.ts';
import { preparation } from '../../../kit/preparation.ts';
import type { Entry, Span } from '../../../stores/revisions/keyspace.ts';

const TEXT = `syntax = "proto3"; package etcdserverpb;
  service KV {
    rpc Range(Range) returns (Ranged); rpc Put(Put) returns (WasPut); rpc DeleteRange(Delete) returns (Deleted);
    rpc Txn(Txn) returns (Transacted); rpc Compact(Compaction) returns (Done);
  }
  service Watch { rpc Watch(stream Watching) returns (stream Watched); }
  service Lease {
    rpc LeaseGrant(Grant) returns (Granted); rpc LeaseRevoke(OfLease) returns (Done);
    rpc LeaseKeepAlive(stream OfLease) returns (stream Granted); rpc LeaseTimeToLive(OfLease) returns (Remaining);
    rpc LeaseLeases(Nothing) returns (Leases);
  }
  service Cluster { rpc MemberList(Nothing) returns (Members); }
  service Maintenance { rpc Status(Nothing) returns (Status); rpc Alarm(Nothing) returns (Done); rpc Defragment(Nothing) returns (Done); }
  service Auth { rpc Authenticate(Login) returns (Token); }
  message Nothing {}
  message Header { uint64 cluster_id = 1; uint64 member_id = 2; int64 revision = 3; uint64 raft_term = 4; }
  message Done { Header header = 1; }
  message Pair { bytes key = 1; int64 create_revision = 2; int64 mod_revision = 3; int64 version = 4; bytes value = 5; int64 lease = 6; }
  message Range {
    bytes key = 1; bytes range_end = 2; int64 limit = 3; int64 revision = 4; int32 sort_order = 5; int32 sort_target = 6;
    bool keys_only = 8; bool count_only = 9; int64 min_mod = 10; int64 max_mod = 11; int64 min_create = 12; int64 max_create = 13;
  }
  message Ranged { Header header = 1; repeated Pair kvs = 2; bool more = 3; int64 count = 4; }
  message Put { bytes key = 1; bytes value = 2; int64 lease = 3; bool prev_kv = 4; bool ignore_value = 5; bool ignore_lease = 6; }
  message WasPut { Header header = 1; Pair prev_kv = 2; }
  message Delete { bytes key = 1; bytes range_end = 2; bool prev_kv = 3; }
  message Deleted { Header header = 1; int64 deleted = 2; repeated Pair prev_kvs = 3; }
  message Operation { oneof kind { Range range = 1; Put put = 2; Delete delete = 3; Txn txn = 4; } }
  message Result { oneof kind { Ranged range = 1; WasPut put = 2; Deleted delete = 3; Transacted txn = 4; } }
  message Compare {
    int32 result = 1; int32 target = 2; bytes key = 3; bytes range_end = 64;
    oneof against { int64 version = 4; int64 create_revision = 5; int64 mod_revision = 6; bytes value = 7; int64 lease = 8; }
  }
  message Txn { repeated Compare compare = 1; repeated Operation success = 2; repeated Operation failure = 3; }
  message Transacted { Header header = 1; bool succeeded = 2; repeated Result responses = 3; }
  message Compaction { int64 revision = 1; }
  message Watching { oneof kind { Watcher create = 1; Cancel cancel = 2; Nothing progress = 3; } }
  message Watcher { bytes key = 1; bytes range_end = 2; int64 start_revision = 3; repeated int32 filters = 5; bool prev_kv = 6; int64 watch_id = 7; }
  message Cancel { int64 watch_id = 1; }
  message Event { int32 type = 1; Pair kv = 2; Pair prev_kv = 3; }
  message Watched {
    Header header = 1; int64 watch_id = 2; bool created = 3; bool canceled = 4; int64 compact_revision = 5; string cancel_reason = 6;
    repeated Event events = 11;
  }
  message Grant { int64 ttl = 1; int64 id = 2; }
  message Granted { Header header = 1; int64 id = 2; int64 ttl = 3; }
  message OfLease { int64 id = 1; bool keys = 2; }
  message Remaining { Header header = 1; int64 id = 2; int64 ttl = 3; int64 granted_ttl = 4; repeated bytes keys = 5; }
  message Leases { Header header = 1; repeated OfLease leases = 2; }
  message Member { uint64 id = 1; string name = 2; repeated string client_urls = 4; }
  message Members { Header header = 1; repeated Member members = 2; }
  message Status {
    Header header = 1; string version = 2; int64 db_size = 3; uint64 leader = 4; uint64 raft_index = 5; uint64 raft_term = 6;
    uint64 raft_applied_index = 7; int64 db_size_in_use = 9;
  }
  message Login { string name = 1; string password = 2; }
  message Token { Header header = 1; string token = 2; }`;

let loading: Promise<FileRegistry> | undefined;

export const api = preparation(() => (loading ??= loadSchema({ name: 'etcd', text: TEXT }, false)));

/** `name` is like `KV/Range`. */
export function methodOf(params: object, name: string): DescMethod {
  return methodAt(api.of(params), `/etcdserverpb.${name}`) as DescMethod;
}

export const MEMBER_ID = 0x8e9e05c52164694dn;

export interface Header {
  clusterId: bigint;
  memberId: bigint;
  revision: bigint;
  raftTerm: bigint;
}

export function headerAt(revision: number): Header {
  return { clusterId: 0xcdf818194e3a8c32n, memberId: MEMBER_ID, revision: BigInt(revision), raftTerm: 2n };
}

export interface Spanned {
  key: Uint8Array;
  rangeEnd: Uint8Array;
}

export interface Pair extends Record<'createRevision' | 'modRevision' | 'version' | 'lease', bigint> {
  key: Uint8Array;
  value: Uint8Array;
}

export type Range = Spanned &
  Record<'limit' | 'revision' | 'minMod' | 'maxMod' | 'minCreate' | 'maxCreate', bigint> &
  Record<'sortOrder' | 'sortTarget', number> &
  Record<'keysOnly' | 'countOnly', boolean>;
export type Put = Pick<Pair, 'key' | 'value' | 'lease'> & Record<'prevKv' | 'ignoreValue' | 'ignoreLease', boolean>;
type Delete = Spanned & { prevKv: boolean };
export type Compare = Spanned & { result: number; target: number; against: { value?: bigint | Uint8Array } };
export type Txn = { compare: Compare[] } & Record<'success' | 'failure', { kind: Operation | { case: undefined } }[]>;
export type Operation =
  | { case: 'range'; value: Range }
  | { case: 'put'; value: Put }
  | { case: 'delete'; value: Delete }
  | { case: 'txn'; value: Txn };

/** By their numbers. */
export const COMPARED = ['version', 'createRevision', 'modRevision', 'value', 'lease'] as const;
export const EVENT_TYPES = ['put', 'delete'] as const;

export function keyIn(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('latin1');
}

export function spanOf({ key, rangeEnd }: Spanned): Span {
  return { key: keyIn(key), end: keyIn(rangeEnd) };
}

export function pairOf({ key, value, createRevision, modRevision, version, lease }: Entry): Pair {
  return {
    key: Buffer.from(key, 'latin1'),
    value,
    createRevision: BigInt(createRevision),
    modRevision: BigInt(modRevision),
    version: BigInt(version),
    lease,
  };
}

/** Clients tell these apart by their very words. */
const ERRORS = {
  compacted: ['OUT_OF_RANGE', 'mvcc: required revision has been compacted'],
  'future revision': ['OUT_OF_RANGE', 'mvcc: required revision is a future revision'],
  'no space': ['RESOURCE_EXHAUSTED', 'mvcc: database space exceeded'],
  'no lease': ['NOT_FOUND', 'requested lease not found'],
  'lease exists': ['FAILED_PRECONDITION', 'lease already exists'],
  'long lease': ['OUT_OF_RANGE', 'too large lease TTL'],
  'empty key': ['INVALID_ARGUMENT', 'key is not provided'],
  'no key': ['INVALID_ARGUMENT', 'key not found'],
  'value given': ['INVALID_ARGUMENT', 'value is provided'],
  'lease given': ['INVALID_ARGUMENT', 'lease is provided'],
  'many operations': ['INVALID_ARGUMENT', 'too many operations in txn request'],
  'key twice': ['INVALID_ARGUMENT', 'duplicate key given in txn request'],
  'no logins': ['FAILED_PRECONDITION', 'authentication is not enabled'],
  'bad login': ['INVALID_ARGUMENT', 'authentication failed, invalid user ID or password'],
  'no user': ['INVALID_ARGUMENT', 'user name is empty'],
  'bad token': ['UNAUTHENTICATED', 'invalid auth token'],
} satisfies Record<string, [Status, string]>;

export function etcdError(name: keyof typeof ERRORS): GrpcError {
  return new GrpcError(ERRORS[name][0], `etcdserver: ${ERRORS[name][1]}`);
}
