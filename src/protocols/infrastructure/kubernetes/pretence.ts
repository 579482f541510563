// What a cluster's defaults and controllers would make of an object, were everything to go well at once.
import { createHash } from 'node:crypto';
import { type Fields, leavesOf } from '../../../base/json.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import { apiVersionOf, at, type Kind, type KubeObject, listAt, textAt } from './kinds.ts';

/** A workload reports all its replicas, and has pods for this many. */
const MAX_PODS = 100;
export const TEMPLATE_LABEL = 'pod-template-hash';

export function digest(value: unknown): Buffer {
  return createHash('sha256')
    .update(JSON.stringify(value) ?? '')
    .digest();
}

function addressIn(network: string, { metadata }: KubeObject): string {
  const [high = 0, low = 0] = digest([metadata.namespace, metadata.name]);
  return `${network}.${high}.${1 + (low % 254)}`;
}

function conditions({ metadata }: KubeObject, isMet: boolean, ...types: string[]): Fields[] {
  return types.map((type) => ({
    type,
    status: isMet ? 'True' : 'False',
    lastTransitionTime: metadata.creationTimestamp,
  }));
}

/** `word` is what kubectl shows as its status, such as Running, Completed or CrashLoopBackOff. */
export function podStatus(pod: KubeObject, word = 'Running'): Fields {
  if (word === 'Pending') return { phase: word };
  const startedAt = pod.metadata.creationTimestamp;
  const [ready, isDone, hasFailed] = [
    word === 'Running',
    /^(?:Completed|Succeeded)$/.test(word),
    /^(?:Error|Failed|OOMKilled)$/.test(word),
  ];
  const ended = { reason: isDone ? 'Completed' : word, exitCode: Number(hasFailed), startedAt, finishedAt: startedAt };
  const state = ready
    ? { running: { startedAt } }
    : isDone || hasFailed
      ? { terminated: ended }
      : { waiting: { reason: word } };
  return {
    phase: isDone ? 'Succeeded' : hasFailed ? 'Failed' : ready || word === 'CrashLoopBackOff' ? 'Running' : 'Pending',
    conditions: conditions(pod, ready, 'Ready', 'ContainersReady'),
    podIP: addressIn('10.244', pod),
    startTime: startedAt,
    containerStatuses: listAt(pod, 'spec.containers').map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready,
      restartCount: 0,
      state,
    })),
  };
}

export function nodeStatus(node: KubeObject, word = 'Ready'): Fields {
  return { conditions: conditions(node, word === 'Ready', 'Ready') };
}

function replicaStatus(workload: KubeObject): Fields {
  const { replicas } = fieldsOf(workload.spec);
  return {
    observedGeneration: workload.metadata.generation,
    replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
  };
}

/** By built-in kind. */
const STATUSES: Record<string, (object: KubeObject, nodes: number) => Fields> = {
  Pod: (pod) => podStatus(pod),
  Node: (node) => nodeStatus(node),
  Namespace: () => ({ phase: 'Active' }),
  Service: () => ({ loadBalancer: {} }),
  PersistentVolume: () => ({ phase: 'Available' }),
  PersistentVolumeClaim: (claim) => ({ phase: 'Bound', capacity: at(claim, 'spec.resources.requests') }),
  ReplicaSet: replicaStatus,
  Deployment: (one) => ({
    ...replicaStatus(one),
    updatedReplicas: at(one, 'spec.replicas'),
    conditions: conditions(one, true, 'Available', 'Progressing'),
  }),
  StatefulSet: (one) => ({ ...replicaStatus(one), updatedReplicas: at(one, 'spec.replicas') }),
  DaemonSet: ({ metadata }, nodes) => ({
    observedGeneration: metadata.generation,
    numberMisscheduled: 0,
    ...Object.fromEntries(
      [
        'desiredNumberScheduled',
        'currentNumberScheduled',
        'updatedNumberScheduled',
        'numberReady',
        'numberAvailable',
      ].map((name) => [name, Math.max(nodes, 1)]),
    ),
  }),
  Job: (job) => ({ succeeded: at(job, 'spec.completions'), conditions: conditions(job, true, 'Complete') }),
  CustomResourceDefinition: (one) => ({
    acceptedNames: at(one, 'spec.names'),
    conditions: conditions(one, true, 'NamesAccepted', 'Established'),
    storedVersions: listAt(one, 'spec.versions').flatMap(({ name, storage }) => (storage ? name : [])),
  }),
};

