// A model backend that fails in each way and comes back, behind a server that is in use.
import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { Dice } from '../../scripts/fuzz/dice.ts';
import { rule, testEngine, testModel } from '../support/engine.ts';
import { listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { MEBIBYTE, watchForLeaks } from './leaks.ts';

const respond = (body) => ({ type: 'send_http_response', status: 200, body });
const REPLY = JSON.stringify({ actions: [respond('from the model')] });
const SECRET = 'detail for the operator';

const DIALECTS = {
  ollamaUrl: {
    type: 'application/x-ndjson',
    piece: (content) => `${JSON.stringify({ message: { content }, done: false })}\n`,
    end: '{"done":true,"done_reason":"stop"}\n',
  },
  openaiUrl: {
    type: 'text/event-stream',
    piece: (content) => `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`,
    end: 'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n',
  },
};

const begin = (response, { type }) => response.writeHead(200, { 'content-type': type });
const healthy = (response, dialect) => begin(response, dialect).end(dialect.piece(REPLY) + dialect.end);
const refuses = (status) => (response) =>
  response.writeHead(status, { 'retry-after': '0' }).end(JSON.stringify({ error: SECRET }));

function endless(response, chunk) {
  const pour = (error) => error || response.destroyed || response.write(chunk, pour);
  pour();
}

/** What the backend does, the decision that follows, and what the operator is told. */
const FAULTS = {
  'dies in mid-stream': [
    (response, dialect) => begin(response, dialect).write(dialect.piece('{"act'), () => response.destroy()),
    'unavailable',
    /broke off/,
  ],
  'ends in mid-stream': [
    (response, dialect) => begin(response, dialect).end(dialect.piece(REPLY)),
    'unavailable',
    /before it was done/,
  ],
  'resets at once': [(response) => response.socket.resetAndDestroy(), 'unavailable', /Cannot reach/],
  'returns 429': [refuses(429), 'overloaded', /429/],
  'returns 503': [refuses(503), 'overloaded', /503/],
  'does not speak HTTP': [
    (response) => response.socket.end(new Dice('not http').bytes(500)),
    'unavailable',
    /Cannot reach/,
  ],
  'streams garbage': [
    (response, dialect) => begin(response, dialect).end(new Dice('garbage').bytes(5000)),
    'unavailable',
    /before it was done/,
  ],
  'has the model write garbage': [
    (response, dialect) => begin(response, dialect).end(dialect.piece('{"actions":'.repeat(20_000)) + dialect.end),
    'bad_action',
    /unusable/,
  ],
  'nests its error deeply': [
    (response) => response.writeHead(400).end(`{"error":${'['.repeat(100_000)}${']'.repeat(100_000)}}`),
    'unavailable',
    /answered 400/,
  ],
  'never ends a line': [
    (response, dialect) => endless(begin(response, dialect), Buffer.alloc(MEBIBYTE, 'x')),
    'unavailable',
    /a line is over/,
  ],
  'never ends its stream': [
    (response, dialect) => endless(begin(response, dialect), dialect.piece('x'.repeat(MEBIBYTE))),
    'unavailable',
    /over \d+ bytes/,
  ],
};

async function open(option, limits) {
  const leaks = watchForLeaks();
  const calls = { behave: healthy, open: 0 };
  const backend = createServer((request, response) => {
    if (request.method === 'GET') return response.end('{"models":[{"name":"fake"}],"data":[{"id":"fake"}]}');
    calls.open++;
    response.on('close', () => calls.open--);
    request.resume().on('end', () => calls.behave(response, DIALECTS[option]));
  });
  const port = await listen(backend);
  const model = testModel({ [option]: `http://127.0.0.1:${port}` }, limits);
  const rig = testEngine({ model: async () => model });
  const event_handlers = [rule('http_request', { path: '/rule' }, respond('from a rule'))];
  const { url } = await rig.serve({ protocol: 'http', instruction: 'Answer.', event_handlers });
  let count = 0;
  const request = (path = `/page${count++}`) => get(url + path, { agent: false });
  async function ask(path) {
    const [response] = await once(request(path), 'response');
    return { status: response.statusCode, body: await text(response) };
  }
  async function stopBackend() {
    const closed = once(backend.close(), 'close');
    backend.closeAllConnections();
    await closed;
  }
  return {
    ...rig,
    calls,
    request,
    ask,
    stopBackend,
    startBackend: () => once(backend.listen(port, '127.0.0.1'), 'listening'),
    failures: () => rig.journal.filter(({ error }) => error),
    expectRulesAnswer: async () => expect(await ask('/rule')).toEqual({ status: 200, body: 'from a rule' }),
    async expectRecovery() {
      await until(() => calls.open === 0);
      calls.behave = healthy;
      // A short request timeout can run out on a healthy backend too.
      await until(async () => (await ask()).body === 'from the model');
      expect(model.status).toMatchObject({ running: 0, queued: 0 });
      await stopBackend();
      await leaks.expectNone({ close: () => rig.engine.close().then(() => rig.log.flush()) });
    },
  };
}

describe.for(Object.keys(DIALECTS))('a backend at %s', (option) => {
  test.for(Object.entries(FAULTS))('%s, and comes back', async ([, [behave, decision, error]]) => {
    const rig = await open(option);
    rig.calls.behave = behave;
    const asked = [rig.ask(), rig.ask()];
    await rig.expectRulesAnswer();
    for (const { status, body } of await Promise.all(asked)) {
      expect(status).toBeGreaterThanOrEqual(500);
      expect(body).not.toContain(SECRET);
    }
    expect(rig.failures()).toMatchObject(asked.map(() => ({ decision, error: expect.stringMatching(error) })));
    await rig.expectRecovery();
  });

  test.for([
    ['before its headers', () => {}],
    ['in mid-stream', (response, dialect) => begin(response, dialect).write(dialect.piece('{'))],
  ])('hangs %s until the request times out, and comes back', async ([, behave]) => {
    const rig = await open(option, { requestTimeoutSecs: 0.3 });
    rig.calls.behave = behave;
    const asked = rig.ask();
    await rig.expectRulesAnswer();
    expect((await asked).status).toBeGreaterThanOrEqual(500);
    expect(rig.failures()).toMatchObject([{ decision: 'unavailable', error: expect.stringContaining('took over') }]);
    await rig.expectRecovery();
  });

  test('hangs while the queue overflows and its peers give up, and comes back', async () => {
    const rig = await open(option, { maxQueued: 4 });
    rig.calls.behave = () => {};
    const requests = Array.from({ length: 20 }, () => rig.request().on('error', () => {}));
    await until(() => rig.calls.open === 1 && rig.failures().length === 15);
    expect(new Set(rig.failures().map(({ decision }) => decision))).toEqual(new Set(['overloaded']));
    await rig.expectRulesAnswer();
    for (const { socket } of requests) if (!socket.destroyed) socket.resetAndDestroy();
    await rig.expectRecovery();
  });

  test('stops listening, and comes back', async () => {
    const rig = await open(option);
    expect((await rig.ask()).body).toBe('from the model');
    await rig.stopBackend();
    expect((await rig.ask()).status).toBeGreaterThanOrEqual(500);
    await rig.expectRulesAnswer();
    await rig.startBackend();
    await rig.expectRecovery();
  });
});
