/** State that lasts as long as a server's store, and so through its updates and restarts. */
export function keptWithStore<T>(make: () => T): (peer: { store: object }) => T {
  const kept = new WeakMap<object, T>();
  return ({ store }) => {
    const state = kept.get(store) ?? make();
    kept.set(store, state);
    return state;
  };
}
