// Badly behaved peers, against every protocol with a port. Its examples drive this, so a new one needs nothing here.
import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dial, record, saidBy, sayInDatagrams, sayOnStream } from '../../scripts/fuzz/conversation.ts';
import { Dice } from '../../scripts/fuzz/dice.ts';
import { openEndpoint } from '../../scripts/fuzz/endpoint.ts';
import { Stage } from '../../scripts/fuzz/stage.ts';
import { SLIP } from '../../scripts/fuzz/target.ts';
import { PAIRS } from '../../scripts/pairs.ts';
import { FieldError } from '../../src/base/errors.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { until } from '../support/waiting.ts';
import { MEBIBYTE, watchForLeaks } from './leaks.ts';
import { repeater } from './repeats.ts';

const NESTS = ['(', '[', '{"a":', '*1\r\n'].map((opener) => opener.repeat(20_000));
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** The first example for each way that the protocol travels, cut into its opening and the requests that rules answer. */
async function scenesOf(entry) {
  const stage = new Stage();
  const scenes = {};
  const { examples, encrypts, oneRequest, unrepeatable, neverReplies } = (await entry.about()).default;
  for (const example of examples) {
    if (!example.server.event_handlers?.every(({ handler }) => handler.type === 'static')) continue;
    const server = await stage.open(exampleActions(entry.name, example, 0)[0]);
    for (const { over, turns } of await record(stage, server, example)) {
      const first = turns.findIndex(({ asks }) => asks);
      if (first < 0) continue;
      const opening = saidBy('client', turns.slice(0, first));
      const requests = turns.filter(({ asks }) => asks).map(({ bytes }) => bytes);
      scenes[over] ??= { over, example, opening, requests, encrypts, oneRequest, unrepeatable, neverReplies };
    }
    if (Object.keys(scenes).length >= (encrypts ? 1 : server.definition.listeners.length)) break;
  }
  await stage.engine.close();
  return Object.values(scenes);
}

/** With longer replies, a peer that never reads fills the kernel's buffers in fewer requests. */
function wordy(handlers) {
  const lengthen = (_, value) => (/^\w+ text\n?$/.test(value) && value.trim ? value.padStart(8000, 'x') : value);
  return handlers.map((rule) => ({ ...rule, handler: JSON.parse(JSON.stringify(rule.handler), lengthen) }));
}

async function open(protocol, { over, example, opening, requests, encrypts, neverReplies }, { params, change } = {}) {
  const leaks = watchForLeaks();
  const stage = new Stage();
  onTestFinished(() => stage.engine.close());
  const [action] = exampleActions(protocol, example, 0);
  const server = await stage.open({ ...action, startup_params: { ...action.startup_params, ...params }, ...change });
  const answers = new Map();
  stage.engine.journal.listen(({ question: { spec, conversation }, outcome }) => {
    const { port } = conversation.remote;
    if (outcome.by === 'rule' && spec.kind === 'request') answers.set(port, (answers.get(port) ?? 0) + 1);
  });
  const whole = [...opening, requests[0]];

  /** A peer that keeps nothing of what it hears. With `reads` off it takes nothing from its socket either. */
  async function join({ reads = true } = {}) {
    const peer = dial(server);
    onTestFinished(() => void peer.socket.destroy());
    if (reads) peer.socket.resume();
    await Promise.race([once(peer.tcp, 'connect').catch(() => {}), peer.closed]);
    const { localPort } = peer.tcp;
    answers.delete(localPort);
    return { ...peer, answers: () => answers.get(localPort) ?? 0 };
  }

  const clientFor = (port) => exampleActions(protocol, example, port)[1];

  async function isServed() {
    if (encrypts) {
      answers.clear();
      const failure = await stage.talk(clientFor(server.address.port)).catch(({ message }) => message);
      return !failure && answers.size > 0;
    }
    if (over === 'datagrams' && neverReplies) {
      const total = () => [...answers.values()].reduce((sum, count) => sum + count, 0);
      const before = total();
      await sayInDatagrams(server, whole, 20);
      return total() > before;
    }
    if (over === 'datagrams') return (await sayInDatagrams(server, whole, 1000)).length > 0;
    const peer = await join();
    peer.socket.end(Buffer.concat(whole));
    await peer.closed;
    return peer.answers() > 0;
  }

  return {
    stage,
    server,
    whole: Buffer.concat(whole),
    join,
    clientFor,
    isServed,
    /** A datagram may be lost, and so may a connection while the server's timeouts are short. */
    servesOthers: () => until(isServed),
    async expectWhole() {
      await until(isServed);
      if (over === 'stream') await until(() => server.peers.size === 0);
      expect(stage.bugs).toEqual([]);
      await leaks.expectNone(stage.engine);
    },
  };
}

