// Bundles the command into dist/bundle, and saves V8's compiled code for what an ordinary start runs.
// Workers and child processes run from the plain files beside it.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

const ROOT = fileURLToPath(new URL('../', import.meta.url));
const FOLDER = join(ROOT, 'dist/bundle');
/** Those that every start loads, and one that is an ES module only. Each has its licence file. */
const INLINED = {
  zod: 'LICENSE',
  commander: 'LICENSE',
  'jsonc-parser': 'LICENSE.md',
  'string-width': 'license',
  'strip-ansi': 'license',
  'ansi-regex': 'license',
  'get-east-asian-width': 'license',
};
const SAVE = `const fs = require('node:fs'); const loaded = require(process.argv[1]);
  process.on('exit', () => { for (const [file, { script }] of loaded) {
    fs.writeFileSync(file + process.pid, script.createCachedData());
    fs.renameSync(file + process.pid, file + '.code');
  } });`;
const handler = { type: 'static', actions: [{ type: 'send_http_response', status: 200, body: 'text' }] };
const SAMPLE = [
  {
    type: 'open_server',
    protocol: 'http',
    port: 0,
    event_handlers: [{ event_pattern: '*', match: { path: '/' }, handler }],
  },
  ...['tcp', 'dns', 'redis'].map((protocol) => ({ type: 'open_server', protocol, port: 0 })),
];

const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const external = Object.keys(dependencies).filter((name) => !(name in INLINED));
const { output } = await build({
  cwd: ROOT,
  input: 'src/cli/main.ts',
  platform: 'node',
  logLevel: 'warn',
  resolve: { mainFields: ['module', 'main'] },
  external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)),
  // A file's name follows from its content, since V8 checks saved code against the length of the source alone.
  output: {
    dir: FOLDER,
    format: 'cjs',
    strict: true,
    dynamicImportInCjs: false,
    comments: false,
    entryFileNames: '[name]-[hash].cjs',
    chunkFileNames: '[name]-[hash].cjs',
  },
});
writeFileSync(join(FOLDER, `entry${process.pid}`), output[0].fileName);
renameSync(join(FOLDER, `entry${process.pid}`), join(FOLDER, 'entry'));
for (const [name, file] of Object.entries(INLINED))
  copyFileSync(join(ROOT, 'node_modules', name, file), join(FOLDER, `LICENSE-${name}`));

const scratch = mkdtempSync(join(tmpdir(), 'netget-build-'));
try {
  writeFileSync(join(scratch, 'save.cjs'), `process.argv.splice(1, 1); ${SAVE}`);
  writeFileSync(join(scratch, 'sample.json'), JSON.stringify({ actions: SAMPLE }));
  const run = ['save.cjs', join(ROOT, 'dist/cli/netget.cjs'), '--load', 'sample.json', '--run-for', '0', '--no-model'];
  execFileSync(process.execPath, run, { cwd: scratch, stdio: 'pipe', timeout: 60_000 });
} catch (error) {
  // Some build machines allow no sockets. The command then works, and starts more slowly.
  console.warn(`No compiled code was saved: ${(error as Error).message}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
