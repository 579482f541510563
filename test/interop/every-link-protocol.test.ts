// What every protocol that needs an interface must do. Its examples drive this, so a new one needs nothing added here.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Dice } from '../../scripts/fuzz/dice.ts';
import { mutate } from '../../scripts/fuzz/mutate.ts';
import { checked } from '../../src/kit/vocabulary.ts';
import { EXAMPLE_INTERFACE, exampleActions } from '../../src/manual/protocol-page.ts';
import { loadClient, loadServer, PROTOCOLS } from '../../src/protocols/registry.ts';
import { openFrames } from '../../src/transport/raw.ts';
import { decode } from '../../src/wire/layout.ts';
import { ETHER_TYPES, ipv4Packet } from '../../src/wire/packets.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab } from './lab.ts';

const SPOILT_FRAMES = 400;
/** Silence is no condition to wait on. A reply would take a small part of this. */
const REPLY_MS = 300;
const ignore = () => {};

/** Hears all that reaches the host that it is opened on, less the kernels' own IPv6 and IGMP. */
async function wiretap() {
  const frames = [];
  const isNoise = ({ etherType, payload }) =>
    etherType === ETHER_TYPES.ipv6 || (etherType === ETHER_TYPES.ipv4 && payload[9] === 2);
  const listener = { receive: (frame) => isNoise(frame) || frames.push(frame), trouble: ignore, gone: ignore };
  const socket = await openFrames({ interface: EXAMPLE_INTERFACE }, { types: ['all'], isPromiscuous: true }, listener);
  onTestFinished(() => socket.stop());
  return { frames, send: socket.send };
}

/** The kernel drops a bad IP header, so there only what the header carries is spoilt. */
function spoil(frame, dice) {
  const spoilt = (bytes) => mutate(bytes, [bytes], dice).subarray(0, 1400);
  if (frame.etherType === ETHER_TYPES.ipv4 && dice.below(4)) {
    const packet = decode(ipv4Packet, frame.payload);
    return { ...frame, payload: ipv4Packet.build({ ...packet, payload: spoilt(packet.payload) }) };
  }
  return { ...frame, payload: spoilt(frame.payload), etherType: frame.etherType > 1500 ? frame.etherType : undefined };
}

for (const entry of PROTOCOLS.filter(({ onInterface }) => onInterface === 'only')) {
  const { examples } = (await entry.about()).default;
  const definitions = { server: await loadServer(entry), client: await loadClient(entry) };
  const fixed = examples.filter(({ server }) => server.event_handlers);
  const invented = examples.find(({ server }) => !server.event_handlers);
  const [main] = Object.entries(definitions.server.events).find(([, spec]) => spec.kind === 'request');
  const goodActions = fixed
    .flatMap(({ server }) => server.event_handlers)
    .find(({ event_pattern, handler }) => event_pattern === main && handler.actions).handler.actions;

  async function open(example, optionsOf = () => ({})) {
    const { far } = await lab({ near: { name: EXAMPLE_INTERFACE }, far: { name: EXAMPLE_INTERFACE } });
    const options = await optionsOf();
    const rig = testEngine(options);
    const [server, client] = exampleActions(entry.name, example, 0);
    // A client that only listens must be there when the server first speaks.
    const begin = async (change = {}) => {
      const isFirst = client.steps.every(({ type }) => definitions.client.actions[type].listens);
      const connect = () => far.inside(() => rig.apply(client));
      if (isFirst) await connect();
      const served = await rig.serve({ ...server, ...change });
      if (!isFirst) await connect();
      return served;
    };
    const requests = () => rig.journal.filter(({ role, event }) => role === 'server' && event === main);
    const bugs = () => rig.lines.filter((line) => line.includes('the connection failed'));
    return { ...rig, ...options, far, client, begin, requests, bugs };
  }

  describe(entry.name, () => {
    test.for(fixed)('runs the example, and tshark reads it cleanly: $server.sentence', async (example) => {
      const rig = await open(example, () => ({ capture: scratch() }));
      await rig.begin();
      await until(() => rig.printed().includes(example.prints));
      expect(rig.engine.failures).toEqual([]);
      await rig.engine.close();
      for (const { data, event, role } of rig.journal)
        expect(checked(definitions[role].events[event].fields).safeParse(data).error).toBeUndefined();
      expect(rig.bugs()).toEqual([]);
      if (example === fixed[0]) await dissect(rig.capture, 'not ipv6');
    });

    test('lets the model answer', async () => {
      const asksMain = ({ messages }) => messages.at(-1).content.includes(main);
      const answer = (request) => ({ actions: asksMain(request) ? goodActions : [] });
      const rig = await open(invented, async () => ({ ollama: await fakeOllama(answer) }));
      await rig.begin();
      await until(() => rig.requests().length > 0);
      expect(rig.requests()[0]).toMatchObject({ decision: 'answered', answered_by: 'model' });
      expect(rig.ollama.requests.at(-1).prompt).toContain(invented.server.sentence);
    });

    test('stays silent when its handler fails', async () => {
      const rig = await open(fixed[0]);
      const handler = { type: 'script', code: 'throw new Error("broken")' };
      const broken = fixed[0].server.event_handlers.map((rule) => ({ ...rule, handler }));
      await rig.begin({ event_handlers: [...broken, { event_pattern: '*', handler }] });
      await until(() => rig.requests().length > 0);
      await Promise.race([sleep(REPLY_MS), ...rig.engine.clients.map((client) => client.idle())]);
      expect(rig.requests()[0]).toMatchObject({ decision: expect.stringMatching(/unavailable|bad_action/) });
      expect(rig.printed()).not.toContain(fixed[0].prints);
    });

    test('survives spoilt packets in both roles, and leaves nothing open', async () => {
      const rig = await open(fixed[0]);
      const [nearTap, farTap] = [await wiretap(), await rig.far.inside(wiretap)];
      const { server } = await rig.begin();
      await until(() => rig.printed().includes(fixed[0].prints));
      await rig.far.inside(() => rig.apply({ ...rig.client, steps: [], listen: true }));
      const [fromFar, fromNear] = [[...nearTap.frames], [...farTap.frames]];
      // Where only the server speaks, it is sent its own words, as another station's.
      const toServer = fromFar.length > 0 ? fromFar : fromNear.map((frame) => ({ ...frame, source: FAR.mac }));
      const dice = new Dice(entry.name);
      for (let count = 0; count < SPOILT_FRAMES; count++) {
        farTap.send(spoil(dice.pick(toServer), dice));
        nearTap.send(spoil(dice.pick(fromNear), dice));
        await new Promise(setImmediate);
      }
      // Any bytes make a frame, so datalink has nothing to count.
      if (!('data' in definitions.server.events[main].fields)) await until(() => server.malformed > 0);
      expect([rig.bugs(), rig.engine.failures, server.closed]).toEqual([[], [], false]);
      await rig.engine.close();
      const sockets = await rig.far.sh('cat /proc/net/packet /proc/net/raw');
      expect(sockets.trim().split('\n')).toHaveLength(3);
    });

    test('never picks an interface itself', async () => {
      const rig = testEngine();
      await expect(rig.apply({ type: 'open_server', protocol: entry.name })).rejects.toThrow(/interface.*is required/);
      await expect(rig.apply({ type: 'open_client', protocol: entry.name, remote_addr: FAR.ip })).rejects.toThrow(
        /interface.*is required/,
      );
    });
  });
}
