import { cpSync, lstatSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { output } from '../interop/peers.ts';
import { toolsOf } from '../support/mcp.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const MAX_INSTALL_BYTES = 200e6;
const SOURCES = [
  'LICENSE',
  'README.md',
  '.gitignore',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'tsconfig.build.json',
  'docs',
  'scripts',
  'src',
];
// npm passes its own project's settings on to the commands that it runs.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?:config_(?:local_)?prefix|package_|lifecycle_)/i.test(name)),
);

const PROGRAM = `
import { connect, serve } from 'netget-ts';

const api = await serve({
  protocol: 'http',
  event_handlers: [{ event_pattern: 'http_request', handler: { type: 'script', resident: true, code: "const handle = () => [{type: 'send_http_response', status: 200}]" } }],
});
await fetch(api.url + '/orders');
const { event } = await api.waitFor('http_request', { path: '/orders' });
const method: string = event.method;
const store = await serve({ protocol: 'mysql', data: { t: [{ a: 7 }] } });
const client = await connect({ protocol: 'mysql', remote_addr: store.address });
const [reply] = await client.send({ type: 'execute_query', query: 'select * from t' });
console.log(method, api.exchanges[0]?.answered_by, reply?.type === 'mysql_result_received' && reply.event.result);
for (const one of [client, store, api]) await one.close();

export async function mistakes() {
  // @ts-expect-error: there is no such protocol
  await serve({ protocol: 'htpp' });
  // @ts-expect-error: this is another protocol's event
  await api.waitFor('dns_query');
  // @ts-expect-error: the event has no such field
  await api.waitFor('http_request', { pth: '/' });
  // @ts-expect-error: this is another protocol's action
  await serve({ protocol: 'http', event_handlers: [{ event_pattern: 'http_request', handler: () => ({ type: 'redis_null' }) }] });
  // @ts-expect-error: a status is a number
  await api.update({ event_handlers: [{ event_pattern: '*', handler: { type: 'static', actions: [{ type: 'send_http_response', status: 'ok' }] } }] });
}
`;

/** What a folder takes on disk, or the length of its files where that is more. */
function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => lstatSync(join(folder, name)));
  return files.reduce((sum, { size, blocks }) => sum + Math.max(size, blocks * 512), 0);
}

async function gitUrl() {
  const cwd = scratch();
  for (const name of SOURCES) cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.test', '-c', 'commit.gpgsign=false'];
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    [...identity, 'commit', '-qm', 'All'],
  ])
    await output('git', args, { cwd });
  return `git+${pathToFileURL(cwd)}`;
}

async function tarball() {
  const cwd = scratch();
  return join(cwd, (await output('npm', ['pack', '--silent', await gitUrl()], { cwd, env })).trim().split('\n').at(-1));
}

test.for([
  ['a packed tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s, it is under 200 MB, and every door works', async ([, source], { annotate }) => {
  const cwd = scratch({ 'package.json': '{"type":"module","private":true}' });
  await output('npm', ['install', '--no-audit', '--no-fund', await source()], { cwd, env });
  const bytes = bytesIn(join(cwd, 'node_modules'));
  await annotate(`The install takes ${(bytes / 1e6).toFixed(1)} MB.`);
  expect(bytes).toBeLessThan(MAX_INSTALL_BYTES);
  const served = ['--no-model', '--server', 'redis', '--port', '0', '--exec', 'redis-cli -u $NETGET_URL ping'];
  expect(await output('npx', ['--no-install', 'netget', ...served], { cwd, env })).toBe('PONG\n');

  // HTTP/3 is no part of the install, and is fetched only once the operator agrees.
  const quic = ['--no-install', 'netget', '--no-model', '--server', 'http3', '--port', '0', '--run-for', '0'];
  const home = { cwd, env: { ...env, XDG_DATA_HOME: join(cwd, 'data') } };
  expect((await run('npx', quic, home)).stderr).toContain('Run "netget --setup http3", or pass --yes');
  expect((await run('npx', [...quic, '--yes'], home)).stderr).toMatch(/Installing HTTP\/3.*is listening/s);

  writeFileSync(join(cwd, 'program.ts'), PROGRAM);
  cpSync(join(ROOT, 'examples/vitest/orders.test.ts'), join(cwd, 'orders.ts'));
  cpSync(join(ROOT, 'test/package/typed-plugin.ts'), join(cwd, 'ruler.ts'));
  const paths = { vitest: [join(ROOT, 'node_modules/vitest/dist/index.d.ts')] };
  const compilerOptions = {
    strict: true,
    declaration: true,
    skipLibCheck: true,
    module: 'nodenext',
    target: 'es2022',
    lib: ['esnext'],
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
    paths,
  };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  await output(join(ROOT, 'node_modules/.bin/tsc'), [], { cwd });
  expect(await output(process.execPath, ['program.js'], { cwd })).toBe('GET script [ { a: 7 } ]\n');

  const measuring = "import('./ruler.js').then(({ measure }) => measure('abc')).then(String).then(console.log)";
  expect(await output(process.execPath, ['-e', measuring], { cwd })).toBe('6\n');
  const elsewhere = join(scratch(), 'ruler.mjs');
  cpSync(join(cwd, 'ruler.js'), elsewhere);
  const ruling = ['--no-model', '--plugin', elsewhere, '--server', 'ruler', '--port', '0'];
  const asked = ['--exec', 'echo abcd | nc -N $NETGET_HOST $NETGET_PORT'];
  expect(await output('npx', ['--no-install', 'netget', ...ruling, ...asked], { cwd, env })).toBe('4\n');

  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: 'npx',
      args: ['--no-install', 'netget', '--mcp'],
      cwd,
      env,
      stderr: 'ignore',
    }),
  );
  const { port } = await (await toolsOf(client)).call('start_server', { protocol: 'http', port: 0 });
  expect((await fetch(`http://127.0.0.1:${port}`)).status).toBe(404);
  await client.close();
});
