import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { modelSaying, THROWS } from './api-peers.ts';
import { daemon, eventsOf, output, python, selfSigned } from './peers.ts';

const BIN = fileURLToPath(new URL('../../.peers/kubectl/bin/', import.meta.url));
const data = fileURLToPath(new URL('cluster.yaml', import.meta.url));
const squeezed = (text) =>
  text
    .replace(/ +/g, ' ')
    .replace(/ \d+s\b/g, ' AGE')
    .trimEnd();

async function cluster({ startup_params, ...fields } = {}, options) {
  const home = scratch();
  const kubeconfig_path = join(home, 'config');
  const rig = await serve(
    { protocol: 'kubernetes', startup_params: { kubeconfig_path, ...startup_params }, ...fields },
    options,
  );
  const command = (line) => [join(BIN, 'kubectl'), ['--kubeconfig', kubeconfig_path, ...(line.split?.(' ') ?? line)]];
  const env = { HOME: home };
  return {
    ...rig,
    kubeconfig_path,
    /** What it prints, which holds no warning. */
    async kubectl(line, input = '') {
      const { status, stdout, stderr } = await run(...command(line), { env, input });
      expect([status, stderr]).toEqual([0, '']);
      return squeezed(stdout);
    },
    async refusal(line, input = '') {
      const { status, stderr } = await run(...command(line), { env, input });
      expect(status).toBe(1);
      return stderr;
    },
    follow: (line) => start(...command(line), { env }),
    object: async (path) => (await fetch(rig.url + path)).json(),
  };
}

const deployment = (containers, more) =>
  JSON.stringify({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'api' },
    spec: {
      selector: { matchLabels: { app: 'api' } },
      template: { metadata: { labels: { app: 'api' } }, spec: { containers } },
      ...more,
    },
  });
const API = '/apis/apps/v1/namespaces/default/deployments/api';

