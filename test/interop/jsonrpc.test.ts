import { expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { curl, modelSaying, pythonServer, THROWS } from './api-peers.ts';
import { eventsOf, python } from './peers.ts';

const CALL = 'jsonrpc_method_call';
const event_handlers = [
  rule(CALL, { method: 'echo' }, { type: 'jsonrpc_success', result: '{{event.params}}' }),
  rule(CALL, { method: 'deny' }, { type: 'jsonrpc_error', code: 7, message: 'No', data: { why: 'é' } }),
  script(CALL, { method: 'broken' }, THROWS),
];

test('jsonrpclib calls, notifies and sends a batch, which rules and the model answer', async () => {
  const ollama = await modelSaying({ type: 'jsonrpc_success', result_json: '{"height": 12}' });
  const rig = await serve({ protocol: 'jsonrpc', event_handlers, instruction: 'Be a chain' }, { ollama });
  const printed = await python(
    `import sys, jsonrpclib
server = jsonrpclib.ServerProxy(sys.argv[1])
print(server.echo(1, 'é', None), server.echo(a=[True]), server._notify.echo('quiet'), server.tip())
batch = jsonrpclib.MultiCall(server)
batch.echo(1); batch._notify.echo(2); batch.echo(3)
print(list(batch()))
for method in (server.deny, server.broken):
    try: method()
    except jsonrpclib.ProtocolError as error: print(error.args[0])`,
    rig.url,
  );
  expect(printed.split('\n')).toEqual([
    "[1, 'é', None] {'a': [True]} None {'height': 12}",
    '[[1], [3]]',
    "(7, 'No', {'why': 'é'})",
    "(-32603, 'Service unavailable')",
    '',
  ]);
  const quiet = eventsOf(rig, CALL).filter(({ is_notification }) => is_notification);
  expect(quiet.map(({ params }) => params)).toEqual([['quiet'], [2]]);
});

test("curl gets the specification's errors, and no reply to a notification", async () => {
  const { url } = await serve({ protocol: 'jsonrpc', event_handlers });
  const post = (body) => curl('--json', body, '-w', '%{http_code}', url);
  expect(await post('{"jsonrpc":"2.0","method":"nothing","id":"a"}')).toBe(
    '{"jsonrpc":"2.0","id":"a","error":{"code":-32601,"message":"Method not found"}}200',
  );
  expect(await post('{"jsonrpc":"2.0","method"')).toMatch(/^\{"jsonrpc":"2.0","id":null,"error":\{"code":-32700,/);
  expect(await post('[{"jsonrpc":"2.0","method":"nothing"}]')).toBe('200');
});

test("the client calls jsonrpclib's server", async () => {
  const remote_addr = await pythonServer(`import sys
from jsonrpclib.SimpleJSONRPCServer import SimpleJSONRPCServer
server = SimpleJSONRPCServer(('127.0.0.1', int(sys.argv[1])), logRequests=False)
notes = []
server.register_function(lambda a, b: a - b, 'subtract')
server.register_function(lambda note: notes.append(note), 'note')
server.register_function(lambda: notes, 'notes')
print('ready', file=sys.stderr)
server.serve_forever()`);
  const rig = testEngine();
  const send = (method, more) => ({ type: 'send_jsonrpc_request', method, ...more });
  const requests = [
    { method: 'note', params: ['two'], notification: true },
    { method: 'subtract', params: { b: 1, a: 9 }, id: 2 },
    { method: 'notes' },
  ];
  const steps = [
    send('subtract', { params: [5, 3] }),
    send('note', { params: ['é'], notification: true }),
    { type: 'send_jsonrpc_batch', requests },
    send('nothing'),
  ];
  expect((await rig.connect({ protocol: 'jsonrpc', remote_addr, steps })).failure).toBeUndefined();
  expect(rig.printed()).toMatch(/^2\n8\n\["é","two"\]\nerror -32601: .*nothing/);
});
