import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';

const FILES = {
  'shop.proto': 'syntax = "proto3";\nservice Shop { rpc Get(Item) returns (Item); }\nmessage Item { string name = 1; }',
  'broken.proto': 'syntax = "proto3";\nmessage A {\n  B b = 1;\n}',
  'pet store.yaml':
    'openapi: 3.0.0\ninfo: {title: t, version: "1"}\npaths:\n  /pets: {get: {operationId: listPets, responses: {200: {description: d}}}}',
  'pets.json': '{"pets": []}',
  'people.ldif': 'dn: dc=test\ndc: test\n',
  'cluster.yaml': 'apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n',
};

async function planned(sentence, ...replies) {
  const ollama = replies.length > 0 && (await fakeOllama(replies));
  const rig = testEngine({ ollama });
  const root = scratch(FILES);
  const options = {
    log: rig.log,
    root,
    model: ollama ? async () => rig.model : undefined,
    signal: new AbortController().signal,
  };
  const [{ type: _type, ...action }] = JSON.parse(
    JSON.stringify(await plan(sentence, options)).replaceAll(join(root, '/'), ''),
  );
  return { action, ollama };
}

const proto = { protocol: 'grpc', startup_params: { proto_schema: 'shop.proto' } };
const spec = { protocol: 'openapi', startup_params: { spec: 'pet store.yaml' } };

test.for([
  ['gRPC server on port 50051 from shop.proto', { ...proto, port: 50_051 }],
  ['mock shop.proto', proto],
  ['OpenAPI server for the spec "pet store.yaml"', spec],
  ['mock the API described in "pet store.yaml", with the data in pets.json', { ...spec, data: 'pets.json' }],
  ['LDAP server with the entries in people.ldif', { protocol: 'ldap', data: 'people.ldif' }],
  ['serve people.ldif on port 1389', { protocol: 'ldap', port: 1389, data: 'people.ldif' }],
  ['a Kubernetes cluster with cluster.yaml', { protocol: 'kubernetes', data: 'cluster.yaml' }],
  [
    'connect to Kubernetes with the kubeconfig admin.conf',
    { protocol: 'kubernetes', remote_addr: 'kubeconfig', startup_params: { kubeconfig: 'admin.conf' } },
  ],
  ['an MQTT broker', { protocol: 'mqtt' }],
  ['HTTP/2 on port 8080', { protocol: 'http2', port: 8080 }],
  ['HTTP/3 server', { protocol: 'http3' }],
  ['JSON-RPC over HTTP', { protocol: 'jsonrpc' }],
  ['SAML IdP', { protocol: 'saml_idp' }],
  ['etcd with TLS', { protocol: 'etcd', startup_params: { tls_enabled: true } }],
  ['HTTP proxy on port 3128', { protocol: 'proxy', port: 3128 }],
  [
    'HTTP proxy that allows only a.test, *.b.test and 127.0.0.1:81',
    { protocol: 'proxy', allow_targets: ['a.test', '*.b.test', '127.0.0.1:81'] },
  ],
  ['SOCKS5 proxy, let everything through', { protocol: 'socks5', allow_targets: ['*'] }],
  ['connect to ws://127.0.0.1:81/chat?room=1', { protocol: 'websocket', remote_addr: 'ws://127.0.0.1:81/chat?room=1' }],
  ['connect to http://127.0.0.1:81/rpc as an MCP client', { protocol: 'mcp', remote_addr: 'http://127.0.0.1:81/rpc' }],
  [
    'connect to MQTT at 127.0.0.1:81 as ann with password secret',
    { protocol: 'mqtt', remote_addr: '127.0.0.1:81', startup_params: { username: 'ann', password: 'secret' } },
  ],
])('%s needs no model', async ([sentence, action]) => {
  expect((await planned(sentence)).action).toEqual(action);
});

test.for([
  ['gRPC server that greets people', /Name the \.proto file/],
  ['SAML server', /saml has no server.*saml_idp.*saml_sp/],
  ['mock absent.proto on port 81', /There is no file absent.proto/],
  ['a reverse proxy', /no protocol "reverse proxy"/],
])('refuses: %s', async ([sentence, message]) => {
  await expect(planned(sentence)).rejects.toThrow(message);
});

const deny = (host) => ({ rules: [{ when: { host }, do: [{ type: 'deny_target' }] }] });

