import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jsonPatch, strategicMerge } from '../../../src/protocols/infrastructure/kubernetes/patches.ts';
import { readProtobuf } from '../../../src/protocols/infrastructure/kubernetes/protobuf.ts';
import { matchesLabels, parseSelector } from '../../../src/protocols/infrastructure/kubernetes/selectors.ts';
import { mockApi, send } from '../../support/api.ts';
import { serve, testEngine } from '../../support/engine.ts';
import { scratch } from '../../support/scratch.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const MAPS = '/api/v1/namespaces/default/configmaps';
const MERGE = { 'content-type': 'application/merge-patch+json' };
const map = (name, more, metadata) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  ...more,
});

async function cluster(fields) {
  const rig = await serve({ protocol: 'kubernetes', ...fields });
  return { ...rig, call: (method, path, body, headers) => send(rig.url + path, method, body, headers) };
}

describe('manifests', () => {
  const first = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n---\n';
  const load = (text) => cluster({ data: join(scratch({ 'all.yaml': first + text }), 'all.yaml') });

  test.for([
    ['kind: Pod', /all.yaml:5: a manifest needs its apiVersion/],
    ['apiVersion: v1\nkind: Deployment', /all.yaml:5: v1 has no kind Deployment. There is Deployment in apps\/v1/],
    ['apiVersion: a.test/v1\nkind: Thing\nmetadata: {name: a}', /all.yaml:6: .* needs its CustomResourceDefinition/],
    ['apiVersion: v1\nkind: Secret\nmetadata:\n  name: A_b', /all.yaml:8: metadata.name: must be/],
    [
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\ndata:\n  port: 80',
      /all.yaml:9: data.port: must be text. Put it in quotes/,
    ],
    [
      'apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\n  spec:\n    containers:\n    - name: a',
      /all.yaml:13: spec.containers\[0\].image: Required/,
    ],
    ['a: b\n\tc: d', /all.yaml:[56]: /],
    ['kind: Pod\nkind: Pod', /all.yaml:6: Map keys must be unique/],
    ['just text', /all.yaml:5: a manifest must be an object/],
  ])('are refused with their line: %j', async ([text, message]) => {
    await expect(load(text)).rejects.toThrow(message);
  });

  test('are read with lines that end in CR, and an empty file is reported', async () => {
    const data = scratch({ 'a.yaml': `# note\n${first}`.replaceAll('\n', '\r'), 'b.yaml': '# nothing\n' });
    const { call, lines } = await cluster({ data });
    expect((await call('GET', MAPS)).json.items).toHaveLength(1);
    expect(lines.filter((line) => line.includes('holds no manifest'))).toEqual([expect.stringContaining('b.yaml')]);
  });

  test('keep their own status and age, read a file mode as octal, and tell of unknown fields', async () => {
    const { call, lines } = await load(`apiVersion: v1
kind: Pod
metadata: {name: p, namespace: new, creationTimestamp: 2020-01-01T00:00:00Z}
spec:
  containers: [{name: c, image: i}]
  volumes: [{name: v, secret: {defaultMode: 0644}}]
  colour: red
status: {phase: Failed}
---
`);
    expect((await call('GET', '/api/v1/namespaces/new/pods/p')).json).toMatchObject({
      metadata: { creationTimestamp: '2020-01-01T00:00:00Z' },
      spec: { volumes: [{ secret: { defaultMode: 420 } }] },
      status: { phase: 'Failed' },
    });
    expect(lines.join('\n')).toMatch(/all.yaml:11: unknown field "spec.colour"/);
  });
});

describe("the server's kubeconfig", () => {
  test('replaces no file', async () => {
    const kubeconfig_path = join(scratch({ config: 'mine' }), 'config');
    await expect(cluster({ startup_params: { kubeconfig_path } })).rejects.toThrow(/exists and is never replaced/);
    expect(readFileSync(kubeconfig_path, 'utf8')).toBe('mine');
  });

  test('is private, follows a restart, and serves our own client', async () => {
    const kubeconfig = join(scratch(), 'config');
    const rig = await cluster({ startup_params: { kubeconfig_path: kubeconfig }, data: map('a') });
    await rig.apply({
      type: 'update_server',
      server_id: rig.id,
      startup_params: { tls_enabled: true, bearer_token: 'tok-1' },
    });
    expect(statSync(kubeconfig).mode & 0o777).toBe(0o600);
    const steps = [{ type: 'get_objects', resource: 'cm' }];
    await rig.connect({ protocol: 'kubernetes', remote_addr: 'kubeconfig', startup_params: { kubeconfig }, steps });
    expect(rig.printed()).toMatch(/^NAME {3}DATA {3}AGE\na {6}0 /);
    await rig.apply({ type: 'close_server', server_id: rig.id });
    expect(existsSync(kubeconfig)).toBe(false);
  });
});

