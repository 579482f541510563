// Real programs: the clients that check a case, and the server that a client's case talks to.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { delimiter } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Case } from './cases.ts';

const MAX_OUTPUT = 100_000;
const PEER_START_MS = 30_000;
/** How long a command may run in all while no model call does. */
const MAX_IDLE_SECS = 20;
const NOT_FOUND = 127;
const PEERS = ['python', 'kubectl'].map((name) => fileURLToPath(new URL(`../.peers/${name}/bin`, import.meta.url)));

export interface Place {
  folder: string;
  port: number;
  /** The longest that a client should wait for one answer, as $WAIT. */
  waitSecs: number;
}

function shell(command: string, { folder, port, waitSecs }: Place): ChildProcess {
  const env = {
    PATH: [...PEERS, process.env.PATH, '/usr/sbin'].join(delimiter),
    HOME: folder,
    PORT: String(port),
    URL: `http://127.0.0.1:${port}`,
    WAIT: String(waitSecs),
    // psql would otherwise give up where the model is to judge the login.
    PGPASSWORD: 'any',
    OUTPUT: 'output.txt',
    ASK: fileURLToPath(new URL('ask.py', import.meta.url)),
  };
  return spawn('bash', ['-c', `exec 2>&1; ${command}`], {
    cwd: folder,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
}

function endGroup({ pid }: ChildProcess): void {
  try {
    process.kill(-Number(pid), 'SIGKILL');
  } catch {
    // All of them have ended.
  }
}

/** What `command` prints, with no carriage returns. A missing program ends the run, since it is not the model's fault. */
export async function outputOf(command: string, place: Place, isModelBusy = (): boolean => false): Promise<string> {
  const child = shell(command, place);
  let output = '';
  child.stdout?.on('data', (chunk) => {
    output = `${output}${chunk}`.slice(0, MAX_OUTPUT);
  });
  let idleSecs = 0;
  const timer = setInterval(() => {
    if (!isModelBusy() && ++idleSecs > MAX_IDLE_SECS) endGroup(child);
  }, 1000);
  child.once('exit', () => endGroup(child));
  const [status] = await once(child, 'close');
  clearInterval(timer);
  if (status === NOT_FOUND && /^bash: .*command not found/m.test(output))
    throw new Error(`${output.trim()}. scripts/install-peers.sh installs the clients.`);
  return output.replaceAll('\r', '');
}

/** What is wrong with a check's output, if anything. */
export function faultIn(output: string, { has, lacks }: Case['checks'][number]): string | undefined {
  const isThere = (pattern: string): boolean => new RegExp(pattern, 'm').test(output);
  const missing = has.find((pattern) => !isThere(pattern));
  const unwanted = lacks.find(isThere);
  return missing ? `lacks /${missing}/` : unwanted && `has /${unwanted}/`;
}

function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });
}

/** Resolves, to what stops it, once it listens. */
export async function startPeer(command: string, place: Place): Promise<() => void> {
  const child = shell(command, place);
  child.stdout?.resume();
  for (const deadline = Date.now() + PEER_START_MS; !(await isListening(place.port)); await delay(50)) {
    if (child.exitCode === null && Date.now() < deadline) continue;
    endGroup(child);
    throw new Error(`This server did not start: ${command}. scripts/install-peers.sh installs it.`);
  }
  return () => endGroup(child);
}
