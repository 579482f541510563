import { createRequire } from 'node:module';
import type { z as Zod } from 'zod';

/** zod, for a plugin's fields. It loads at its first use, so that importing the library stays cheap. */
export const z: typeof Zod = new Proxy({} as typeof Zod, {
  get: (_, name) => (typeof name === 'string' ? createRequire(import.meta.url)('zod').z[name] : undefined),
});

export namespace z {
  export type infer<T> = Zod.infer<T>;
}
