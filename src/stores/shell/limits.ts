import { setImmediate as nextTurn } from 'node:timers/promises';

export const MAX_SOURCE_LENGTH = 64 * 1024;
export const MAX_DEPTH = 32;
/** Of one command's words, of one line of input, and of all variables. */
export const MAX_TEXT_LENGTH = 1024 * 1024;
export const MAX_WORDS = 20_000;
export const MAX_STAGES = 64;
const MAX_STEPS = 200_000;
const MAX_MOVED_BYTES = 4 * 1024 ** 3;
const MAX_HELD_BYTES = 32 * 1024 * 1024;
const MAX_MADE_BYTES = 32 * 1024 * 1024;
const SLICE_MS = 8;

/** Ends the whole command line. The peer is told the message. */
export class Stopped extends Error {}

/** What one command line may use. */
export class Budget {
  readonly signal: AbortSignal;
  /** The pipeline stages that are running. */
  stages = 0;
  #stop: { reason: unknown } | undefined;
  #steps = 0;
  #moved = 0;
  #held = 0;
  #made = 0;
  #sliceEnd = performance.now() + SLICE_MS;

  constructor(signal: AbortSignal) {
    this.signal = signal;
  }

  /** A command, a turn of a loop, or a name in a walk of folders. */
  step(): Promise<void> | undefined {
    if (++this.#steps > MAX_STEPS) throw new Stopped(`stopped after ${MAX_STEPS} steps`);
    return this.pause();
  }

  /** Bytes that are read from a file or written anywhere. */
  move(bytes: number): Promise<void> | undefined {
    this.#moved += bytes;
    if (this.#moved > MAX_MOVED_BYTES) throw new Stopped('stopped after moving 4 GiB');
    return this.pause();
  }

  /** Bytes that are kept in memory. */
  hold(bytes: number): void {
    this.#held += bytes;
    if (this.#held > MAX_HELD_BYTES) throw new Stopped('stopped after holding 32 MiB');
  }

  /** Bytes that come from no input, as those of `yes` do. */
  make(bytes: number): void {
    this.#made += bytes;
    if (this.#made > MAX_MADE_BYTES) throw new Stopped('stopped after making 32 MiB');
  }

  /** Has every other command of the line throw `reason` too. */
  stop(reason: unknown): void {
    this.#stop ??= { reason };
  }

  /** Gives other peers a turn, when one is due. */
  pause(): Promise<void> | undefined {
    this.signal.throwIfAborted();
    if (this.#stop) throw this.#stop.reason;
    if (performance.now() < this.#sliceEnd) return undefined;
    return nextTurn().then(() => {
      this.#sliceEnd = performance.now() + SLICE_MS;
    });
  }
}
