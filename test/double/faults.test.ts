import { describe, expect, test } from 'vitest';
import { PAIRS } from '../../scripts/pairs.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { plan } from '../../src/planner/planner.ts';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { datagrams, dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const says = (body, status = 200) => ({ type: 'send_http_response', status, body });
const ECHO = {
  protocol: 'tcp',
  event_handlers: [rule('*', undefined, { type: 'send_tcp_data', data: '{{event.data}}' })],
};
const series = async ({ url }, count, path = '/') => {
  const bodies = [];
  while (bodies.length < count) bodies.push(await (await fetch(url + path)).text());
  return bodies.join('');
};
const counted = (counting, options) =>
  serve(
    {
      protocol: 'http',
      event_handlers: [{ ...rule('*', { path: '/' }, says('x')), ...counting }, rule('*', undefined, says('.'))],
    },
    options,
  );

describe('counts', () => {
  test.for([
    [{ times: 2 }, 'xx......'],
    [{ every: 3 }, '..x..x..'],
    [{ every: 2, times: 2 }, '.x.x....'],
    [{ chance: 0 }, '........'],
  ])('%j', async ([counting, wanted]) => {
    const rig = await counted(counting);
    await series(rig, 1, '/other');
    expect(await series(rig, 8)).toBe(wanted);
  });

  test('a seed repeats a chance', async () => {
    const [a, b, c] = await Promise.all(
      [1, 1, 2].map(async (seed) => series(await counted({ chance: 0.25 }, { seed }), 200)),
    );
    expect([a === b, a === c]).toEqual([true, false]);
    expect(Math.abs(a.replaceAll('.', '').length - 50)).toBeLessThan(20);
  });

  test('an update leaves the count of an unchanged handler as it is', async () => {
    const rig = await counted({ every: 3 });
    await series(rig, 2);
    await rig.apply({ type: 'update_server', server_id: rig.id, initial_memory: 'other' });
    expect(await series(rig, 1)).toBe('x');
  });
});

describe('on a stream', () => {
  async function spoilt(fault) {
    const rig = await serve({ ...ECHO, faults: [{ match: { text: 'first' }, ...fault }] }, { seed: 1 });
    const peer = await dial(rig.port);
    const chunks = [];
    const errors = [];
    peer.socket.on('data', (chunk) => chunks.push(chunk)).on('error', ({ code }) => errors.push(code));
    peer.socket.write('first');
    const requests = () => rig.journal.filter(({ event }) => event === 'tcp_data_received');
    await until(() => requests().length > 0 && !rig.server.peers.values().next().value?.waiting);
    expect(requests()[0].fault).toEqual(fault);
    return { ...peer, rig, chunks, errors, requests };
  }

  test('drop loses one reply', async () => {
    const { socket, hears } = await spoilt({ drop: true });
    socket.write('second');
    expect(await hears('second')).toBe('second');
  });

  test('stall loses them all, and the peer is let go when it leaves', async () => {
    const { socket, ended, requests, rig } = await spoilt({ stall: true });
    socket.write('second');
    await until(() => requests().length === 2);
    socket.end();
    expect(await ended()).toBe('');
    await until(() => rig.server.peers.size === 0);
  });

  test('reset is a reset', async () => {
    const { ended, errors } = await spoilt({ reset: true });
    expect([await ended(), errors]).toEqual(['', ['ECONNRESET']]);
  });

  test.for([
    [0, ''],
    [3, 'fir'],
    [99, 'first'],
  ])('close_after_bytes: %i', async ([close_after_bytes, wanted]) => {
    expect(await (await spoilt({ close_after_bytes })).ended()).toBe(wanted);
  });

  test('one-byte writes keep every byte', async () => {
    const { hears, chunks } = await spoilt({ one_byte_writes: true });
    await hears('first');
    expect(chunks.length).toBeGreaterThan(1);
  });

  test('garbage follows the seed', async () => {
    const peers = [await spoilt({ garbage: true }), await spoilt({ garbage: true })];
    await until(() => peers.every(({ bytes }) => bytes().length === 32));
    expect(peers[0].bytes()).toEqual(peers[1].bytes());
    expect(peers[0].text()).not.toContain('first');
  });
});

test('a delay holds up one reply and no other, and ends with its server', async () => {
  const rig = await serve({
    protocol: 'http',
    faults: [{ match: { path: '/slow' }, delay_ms: 3_000_000, jitter_ms: 5 }],
  });
  const slow = series(rig, 1, '/slow').catch(() => 'cut');
  await until(() => rig.journal.length === 1);
  expect(await Promise.race([slow, series(rig, 1)])).toBe('Not Found\n');
  await rig.server.close();
  expect(await slow).toBe('cut');
});

