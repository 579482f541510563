import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseHandler } from '../../src/answer/handler-schema.ts';
import { loadNativeScript } from '../../src/answer/native/native-script.ts';
import { Question } from '../../src/answer/question.ts';
import { NO_RESOURCES } from '../../src/answer/resources.ts';
import { Sandbox } from '../../src/answer/sandbox/sandbox.ts';
import { serve, testLog } from '../support/engine.ts';
import { run, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

export const STAFF = { columns: ['name', '<b>'], rows: [['Zoë & "co"', null]] };

export const RESOURCES = {
  ...NO_RESOURCES,
  readText: async (path) => (path === 'a.txt' ? 'héllo\n' : Promise.reject(new Error(`${path} is not granted`))),
  readTable: async () => STAFF,
  query: async (database, sql, params) => ({ columns: [database, sql], rows: [params], changes: 1, last_insert_id: 7 }),
};

const onAll = (handler) => ({ event_pattern: '*', handler: { type: 'script', ...handler } });

/** A script on its own. Each `connect()` gives a function that sends it a message and parses what it gives. */
export async function loaded(fields, resources = RESOURCES) {
  const { log, lines } = testLog();
  const { handler } = parseHandler(onAll(fields));
  const script = await (handler.language === 'javascript'
    ? new Sandbox(log).load(handler)
    : loadNativeScript(handler, log));
  onTestFinished(() => script.close());
  let id = 0;
  function connect() {
    const ending = new AbortController();
    const about = { event: 'said', owner: { resources }, conversation: { id: ++id, signal: ending.signal } };
    const ask = async (message = '') => {
      const input = JSON.stringify({ event_type_id: 'said', event: { message } });
      return JSON.parse((await script.run(input, new Question(about, {}))).trim().split('\n').at(-1));
    };
    return Object.assign(ask, { end: () => ending.abort() });
  }
  return { script, lines, connect, ask: connect() };
}

async function isRunning(pid) {
  return /^\s*[^Z\s]/.test((await run('ps', ['-o', 'stat=', '-p', String(pid)])).stdout);
}

async function pidsIn(file) {
  const text = await until(() => existsSync(file) && /^\d+ \d+$/.exec(readFileSync(file, 'utf8'))?.[0], 55_000);
  return text.split(' ');
}

async function expectGone(pids) {
  for (const pid of pids) await until(async () => !(await isRunning(pid)));
}

/**
 * What every native language must do. `plain(body)` and `resident(body)` make scripts in which `m` is the message.
 * `on(message, statements)` is a condition, and `give(expression)` answers with a value.
 */
export function nativeContract(language, { plain, resident, on, give, says, faults }) {
  const open = (isResident, body, fields = {}) =>
    loaded({ language, resident: isResident, code: (isResident ? resident : plain)(body), ...fields });

  test.each([false, true])('answers a peer, with resident %s', async (isResident) => {
    const code = (isResident ? resident : plain)(give(says.telnetLine, isResident));
    const { port } = await serve({
      protocol: 'telnet',
      event_handlers: [onAll({ language, resident: isResident, code })],
    });
    const peer = await dial(port);
    peer.socket.write('one\r\nZoë ✓\r\n');
    expect(await peer.hears('✓\r\n')).toBe('one\r\nZoë ✓\r\n');
  });

  test.each([
    ['a plain script keeps nothing', false, 'server', [1, 1, 1, 1]],
    ['a resident script keeps its variables', true, 'server', [1, 2, 3, 4]],
    ['connection scope keeps them apart', true, 'connection', [1, 1, 2, 3]],
  ])('%s', async (_, isResident, scope, wanted) => {
    const { ask, connect } = await open(isResident, `${says.count}\n${give(says.counted, isResident)}`, { scope });
    const other = connect();
    const counts = [await ask(), await other(), await ask()];
    other.end();
    expect([...counts, await ask()]).toEqual(wanted);
  });

  test('a plain script that exits ends only its event, and the process stays warm', async () => {
    const { ask } = await open(false, `${give(says.runnerPid, false)}\n${says.exit}\n${give('0', false)}`);
    const pid = await ask();
    expect(await isRunning(pid)).toBe(true);
    expect([await ask(), await ask()]).toEqual([pid, pid]);
  });

  test('a message larger than any pipe goes there and back', async () => {
    const { ask } = await open(false, give(says.message, false));
    expect(await ask('é'.repeat(100_000))).toBe('é'.repeat(100_000));
    expect(await ask('short')).toBe('short');
  });

  test("a resident script's prints go to the log, and are not its answer", async () => {
    const { ask, lines } = await open(true, `${says.strayPrint}\n${give('2', true)}`);
    expect([await ask(), await ask()]).toEqual([2, 2]);
    await until(() => lines.includes('info: script: A[1]'));
  });

  for (const isResident of [false, true]) {
    const form = isResident ? 'resident' : 'plain';
    const all = Object.entries(faults).map(([name, [statements]]) => on(name, statements));
    const body = `${all.join('\n')}\n${give('1', isResident)}`;

    test.each(Object.keys(faults))(`%s fails one event of a ${form} script, and the next works`, async (name) => {
      const [, decision, message] = faults[name];
      const { ask } = await open(isResident, body, { timeout_secs: name === 'a hang' ? 3 : 50 });
      await expect(ask(name)).rejects.toMatchObject({ decision, message: expect.stringMatching(message) });
      expect(await ask()).toBe(1);
    });

    test(`the events around a crash of a ${form} script are answered`, async () => {
      const { ask } = await open(isResident, body);
      const messages = Array.from({ length: 40 }, (_, index) => (index % 20 === 5 ? 'a crash' : 'fine'));
      const answers = await Promise.all(messages.map((message) => ask(message).catch(() => 'refused')));
      expect(answers).toEqual(messages.map((message) => (message === 'fine' ? 1 : 'refused')));
    });

    test(`a ${form} script reads files, queries, and catches a refusal`, async () => {
      const { ask } = await open(isResident, `${says.useServices}\n${give(says.served, isResident)}`);
      const wanted = ['héllo\n', STAFF.rows, ['shop', 'SELECT ?'], [[5, 'é']], 7, 'b.txt is not granted'];
      expect([await ask(), ...(await Promise.all([ask(), ask()]))]).toEqual([wanted, wanted, wanted]);
    });
  }

  test("a script may take the services' names for itself", async () => {
    expect(await (await loaded({ language, code: says.ownNames })).ask()).toBe(3);
  });

  test('API keys are not inherited, and other variables are', async () => {
    const names = ['NETGET_API_KEY', 'OPENAI_API_KEY', 'OLLAMA_API_KEY', 'BRAVE_API_KEY', 'NETGET_TEST_OTHER'];
    for (const name of names) vi.stubEnv(name, 'set');
    onTestFinished(() => vi.unstubAllEnvs());
    const { ask } = await open(false, give(says.variable, false));
    expect(await Promise.all(names.map(ask))).toEqual([0, 0, 0, 0, 3]);
  });

  test('a syntax error is found at load, with its line', () =>
    expect(loaded({ language, code: says.badSecondLine })).rejects.toMatchObject({
      path: ['code'],
      message: expect.stringMatching(/line 2\b/),
    }));

  test('a resident script without handle is told so', () =>
    expect(loaded({ language, resident: true, code: '' }).then(({ ask }) => ask())).rejects.toThrow(
      'must define handle',
    ));

  test.each([false, true])('loading runs none of the code, with resident %s', async (isResident) => {
    const file = join(scratch(), 'ran');
    vi.stubEnv('NETGET_TEST_FILE', file);
    onTestFinished(() => vi.unstubAllEnvs());
    const handler = { language, resident: isResident, code: says.touchAtTop };
    await (await loaded(handler)).script.close();
    expect(existsSync(file)).toBe(false);
    await (await loaded(handler)).ask().catch(() => {});
    expect(existsSync(file)).toBe(true);
  });

  test('a time limit ends the children of the script too', async () => {
    const file = join(scratch(), 'pids');
    const { ask } = await open(false, says.spawnAndSpin, { timeout_secs: 5 });
    await expect(ask(file)).rejects.toThrow('time limit of 5 s');
    await expectGone(await pidsIn(file));
  });

  test('others are answered while a plain script spins, and closing ends it', async () => {
    const file = join(scratch(), 'pids');
    const { ask, script } = await open(
      false,
      `${on('quick', `${give('1', false)}; ${says.exit}`)}\n${says.spawnAndSpin}`,
    );
    const spinning = ask(file).catch((error) => error);
    const pids = await pidsIn(file);
    expect(await ask('quick')).toBe(1);
    await script.close();
    expect(await spinning).toMatchObject({ decision: 'cancelled' });
    await expectGone(pids);
  });

  test('killing netget ends a spinning script and its children', async () => {
    const event_handlers = [onAll({ language, code: plain(says.spawnAndSpin), timeout_secs: 300 })];
    const actions = [{ type: 'open_server', protocol: 'telnet', port: 0, event_handlers }];
    const folder = scratch({ 'server.json': JSON.stringify({ actions }) });
    const { port, child } = await startNetget(['--no-model', '--load', 'server.json'], { cwd: folder });
    (await dial(port)).socket.write('pids\r\n');
    const pids = await pidsIn(join(folder, 'pids'));
    expect(await Promise.all(pids.map(isRunning))).toEqual([true, true]);
    child.kill('SIGKILL');
    await expectGone(pids);
  });
}
