import { fakeOllama } from '../support/fake-ollama.ts';
import { freePort } from '../support/sockets.ts';
import { daemon, output, PYTHON } from './peers.ts';

export const curl = (...args) => output('curl', ['-q', '-sS', '--noproxy', '*', ...args]);

/** Runs a Python server, which takes its port as an argument and writes `ready` to stderr. */
export async function pythonServer(code, ready = 'ready') {
  const port = await freePort();
  await daemon(PYTHON, ['-u', '-c', code, String(port)], ready);
  return `127.0.0.1:${port}`;
}

/** A model that gives these actions, one for each call. */
export function modelSaying(...actions) {
  return fakeOllama(actions.map((action) => ({ actions: [action] })));
}

export const THROWS = 'function handle() { throw new Error("a private detail"); }';
