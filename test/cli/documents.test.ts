import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule } from '../support/engine.ts';
import { netget, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { listen } from '../support/sockets.ts';

const site = (body) => ({
  type: 'open_server',
  protocol: 'http',
  port: 0,
  event_handlers: [rule('http_request', undefined, { type: 'send_http_response', status: 200, body })],
});
const json = (...actions) => JSON.stringify({ actions });
const yaml = (status) => `actions:
  - type: open_server
    protocol: http
    port: 0
    event_handlers:
      - event_pattern: http_request
        handler:
          type: static
          actions:
            - type: send_http_response
              status: ${status}
              body: yaml
`;
const bodies = ({ ready }) =>
  Promise.all(ready.servers.map(async (one) => (await fetch(`http://${one.address}`)).text()));

test('--load runs JSON, YAML and FILE.netget, in order', async () => {
  const cwd = scratch({ 'a.json': json(site('json')), 'b.yaml': yaml(200), 'c.netget': json(site('netget')) });
  const running = await startNetget(['--load', 'a.json', '--load', 'b.yaml', '--load', 'c'], { cwd });
  expect(await bodies(running)).toEqual(['json', 'yaml', 'netget']);
});

test('words that form a document run with no model', async () => {
  expect(await bodies(await startNetget(['--no-model', json(site('words'))]))).toEqual(['words']);
});

test.each([
  ['a JSON document', json(site('json')), 'json'],
  ['a JSON list', JSON.stringify([site('list')]), 'list'],
  ['a YAML document', `# A site\nversion: 1\n${yaml(200)}`, 'yaml'],
])('stdin can hold %s', async (_, input, body) => {
  expect(await bodies(await startNetget(['--no-model'], { input }))).toEqual([body]);
});

test('stdin can hold the sentence', async () => {
  const { status, stdout } = await netget(['--plan', '--no-model'], { input: '\nDNS server on port 5353\r\n' });
  expect([status, JSON.parse(stdout)]).toEqual([
    0,
    { version: 1, actions: [{ type: 'open_server', protocol: 'dns', port: 5353 }] },
  ]);
});

test('a fault on stdin is placed on its own line', async () => {
  const { stderr } = await netget([], { input: `\n\n${json({ ...site('a'), port: -1 })}` });
  expect(stderr).toMatch(/^error: stdin:3: actions\[0\]\.port: /);
});

test('a bad document names the file, line and field, and starts nothing', async () => {
  let connections = 0;
  const port = await listen(createServer(() => connections++));
  const client = { type: 'open_client', protocol: 'tcp', remote_addr: `127.0.0.1:${port}` };
  const cwd = scratch({ 'good.json': json(site('a'), client), 'bad.yaml': yaml('fine'), 'ready.json': 'stale' });
  const result = await netget(['--load', 'good.json', '--load', 'bad.yaml', '--ready-file', 'ready.json'], { cwd });
  expect(result.stderr).toMatch(
    /^error: bad\.yaml:11: actions\[0\]\.event_handlers\[0\]\.handler\.actions\[0\]\.status: .*\n$/,
  );
  expect([result.status, connections, existsSync(join(cwd, 'ready.json'))]).toEqual([2, 0, false]);
});

test('--check validates and opens nothing', async () => {
  const cwd = scratch({ 'a.json': json({ ...site('a'), port: await listen(createServer()) }) });
  expect(await netget(['--check', '--load', 'a.json'], { cwd })).toMatchObject({
    status: 0,
    stdout: '',
    stderr: 'Valid: 1 action.\n',
  });
});

test.each([
  ['saved.json', /^\{/],
  ['new/saved.yaml', /^version: 1\n/],
])('--save %s writes what --load runs', async (name, start) => {
  const cwd = scratch();
  const handlers = JSON.stringify(site('saved').event_handlers);
  const flags = ['--server', 'http', '--port', '0', '--server-handlers', handlers];
  const { stdout } = await netget([...flags, '--plan', '--save', name], { cwd });
  expect(JSON.parse(stdout).actions).toEqual([site('saved')]);
  expect(readFileSync(join(cwd, name), 'utf8')).toMatch(start);
  expect(await bodies(await startNetget(['--load', name], { cwd }))).toEqual(['saved']);
});
