// What clients need whose replies are datagrams or frames, which may be lost, forged or malformed.
import { messageOf } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import type { RawListener } from '../transport/raw.ts';
import { PeerFault } from '../wire/fault.ts';
import type { Link } from './client.ts';
import { every, later } from './station.ts';
import type { Events } from './vocabulary.ts';

const MAX_UNREPORTED = 256;

type Owner = Pick<Link, 'signal' | 'warn' | 'ended'>;

/** A malformed packet is dropped with a warning. Any other failure ends the client. */
export function troubleFor(link: Owner): (error: unknown) => void {
  return (error) =>
    error instanceof PeerFault ? link.warn(`dropped a packet: ${messageOf(error)}`) : link.ended(error);
}

/** A socket's listener, whose failures in `receive` go to `troubleFor`. */
export function listenerFor<T, From = number>(
  link: Owner,
  receive: (packet: T, from: From) => void,
): Omit<RawListener<T>, 'receive'> & { receive: typeof receive } {
  const trouble = troubleFor(link);
  return {
    receive(packet, from) {
      try {
        receive(packet, from);
      } catch (error) {
        trouble(error);
      }
    },
    trouble,
    gone: () => link.ended(new Error('the interface is gone')),
  };
}

/** `link.report` for what comes unasked and cannot be paused. Past 256 that wait for a handler, more are dropped. */
export function unaskedReports<E extends Events>(link: Pick<Link<E, Fields>, 'report' | 'warn'>): Link<E>['report'] {
  let waiting = 0;
  return (...report) => {
    if (waiting >= MAX_UNREPORTED) return link.warn(`dropped a packet: ${MAX_UNREPORTED} wait for handlers`);
    waiting++;
    void Promise.resolve(link.report(...report)).then(() => waiting--);
  };
}

interface Patience {
  /** How long to wait in all. */
  ms: number;
  /** It is called at once, and again every `resendMs`. */
  send?(): void;
  resendMs?: number;
}

/** Hands each packet to the step that waits for it. */
export class Expected<T> {
  #owner: Owner;
  #waits = new Set<(packet: T) => boolean>();

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  /** Whether a step took it. */
  offer(packet: T): boolean {
    return [...this.#waits].some((takes) => takes(packet));
  }

  /** The first packet that `fits`, or undefined once the time is up or the client closes. */
  next(fits: (packet: T) => boolean, { ms, send, resendMs }: Patience): Promise<T | undefined> {
    const { signal } = this.#owner;
    if (signal.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const finish = (packet?: T): boolean => {
        for (const one of timers) one.stop();
        signal.removeEventListener('abort', giveUp);
        resolve(packet);
        return this.#waits.delete(takes);
      };
      const giveUp = (): boolean => finish();
      const takes = (packet: T): boolean => fits(packet) && finish(packet);
      const timers = [
        later(this.#owner, ms, giveUp),
        ...(send && resendMs ? [every(this.#owner, resendMs, send)] : []),
      ];
      signal.addEventListener('abort', giveUp);
      this.#waits.add(takes);
      send?.();
    });
  }
}
