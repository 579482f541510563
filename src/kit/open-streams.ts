import type { Peer } from './peer.ts';
import type { Action } from './vocabulary.ts';

const byConnection = new WeakMap<AbortSignal, Set<(action: never) => void>>();

/** `onPush` for one of a connection's several streams. It hears no more once `until` aborts. */
export function onStreamPush<A extends Action>(
  peer: Pick<Peer, 'signal' | 'onPush'>,
  until: AbortSignal,
  perform: (action: A) => void,
): void {
  if (until.aborted) return;
  const listeners = byConnection.get(peer.signal) ?? new Set();
  byConnection.set(peer.signal, listeners.add(perform));
  until.addEventListener('abort', () => listeners.delete(perform));
  peer.onPush((action) => {
    for (const listener of [...listeners]) listener(action as never);
  });
}
