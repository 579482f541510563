import { createServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Dice } from '../../../scripts/fuzz/dice.ts';
import { mutate } from '../../../scripts/fuzz/mutate.ts';
import { APIS, requestHeader } from '../../../src/protocols/messaging/kafka/apis.ts';
import { crc32c, readEntries, writeBatch } from '../../../src/protocols/messaging/kafka/batches.ts';
import { CODE } from '../../../src/protocols/messaging/kafka/errors.ts';
import { decode, encode, framed } from '../../../src/protocols/messaging/kafka/layout.ts';
import { Connection } from '../../../src/transport/connection.ts';
import { PeerFault } from '../../../src/wire/fault.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { dial, listen } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const FRAME = { lengthBytes: 4, maxBytes: 1e8 };
const broker = (fields) => serve({ protocol: 'kafka', data: { t: [] }, ...fields });
const record = (value) => ({ timestamp: 1000, key: null, value, headers: [['h', null]] });
const valuesIn = ({ server }, topic = 't') => server.store.topics.get(topic)[0].records.map(({ value }) => value);

/** Gives a function that sends a request, and resolves to its reply, or to undefined when the broker hangs up. */
async function caller({ port }) {
  const stream = new Connection((await dial(port)).socket);
  return async (name, body, version = APIS[name].max, replyVersion = version) => {
    const { key, request, response } = APIS[name];
    stream.write(framed(encode(requestHeader, { key, version, correlationId: 77 }, 0), encode(request, body, version)));
    const reply = await stream.readFrame(FRAME);
    expect(reply?.readInt32BE() ?? 77).toBe(77);
    return reply && decode(response, reply.subarray(4), replyVersion, 1e6);
  };
}

/** A batch with its length and its checksum put right. */
function sealed(batch) {
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeInt32BE(crc32c(batch.subarray(21)), 17);
  return batch;
}

function batchOf(values, { sequence, epoch = 0, gzip } = {}) {
  const plain = writeBatch(0, values.map(record));
  const batch = gzip ? Buffer.concat([plain.subarray(0, 61), gzipSync(plain.subarray(61))]) : plain;
  if (gzip) batch.writeInt16BE(1, 21);
  if (sequence !== undefined) batch.set([0, 0, 0, 0, 0, 0, 0, 9, 0, epoch, 0, 0, 0, sequence], 43);
  return sealed(batch);
}

async function produce(call, records) {
  return (await call('Produce', { acks: -1, topics: [{ name: 't', partitions: [{ records }] }] })).topics[0]
    .partitions[0];
}

test('answers every version that it advertises, and hangs up at others', async () => {
  const rig = await broker();
  const { error, apis } = await (await caller(rig))('ApiVersions', {}, 9, 0);
  expect([error, apis.length]).toEqual([CODE.UNSUPPORTED_VERSION, Object.keys(APIS).length]);
  const call = await caller(rig);
  for (const [name, { min, max }] of Object.entries(APIS).filter(([name]) => name !== 'ApiVersions')) {
    for (let version = min; version <= max; version++)
      expect(await call(name, { acks: 1 }, version), name).toBeDefined();
  }
  expect(await call('Fetch', {}, 12)).toBeUndefined();
});

test('gives an idle fetch zero-length records, wakes it at a record, and lets a large one through', async () => {
  const rig = await broker();
  const [call, other] = [await caller(rig), await caller(rig)];
  const fetch = async (offset, maxWaitMs) => {
    const topics = [{ name: 't', partitions: [{ offset, maxBytes: 10 }] }];
    return (await call('Fetch', { maxWaitMs, minBytes: 1, maxBytes: 10, topics })).topics[0].partitions[0];
  };
  expect(await fetch(0, 0)).toMatchObject({ error: 0, endOffset: 0, records: Buffer.alloc(0) });
  expect((await fetch(1, 30_000)).error).toBe(CODE.OFFSET_OUT_OF_RANGE);
  const waiting = fetch(0, 30_000);
  await until(() => rig.server.store.topics.get('t')[0].watchers.size === 1);
  await produce(other, batchOf(['x'.repeat(5000), 'y']));
  expect((await waiting).records).toEqual(batchOf(['x'.repeat(5000)]));
});

test("stores an idempotent producer's batch once, and in order", async () => {
  const rig = await broker();
  const call = await caller(rig);
  const results = [];
  for (const [values, sequence, epoch] of [
    [['a', 'b'], 0],
    [['c'], 2],
    [['a', 'b'], 0],
    [['e'], 4],
    [['f'], 0, 1],
    [['d'], 3],
  ]) {
    const { error, offset } = await produce(call, batchOf(values, { sequence, epoch }));
    results.push(error || `at ${offset}`);
  }
  expect(results).toEqual([
    'at 0',
    'at 2',
    'at 0',
    CODE.OUT_OF_ORDER_SEQUENCE_NUMBER,
    'at 3',
    CODE.INVALID_PRODUCER_EPOCH,
  ]);
  expect(valuesIn(rig)).toEqual(['a', 'b', 'c', 'f']);
});

