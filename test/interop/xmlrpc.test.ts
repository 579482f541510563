import { expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { curl, modelSaying, pythonServer, THROWS } from './api-peers.ts';
import { python } from './peers.ts';

const CALL = 'xmlrpc_method_call';
const event_handlers = [
  rule(CALL, { method: 'echo' }, { type: 'send_xmlrpc_response', value: '{{event.params}}' }),
  rule(CALL, { method: 'deny' }, { type: 'send_xmlrpc_fault', code: 7, message: '<No> & no' }),
  script(CALL, { method: 'broken' }, THROWS),
];

test("Python's client gets every type back, faults, introspection, a multicall and the model's answer", async () => {
  const ollama = await modelSaying({ type: 'send_xmlrpc_response', value_json: '{"degrees": 21.5}' });
  const startup_params = { methods: { echo: { help: 'Echoes', signatures: [['array', 'int']] } } };
  const { url } = await serve(
    { protocol: 'xmlrpc', event_handlers, startup_params, instruction: 'Weather' },
    { ollama },
  );
  const printed = await python(
    `import sys, datetime, xmlrpc.client as x
transport = x.Transport(use_builtin_types=True)
transport.encode_threshold = 300
server = x.ServerProxy(sys.argv[1], transport, allow_none=True)
values = [1, -2.5e-9, 1.5e30, True, None, '', ' <é>&\\n', bytes(range(256)), datetime.datetime(2024, 1, 31, 9, 30), {'a': [{}], '__proto__': []}]
print(server.echo(*values) == values, server.weather())
print(server.system.listMethods()[:4], server.system.methodHelp('echo'), server.system.methodSignature('echo'), server.system.methodSignature('deny'))
batch = x.MultiCall(server)
batch.echo(1); batch.deny()
print(batch().results)
for method in (server.deny, server.broken):
    try: method()
    except x.Fault as fault: print(fault.faultCode, fault.faultString)`,
    url,
  );
  expect(printed.split('\n')).toEqual([
    "True {'degrees': 21.5}",
    "['broken', 'deny', 'echo', 'system.listMethods'] Echoes [['array', 'int']] undef",
    "[[[1]], {'faultCode': 7, 'faultString': '<No> & no'}]",
    '7 <No> & no',
    '-32603 Service unavailable',
    '',
  ]);
});

test('curl gets a fault for an entity, which is never expanded', async () => {
  const rig = await serve({ protocol: 'xmlrpc', event_handlers });
  const call = (text) =>
    `<methodCall><methodName>echo</methodName><params><param><value>${text}</value></param></params></methodCall>`;
  expect(await curl('-d', `<!DOCTYPE a [<!ENTITY e "x">]>${call('&e;')}`, rig.url)).toMatch(/-32700.*document type/);
  expect(await curl('-d', call('&e;'), rig.url)).toMatch(/-32700.*a bad entity/);
  expect(rig.journal).toEqual([]);
  expect(await curl('-d', call('bare'), rig.url)).toContain('<string>bare</string>');
});

test("the client calls Python's server", async () => {
  const remote_addr = await pythonServer(`import sys
from xmlrpc.server import SimpleXMLRPCServer
server = SimpleXMLRPCServer(('127.0.0.1', int(sys.argv[1])), logRequests=False, allow_none=True, use_builtin_types=True)
server.register_introspection_functions()
server.register_function(lambda *all: [[type(one).__name__ for one in all], all], 'types')
print('ready', file=sys.stderr)
server.serve_forever()`);
  const rig = testEngine();
  const sent = [1, 0.5, 'é<\n', null, [true], { $base64: 'AP8=' }, { $datetime: '20240131T09:30:00' }];
  const steps = [
    { type: 'send_xmlrpc_call', method: 'types', params: [...sent, { $double: 2 }] },
    { type: 'send_xmlrpc_call', method: 'system.listMethods' },
    { type: 'send_xmlrpc_call', method: 'nothing' },
  ];
  expect((await rig.connect({ protocol: 'xmlrpc', remote_addr, steps })).failure).toBeUndefined();
  const [types, methods, fault] = rig.printed().split('\n');
  expect(JSON.parse(types)).toEqual([
    ['int', 'float', 'str', 'NoneType', 'list', 'bytes', 'datetime', 'float'],
    [...sent, 2],
  ]);
  expect(JSON.parse(methods)).toContain('types');
  expect(fault).toMatch(/^fault 1: .*"nothing" is not supported/);
});
