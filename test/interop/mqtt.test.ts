import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { failing, realMosquitto } from './brokers.ts';
import { ALL_BYTES, eventsOf, output, python, selfSigned } from './peers.ts';

const flags = (port, text, ...more) => ['-h', '127.0.0.1', '-p', String(port), ...text.split(' '), ...more];
const pub = (port, text, ...more) => output('mosquitto_pub', flags(port, text, ...more));
const sub = (port, text, ...more) => output('mosquitto_sub', flags(port, text, ...more));
const broker = (fields, options) => serve({ protocol: 'mqtt', ...fields }, options);

/** Starts mosquitto_sub, and resolves once the broker has been asked about its subscription. */
async function subscribed(rig, text, ...more) {
  const before = eventsOf(rig, 'mqtt_subscribe').length;
  const running = start('mosquitto_sub', flags(rig.port, text, ...more));
  await until(() => eventsOf(rig, 'mqtt_subscribe').length > before);
  return { ...running, printed: async () => (await running.exited).stdout };
}

describe('the broker', () => {
  test.for(['mqttv31', 'mqttv311', 'mqttv5'])('routes each QoS by wildcards for mosquitto with %s', async (version) => {
    const rig = await broker();
    const listener = await subscribed(rig, `-V ${version} -q 2 -t a/+/c -t a/b/# -C 3 -F`, '%t %q %p');
    await pub(rig.port, `-V ${version} -t a/x/y -m unheard`);
    for (const qos of [0, 1, 2]) await pub(rig.port, `-V ${version} -q ${qos} -t a/b/c -m m${qos}`);
    expect(await listener.printed()).toBe('a/b/c 0 m0\na/b/c 1 m1\na/b/c 2 m2\n');
  });

  test('keeps retained messages, from data and from clients, with any bytes', async () => {
    const folder = scratch({
      'topics.yaml': 'home/hall: {lux: 3}\nhome/gone: text\n$private/a: hidden\n',
      all: ALL_BYTES,
    });
    const { port } = await broker({ data: join(folder, 'topics.yaml') });
    await pub(port, '-q 1 -r -t home/gone -n');
    await pub(port, '-q 1 -r -t home/bytes -f', join(folder, 'all'));
    const hall = Buffer.from('{"lux":3}').toString('hex');
    expect(await sub(port, '-t # -C 2 -F', '%t %r %x')).toBe(
      `home/hall 1 ${hall}\nhome/bytes 1 ${ALL_BYTES.toString('hex')}\n`,
    );
  });

  test('keeps messages for a lasting session, and publishes the will of a client that dies', async () => {
    const rig = await broker();
    await sub(rig.port, '-c -i keeper -q 1 -t news/# -E');
    await sub(rig.port, '-t x -E --will-topic news/will --will-payload polite --will-qos 1');
    const doomed = await subscribed(rig, '-t x --will-topic news/will --will-payload died --will-qos 1');
    doomed.child.kill('SIGKILL');
    await until(() => eventsOf(rig, 'mqtt_publish').length > 0);
    await pub(rig.port, '-q 2 -t news/a -m later');
    expect(await sub(rig.port, '-c -i keeper -q 1 -t other -C 2 -v')).toBe('news/will died\nnews/a later\n');
  });

  test('serves paho with version 5: properties, aliases, options, shared subscriptions and takeover', async () => {
    const code = `
import queue, sys
import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes as P
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions
def props(kind, **given):
    made = Properties(kind)
    for name, value in given.items(): setattr(made, name, value)
    return made
def client(name):
    c = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, name, protocol=mqtt.MQTTv5, reconnect_on_failure=False)
    c.messages, c.acks = queue.Queue(), queue.Queue()
    c.on_message = lambda c, _, m: c.messages.put(m)
    c.on_connect = c.on_subscribe = c.on_publish = c.on_disconnect = lambda c, _, x, code, p: c.acks.put((code, p))
    c.connect('127.0.0.1', int(sys.argv[1])); c.loop_start()
    c.greeting = c.acks.get()[1]
    return c
def ack(c, _): return c.acks.get()
a, b, c = client('a'), client('b'), client('')
print(c.greeting.AssignedClientIdentifier[:5], c.greeting.TopicAliasMaximum)
ack(b, b.subscribe('t/#', qos=1, properties=props(P.SUBSCRIBE, SubscriptionIdentifier=7)))
ack(a, a.subscribe('t/#', options=SubscribeOptions(qos=1, noLocal=True)))
sent = props(P.PUBLISH, TopicAlias=3, ContentType='text/é', ResponseTopic='back', CorrelationData=b'\\0\\xff', UserProperty=[('k', '1'), ('k', '2')], MessageExpiryInterval=500)
ack(a, a.publish('t/1', 'first', qos=2, properties=sent))
ack(a, a.publish('', 'second', qos=1, properties=props(P.PUBLISH, TopicAlias=3)))
m, n = b.messages.get(), b.messages.get(); p = m.properties
print(m.qos, p.ContentType, p.ResponseTopic, p.CorrelationData, p.UserProperty, p.SubscriptionIdentifier, 400 < p.MessageExpiryInterval <= 500, n.topic, a.messages.empty())
for one in (b, c): ack(one, one.subscribe('$share/g/jobs', qos=1))
for job in '1234': ack(a, a.publish('jobs', job, qos=1))
print([one.messages.get().payload for one in (b, b, c, c)])
code, p = ack(a, a.publish('locked', 'x', qos=1)); print(code, p.ReasonString)
print([str(code) for code in ack(a, a.subscribe([('open', 1), ('locked', 1)]))[0]])
again = client('a'); a.acks.get(); a.loop_stop(); print(a.socket() is not None, again.socket() is not None)`;
    const refuse = { type: 'refuse', reason: 'not here' };
    const { port } = await broker({ event_handlers: [rule('*', { topic: 'locked' }, refuse)] });
    expect((await python(code, port)).split('\n')).toEqual([
      'auto- 64',
      "1 text/é back b'\\x00\\xff' [('k', '1'), ('k', '2')] [7] True t/1 True",
      "[b'1', b'3', b'2', b'4']",
      'Not authorized not here',
      "['Granted QoS 1', 'Not authorized']",
      'False True',
      '',
    ]);
  });

  test('checks logins, over TLS', async () => {
    const { cert, key } = await selfSigned();
    const startup_params = { users: { ada: 'lovelace' }, cert_path: cert, key_path: key };
    const { port } = await broker({ protocol: 'mqtts', startup_params });
    const tries = (text) => run('mosquitto_pub', flags(port, `${text} -q 1 -t a -m b --cafile`, cert));
    expect((await tries('-u ada -P lovelace')).status).toBe(0);
    expect((await tries('-u ada -P wrong')).stderr).toMatch(/bad user name or password/i);
    expect((await tries('-V 5')).stderr).toMatch(/not authori[sz]ed/i);
  });

  test('routes under an instruction, and publishes what the model adds', async () => {
    const reply = { type: 'mqtt_publish', topic: 'lamp/state', payload: 'lit' };
    const ollama = await fakeOllama([{ actions: [{ type: 'accept' }] }, { actions: [reply] }]);
    const rig = await broker({ instruction: 'Play a lamp' }, { ollama });
    const listener = await subscribed(rig, '-t lamp/# -C 2 -v');
    await pub(rig.port, '-q 1 -t lamp/set -m on');
    expect(await listener.printed()).toBe('lamp/set on\nlamp/state lit\n');
    expect(ollama.requests).toHaveLength(2);
  });

  test('neither routes nor acknowledges a message whose handler fails', async () => {
    const rig = await broker({ event_handlers: [failing('mqtt_publish', { topic: 'bad' })] });
    const listener = await subscribed(rig, '-t # -C 1 -v');
    const [old, recent] = await Promise.all(
      ['311', '5'].map((version) => run('mosquitto_pub', flags(rig.port, `-V ${version} -q 1 -t bad -m x`))),
    );
    expect(old.stderr).toContain('connection was lost');
    expect(recent.stderr).toMatch(/failed: Unspecified error\.\n$/);
    await pub(rig.port, '-t good -m y');
    expect(await listener.printed()).toBe('good y\n');
  });

  test("gives each subscriber each of a task's messages once, and retains them with nobody there", async () => {
    const actions = [{ type: 'mqtt_publish', topic: 'temperature', payload: '{{event.execution}}', retain: true }];
    const rig = await broker({ scheduled_tasks: [{ task_id: 'tick', interval_secs: 0.1, actions }] });
    await until(() => eventsOf(rig, 'scheduled_task').length > 0);
    for (const printed of await Promise.all([1, 2].map(() => sub(rig.port, '-t temperature -C 3 -F', '%r %p')))) {
      const first = Number(/\d+\n/.exec(printed));
      expect(printed).toBe(`1 ${first}\n0 ${first + 1}\n0 ${first + 2}\n`);
    }
  });
});

