// The entries of a directory, and the rules that keep them a tree.
import { created, type Entry, modified, renamed, sizeOf, type Update } from './entry.ts';
import { type Dn, dnKey, dnText, levelsBelow, MAX_DN_LENGTH } from './names.ts';
import { DirectoryError } from './result.ts';

export class Tree {
  /** By key, in the order of their making. */
  readonly entries: Map<string, Entry>;
  #children: Map<string, number>;
  #bytes: number;
  #maxBytes: number;

  /** A copy of `other` can be changed, and dropped if that fails. */
  constructor(maxBytes: number, other?: Tree) {
    this.entries = new Map(other?.entries);
    this.#children = new Map(other ? other.#children : []);
    this.#bytes = other ? other.#bytes : 0;
    this.#maxBytes = maxBytes;
  }

  /** The entry itself, or the lowest one above it. */
  nearest(dn: Dn): Entry | undefined {
    for (let up = 0; up < dn.length; up++) {
      const entry = this.entries.get(dnKey(dn.slice(up)));
      if (entry) return entry;
    }
    return undefined;
  }

  get(dn: Dn): Entry {
    const found = this.nearest(dn);
    if (found?.dn.length === dn.length) return found;
    throw new DirectoryError('noSuchObject', `there is no entry ${dnText(dn)}`, dnText(found?.dn ?? []));
  }

  hasChildren(key: string): boolean {
    return this.#children.has(key);
  }

  /** The entries with no parent. */
  get suffixes(): Entry[] {
    return [...this.entries.values()].filter(({ dn }) => !this.entries.has(dnKey(dn.slice(1))));
  }

  /** Adds an entry, or replaces the one of that name. */
  put(entry: Entry): void {
    const old = this.entries.get(entry.key);
    if (!old) this.#checkPlace(entry.dn);
    this.#exchange(old ? [old] : [], [entry]);
  }

  apply(update: Update): void {
    if (update.kind === 'add') {
      this.#checkPlace(update.dn);
      this.#exchange([], [created(update.dn, update.attributes)]);
      return;
    }
    const entry = this.get(update.dn);
    if (update.kind === 'modify') this.put(modified(entry, update.changes));
    else if (update.kind === 'rename') this.#rename(entry, update);
    else if (this.hasChildren(entry.key))
      throw new DirectoryError('notAllowedOnNonLeaf', `there are entries under ${dnText(entry.dn)}`);
    else this.#exchange([entry], []);
  }

  /** An entry needs its parent, unless nothing is above it. It then starts a naming context. */
  #checkPlace(dn: Dn): void {
    if (dn.length === 0) throw new DirectoryError('unwillingToPerform', 'the root entry cannot be written');
    const above = this.nearest(dn);
    if (above?.dn.length === dn.length) throw new DirectoryError('entryAlreadyExists', `${dnText(dn)} exists already`);
    if (above) this.get(dn.slice(1));
  }

  #rename(entry: Entry, { rdn, superior, dropsOldRdn }: Update & { kind: 'rename' }): void {
    if (rdn.length !== 1) throw new DirectoryError('invalidDNSyntax', 'the new RDN must be one, such as cn=name');
    if (superior && levelsBelow(superior, entry.dn) >= 0)
      throw new DirectoryError('unwillingToPerform', 'an entry cannot move under itself');
    const dn = [...rdn, ...(superior ? this.get(superior).dn : entry.dn.slice(1))];
    if (dnKey(dn) !== entry.key) this.#checkPlace(dn);
    const old = this.hasChildren(entry.key)
      ? [...this.entries.values()].filter((one) => levelsBelow(one.dn, entry.dn) >= 0)
      : [entry];
    const moved = old.map((one) => {
      const place = [...one.dn.slice(0, -entry.dn.length), ...dn];
      const key = dnKey(place);
      if (dnText(place).length > MAX_DN_LENGTH) throw new DirectoryError('invalidDNSyntax', 'a DN would be too long');
      if (key !== one.key && this.entries.has(key))
        throw new DirectoryError('entryAlreadyExists', `${dnText(place)} exists already`);
      return one === entry ? renamed(entry, dn, dropsOldRdn) : { ...one, dn: place, key };
    });
    this.#exchange(old, moved);
  }

  #exchange(old: Entry[], fresh: Entry[]): void {
    const total = (entries: Entry[]): number => entries.reduce((sum, entry) => sum + sizeOf(entry), 0);
    const growth = total(fresh) - total(old);
    if (growth > 0 && this.#bytes + growth > this.#maxBytes)
      throw new DirectoryError('adminLimitExceeded', 'the directory is full, at max_store_mb');
    this.#bytes += growth;
    const kept = new Set(fresh.map(({ key }) => key));
    for (const entry of old) {
      this.#count(entry, -1);
      if (!kept.has(entry.key)) this.entries.delete(entry.key);
    }
    for (const entry of fresh) {
      this.#count(entry, 1);
      this.entries.set(entry.key, entry);
    }
  }

  #count({ dn }: Entry, step: number): void {
    const parent = dnKey(dn.slice(1));
    const count = (this.#children.get(parent) ?? 0) + step;
    if (count > 0) this.#children.set(parent, count);
    else this.#children.delete(parent);
  }
}
