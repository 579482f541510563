import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule } from '../support/engine.ts';
import { NETGET, netget, start, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const HELLO = JSON.stringify([
  rule('http_request', undefined, { type: 'send_http_response', status: 200, body: 'Hello' }),
]);
const SITE = ['--server', 'http', '--port', '0', '--server-handlers', HELLO];
const get = async (port, path = '/') => (await fetch(`http://127.0.0.1:${port}${path}`)).text();

function stop({ child, exited }, signal = 'SIGTERM') {
  child.kill(signal);
  return exited;
}

describe('a server', () => {
  test.each(['SIGTERM', 'SIGINT'])('answers, journals, keeps stdout empty and exits 0 on %s', async (signal) => {
    const running = await startNetget([...SITE, '--host', '127.0.0.1']);
    const { port, child } = running;
    expect(running.ready).toEqual({
      version: 1,
      pid: child.pid,
      servers: [{ id: 1, protocol: 'http', host: '127.0.0.1', port, address: `127.0.0.1:${port}`, status: 'running' }],
      clients: [],
    });
    expect(await get(port, '/a')).toBe('Hello');
    await dial(port);
    expect(await stop(running, signal)).toMatchObject({ status: 0, stdout: '' });
    expect(running.stderr()).toContain(`listening on 127.0.0.1:${port}`);
    expect(running.journal()).toMatchObject([
      { protocol: 'http', event: 'http_request', data: { path: '/a' }, decision: 'answered', answered_by: 'rule' },
    ]);
  });

  test('ends by itself with --run-for', async () => {
    expect((await netget([...SITE, '--run-for', '0.05'])).status).toBe(0);
  });

  test('answers the last of --exit-after-events before it ends', async () => {
    const { port, exited } = await startNetget([...SITE, '--exit-after-events', '2']);
    expect([await get(port), await get(port), (await exited).status]).toEqual(['Hello', 'Hello', 0]);
  });

  test('with only rules loads no model, planner, manual, YAML or sandbox code', async () => {
    const coverage = scratch();
    // The bundle splits where these files do, and has lost their names.
    const command = join(NETGET, '../main.js');
    const running = await startNetget(SITE, { command, env: { ...process.env, NODE_V8_COVERAGE: coverage } });
    await get(running.port);
    await stop(running);
    const loaded = readdirSync(coverage).flatMap((name) =>
      JSON.parse(readFileSync(join(coverage, name), 'utf8')).result.map(({ url }) => url),
    );
    expect(loaded).toContainEqual(expect.stringContaining('dist/engine/engine.js'));
    const heavy =
      /dist\/(model|planner|manual|answer\/sandbox)\/|node_modules\/(yaml|quickjs|@jitl|@peculiar|dns-packet)/;
    expect(loaded.filter((url) => heavy.test(url))).toEqual([]);
  });
});

describe('a client', () => {
  async function against(answer, ...flags) {
    const port = await listen(createServer(answer));
    const steps = '[{"type":"send_http_request","path":"/a"},{"type":"send_http_request","path":"/b"}]';
    return netget(['--client', 'http', '--connect', `127.0.0.1:${port}`, '--client-steps', steps, ...flags]);
  }

  test('prints its results, and only those, and exits', async () => {
    const { status, stdout, stderr } = await against((request, response) => response.end(`page ${request.url}`));
    expect(stdout).toMatch(/page \/a[\s\S]*page \/b\n$/);
    expect(stdout).not.toContain('connected');
    expect([status, stderr]).toEqual([0, expect.stringContaining('connected')]);
  });

  test("shows a server's escape codes as text", async () => {
    const { stdout, stderr } = await against((_, response) => response.end('\x1b[2Jgone'));
    expect(stdout).toContain('\\u001b[2Jgone');
    expect(stdout + stderr).not.toContain('\x1b');
  });

  test('takes handlers', async () => {
    const handlers = JSON.stringify([
      rule('*', undefined, { type: 'show_message', message: 'got {{event.status_code}}' }),
    ]);
    const { stderr } = await against((_, response) => response.writeHead(418).end(), '--client-handlers', handlers);
    expect(stderr).toContain('got 418');
  });

  test('exits 1 when a step fails', async () => {
    expect((await against((request) => request.socket.destroy())).status).toBe(1);
  });
});

describe('the log', () => {
  test('is empty when it is off, except for why a run failed', async () => {
    expect((await netget([...SITE, '--run-for', '0', '-l', 'off'])).stderr).toBe('');
    expect((await netget(['--server', 'nope', '-l', 'off'])).stderr).toMatch(/^error: .*nope/);
  });

  test('goes to netget.log too with --debug, without passwords or escape codes', async () => {
    const cwd = scratch();
    const users = ['--server-params', '{"users":{"alice":"wonderland"}}'];
    const running = await startNetget(['--server', 'telnet', '--port', '0', ...users, '--debug'], { cwd });
    (await dial(running.port)).socket.write('alice\r\nwonderland\r\n\x1b[2J wonderland done\r\n');
    await until(() => running.stderr().includes(' done'));
    const { stderr } = await stop(running);
    const journal = JSON.stringify(running.journal());
    for (const text of [stderr, readFileSync(join(cwd, 'netget.log'), 'utf8'), journal]) {
      expect(text).toContain('\\u001b[2J [redacted] done');
      expect(text).not.toContain('wonderland');
      expect(text).not.toContain('\x1b');
    }
  });
});

describe('a signal before anything is up ends the run with 130', () => {
  test('while stdin is open', async () => {
    const cwd = scratch({ 'ready.json': 'stale' });
    const running = start(process.execPath, [NETGET, '--ready-file', 'ready.json'], { cwd });
    await until(() => readdirSync(cwd).length === 0);
    expect(await stop(running)).toMatchObject({ status: 130, stderr: '' });
  });

  test('while the backend is silent', async () => {
    let asked = false;
    const url = `http://127.0.0.1:${await listen(createServer(() => (asked = true)))}`;
    const running = start(process.execPath, [
      NETGET,
      '--ollama-url',
      url,
      '--server',
      'http',
      '--port',
      '0',
      'Be nice',
    ]);
    await until(() => asked);
    expect(await stop(running)).toMatchObject({ status: 130, stderr: '' });
  });
});
