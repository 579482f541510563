import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';

/** Plans a server and opens it, and gives a function that runs a client's steps against it. */
async function planned(sentence, reply, root) {
  const ollama = await fakeOllama([reply]);
  const rig = testEngine({ ollama, root });
  const options = { log: rig.log, model: async () => rig.model, signal: new AbortController().signal, root };
  const [action] = await plan(sentence, options);
  const { port } = await rig.serve({ ...action, port: 0 });
  const talk = async (...steps) => {
    await rig.connect({ protocol: action.protocol, remote_addr: `127.0.0.1:${port}`, steps });
    return rig.printed();
  };
  return { action, ollama, talk };
}

test.for([
  ['an MQTT broker on port 1884', { protocol: 'mqtt', port: 1884 }],
  ['a Kafka broker', { protocol: 'kafka' }],
  ['NATS server on port 4333', { protocol: 'nats', port: 4333 }],
])('needs no model for %s', async ([sentence, fields]) => {
  const { action, ollama } = await planned(sentence, {});
  expect([action, ollama.requests]).toEqual([{ type: 'open_server', ...fields }, []]);
});

test('has an MQTT broker publish by the clock', async () => {
  const tasks = [{ every_secs: 0.1, do: [{ type: 'mqtt_publish', topic: 'home/temp', payload: '21.5' }] }];
  const { action, talk } = await planned('MQTT broker that publishes 21.5 to home/temp every 0.1 seconds', {
    rules: [],
    tasks,
  });
  expect(action.instruction).toBeUndefined();
  expect(await talk({ type: 'subscribe', topics: ['home/+'] }, { type: 'wait_for_messages', count: 1 })).toMatch(
    /^home\/temp 21.5\n/,
  );
});

test('has a rule answer a NATS request', async () => {
  const rules = [
    { event: 'nats_publish', when: { subject: 'svc.*' }, do: [{ type: 'send_nats_reply', payload: 'pong' }] },
  ];
  const { ollama, talk } = await planned('NATS server that replies "pong" to requests on svc.*', { rules });
  expect(await talk({ type: 'request', subject: 'svc.ping' })).toBe('pong\n');
  expect(ollama.requests).toHaveLength(1);
});

test('fills Kafka from a file that the sentence names', async () => {
  const { ollama, talk } = await planned(
    'Kafka broker, load topics.yaml',
    {},
    scratch({ 'topics.yaml': 'orders: [tea]' }),
  );
  expect([await talk({ type: 'consume', topic: 'orders' }), ollama.requests]).toEqual(['orders tea\n', []]);
});
