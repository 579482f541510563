import { createHook } from 'node:async_hooks';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, vi } from 'vitest';

export const MEBIBYTE = 1024 * 1024;
const HANDLES = { tcp: 'sockets', udp: 'sockets', pipe: 'pipes', process: 'children' };

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');
process.report.excludeNetwork = true;

function heldBytes() {
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

/** The report lists handles that are unref'd too, which would let the process exit and are leaks all the same. */
function countHandles() {
  const { libuv, workers } = process.report.getReport();
  const counts = { sockets: 0, pipes: 0, children: 0, threads: workers.length };
  for (const { type } of libuv) if (HANDLES[type]) counts[HANDLES[type]]++;
  return counts;
}

/** Where the timer that is being made comes from, unless it is the test runner's or `fetch`'s own. */
function timerOrigin() {
  const frames = new Error().stack.split('\n').slice(1);
  if (frames.some((frame) => frame.includes('undici'))) return undefined;
  const origin = frames.find((frame) => frame.includes('/') && !/node:|survival\/leaks\.ts/.test(frame));
  return origin?.includes('vitest') ? undefined : origin?.trim();
}

/** Notes what the process holds now. Load the code under test first, since modules stay in the heap. */
export function watchForLeaks({ heapMargin = 24 * MEBIBYTE } = {}) {
  const timers = new Set();
  const hook = createHook({
    init(_id, type, _trigger, timer) {
      const origin = type === 'Timeout' && timerOrigin();
      if (origin) timers.add({ origin, timer: new WeakRef(timer) });
    },
  }).enable();
  onTestFinished(() => void hook.disable());
  const [handles, bytes] = [countHandles(), heldBytes()];

  function forgetEndedTimers() {
    for (const entry of timers) if (entry.timer.deref()?._destroyed !== false) timers.delete(entry);
  }

  function heapGrowth() {
    forgetEndedTimers();
    const growth = heldBytes() - bytes;
    return growth > heapMargin ? { heap: growth } : {};
  }

  function stillOpen() {
    forgetEndedTimers();
    const more = Object.entries(countHandles()).map(([kind, count]) => [kind, count - handles[kind]]);
    return {
      ...Object.fromEntries(more.filter(([, count]) => count > 0)),
      ...(timers.size > 0 && { timers: [...timers].map(({ origin }) => origin) }),
    };
  }

  const settles = (look) => vi.waitFor(() => expect(look()).toEqual({}), { timeout: 20_000, interval: 50 });
  return {
    /** What is held now and was not at the start. */
    found: () => ({ ...heapGrowth(), ...stillOpen() }),
    /** Checks the heap while `engine` runs, since its stop would free what it has hoarded, and all the rest after. */
    async expectNone(engine) {
      await settles(heapGrowth);
      await engine?.close();
      await settles(stillOpen);
    },
  };
}
