import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { garbage } from '../conformance/addresses.ts';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { failing } from './brokers.ts';
import { eventsOf, output, python, selfSigned } from './peers.ts';

const QUICK = '-X fetch.wait.max.ms=20 -X auto.offset.reset=earliest';
const flags = (port, text, ...more) => ['-b', `127.0.0.1:${port}`, ...text.split(' '), ...more];
const kcat = (port, text, ...more) => output('kcat', flags(port, text, ...more));
const produce = (port, text, input, ...more) => output('kcat', flags(port, `-P ${text}`, ...more), { input });
const consume = (port, topic, ...more) => kcat(port, `-C -e -q ${QUICK} -t ${topic}`, ...more);
const broker = (fields, options) => serve({ protocol: 'kafka', ...fields }, options);

/** Text that repeats, noise and a long run, so that a compressor uses each kind of block. */
const VARIED = [
  ...Array.from(
    { length: 6000 },
    (_, at) => `order ${at} of ${garbage(at % 97, 1 + (at % 9)).toString('hex')} is ${['new', 'paid'][at % 2]}`,
  ),
  garbage(1, 100_000).toString('base64'),
  'z'.repeat(300_000),
  '',
].join('\n');

describe('the broker', () => {
  test('lets kcat list, produce, consume and resume in a group', async () => {
    const data =
      'seeded:\n  partitions: 2\n  records:\n    - {key: k, value: {id: 1}, headers: {h: v}, partition: 1, timestamp: 5000}\n';
    const { port } = await broker({ data: join(scratch({ 'topics.yaml': data }), 'topics.yaml') });
    expect(await kcat(port, '-L')).toMatch(
      new RegExp(`broker 1 at 127.0.0.1:${port}.*topic "seeded" with 2 partitions`, 's'),
    );
    expect(await consume(port, 'seeded', '-f', '%p %o %k %s %h %T')).toBe('1 0 k {"id":1} h=v 5000');
    expect(await kcat(port, '-Q -t seeded:1:4000 -t seeded:0:4000')).toMatch(
      /^(?=.*\[1\] offset 0)(?=.*\[0\] offset -1)/s,
    );
    await produce(port, '-t t -K : -H a=1 -Z', 'k1:one\nk2:\n');
    expect(await consume(port, 't', '-f', '%k %S %h|')).toBe('k1 3 a=1|k2 -1 a=1|');
    expect(await kcat(port, `-G g ${QUICK} -e -f %o| t`)).toBe('0|1|');
    await produce(port, '-t t', 'three\n');
    expect(await kcat(port, `-G g ${QUICK} -c 1 t`)).toBe('three\n');
  });

  test('tells clients the advertised address', async () => {
    const { port } = await broker({ startup_params: { advertised_host: 'localhost', advertised_port: 2 } });
    expect(await kcat(port, '-L')).toContain('broker 1 at localhost:2');
  });

  test("unpacks each of kcat's compressions, and takes its idempotent and its oldest batches", async () => {
    const { port, server } = await broker();
    const old = '-X api.version.request=false -X broker.version.fallback=0.9.0';
    const ways = [
      'gzip',
      'snappy',
      'lz4',
      'zstd',
      'zstd -X compression.level=12 -X enable.idempotence=true',
      `gzip ${old}`,
    ];
    for (const [at, way] of ways.entries()) {
      const before = server.traffic.bytesRead;
      await produce(port, `-t t${at} -z ${way}`, VARIED);
      expect(server.traffic.bytesRead - before, way).toBeLessThan(VARIED.length / 2);
      expect((await consume(port, `t${at}`)) === VARIED, way).toBe(true);
    }
  });

  test('shares partitions between two consumers, and gives them back when one leaves', async () => {
    const { port } = await broker({ data: { t: { partitions: 2 } } });
    const join = () => start('kcat', flags(port, `-G g -u ${QUICK} -X heartbeat.interval.ms=50 t`));
    const share = (member) =>
      /assigned: (.*)\n(?!.*revoked)/s.exec(member.stderr().split('rebalanced').at(-1))?.[1].split('\n')[0];
    const first = join();
    await until(() => share(first) === 't [0], t [1]');
    const second = join();
    await until(() => [first, second].map(share).sort().join() === 't [0],t [1]');
    for (const partition of [0, 1]) await produce(port, `-t t -p ${partition}`, `t [${partition}]\n`);
    await until(() => [first, second].every((member) => member.stdout() === `${share(member)}\n`));
    second.child.kill();
    await until(() => share(first) === 't [0], t [1]');
    const before = first.stdout();
    await produce(port, `-t t -p ${second.stdout()[3]}`, 'last\n');
    await until(() => first.stdout().includes('last'));
    expect(first.stdout()).toBe(`${before}last\n`);
  });

  test('lets kafka-python administer, produce, consume and resume, with a login', async () => {
    const code = `
import sys
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import NewTopic
from kafka.errors import TopicAlreadyExistsError
at = dict(bootstrap_servers='127.0.0.1:' + sys.argv[1], security_protocol='SASL_PLAINTEXT', sasl_mechanism='PLAIN', sasl_plain_username='ada', sasl_plain_password='lovelace')
admin = KafkaAdminClient(**at)
admin.create_topics([NewTopic('t', 1, 3), NewTopic('gone', 2, 1)])
try: admin.create_topics([NewTopic('t', 1, 1)])
except TopicAlreadyExistsError: print('exists')
admin.delete_topics(['gone']); print(admin.list_topics())
producer = KafkaProducer(compression_type='gzip', **at)
print([producer.send('t', bytes([n]) * 500, key=b'k', headers=[('h', b'\\xff')]).get(20).offset for n in range(3)])
for _ in range(2):
    c = KafkaConsumer('t', group_id='g', auto_offset_reset='earliest', enable_auto_commit=False, fetch_max_wait_ms=20, **at)
    r = next(c); print(r.offset, r.key, r.value[-1], r.headers)
    c.commit(); c.close()`;
    const { port } = await broker({ startup_params: { users: { ada: 'lovelace' } } });
    expect(await python(code, port)).toBe(
      "exists\n['t']\n[0, 1, 2]\n0 b'k' 0 [('h', b'\\xff')]\n1 b'k' 1 [('h', b'\\xff')]\n",
    );
  });

  test("answers confluent-kafka's requests about groups and partitions, and refuses transactions at once", async () => {
    const code = `
import sys
from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewPartitions
at = {'bootstrap.servers': '127.0.0.1:' + sys.argv[1]}
def failure(work):
    try: work()
    except KafkaException as error: return error.args[0].name()
admin = AdminClient(at)
c = Consumer({**at, 'group.id': 'g', 'client.id': 'me', 'auto.offset.reset': 'earliest', 'fetch.wait.max.ms': 20, 'partition.assignment.strategy': 'cooperative-sticky'})
c.subscribe(['t']); print(c.poll(20).value())
g = admin.describe_consumer_groups(['g'])['g'].result()
print(g.state.name, g.partition_assignor, [(m.client_id, len(m.assignment.topic_partitions)) for m in g.members])
print(failure(admin.delete_consumer_groups(['g'])['g'].result)); c.close()
groups = lambda: [g.group_id for g in admin.list_consumer_groups().result().valid]
print(groups(), admin.delete_consumer_groups(['g'])['g'].result(), groups())
admin.create_partitions([NewPartitions('t', 3)])['t'].result(); print(len(admin.list_topics().topics['t'].partitions))
print(failure(admin.delete_topics(['t'])['t'].result))
print(failure(lambda: Producer({**at, 'transactional.id': 'x'}).init_transactions(20)))`;
    const { port } = await broker({
      data: { t: ['one'] },
      event_handlers: [rule('kafka_delete_topic', undefined, { type: 'refuse' })],
    });
    expect((await python(code, port)).split('\n')).toEqual([
      "b'one'",
      "STABLE cooperative-sticky [('me', 1)]",
      'NON_EMPTY_GROUP',
      "['g'] None []",
      '3',
      'TOPIC_AUTHORIZATION_FAILED',
      'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
      '',
    ]);
  });

  test('checks logins over TLS', async () => {
    const { cert, key } = await selfSigned();
    const startup_params = { users: { ada: 'lovelace' }, tls_enabled: true, cert_path: cert, key_path: key };
    const { port } = await broker({ startup_params, data: { t: ['secret'] } });
    const login = `-C -e -t t ${QUICK} -X security.protocol=SASL_SSL -X sasl.mechanism=PLAIN -X sasl.username=ada -X ssl.ca.location=${cert}`;
    expect(await kcat(port, `${login} -X sasl.password=lovelace`)).toBe('secret\n');
    const refused = start('kcat', flags(port, `${login} -X sasl.password=wrong`));
    await until(() => refused.stderr().includes('the password is wrong'));
    refused.child.kill('SIGKILL');
    expect((await refused.exited).stdout).toBe('');
  });

  test('stores under an instruction, with what the model adds, and stores nothing whose handler fails', async () => {
    const added = { type: 'send_kafka_record', topic: 't', value: 'invented' };
    const ollama = await fakeOllama([{ actions: [added] }, { actions: [{ type: 'accept' }] }]);
    const event_handlers = [failing('kafka_produce', { value: 'bad' })];
    const { port } = await broker({ instruction: 'Play a shop', event_handlers }, { ollama });
    await produce(port, '-t t', 'order\n');
    const failed = await run('kcat', flags(port, '-P -t t'), { input: 'bad\n' });
    expect([failed.status, failed.stderr]).toEqual([
      1,
      expect.stringMatching(/Delivery failed.*Unknown broker error\n$/),
    ]);
    expect(await consume(port, 't')).toBe('order\ninvented\n');
  });

  test("keeps a task's records with nobody connected", async () => {
    const actions = [{ type: 'send_kafka_record', topic: 'ticks', value: '{"n": {{event.execution}}}' }];
    const rig = await broker({ scheduled_tasks: [{ task_id: 'tick', interval_secs: 0.1, actions }] });
    await until(() => eventsOf(rig, 'scheduled_task').length > 1);
    expect(await kcat(rig.port, '-C -q -c 4 -t ticks')).toBe('{"n": 1}\n{"n": 2}\n{"n": 3}\n{"n": 4}\n');
  });
});

