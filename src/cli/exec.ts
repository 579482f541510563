import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { RunError } from '../base/errors.ts';
import { addressesOf } from '../desk/addresses.ts';
import type { Engine } from '../engine/engine.ts';

const WINDOWS = process.platform === 'win32';
const KILL_AFTER_MS = 1000;

/** Each server by its id, the first of each protocol by that name, and the first of all by neither. */
function variablesFor({ servers }: Engine): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const server of servers) {
    for (const prefix of ['NETGET', `NETGET_${server.protocol.toUpperCase()}`, `NETGET_${server.id}`]) {
      for (const [name, value] of Object.entries(addressesOf(server)))
        variables[`${prefix}_${name.toUpperCase()}`] ??= String(value);
    }
  }
  return variables;
}

/** Runs the operator's own command in a shell. Whatever it has started ends with it. */
export function execute(command: string, engine: Engine): { status: Promise<number>; stop(): Promise<void> } {
  const child = spawn(command, {
    shell: true,
    stdio: 'inherit',
    detached: !WINDOWS,
    env: { ...process.env, ...variablesFor(engine) },
  });
  const signalAll = (signal: NodeJS.Signals): void => {
    try {
      if (WINDOWS) child.kill(signal);
      else if (child.pid) process.kill(-child.pid, signal);
    } catch {
      // All of them have ended.
    }
  };
  const killAll = (): void => signalAll('SIGKILL');
  process.on('exit', killAll);
  const status = new Promise<number>((resolve, reject) => {
    child.on('error', (error) => reject(new RunError(`Cannot run --exec: ${error.message}.`)));
    child.on('exit', (code, signal) => resolve(code ?? 128 + constants.signals[signal as NodeJS.Signals]));
  });
  return {
    status,
    async stop() {
      signalAll('SIGTERM');
      const late = setTimeout(killAll, KILL_AFTER_MS);
      await status.catch(() => {});
      clearTimeout(late);
      killAll();
      process.off('exit', killAll);
    },
  };
}
