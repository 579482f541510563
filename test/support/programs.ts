import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { scratch } from './scratch.ts';
import { until } from './waiting.ts';

export const NETGET = fileURLToPath(new URL('../../dist/cli/netget.cjs', import.meta.url));

/** Starts a program that is ended with the test. One that is missing rejects `exited`, and so fails the test. */
export function start(command, args, { input, ...options } = {}) {
  const child = spawn(command, args, options);
  const out = [];
  const err = [];
  child.stdout.on('data', (chunk) => out.push(chunk));
  child.stderr.on('data', (chunk) => err.push(chunk));
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);
  const stdout = () => Buffer.concat(out).toString();
  const stderr = () => Buffer.concat(err).toString();
  const exited = new Promise((resolve, reject) => {
    child.on('error', (error) =>
      reject(new Error(`Cannot run ${command} (${error.code}). scripts/install-peers.sh installs the peers.`)),
    );
    child.on('close', (status, signal) =>
      resolve({ status, signal, stdout: stdout(), stderr: stderr(), bytes: Buffer.concat(out) }),
    );
  });
  onTestFinished(async () => {
    child.kill();
    const timer = setTimeout(() => child.kill('SIGKILL'), 5000);
    await exited.finally(() => clearTimeout(timer));
  });
  return { child, exited, stdout, stderr };
}

/** Runs a program to its end, with `input` or nothing on its stdin. */
export function run(command, args, options = {}) {
  return start(command, args, { input: '', ...options }).exited;
}

export function netget(args, options) {
  return run(process.execPath, [NETGET, ...args], options);
}

/** Starts the command, and resolves once its ready file is there. */
export async function startNetget(args, { timeout, command = NETGET, ...options } = {}) {
  const folder = scratch();
  const [readyFile, journalFile] = [join(folder, 'ready.json'), join(folder, 'journal.jsonl')];
  const running = start(
    process.execPath,
    [command, '--ready-file', readyFile, '--journal', journalFile, ...args],
    options,
  );
  await until(() => existsSync(readyFile) || running.child.exitCode !== null, timeout);
  if (!existsSync(readyFile)) throw new Error(`netget did not start:\n${(await running.exited).stderr}`);
  const ready = JSON.parse(readFileSync(readyFile, 'utf8'));
  const journal = () =>
    readFileSync(journalFile, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return { ...running, ready, port: ready.servers[0]?.port, journal };
}