function overStreams(protocol, scene) {
  test('slow senders are answered, and hold up nobody', async () => {
    const rig = await open(protocol, scene);
    const peers = await Promise.all(times(20, () => rig.join()));
    for (const [at, byte] of rig.whole.entries()) {
      if (at % 16 === 1) expect(await rig.isServed()).toBe(true);
      for (const { socket } of peers) socket.write(Buffer.of(byte));
      await nextTurn();
    }
    await until(() => peers.every((peer) => peer.answers() > 0));
    for (const { socket } of peers) socket.end();
    await rig.expectWhole();
  });

  test.skipIf(scene.neverReplies)('a peer that asks for ever and never reads is dropped', async () => {
    const change = { event_handlers: wordy(scene.example.server.event_handlers) };
    const rig = await open(protocol, scene, { params: { idle_timeout_secs: 0.3 }, change });
    const { socket, closed, answers } = await rig.join({ reads: false });
    const again = repeater(scene);
    const batch = () => Buffer.concat(times(Math.ceil(32_768 / Buffer.concat(scene.requests).length), again));
    const pour = (error) => error || socket.write(batch(), (failure) => setImmediate(pour, failure));
    socket.write(rig.whole);
    await until(() => answers() > 0);
    pour();
    await rig.servesOthers();
    await closed;
    expect(rig.server.traffic.bytesWritten).toBeLessThan(64 * MEBIBYTE);
    await rig.expectWhole();
  });

  test('resets in the middle of a request or a reply cost only those connections', async () => {
    const change = { event_handlers: wordy(scene.example.server.event_handlers) };
    const rig = await open(protocol, scene, { change });
    const dice = new Dice('resets');
    const pipeline = Buffer.concat([rig.whole, ...times(50, repeater(scene))]);
    for (let round = 0; round < 4; round++) {
      const peers = await Promise.all(times(10, () => rig.join()));
      for (const [index, { socket, tcp, answers }] of peers.entries()) {
        const reset = () => tcp.destroyed || tcp.resetAndDestroy();
        if (index % 2 && scene.neverReplies) socket.write(pipeline, () => until(() => answers() > 0).then(reset));
        else if (index % 2) socket.on('data', () => answers() > 0 && reset()).write(pipeline);
        else socket.write(rig.whole.subarray(0, 1 + dice.below(rig.whole.length)), () => setImmediate(reset));
      }
      expect(await rig.isServed()).toBe(true);
      await Promise.all(peers.map(({ closed }) => closed));
    }
    await rig.expectWhole();
  });

  test('a flood past the connection cap does not disturb a peer that is already in', async () => {
    const rig = await open(protocol, scene, { params: { max_connections: 8 } });
    const resident = await rig.join();
    // Where a connection has one request, the flood comes in the middle of it.
    const hasOne = scene.oneRequest || scene.unrepeatable;
    const [before, after] = hasOne
      ? [rig.whole.subarray(0, 1), rig.whole.subarray(1)]
      : [rig.whole, repeater(scene, { firstOnly: true })()];
    const answered = hasOne ? 0 : 1;
    resident.socket.write(before);
    await until(() => rig.server.traffic.bytesRead > 0 && resident.answers() === answered);
    const flood = await Promise.all(times(100, () => rig.join()));
    await until(() => flood.filter(({ socket }) => !socket.destroyed).length === 7);
    resident.socket.write(after);
    await until(() => resident.answers() === answered + 1);
    expect(rig.server.peers.size).toBeLessThanOrEqual(8);
    for (const { socket } of [resident, ...flood]) socket.destroy();
    await rig.expectWhole();
  });
}

/** These need no answer to the replayed bytes. */
function overAnyStream(protocol, scene) {
  test('peers that stall in the middle of a message are dropped', async () => {
    const rig = await open(protocol, scene, { params: { first_byte_timeout_secs: 0.2, idle_timeout_secs: 0.2 } });
    const dice = new Dice('stalls');
    const peers = await Promise.all(times(20, () => rig.join()));
    for (const { socket } of peers) socket.write(rig.whole.subarray(0, 1 + dice.below(rig.whole.length - 1)));
    await rig.servesOthers();
    await Promise.all(peers.map(({ closed }) => closed));
    await rig.expectWhole();
  });

  test('oversize and deeply nested input after a sound opening costs only that connection', async () => {
    const rig = await open(protocol, scene);
    const start = scene.requests[0].subarray(0, 1);
    for (const filler of [Buffer.alloc(MEBIBYTE, 0xfe), Buffer.alloc(MEBIBYTE, '9'), ...NESTS]) {
      const sent = [[], [start]].map((head) =>
        sayOnStream(rig.server, [...scene.opening, ...head, Buffer.from(filler)]),
      );
      expect(await rig.isServed()).toBe(true);
      await Promise.all(sent);
    }
    await rig.expectWhole();
  });
}

