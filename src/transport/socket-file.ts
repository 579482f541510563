import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, linkSync, rmSync, statSync } from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { codeOf, RunError } from '../base/errors.ts';
import { localAddress } from './address.ts';
import type { Listening } from './listening.ts';
import { cannotCreate, makeFile } from './made-file.ts';
import { type Accepting, BACKLOG, established, streamServer } from './tcp.ts';

/** What fits in sun_path. Node cuts a longer path short without a word, and so names another file. */
const MAX_PATH_BYTES = process.platform === 'linux' ? 107 : 103;
const WINDOWS = process.platform === 'win32';

function fits(path: string): boolean {
  return WINDOWS || Buffer.byteLength(path) <= MAX_PATH_BYTES;
}

/**
 * Node unlinks the name that it bound when it closes, whatever is there by then.
 * So it binds a name of our own, and a hard link, which never replaces a file, gives the socket its real one.
 */
async function bindFile(server: Server, path: string): Promise<() => void> {
  const draft = join(dirname(path), `.${randomBytes(4).toString('hex')}`);
  if (!fits(path) || !fits(draft)) {
    throw new RunError(`${path} is too long for a socket, which takes ${MAX_PATH_BYTES} bytes. Use a shorter folder.`);
  }
  try {
    // Node reports a missing folder as a lack of permission.
    statSync(dirname(path));
    await once(server.listen({ path: draft, backlog: BACKLOG }), 'listening');
  } catch (error) {
    throw cannotCreate(path, error);
  }
  try {
    return makeFile(path, () => {
      chmodSync(draft, 0o600);
      linkSync(draft, path);
    });
  } finally {
    rmSync(draft, { force: true });
  }
}

/** A Windows pipe is no file, and goes with its server. */
async function bindWindowsPipe(server: Server, path: string): Promise<undefined> {
  if (!/^\\\\[.?]\\pipe\\/i.test(path)) {
    throw new RunError(`Node has no socket files on Windows. In place of ${path}, write \\\\.\\pipe\\name.`);
  }
  await once(server.listen({ path, backlog: BACKLOG }), 'listening').catch((error: unknown) => {
    throw cannotCreate(path, error);
  });
}

export async function listenSocketFile(given: string, options: Accepting): Promise<Listening> {
  const path = resolve(given);
  const address = localAddress(path);
  const { server, stop } = streamServer(options, () => address);
  const remove = await (WINDOWS ? bindWindowsPipe : bindFile)(server, path).catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  return {
    address,
    stop() {
      remove?.();
      return stop();
    },
  };
}

export async function connectSocketFile(given: string, signal: AbortSignal): Promise<Socket> {
  const path = resolve(given);
  if (!fits(path)) throw new Error(`the path is over ${MAX_PATH_BYTES} bytes, which is too long for a socket`);
  return established(connect({ path }), 'connect', signal).catch((error: unknown) => {
    throw codeOf(error) === 'ENOENT'
      ? new Error('there is no such socket. Start the server, or check the path')
      : error;
  });
}
