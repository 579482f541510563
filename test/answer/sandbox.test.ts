import { describe, expect, test, vi } from 'vitest';
import { rule, serve } from '../support/engine.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const threads = vi.hoisted(() => new Set());
vi.mock('node:worker_threads', async (original) => {
  const real = await original();
  class Worker extends real.Worker {
    constructor(...args) {
      super(...args);
      threads.add(this.on('exit', () => threads.delete(this)));
    }
  }
  return { ...real, Worker };
});

const js = (code, fields = {}, match = undefined) => ({
  event_pattern: '*',
  match,
  handler: { type: 'script', language: 'javascript', timeout_secs: 30, code, ...fields },
});
const SAY = `const say = (value) => [{ type: 'send_telnet_line', line: JSON.stringify(value) }];`;

/** A telnet server, whose peers give the answer to each line, or the journal's entry when it failed. */
async function scripted(event_handlers, fields = {}) {
  const rig = await serve({ protocol: 'telnet', event_handlers, ...fields });
  async function join() {
    const peer = await dial(rig.port);
    return async (message) => {
      const start = peer.text().length;
      peer.socket.write(`${message}\r\n`);
      const text = await until(() => /^.*\r\n/.exec(peer.text().slice(start))?.[0], 55_000);
      return text.startsWith('[netget]') ? rig.journal.findLast(({ error }) => error) : JSON.parse(text);
    };
  }
  return { ...rig, join, ask: await join() };
}

describe('forms', () => {
  test("a plain script gets NetGet's input, and prints its answer after any notes", async () => {
    const code = `${SAY} console.log('a note'); console.log(JSON.stringify({ actions: say(input) }))`;
    const { ask, port } = await scripted([js(code)], { initial_memory: 'kept', instruction: 'Be brief.' });
    expect(await ask('hi')).toEqual({
      event_type_id: 'telnet_message_received',
      server: { id: 1, port, stack: 'telnet', memory: 'kept', instruction: 'Be brief.' },
      connection: { id: 2, remote_addr: expect.stringMatching(/^127\.0\.0\.1:\d+$/), memory: '' },
      event: { message: 'hi' },
    });
  });

  test.each([
    ['a plain script keeps nothing', {}, [1, 1, 1]],
    ['a resident script keeps its variables', { resident: true }, [1, 2, 3]],
    ['connection scope keeps them apart', { resident: true, scope: 'connection' }, [1, 1, 2]],
  ])('%s, declared or not', async (_, fields, wanted) => {
    const code = `${SAY} let n = 0; function handle() { globalThis.g = (globalThis.g ?? 0) + 1; return say([++n, g]) }`;
    const { ask, join } = await scripted([js(fields.resident ? code : `${code}; console.log(handle())`, fields)]);
    const other = await join();
    expect([await ask('x'), await other('x'), await ask('x')]).toEqual(wanted.map((n) => [n, n]));
  });

  test('a script writes and reads both memories', async () => {
    const code = `${SAY} const handle = (_, { message: value }, { server, connection }) => [
      ...say([server.memory, connection.memory]), { type: 'append_memory', value }, { type: 'append_connection_memory', value }]`;
    const { ask, join } = await scripted([js(code, { resident: true })]);
    await ask('a');
    expect(await (await join())('b')).toEqual(['a', '']);
    expect(await ask('c')).toEqual(['a\nb', 'a']);
  });

  test('there are no files, network, environment or process', async () => {
    const { ask } = await scripted([
      js(`${SAY} const outer = (() => {}).constructor('return this')();
        const names = ['process', 'fetch', 'std', 'os', 'Deno', 'WebAssembly', 'XMLHttpRequest'].filter((name) => name in outer);
        for (const load of [() => require('fs'), () => import('node:fs'), () => import('os')])
          try { await load(); names.push('module') } catch {}
        return say(names)`),
    ]);
    expect(await ask('x')).toEqual([]);
  });

  test.each([
    ['let a;\nlet b = = 1;\nlet c;', 2],
    ['let a;\nif (a) {', 2],
  ])('the syntax error in %j is found at load, with its line', (code, line) =>
    expect(scripted([js(code)])).rejects.toThrow(new RegExp(`handler\\.code: SyntaxError.*\\(line ${line}\\)`)),
  );

  test('what a script logs before it throws reaches the operator', async () => {
    const { ask, lines } = await scripted([js('console.error("saw", input.event); missing()')]);
    expect((await ask('x')).error).toContain('ReferenceError');
    expect(lines).toContain('info: script: saw {"message":"x"}');
  });

  test('a script that defines handle and is not resident is told so', async () => {
    const { ask } = await scripted([js('function handle() { return [] }')]);
    expect((await ask('x')).error).toContain('resident: true');
  });
});

