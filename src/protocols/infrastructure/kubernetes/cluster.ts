// The rules of writing to a cluster: identity, versions, finalizers, ownership, and the pods of workloads.
import { randomBytes, randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { formatPath, type Path } from '../../../base/errors.ts';
import { type Fields, withoutEmpty } from '../../../base/json.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import {
  apiVersionOf,
  at,
  DEFINITIONS,
  type Kind,
  type KubeObject,
  listAt,
  NAMESPACES,
  NODES,
  PODS,
  resourceOf,
  textAt,
  textsAt,
} from './kinds.ts';
import {
  hasOwnStatus,
  isWorkload,
  podStatus,
  podsOf,
  pretendedStatus,
  TEMPLATE_LABEL,
  withDefaults,
} from './pretence.ts';
import { ApiError, about, notFound } from './status.ts';
import { type Entry, Storage } from './storage.ts';
import { checkObject } from './validation.ts';

const SYSTEM_NAMESPACES = ['default', 'kube-node-lease', 'kube-public', 'kube-system'];

export interface WriteOptions {
  isDryRun?: boolean;
  /** Hears of the fields that the kind does not have, and may throw. They are stored all the same. */
  onUnknown?(paths: Path[]): void;
  applied?: Entry['applied'];
  /** The object's own status is taken, as for a write to the status subresource. */
  setsStatus?: boolean;
  /** It comes from a file, so it keeps its uid and its age, and its namespace is made if need be. */
  isSeed?: boolean;
}

function timeNow(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}

