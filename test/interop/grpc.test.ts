import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fromBinary, toJson } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema, FileDescriptorSetSchema } from '@bufbuild/protobuf/wkt';
import { describe, expect, test } from 'vitest';
import { loadSchema } from '../../src/kit/grpc/schema.ts';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon, eventsOf, output, PYTHON, python } from './peers.ts';
import { listening } from './web-peers.ts';

const PROTOS = fileURLToPath(new URL('protos', import.meta.url));
const SHOP = join(PROTOS, 'shop/v1/shop.proto');
const GRPCURL = fileURLToPath(new URL('../../.peers/kubectl/bin/grpcurl', import.meta.url));
const STUBS = `
import sys, time, grpc
sys.path.insert(0, ${JSON.stringify(PROTOS)})
types, services = grpc.protos_and_services('shop/v1/shop.proto')
`;
const ITEM = {
  name: 'héllo',
  size: 'SMALL',
  price: { units: '9007199254740993', parts: [-1, 2] },
  parts_by_name: { a: { code: 'AP8=' } },
  weights: [1.5],
  added: '2020-01-02T03:04:05Z',
  note: '',
};

const CALL = 'grpc_request';
const send = (message, more) => ({ type: 'send_grpc_message', message, ...more });
const named = (name) => ({ 'request.item_name': name });
const event_handlers = [
  rule(CALL, named('missing'), { type: 'grpc_error', code: 5, message: 'no 100% é' }),
  rule(CALL, named('slow'), send({}, { after_ms: 500_000 })),
  rule(CALL, named('unfit'), send({ colour: 'red' })),
  rule(CALL, named('open'), { type: 'keep_grpc_open' }),
  rule(
    'grpc_unary_request',
    { method: 'Get' },
    { type: 'send_grpc_metadata', headers: { seen: '{{event.metadata.who}}' }, trailers: { 'Raw-bin': 'AP8=' } },
    { type: 'grpc_unary_response', message: ITEM },
  ),
  rule(CALL, { method: 'List' }, send({ name: 'one' }), send({ name: 'two' }), {
    type: 'send_grpc_status',
    code: 'ABORTED',
    message: 'enough',
  }),
  script(
    CALL,
    { method: 'Add' },
    "const handle = (type, { requests }) => [{ type: 'send_grpc_message', message: { count: requests.length } }]",
  ),
  rule(CALL, { method: 'Chat' }, send('{"item_name":"re {{event.request.item_name}}"}')),
];
const shop = (fields, options) =>
  serve(
    { protocol: 'grpc', event_handlers, ...fields, startup_params: { proto_schema: SHOP, ...fields?.startup_params } },
    options,
  );

test('a .proto file gives the descriptors that protoc makes of it', async () => {
  const set = join(scratch(), 'set');
  await output(PYTHON, [
    '-m',
    'grpc_tools.protoc',
    `-I${PROTOS}`,
    '--include_imports',
    `-o${set}`,
    'shop/v1/shop.proto',
  ]);
  const ours = await loadSchema({ name: SHOP, text: readFileSync(SHOP, 'utf8') }, true);
  // Options that change nothing on the wire are not kept.
  const shown = (file) => {
    const { name: _name, dependency, ...json } = toJson(FileDescriptorProtoSchema, file);
    const essential = (key, value) =>
      (key === 'options' && !(value.packed || value.mapEntry || value.allowAlias)) || /^reserved/.test(key)
        ? undefined
        : value;
    return JSON.parse(JSON.stringify({ ...json, dependency: dependency?.sort() }, essential));
  };
  const theirs = fromBinary(FileDescriptorSetSchema, readFileSync(set)).file.filter(
    ({ name }) => !name.startsWith('google/'),
  );
  expect(['common/money.proto', 'shop.proto'].map((name) => shown(ours.getFile(name).proto))).toEqual(
    theirs.map(shown),
  );
});