describe("the client's kubeconfig", () => {
  const connect = (startup_params, remote_addr = 'kubeconfig') =>
    testEngine().connect({
      protocol: 'kubernetes',
      remote_addr,
      startup_params,
      steps: [{ type: 'delete_object', resource: 'po', name: '../x' }],
    });
  const config = (user, server = '127.0.0.1:2') =>
    `current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\nclusters: [{name: k, cluster: {server: 'http://${server}'}}]\nusers:\n- name: u\n  user:\n    ${user}`;

  test.for([
    ['exec: {command: touch}', /config:7: exec is never used/],
    ['tokenFile: ../token', /config:7: tokenFile is outside the kubeconfig's folder/],
    ['client-key-data: YQ==', /config:6: a client certificate and its key go together/],
  ])('is refused for %s', async ([user, message]) => {
    const folder = scratch({ 'kube/config': config(user), token: 'secret' });
    await expect(connect({ kubeconfig: join(folder, 'kube/config') })).rejects.toThrow(message);
  });

  test('is never looked for, and as text names no file', async () => {
    await expect(connect({})).rejects.toThrow(/needs startup_params.kubeconfig/);
    await expect(connect({ kubeconfig: config('tokenFile: package.json') })).rejects.toThrow(/outside/);
  });

  test('gives its token, and a name stays one step of the path', async () => {
    const { remote_addr, requests } = await mockApi(() => ({}));
    const folder = scratch({ config: config('tokenFile: token', remote_addr), token: 'tok-1\n' });
    await connect({ kubeconfig: join(folder, 'config') });
    expect(requests).toMatchObject([
      { url: '/api/v1/namespaces/default/pods/..%2Fx', headers: { authorization: 'Bearer tok-1' } },
    ]);
  });
});

describe('a write', () => {
  test('waits for finalizers, takes dependents with it, and does nothing in a dry run', async () => {
    const { call } = await cluster();
    const { uid } = (await call('POST', MAPS, map('a', {}, { finalizers: ['x/y'] }))).json.metadata;
    await call('POST', MAPS, map('b', {}, { ownerReferences: [{ uid }] }));
    await call('POST', `${MAPS}?dryRun=All`, map('c'));
    await call('DELETE', `${MAPS}/b`, { dryRun: ['All'] });
    expect((await call('DELETE', `${MAPS}/a`)).json.metadata.deletionTimestamp).toMatch(/Z$/);
    expect((await call('GET', MAPS)).json.items.map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
    await call('PATCH', `${MAPS}/a`, { metadata: { finalizers: null } }, MERGE);
    expect((await call('GET', MAPS)).json.items).toEqual([]);
  });

  test('to a namespace needs it, and goes with it', async () => {
    const { call } = await cluster({ data: map('a', {}, { namespace: 'shop' }) });
    expect((await call('POST', '/api/v1/namespaces/other/configmaps', map('a'))).json.message).toBe(
      'namespaces "other" not found',
    );
    expect((await call('POST', MAPS, map('a', {}, { namespace: 'shop' }))).status).toBe(400);
    expect((await call('DELETE', '/api/v1/namespaces/default')).status).toBe(403);
    await call('DELETE', '/api/v1/namespaces/shop');
    expect((await call('GET', '/api/v1/configmaps')).json.items).toEqual([]);
  });

  test('past a limit is refused, and loses nothing', async () => {
    const { call } = await cluster({ data: map('a', { data: { k: 'v' } }), startup_params: { max_store_mb: 0.01 } });
    const grow = (length) => call('PATCH', `${MAPS}/a`, { data: { k: 'x'.repeat(length) } }, MERGE);
    const yaml = (body) =>
      call('PATCH', `${MAPS}/a?fieldManager=m`, body, { 'content-type': 'application/apply-patch+yaml' });
    const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join(
      '\n',
    );
    const refused = [
      await grow(20_000),
      await grow(4_000_000),
      await yaml('a: b\n'.repeat(30_000)),
      await yaml(`a0: &a0 x\n${laughs}`),
      await yaml('['.repeat(30_000)),
    ];
    expect(refused.map(({ status }) => status)).toEqual([507, 413, 413, 400, 400]);
    expect((await call('GET', `${MAPS}/a`)).json.data).toEqual({ k: 'v' });
  });

  test('of a huge workload makes 100 pods, and a deleted pod comes back', async () => {
    const template = { metadata: { labels: { a: 'b' } }, spec: { containers: [{ name: 'c', image: 'i' }] } };
    const spec = { replicas: 1e9, selector: { matchLabels: { a: 'b' } }, template };
    const { call } = await cluster({
      data: { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'db' }, spec },
    });
    const old = (await call('DELETE', '/api/v1/namespaces/default/pods/db-0')).json;
    const { items } = (await call('GET', '/api/v1/pods')).json;
    expect([items.length, items[0].metadata.name, items[0].metadata.uid === old.metadata.uid]).toEqual([
      100,
      'db-0',
      false,
    ]);
  });
});

describe('a watch', () => {
  test('sees an object enter and leave its selector, and gets 410 for a version that is forgotten', async () => {
    const { call, url, apply, id } = await cluster({ data: map('a') });
    const { resourceVersion } = (await call('GET', MAPS)).json.metadata;
    for (const on of ['yes', 'no']) await call('PATCH', `${MAPS}/a`, { metadata: { labels: { on } } }, MERGE);
    const path = `${MAPS}?watch=1&labelSelector=on=yes&resourceVersion=${resourceVersion}`;
    const reader = (await fetch(url + path)).body.getReader();
    expect(String(Buffer.from((await reader.read()).value)).match(/(?<="type":")\w+/g)).toEqual(['ADDED', 'DELETED']);
    await reader.cancel();
    await apply({ type: 'update_server', server_id: id, data: Array.from({ length: 1000 }, (_, n) => map(`m${n}`)) });
    expect((await call('GET', path)).json).toMatchObject({ type: 'ERROR', object: { code: 410 } });
  });

  test('whose peer never reads is dropped', async () => {
    const { call, port, lines, journal } = await cluster({
      data: map('a'),
      startup_params: { idle_timeout_secs: 600 },
    });
    const { socket } = await dial(port);
    socket.pause().write(`GET ${MAPS}?watch=1 HTTP/1.1\r\nHost: a\r\n\r\n`);
    await until(() => journal.length > 0);
    for (let n = 0; n < 16; n++)
      await call('PATCH', `${MAPS}/a`, { data: { k: String(n % 10).repeat(2_000_000) } }, MERGE);
    socket.resume();
    await until(() => lines.some((line) => line.includes('bytes behind')));
  });
});

test.for([
  ['a=1,b!=1', true],
  ['a in (1, 2), !c, b', true],
  ['c notin (1)', true],
  ['a>1', false],
  ['constructor', false],
])('the selector %s gives %s', ([text, expected]) => {
  expect(matchesLabels(parseSelector(text), { a: '1', b: '2' })).toBe(expected);
});

test('a JSON patch follows RFC 6902, reaches no prototype, and cannot double itself for ever', () => {
  const target = { a: [1, 2], 'b/c': { d: 1 } };
  const patch = [
    { op: 'add', path: '/a/-', value: 3 },
    { op: 'move', from: '/b~1c/d', path: '/a/0' },
    { op: 'remove', path: '/a/1' },
    { op: 'test', path: '/b~1c', value: {} },
  ];
  expect(jsonPatch(target, patch)).toEqual({ a: [1, 2, 3], 'b/c': {} });
  expect(() => jsonPatch(target, [{ op: 'add', path: '/__proto__/x', value: 1 }])).toThrow(/no such place/);
  expect(() => jsonPatch(target, Array(40).fill({ op: 'copy', from: '/a', path: '/a/-' }))).toThrow(/copies too much/);
  expect(target).toEqual({ a: [1, 2], 'b/c': { d: 1 } });
});

test('a strategic merge heeds its directives', () => {
  const target = {
    finalizers: ['a', 'b'],
    strategy: { type: 'R', rollingUpdate: {} },
    ports: [
      { port: 53, protocol: 'TCP' },
      { port: 53, protocol: 'UDP' },
    ],
    args: [1],
  };
  const patch = {
    '$deleteFromPrimitiveList/finalizers': ['a'],
    strategy: { $retainKeys: ['type'], type: 'X' },
    ports: [{ port: 80 }],
    args: [2],
  };
  expect(strategicMerge(target, patch)).toEqual({
    finalizers: ['b'],
    strategy: { type: 'X' },
    ports: [...target.ports, { port: 80 }],
    args: [2],
  });
});

test('protobuf that is cut short or holds an unknown field is refused', () => {
  const field = (number, ...parts) => Buffer.concat([Buffer.of(number * 8 + 2, Buffer.concat(parts).length), ...parts]);
  const message = (...fields) =>
    Buffer.concat([
      Buffer.from('k8s\0'),
      field(1, field(1, Buffer.from('v1')), field(2, Buffer.from('ConfigMap'))),
      field(2, ...fields),
    ]);
  const named = field(1, field(1, Buffer.from('a')));
  expect(readProtobuf(message(named))).toEqual(map('a'));
  expect(() => readProtobuf(message(named).subarray(0, -1))).toThrow(/malformed/);
  expect(() => readProtobuf(message(named, field(9, Buffer.from('x'))))).toThrow(/field 9 of ConfigMap is not read/);
});
