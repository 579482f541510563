import mqtt from 'mqtt-packet';
import { expect, test } from 'vitest';
import { rule, serve } from '../../support/engine.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const broker = (fields) => serve({ protocol: 'mqtt', ...fields });
const publish = (topic, payload, more) => ({ cmd: 'publish', topic, payload, qos: 0, ...more });
const subscribe = (topic, qos = 0) => ({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic, qos }] });

/** A client that acknowledges nothing by itself. */
async function join({ port }, connect = {}) {
  const { socket, ended } = await dial(port);
  const options = { protocolVersion: connect.protocolVersion ?? 5 };
  const heard = [];
  const parser = mqtt.parser(options).on('packet', (packet) => heard.push(packet));
  socket.on('data', (chunk) => parser.parse(chunk));
  const send = (...packets) =>
    socket.write(Buffer.concat(packets.map((one) => (one.cmd ? mqtt.generate(one, options) : one))));
  /** Gives all that the packets bring about, up to a ping's reply or the end of the connection. */
  const say = async (...packets) => {
    send(...packets, { cmd: 'pingreq' });
    await until(() => heard.at(-1)?.cmd === 'pingresp' || socket.destroyed);
    return heard.splice(0).filter(({ cmd }) => cmd !== 'pingresp');
  };
  return {
    socket,
    ended,
    heard,
    send,
    say,
    greeting: await say({ cmd: 'connect', clientId: '', ...options, ...connect }),
  };
}

const payloads = (packets) => packets.filter(({ cmd }) => cmd === 'publish').map(({ payload }) => String(payload));

test('refuses an unknown protocol level with code 1', async () => {
  const peer = await dial((await broker()).port);
  peer.socket.write('\x10\x0c\0\x04MQTT\x06\x02\0\0\0\0');
  expect(await peer.ended()).toBe('\x20\x02\0\x01');
});

test.for([
  ['a packet over max_packet_size, before its body', '30ff7f', 0x95],
  ['a length of five bytes', '308080808000', 0x81],
  ['a wildcard in a topic', '3004000123' + '00', 0x90],
  ['a topic that is not UTF-8', '30040001ff00', 0x81],
  ['a packet id of zero', '3206000161000000', 0x81],
  ['a property twice', '300c000161' + '080300016103000162', 0x81],
  ['a user property that is cut short', '3008000161' + '0426000161', 0x81],
  ['an alias that was never set', '3006000003230001', 0x82],
  ['an alias over the limit', '300700016103230041', 0x94],
  ['a packet of a server', 'd000', 0x82],
])('tells a client why it ends the connection at %s', async ([, hex, reasonCode]) => {
  const rig = await broker({ startup_params: { max_packet_size: 1000 } });
  const client = await join(rig);
  expect(await client.say(Buffer.from(hex, 'hex'))).toMatchObject([{ cmd: 'disconnect', reasonCode }]);
  expect(rig.lines.join()).not.toContain('the connection failed');
});

test('routes a QoS 2 message once, and sends again what a resumed session has not acknowledged', async () => {
  const rig = await broker();
  const lasting = { clientId: 'a', clean: false, properties: { sessionExpiryInterval: 99, receiveMaximum: 2 } };
  const [first, sender] = [await join(rig, lasting), await join(rig)];
  await first.say(subscribe('t', 2));
  const messages = [1, 1, 2, 3].map((messageId) => publish('t', `m${messageId}`, { qos: 2, messageId }));
  expect((await sender.say(...messages)).map(({ cmd }) => cmd)).toEqual(Array(4).fill('pubrec'));
  expect(payloads(await first.say({ cmd: 'pubrec', messageId: 1 }))).toEqual(['m1', 'm2']);
  const second = await join(rig, lasting);
  await first.ended();
  expect(first.heard).toMatchObject([{ cmd: 'disconnect', reasonCode: 0x8e }]);
  expect(second.greeting).toMatchObject([
    { sessionPresent: true },
    { cmd: 'pubrel', messageId: 1 },
    { messageId: 2, dup: true },
  ]);
  expect(payloads(await second.say({ cmd: 'pubcomp', messageId: 1 }))).toEqual(['m3']);
  expect((await join(rig, { ...lasting, username: 'other' })).greeting).toMatchObject([{ sessionPresent: false }]);
});

test('ends a connection that misses its keep-alive, and puts its will to the handlers', async () => {
  const rig = await broker({ event_handlers: [rule('mqtt_publish', { topic: 'locked' }, { type: 'refuse' })] });
  const watcher = await join(rig);
  await watcher.say(subscribe('#'));
  const silent = await Promise.all(
    ['locked', 'open'].map((topic) => join(rig, { keepalive: 1, will: { topic, payload: topic } })),
  );
  await Promise.all(silent.map(({ ended }) => ended()));
  expect(silent[0].heard).toMatchObject([{ cmd: 'disconnect', reasonCode: 0x8d }]);
  expect(payloads(await watcher.say())).toEqual(['open']);
});

