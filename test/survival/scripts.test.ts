import { expect, onTestFinished, test } from 'vitest';
import { Stage } from '../../scripts/fuzz/stage.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { watchForLeaks } from './leaks.ts';

const FINE = `[{ type: 'send_telnet_line', line: 'fine' }]`;
const SPIN = { timeout_secs: 0.2 };

const handler = (message, fields) => ({
  event_pattern: 'telnet_message_received',
  match: { message },
  handler: { type: 'script', language: 'javascript', timeout_secs: 30, ...fields },
});

test.for([
  ['spins', { ...SPIN, code: 'for (;;) {}' }],
  ['spins and ignores its interrupt', { ...SPIN, code: 'for (;;) "x".repeat(2e7).length' }],
  ['eats memory', { code: 'const all = []; for (;;) all.push(new Uint8Array(1e6))' }],
  [
    'is resident and eats memory',
    { resident: true, code: 'const all = []; function handle() { for (;;) all.push(new Uint8Array(1e6)) }' },
  ],
  ['spins outside the sandbox', { ...SPIN, language: 'node', code: 'for (;;) {}' }],
])('a script that %s for many peers at once costs no other script its answer', async ([, bad]) => {
  const leaks = watchForLeaks();
  const stage = new Stage();
  onTestFinished(() => stage.engine.close());
  const decisions = [];
  stage.engine.journal.listen(({ question, outcome }) => {
    if (question.fields.message === 'bad') decisions.push(outcome.decision);
  });
  const event_handlers = [handler('bad', bad), handler('good', { code: `return ${FINE}` })];
  const server = await stage.open({ type: 'open_server', protocol: 'telnet', port: 0, event_handlers });
  const peers = await Promise.all(Array.from({ length: 6 }, () => dial(server.address.port)));
  const [other, ...abusers] = peers;
  for (const { socket } of abusers) socket.write('bad\r\n');
  other.socket.write('good\r\n');
  await other.hears('fine');
  await until(() => decisions.length === abusers.length, 50_000);
  expect(new Set(decisions)).toEqual(new Set(['over_limit']));
  abusers[0].socket.write('good\r\n');
  await abusers[0].hears('fine');
  for (const { socket } of peers) socket.destroy();
  await leaks.expectNone(stage.engine);
});
