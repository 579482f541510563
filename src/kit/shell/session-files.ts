import type { MaybeAsync } from '../../base/maybe-async.ts';
import { unlessRefused } from '../../stores/tree/file-error.ts';
import { isInside } from '../../stores/tree/paths.ts';
import type { FileStore } from '../../stores/tree/store.ts';
import type { Connection } from '../../transport/connection.ts';
import { Files } from '../files/files.ts';
import type { FilePeer } from '../files/ruled-files.ts';

const TEMPORARY = '/tmp';

/** Waits for an answer without counting the time against a peer whose input is still being read. */
export function patiently<T>(stream: Connection, answer: MaybeAsync<T>): MaybeAsync<T> {
  return answer instanceof Promise ? stream.answering(answer) : answer;
}

/** Programs take /tmp for granted, so it is made when one first names it. A store that nobody logs in to has none. */
function provideTemporary({ store }: FilePeer, path: string): void {
  if (path !== TEMPORARY && !isInside(path, TEMPORARY)) return;
  if (store.isOpen(TEMPORARY)) store.makeFolder(TEMPORARY);
}

class SessionFiles extends Files {
  #peer: FilePeer;

  constructor(peer: FilePeer) {
    super(peer);
    this.#peer = peer;
  }

  override async stat(path: string): ReturnType<Files['stat']> {
    provideTemporary(this.#peer, path);
    return super.stat(path);
  }

  override async list(path: string): ReturnType<Files['list']> {
    provideTemporary(this.#peer, path);
    return super.list(path);
  }

  override async upload(...args: Parameters<Files['upload']>): ReturnType<Files['upload']> {
    provideTemporary(this.#peer, args[0]);
    return super.upload(...args);
  }

  override async makeFolder(...args: Parameters<Files['makeFolder']>): Promise<void> {
    if (args[0] !== TEMPORARY) provideTemporary(this.#peer, args[0]);
    return super.makeFolder(...args);
  }
}

/** Files for a part of a connection, such as a channel or a command. `signal` cancels its questions and closes them. */
export function sessionFiles(peer: FilePeer, stream: Connection, username: string, signal: AbortSignal): Files {
  const files = new SessionFiles({
    store: peer.store,
    signal,
    get storeIsOn() {
      return peer.storeIsOn;
    },
    get inventsMisses() {
      return peer.inventsMisses;
    },
    isHandled: (event) => peer.isHandled(event),
    foresee: (event, fields) => peer.foresee(event, fields),
    namedInRules: (event, field) => peer.namedInRules(event, field),
    ask(event, fields, options) {
      signal.throwIfAborted();
      return patiently(stream, peer.ask(event, fields, { ...options, signal }));
    },
  });
  files.username = username;
  return files;
}

/** A home that cannot be made, because a file has its name or the store is full, stays missing. */
export function provideHome(store: FileStore, home: string): void {
  unlessRefused(() => store.makeFolders(home, 'given'));
}