describe('the server', () => {
  test('is found out by grpcurl through reflection, over TLS', async () => {
    const { port } = await shop({ protocol: 'grpcs' });
    const grpcurl = (flags, ...rest) => run(GRPCURL, ['-cacert', caPath(), ...flags, `127.0.0.1:${port}`, ...rest]);
    expect((await grpcurl([], 'list')).stdout).toMatch(/grpc.health.v1.Health\n.*shop.v1.Shop\n$/s);
    expect((await grpcurl([], 'describe', 'shop.v1.Item')).stdout).toContain(
      'map<string, .shop.v1.Item.Part> parts_by_name = 6;',
    );
    expect((await grpcurl([], 'describe', 'shop.v1.Shop.Chat')).stdout).toContain('stream .shop.v1.Query');
    const { parts_by_name, ...rest } = ITEM;
    expect(JSON.parse((await grpcurl(['-H', 'who: me'], 'shop.v1.Shop/Get')).stdout)).toEqual({
      ...rest,
      partsByName: parts_by_name,
    });
    expect((await grpcurl(['-d', '{}{}{}'], 'shop.v1.Shop/Add')).stdout).toMatch(/"howMany": 3/);
    expect((await grpcurl([], 'grpc.health.v1.Health/Check')).stdout).toContain('SERVING');
    const missing = await grpcurl(['-d', '{"item_name":"missing"}'], 'shop.v1.Shop/Get');
    expect([missing.status, missing.stderr]).toEqual([69, expect.stringContaining('no 100% é')]);
  });

  test('with no handlers, gives grpcurl a sample of every kind of field', async () => {
    const { port } = await shop({ event_handlers: [] });
    const item = JSON.parse(await output(GRPCURL, ['-plaintext', `127.0.0.1:${port}`, 'shop.v1.Shop/Get']));
    expect(item).toMatchObject({ name: 'name', size: 'LARGE', price: { units: '1' }, added: '2000-01-01T00:00:00Z' });
  });

  test('gives grpcio all four kinds of call, metadata, statuses and deadlines', async () => {
    const scheduled_tasks = [
      { task_id: 'news', recurring: true, interval_secs: 0.1, actions: [send({ name: 'pushed' }, { method: 'List' })] },
    ];
    const rig = await shop({ scheduled_tasks, startup_params: { max_message_bytes: 100_000 } });
    const printed = await python(
      `${STUBS}
import queue
channel = grpc.insecure_channel('127.0.0.1:' + sys.argv[1], options=[('grpc.enable_http_proxy', 0)])
stub, query = services.ShopStub(channel), lambda name: types.Query(item_name=name)
def failure(work):
    try: work()
    except grpc.RpcError as error: print(error.code().name, error.details() if error.code().name != 'DEADLINE_EXCEEDED' else '')
item, call = stub.Get.with_call(query('a'), metadata=[('who', 'me')], compression=grpc.Compression.Gzip)
print(item.name, item.price.units, item.price.currency, item.HasField('size'), dict(call.initial_metadata())['seen'], dict(call.trailing_metadata())['raw-bin'])
failure(lambda: [print(item.name) for item in stub.List(query('a'))])
print(stub.Add(iter([types.Item()] * 5)).count, stub.Add(iter([])).count)
outbox = queue.Queue()
replies = stub.Chat(iter(outbox.get, None))
for word in ['x', 'y"']:
    outbox.put(query(word)); print(next(replies).item_name)
outbox.put(None); print(list(replies))
news = stub.List(query('open')); print(next(news).name, next(news).name); news.cancel()
failure(lambda: stub.Get(query('missing')))
failure(lambda: stub.Get(query('slow'), timeout=0.3))
failure(lambda: stub.Get(query('unfit')))
failure(lambda: stub.Get(query('x' * 200000)))
failure(lambda: stub.Get(query('x' * 200000), compression=grpc.Compression.Gzip))
failure(lambda: channel.unary_unary('/shop.v1.Shop/Other')(b''))
failure(lambda: channel.unary_unary('/shop.v1.Shop/Get')(b'\\xff'))
print(b'shop.v1.Shop' in next(channel.stream_stream('/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo')(iter([b':\\0']))))
`,
      rig.port,
    );
    expect(printed.split('\n')).toEqual([
      "héllo 9007199254740993 EUR True me b'\\x00\\xff'",
      ...['one', 'two', 'ABORTED enough', '5 0', 're x', 're y"', '[]', 'pushed pushed'],
      ...['NOT_FOUND no 100% é', 'DEADLINE_EXCEEDED ', 'UNAVAILABLE unavailable'],
      ...Array(2).fill('RESOURCE_EXHAUSTED a message is over 100000 bytes'),
      'UNIMPLEMENTED unknown service or method',
      'INTERNAL a message is not a shop.v1.Query, or nests over 32 deep',
      ...['True', ''],
    ]);
    expect(rig.journal.find(({ decision }) => decision === 'bad_action').error).toMatch(
      /colour.*has the fields name, size/,
    );
  });

  test("holds the model to the response's type, and cancels its call at the deadline", async () => {
    const replies = [send({ name: 'a', size: 'HUGE' }), send({ name: 'wand', size: 'LARGE' })];
    const ollama = await fakeOllama(() =>
      replies.length > 0 ? { actions: [replies.shift()] } : new Promise(() => {}),
    );
    const rig = await shop({ event_handlers: [], instruction: 'Sell wands' }, { ollama });
    const grpcurl = (...flags) => run(GRPCURL, ['-plaintext', ...flags, `127.0.0.1:${rig.port}`, 'shop.v1.Shop/Get']);
    expect(JSON.parse((await grpcurl()).stdout)).toEqual({ name: 'wand', size: 'LARGE' });
    expect(JSON.stringify(ollama.requests[0].format)).toContain('"enum":["SMALL","LARGE","BIG","LESS"]');
    expect((await grpcurl('-max-time', '2', '-d', '{"count":1}')).status).not.toBe(0);
    await until(() => rig.journal.at(-1).decision === 'cancelled');
  });
});

