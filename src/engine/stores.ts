import { FieldError } from '../base/errors.ts';
import type { Store, StoreKind, StoreOptions } from '../stores/store.ts';

interface Held {
  kind: StoreKind;
  store: Store;
  owners: Set<string>;
}

/** The stores of a run. Each outlives its servers' updates and restarts, and goes when the last of them closes. */
export class Stores {
  #held = new Map<string, Held>();

  /** `name` is that of a shared store. Without one, the store is the owner's alone. */
  take(owner: string, name: string | undefined, kind: StoreKind, options: StoreOptions): Store {
    const key = name === undefined ? owner : `shared ${name}`;
    const held = this.#held.get(key) ?? { kind, store: kind.create(options), owners: new Set() };
    if (held.kind.name !== kind.name)
      throw new FieldError(
        ['store'],
        `"${name}" is a ${held.kind.name} store, and this server needs a ${kind.name} one`,
      );
    held.owners.add(owner);
    this.#held.set(key, held);
    return held.store;
  }

  async release(owner: string): Promise<void> {
    const unused = [...this.#held].filter(([, { owners }]) => owners.delete(owner) && owners.size === 0);
    for (const [key] of unused) this.#held.delete(key);
    await Promise.all(unused.map(([, { store }]) => store.close()));
  }
}