test('datagrams are dropped and cut, and faults go on and off with no restart', async () => {
  const rig = await serve({
    protocol: 'udp',
    event_handlers: [rule('*', undefined, { type: 'send_udp_response', data: '{{event.data}}' })],
  });
  const peer = await datagrams(rig.port);
  for (const [text, faults] of [
    ['lost', [{ drop: true }]],
    ['short', [{ close_after_bytes: 2 }]],
    ['whole', []],
  ]) {
    await rig.apply({ type: 'update_server', server_id: rig.id, faults });
    await peer.send(text);
    await until(() => rig.journal.at(-1)?.data.data === text && ![...rig.server.peers.values()][0].waiting);
  }
  await until(() => peer.received.length === 2);
  expect(peer.received.map(String)).toEqual(['sh', 'whole']);
  expect(rig.engine.servers).toEqual([rig.server]);
});

// A fault spoils a reply, so a server that sends none has nothing to show.
const replying = [];
for (const entry of PAIRS.filter(({ client, local }) => client && !local))
  if (!(await entry.about()).default.neverReplies) replying.push(entry);

// Each byte waits for a timer, and a signed assertion has thousands.
const SLOWEST_MS = 240_000;

describe.for(replying)('$name', (entry) => {
  async function printedUnder(fault) {
    const [example] = (await entry.about()).default.examples;
    const rig = testEngine();
    const { port } = await rig.serve({ ...exampleActions(entry.name, example, 0)[0], faults: [fault] });
    const client = exampleActions(entry.name, example, port)[1];
    const startup_params = {
      ...client.startup_params,
      reply_timeout_secs: fault.one_byte_writes ? SLOWEST_MS / 1000 : 0.3,
    };
    // On a busy machine a client may give up before it has even asked.
    await until(async () => {
      await rig.connect({ ...client, startup_params }).catch(() => {});
      startup_params.reply_timeout_secs += 0.5;
      return rig.journal.some((line) => line.fault);
    }, SLOWEST_MS);
    if (fault.one_byte_writes) await until(() => rig.printed().includes(example.prints));
    return rig.printed().includes(example.prints);
  }

  test('still works a byte at a time, and does not after a reset or a drop', { timeout: SLOWEST_MS }, async () => {
    expect(await printedUnder({ one_byte_writes: true, delay_ms: 1 })).toBe(true);
    expect(await printedUnder({ reset: true })).toBe(false);
    // A drop lasts until the peer next speaks, and a USB host speaks to fetch a reply.
    const isFetched = (await entry.about()).default.examples[0].client.protocol === 'usb';
    if (!isFetched) expect(await printedUnder({ drop: true })).toBe(false);
  });
});

test('a fault needs a kind, and a server', async () => {
  await expect(serve({ protocol: 'http', faults: [{ every: 2 }] })).rejects.toThrow(
    /faults\[0\]: needs one of delay_ms/,
  );
  const client = {
    protocol: 'tcp',
    remote_addr: '127.0.0.1:2',
    event_handlers: [{ event_pattern: '*', handler: { type: 'fault', drop: true } }],
  };
  await expect(testEngine().connect(client)).rejects.toThrow('fault is for servers');
});

describe('the planner', () => {
  async function planned(sentence, rules) {
    const rig = testEngine({ ollama: await fakeOllama([{ rules }]) });
    return (
      await plan(sentence, { log: rig.log, model: async () => rig.model, signal: new AbortController().signal })
    )[0].event_handlers;
  }

  test('has code count what happens only sometimes', async () => {
    const fails = { type: 'postgresql_error_response', code: '40001', message: 'conflict' };
    expect(
      await planned('PostgreSQL where every third UPDATE fails with 40001', [
        { when: { statement: 'update *' }, do: [fails] },
      ]),
    ).toMatchObject([{ every: 3, handler: { actions: [fails] } }]);
    const rules = [says('ok'), says('busy', 503)].map((action) => ({ when: { path: '/a' }, do: [action] }));
    expect(await planned('HTTP: /a says ok, but the first two requests get 503', rules)).toMatchObject([
      { times: 2, handler: { actions: [{ status: 503 }] } },
      { handler: { actions: [{ status: 200 }] } },
    ]);
  });

  test('writes faults in front of the rules', async () => {
    const rules = [
      { when: { path: '/a' }, do: [says('ok')] },
      { when: {}, do: [{ type: 'delay_reply', ms: 250 }] },
    ];
    expect(await planned('HTTP: /a says ok, and 10% of replies are 250 ms late', rules)).toMatchObject([
      { chance: 0.1, handler: { type: 'fault', delay_ms: 250 } },
      { match: { path: '/a' } },
    ]);
  });
});
