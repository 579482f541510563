// The fields of the common built-in kinds as of Kubernetes 1.34. They drive field validation and protobuf decoding.
import { own } from '../../../base/json.ts';

/**
 * Each field is `name` for text, or `name:type`, and has the number after the last unless `N=` gives one.
 * The types are i and b for a number and a boolean (I and B where a zero was meant), y for bytes, q for a quantity,
 * x for a number or a name, t for a time, ? for what is not described here, a message's name, [list] and {map}.
 * A field named * has its message's fields in place.
 */
const TABLE: Record<string, string> = {
  Meta: `name generateName namespace selfLink uid resourceVersion generation:i creationTimestamp:t deletionTimestamp:t
    deletionGracePeriodSeconds:I labels:{s} annotations:{s} ownerReferences:[Owner] finalizers:[s] 17=managedFields:[?]`,
  Owner: 'kind 3=name uid apiVersion controller:B blockOwnerDeletion:B',
  Selector: 'matchLabels:{s} matchExpressions:[Requirement]',
  Requirement: 'key operator values:[s]',
  DeleteOptions: `gracePeriodSeconds:I preconditions:Preconditions orphanDependents:B propagationPolicy dryRun:[s]
    ignoreStoreReadErrorWithClusterBreakingPotential:B`,
  Preconditions: 'uid resourceVersion',
  Named: 'name',
  ConfigMap: 'metadata:Meta data:{s} binaryData:{y} immutable:B',
  Secret: 'metadata:Meta data:{y} type stringData:{s} immutable:B',
  Namespace: 'metadata:Meta spec:NamespaceSpec status:?',
  NamespaceSpec: 'finalizers:[s]',
  ServiceAccount: 'metadata:Meta secrets:[?] imagePullSecrets:[Named] automountServiceAccountToken:B',
  ResourceQuota: 'metadata:Meta spec:QuotaSpec status:?',
  QuotaSpec: 'hard:{q} scopes:[s] scopeSelector:?',
  Service: 'metadata:Meta spec:ServiceSpec status:?',
  ServiceSpec: `ports:[ServicePort] selector:{s} clusterIP type externalIPs:[s] 7=sessionAffinity loadBalancerIP
    loadBalancerSourceRanges:[s] externalName externalTrafficPolicy healthCheckNodePort:i publishNotReadyAddresses:b
    sessionAffinityConfig:? 17=ipFamilyPolicy clusterIPs:[s] ipFamilies:[s] allocateLoadBalancerNodePorts:B
    loadBalancerClass internalTrafficPolicy trafficDistribution`,
  ServicePort: 'name protocol port:i targetPort:x nodePort:i appProtocol',
  Pod: 'metadata:Meta spec:PodSpec status:?',
  Template: 'metadata:Meta spec:PodSpec',
  PodSpec: `volumes:[Volume] containers:[Container] restartPolicy terminationGracePeriodSeconds:I activeDeadlineSeconds:I
    dnsPolicy nodeSelector:{s} serviceAccountName serviceAccount nodeName hostNetwork:b hostPID:b hostIPC:b
    securityContext:? imagePullSecrets:[Named] hostname subdomain affinity:? schedulerName initContainers:[Container]
    automountServiceAccountToken:B tolerations:[Toleration] hostAliases:[?] priorityClassName priority:I dnsConfig:?
    shareProcessNamespace:B readinessGates:[?] runtimeClassName enableServiceLinks:B preemptionPolicy overhead:{q}
    topologySpreadConstraints:[?] ephemeralContainers:[?] setHostnameAsFQDN:B os:Named hostUsers:B
    schedulingGates:[Named] resourceClaims:[?] resources:Resources hostnameOverride`,
  Toleration: 'key operator value effect tolerationSeconds:I',
  Volume: 'name *:VolumeSource',
  VolumeSource: `hostPath:? emptyDir:EmptyDir gcePersistentDisk:? awsElasticBlockStore:? gitRepo:? secret:SecretVolume nfs:?
    iscsi:? glusterfs:? persistentVolumeClaim:ClaimVolume rbd:? flexVolume:? cinder:? cephfs:? flocker:? downwardAPI:? fc:?
    azureFile:? configMap:MapVolume vsphereVolume:? quobyte:? azureDisk:? photonPersistentDisk:? portworxVolume:?
    scaleIO:? projected:? storageos:? csi:? ephemeral:? image:?`,
  EmptyDir: 'medium sizeLimit:q',
  SecretVolume: 'secretName items:[KeyToPath] defaultMode:I optional:B',
  MapVolume: '*:Named items:[KeyToPath] defaultMode:I optional:B',
  KeyToPath: 'key path mode:I',
  ClaimVolume: 'claimName readOnly:b',
  Container: `name image command:[s] args:[s] workingDir ports:[ContainerPort] env:[Variable] resources:Resources
    volumeMounts:[Mount] livenessProbe:Probe readinessProbe:Probe lifecycle:? terminationMessagePath imagePullPolicy
    securityContext:? stdin:b stdinOnce:b tty:b envFrom:[Variables] terminationMessagePolicy volumeDevices:[?]
    startupProbe:Probe resizePolicy:[?] restartPolicy restartPolicyRules:[?]`,
  ContainerPort: 'name hostPort:i containerPort:i protocol hostIP',
  Variable: 'name value valueFrom:VariableSource',
  VariableSource: 'fieldRef:FieldRef resourceFieldRef:? configMapKeyRef:KeyRef secretKeyRef:KeyRef fileKeyRef:?',
  FieldRef: 'apiVersion fieldPath',
  KeyRef: '*:Named key optional:B',
  Variables: 'prefix configMapRef:WholeRef secretRef:WholeRef',
  WholeRef: '*:Named optional:B',
  Resources: 'limits:{q} requests:{q} claims:[?]',
  Mount: 'name readOnly:b mountPath subPath mountPropagation subPathExpr recursiveReadOnly',
  Probe: `*:ProbeHandler initialDelaySeconds:i timeoutSeconds:i periodSeconds:i successThreshold:i failureThreshold:i
    terminationGracePeriodSeconds:I`,
  ProbeHandler: 'exec:Exec httpGet:HttpGet tcpSocket:TcpSocket grpc:?',
  Exec: 'command:[s]',
  HttpGet: 'path port:x host scheme httpHeaders:[?]',
  TcpSocket: 'port:x host',
  Deployment: 'metadata:Meta spec:DeploymentSpec status:?',
  DeploymentSpec: `replicas:I selector:Selector template:Template strategy:Strategy minReadySeconds:i
    revisionHistoryLimit:I paused:b 9=progressDeadlineSeconds:I`,
  Strategy: 'type rollingUpdate:RollingUpdate',
  RollingUpdate: 'maxUnavailable:x maxSurge:x',
  Scale: 'metadata:Meta spec:ScaleSpec status:?',
  ScaleSpec: 'replicas:i',
  Job: 'metadata:Meta spec:JobSpec status:?',
  JobSpec: `parallelism:I completions:I activeDeadlineSeconds:I selector:Selector manualSelector:B template:Template
    backoffLimit:I ttlSecondsAfterFinished:I completionMode suspend:B podFailurePolicy:? backoffLimitPerIndex:I
    maxFailedIndexes:I podReplacementPolicy managedBy successPolicy:?`,
  CronJob: 'metadata:Meta spec:CronJobSpec status:?',
  CronJobSpec: `schedule startingDeadlineSeconds:I concurrencyPolicy suspend:B jobTemplate:JobTemplate
    successfulJobsHistoryLimit:I failedJobsHistoryLimit:I timeZone`,
  JobTemplate: 'metadata:Meta spec:JobSpec',
  Role: 'metadata:Meta rules:[PolicyRule]',
  ClusterRole: 'metadata:Meta rules:[PolicyRule] aggregationRule:?',
  PolicyRule: 'verbs:[s] apiGroups:[s] resources:[s] resourceNames:[s] nonResourceURLs:[s]',
  RoleBinding: 'metadata:Meta subjects:[Subject] roleRef:RoleRef',
  ClusterRoleBinding: 'metadata:Meta subjects:[Subject] roleRef:RoleRef',
  Subject: 'kind apiGroup name namespace',
  RoleRef: 'apiGroup kind name',
  Ingress: 'metadata:Meta spec:IngressSpec status:?',
  IngressSpec: 'defaultBackend:Backend tls:[IngressTls] rules:[IngressRule] ingressClassName',
  IngressTls: 'hosts:[s] secretName',
  IngressRule: 'host *:IngressRuleValue',
  IngressRuleValue: 'http:IngressPaths',
  IngressPaths: 'paths:[IngressPath]',
  IngressPath: 'path backend:Backend pathType',
  Backend: '3=resource:? service:ServiceBackend',
  ServiceBackend: 'name port:BackendPort',
  BackendPort: 'name number:i',
  PodDisruptionBudget: 'metadata:Meta spec:BudgetSpec status:?',
  BudgetSpec: 'minAvailable:x selector:Selector maxUnavailable:x unhealthyPodEvictionPolicy',
  PriorityClass: 'metadata:Meta value:I globalDefault:b description preemptionPolicy',
  Lease: 'metadata:Meta spec:LeaseSpec',
  LeaseSpec:
    'holderIdentity leaseDurationSeconds:I acquireTime:t renewTime:t leaseTransitions:I strategy preferredHolder',
  HorizontalPodAutoscaler: 'metadata:Meta spec:AutoscalerSpec status:?',
  // The last is autoscaling/v1's, which is read from JSON alone.
  AutoscalerSpec: `scaleTargetRef:ScaleTarget minReplicas:I maxReplicas:i metrics:[Metric] behavior:?
    100=targetCPUUtilizationPercentage:I`,
  ScaleTarget: 'kind name apiVersion',
  Metric: 'type object:? pods:? resource:ResourceMetric external:? 7=containerResource:?',
  ResourceMetric: 'name target:MetricTarget',
  MetricTarget: 'type value:q averageValue:q averageUtilization:I',
};

export interface LaidField {
  number: number;
  name: string;
  type: string;
  holder: 'list' | 'map' | undefined;
}

const parsed = new Map<string, LaidField[]>();

export function layoutOf(message: string): LaidField[] | undefined {
  const text = own(TABLE, message);
  if (text !== undefined && !parsed.has(message)) {
    let number = 0;
    const fields = text.split(/\s+/).map((word): LaidField => {
      const [, given, name = '', mark, type = 's'] = /^(?:(\d+)=)?([^:]+)(?::([[{])?([\w?]+))?/.exec(word) ?? [];
      number = given ? Number(given) : number + 1;
      return { number, name, type, holder: mark === '[' ? 'list' : mark ? 'map' : undefined };
    });
    parsed.set(message, fields);
  }
  return parsed.get(message);
}