describe.each([false, true])('limits, with resident %s', (resident) => {
  const brief = { timeout_secs: 1 };
  test.each([
    ['for (;;) {}', brief, 'over_limit', /time limit of 1 s/],
    ['for (;;) "x".repeat(2e7).length', brief, 'over_limit', /time limit/],
    ['for (;;) try { for (;;) {} } catch {}', brief, 'over_limit', /time limit/],
    [
      'const again = () => void Promise.resolve().then(again, again); again(); again(); await new Promise(() => {})',
      brief,
      'over_limit',
      /limit/,
    ],
    ['const all = []; for (;;) all.push(new Uint8Array(1e6))', {}, 'over_limit', /memory limit of 64 MB/],
    ['const down = () => down() + 1; down()', {}, 'bad_action', /stack/],
    ['JSON.parse("[".repeat(1e6))', {}, 'bad_action', /stack/],
    ['return "x".repeat(17e6)', { memory_mb: 256 }, 'bad_action', /too much output/],
    ['await new Promise(() => {})', {}, 'bad_action', /cannot happen/],
    ['throw new Error("mine")', {}, 'bad_action', /Error: mine \(line 1\)/],
    ['return [{ type: "close_all_servers" }]', {}, 'bad_action', /not an action here/],
  ])('%s is stopped, and the next event works', async (body, limits, decision, error) => {
    const code = `${SAY} async function handle(_, event) { if (event.message === 'bad') { ${body} } return say('fine') }`;
    const { ask } = await scripted([
      js(resident ? code : `${code}; return handle(0, input.event)`, { resident, ...limits }),
    ]);
    expect(await ask('bad')).toMatchObject({ decision, answered_by: 'script', error: expect.stringMatching(error) });
    expect(await ask('good')).toBe('fine');
  });
});

test('a flood of printing is stopped', async () => {
  const { ask } = await scripted([
    js(`${SAY} while (input.event.message) console.log('x'.repeat(1e5)); return say(1)`),
  ]);
  expect((await ask('bad')).error).toContain('too much output');
  expect(await ask('')).toBe(1);
});

test('others are answered while a script spins, and closing leaves no thread', async () => {
  const { port, join, journal, engine } = await scripted([
    rule('*', { message: 'rule' }, { type: 'send_telnet_line', line: '1' }),
    js(`${SAY} const handle = () => say(2)`, { resident: true }, { message: 'resident' }),
    js(`${SAY} return say(3)`, {}, { message: 'other' }),
    js(`${SAY} while (input.event.message === 'spin'); return say(4)`, { timeout_secs: 300 }),
  ]);
  const spinner = await dial(port);
  spinner.socket.write('rule\r\nspin\r\n');
  await spinner.hears('1');
  const ask = await join();
  expect([await ask('rule'), await ask('resident'), await ask('other'), await ask('same')]).toEqual([1, 2, 3, 4]);
  expect(journal.filter(({ data }) => data.message === 'spin')).toEqual([]);
  expect(threads.size).toBeGreaterThan(2);
  await engine.close();
  expect(journal.at(-1)).toMatchObject({ data: { message: 'spin' }, decision: 'cancelled' });
  expect(threads.size).toBe(0);
});

test('a document that fails to load leaves no thread', async () => {
  await expect(scripted([js('return []'), js('(', { resident: true })])).rejects.toThrow('SyntaxError');
  expect(threads.size).toBe(0);
});