test.for([0, 1])("drops what is past a subscriber's backlog with QoS %i, and serves the others", async (qos) => {
  const rig = await broker({ startup_params: { max_backlog_bytes: 300_000 } });
  const [slow, sender] = [await join(rig), await join(rig)];
  await slow.say(subscribe('t', qos));
  slow.socket.pause();
  const isDropping = () => rig.lines.some((line) => line.includes('max_backlog_bytes'));
  for (let count = 0; count < 100 && !isDropping(); count++) {
    rig.log.flush();
    expect(await sender.say(publish('t', Buffer.alloc(400_000), { qos: 1, messageId: 1 }))).toMatchObject([
      { reasonCode: 0 },
    ]);
  }
  expect(isDropping()).toBe(true);
  slow.socket.resume();
  expect(await slow.say({ cmd: 'puback', messageId: 1 })).not.toEqual([]);
  await sender.say(publish('t', 'again', { qos: 1, messageId: 1 }));
  expect(payloads(await slow.say())).toEqual(['again']);
});

test('sends a client nothing over its own limit, and refuses to retain what the store has no room for', async () => {
  const rig = await broker({ startup_params: { max_store_mb: 0.002 } });
  const client = await join(rig, { properties: { maximumPacketSize: 100 } });
  await client.say(subscribe('t', 1));
  const sent = (payload, retain) => publish('t', payload, { qos: 1, messageId: 1, retain });
  const heard = await client.say(sent('x'.repeat(200)), sent('y'.repeat(3000), true), sent('z'));
  expect(heard.map(({ reasonCode, payload }) => reasonCode ?? String(payload))).toEqual([0, 0x97, 'z', 0]);
});

test("takes NetGet's names", async () => {
  const toClient = {
    type: 'mqtt_publish_to_client',
    server_id: 1,
    client_id: '{{event.client_id}}',
    topic: 'r',
    payload: 'yours',
  };
  const rig = await broker({
    event_handlers: [
      rule('mqtt_connect', { client_id: 'banned' }, { type: 'mqtt_connack', return_code: 2 }),
      rule('mqtt_connect', undefined, { type: 'mqtt_connack', return_code: 0, session_present: false }),
      rule('mqtt_subscribe', undefined, {
        type: 'mqtt_suback',
        packet_id: '{{event.packet_id}}',
        granted_qos: [1, 128],
      }),
      rule('mqtt_publish', undefined, { type: 'mqtt_puback', packet_id: 1 }, toClient),
      rule('mqtt_unsubscribe', undefined, { type: 'mqtt_unsuback' }, { type: 'close_this_connection' }),
    ],
  });
  expect((await join(rig, { protocolVersion: 4, clientId: 'banned' })).greeting).toMatchObject([{ returnCode: 2 }]);
  const client = await join(rig, { protocolVersion: 4 });
  const subscriptions = ['a', 'b', 'c#'].map((topic) => ({ topic, qos: 2 }));
  expect(await client.say({ cmd: 'subscribe', messageId: 9, subscriptions })).toMatchObject([
    { messageId: 9, granted: [1, 128, 128] },
  ]);
  expect(payloads(await client.say(publish('a', 'mine'), publish('b', 'unheard')))).toEqual(['mine', 'yours', 'yours']);
  expect(await client.say({ cmd: 'unsubscribe', messageId: 3, unsubscriptions: ['a'] })).toMatchObject([
    { cmd: 'unsuback' },
  ]);
  expect(client.socket.destroyed).toBe(true);
});

test("keeps a peer's bytes as bytes and its text inside JSON, and checks a rule's topic at load", async () => {
  const copy = (topic, payload) =>
    rule('mqtt_publish', { topic }, { type: 'discard' }, { type: 'mqtt_publish', topic: 'out', payload });
  const rig = await broker({
    event_handlers: [copy('raw', '{{event.payload}}'), copy('json', '{"said": "{{event.payload}}"}')],
  });
  const client = await join(rig);
  await client.say(subscribe('#'));
  const heard = await client.say(publish('raw', Buffer.of(0, 255)), publish('json', '", "x": "'));
  expect([heard.length, heard[0].payload, JSON.parse(heard[1].payload)]).toEqual([
    2,
    Buffer.of(0, 255),
    { said: '", "x": "' },
  ]);
  const event_handlers = [rule('mqtt_publish', undefined, { type: 'mqtt_publish', topic: 'a/#' })];
  await expect(broker({ event_handlers })).rejects.toThrow('topic: must not hold the wildcards');
});

test('shares its topics under a store name, and lets the operator reach one client', async () => {
  const rig = await broker({ store: 'one' });
  const other = await rig.serve({ protocol: 'mqtt', store: 'one' });
  const client = await join(other);
  await client.say(subscribe('t'));
  const action = (topic) => ({ type: 'mqtt_publish', topic, payload: topic });
  const [connection_id] = other.server.peers.keys();
  await rig.apply(
    { type: 'broadcast', server_id: rig.id, action: action('t') },
    { type: 'send_to_peer', server_id: other.id, connection_id, action: action('direct') },
  );
  expect(payloads(await client.say())).toEqual(['t', 'direct']);
});

test("matches a rule's topic by MQTT's own wildcards", async () => {
  const refuse = (topic) => rule('mqtt_publish', { topic }, { type: 'refuse' });
  const client = await join(await broker({ event_handlers: [refuse('a/+/c'), refuse({ $in: ['x', 'b/#'] })] }));
  const topics = ['a/1/c', 'a/1/2/c', 'b', 'b/1/2', 'bb', 'x'];
  const heard = await client.say(...topics.map((topic) => publish(topic, '', { qos: 1, messageId: 1 })));
  expect(topics.filter((_, at) => heard[at].reasonCode === 0)).toEqual(['a/1/2/c', 'bb']);
});
