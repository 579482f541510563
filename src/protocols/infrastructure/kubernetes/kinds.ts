// The kinds of object that a cluster serves.
import { type Fields, valueAt } from '../../../base/json.ts';
import { fieldsOf, listOf } from '../../../kit/schema-view.ts';

export interface Kind {
  group: string;
  version: string;
  kind: string;
  plural: string;
  isNamespaced: boolean;
  shortNames: string[];
  categories: string[];
  /** Its status is written through a subresource alone. */
  hasStatus: boolean;
  hasScale: boolean;
  /** For a custom kind: its additionalPrinterColumns. */
  printed?: Fields[];
}

interface Metadata extends Fields {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface KubeObject extends Fields {
  metadata: Metadata;
}

/** By API version. Each kind has its plural, its short names, and marks: cluster-wide, status, scale, and in "all". */
const TABLE: Record<string, string> = {
  v1: `Pod pods po +status +all, Service services svc +status +all, ConfigMap configmaps cm, Secret secrets,
    Namespace namespaces ns +cluster +status, Node nodes no +cluster +status, Event events ev, Endpoints endpoints ep,
    ServiceAccount serviceaccounts sa, PersistentVolumeClaim persistentvolumeclaims pvc +status,
    PersistentVolume persistentvolumes pv +cluster +status, ResourceQuota resourcequotas quota +status,
    LimitRange limitranges limits, ReplicationController replicationcontrollers rc +status +all`,
  'apps/v1': `Deployment deployments deploy +status +scale +all, StatefulSet statefulsets sts +status +scale +all,
    ReplicaSet replicasets rs +status +scale +all, DaemonSet daemonsets ds +status +all`,
  'batch/v1': 'Job jobs +status +all, CronJob cronjobs cj +status +all',
  'autoscaling/v2': 'HorizontalPodAutoscaler horizontalpodautoscalers hpa +status +all',
  'autoscaling/v1': 'HorizontalPodAutoscaler horizontalpodautoscalers hpa +status',
  'networking.k8s.io/v1':
    'Ingress ingresses ing +status, IngressClass ingressclasses +cluster, NetworkPolicy networkpolicies netpol',
  'rbac.authorization.k8s.io/v1':
    'Role roles, RoleBinding rolebindings, ClusterRole clusterroles +cluster, ClusterRoleBinding clusterrolebindings +cluster',
  'policy/v1': 'PodDisruptionBudget poddisruptionbudgets pdb +status',
  'storage.k8s.io/v1': 'StorageClass storageclasses sc +cluster',
  'scheduling.k8s.io/v1': 'PriorityClass priorityclasses pc +cluster',
  'coordination.k8s.io/v1': 'Lease leases',
  'discovery.k8s.io/v1': 'EndpointSlice endpointslices',
  'admissionregistration.k8s.io/v1': `MutatingWebhookConfiguration mutatingwebhookconfigurations +cluster,
    ValidatingWebhookConfiguration validatingwebhookconfigurations +cluster`,
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition customresourcedefinitions crd crds +cluster +status',
};

export function splitVersion(apiVersion: string): Pick<Kind, 'group' | 'version'> {
  const at = apiVersion.lastIndexOf('/');
  return { group: apiVersion.slice(0, Math.max(at, 0)), version: apiVersion.slice(at + 1) };
}

export const BUILT_IN: readonly Kind[] = Object.entries(TABLE).flatMap(([apiVersion, lines]) =>
  lines.split(',').map((line) => {
    const [kind = '', plural = '', ...rest] = line.trim().split(' ');
    return {
      ...splitVersion(apiVersion),
      kind,
      plural,
      isNamespaced: !rest.includes('+cluster'),
      shortNames: rest.filter((word) => !word.startsWith('+')),
      categories: rest.includes('+all') ? ['all'] : [],
      hasStatus: rest.includes('+status'),
      hasScale: rest.includes('+scale'),
    };
  }),
);

/** The kind that a person means by "pods", "Pod", "po" or "deployments.apps". */
export function kindCalled(kinds: readonly Kind[], word: string): Kind | undefined {
  const [name = '', ...group] = word.toLowerCase().split('.');
  return kinds.find(
    (one) =>
      [one.plural, one.kind.toLowerCase(), ...one.shortNames].includes(name) &&
      (group.length === 0 || one.group === group.join('.')),
  );
}

export const [PODS, NODES, NAMESPACES, DEFINITIONS] = ['pods', 'nodes', 'namespaces', 'crd'].map((word) =>
  kindCalled(BUILT_IN, word),
) as [Kind, Kind, Kind, Kind];

export function apiVersionOf({ group, version }: Pick<Kind, 'group' | 'version'>): string {
  return group ? `${group}/${version}` : version;
}

export function rootOf(kind: Pick<Kind, 'group' | 'version'>): string {
  return `${kind.group ? '/apis' : '/api'}/${apiVersionOf(kind)}`;
}

/** Such as `deployments.apps`. Every version of a kind shares it. */
export function resourceOf({ plural, group }: Kind): string {
  return group ? `${plural}.${group}` : plural;
}

export function at(object: unknown, dotted: string): unknown {
  return valueAt(object, dotted.split('.'));
}

export function textAt(object: unknown, dotted: string): string {
  const value = at(object, dotted);
  return typeof value === 'object' || value === undefined ? '' : String(value);
}

export function listAt(object: unknown, dotted: string): Fields[] {
  return listOf(at(object, dotted)).map(fieldsOf);
}

export function textsAt(object: unknown, dotted: string): string[] {
  return listOf(at(object, dotted)).filter((one) => typeof one === 'string');
}

/** One for each version that a CustomResourceDefinition serves, with the one that it stores first. */
export function kindsDefinedBy(definition: Fields): Kind[] {
  const versions = listAt(definition, 'spec.versions').filter(({ served }) => served !== false);
  return versions
    .sort((a, b) => Number(b.storage === true) - Number(a.storage === true))
    .map((version) => ({
      group: textAt(definition, 'spec.group'),
      version: textAt(version, 'name'),
      kind: textAt(definition, 'spec.names.kind'),
      plural: textAt(definition, 'spec.names.plural'),
      isNamespaced: at(definition, 'spec.scope') !== 'Cluster',
      shortNames: textsAt(definition, 'spec.names.shortNames'),
      categories: textsAt(definition, 'spec.names.categories'),
      hasStatus: at(version, 'subresources.status') !== undefined,
      hasScale: at(version, 'subresources.scale.specReplicasPath') === '.spec.replicas',
      printed: listAt(version, 'additionalPrinterColumns'),
    }));
}
