import type { Blocked } from './commands/command.ts';
import type { Keyspace } from './keyspace.ts';
import { type Bytes, failureOf, NO_ARRAY, type Reply } from './reply.ts';

/** A command with no timeout of its own gives up after this. */
export const MAX_WAIT_MS = 7 * 86_400_000;

/** Waits for a blocked command's reply. After `cancel` it takes nothing, and gives what a timeout gives. */
export function waitFor(db: Keyspace, blocked: Blocked): { reply: Promise<Reply>; cancel(): void } {
  let finish = (_reply: Reply): void => {};
  const reply = new Promise<Reply>((resolve) => {
    const waiter = (key: Bytes): void => {
      if (db.entry(key)?.type !== blocked.type) return;
      try {
        finish(blocked.take(key));
      } catch (error) {
        finish(failureOf(error));
      }
    };
    const timer = setTimeout(() => finish(NO_ARRAY), Math.min(blocked.timeoutMs || MAX_WAIT_MS, MAX_WAIT_MS));
    finish = (result) => {
      clearTimeout(timer);
      for (const key of blocked.keys) db.waiters.leave(key, waiter);
      resolve(result);
    };
    for (const key of blocked.keys) db.waiters.join(key, waiter);
  });
  return { reply, cancel: () => finish(NO_ARRAY) };
}