describe('the server, to kubectl', () => {
  test('shows manifests as tables, over TLS with a token, and takes its kubeconfig away', async () => {
    const { kubectl, refusal, engine, kubeconfig_path } = await cluster({
      data,
      startup_params: { tls_enabled: true, bearer_token: 'tok-1' },
    });
    expect(await kubectl('get deploy,wd -n shop -o wide --no-headers')).toBe(
      'deployment.apps/web 2/2 2 2 AGE web nginx:1 app=web\nwidget.example.com/gear 3',
    );
    expect(await kubectl(['get', 'po', '-A', '-l', 'app notin (web)', '--chunk-size=1'])).toBe(
      'NAMESPACE NAME READY STATUS RESTARTS AGE\ndefault db 1/1 Running 0 AGE',
    );
    expect(await kubectl('logs -l app=web -n shop --tail=1')).toBe('listening\nlistening');
    await kubectl('apply -f -', readFileSync(data, 'utf8').replace('  labels: { app: db }\n', ''));
    expect(await kubectl('get pod db -o jsonpath={.metadata.labels.app}')).toBe('');
    expect(await kubectl('describe pod db')).toMatch(/^Status: Running$/m);
    expect(await refusal('get pod absent')).toBe('Error from server (NotFound): pods "absent" not found\n');
    expect(await refusal('get pods --token wrong')).toMatch(/logged in/);
    await engine.close();
    expect(existsSync(kubeconfig_path)).toBe(false);
  });

  test('applies on the client with default validation, patches, scales and deletes', async () => {
    const { kubectl, refusal, object } = await cluster();
    const [main, side] = [
      { name: 'main', image: 'a', env: [{ name: 'A' }, { name: 'B' }] },
      { name: 'side', image: 'b' },
    ];
    expect(await kubectl('apply -f -', deployment([main, side]))).toBe('deployment.apps/api created');
    const changed = deployment([
      { name: 'first', image: 'c' },
      { ...main, env: [{ name: 'B' }] },
    ]);
    expect(await kubectl('apply -f -', `{"apiVersion":"v1","kind":"List","items":[${changed}]}`)).toBe(
      'deployment.apps/api configured',
    );
    expect(await kubectl('apply -f -', changed)).toBe('deployment.apps/api unchanged');
    await kubectl('set image deploy/api main=z');
    expect((await object(API)).spec.template.spec.containers).toEqual([
      { name: 'first', image: 'c' },
      { name: 'main', image: 'z', env: [{ name: 'B' }] },
    ]);
    expect(await refusal('apply -f -', deployment([{ ...main, imagee: 'x' }]))).toContain(
      'unknown field "spec.template.spec.containers[0].imagee"',
    );
    await kubectl('scale deploy api --replicas=3');
    expect(await kubectl('rollout status deploy/api')).toBe('deployment "api" successfully rolled out');
    expect((await object('/api/v1/pods')).items).toHaveLength(3);
    expect(await kubectl('delete deploy api')).toMatch(/^deployment.apps "api" deleted/);
    expect((await object('/api/v1/pods')).items).toEqual([]);
  });

  test('applies on the server, with conflicts between managers, and takes custom kinds', async () => {
    const { kubectl, refusal, object } = await cluster();
    const containers = [{ name: 'main', image: 'a' }];
    await kubectl(
      'apply --server-side -f -',
      deployment([...containers, { name: 'side', image: 'b' }], { replicas: 2, paused: true }),
    );
    await kubectl('apply --server-side -f -', deployment(containers, { replicas: 2 }));
    const other = ['apply --server-side --field-manager=other -f -', deployment(containers, { replicas: 5 })];
    expect(await refusal(...other)).toContain('conflict with "kubectl": .spec.replicas');
    await kubectl(`${other[0]} --force-conflicts`, other[1]);
    const { spec } = await object(API);
    expect([spec.replicas, spec.paused, spec.template.spec.containers]).toEqual([5, undefined, containers]);
    const [widget, , , definition, namespace] = parseAllDocuments(readFileSync(data, 'utf8')).map((one) =>
      JSON.stringify(one),
    );
    await kubectl('create -f -', definition + namespace);
    expect(await kubectl('apply -f -', widget)).toBe('widget.example.com/gear created');
    expect(await kubectl('apply -f -', widget.replace('3', '4'))).toBe('widget.example.com/gear configured');
    expect((await object('/apis/example.com/v1/widgets')).items).toMatchObject([{ spec: { size: 4 } }]);
  });

  test.for([
    'configmap a --from-literal=k=é --from-literal=empty=',
    'secret generic a --from-literal=k=v',
    'namespace a',
    'deployment a --image=nginx --replicas=0 --port=80 -- run it',
    'service nodeport a --tcp=80:http --node-port=30080',
    'cronjob a --image=busybox --schedule=@daily',
    'clusterrolebinding a --clusterrole=view --user=ann',
    'ingress a --rule=a.test/*=web:80,tls=cert',
    'quota a --hard=cpu=500m',
    'pdb a --selector=app=web --min-available=50%',
  ])('reads create %s as kubectl would have written it in JSON', async (line) => {
    const rig = await cluster();
    const create = (flags) => rig.kubectl(`create ${line.replace(/ -- .*|$/, ` ${flags}$&`)}`);
    const [written] = await Promise.all([create('--dry-run=client -o json'), create('-o name')]);
    const bare = (_, value) =>
      value === null || (value && Object.keys(value).length === 0 && typeof value === 'object') ? undefined : value;
    const { status: _status, ...expected } = JSON.parse(written, bare);
    expect(JSON.parse(JSON.stringify(eventsOf(rig, 'kubernetes_write')[0].object), bare)).toEqual(expected);
  });

  test('watches, and follows a log until its pod is deleted', async () => {
    const { kubectl, follow, journal } = await cluster({ data });
    const [watch, log] = [follow('get pods -w --output-watch-events --no-headers'), follow('logs -f db')];
    await until(
      () =>
        journal.some(({ data }) => data.verb === 'watch') && journal.some(({ event }) => event === 'kubernetes_logs'),
    );
    await kubectl('annotate pod db netget/logs=ready');
    await kubectl('delete pod db');
    expect(await log.exited).toMatchObject({ status: 0, stdout: 'ready\n' });
    await until(() => watch.stdout().includes('DELETED'));
    expect(
      watch
        .stdout()
        .match(/^\w+ +db/gm)
        .map(squeezed),
    ).toEqual(['ADDED db', 'MODIFIED db', 'DELETED db']);
  });

  test("keeps the model's objects, and tells nothing of a failing script", async () => {
    const ollama = await modelSaying({
      type: 'send_kubernetes_objects',
      items: [{ name: 'owl', status: 'CrashLoopBackOff' }],
    });
    const event_handlers = [
      script('kubernetes_logs', undefined, THROWS),
      rule('kubernetes_write', { resource: 'po' }, { type: 'accept_kubernetes_write' }),
    ];
    const { kubectl, refusal } = await cluster({ instruction: 'Wizards', event_handlers }, { ollama });
    expect(await kubectl('get pods --no-headers')).toBe('owl 0/1 CrashLoopBackOff 0 AGE');
    expect(await refusal('logs owl')).toBe('Error from server (ServiceUnavailable): the service is unavailable\n');
    await kubectl('delete pod owl');
    expect(await refusal('get pod owl')).toMatch(/NotFound/);
    expect(ollama.requests).toHaveLength(1);
  });
});