test('the client calls grpcio with a schema, and with its reflection', async () => {
  const port = await freePort();
  const code = `${STUBS}
from concurrent.futures import ThreadPoolExecutor
from grpc_reflection.v1alpha import reflection
class Shop(services.ShopServicer):
    def Get(self, query, context):
        context.set_trailing_metadata([('cost', '3')])
        if query.item_name == 'slow': time.sleep(5)
        if query.item_name == 'missing': context.abort(grpc.StatusCode.NOT_FOUND, 'no 100% é')
        return types.Item(name=dict(context.invocation_metadata())['who'], price={'units': 2 ** 60})
    def List(self, query, context): return (types.Item(name=str(n)) for n in range(query.count))
    def Add(self, items, context): return types.Query(item_name='+'.join(item.name for item in items))
    def Chat(self, queries, context): return queries
server = grpc.server(ThreadPoolExecutor(), compression=grpc.Compression.Gzip)
services.add_ShopServicer_to_server(Shop(), server)
reflection.enable_server_reflection(['shop.v1.Shop'], server)
server.add_insecure_port('127.0.0.1:${port}')
server.start(); server.wait_for_termination()`;
  await daemon(PYTHON, ['-c', code], listening(port));
  const call = (method, fields) => ({ type: 'call_grpc_method', method, ...fields });
  const steps = [
    call('Get', { service: 'shop.v1.Shop', request: {}, metadata: { Who: 'me' } }),
    call('Shop/List', { request: { howMany: 2 } }),
    call('Add', { requests: [ITEM, { name: 'b' }] }),
    call('Chat', { requests: [{ count: 1 }, { item_name: 'z'.repeat(50_000) }] }),
    call('Get', { request: { item_name: 'missing' } }),
    call('Get', { request: { item_name: 'slow' }, timeout_secs: 0.2 }),
    call('Gte'),
  ];
  for (const startup_params of [{ proto_schema: SHOP }, {}]) {
    const rig = testEngine();
    const client = await rig.connect({ protocol: 'grpc', remote_addr: `127.0.0.1:${port}`, steps, startup_params });
    expect(eventsOf(rig, 'grpc_connected')).toMatchObject([{ services: ['shop.v1.Shop'] }]);
    expect(eventsOf(rig, 'grpc_response_received').map(({ response }) => response)).toMatchObject([
      { name: 'me', price: { units: String(2n ** 60n) } },
      ...[{ name: '0' }, { name: '1' }, { item_name: 'héllo+b' }, { count: 1 }, { item_name: 'z'.repeat(50_000) }],
    ]);
    expect(eventsOf(rig, 'grpc_call_ended')[0].metadata).toMatchObject({ cost: '3' });
    expect(eventsOf(rig, 'grpc_error')).toMatchObject([
      { code: 'NOT_FOUND', message: 'no 100% é' },
      { code: 'DEADLINE_EXCEEDED' },
    ]);
    expect(client.failure.message).toMatch(/no method Gte.*Get/);
  }
});
