import { vi } from 'vitest';

/** Resolves to the first truthy result of `condition`. */
export function until<T>(condition: () => T | Promise<T>, timeout = 30_000) {
  return vi.waitUntil(condition, { timeout, interval: 10 });
}
