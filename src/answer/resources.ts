import type { Fields } from '../base/json.ts';

export interface Table {
  columns: string[];
  rows: unknown[][];
}

export interface QueryResult extends Table {
  changes: number;
  last_insert_id: number;
}

export interface SearchResult {
  title: string;
  url: string;
  snippet: string;
}

/**
 * All that an instance's model and scripts can reach besides the event. Each function is already confined to what
 * that instance was given, takes untrusted arguments, and rejects with a message that is fit to show a model.
 */
export interface Resources {
  /** The instance's `files`, as the operator wrote them. */
  readonly files: readonly string[];
  readText(path: string): Promise<string>;
  /** A CSV or TSV file, or a JSON list of objects. */
  readTable(path: string): Promise<Table>;
  /** Its own databases and the global ones. */
  databases(): { id: number; name: string; owner: string; is_memory: boolean }[];
  /** `database` is an id, such as 1 or "db-1", or a name. `params` are bound: a list, or an object for named ones. */
  query(database: string | number, sql: string, params: unknown, signal: AbortSignal): Promise<QueryResult>;
  tasks(): Fields[];
  documentation(protocol: string): Promise<string>;
  /** Present only while the operator has web search on. */
  search?(query: string, signal: AbortSignal): Promise<SearchResult[]>;
}

function none(what: string): () => Promise<never> {
  return () => Promise.reject(new Error(`there are no ${what} here`));
}

export const NO_RESOURCES: Resources = {
  files: [],
  readText: none('files'),
  readTable: none('files'),
  databases: () => [],
  query: none('databases'),
  tasks: () => [],
  documentation: none('docs'),
};
