import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';

/** A wait between the pieces of one answer. */
export const pauseMs = z.number().min(0).max(600_000).optional();

/** Resolves early when `signal` aborts, and gives whether there is still anyone to send to. */
export async function paused(milliseconds: number | undefined, signal: AbortSignal): Promise<boolean> {
  if (milliseconds) await sleep(milliseconds, undefined, { signal }).catch(() => {});
  return !signal.aborted;
}
