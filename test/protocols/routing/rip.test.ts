import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { rule, serve } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { datagrams } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';
import { slowModel } from '../slow-model.ts';

const entry = (address, mask, metric) => `00020000${address}${mask}00000000000000${metric}`;
const [REQUEST, RESPONSE, WHOLE] = ['01020000', '02020000', `${'00'.repeat(19)}10`];
const OURS = { type: 'announce_routes', prefixes: ['10.1.0.0/24'], metric: 2 };

async function talk(rig) {
  const peer = await datagrams(rig.port);
  const say = (hex) => peer.send(Buffer.from(hex, 'hex'));
  async function ask(hex) {
    const before = peer.received.length;
    await say(REQUEST + hex);
    return (await until(() => peer.received[before])).toString('hex');
  }
  return { say, ask };
}

test('a request for some routes gets their metrics, and a withdrawal outlasts the rule being asked again', async () => {
  const rig = await serve({ protocol: 'rip', event_handlers: [rule('*', undefined, OURS)] });
  const { ask } = await talk(rig);
  expect(await ask(entry('0a010000', 'ffffff00', '00') + entry('0a090000', 'ffffff00', '00'))).toBe(
    RESPONSE + entry('0a010000', 'ffffff00', '02') + entry('0a090000', 'ffffff00', '10'),
  );
  await rig.apply({
    type: 'broadcast',
    server_id: rig.id,
    action: { type: 'withdraw_routes', prefixes: OURS.prefixes },
  });
  expect(await ask(WHOLE)).toBe(RESPONSE + entry('0a010000', 'ffffff00', '10'));
});

test('a bad entry is counted and costs only itself', async () => {
  const rig = await serve({ protocol: 'rip' });
  const bad = [
    entry('7f000000', 'ff000000', '01'),
    entry('0a030000', 'ff00ff00', '01'),
    entry('0a040000', 'ffff0000', '11'),
  ];
  await (await talk(rig)).say(RESPONSE + bad.join('') + entry('ac100000', '00000000', '03'));
  const { data } = await until(() => rig.journal.find(({ event }) => event === 'routes_learned'));
  expect([data.prefixes, rig.server.malformed]).toEqual([['172.16.0.0/16'], 1]);
});

test('the model is asked once what to announce, however often neighbours ask', async () => {
  const ollama = await fakeOllama(() => ({ actions: [OURS] }));
  const rig = await serve({ protocol: 'rip', instruction: 'Announce something.' }, { ollama });
  await until(() => ollama.requests.length > 0);
  const { ask } = await talk(rig);
  for (let count = 0; count < 3; count++) expect(await ask(WHOLE)).toBe(RESPONSE + entry('0a010000', 'ffffff00', '02'));
  expect(ollama.requests).toHaveLength(1);
});

test('a flood of senders holds up only so many questions, and a neighbour that is in stays in', async () => {
  const { ollama } = await slowModel();
  const event_handlers = [
    rule('neighbor_heard', { neighbor: '127.0.0.1' }, { type: 'accept_neighbor' }),
    { event_pattern: 'neighbor_heard', handler: { type: 'llm', instruction: 'Decide.' } },
  ];
  const rig = await serve({ protocol: 'rip', event_handlers }, { ollama, limits: { maxQueued: 1000 } });
  const { say } = await talk(rig);
  const learned = () => rig.journal.filter(({ event }) => event === 'routes_learned');
  await say(RESPONSE + entry('0a020000', 'ffffff00', '01'));
  await until(() => learned().length === 1);
  for (let network = 1; network <= 130; network++) {
    const socket = createSocket('udp4');
    await once(socket.bind(0, `127.0.${network}.1`), 'listening');
    await new Promise((sent) => socket.send(Buffer.from(RESPONSE, 'hex'), rig.port, '127.0.0.1', sent));
    socket.close();
    await until(() => rig.server.peers.size > network);
  }
  await until(() => rig.lines.some((line) => line.includes('128 wait for handlers')));
  await say(RESPONSE + entry('0a030000', 'ffffff00', '01'));
  await until(() => learned().length === 2);
});

test('a task can announce a route', async () => {
  const rig = await serve({
    protocol: 'rip',
    scheduled_tasks: [{ task_id: 'late', delay_secs: 0.1, actions: [OURS] }],
  });
  const { ask } = await talk(rig);
  await expect.poll(() => ask(WHOLE), { timeout: 30_000 }).toBe(RESPONSE + entry('0a010000', 'ffffff00', '02'));
});