/** Where a replay gets no further than the key exchange, the example's own client is the peer. */
function overCiphers(protocol, scene) {
  test('resets at any point of a live session cost only those connections', async () => {
    const rig = await open(protocol, scene);
    let left = 0;
    const relay = await openEndpoint(rig.server, {
      datagram() {},
      stream(client) {
        const { socket, closed } = dial(rig.server);
        client.on('close', () => socket.destroy());
        void closed.then(() => client.destroy());
        socket.pipe(client).on('data', (bytes) => {
          socket.write(bytes.subarray(0, Math.max(left, 0)), () => left <= 0 && socket.resetAndDestroy());
          left -= bytes.length;
        });
      },
    });
    const failures = [];
    for (const share of times(20, (index) => (index + 1) / 21)) {
      left = Math.floor(rig.whole.length * share);
      failures.push(await rig.stage.talk(rig.clientFor(relay.port)).catch(({ message }) => message));
    }
    await relay.close();
    expect(failures.filter((failure) => !failure || SLIP.test(failure))).toEqual([]);
    await rig.expectWhole();
  });

  test('a flood past the connection cap does not disturb a client that is already in', async () => {
    const rig = await open(protocol, scene, { params: { max_connections: 8 } });
    const resident = await rig.stage.open(rig.clientFor(rig.server.address.port));
    await resident.idle();
    const flood = await Promise.all(times(100, () => rig.join()));
    await until(() => flood.filter(({ socket }) => !socket.destroyed).length === 7);
    await resident.send(scene.example.client.steps[0]);
    expect([resident.failure, resident.closed]).toEqual([undefined, false]);
    expect(rig.server.peers.size).toBeLessThanOrEqual(8);
    for (const { socket } of flood) socket.destroy();
    await resident.close();
    await rig.expectWhole();
  });
}

function overDatagrams(protocol, scene) {
  test('a flood from more sources than the cap locks nobody out', async () => {
    const rig = await open(protocol, scene, { params: { max_connections: 8 } });
    for (let round = 0; round < 10; round++) {
      const burst = times(5, () => scene.requests[0]);
      await Promise.all(times(30, () => sayInDatagrams(rig.server, burst)));
      await rig.servesOthers();
      expect(rig.server.peers.size).toBeLessThanOrEqual(8);
    }
    await rig.expectWhole();
  });

  test('datagrams that are cut short, nested or as large as can be are survived', async () => {
    const rig = await open(protocol, scene);
    // A key exchange is too long to be cut at every byte.
    const step = scene.encrypts ? 97 : 1;
    const cuts = times(Math.min(rig.whole.length, 1400) / step, (at) => rig.whole.subarray(0, at * step));
    const large = ['\xc0', '\xff', ...NESTS].map((filler) => Buffer.alloc(65_000, filler, 'latin1'));
    for (const datagram of [...cuts, ...large, ...large.map((tail) => Buffer.concat([rig.whole, tail]))]) {
      await sayInDatagrams(rig.server, [datagram]);
      await rig.servesOthers();
    }
    await rig.expectWhole();
  });
}

for (const entry of PAIRS.filter(({ local }) => !local)) {
  const scenes = await scenesOf(entry);
  describe(entry.name, () => {
    test('has an example that a rule answers', () => expect(scenes).not.toEqual([]));
    for (const scene of scenes) {
      if (scene.over === 'stream') overAnyStream(entry.name, scene);
      (scene.over === 'datagrams' ? overDatagrams : scene.encrypts ? overCiphers : overStreams)(entry.name, scene);
    }

    const { example } = scenes[0] ?? {};
    const hasFields = Object.keys(example?.client?.steps[0] ?? {}).length > 1;
    test.runIf(hasFields)('deep nesting inside a well-framed request is survived', async () => {
      const rig = await open(entry.name, scenes[0]);
      const [, client] = exampleActions(entry.name, example, rig.server.address.port);
      const { type, ...fields } = client.steps[0];
      const [name, text] = Object.entries(fields).sort(([, a], [, b]) => String(b).length - String(a).length)[0];
      const nested = `${String(text).replace(/(?<= ).*/s, '')}${'('.repeat(10_000)}1${')'.repeat(10_000)}`;
      const steps = [{ type, ...fields, [name]: Array.isArray(text) ? [nested] : nested }];
      const startup_params = { ...client.startup_params, reply_timeout_secs: 'data' in fields ? 0.2 : 30 };
      const talked = rig.stage.talk({ ...client, steps, startup_params }).catch((error) => {
        // The protocol cannot carry such a value, and its client says so.
        if (!(error instanceof FieldError)) throw error;
      });
      await rig.servesOthers();
      expect((await talked) ?? '').not.toMatch(SLIP);
      await rig.expectWhole();
    });
  });
}
