// What every protocol must do. It is driven by each protocol's examples, so a new protocol needs nothing added here.
import { createHash } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from '../../src/kit/parse.ts';
import { checked } from '../../src/kit/vocabulary.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { loadClient, loadServer, PROTOCOLS } from '../../src/protocols/registry.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { datagrams, dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

/** The same bytes on every run. */
const garbage = (seed, length) => createHash('shake256', { outputLength: length }).update(String(seed)).digest();

function accepts(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1');
    socket.on('error', () => resolve(false)).on('connect', () => resolve(Boolean(socket.destroy())));
  });
}

/** Stands between a client and `port`. It passes datagrams whole, and streams a byte at a time. */
async function splittingRelay(port) {
  const sockets = [];
  const trickle = async (from, to) => {
    for await (const chunk of from.iterator({ destroyOnReturn: false })) {
      for (const byte of chunk) {
        to.write(Buffer.of(byte));
        await nextTurn();
        await nextTurn();
      }
    }
    to.end();
  };
  const tcp = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const server = connect({ port, host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
    sockets.push(client, server);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ])
      trickle(
        from.on('error', () => {}),
        to,
      ).catch(() => to.destroy());
  });
  // Another loopback address lets the relay use the server's own port number, for TCP and UDP alike.
  const host = '::1';
  const udp = createSocket('udp6');
  const onward = createSocket('udp4');
  let source = { port: 0, address: '' };
  udp.on('message', (message, from) => {
    source = from;
    onward.send(message, port, '127.0.0.1');
  });
  onward.on('message', (message) => udp.send(message, source.port, source.address));
  await Promise.all([once(tcp.listen(port, host), 'listening'), once(udp.bind(port, host), 'listening')]);
  onTestFinished(() => {
    for (const closable of [tcp, udp, onward]) closable.close();
    for (const socket of sockets) socket.destroy();
  });
  return `[${host}]:${port}`;
}

