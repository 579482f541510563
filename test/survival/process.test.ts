// The command itself, under load, while what it writes to fails or it is told to stop.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, existsSync, openSync, readFileSync, symlinkSync } from 'node:fs';
import { Agent, get } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { rule, script } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { NETGET } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const FULL_DISK = '/dev/full';
const FINE = rule('http_request', { path: '/rule' }, { type: 'send_http_response', status: 200, body: 'fine' });
const SERVER = { type: 'open_server', protocol: 'http', port: 0, event_handlers: [FINE] };

/** `prepare(folder)` gives the flags, and may first put files where the command will write. */
async function launch(prepare, { server = SERVER, stderr = 'pipe' } = {}) {
  const folder = scratch({ 'server.json': JSON.stringify({ actions: [server] }) });
  const args = [NETGET, '--load', 'server.json', '--ready-file', 'ready.json', ...prepare(folder)];
  const child = spawn(process.execPath, args, { cwd: folder, stdio: ['ignore', 'ignore', stderr] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const exited = once(child, 'close');
  let said = '';
  child.stderr?.on('data', (chunk) => {
    said += chunk;
  });
  await until(() => existsSync(join(folder, 'ready.json')) || child.exitCode !== null);
  expect(child.exitCode, said).toBe(null);
  const { port } = JSON.parse(readFileSync(join(folder, 'ready.json'), 'utf8')).servers[0];
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  const ask = async (path) => text((await once(get({ host: '127.0.0.1', port, path, agent }), 'response'))[0]);
  return {
    folder,
    child,
    port,
    ask,
    said: () => said,
    async expectServes(query = '') {
      for (let count = 0; count < 200; count++) expect(await ask(`/rule?${query}`)).toBe('fine');
    },
    async stop() {
      child.kill('SIGTERM');
      const [status, signal] = await exited;
      return status ?? signal;
    },
  };
}

/** A FIFO with a reader that never reads. It gives the way to close that reader. */
function fifoAt(path) {
  execFileSync('mkfifo', [path]);
  const readers = [openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)];
  const close = () => readers.splice(0).forEach(closeSync);
  onTestFinished(close);
  return close;
}

test.runIf(existsSync(FULL_DISK)).for([
  ['the journal', () => ['--journal', FULL_DISK]],
  [
    'the debug log',
    (folder) => {
      symlinkSync(FULL_DISK, join(folder, 'netget.log'));
      return ['--debug'];
    },
  ],
])('a full disk under %s is reported once, and costs no answer', async ([, prepare]) => {
  const run = await launch(prepare);
  await run.expectServes();
  await until(() => run.said().includes('Cannot write'));
  await run.expectServes();
  expect(await run.stop()).toBe(0);
  expect(run.said().match(/Cannot write/g)).toHaveLength(1);
});

test.runIf(existsSync(FULL_DISK))('a full disk under stderr costs no answer', async () => {
  const stderr = openSync(FULL_DISK, 'w');
  onTestFinished(() => closeSync(stderr));
  const run = await launch(() => [], { stderr });
  await run.expectServes();
  expect(await run.stop()).toBe(0);
});

test('a closed pipe under stderr costs no answer', async () => {
  const run = await launch(() => []);
  run.child.stderr.destroy();
  await run.expectServes();
  expect(await run.stop()).toBe(0);
});

test('a closed pipe under the journal is reported once, and costs no answer', async () => {
  let closeReader = () => {};
  const run = await launch((folder) => {
    closeReader = fifoAt(join(folder, 'journal'));
    return ['--journal', 'journal'];
  });
  closeReader();
  await run.expectServes();
  await until(() => run.said().includes('Cannot write'));
  await run.expectServes();
  expect(await run.stop()).toBe(0);
  expect(run.said().match(/Cannot write/g)).toHaveLength(1);
});

test('a journal whose reader is stuck costs no answer, and cannot keep the process from ending', async () => {
  const run = await launch((folder) => {
    fifoAt(join(folder, 'journal'));
    return ['--journal', 'journal'];
  });
  await run.expectServes(`padding=${'x'.repeat(8000)}`);
  expect(await run.stop()).not.toBe(0);
  expect(run.said()).toContain('The stop took over');
});

test('SIGTERM under load exits 0, with every answered request in a whole journal', async () => {
  const ollama = await fakeOllama(() => new Promise(() => {}));
  const spin = script('http_request', { path: '/spin' }, 'function handle() { for (;;) {} }');
  spin.handler.timeout_secs = 300;
  const server = { ...SERVER, instruction: 'Answer.', event_handlers: [FINE, spin] };
  const run = await launch(() => ['--journal', 'journal.jsonl', '--ollama-url', ollama.url], { server });
  for (const start of ['GET /spin HTTP/1.1\r\n\r\n', 'GET /model HTTP/1.1\r\n\r\n', 'GET /unfinis'])
    (await dial(run.port)).socket.write(start);
  await until(() => ollama.requests.length > 0);
  const answered = [];
  let sent = 0;
  async function keepAsking() {
    for (;;) {
      const n = String(sent++);
      if ((await run.ask(`/rule?n=${n}`)) === 'fine') answered.push(n);
    }
  }
  const load = Promise.allSettled(Array.from({ length: 16 }, keepAsking));
  await until(() => answered.length > 1000);
  expect(await run.stop(), run.said()).toBe(0);
  await load;

  const lines = readFileSync(join(run.folder, 'journal.jsonl'), 'utf8').split('\n');
  expect(lines.pop()).toBe('');
  const journal = lines.map((line) => JSON.parse(line));
  expect(journal.map(({ id }) => id)).toEqual(journal.map((_, index) => index + 1));
  const journalled = new Set(journal.map(({ data }) => data.query?.n));
  expect(answered.filter((n) => !journalled.has(n))).toEqual([]);
  const cancelled = journal.filter(({ decision }) => decision === 'cancelled').map(({ data }) => data.path);
  expect(cancelled).toEqual(expect.arrayContaining(['/model', '/spin']));
});