/** A null is an absent field, as `creationTimestamp: null` is in what kubectl writes. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(withoutEmpty(value as Fields)).map(([name, inner]) => [name, withoutNulls(inner)]),
  );
}

export function unknownFields(paths: Path[]): string {
  return paths
    .slice(0, 10)
    .map((path) => `unknown field "${formatPath(path).slice(0, 200)}"`)
    .join(', ');
}

export class Cluster {
  readonly storage: Storage;
  readonly startedAt = timeNow();

  constructor(maxBytes: number) {
    this.storage = new Storage(maxBytes + SYSTEM_NAMESPACES.length * 1000);
    for (const name of SYSTEM_NAMESPACES) this.create(NAMESPACES, { metadata: { name } });
  }

  entry(kind: Kind, namespace: string | undefined, name: string): Entry {
    const entry = this.storage.find(kind, namespace, name);
    if (!entry) throw notFound(kind, name);
    return entry;
  }

  create(kind: Kind, given: Fields, options: WriteOptions = {}): KubeObject {
    const written = fieldsOf(given.metadata);
    const prefix = !written.name && textAt(written, 'generateName');
    const named = prefix
      ? { ...given, metadata: { ...written, name: prefix + randomBytes(3).toString('hex').slice(1) } }
      : given;
    const object = this.#checked(kind, named, options);
    const { name, namespace } = object.metadata;
    if (namespace && !this.storage.find(NAMESPACES, undefined, namespace)) {
      if (!options.isSeed) throw notFound(NAMESPACES, namespace);
      this.create(NAMESPACES, { metadata: { name: namespace } });
    }
    if (this.storage.find(kind, namespace, name)) throw about(kind, name, 409, 'already exists', 'AlreadyExists');
    const { uid, creationTimestamp, deletionTimestamp, generation } = options.isSeed ? object.metadata : ({} as Fields);
    const identity = {
      uid: String(uid ?? randomUUID()),
      creationTimestamp: creationTimestamp ?? timeNow(),
      deletionTimestamp,
    };
    const metadata = {
      ...object.metadata,
      ...identity,
      ...(object.spec !== undefined && { generation: generation ?? 1 }),
    };
    return this.#commit(kind, { ...object, metadata: withoutEmpty(metadata) }, !hasOwnStatus(object), options);
  }

  update(old: Entry, kind: Kind, given: Fields, options: WriteOptions = {}): KubeObject {
    const object = this.#checked(kind, given, options);
    const { name, uid, resourceVersion, creationTimestamp, deletionTimestamp, generation } = old.object.metadata;
    const isStale = (field: string, now: unknown): boolean =>
      Boolean(object.metadata[field]) && object.metadata[field] !== now;
    if (object.metadata.name !== name)
      throw new ApiError(400, `the name of the object does not match the name on the URL (${name})`);
    if (!options.isSeed && (isStale('resourceVersion', resourceVersion) || isStale('uid', uid)))
      throw about(
        kind,
        name,
        409,
        'was not written: the object has been modified; please apply your changes to the latest version and try again',
      );
    const isNewSpec = !isDeepStrictEqual(object.spec, old.object.spec);
    const kept = {
      uid,
      resourceVersion,
      creationTimestamp,
      deletionTimestamp,
      generation: isNewSpec ? Number(generation ?? 0) + 1 : generation,
    };
    const setsStatus = options.setsStatus || !kind.hasStatus || (options.isSeed && hasOwnStatus(object));
    const whole = withoutEmpty({
      ...object,
      metadata: withoutEmpty({ ...object.metadata, ...kept }),
      status: setsStatus ? object.status : old.object.status,
    });
    const applied = options.applied ?? old.applied;
    const isSame = isDeepStrictEqual({ ...whole, apiVersion: '' }, { ...old.object, apiVersion: '' });
    if (isSame && isDeepStrictEqual(applied, old.applied)) return old.object;
    const result = this.#commit(kind, whole, isNewSpec && !setsStatus && isWorkload(kind), { ...options, applied });
    const entry = this.storage.find(kind, result.metadata.namespace, name);
    if (entry && deletionTimestamp && !options.isDryRun) this.remove(entry);
    return result;
  }

  /** It gives the object when finalizers hold it back. What it owns goes with it, unless `orphans`. */
  remove(first: Entry, { orphans = false } = {}): KubeObject | undefined {
    const { name, namespace } = first.object.metadata;
    if (first.kind === NAMESPACES && SYSTEM_NAMESPACES.includes(name))
      throw about(NAMESPACES, name, 403, 'is forbidden: this namespace may not be deleted');
    const doomed = new Set([first]);
    for (const entry of doomed) {
      const { kind, object } = entry;
      if (textsAt(object, 'metadata.finalizers').length > 0) {
        const marked = { ...object, metadata: { ...object.metadata, deletionTimestamp: timeNow() } };
        if (!object.metadata.deletionTimestamp) this.storage.put(kind, marked, entry.applied);
        continue;
      }
      this.storage.remove(entry);
      for (const inner of orphans ? [] : this.storage.dependentsOf(object))
        if (inner.kind !== NAMESPACES) doomed.add(inner);
      if (kind !== NAMESPACES && kind !== DEFINITIONS) continue;
      // Nothing could reach these again, so their finalizers are not waited for.
      for (const inner of this.storage.all()) {
        const holder = kind === NAMESPACES ? inner.object.metadata.namespace : resourceOf(inner.kind);
        if (holder !== object.metadata.name) continue;
        doomed.delete(inner);
        this.storage.remove(inner);
      }
    }
    if (first.kind === PODS) this.#replace(first.object);
    return this.storage.find(first.kind, namespace, name)?.object;
  }

  #checked(kind: Kind, given: Fields, { onUnknown }: WriteOptions): KubeObject {
    const { metadata, ...rest } = (kind.printed || kind === DEFINITIONS ? given : withoutNulls(given)) as Fields;
    const object = {
      apiVersion: apiVersionOf(kind),
      kind: kind.kind,
      metadata: withoutNulls(metadata),
      ...rest,
    } as Fields;
    const unknown = checkObject(kind, object);
    if (unknown.length > 0) onUnknown?.(unknown);
    const { namespace, managedFields: _fields, ...others } = (object as KubeObject).metadata;
    const place = kind.isNamespaced && { namespace: namespace || 'default' };
    return withDefaults(kind, { ...object, metadata: { ...others, ...place } });
  }

  #commit(
    kind: Kind,
    object: KubeObject,
    pretends: boolean,
    { isDryRun, applied = new Map() }: WriteOptions,
  ): KubeObject {
    const nodes = (): string[] =>
      isWorkload(kind) ? this.storage.list(NODES).map(({ metadata }) => metadata.name) : [];
    const status = pretends ? pretendedStatus(kind, object, nodes().length) : undefined;
    const whole = status ? { ...object, status: withoutNulls(status) } : object;
    if (isDryRun) return whole;
    const stored = this.storage.put(kind, whole, applied);
    if (pretends && isWorkload(kind)) this.#runPods(kind, stored, nodes());
    return stored;
  }

  #runPods(kind: Kind, workload: KubeObject, nodes: string[]): void {
    const wanted = podsOf(kind, workload, nodes);
    const isWanted = ({ metadata }: KubeObject): boolean =>
      wanted.some(
        (pod) =>
          pod.metadata.name === metadata.name &&
          pod.metadata.labels?.[TEMPLATE_LABEL] === metadata.labels?.[TEMPLATE_LABEL],
      );
    for (const entry of this.storage.dependentsOf(workload))
      if (entry.kind === PODS && !isWanted(entry.object)) this.storage.remove(entry);
    for (const pod of wanted.filter(({ metadata }) => !this.storage.find(PODS, metadata.namespace, metadata.name))) {
      const done = kind.kind === 'Job' && {
        status: podStatus({ ...pod, metadata: { ...pod.metadata, creationTimestamp: timeNow() } }, 'Completed'),
      };
      try {
        this.create(PODS, { ...pod, ...done });
      } catch (error) {
        // As in a real cluster, a workload stands even when its pods cannot be made.
        if (error instanceof ApiError) return;
        throw error;
      }
    }
  }

  /** A workload makes a deleted pod again. */
  #replace(pod: KubeObject): void {
    const [owner] = listAt(pod, 'metadata.ownerReferences');
    const kind = this.storage.kinds.find((one) => one.group === 'apps' && one.kind === owner?.kind);
    const workload = kind && this.storage.find(kind, pod.metadata.namespace, textAt(owner, 'name'))?.object;
    if (
      kind &&
      workload &&
      at(pod, `metadata.labels.${TEMPLATE_LABEL}`) === podsOf(kind, workload, [])[0]?.metadata.labels?.[TEMPLATE_LABEL]
    )
      this.#runPods(
        kind,
        workload,
        this.storage.list(NODES).map(({ metadata }) => metadata.name),
      );
  }
}
