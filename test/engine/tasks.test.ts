import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const send = (data) => ({ type: 'send_tcp_data', data });

async function withPeers(count, fields, options) {
  const rig = await serve({ protocol: 'tcp', ...fields }, options);
  const peers = [];
  while (peers.length < count) {
    peers.push(await dial(rig.port));
    await until(() => rig.server.peers.size === peers.length);
  }
  const schedule = (task) => rig.apply({ type: 'schedule_task', task_id: 't', server_id: rig.id, ...task });
  return { ...rig, peers, ids: [...rig.server.peers.keys()], schedule };
}

test("a server's task broadcasts until max_executions", async () => {
  const { peers, schedule, engine, apply, id } = await withPeers(2);
  await schedule({
    recurring: true,
    interval_secs: 0.01,
    max_executions: 3,
    actions: [{ type: 'broadcast', action: send('{{event.execution}},') }],
  });
  await engine.scheduler.whenDone();
  await apply({ type: 'broadcast', server_id: id, action: send('end') });
  for (const peer of peers) expect(await peer.hears('end')).toBe('1,2,3,end');
});

test("a connection's task reaches that peer alone, and ends with it", async () => {
  const { peers, ids, schedule, engine } = await withPeers(2);
  await schedule({ connection_id: `conn-${ids[0]}`, interval_secs: 0.01, actions: [send('x')] });
  await peers[0].hears('xx');
  peers[0].socket.destroy();
  await engine.scheduler.whenDone();
  expect(peers[1].text()).toBe('');
});

test('a script from a file gets the context and the peers', async () => {
  const code =
    'return input.event.connections.map(({id}) => ({type: "send_to_peer", connection_id: id, action: {type: "send_tcp_data", data: input.event.context.word + id}}))';
  const { peers, ids, schedule } = await withPeers(1, {}, { root: scratch({ 't.js': code }) });
  await schedule({ script_path: 't.js', script_language: 'javascript', context: { word: 'hi' } });
  expect(await peers[0].hears('hi')).toBe(`hi${ids[0]}`);
});

test('closes idle peers, and spares one that waits for an answer', async () => {
  const event_handlers = [{ event_pattern: '*', handler: { type: 'manual' } }];
  const { peers, schedule, engine, apply } = await withPeers(2, { event_handlers });
  peers[1].socket.write('x');
  await until(() => engine.intercepts.list().length === 1);
  await schedule({ actions: [{ type: 'close_idle_connections', idle_secs: 0 }] });
  await peers[0].ended();
  await apply({ type: 'answer_intercept', intercept_id: 1, actions: [send('still here')] });
  await peers[1].hears('still here');
});

test('a task that the model runs never overlaps itself, and ends with its server', async () => {
  const held = [];
  const ollama = await fakeOllama(() => new Promise((resolve) => held.push(resolve)));
  const { peers, schedule, apply, id, engine, journal } = await withPeers(
    1,
    {},
    { ollama, limits: { maxConcurrent: 9 } },
  );
  await schedule({ interval_secs: 0.01, instruction: 'Say the time' });
  await schedule({ task_id: 'clock', interval_secs: 0.01, actions: [send('.')] });
  await until(() => held.length > 0);
  await peers[0].hears('.'.repeat(peers[0].text().length + 10));
  expect(held).toHaveLength(1);
  held[0]({ actions: [send('noon')] });
  await peers[0].hears('noon');
  await until(() => held.length === 2);
  await apply({ type: 'close_server', server_id: id });
  expect(engine.scheduler.list()).toEqual([]);
  expect(journal.filter(({ data }) => data.task_id === 't').map(({ decision }) => decision)).toEqual([
    'answered',
    'cancelled',
  ]);
});

test("a client's task sends on its connection, until it is cancelled", async () => {
  const rig = await serve({
    protocol: 'http',
    event_handlers: [rule('http_request', undefined, { type: 'send_http_response', status: 200, body: 'ok' })],
  });
  const scheduled_tasks = [
    { task_id: 'poll', interval_secs: 0.01, actions: [{ type: 'send_http_request', path: '/' }] },
  ];
  await rig.apply({ type: 'open_client', protocol: 'http', remote_addr: rig.url, scheduled_tasks });
  await until(() => rig.printed().startsWith('ok\nok\n'));
  await rig.apply({ type: 'cancel_task', task_id: 'poll' });
  expect(rig.engine.scheduler.list()).toEqual([]);
  await expect(rig.apply({ type: 'cancel_task', task_id: 'poll' })).rejects.toThrow(/no task "poll"/);
});

test('a global task runs operator actions', async () => {
  const { apply, engine } = await serve({ protocol: 'tcp' });
  await apply({ type: 'schedule_task', task_id: 'stop', delay_secs: 0.01, actions: [{ type: 'close_all_servers' }] });
  await engine.roster.whenEmpty();
  expect(engine.servers).toEqual([]);
});

test.for([
  [{ task_id: 't' }, /scheduled_tasks\[0\]: a task needs/],
  [{ task_id: 't', recurring: true, actions: [] }, /interval_secs: is required/],
  [
    { task_id: 't', actions: [{ type: 'broadcast', action: { type: 'send_tcp_data' } }] },
    /scheduled_tasks\[0\].actions\[0\].action.data: is required/,
  ],
  [{ task_id: 't', script_inline: '{', script_runtime: 'js' }, /script_inline: SyntaxError/],
])('a bad task starts nothing: %j', async ([task, message]) => {
  const { serve: open, engine } = testEngine();
  await expect(open({ protocol: 'tcp', scheduled_tasks: [task] })).rejects.toThrow(message);
  expect(engine.servers).toEqual([]);
});
