// Starts the programs that are measured, and installs those that are missing.
import { type ChildProcess, execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../', import.meta.url));
export const NETGET = join(ROOT, 'dist/cli/netget.cjs');
const PEERS = join(ROOT, '.peers/bench');
export const WIREMOCK = join(PEERS, 'node_modules/wiremock/build/wiremock-standalone-3.13.2.jar');
export const MOUNTEBANK = join(PEERS, 'node_modules/@mbtest/mountebank/bin/mb');
export const PYTHON = join(ROOT, '.peers/python/bin/python');
const START_TIMEOUT_MS = 60_000;

process.env.PATH += `${delimiter}/usr/sbin`;
const folder = mkdtempSync(join(tmpdir(), 'netget-bench-'));
const running = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
  rmSync(folder, { recursive: true, force: true });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

export type Command = [program: string, ...args: (string | number)[]];

export interface Started {
  port: number;
  pid: number;
  stop(): Promise<void>;
}

/** The peers go in .peers, and never into the project's dependencies. */
export function installPeers(): void {
  const isMissing = (name: string): boolean => spawnSync('sh', ['-c', `command -v ${name}`]).status !== 0;
  if (
    [
      'wrk',
      'dnsperf',
      'java',
      'unbound',
      'redis-server',
      'redis-benchmark',
      'mosquitto',
      'mosquitto_pub',
      'sshd',
      'sftp',
      'curl',
      PYTHON,
    ].some(isMissing)
  ) {
    execFileSync(join(ROOT, 'scripts/install-peers.sh'), ['--bench'], { stdio: 'inherit' });
  }
  if (existsSync(WIREMOCK) && existsSync(MOUNTEBANK)) return;
  mkdirSync(PEERS, { recursive: true });
  const packages = ['wiremock@3.13.2', '@mbtest/mountebank@2.9.2'];
  execFileSync('npm', ['install', '--prefix', PEERS, '--ignore-scripts', '--no-audit', ...packages], {
    stdio: 'inherit',
  });
}

/** Writes a temporary file, and gives its path. */
export function file(name: string, content: unknown): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function output([program, ...args]: Command): Promise<string> {
  return (await promisify(execFile)(program, args.map(String))).stdout;
}

/** Resolves once `check` passes, which must throw unless the answer is right. */
export async function start(
  [program, ...args]: Command,
  port: number,
  check: (port: number) => Promise<unknown>,
  pauseMs = 100,
): Promise<Started> {
  const child = spawn(program, args.map(String), { stdio: 'ignore', cwd: folder });
  const exited = once(child, 'exit').finally(() => running.delete(child));
  running.add(child);
  for (const deadline = Date.now() + START_TIMEOUT_MS; ; await sleep(pauseMs)) {
    try {
      await check(port);
      break;
    } catch (error) {
      if (!running.has(child) || Date.now() > deadline)
        throw new Error(`${program} ${args.join(' ')} gave no right answer`, { cause: error });
    }
  }
  return {
    port,
    pid: Number(child.pid),
    async stop() {
      child.kill();
      await exited;
    },
  };
}

export function netget(server: Record<string, unknown>, port: number, ...flags: string[]): Command {
  const document = file(`netget-${port}.json`, { actions: [{ type: 'open_server', port, ...server }] });
  return [process.execPath, NETGET, '--load', document, ...flags];
}

export function node(code: string, port: number): Command {
  return [process.execPath, file(`bare-${port}.cjs`, code), port];
}

export function median(values: readonly number[]): number {
  return Number([...values].sort((a, b) => a - b)[values.length >> 1]);
}