for (const entry of PROTOCOLS.filter(({ server, client }) => server && client)) {
  const about = (await entry.about()).default;
  const definition = await loadServer(entry);
  const clientDefinition = await loadClient(entry);
  const fixed = about.examples.filter(({ server }) => server.event_handlers);
  const invented = about.examples.filter(({ server }) => !server.event_handlers);
  const [first] = fixed;
  const [main] = Object.entries(definition.events).find(([, spec]) => spec.kind === 'request');
  const goodActions = fixed
    .flatMap(({ server }) => server.event_handlers)
    .find(({ event_pattern, handler }) => event_pattern === main && handler.actions).handler.actions;

  async function open(example, { change = {}, params = {}, ...options } = {}) {
    const rig = testEngine(options);
    const [server] = exampleActions(entry.name, example, 0);
    const served = await rig.serve({ ...server, startup_params: { ...server.startup_params, ...params }, ...change });
    const [, client] = exampleActions(entry.name, example, served.port);
    const talk = async (fields = {}) => {
      const opened = await rig.connect({ ...client, ...fields });
      return { failure: opened.failure?.message };
    };
    const requests = () => rig.journal.filter(({ role, event }) => role === 'server' && event === main);
    return { ...rig, ...served, client, talk, requests };
  }

  async function expectWorks(rig, example, fields) {
    expect(await rig.talk(fields)).toEqual({ failure: undefined });
    await until(() => rig.printed().includes(example.prints));
  }

  /** Has the example's client talk to a server that cannot answer, and gives the decisions. */
  async function expectRefusal(rig, secret) {
    await rig.apply({ ...rig.client, startup_params: { ...rig.client.startup_params, reply_timeout_secs: 0.5 } });
    await until(() => rig.requests().length > 0);
    await Promise.all(rig.engine.clients.map((client) => client.idle()));
    const heard = JSON.stringify(rig.journal.filter(({ role }) => role === 'client').map(({ data }) => data));
    expect(heard + rig.printed()).not.toMatch(secret);
    expect(rig.requests()[0].error).toMatch(secret);
    return [...new Set(rig.requests().map(({ decision }) => decision))];
  }

  describe(entry.name, () => {
    test('has an example with handlers and one for the model', () => {
      expect([fixed.length > 0, invented.length > 0, fixed.every(({ prints }) => prints)]).toEqual([true, true, true]);
    });

    test('declares sample events that fit their own fields', () => {
      for (const spec of [...Object.values(definition.events), ...Object.values(clientDefinition.events)]) {
        expect(parse(checked(spec.fields), spec.example)).toEqual(spec.example);
      }
    });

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
    test.for(entry.generic ? [first] : fixed)('takes input split at every byte: $server.sentence', async (example) => {
      const rig = await open(example);
      await expectWorks(rig, example, { remote_addr: await splittingRelay(rig.port) });
    });

    test('works over IPv6', async () => {
      const rig = await open(first, { change: { host: '::1' } });
      await expectWorks(rig, first, { remote_addr: `[::1]:${rig.port}` });
    });

    test('survives garbage', async () => {
      const rig = await open(first);
      const [stream, udp] = [await accepts(rig.port), await datagrams(rig.port)];
      for (let seed = 0; seed < 40; seed++) {
        const bytes = garbage(seed, 1 + ((seed * seed * 7) % 1400));
        await udp.send(bytes);
        if (!stream) continue;
        const peer = await dial(rig.port);
        peer.socket.end(bytes);
        await peer.ended();
      }
      await expectWorks(rig, first);
      expect(rig.lines.filter((line) => line.includes('the connection failed'))).toEqual([]);
    });

    test('keeps no more of an oversize input than its limits allow', async () => {
      const rig = await open(first, { change: { event_handlers: [] } });
      if (await accepts(rig.port)) {
        const peer = await dial(rig.port);
        peer.socket.end(Buffer.alloc(24 * 1024 * 1024, 'A'));
        await peer.ended();
      } else {
        await (await datagrams(rig.port)).send(Buffer.alloc(9000, 'A'));
        await until(() => rig.requests().length > 0);
      }
      for (const line of rig.journal) expect(JSON.stringify(line).length).toBeLessThan(1024 * 1024);
      const before = rig.requests().length;
      await rig.apply(rig.client);
      await until(() => rig.requests().length > before);
    });

    test('forgets a silent peer', async () => {
      const rig = await open(first, { params: { first_byte_timeout_secs: 0.2, idle_timeout_secs: 0.2 } });
      if (await accepts(rig.port)) {
        await (await dial(rig.port)).ended();
      } else {
        await (await datagrams(rig.port)).send('x');
        await until(() => rig.requests().length > 0);
      }
      await until(() => rig.server.peers.size === 0);
      expect(rig.server.closed).toBe(false);
    });

    test('holds no more peers than its cap', async () => {
      const rig = await open(first, { params: { max_connections: 2 } });
      if (await accepts(rig.port)) {
        await Promise.all([1, 2, 3, 4].map(() => dial(rig.port)));
        await until(() => rig.lines.some((line) => line.includes('max_connections')));
      } else {
        for (let count = 0; count < 4; count++) await (await datagrams(rig.port)).send('x');
        await until(() => rig.requests().length === 4);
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

    test('stops cleanly: it cancels open questions, closes its peers and frees its port', async () => {
      const ollama = await fakeOllama(() => new Promise(() => {}));
      const rig = await open(invented[0], { ollama });
      await rig.apply(rig.client);
      await until(() => ollama.requests.length > 0);
      const idle = (await accepts(rig.port)) && (await dial(rig.port));
      await rig.apply({ type: 'close_server', server_id: rig.id });
      if (idle) await idle.ended();
      expect(rig.journal.map(({ decision }) => decision)).toContain('cancelled');
      expect(rig.server.peers.size).toBe(0);
      expect((await rig.serve({ protocol: entry.name, port: rig.port })).port).toBe(rig.port);
    });
  });
}
