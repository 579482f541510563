import { type About, rule } from '../../../kit/about.ts';

const READ = 'kubernetes_read';
const OBJECTS = 'send_kubernetes_objects';

export default {
  summary: 'A pretend Kubernetes API server, and a client for real ones',
  keywords: ['kubectl', 'kube apiserver'],
  aliases: { k8s: {} },
  fileMark: '^apiVersion:',
  addressFile: 'kubeconfig',
  supports: [
    'discovery, tables, selectors and pages',
    'create, replace, delete, every kind of patch, and apply on the client or the server',
    'watch, logs, scale and status',
    'namespaces, finalizers, owners and custom resources',
    'data from manifests',
    'a kubeconfig of its own',
  ],
  lacks: [
    'exec, attach, port-forward, eviction and metrics',
    'RBAC and admission',
    'schemas for `kubectl explain`, and the validation of custom resources',
    'ReplicaSets under a Deployment, and so rollout history',
    "a kubeconfig's exec plugins, which are refused",
  ],
  notes: [
    '[Kubernetes](../services/kubernetes.md) says what the cluster pretends, where logs come from, and how the kubeconfigs work.',
  ],
  peers: { server: ['kubectl', 'the Python client'], client: ['kube-apiserver'] },
  examples: [
    {
      server: {
        sentence:
          'Kubernetes cluster with pods alpha, which runs, and beta, which is Pending. alpha logs "first text". Deleting is refused with "second text"',
        event_handlers: [
          rule(
            READ,
            { resource: 'pods' },
            {
              type: OBJECTS,
              items: [
                { name: 'alpha', status: 'Running' },
                { name: 'beta', status: 'Pending' },
              ],
            },
          ),
          rule('kubernetes_logs', { name: 'alpha' }, { type: 'send_kubernetes_logs', text: 'first text' }),
          rule(
            'kubernetes_write',
            { verb: 'delete' },
            { type: 'send_kubernetes_error', code: 403, message: 'second text' },
          ),
        ],
      },
      client: {
        sentence: 'list the pods, show the log of alpha, and delete the pod beta',
        steps: [
          { type: 'get_objects', resource: 'pods' },
          { type: 'read_logs', name: 'alpha' },
          { type: 'delete_object', resource: 'pods', name: 'beta' },
        ],
      },
      prints: 'first text\nError from server (Forbidden): second text\n',
    },
    {
      server: { sentence: 'A Kubernetes cluster that wizards run. Make up its objects' },
      client: {
        sentence: 'show the pods in all namespaces',
        steps: [{ type: 'get_objects', resource: 'pods', all_namespaces: true }],
      },
    },
    {
      server: {
        sentence: 'k8s with a deployment gamma of 3 replicas of the image delta, in the namespace epsilon',
        event_handlers: [
          rule(
            READ,
            { resource: 'deployments' },
            { type: OBJECTS, items: [{ name: 'gamma', namespace: 'epsilon', image: 'delta', replicas: 3 }] },
          ),
        ],
      },
      client: {
        sentence: 'get the deployment gamma in epsilon',
        steps: [{ type: 'get_objects', resource: 'deployments', name: 'gamma', namespace: 'epsilon' }],
      },
      prints: 'gamma   3/3',
    },
  ],
} satisfies About;
