import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { askScript } from '../../src/answer/script-handler.ts';
import { ScriptServices } from '../../src/answer/script-services.ts';
import { until } from '../support/waiting.ts';
import { loaded, RESOURCES, STAFF } from './native-contract.ts';

const CAUGHT = 'const caught = (work) => { try { return work() } catch (error) { return error.message } };';

describe.each(['javascript', 'node'])('in %s', (language) => {
  const value = async (expression, fields = {}, resources = RESOURCES) => {
    const code = `${CAUGHT} console.log(JSON.stringify(${expression}))`;
    return (await loaded({ language, code, timeout_secs: 30, ...fields }, resources)).ask();
  };

  test('files, tables and queries are plain calls', async () => {
    expect(await value(`[readFile('a.txt'), readTable('t.csv'), sql(1, 'q', { a: 1 }), sql('d', 'q').rows]`)).toEqual([
      'héllo\n',
      STAFF,
      { columns: [1, 'q'], rows: [{ a: 1 }], changes: 1, last_insert_id: 7 },
      [[]],
    ]);
  });

  test.each([
    [`readFile('b.txt')`, 'b.txt is not granted'],
    ['readFile(5)', 'the path must be a string'],
    ['readTable()', 'the path must be a string'],
    [`sql({}, 'q')`, 'the database must be a name or an id'],
    [`sql('d')`, 'the query must be a string'],
    [`sql('d', 'q', 5)`, 'params must be a list, or an object for named ones'],
    ['htmlTable([])', 'htmlTable takes {columns, rows}'],
  ])('%s throws what a script can catch', async (call, message) => {
    expect(await value(`caught(() => ${call})`)).toBe(message);
  });

  test('every header and cell of a table is escaped', async () => {
    expect(await value(`[htmlTable(readTable('t.csv')), escapeHtml("<a href='x'>"), escapeHtml(0)]`)).toEqual([
      '<table><thead><tr><th>name</th><th>&lt;b&gt;</th></tr></thead><tbody><tr><td>Zoë &amp; &quot;co&quot;</td><td></td></tr></tbody></table>',
      '&lt;a href=&#39;x&#39;&gt;',
      '0',
    ]);
  });

  test('each event may make 1,000 calls', async () => {
    const code = `${CAUGHT} console.log(JSON.stringify(Array.from({ length: 1001 }, () => caught(() => readFile('a.txt'))).slice(-2)))`;
    const { ask } = await loaded({ language, code, timeout_secs: 30 });
    const wanted = ['héllo\n', 'an event may make 1000 calls to its files and databases'];
    expect([await ask(), await ask()]).toEqual([wanted, wanted]);
  });

  test('a wait longer than the time limit does not count against it', async () => {
    const readText = () => new Promise((resolve) => setTimeout(resolve, 2500, 'slow'));
    const after = 'Array.from({ length: 50000 }, (_, n) => n).length';
    expect(await value(`[readFile('a'), ${after}]`, { timeout_secs: 2 }, { readText })).toEqual(['slow', 50000]);
  });

  test('calling for ever is stopped by the time limit', async () => {
    const spin = `(() => { for (;;) caught(() => readFile('a.txt')) })()`;
    await expect(value(spin, { timeout_secs: 1 })).rejects.toThrow('time limit of 1 s');
  });

  test('a script may declare or overwrite the names, and the next event has them again', async () => {
    const code = `const sql = 1; function htmlTable() { return 2 } const text = readFile('a.txt'); readFile = 3;
      console.log(JSON.stringify([sql, htmlTable(), readFile, text]))`;
    const { ask } = await loaded({ language, code, timeout_secs: 30 });
    expect([await ask(), await ask()]).toEqual(Array(2).fill([1, 2, 3, 'héllo\n']));
  });

  test('closing ends a script that is waiting for a service', async () => {
    const readText = vi.fn(() => new Promise(() => {}));
    const { ask, script } = await loaded({ language, code: `readFile('a')`, timeout_secs: 30 }, { readText });
    const answer = ask().catch((error) => error);
    await until(() => readText.mock.calls.length);
    await script.close();
    expect((await answer).message).toContain('stopped');
  });
});

test("a result that does not fit the sandbox's memory is refused", async () => {
  const code = `${CAUGHT} const handle = () => [caught(() => readFile('big'))]`;
  const readText = async () => 'x'.repeat(5e6);
  const { ask } = await loaded({ code, resident: true, memory_mb: 16, timeout_secs: 30 }, { readText });
  expect(await ask()).toEqual(['the result is too large for a memory_mb of 16']);
});

describe('a query that does not end', () => {
  function stuck() {
    const ending = new AbortController();
    const query = vi.fn(() => new Promise(() => {}));
    const services = new ScriptServices({ owner: { resources: { query } }, signal: ending.signal });
    return { ending, query, call: () => services.call('["sql", 1, "q"]').then((reply) => JSON.parse(reply).error) };
  }

  test("is stopped when the event's wait is used up, and so are later calls", async () => {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const { query, call } = stuck();
    const first = call();
    await vi.advanceTimersByTimeAsync(30_000);
    expect([await first, await call()]).toEqual(Array(2).fill(expect.stringContaining('waited too long')));
    expect(query.mock.calls.map((values) => values[3].aborted)).toEqual([true]);
  });

  test('is stopped when the event is cancelled', async () => {
    const { ending, query, call } = stuck();
    const first = call();
    ending.abort();
    expect([await first, await call()]).toEqual(Array(2).fill('the event was cancelled'));
    expect(query.mock.calls.map((values) => values[3].aborted)).toEqual([true]);
  });
});

test('a task with no instance gives its script neither server nor client', async () => {
  const run = vi.fn(async () => '[{"type": "pass"}]');
  const [memory, address] = [{ text: '' }, { host: '127.0.0.1', port: 0 }];
  const owner = { role: 'global', memory, address };
  await askScript(
    { script: { run }, as: 'tick' },
    { event: 'tick', fields: {}, owner, conversation: { id: 0, remote: address, memory } },
  );
  expect(Object.keys(JSON.parse(run.mock.calls[0][0]))).toEqual(['event_type_id', 'connection', 'event']);
});