export function hasOwnStatus(object: Fields): boolean {
  return leavesOf(object.status).some((leaf) => leaf !== '0' && leaf !== '');
}

export function pretendedStatus(kind: Kind, object: KubeObject, nodes: number): Fields | undefined {
  return kind.printed ? undefined : STATUSES[kind.kind]?.(object, nodes);
}

function specDefaults({ kind }: Kind, object: KubeObject): Fields | undefined {
  const spec = fieldsOf(object.spec);
  const rolling = { type: 'RollingUpdate' };
  if (kind === 'ReplicaSet') return { replicas: 1, ...spec };
  if (kind === 'DaemonSet') return { updateStrategy: rolling, ...spec };
  if (kind === 'StatefulSet') return { replicas: 1, updateStrategy: rolling, ...spec };
  if (kind === 'Deployment') return { replicas: 1, ...spec, strategy: { ...rolling, ...fieldsOf(spec.strategy) } };
  if (kind === 'Job') return { completions: 1, parallelism: 1, ...spec };
  if (kind !== 'Service') return undefined;
  const ports = listAt(spec, 'ports').map((port) => ({
    protocol: 'TCP',
    ...port,
    targetPort: port.targetPort || port.port,
  }));
  const address = spec.type !== 'ExternalName' && { clusterIP: addressIn('10.96', object) };
  return { type: 'ClusterIP', ...address, ...spec, ...(ports.length > 0 && { ports }) };
}

export function withDefaults(kind: Kind, object: KubeObject): KubeObject {
  if (kind.printed) return object;
  if (kind.kind === 'Secret') {
    const { stringData, ...secret } = object;
    const added = Object.entries(fieldsOf(stringData)).map(([name, text]) => [
      name,
      Buffer.from(String(text)).toString('base64'),
    ]);
    return {
      type: 'Opaque',
      ...secret,
      ...(added.length > 0 && { data: { ...fieldsOf(secret.data), ...Object.fromEntries(added) } }),
    };
  }
  const spec = specDefaults(kind, object);
  return spec ? { ...object, spec } : object;
}

export function isWorkload({ group, kind }: Kind): boolean {
  return group === 'apps' || (group === 'batch' && kind === 'Job');
}

/** The pods that a workload would have. Their names follow from its template, so a new template has new pods. */
export function podsOf(kind: Kind, workload: KubeObject, nodes: string[]): KubeObject[] {
  const { name, namespace, uid } = workload.metadata;
  const template = fieldsOf(at(workload, 'spec.template'));
  const hash = digest(template).toString('hex', 0, 5);
  const isJob = kind.kind === 'Job';
  const count =
    kind.kind === 'DaemonSet'
      ? Math.max(nodes.length, 1)
      : Number(textAt(workload, isJob ? 'spec.completions' : 'spec.replicas'));
  const owner = { apiVersion: apiVersionOf(kind), kind: kind.kind, name, uid, controller: true };
  const labels = {
    ...fieldsOf(at(template, 'metadata.labels')),
    [TEMPLATE_LABEL]: hash,
    ...(isJob && { 'job-name': name.slice(0, 63) }),
  };
  return Array.from({ length: Math.min(count, MAX_PODS) }, (_, index) => {
    const suffix = kind.kind === 'StatefulSet' ? index : `${hash}-${digest([uid, index]).toString('hex').slice(0, 5)}`;
    const metadata = {
      ...fieldsOf(template.metadata),
      name: `${name.slice(0, 230)}-${suffix}`,
      namespace,
      labels,
      ownerReferences: [owner],
    };
    return {
      metadata,
      spec: { ...(nodes[0] && { nodeName: nodes[index % nodes.length] }), ...fieldsOf(template.spec) },
    };
  });
}
