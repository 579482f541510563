import { type ChildProcess, spawn } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Command } from './runner.ts';

const WINDOWS = process.platform === 'win32';
const KEYS = new Set(['NETGET_API_KEY', 'OPENAI_API_KEY', 'OLLAMA_API_KEY', 'BRAVE_API_KEY']);
/** How long output may trail a group's end. Only a process that has left the group holds it open that long. */
const DRAIN_MS = 1000;
const MAX_TOOL_OUTPUT = 16_000;

/** Descriptor 5 closes however we end, SIGKILL included, and the shell that waits on it then ends the whole group. */
const WATCHED = '( (read -r _ <&5; kill -s KILL 0) </dev/null >/dev/null 2>&1 3<&- 4<&- & ); exec "$@" 5<&-';

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(names: string[]): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return names
    .flatMap((name) =>
      isAbsolute(name) ? name : folders.map((folder) => join(folder, WINDOWS ? `${name}.exe` : name)),
    )
    .find(isProgram);
}

interface Options {
  cwd?: string;
  env?: Record<string, string>;
}

/** A program and all that it starts. They end together, and never outlive us. */
export class ProcessGroup {
  readonly child: ChildProcess;
  /** Resolves once its output is in, to the exit status or to how else it ended. */
  readonly ended: Promise<number | string>;
  #killed = false;

  constructor({ program, args }: Command, { cwd, env }: Options = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !KEYS.has(name.toUpperCase()));
    const child = spawn(WINDOWS ? program : '/bin/sh', WINDOWS ? args : ['-c', WATCHED, 'netget', program, ...args], {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
      stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe', 'pipe'],
      detached: !WINDOWS,
      windowsHide: true,
    });
    this.child = child;
    this.ended = new Promise((resolve) => {
      let drain: NodeJS.Timeout | undefined;
      child.on('error', (error) => resolve(error.message));
      child.on('exit', () => {
        this.kill();
        drain = setTimeout(() => {
          for (const stream of child.stdio) stream?.destroy();
        }, DRAIN_MS);
      });
      child.on('close', (status, signal) => {
        clearTimeout(drain);
        resolve(status ?? String(signal));
      });
    });
    // With no descriptors left there are no streams, and the error event says so.
    for (const stream of child.stdio ?? []) stream?.on('error', () => {});
  }

  kill(): void {
    const { pid, exitCode } = this.child;
    if (this.#killed || pid === undefined) return;
    this.#killed = true;
    if (WINDOWS) {
      if (exitCode === null) spawn('taskkill', ['/pid', String(pid), '/t', '/f']).on('error', () => this.child.kill());
      return;
    }
    try {
      process.kill(-pid, 'SIGKILL');
    } catch {
      // The group is already empty.
    }
  }
}

/** Runs a compiler or a checker to its end. `input` is on its descriptor 4. */
export async function runTool(
  command: Command,
  options: Options & { timeoutMs: number; input?: string },
): Promise<{ status: number | string; stderr: string }> {
  const group = new ProcessGroup(command, options);
  let stderr = '';
  group.child.stdout?.resume();
  group.child.stderr?.setEncoding('utf8').on('data', (text) => {
    stderr = (stderr + text).slice(0, MAX_TOOL_OUTPUT);
  });
  (group.child.stdio?.[4] as NodeJS.WritableStream | undefined)?.end(options.input ?? '');
  const timer = setTimeout(() => group.kill(), options.timeoutMs);
  const status = await group.ended;
  clearTimeout(timer);
  return { status, stderr };
}
