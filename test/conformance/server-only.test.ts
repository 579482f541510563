// What every protocol with no client must do. The command runs it, since its peer may be the command's own stdin.

import { closeSync, constants, openSync, readSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PAIRS } from '../../scripts/pairs.ts';
import { checked } from '../../src/kit/vocabulary.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { loadServer } from '../../src/protocols/registry.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { garbage, placed } from './addresses.ts';

function unlessBlocked(transfer) {
  try {
    return transfer();
  } catch (error) {
    if (error.code !== 'EAGAIN') throw error;
    return 0;
  }
}

/** A peer that writes one file and reads another, or the same one. */
function filePeer(inputPath, outputPath) {
  const [input, output] = [inputPath, outputPath].map((path) =>
    openSync(path, constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK),
  );
  onTestFinished(() => [input, output].forEach(closeSync));
  const chunks = [];
  const received = () => {
    for (let count = 1; count > 0; ) {
      const buffer = Buffer.alloc(65_536);
      count = unlessBlocked(() => readSync(output, buffer));
      if (count > 0) chunks.push(Buffer.from(buffer.subarray(0, count)));
    }
    return Buffer.concat(chunks);
  };
  const send = (bytes) => {
    let rest = Buffer.from(bytes);
    return until(() => {
      received();
      rest = rest.subarray(unlessBlocked(() => writeSync(input, rest)));
      return rest.length === 0;
    });
  };
  return { send, received, end() {} };
}

function stdioPeer({ child, stdout }) {
  const chunks = [];
  // A greeting may have come already.
  chunks.push(Buffer.from(stdout()));
  child.stdout.on('data', (chunk) => chunks.push(chunk));
  return {
    send: (bytes) => new Promise((resolve) => child.stdin.write(bytes, resolve)),
    received: () => Buffer.concat(chunks),
    end: () => child.stdin.end(),
  };
}

/** The peer for this kind of address. A FIFO runs one way, so its replies come by the example's other path. */
function peerFor(entry, running, params) {
  if (entry.local === true) return stdioPeer(running);
  const path = params[entry.local];
  if (path && statSync(path).isCharacterDevice()) return filePeer(path, path);
  const [, other] = Object.entries(params).find(([name]) => name.endsWith('_path') && name !== entry.local) ?? [];
  if (other && statSync(path).isFIFO()) return filePeer(path, other);
  throw new Error(`${entry.name} has no client, and this suite has no peer for its kind of address. Add one.`);
}

for (const entry of PAIRS.filter(({ server, client }) => !(server && client))) {
  const { examples } = (await entry.about()).default;
  const definition = await loadServer(entry);
  const fixed = examples.filter(({ server }) => server.event_handlers);
  const invented = examples.filter(({ server }) => !server.event_handlers);
  const [first] = fixed;
  const [main] = Object.entries(definition.events).find(([, spec]) => spec.kind === 'request');
  const goodActions = fixed
    .flatMap(({ server }) => server.event_handlers)
    .find(({ event_pattern, match, handler }) => event_pattern === main && match && handler.actions).handler.actions;

  async function open(example, { ollama, change } = {}) {
    const [server] = exampleActions(entry.name, placed(example, scratch()), 0);
    const folder = scratch({ 'server.json': JSON.stringify({ actions: [{ ...server, ...change }] }) });
    const model = ollama ? ['--ollama-url', ollama.url] : ['--no-model'];
    const running = await startNetget([...model, '--load', join(folder, 'server.json')]);
    const peer = peerFor(entry, running, server.startup_params);
    const hears = (text) => until(() => peer.received().includes(text));
    const requests = () => running.journal().filter(({ event }) => event === main);
    return { ...running, ...peer, hears, requests };
  }

  /** Sends input twice to a server that cannot answer, and gives the decisions. */
  async function expectRefusal(rig, secret) {
    for (const count of [1, 2]) {
      await rig.send(invented[0].input);
      await until(() => rig.requests().length >= count);
    }
    expect(rig.requests()[0].error).toMatch(secret);
    expect(rig.received().toString()).toBe('');
    return [...new Set(rig.requests().map(({ decision }) => decision))];
  }

  describe(entry.name, () => {
    test.for(fixed)('runs the example: $server.sentence', async (example) => {
      const rig = await open(example);
      await rig.send(example.input);
      rig.end();
      await rig.hears(example.prints);
      expect(rig.received().toString()).toBe(example.prints);
      await until(() => rig.requests().length > 0);
      for (const { data, event } of rig.journal()) {
        expect(checked(definition.events[event].fields).safeParse(data).error).toBeUndefined();
      }
    });

    test.for(invented)('lets the model answer the example: $server.sentence', async (example) => {
      const ollama = await fakeOllama(() => ({ actions: goodActions }));
      const rig = await open(example, { ollama });
      await rig.send(example.input);
      await until(() => rig.requests().length > 0 && rig.received().length > 0);
      expect(rig.requests()[0]).toMatchObject({ decision: 'answered', answered_by: 'model' });
      expect(ollama.requests.at(-1).prompt).toContain(example.server.sentence);
    });

    test('takes input split at every byte', async () => {
      const rig = await open(first);
      for (const [index, byte] of Buffer.from(first.input).entries()) {
        await rig.send(Buffer.of(byte));
        await until(() => rig.requests().length > index);
      }
      await rig.hears(first.prints);
    });

    test('survives a flood of garbage, in events of a bounded size', async () => {
      const rig = await open(first);
      await rig.send(garbage(1, 512 * 1024));
      await rig.send(first.input);
      await rig.hears(first.prints);
      for (const line of rig.journal()) expect(JSON.stringify(line).length).toBeLessThan(1024 * 1024);
      expect(rig.stderr()).not.toContain('the connection failed');
    });

    test('sends nothing, and keeps serving, when the model is dead', async () => {
      const rig = await open(invented[0], { ollama: { url: 'http://127.0.0.1:2' } });
      expect(await expectRefusal(rig, /Ollama/)).toEqual(['unavailable']);
    });

    test('sends nothing when the model keeps giving an invalid action', async () => {
      const ollama = await fakeOllama(() => ({ actions: [{ type: 'open_server', protocol: 'http' }] }));
      expect(await expectRefusal(await open(invented[0], { ollama }), /open_server/)).toEqual(['bad_action']);
    });

    test('sends nothing when a script gives an invalid action', async () => {
      const handler = { type: 'script', code: 'console.log(JSON.stringify([{ type: "no_such_action" }]))' };
      const change = { instruction: '', event_handlers: [{ event_pattern: main, handler }] };
      expect(await expectRefusal(await open(invented[0], { change }), /no_such_action/)).toEqual(['bad_action']);
    });

    test('stops cleanly while its peer is still there, and cancels the open question', async () => {
      const ollama = await fakeOllama(() => new Promise(() => {}));
      const rig = await open(invented[0], { ollama });
      await rig.send(invented[0].input);
      await until(() => ollama.requests.length > 0);
      rig.child.kill('SIGTERM');
      expect((await rig.exited).status).toBe(0);
      expect(rig.requests().map(({ decision }) => decision)).toEqual(['cancelled']);
    });
  });
}
