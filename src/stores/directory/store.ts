import { RunError } from '../../base/errors.ts';
import { sourceFault } from '../../base/source.ts';
import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind, StoreOptions } from '../store.ts';
import { type Attribute, created, type Entry, type Update } from './entry.ts';
import { ldifFormat } from './format.ts';
import type { LdifRecord } from './ldif.ts';
import { attributeKey, type Dn, dnKey, dnText } from './names.ts';
import { DirectoryError, unlessRefused } from './result.ts';
import { Tree } from './tree.ts';
import { dnKeysIn } from './values.ts';

const MAX_REMEMBERED_DELETIONS = 10_000;
const CLASSES = new Map(Object.entries({ dc: 'domain', ou: 'organizationalUnit', o: 'organization', c: 'country' }));

const typeOfRdn = (dn: Dn): string => attributeKey(dn[0]?.pairs[0]?.[0] ?? '');

/** Runs of entries are put parents first, since exports are in any order. Changes keep their place. */
function inOrder<T extends LdifRecord>(records: T[]): T[] {
  const runs: T[][] = [];
  for (const record of records) {
    const last = runs.at(-1);
    if (record.isContent && last?.[0]?.isContent) last.push(record);
    else runs.push([record]);
  }
  return runs.flatMap((run) => run.sort((a, b) => a.update.dn.length - b.update.dn.length));
}

/** The parents that `dn` lacks, highest first. They end at a domain such as dc=example,dc=test. */
function missingAbove(tree: Tree, dn: Dn): Dn[] {
  const known = tree.nearest(dn)?.dn.length ?? 0;
  const domain = dn.length - 1 - dn.findLastIndex((rdn) => typeOfRdn([rdn]) !== 'dc');
  const highest = known > 0 ? known + 1 : Math.max(domain, 1);
  return Array.from({ length: Math.max(0, dn.length - highest) }, (_, at) => dn.slice(-(highest + at)));
}

function container(dn: Dn): Entry {
  return created(dn, [{ name: 'objectClass', values: ['top', CLASSES.get(typeOfRdn(dn)) ?? 'extensibleObject'] }]);
}

export class DirectoryStore implements Store {
  tree: Tree;
  /** Only `data` sets it, so that no peer's write opens the directory or locks it. */
  holdsPasswords = false;
  #options: StoreOptions;
  #groups: Map<string, string[]> | undefined;
  #deleted = new Set<string>();

  constructor(options: StoreOptions) {
    this.#options = options;
    this.tree = new Tree(options.maxBytes);
  }

  /** All of it goes in, or none. */
  async fill(seed: Seed): Promise<void> {
    if (seed.length === 0) return;
    const tree = new Tree(this.#options.maxBytes, this.tree);
    const records = seed.flatMap((item) =>
      item.kind === 'records' ? (item.records as LdifRecord[]).map((one) => ({ ...one, name: item.source })) : [],
    );
    const made = new Map<string, string>();
    for (const { update, line, isContent, name } of inOrder(records)) {
      try {
        // Files often leave out the top of their tree. A gap under an entry that they do have is a mistake.
        const above = tree.nearest(update.dn);
        for (const dn of update.kind === 'add' && (!above || made.has(above.key))
          ? missingAbove(tree, update.dn)
          : []) {
          tree.put(container(dn));
          made.set(dnKey(dn), dnText(dn));
        }
        if (update.kind === 'add' && (isContent || made.has(dnKey(update.dn))))
          tree.put(created(update.dn, update.attributes));
        else tree.apply(update);
        if (update.kind === 'add') made.delete(dnKey(update.dn));
      } catch (error) {
        if (!(error instanceof DirectoryError)) throw error;
        throw line ? sourceFault({ name }, line, error.message) : new RunError(`${name}: ${error.message}.`);
      }
    }
    this.tree = tree;
    this.holdsPasswords ||= [...tree.entries.values()].some(({ attributes }) => attributes.has('userpassword'));
    this.#changed();
    if (made.size > 0)
      this.#options.warn(`made the parents that the data lacks: ${[...made.values()].slice(0, 5).join('; ')}`);
  }

  apply(update: Update): void {
    this.tree.apply(update);
    if ((update.kind === 'delete' || update.kind === 'rename') && this.#deleted.size < MAX_REMEMBERED_DELETIONS)
      this.#deleted.add(dnKey(update.dn));
    this.#changed();
  }

  /** Nothing is invented once there are more deletions than can be remembered. */
  mayInvent(dn: Dn): boolean {
    return this.#deleted.size < MAX_REMEMBERED_DELETIONS && !dn.some((_, up) => this.#deleted.has(dnKey(dn.slice(up))));
  }

  /** Keeps what a model made up, with any parents that it needs, and with no password. */
  keepInvention(dn: Dn, attributes: readonly Attribute[]): void {
    if (!this.mayInvent(dn) || this.tree.entries.has(dnKey(dn))) return;
    const harmless = attributes.filter(({ name }) => attributeKey(name) !== 'userpassword');
    unlessRefused(() => {
      for (const entry of [...missingAbove(this.tree, dn).map(container), created(dn, harmless)]) this.tree.put(entry);
    });
    this.#changed();
  }

  /** The DNs of the groups that list this entry. */
  groupsOf({ key }: Entry): readonly string[] {
    if (!this.#groups) {
      this.#groups = new Map();
      for (const { dn, attributes } of this.tree.entries.values()) {
        const members = ['member', 'uniquemember'].flatMap((name) => [...dnKeysIn(attributes.get(name)?.values ?? [])]);
        for (const member of new Set(members))
          if (!this.#groups.get(member)?.push(dnText(dn))) this.#groups.set(member, [dnText(dn)]);
      }
    }
    return this.#groups.get(key) ?? [];
  }

  async close(): Promise<void> {
    this.tree = new Tree(0);
    this.#changed();
  }

  #changed(): void {
    this.#groups = undefined;
  }
}

export const directoryKind: StoreKind<DirectoryStore> = {
  name: 'directory',
  holds: ldifFormat,
  create: (options) => new DirectoryStore(options),
};