test('stores nothing of a batch that is corrupt, too large, refused in part or past the quota', async () => {
  const rig = await broker({
    startup_params: { max_message_bytes: 100_000, max_store_mb: 0.05 },
    event_handlers: [
      rule('kafka_produce', { value: 'bad' }, { type: 'refuse', reason: 'no' }),
      rule('kafka_produce', { value: 'loud' }, { type: 'send_kafka_record', topic: 't', value: 'echo' }),
    ],
  });
  const call = await caller(rig);
  const cases = [
    [batchOf(['a']).fill(7, 66, 67), CODE.CORRUPT_MESSAGE],
    [batchOf(['a']).subarray(0, 65), CODE.CORRUPT_MESSAGE],
    [batchOf(['x'.repeat(100_000)]), CODE.MESSAGE_TOO_LARGE],
    [batchOf(['x'.repeat(17e6)], { gzip: true }), CODE.MESSAGE_TOO_LARGE],
    [batchOf(['loud', 'bad']), CODE.TOPIC_AUTHORIZATION_FAILED],
    [batchOf(['loud', 'x'.repeat(60_000)]), CODE.KAFKA_STORAGE_ERROR],
    [batchOf(['loud'], { gzip: true }), CODE.NONE],
  ];
  for (const [batch, error] of cases) expect((await produce(call, batch)).error).toBe(error);
  expect(valuesIn(rig)).toEqual(['loud', 'echo']);
});

test('blames the peer for any spoilt batch that has a right checksum', () => {
  const [dice, sound] = [new Dice('batches'), [batchOf(['a', null, 'text']), batchOf(['a'], { gzip: true })]];
  for (let round = 0; round < 1500; round++) {
    const spoilt = Buffer.concat([sound[0].subarray(0, 21), mutate(dice.pick(sound).subarray(21), sound, dice)]);
    try {
      for (const { records } of readEntries(sealed(spoilt), { unpackedBytes: 1e5, items: 1e3 }).batches)
        writeBatch(0, records);
    } catch (error) {
      expect(error).toBeInstanceOf(PeerFault);
    }
  }
});

test('takes nothing before a login, and no more partitions or items than its limits', async () => {
  const locked = await broker({ startup_params: { users: { ada: 'lovelace' } } });
  expect(await (await caller(locked))('Metadata', {})).toBeUndefined();
  const call = await caller(await broker({ startup_params: { auto_create_topics: false } }));
  expect((await call('Metadata', { topics: ['new'] })).topics[0].error).toBe(CODE.UNKNOWN_TOPIC_OR_PARTITION);
  const topics = [
    ['a', 10_000],
    ['b', 0],
    ['c/d', 1],
  ].map(([name, partitions]) => ({ name, partitions }));
  expect((await call('CreateTopics', { topics })).topics.map(({ error }) => error)).toEqual([
    CODE.POLICY_VIOLATION,
    CODE.INVALID_PARTITIONS,
    CODE.INVALID_TOPIC_EXCEPTION,
  ]);
  expect(await call('Metadata', { topics: Array(70_000).fill('t') })).toBeUndefined();
});

test('the client reacts to each record of a long backlog, and commits and leaves its group when it closes', async () => {
  const numbers = Array.from({ length: 300 }, (_, at) => String(at));
  const rig = await broker({ data: { t: numbers, copy: [] } });
  const client = await rig.connect({
    protocol: 'kafka',
    remote_addr: `127.0.0.1:${rig.port}`,
    steps: [{ type: 'subscribe', topic: 't', group: 'g' }],
    event_handlers: [
      rule('kafka_record_received', undefined, { type: 'produce', topic: 'copy', value: '{{event.value}}' }),
    ],
  });
  await until(() => valuesIn(rig, 'copy').length === numbers.length);
  await client.close();
  expect(valuesIn(rig, 'copy')).toEqual(numbers);
  const group = rig.server.store.groups.get('g');
  expect([group.state, group.offsets.get('t').get(0).offset]).toEqual(['Empty', 300]);
});

test('two clients share the partitions of a group', async () => {
  const rig = await broker({ data: { t: { partitions: 3 } } });
  const rigs = [testEngine(), testEngine()];
  const steps = [{ type: 'subscribe', topic: 't', group: 'g' }];
  for (const one of rigs) await one.connect({ protocol: 'kafka', remote_addr: `127.0.0.1:${rig.port}`, steps });
  for (const partition of [0, 1, 2])
    rig.server.broadcast({ type: 'send_kafka_record', topic: 't', value: partition, partition });
  await until(() => rigs.map((one) => one.printed()).join('').length >= 12);
  expect(rigs.map((one) => one.printed().split('\n').sort().join()).sort()).toEqual([',t 0,t 1', ',t 2']);
});

test('the client follows a cluster to another host only if that is in allow_targets', async () => {
  const real = await broker({ host: '::1' });
  const brokers = [1, 2].map((id) => ({ id, host: '::1', port: real.port }));
  const replies = {
    ApiVersions: [0, { apis: Object.values(APIS) }],
    Metadata: [APIS.Metadata.max, { brokers, topics: [{ name: 't', partitions: [{ leader: 1 }] }] }],
  };
  const front = createServer(async (socket) => {
    const stream = new Connection(socket);
    for (const [name, [version, reply]] of Object.entries(replies))
      stream.write(framed((await stream.readFrame(FRAME)).subarray(4, 8), encode(APIS[name].response, reply, version)));
  });
  const steps = [{ type: 'produce', topic: 't', value: 'far' }];
  const client = { protocol: 'kafka', remote_addr: `127.0.0.1:${await listen(front)}`, steps };
  expect((await real.connect(client)).failure.message).toContain('which is not in allow_targets');
  expect((await real.connect({ ...client, allow_targets: ['::1'] })).failure).toBeUndefined();
  expect(valuesIn(real)).toEqual(['far']);
});

test('holds up no group for a member that hung up before it had its share', async () => {
  const rig = await broker();
  const call = await caller(rig);
  const joining = { groupId: 'g', sessionMs: 1_000_000, protocolType: 'consumer', protocols: [{ name: 'range' }] };
  expect((await call('JoinGroup', joining)).members).toHaveLength(1);
  await call('Fetch', {}, 99);
  expect((await (await caller(rig))('JoinGroup', joining)).members).toHaveLength(1);
});
