import { MAIN_DATABASE } from '../messages.ts';
import type { Check, ColumnDefinition, ForeignKey, Index, Query, TableName, Written } from '../syntax/tree.ts';
import { sameName } from '../translate/context.ts';
import type { Sqlite } from './sqlite.ts';

export type Named<T> = T & { name: string };

/** In SQLite it is t<id>, and its columns are c0, c1 and so on. It is never changed in place. */
export interface Table {
  kind: 'table';
  id: number;
  database: string;
  name: string;
  columns: ColumnDefinition[];
  /** `implied` marks one that only a foreign key asked for. */
  indexes: Named<Index & { implied?: boolean }>[];
  foreignKeys: Named<ForeignKey>[];
  checks: Named<Check>[];
  collation?: string;
  comment?: string;
  created: string;
}

export interface StoredView {
  kind: 'view';
  database: string;
  name: string;
  columns?: string[];
  query: Written<Query>;
  /** The database that was in use as it was made. */
  home: string;
}

interface Database {
  kind: 'database';
  name: string;
  collation?: string;
}

type Entry = Table | StoredView | Database | { kind: 'dropped' };

const keyOf = ({ database, name }: TableName): string => JSON.stringify([database?.toLowerCase(), name.toLowerCase()]);

/** The definitions, kept in SQLite so that they commit with the tables, and read from memory. */
export class Catalog {
  #writer: Sqlite;
  #entries = new Map<string, Entry>();
  #children = new Map<Table, [Table, Named<ForeignKey>][]>();
  /** Each table's next AUTO_INCREMENT value. As in InnoDB, a rollback does not take it back. */
  #counters = new Map<number, bigint>();
  #unsaved = new Set<number>();
  #lastId = 0;

  constructor(writer: Sqlite) {
    this.#writer = writer;
    writer.atomically(() => {
      if (writer.all("SELECT 1 FROM sqlite_schema WHERE name = 'catalog'").length > 0) return;
      writer.exec(
        'CREATE TABLE catalog (key TEXT PRIMARY KEY, json); CREATE TABLE counters (id INTEGER PRIMARY KEY, next)',
      );
      this.put({ kind: 'database', name: MAIN_DATABASE });
    });
    for (const [id, next] of writer.all('SELECT id, next FROM counters'))
      this.#counters.set(Number(id), next as bigint);
    this.reload();
  }

  /** Forgets the changes that SQLite has rolled back. */
  reload(): void {
    this.#entries = new Map(
      this.#writer.all('SELECT key, json FROM catalog').map(([key, json]) => [String(key), JSON.parse(String(json))]),
    );
    this.#children.clear();
    this.#lastId = this.tables().reduce((last, { id }) => Math.max(last, id), this.#lastId);
  }

  newId(): number {
    return ++this.#lastId;
  }

  databases(): Database[] {
    return [...this.#entries.values()].filter((entry) => entry.kind === 'database');
  }

  database(name: string): Database | undefined {
    return this.#entries.get(keyOf({ name })) as Database | undefined;
  }

  relations(database?: string): (Table | StoredView)[] {
    return [...this.#entries.values()]
      .filter((entry) => entry.kind === 'table' || entry.kind === 'view')
      .filter((entry) => database === undefined || sameName(entry.database, database))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  tables(): Table[] {
    return this.relations().filter((entry) => entry.kind === 'table');
  }

  find(name: Required<TableName>): Table | StoredView | undefined {
    const entry = this.#entries.get(keyOf(name));
    return entry?.kind === 'table' || entry?.kind === 'view' ? entry : undefined;
  }

  everHad(name: Required<TableName>): boolean {
    return this.#entries.has(keyOf(name));
  }

  /** The foreign keys that point at a table. */
  childrenOf(parent: Table): [Table, Named<ForeignKey>][] {
    const children =
      this.#children.get(parent) ??
      this.tables().flatMap((table) =>
        table.foreignKeys
          .filter((key) => keyOf(key.parent) === keyOf(parent))
          .map((key): [Table, Named<ForeignKey>] => [table, key]),
      );
    this.#children.set(parent, children);
    return children;
  }

  put(entry: Table | StoredView | Database): void {
    this.#set(keyOf(entry), entry);
  }

  remove(entry: Table | StoredView | Database): void {
    if (entry.kind !== 'database') this.#set(keyOf(entry), { kind: 'dropped' });
    else if (this.#entries.delete(keyOf(entry))) this.#writer.run('DELETE FROM catalog WHERE key = ?', [keyOf(entry)]);
  }

  counter({ id }: Table): bigint {
    return this.#counters.get(id) ?? 1n;
  }

  setCounter({ id }: Table, next: bigint): void {
    this.#counters.set(id, next < 1n << 63n ? next : (1n << 63n) - 1n);
    this.#unsaved.add(id);
  }

  saveCounters(): void {
    for (const id of this.#unsaved)
      this.#writer.run('REPLACE INTO counters VALUES (?, ?)', [BigInt(id), this.#counters.get(id) ?? 1n]);
    this.#unsaved.clear();
  }

  #set(key: string, entry: Entry): void {
    this.#writer.run('REPLACE INTO catalog VALUES (?, ?)', [key, JSON.stringify(entry)]);
    this.#entries.set(key, entry);
    this.#children.clear();
  }
}
