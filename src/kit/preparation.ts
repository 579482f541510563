import type { Fields } from '../base/json.ts';

/** Something that is read or compiled from an instance's parameters, such as a spec, before anything is opened. */
export interface Preparation<T = unknown> {
  /** It rejects with a FieldError for a parameter that cannot work, so `--check` finds it and an update loses nothing. */
  run(params: Fields): Promise<void>;
  /** What was made of `peer.params` or `link.params`. An update makes it anew, so it must hold no state. */
  of(params: object): T;
}

export function preparation<P, T>(make: (params: P) => Promise<T>): Preparation<T> {
  const made = new WeakMap<object, T>();
  return {
    run: async (params) => void made.set(params, await make(params as P)),
    of: (params) => made.get(params) as T,
  };
}
