// Which entries a search finds, and what it is shown of them.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Attribute, Entry } from '../../../stores/directory/entry.ts';
import { compileFilter, covers } from '../../../stores/directory/filter.ts';
import { attributeKey, type Dn, dnKey, dnText, levelsBelow } from '../../../stores/directory/names.ts';
import { DirectoryError, RESULT } from '../../../stores/directory/result.ts';
import type { DirectoryStore } from '../../../stores/directory/store.ts';
import { typeOf, type Value } from '../../../stores/directory/values.ts';
import { testedNames } from './filter-codec.ts';
import type { Result, Search } from './messages.ts';

export const SCHEMA_DN = 'cn=Subschema';
const MAX_SEARCH_SECS = 30;
const MAX_ASKED_ATTRIBUTES = 1024;
/** How long a search works before other peers get a turn. */
const SLICE_MS = 10;
const OPERATIONAL = new Set(
  `entryUUID entryDN entryCSN contextCSN createTimestamp modifyTimestamp creatorsName modifiersName memberOf
  structuralObjectClass hasSubordinates subschemaSubentry`
    .toLowerCase()
    .split(/\s+/),
);
const COMPUTED: Record<string, (entry: Entry, store: DirectoryStore) => readonly Value[]> = {
  entryDN: ({ dn }) => [dnText(dn)],
  subschemaSubentry: () => [SCHEMA_DN],
  hasSubordinates: ({ key }, { tree }) => [tree.hasChildren(key) ? 'TRUE' : 'FALSE'],
  memberOf: (entry, store) => [...store.groupsOf(entry)],
};
const IN_SCOPE = {
  base: (levels: number) => levels === 0,
  one: (levels: number) => levels === 1,
  sub: (levels: number) => levels >= 0,
  children: (levels: number) => levels > 0,
};

export interface Found {
  entries: readonly Entry[];
  code: number;
  /** The entries are the store's own, and not a handler's. */
  source?: Source;
  /** What the search ends with, apart from its code. */
  result?: Result;
}

/** The store, as one peer may see it. */
export interface Source {
  store: DirectoryStore;
  showsPasswordOf(entry: Entry): boolean;
}

/** An entry without what the peer may not see, and with those computed attributes that are among `names`. */
export function viewOf(source: Source | undefined, names: readonly string[]): (entry: Entry) => Entry {
  const computed = Object.entries(COMPUTED).filter(
    ([name]) => names.includes(name.toLowerCase()) || names.includes('+'),
  );
  return (entry) => {
    if (!source) return entry;
    const secret = [...entry.attributes.keys()].filter((key) => key.startsWith('userpassword'));
    const hides = secret.length > 0 && !source.showsPasswordOf(entry);
    if (!hides && computed.length === 0) return entry;
    const attributes = new Map(entry.attributes);
    for (const key of hides ? secret : []) attributes.delete(key);
    for (const [name, compute] of computed) {
      const values = compute(entry, source.store);
      if (values.length > 0) attributes.set(name.toLowerCase(), { name, values });
    }
    return { ...entry, attributes };
  };
}

/** Those of `candidates` that the search's base, scope and filter take in. */
export async function evaluate(
  search: Search,
  base: Dn,
  candidates: readonly Entry[],
  signal: AbortSignal,
  source?: Source,
): Promise<Found> {
  const [test, view] = [compileFilter(search.filter), viewOf(source, testedNames(search.filter))];
  const entries: Entry[] = [];
  let paused = performance.now();
  const deadline = paused + 1000 * Math.min(search.timeLimitSecs || Infinity, MAX_SEARCH_SECS);
  for (const entry of candidates) {
    if (!IN_SCOPE[search.scope](levelsBelow(entry.dn, base))) continue;
    if (test(view(entry))) {
      if (entries.length === search.sizeLimit && search.sizeLimit > 0)
        return { entries, code: RESULT.sizeLimitExceeded, source };
      entries.push(entry);
    }
    if (performance.now() - paused < SLICE_MS) continue;
    await nextTurn();
    paused = performance.now();
    if (paused > deadline || signal.aborted) return { entries, code: RESULT.timeLimitExceeded, source };
  }
  return { entries, code: RESULT.success, source };
}

/** The empty base is above every naming context. */
export function searchStore(search: Search, base: Dn, signal: AbortSignal, source: Source): Promise<Found> {
  const { tree } = source.store;
  const top = base.length > 0 ? [tree.get(base)] : [];
  if (search.scope === 'one' && dnKey(base) === '')
    return evaluate({ ...search, scope: 'sub' }, base, tree.suffixes, signal, source);
  return evaluate(search, base, search.scope === 'base' ? top : [...tree.entries.values()], signal, source);
}

/** Picks the attributes that a search asks for (RFC 4511, 4.5.1.8, and RFC 3673). */
export function selector({ attributes, typesOnly }: Search, source: Source | undefined): (entry: Entry) => Attribute[] {
  if (attributes.length > MAX_ASKED_ATTRIBUTES)
    throw new DirectoryError('adminLimitExceeded', `a search may name ${MAX_ASKED_ATTRIBUTES} attributes`);
  const names = attributes.length > 0 ? attributes.map(attributeKey) : ['*'];
  const [view, asked] = [viewOf(source, names), new Set(names)];
  const isAsked = (key: string, entry: Entry): boolean =>
    asked.has(key) ||
    (key.includes(';') && names.some((name) => covers(name, key))) ||
    asked.has(source && OPERATIONAL.has(typeOf(key)) ? '+' : '*') ||
    // Clients read the root entry with either sign.
    (entry.dn.length === 0 && asked.has('+'));
  return (entry) =>
    [...view(entry).attributes]
      .filter(([key]) => isAsked(key, entry))
      .map(([, attribute]) => (typesOnly ? { ...attribute, values: [] } : attribute));
}
