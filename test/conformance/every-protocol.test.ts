// What every protocol with both roles must do. Its examples drive this, so a new protocol needs nothing added here.

import { describe, expect, test } from 'vitest';
import { PAIRS } from '../../scripts/pairs.ts';
import { checked } from '../../src/kit/vocabulary.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { loadClient, loadServer } from '../../src/protocols/registry.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { datagrams } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { accepts, garbage, openStream, placed, speaksTls, splittingRelay } from './addresses.ts';

for (const entry of PAIRS.filter(({ server, client }) => server && client)) {
  const about = (await entry.about()).default;
  const definition = await loadServer(entry);
  const clientDefinition = await loadClient(entry);
  const fixed = about.examples.filter(({ server }) => server.event_handlers);
  const invented = about.examples.filter(({ server }) => !server.event_handlers);
  const [first] = fixed;
  const secure = speaksTls(definition);
  const [main, mainSpec] = Object.entries(definition.events).find(([, spec]) => spec.kind === 'request');
  const isSilent = ({ type }) => about.neverReplies && mainSpec.answers[type].effect;
  const goodActions = fixed
    .flatMap(({ server }) => server.event_handlers)
    .find(({ event_pattern, handler }) => event_pattern === main && handler.actions && !handler.actions.some(isSilent))
    .handler.actions;

  async function open(written, { change = {}, params = {}, ...options } = {}) {
    const example = placed(written, scratch());
    const rig = testEngine(options);
    const [server] = exampleActions(entry.name, example, 0);
    const served = await rig.serve({ ...server, startup_params: { ...server.startup_params, ...params }, ...change });
    const [, client] = exampleActions(entry.name, example, served.port);
    const talk = async (fields = {}) => {
      const opened = await rig.connect({ ...client, ...fields });
      return { failure: opened.failure?.message };
    };
    // A protocol may have to ask something else first, as one does that looks a file up before it reads.
    const asked = () =>
      rig.journal.filter(({ role, event }) => role === 'server' && definition.events[event].kind === 'request');
    const requests = () => asked().filter(({ event, answered_by }) => event === main || answered_by !== 'store');
    const reopen = () => rig.serve({ ...server, port: served.port });
    return { ...rig, ...served, address: served.server.address, client, talk, asked, requests, reopen };
  }

  async function expectWorks(rig, example, fields) {
    const before = rig.requests().length;
    expect(await rig.talk(fields)).toEqual({ failure: undefined });
    await until(() => rig.printed().includes(example.prints));
    // A client that waits for no reply prints whatever the server does.
    if (about.neverReplies)
      await until(() =>
        rig
          .requests()
          .slice(before)
          .some(({ answered_by }) => answered_by === 'rule'),
      );
  }

  /** Has the example's client talk to a server that cannot answer, and gives the decisions. */
  async function expectRefusal(rig, secret) {
    const concluded = () => rig.requests().filter(({ decision }) => decision !== 'cancelled');
    // A refusal may be silence, so the client soon gives up. On a busy machine that can be before the server has failed.
    for (let reply_timeout_secs = 0.5; concluded().length === 0; reply_timeout_secs *= 2) {
      const [before, failures] = [rig.requests().length, rig.engine.failures.length];
      await rig.apply({ ...rig.client, startup_params: { ...rig.client.startup_params, reply_timeout_secs } });
      await Promise.all(rig.engine.clients.map((client) => client.idle()));
      const isAsking = () => [...rig.server.peers.values()].some(({ waiting }) => waiting);
      // It can even be during a handshake, and then no request comes.
      const hasLeft = () => rig.engine.failures.length > failures && rig.server.peers.size === 0;
      await until(() => (rig.requests().length > before || hasLeft()) && !isAsking());
    }
    const heard = JSON.stringify(rig.journal.filter(({ role }) => role === 'client').map(({ data }) => data));
    expect(heard + rig.printed()).not.toMatch(secret);
    expect(concluded()[0].error).toMatch(secret);
    return [...new Set(concluded().map(({ decision }) => decision))];
  }

  describe(entry.name, () => {
    test.for(fixed)('runs the example: $server.sentence', async (example) => {
      const rig = await open(example);
      await expectWorks(rig, example);
      for (const { data, event, role } of rig.journal) {
        const spec = (role === 'server' ? definition : clientDefinition).events[event];
        expect(checked(spec.fields).safeParse(data).error).toBeUndefined();
      }
    });

    test.for(invented)('lets the model answer the example: $server.sentence', async (example) => {
      const ollama = await fakeOllama(() => ({ actions: goodActions }));
      const rig = await open(example, { ollama });
      expect(await rig.talk()).toEqual({ failure: undefined });
      await until(() => rig.requests().length > 0 && rig.printed());
      expect(rig.requests()[0]).toMatchObject({ decision: 'answered', answered_by: 'model' });
      expect(ollama.requests.at(-1).prompt).toContain(example.server.sentence);
    });

    // A protocol that is plain bytes has no messages to put together, so it is held to its first example alone.
    const plain = 'data' in mainSpec.fields;
    test.for(plain ? [first] : fixed)('takes input split at every byte: $server.sentence', async (example) => {
      const rig = await open(example);
      const hasDatagrams = definition.listeners.some(({ isDatagram, isQuic }) => isDatagram || isQuic);
      await expectWorks(rig, example, { remote_addr: await splittingRelay(rig.address, hasDatagrams) });
    });

    if (!entry.local) {
      test('works over IPv6', async () => {
        const rig = await open(first, { change: { host: '::1' } });
        await expectWorks(rig, first, { remote_addr: `[::1]:${rig.port}` });
      });
    }

    test('survives garbage', async () => {
      const rig = await open(first);
      const [stream, udp] = [await accepts(rig.address), !entry.local && (await datagrams(rig.port))];
      for (let seed = 0; seed < 40; seed++) {
        const bytes = garbage(seed, 1 + ((seed * seed * 7) % 1400));
        if (udp) await udp.send(bytes);
        if (!stream) continue;
        // Half of it goes in place of a TLS handshake, and half after one.
        const peer = await openStream(rig.address, secure && seed % 2 === 0);
        peer.socket.end(bytes);
        await peer.ended();
      }
      await expectWorks(rig, first);
      expect(rig.lines.filter((line) => line.includes('the connection failed'))).toEqual([]);
    });

    test('keeps no more of an oversize input than its limits allow', async () => {
      const rig = await open(first, { change: { event_handlers: [] } });
      if (await accepts(rig.address)) {
        const peer = await openStream(rig.address, secure);
        peer.socket.end(Buffer.alloc(24 * 1024 * 1024, 'A'));
        await peer.ended();
      } else {
        await (await datagrams(rig.port)).send(Buffer.alloc(9000, 'A'));
        await until(() => rig.requests().length > 0 || rig.server.malformed > 0);
      }
      for (const line of rig.journal) expect(JSON.stringify(line).length).toBeLessThan(1024 * 1024);
      const before = rig.asked().length;
      await rig.apply(rig.client);
      await until(() => rig.asked().length > before);
    });

    test('forgets a silent peer', async () => {
      const rig = await open(first, { params: { first_byte_timeout_secs: 0.2, idle_timeout_secs: 0.2 } });
      if (await accepts(rig.address)) {
        await (await openStream(rig.address)).ended();
      } else {
        await (await datagrams(rig.port)).send('x');
        await until(() => rig.server.traffic.bytesRead === 1);
      }
      await until(() => rig.server.peers.size === 0);
      expect(rig.server.closed).toBe(false);
    });

    test('holds no more peers than its cap', async () => {
      // A server that answers at once and hangs up is made to keep its peers.
      const change = about.readsNothing ? { faults: [{ delay_ms: 600_000 }] } : {};
      const rig = await open(first, { params: { max_connections: 2 }, change });
      if (await accepts(rig.address)) {
        await Promise.all([1, 2, 3, 4].map(() => openStream(rig.address)));
        await until(() => rig.lines.some((line) => line.includes('max_connections')));
      } else {
        for (let count = 0; count < 4; count++) await (await datagrams(rig.port)).send('x');
        await until(() => rig.server.traffic.bytesRead === 4);
      }
      expect(rig.server.peers.size).toBeLessThanOrEqual(2);
    });

    test('refuses, and tells the peer nothing more, when the model is dead', async () => {
      const rig = await open(invented[0], { ollama: { url: 'http://127.0.0.1:2' } });
      expect(await expectRefusal(rig, /Ollama/)).toEqual(['unavailable']);
    });

    test('refuses when the model keeps giving an invalid action', async () => {
      const ollama = await fakeOllama(() => ({ actions: [{ type: 'open_server', protocol: 'http' }] }));
      const rig = await open(invented[0], { ollama });
      expect(await expectRefusal(rig, /open_server/)).toEqual(['bad_action']);
      expect(rig.engine.servers).toHaveLength(1);
    });

    test('refuses when a script gives an invalid action', async () => {
      const handler = { type: 'script', code: 'console.log(JSON.stringify([{ type: "no_such_action" }]))' };
      const rig = await open(invented[0], {
        change: { instruction: '', event_handlers: [{ event_pattern: main, handler }] },
      });
      expect(await expectRefusal(rig, /no_such_action/)).toEqual(['bad_action']);
    });

    test('stops cleanly: it cancels open questions, closes its peers and frees its address', async () => {
      const ollama = await fakeOllama(() => new Promise(() => {}));
      const rig = await open(invented[0], { ollama });
      await rig.apply(rig.client);
      await until(() => ollama.requests.length > 0);
      const idle = (await accepts(rig.address)) && (await openStream(rig.address, secure));
      await rig.apply({ type: 'close_server', server_id: rig.id });
      if (idle) await idle.ended();
      expect(rig.journal.map(({ decision }) => decision)).toContain('cancelled');
      expect(rig.server.peers.size).toBe(0);
      expect((await rig.reopen()).server.address).toEqual(rig.address);
    });
  });
}
