// Functions that wait. Alone in a SELECT they wait here, and so hold up no other session.
import { setTimeout as sleep } from 'node:timers/promises';
import { fail } from '../errors.ts';
import { toDouble, toText } from '../values/convert.ts';
import type { Typed, Value } from '../values/types.ts';
import { Lock } from './lock.ts';
import type { Shared } from './shared.ts';

const MAX_NAMED_LOCKS = 10_000;
const MAX_LOCK_NAME = 64;

export const WAITING_FUNCTION = /^(SLEEP|GET_LOCK|RELEASE_LOCK|IS_FREE_LOCK)$/;

interface Waiter {
  owner: object;
  signal: AbortSignal;
  queryMs: number;
}

export function releaseNamedLocks({ namedLocks }: Shared, owner: object, only?: string): void {
  for (const [name, lock] of namedLocks) {
    if (only === undefined || name === only) lock.release(owner);
    if (lock.isIdle) namedLocks.delete(name);
  }
}

export async function callWaiting(
  shared: Shared,
  { owner, signal, queryMs }: Waiter,
  name: string,
  args: Typed[],
): Promise<Value> {
  if (args.length !== (name === 'GET_LOCK' ? 2 : 1))
    fail(1582, `Incorrect parameter count in the call to native function '${name}'`);
  const [{ value, type }, last] = [args[0] as Typed, args.at(-1) as Typed];
  const asked = last.value === null ? 0 : toDouble(last.value, last.type) * 1000;
  const milliseconds = asked < 0 ? queryMs : Math.min(asked, queryMs);
  if (name === 'SLEEP') {
    if (value === null || asked < 0) fail(1210, 'Incorrect arguments to sleep.');
    const isCut = await sleep(milliseconds, false, { signal }).catch(() => true);
    return !isCut && asked > queryMs
      ? fail(3024, 'Query execution was interrupted, maximum statement execution time exceeded')
      : BigInt(isCut);
  }
  const key = value === null ? '' : toText(value, type).toLowerCase();
  if (!key || key.length > MAX_LOCK_NAME)
    fail(3057, `Incorrect user-level lock name '${key.slice(0, MAX_LOCK_NAME)}'.`);
  const { namedLocks } = shared;
  const lock = namedLocks.get(key) ?? new Lock();
  if (name === 'IS_FREE_LOCK') return BigInt(lock.isIdle);
  if (name === 'RELEASE_LOCK') {
    const result = lock.isIdle ? null : BigInt(lock.holder === owner);
    releaseNamedLocks(shared, owner, key);
    return result;
  }
  if (namedLocks.size >= MAX_NAMED_LOCKS) fail(1105, `There are ${MAX_NAMED_LOCKS} named locks already`);
  namedLocks.set(key, lock);
  return BigInt(await lock.acquire(owner, milliseconds, signal));
}
