// A server that is more than its replies: it has timers, and announces things to whoever is on its link.
import { messageOf } from '../base/errors.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Listening, Traffic } from '../transport/listening.ts';
import type { Answer, Peer, Session } from './peer.ts';
import type { Host } from './server.ts';

const ASK_AGAIN_MS = 30_000;

export interface Station<From, Packet, Send> {
  /** It is called for each packet at once, also while an earlier one waits for its answer. `peer` is its sender. */
  hear(peer: From, packet: Packet, send: Send): MaybeAsync<void>;
}

/** Calls `start` with the server's own session. If that throws, `listening` is stopped. */
export async function withStation(
  host: Host,
  listening: Listening,
  start: (own: Session, traffic: Traffic) => void,
): Promise<Listening> {
  const traffic = { bytesRead: 0, bytesWritten: 0 };
  try {
    start(host.own(listening.address, traffic), traffic);
    return listening;
  } catch (error) {
    await listening.stop();
    throw error;
  }
}

/** A peer, a server's own session, or a client's link. */
type Owner = Pick<Peer, 'signal' | 'warn'>;

export interface Timer {
  /** Starts the wait afresh, also after it has run out or was stopped. */
  restart(ms?: number): void;
  stop(): void;
}

function timer({ signal, warn }: Owner, firstMs: number, work: () => MaybeAsync<unknown>, repeats: boolean): Timer {
  let running: NodeJS.Timeout | undefined;
  let waitMs = firstMs;
  const run = async (): Promise<unknown> => {
    if (!repeats) stop();
    return work();
  };
  const fire = (): void => void run().catch((error: unknown) => warn(`the connection failed: ${messageOf(error)}`));
  function stop(): void {
    clearInterval(running);
    signal.removeEventListener('abort', stop);
  }
  function restart(ms = waitMs): void {
    stop();
    if (signal.aborted) return;
    waitMs = ms;
    running = setInterval(fire, Math.min(ms, 2 ** 31 - 1));
    signal.addEventListener('abort', stop);
  }
  restart();
  return { restart, stop };
}

/** It ends with its owner, and a failure of `work` is logged. */
export function every(owner: Owner, ms: number, work: () => MaybeAsync<unknown>): Timer {
  return timer(owner, ms, work, true);
}

/** As `every`, but once. */
export function later(owner: Owner, ms: number, work: () => MaybeAsync<unknown>): Timer {
  return timer(owner, ms, work, false);
}

/**
 * Asks what a server is to announce: now, whenever its handlers or its instruction change, and every 30 s while the
 * model fails. `take` gets each answer that is still the latest, and undefined for a failure, which must mean silence.
 */
export function keepAsking<A>(
  own: Owner & Pick<Peer, 'onChange'>,
  ask: () => MaybeAsync<Answer<A>>,
  take: (actions: readonly A[] | undefined) => void,
): void {
  let round = 0;
  const next = later(own, 0, async () => {
    const mine = ++round;
    const answer = await ask();
    if (mine !== round || own.signal.aborted) return;
    if (!answer.ok && answer.by === 'model') next.restart(ASK_AGAIN_MS);
    take(answer.ok ? answer.actions : undefined);
  });
  own.onChange(() => {
    round++;
    next.restart(0);
  });
}