test('the server works with the Python client', async () => {
  const { kubeconfig_path } = await cluster({ data });
  const printed = await python(
    `import sys
from kubernetes import client, config, watch
api = config.new_client_from_config(sys.argv[1])
core, apps = client.CoreV1Api(api), client.AppsV1Api(api)
print(client.VersionApi(api).get_code().major, [(pod.metadata.namespace, pod.status.phase) for pod in core.list_pod_for_all_namespaces(limit=2).items])
made = core.create_namespaced_config_map('shop', {'metadata': {'name': 'a'}, 'data': {'k': '1'}})
core.patch_namespaced_config_map('a', 'shop', [{'op': 'add', 'path': '/data/j', 'value': '2'}])
try: core.replace_namespaced_config_map('a', 'shop', made)
except client.ApiException as error: print(error.status)
print(core.delete_namespaced_config_map('a', 'shop')['status'], apps.patch_namespaced_deployment_scale('web', 'shop', {'spec': {'replicas': 1}}).spec.replicas)
for event in watch.Watch().stream(core.list_namespaced_config_map, 'shop', resource_version=made.metadata.resource_version):
    print(event['type'], event['object'].data)
    if event['type'] == 'DELETED': break
print(core.read_namespaced_pod_log(core.list_namespaced_pod('shop').items[0].metadata.name, 'shop', tail_lines=1), end='')`,
    kubeconfig_path,
  );
  expect(printed).toBe(`1 [('default', 'Running'), ('shop', 'Running')]
409
Success 1
MODIFIED {'k': '1', 'j': '2'}
DELETED {'k': '1', 'j': '2'}
listening
`);
});

