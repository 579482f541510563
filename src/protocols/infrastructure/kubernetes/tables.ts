// The Table form of a list, which is what kubectl prints.
import type { Fields } from '../../../base/json.ts';
import { fieldsOf, listOf } from '../../../kit/schema-view.ts';
import { at, type Kind, type KubeObject, listAt, textAt, textsAt } from './kinds.ts';
import { selectorOf, writeSelector } from './selectors.ts';

const NONE = '<none>';
const MAX_PATH_LENGTH = 200;
const UNITS = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 };
/** Up to each age in seconds, the units that it is shown in. */
const AGES: [number, ...(keyof typeof UNITS)[]][] = [
  [120, 's'],
  [600, 'm', 's'],
  [3 * UNITS.h, 'm'],
  [8 * UNITS.h, 'h', 'm'],
  [2 * UNITS.d, 'h'],
  [8 * UNITS.d, 'd', 'h'],
  [2 * UNITS.y, 'd'],
  [Infinity, 'y', 'd'],
];

type Cell = (object: KubeObject) => unknown;
/** By heading. One that starts with + is shown only by `-o wide`. */
type Columns = Record<string, Cell>;

function ageOf(time: unknown): string {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(typeof time === 'string' ? time : '')) / 1000));
  const [, large, small] = AGES.find(([limit]) => seconds < limit) ?? [];
  if (!large) return '<unknown>';
  const rest = small ? Math.floor((seconds % UNITS[large]) / UNITS[small]) : 0;
  return `${Math.floor(seconds / UNITS[large])}${large}${rest ? `${rest}${small}` : ''}`;
}

const text =
  (path: string, otherwise = NONE): Cell =>
  (object) =>
    textAt(object, path) || otherwise;
const count =
  (path: string): Cell =>
  (object) =>
    Number(textAt(object, path));
const each =
  (path: string, show: (item: Fields) => string): Cell =>
  (object) =>
    listAt(object, path).map(show).join(',') || NONE;
const ratio =
  (some: string, all: string): Cell =>
  (object) =>
    `${count(some)(object)}/${count(all)(object)}`;
const holds = (object: Fields, type: string): boolean =>
  listAt(object, 'status.conditions').some((one) => one.type === type && one.status === 'True');
const Age: Cell = ({ metadata }) => ageOf(metadata.creationTimestamp);
const Data: Cell = ({ data, binaryData }) => Object.keys({ ...fieldsOf(data), ...fieldsOf(binaryData) }).length;
const Ready = ratio('status.readyReplicas', 'spec.replicas');
const TEMPLATE: Columns = {
  '+Containers': each('spec.template.spec.containers', (one) => textAt(one, 'name')),
  '+Images': each('spec.template.spec.containers', (one) => textAt(one, 'image')),
  '+Selector': (object) => writeSelector(selectorOf(at(object, 'spec.selector'))) || NONE,
};

function podWord(pod: KubeObject): string {
  const reasons = listAt(pod, 'status.containerStatuses').map(
    (one) => textAt(one, 'state.waiting.reason') || textAt(one, 'state.terminated.reason'),
  );
  if (pod.metadata.deletionTimestamp) return 'Terminating';
  return reasons.find(Boolean) || textAt(pod, 'status.reason') || textAt(pod, 'status.phase') || 'Pending';
}

