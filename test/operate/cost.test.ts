import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Rates } from '../../src/base/rate.ts';
import { Allowance } from '../../src/model/allowance.ts';
import { CallQueue } from '../../src/model/queue.ts';
import { networkOf } from '../../src/transport/address.ts';
import { serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const page = (body) => ({ actions: [{ type: 'send_http_response', status: 200, body }] });
const SITE = { protocol: 'http', instruction: 'a site' };

function get(port, path, options) {
  return new Promise((resolve, reject) => {
    const asked = request({ host: '127.0.0.1', port, path, agent: false, ...options }, async (response) =>
      resolve(`${response.statusCode} ${await text(response)}`.trim()),
    );
    asked.on('error', reject).end();
  });
}

/** A model that answers with the number of its call, once it is released. */
async function heldModel(answer = page) {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const ollama = await fakeOllama(async () => {
    const number = ollama.requests.length;
    await released;
    return answer(`call ${number}`);
  });
  return { ollama, release };
}

/** Every peer's question has reached the model's door. */
async function waiting(rig, count) {
  await until(
    () =>
      [...rig.server.peers.values()].filter((peer) => peer.waiting).length === count && rig.model.status.running > 0,
  );
  await new Promise(setImmediate);
}

test('identical questions that are open at once share a call, and later ones do not', async () => {
  const { ollama, release } = await heldModel();
  const rig = await serve(SITE, { ollama });
  const first = get(rig.port, '/a');
  await until(() => ollama.requests.length === 1);
  const replies = Promise.all([first, get(rig.port, '/a'), get(rig.port, '/b'), get(rig.port, '/a')]);
  await waiting(rig, 4);
  release();
  expect(await replies).toEqual(['200 call 1', '200 call 1', '200 call 2', '200 call 1']);
  expect(rig.journal.map(({ tokens }) => tokens.prompt).sort()).toEqual([0, 0, 100, 100]);
  expect(await get(rig.port, '/a')).toBe('200 call 3');
});

test('a shared call outlives the peer that started it', async () => {
  const { ollama, release } = await heldModel();
  const rig = await serve(SITE, { ollama });
  const peers = [await dial(rig.port), await dial(rig.port)];
  for (const [at, { socket }] of peers.entries()) {
    socket.write('GET / HTTP/1.1\r\n\r\n');
    await waiting(rig, at + 1);
  }
  peers[0].socket.resetAndDestroy();
  await until(() => rig.journal[0]?.decision === 'cancelled');
  release();
  await peers[1].hears('call 1');
});

test('a protocol with state shares nothing', async () => {
  const { ollama, release } = await heldModel((data) => ({ actions: [{ type: 'send_tcp_data', data }] }));
  const rig = await serve({ protocol: 'tcp', instruction: 'echo' }, { ollama });
  const peers = [await dial(rig.port), await dial(rig.port)];
  for (const { socket } of peers) socket.write('same');
  await waiting(rig, 2);
  release();
  expect((await Promise.all(peers.map((peer) => peer.hears('call')))).sort()).toEqual(['call 1', 'call 2']);
});

test('an answer can be kept for a time', async () => {
  const ollama = await fakeOllama(() => page(`call ${ollama.requests.length}`));
  const { port } = await serve(SITE, { ollama, limits: { cacheSecs: 600 } });
  expect([await get(port, '/a'), await get(port, '/b'), await get(port, '/a')]).toEqual([
    '200 call 1',
    '200 call 2',
    '200 call 1',
  ]);
  const brief = await serve(SITE, { ollama, limits: { cacheSecs: 0.05 } });
  expect(await get(brief.port, '/a')).toBe('200 call 3');
  await until(async () => (await get(brief.port, '/a')) === '200 call 4');
});

test('past its rate a peer is refused, and others are served until the total is spent', async () => {
  const ollama = await fakeOllama([page('ok')]);
  const rig = await serve(
    { ...SITE, startup_params: { proxy_protocol: true } },
    { ollama, limits: { peerRate: 1, tokenTotal: 240 } },
  );
  const statusFor = async (source) => {
    const peer = await dial(rig.port);
    peer.socket.write(`PROXY TCP6 ${source} ::1 1 2\r\nGET / HTTP/1.0\r\n\r\n`);
    return (await peer.ended()).slice(9, 12);
  };
  const statuses = [];
  for (const source of ['2001:db8::1', '2001:db8::2', '2001:db8:1::1', '2001:db8:2::1'])
    statuses.push(await statusFor(source));
  expect(statuses).toEqual(['200', '503', '200', '503']);
  expect(
    rig.journal.filter(({ decision }) => decision === 'over_budget').map(({ error }) => /--[\w-]+/.exec(error)[0]),
  ).toEqual(['--llm-peer-rate', '--llm-token-total']);
});

test('the default rate spares loopback', () => {
  const allowance = new Allowance({ tokenLimit: 0, tokenWindowSecs: 60 });
  const burst = (host) => () => Array.from({ length: 500 }, () => allowance.chargePeer(networkOf(host, 32, 64)));
  for (const host of ['127.0.0.1', '::1']) expect(burst(host)).not.toThrow();
  expect(burst('192.0.2.1')).toThrow(/60 calls a minute/);
});

test('callers take turns, and the greediest gives way in a full queue', async () => {
  const queue = new CallQueue({ maxConcurrent: 1, maxQueued: 4, queueTimeoutSecs: 0 });
  const order = [];
  const calls = ['a1', 'a2', 'a3', 'a4', 'a5', 'a6', 'b1'].map((name) =>
    queue.run(new AbortController().signal, async () => order.push(name), name[0]).catch(() => name),
  );
  expect((await Promise.all(calls)).filter((result) => typeof result === 'string')).toEqual(['a5', 'a6']);
  expect([order, queue.load]).toEqual([['a1', 'a2', 'b1', 'a3', 'a4'], { running: 0, queued: 0 }]);
});

test('a rate refills, and a large taking is paid for', () => {
  let now = 0;
  const rates = new Rates(10, 2, () => now);
  expect([1, 1, 1].map((units) => rates.allows('a', units))).toEqual([true, true, false]);
  now = 100;
  expect([rates.allows('a', 10), rates.allows('a')]).toEqual([true, false]);
  now = 1000;
  expect(rates.allows('a')).toBe(false);
  now = 1100;
  expect(rates.allows('a')).toBe(true);
  expect([networkOf('192.0.2.9', 24, 56), networkOf('2001:db8:0:1ff::9', 24, 56)]).toEqual([
    '192.0.2',
    '2001:0db8:0000:01::/56',
  ]);
});