describe('the client', () => {
  const talk = async (port, startup_params, ...steps) => {
    const rig = testEngine();
    const client = await rig.connect({ protocol: 'mqtt', remote_addr: `127.0.0.1:${port}`, startup_params, steps });
    await client.close();
    return client.failure?.message ?? rig.printed();
  };
  const publish = (topic, payload, more) => ({ type: 'publish', topic, payload, ...more });
  const wait = (count) => ({ type: 'wait_for_messages', count });

  test('publishes, subscribes, resumes and reacts at mosquitto, in each version', async () => {
    const [port] = await realMosquitto('allow_anonymous true\nset_tcp_nodelay true');
    await pub(port, '-r -q 1 -t in/kept -m old');
    for (const protocol_version of ['3.1', '3.1.1', 5]) {
      const steps = [
        { type: 'subscribe', topics: ['in/#'], qos: 2 },
        ...[0, 1, 2].map((qos) => publish('in/a', { qos }, { qos })),
        wait(4),
        { type: 'unsubscribe', topics: ['in/#'] },
        publish('in/a', 'unheard'),
      ];
      expect(await talk(port, { protocol_version }, ...steps)).toBe(
        'in/kept old\nin/a {"qos":0}\nin/a {"qos":1}\nin/a {"qos":2}\n',
      );
      const lasting = { protocol_version, client_id: `keeper${protocol_version}`, clean_session: false };
      await talk(port, lasting, { type: 'subscribe', topics: ['later'], qos: 1 });
      await pub(port, '-q 1 -t later -m meanwhile');
      expect(await talk(port, lasting, wait(1))).toBe('later meanwhile\n');
    }
    const echo = publish('{{event.response_topic}}', 'got {{event.payload}}', {
      correlation_data: '{{event.correlation_data}}',
    });
    await testEngine().connect({
      protocol: 'mqtt',
      remote_addr: `mqtt://127.0.0.1:${port}`,
      startup_params: { protocol_version: '5' },
      steps: [{ type: 'subscribe', topics: ['ask'] }],
      event_handlers: [rule('mqtt_message_received', undefined, echo)],
    });
    const request = '-t ask -e back -m this -D publish correlation-data id7 -F';
    expect(await output('mosquitto_rr', flags(port, request, '%p %D'))).toBe('got this id7\n');
  });

  test('logs in over TLS, and fails at a refusal', async () => {
    const { cert, key, pem } = await selfSigned();
    const folder = scratch({ acl: 'user ada\ntopic readwrite open\n' });
    await output('mosquitto_passwd', ['-b', '-c', join(folder, 'users'), 'ada', 'lovelace']);
    const [port] = await realMosquitto(
      `certfile ${cert}\nkeyfile ${key}\npassword_file ${folder}/users\nacl_file ${folder}/acl`,
    );
    const login = {
      tls_enabled: true,
      custom_ca_cert_pem: pem,
      protocol_version: 5,
      username: 'ada',
      password: 'lovelace',
    };
    expect(await talk(port, login, { type: 'subscribe', topics: ['open'] }, publish('open', 'hi'), wait(1))).toBe(
      'open hi\n',
    );
    expect(await talk(port, login, publish('shut', 'hi', { qos: 1 }))).toMatch(/refused it: not authorized \(0x87\)/);
    await expect(talk(port, { ...login, password: 'wrong' })).rejects.toThrow(/refused the connection: not authorized/);
  });
});