// It keeps its objects in our etcd, so this tests that server too.
test('the client works with kube-apiserver, through a kubeconfig with a client certificate', async () => {
  const folder = scratch();
  const port = await freePort();
  const { cert, key } = await selfSigned();
  const [user, userKey] = [join(folder, 'user.pem'), join(folder, 'user.key')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=system:masters/CN=ann';
  await output('openssl', [...request.split(' '), '-out', user, '-keyout', userKey]);
  const flags = (all) => Object.entries(all).map(([name, value]) => `--${name}=${value}`);
  const store = (await serve({ protocol: 'etcd' })).url;
  const server = await daemon(
    join(BIN, 'kube-apiserver'),
    flags({
      'etcd-servers': store,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'cert-dir': folder,
      'tls-cert-file': cert,
      'tls-private-key-file': key,
      'client-ca-file': user,
      'service-account-issuer': 'https://127.0.0.1',
      'service-account-key-file': cert,
      'service-account-signing-key-file': key,
      'service-cluster-ip-range': '10.96.0.0/24',
      'disable-admission-plugins': 'ServiceAccount',
      'anonymous-auth': false,
    }),
    'Serving securely',
  );
  const kubeconfig = join(folder, 'config');
  writeFileSync(
    kubeconfig,
    `current-context: c
contexts: [{ name: c, context: { cluster: k, user: u, namespace: shop } }]
clusters: [{ name: k, cluster: { server: 'https://127.0.0.1:${port}', certificate-authority-data: ${readFileSync(cert, 'base64')} } }]
users: [{ name: u, user: { client-certificate: user.pem, client-key: user.key } }]`,
  );
  const rig = testEngine();
  const client = await rig.connect({
    protocol: 'kubernetes',
    remote_addr: 'kubeconfig',
    startup_params: { kubeconfig },
  });
  const send = async (type, fields) => {
    const before = rig.printed().length;
    await client.send({ type, ...fields });
    expect(client.failure).toBeUndefined();
    return squeezed(rig.printed().slice(before));
  };
  const [widget, web, db, definition, namespace] = readFileSync(data, 'utf8').split('---\n');
  await until(async () => /^namespace/.test(await send('apply_objects', { manifest: namespace })));
  await until(async () => /^custom/.test(await send('apply_objects', { manifest: definition })));
  expect(await send('create_objects', { manifest: `${web}---\n${db}` })).toBe('deployment/web created\npod/db created');
  expect(await send('create_objects', { manifest: db })).toBe(
    'Error from server (AlreadyExists): pods "db" already exists',
  );
  expect(await send('scale_object', { resource: 'deploy', name: 'web', replicas: 4 })).toBe('deployment/web scaled');
  await send('patch_object', { resource: 'po', name: 'db', patch: { metadata: { labels: { tier: 'a' } } } });
  expect(await send('get_objects', { resource: 'pods', label_selector: 'tier=a', all_namespaces: true })).toBe(
    'NAMESPACE NAME READY STATUS RESTARTS AGE\nshop db 0/1 Pending 0 AGE',
  );
  const watched = send('watch_objects', { resource: 'deployments', name: 'web', count: 2 });
  await until(() => rig.printed().includes('ADDED'));
  const kubectl = (...args) =>
    run(join(BIN, 'kubectl'), ['--kubeconfig', kubeconfig, ...args], { env: { HOME: folder } });
  await kubectl('scale', 'deploy/web', '--replicas=5');
  expect(await watched).toBe('ADDED web 0/4 0 0 AGE\nMODIFIED web 0/5 0 0 AGE');
  expect(await send('read_logs', { name: 'absent' })).toBe('Error from server (NotFound): pods "absent" not found');
  const serves = async (path, text) => (await kubectl('get', '--raw', path)).stdout.includes(text);
  await until(async () => (await serves('/apis/example.com/v1', 'widgets')) && serves('/apis', 'example.com'));
  expect(await send('apply_objects', { manifest: widget })).toBe('widget/gear created');
  expect(await send('get_objects', { resource: 'wd' })).toBe('NAME SIZE\ngear 3');
  expect(await send('delete_object', { resource: 'widgets.example.com', name: 'gear' })).toBe('widget/gear deleted');

  const stranger = await rig.connect({
    protocol: 'kubernetes',
    remote_addr: `https://127.0.0.1:${port}`,
    startup_params: { bearer_token: 'wrong', accept_invalid_certs: true },
    steps: [{ type: 'get_objects', resource: 'pods' }],
  });
  expect(stranger.failure.message).toMatch(/refused the credentials/);
  // Its graceful stop takes longer than the test.
  server.child.kill('SIGKILL');
});