test.for([
  ['HTTP proxy: block a.test', undefined],
  ['HTTP proxy: do not allow a.test', undefined],
  ['HTTP proxy where only a.test is blocked', undefined],
  ['HTTP proxy: allow b.test and block a.test', ['b.test']],
  ['HTTP proxy: allow b.test but not a.test', ['b.test']],
  ['HTTP proxy: allow everything except a.test', ['*']],
])('%s lets it reach %j', async ([sentence, targets]) => {
  expect((await planned(sentence, deny('a.test'))).action).toMatchObject({
    event_handlers: [{ match: { host: 'a.test' } }],
  });
  expect((await planned(sentence, deny('a.test'))).action.allow_targets).toEqual(targets);
});

test("a rule for a URL's path is given that URL's host", async () => {
  const rules = [{ when: { path: '/status' }, do: [{ type: 'send_http_response', status: 200, body: 'up' }] }];
  const { action } = await planned('HTTP proxy where api.test/status says "up"', { rules });
  expect(action.event_handlers[0].match).toEqual({ host: 'api.test', path: '/status' });
});

test('two rules for everything are sent back, since the second could never answer', async () => {
  const rules = (when) =>
    [when, {}].map((one, at) => ({
      when: one,
      do: [{ type: 'send_websocket_text', text: at ? '{{event.text}}' : 'pong' }],
    }));
  const { action } = await planned(
    'WebSocket: answer ping with "pong", and echo the rest',
    { rules: rules({}) },
    { rules: rules({ text: 'ping' }) },
  );
  expect(action.event_handlers.map(({ match }) => match)).toEqual([{ text: 'ping' }, undefined]);
});

test("a proxy's client connects to the proxy, and may name the sentence's host", async () => {
  const steps = [{ type: 'send_http_request', method: 'GET', url: 'http://a.test/x' }];
  const { action } = await planned('fetch http://a.test/x through the SOCKS5 proxy at 127.0.0.1:1080', { steps });
  expect(action).toMatchObject({ protocol: 'socks5', remote_addr: '127.0.0.1:1080', allow_targets: ['a.test:80'] });
});

test('the model is told of the methods, and is sent back for one or a field that the schema lacks', async () => {
  const answer = (method, message) => ({ rules: [{ when: { method }, do: [{ type: 'send_grpc_message', message }] }] });
  const replies = [
    answer('Got', '{"name":"lamp"}'),
    answer('Get', '{"title":"lamp"}'),
    answer('Get', '{"name":"lamp"}'),
  ];
  const { action, ollama } = await planned('gRPC server from shop.proto where Get gives "lamp"', ...replies);
  expect(ollama.requests[0].prompt).toContain('Method Get takes {name: string} and gives {name: string}');
  expect(ollama.requests[0].prompt).toContain(JSON.stringify('{"name":"first text"}'));
  expect(ollama.requests[1].prompt).toMatch(/no method Got.*Get/);
  expect(ollama.requests[2].prompt).toContain('Item has the fields name');
  expect(action).toMatchObject({
    ...proto,
    event_handlers: [{ handler: { actions: [{ message: '{"name":"lamp"}' }] } }],
  });
});

test('a fault in the schema is found before the model is asked', async () => {
  await expect(planned('gRPC from broken.proto where Get gives "x"', {})).rejects.toThrow(
    /broken.proto:3: there is no type B/,
  );
});

test("a spec's own answers stay in front of the model, unless the sentence asks for inventions", async () => {
  expect((await planned('OpenAPI from "pet store.yaml", remember writes', {})).action.store).toBe(true);
  const { action } = await planned('OpenAPI from "pet store.yaml", make up the pets', {});
  expect([action.store, action.instruction]).toEqual([undefined, 'make up the pets']);
});

test('a publishing task is taught with its topic', async () => {
  const tasks = [{ every_secs: 5, do: [{ type: 'mqtt_publish', payload: '21', topic: 'home/temp' }] }];
  const { action, ollama } = await planned('MQTT broker, publish "21" to home/temp every 5 seconds', { tasks });
  expect(ollama.requests[0].prompt).toMatch(/into tasks.*"topic":"alpha\/beta"/s);
  expect(action.scheduled_tasks).toMatchObject([{ interval_secs: 5, actions: tasks[0].do }]);
});

test('a client whose last step subscribes stays to listen', async () => {
  const steps = [{ type: 'subscribe', subject: 'news' }];
  expect((await planned('connect to NATS at 127.0.0.1:81 and subscribe to news', { steps })).action.listen).toBe(true);
});