const COLUMNS: Record<string, Columns> = {
  Pod: {
    Ready: (pod) =>
      `${listAt(pod, 'status.containerStatuses').filter(({ ready }) => ready).length}/${listAt(pod, 'spec.containers').length}`,
    Status: podWord,
    Restarts: (pod) =>
      String(
        listAt(pod, 'status.containerStatuses').reduce((sum, one) => sum + Number(textAt(one, 'restartCount')), 0),
      ),
    Age,
    '+IP': text('status.podIP'),
    '+Node': text('spec.nodeName'),
  },
  Service: {
    Type: text('spec.type'),
    'Cluster-IP': text('spec.clusterIP'),
    'External-IP': (one) =>
      [
        ...listAt(one, 'status.loadBalancer.ingress').map((to) => textAt(to, 'ip') || textAt(to, 'hostname')),
        ...textsAt(one, 'spec.externalIPs'),
      ].join(',') || (at(one, 'spec.type') === 'LoadBalancer' ? '<pending>' : textAt(one, 'spec.externalName') || NONE),
    'Port(s)': each(
      'spec.ports',
      (port) =>
        `${[textAt(port, 'port'), textAt(port, 'nodePort')].filter(Boolean).join(':')}/${textAt(port, 'protocol')}`,
    ),
    Age,
    '+Selector': (one) => writeSelector(selectorOf({ matchLabels: at(one, 'spec.selector') })) || NONE,
  },
  Node: {
    Status: (node) =>
      `${holds(node, 'Ready') ? 'Ready' : 'NotReady'}${at(node, 'spec.unschedulable') ? ',SchedulingDisabled' : ''}`,
    Roles: ({ metadata }) =>
      Object.keys(metadata.labels ?? {})
        .flatMap((key) => /^node-role\.kubernetes\.io\/(.+)/.exec(key)?.[1] ?? [])
        .join(',') || NONE,
    Age,
    Version: text('status.nodeInfo.kubeletVersion', ''),
  },
  Namespace: { Status: text('status.phase'), Age },
  ConfigMap: { Data, Age },
  Secret: { Type: text('type'), Data, Age },
  Event: {
    Type: text('type'),
    Reason: text('reason'),
    Object: (event) => `${textAt(event, 'involvedObject.kind').toLowerCase()}/${textAt(event, 'involvedObject.name')}`,
    Message: text('message', ''),
    Age,
  },
  PersistentVolumeClaim: {
    Status: text('status.phase'),
    Volume: text('spec.volumeName', ''),
    Capacity: text('status.capacity.storage', ''),
    Age,
  },
  Deployment: {
    Ready,
    'Up-to-date': count('status.updatedReplicas'),
    Available: count('status.availableReplicas'),
    Age,
    ...TEMPLATE,
  },
  StatefulSet: { Ready, Age, ...TEMPLATE },
  ReplicaSet: {
    Desired: count('spec.replicas'),
    Current: count('status.replicas'),
    Ready: count('status.readyReplicas'),
    Age,
    ...TEMPLATE,
  },
  DaemonSet: {
    Desired: count('status.desiredNumberScheduled'),
    Current: count('status.currentNumberScheduled'),
    Ready: count('status.numberReady'),
    Age,
    ...TEMPLATE,
  },
  Job: {
    Status: (job) => ['Complete', 'Failed'].find((type) => holds(job, type)) ?? 'Running',
    Completions: ratio('status.succeeded', 'spec.completions'),
    Age,
    ...TEMPLATE,
  },
  CronJob: { Schedule: text('spec.schedule'), Suspend: (job) => (at(job, 'spec.suspend') ? 'True' : 'False'), Age },
  Ingress: {
    Class: text('spec.ingressClassName'),
    Hosts: each('spec.rules', (rule) => textAt(rule, 'host') || '*'),
    Age,
  },
};

/** The JSONPath of a printer column: names, indexes, and filters such as [?(@.type=="Ready")]. */
function atJsonPath(object: unknown, path: string): unknown {
  const steps = path
    .slice(0, MAX_PATH_LENGTH)
    .matchAll(/\[\?\(@\.(\w+) ?== ?["']([^"']*)["']\)\]|((?:\\\.|[^.[\]])+)/g);
  return [...steps].reduce((value, [, key, wanted, name = '']) => {
    if (key) return listOf(value).find((item) => textAt(item, key) === wanted);
    return Object.entries(value ?? {}).find(([one]) => one === name.replaceAll('\\.', '.'))?.[1];
  }, object);
}

function columnsOf({ kind, printed }: Kind): Columns {
  if (!printed?.length) return (!printed && COLUMNS[kind]) || { Age };
  const custom = printed.map((column): [string, Cell] => [
    `${Number(textAt(column, 'priority')) > 0 ? '+' : ''}${textAt(column, 'name')}`,
    (object) => {
      const value = atJsonPath(object, textAt(column, 'jsonPath'));
      return column.type === 'date' && value ? ageOf(value) : typeof value === 'object' ? JSON.stringify(value) : value;
    },
  ]);
  return Object.fromEntries(custom);
}

/** `includes` is the request's includeObject. */
export function tableOf(kind: Kind, objects: KubeObject[], metadata: Fields, includes: string | null): Fields {
  const columns = Object.entries<Cell>({ Name: (object) => object.metadata.name, ...columnsOf(kind) });
  const apiVersion = 'meta.k8s.io/v1';
  return {
    kind: 'Table',
    apiVersion,
    metadata,
    columnDefinitions: columns.map(([heading]) => ({
      name: heading.replace(/^\+/, ''),
      type: 'string',
      format: heading === 'Name' ? 'name' : '',
      description: '',
      priority: Number(heading.startsWith('+')),
    })),
    rows: objects.map((object) => ({
      cells: columns.map(([, cell]) => cell(object) ?? null),
      object:
        includes === 'Object'
          ? object
          : includes === 'None'
            ? null
            : { kind: 'PartialObjectMetadata', apiVersion, metadata: object.metadata },
    })),
  };
}
