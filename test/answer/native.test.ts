import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Capture } from '../../src/answer/native/capture.ts';
import { serve } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { loaded, nativeContract } from './native-contract.ts';

describe('node', () => {
  nativeContract('node', {
    plain: (body) => `let n = 0; const m = input.event.message;\n${body}`,
    resident: (body) => `let n = 0; function handle(type, { message: m }) {\n${body}\n}`,
    on: (message, statements) => `if (m === '${message}') { ${statements} }`,
    give: (value, resident) => (resident ? `return ${value};` : `console.log(JSON.stringify(${value}));`),
    says: {
      message: 'm',
      telnetLine: `{ actions: [{ type: 'send_telnet_line', line: m }] }`,
      count: 'n++; globalThis.g = (globalThis.g ?? 0) + 1;',
      counted: 'n === g && n',
      runnerPid: 'process.pid',
      exit: 'process.exit(0);',
      strayPrint: `console.log('A[1]');`,
      variable: `(process.env[m] ?? '').length`,
      useServices: `const q = sql('shop', 'SELECT ?', [5, 'é']); let no; try { readFile('b.txt') } catch (e) { no = e.message }`,
      served: `[readFile('a.txt'), readTable('t.csv').rows, q.columns, q.rows, q.last_insert_id, no]`,
      ownNames: 'const sql = 1, input = 0; function readFile() { return 2 } console.log(sql + input + readFile())',
      badSecondLine: 'let a;\nlet b = = 1;\nlet c;',
      touchAtTop: `require('fs').writeFileSync(process.env.NETGET_TEST_FILE, '')`,
      spawnAndSpin: `const { pid } = require('child_process').spawn('sleep', ['300']);
        require('fs').writeFileSync(m, process.pid + ' ' + pid); for (;;);`,
    },
    faults: {
      'a hang': ['for (;;);', 'over_limit', /time limit of 3 s/],
      'an exception': [`throw new Error('mine')`, 'bad_action', /Error: mine \(line 3\)/],
      'a failing exit': ['process.exit(3)', 'bad_action', /status 3/],
      'a crash': [`process.kill(process.pid, 'SIGKILL')`, 'bad_action', /crashed \(SIGKILL\)/],
      'a flood': [`for (;;) console.log('x'.repeat(1e5))`, 'over_limit', /too much output/],
      'a flood of errors': [`for (;;) console.error('x'.repeat(1e5))`, 'over_limit', /too much output/],
    },
  });

  const say = 'console.log(JSON.stringify(JSON.parse(text).event.message))';
  test.each([
    `const text = require('fs').readFileSync(0, 'utf8'); ${say}`,
    `const text = require('node:fs').readFileSync('/dev/stdin'); ${say}`,
    `let text = ''; process.stdin.on('data', (part) => text += part).on('end', () => ${say})`,
    `let text = ''; for await (const part of process.stdin) text += part; ${say}`,
    `require('readline').createInterface({ input: process.stdin }).on('line', (text) => ${say})`,
    `const text = JSON.stringify(input); setTimeout(() => ${say}, 1)`,
    `const text = JSON.stringify(input); await require('util').promisify(setTimeout)(1); await import('node:os'); ${say}`,
    `const text = JSON.stringify(input); setInterval(() => console.log(0), 5); ${say}; process.exit()`,
    `const text = JSON.stringify(input); try { ${say}; process.exit(0) } catch { console.log(0); process.exit(1) }`,
    `const text = JSON.stringify(input); require('child_process').spawn('sleep', ['300']); ${say}; process.exit()`,
  ])('a plain script may be written as %s', async (code) => {
    const { ask } = await loaded({ language: 'node', code });
    expect([await ask('a'), await ask('b')]).toEqual(['a', 'b']);
  });

  test('a resident script that awaits still takes one event at a time', async () => {
    const code = `let n = 0; async function handle(_, { message }) { const was = n; await new Promise(setImmediate); return [message, n = was + 1] }`;
    const { ask } = await loaded({ language: 'node', resident: true, code });
    expect(await Promise.all(['a', 'b', 'c'].map(ask))).toEqual([
      ['a', 1],
      ['b', 2],
      ['c', 3],
    ]);
  });

  test('a crash between events is logged, and the next event starts afresh', async () => {
    const code = `let n = 0; function handle() { setImmediate(() => process.kill(process.pid, 'SIGKILL')); return ++n }`;
    const { ask, lines } = await loaded({ language: 'node', resident: true, code });
    expect(await ask()).toBe(1);
    await until(() =>
      lines.includes('info: script: between events, it crashed (SIGKILL), and its variables were reset'),
    );
    expect(await ask()).toBe(1);
  });

  test("a resident script's timers run between events", async () => {
    const code = `setTimeout(() => console.log('later'), 20); const handle = async () => [htmlTable(readTable('t')).slice(0, 7)]`;
    const { ask, lines } = await loaded({ language: 'node', resident: true, code });
    expect(await ask()).toEqual(['<table>']);
    await until(() => lines.includes('info: script: later'));
  });
});

test('a missing interpreter warns once, and its events are refused', async () => {
  vi.stubEnv('PATH', scratch());
  onTestFinished(() => vi.unstubAllEnvs());
  const handler = { type: 'script', language: 'python', code: 'print([])' };
  const { port, lines, journal } = await serve({
    protocol: 'telnet',
    event_handlers: [{ event_pattern: '*', handler }],
  });
  (await dial(port)).socket.write('a\r\nb\r\n');
  await until(() => journal.filter(({ error }) => error).length === 2);
  expect(journal.at(-1)).toMatchObject({
    decision: 'unavailable',
    error: expect.stringContaining('python3 is not on'),
  });
  expect(lines.filter((line) => line.includes('cannot run'))).toHaveLength(1);
});

test('the end of an output is found wherever the reads split it', () => {
  const whole = 'out<end>late';
  for (let at = 0; at <= whole.length; at++) {
    const capture = new Capture('<end>', true);
    capture.add(whole.slice(0, at));
    capture.add(whole.slice(at));
    expect(capture).toMatchObject({ complete: true, text: 'out' });
  }
});
