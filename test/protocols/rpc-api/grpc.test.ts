import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSchema } from '../../../src/kit/grpc/schema.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { scratch } from '../../support/scratch.ts';

const PROTO3 = 'syntax = "proto3";\n';
const load = (path) => loadSchema({ name: path, text: readFileSync(path, 'utf8') }, true);

test.for([
  ['message A {\n  string a = 1\n}', '3: expected ;, not }'],
  ['message A {\n  B b = 1;\n}', '3: there is no type B'],
  ['import "gone.proto";\nmessage A { x.B b = 1; }', '3: there is no type x.B. It may be in gone.proto'],
  ['message A {\n  int32 a = 1;\n  int32 b = 1;\n}', '4: b has the same number'],
  ['message A { int32 a = 0; }', '2: 0 is not a field number'],
  ['message A {}\n\nenum A { X = 0; }', '4: A is declared twice'],
  ['enum E {\n  X = 1;\n}', "3: an enum's first value must be 0"],
  ['enum E { X = 0; }\nservice S {\n  rpc M(E) returns (E);\n}', '4: E is not a message'],
  ['message A { map<float, A> m = 1; }', "2: expected a map's type of key"],
  ['message A {\n  string a = 1;', '3: the file ends'],
  ['/* never closed\nmessage A {}', '2: expected message, enum or service'],
  ['message A { '.repeat(5000), '2: it nests more than 32 deep'],
  [`import ${'"a"'.repeat(100_000)}`, '2: the file ends'],
  ['option (a) = { [', '2: the file ends'],
])('a bad schema is refused with its file and line: %#', async ([text, problem]) => {
  const proto_schema = join(scratch({ 'bad.proto': PROTO3 + text }), 'bad.proto');
  await expect(serve({ protocol: 'grpc', startup_params: { proto_schema } })).rejects.toThrow(`bad.proto:${problem}`);
});

test('custom options, and a missing import that only declares them, are passed over', async () => {
  const text = `${PROTO3}import "google/api/annotations.proto";
    message A { string a = 1 [(validate.rules).string = {min_len: 1, in: ["}"]}, json_name = "b"]; }
    service S { rpc M(A) returns (A) { option (google.api.http) = { get: "/v1/{a}" }; } }`;
  const registry = await load(join(scratch({ 'a.proto': text }), 'a.proto'));
  expect([registry.getMessage('A').fields[0].jsonName, registry.getFile('a.proto').dependencies]).toEqual(['b', []]);
});

test("an import cannot lead out of the schema's folder, and text imports no file", async () => {
  const folder = scratch({
    'secret.proto': `${PROTO3}message Secret {}`,
    'in/near.proto': `${PROTO3}message Secret {}`,
  });
  symlinkSync(join(folder, 'secret.proto'), join(folder, 'in/link.proto'));
  const using = (name) => ({
    name: join(folder, 'in/main.proto'),
    text: `${PROTO3}import "${name}"; message A { Secret s = 1; }`,
  });
  expect((await loadSchema(using('near.proto'), true)).getMessage('Secret')).toBeDefined();
  await expect(loadSchema(using('near.proto'), false)).rejects.toThrow(/no type Secret/);
  for (const name of ['../secret.proto', 'secret.proto', 'link.proto', join(folder, 'secret.proto')])
    await expect(loadSchema(using(name), true)).rejects.toThrow(/no type Secret/);
});

const proto_schema = `${PROTO3}service S { rpc One(N) returns (N); rpc Many(stream N) returns (N); } message N { string text = 1; N inner = 2; }`;

async function printedFor(event_handlers, step, startup_params) {
  const rig = testEngine();
  const { port } = await rig.serve({
    protocol: 'grpc',
    event_handlers,
    startup_params: { proto_schema, ...startup_params },
  });
  const steps = [{ type: 'call_grpc_method', method: 'One', ...step }];
  const client = await rig.connect({ protocol: 'grpc', remote_addr: `127.0.0.1:${port}`, steps });
  return client.failure?.message ?? rig.printed();
}

const say = (text) => ({ type: 'send_grpc_message', message: { text } });

test.for([
  ['no message', [], 'UNAVAILABLE: unavailable\n'],
  ['OK with no message', [{ type: 'send_grpc_status', code: 0 }], 'UNAVAILABLE: unavailable\n'],
  ['two messages', [say('a'), say('b')], '{"text":"a"}\n'],
  ['a stream that it cannot have', [say('a'), { type: 'keep_grpc_open' }], 'UNAVAILABLE: unavailable\n'],
])('a unary call that is answered with %s has one outcome', async ([, actions, printed]) => {
  expect(await printedFor([rule('grpc_request', undefined, ...actions)])).toBe(printed);
});

test('a bare server gives samples, and one with handlers lacks the other methods', async () => {
  expect(await printedFor([])).toMatch(/^\{"text":"text","inner":\{"text":"text"/);
  expect(await printedFor([rule('grpc_request', { method: 'Many' }, say('a'))])).toBe(
    'UNIMPLEMENTED: no handler answers One\n',
  );
});

test.for([
  [{ method: 'Onne' }, say('a'), /match: there is no method Onne. Did you mean One/],
  [{ service: 'T' }, say('a'), /there is no service T/],
  [{ method: 'One' }, { type: 'grpc_unary_response', message: { txet: 'a' } }, /actions\[0\].message.*txet/],
])('a rule that the schema has no place for is refused at load: %j', async ([match, action, problem]) => {
  await expect(printedFor([rule('grpc_request', match, action)])).rejects.toThrow(problem);
});

test("a client's stream is gathered only up to its limit", async () => {
  const step = { method: 'Many', requests: Array(20).fill({ text: 'x'.repeat(100) }) };
  expect(await printedFor([], step, { max_body_bytes: 1000 })).toMatch(/^RESOURCE_EXHAUSTED/);
});

test('with reflection off, a client with no schema is told what to set', async () => {
  await expect(printedFor([], {}, { enable_reflection: false })).rejects.toThrow(/no reflection. Set proto_schema/);
});

test("metadata cannot stand in for the call's own status", async () => {
  const handler = rule('grpc_request', undefined, { type: 'send_grpc_metadata', trailers: { 'Grpc-Status': '0' } });
  await expect(printedFor([handler])).rejects.toThrow(/not a name that metadata may have/);
});