test("the client produces, consumes and resumes in a group at librdkafka's mock cluster of three", async () => {
  const mock = start('kcat', ['-b', '127.0.0.1:2', '-X', 'test.mock.num.brokers=3', '-P', '-t', 'unused']);
  const [, port] = await until(() => /replaced with 127\.0\.0\.1:(\d+)/.exec(mock.stderr()));
  const talk = async (...steps) => {
    const rig = testEngine();
    // The mock waits for most of a session before it lets a group form again.
    const startup_params = { session_timeout_secs: 3 };
    const client = await rig.connect({ protocol: 'kafka', remote_addr: `127.0.0.1:${port}`, startup_params, steps });
    expect(client.failure).toBeUndefined();
    return rig.printed().trimEnd().split('\n');
  };
  const keys = ['a', 'bb', 'ccc', 'dddd', 'é-five', 'seventh'];
  await talk(...keys.map((key) => ({ type: 'produce', topic: 'ours', key, value: { key }, headers: { h: 'v' } })));
  await produce(
    port,
    '-t theirs -K : -z zstd -X partitioner=murmur2',
    keys.map((key) => `${key}:${key.repeat(50)}\n`).join(''),
  );
  const placed = async (topic, format) =>
    (await consume(port, topic, '-f', `${format}\n`)).trimEnd().split('\n').sort();
  expect(await placed('ours', '%k %p')).toEqual(await placed('theirs', '%k %p'));
  expect(await placed('ours', '%s %h')).toEqual(keys.map((key) => `{"key":"${key}"} h=v`).sort());
  const all = keys.map((key) => `theirs ${key.repeat(50)}`).sort();
  expect((await talk({ type: 'consume', topic: 'theirs' })).sort()).toEqual(all);
  expect(await talk({ type: 'list_topics' })).toContain('ours (4 partitions)');
  const reading = { type: 'consume', topic: 'theirs', group: 'g' };
  expect((await talk({ ...reading, count: 2 }, reading)).sort()).toEqual(all);
});
