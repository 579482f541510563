import { unlessAborted, withTimeout } from '../base/maybe-async.ts';

/** A client's wait for one reply. It rejects when `secs` are up, and at once when `signal` aborts. */
export function inReplyTime<T>(secs: number, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return withTimeout(secs * 1000, new Error(`no reply in ${secs} s`), signal, (limit) => unlessAborted(work(), limit));
}
