import type { Column, Parameter } from '../contract.ts';
import type { Query, TableName, Window } from '../syntax/tree.ts';
import type { Type, Typed, Value } from '../values/types.ts';
import type { Settings } from '../variables.ts';

/** What a statement can see of its connection. */
export interface SessionState {
  connectionId: number;
  user: string;
  host: string;
  database: string | undefined;
  /** The name by which it knows the main database, if that is not its own. */
  alias?: string;
  settings: Settings;
  globals: Settings;
  userVariables: Map<string, Typed>;
  lastInsertId: bigint;
  rowCount: number;
  foundRows: number;
  /** An UPDATE counts the rows that it matches. */
  countsMatches: boolean;
}

export type Warning = [level: 'Note' | 'Warning' | 'Error', code: number, message: string];

/** A translated expression: SQLite's text for it, or its value where that is known already. */
export interface Term {
  type: Type;
  sql?: string;
  value?: Value;
  /** A column that holds what it compares by, which an index can serve. */
  key?: string;
  column?: Pick<Column, 'origin' | 'flags'>;
}

export interface Field {
  name: string;
  term: Term;
  table?: string;
  database?: string;
  /** Only a qualified name finds it, as with the second of a pair of USING columns. */
  hidden?: boolean;
}

/** A table, view or subquery in a FROM clause. */
export interface Relation {
  sql: string;
  /** The primary key's order, where a scan would not give it. People count on it, though SQL does not promise it. */
  order?: string;
  fields: Field[];
}

export interface View {
  query: Query;
  columns?: string[];
  database: string;
}

/** One statement's translation and run. */
export interface Context {
  session: SessionState;
  params: readonly Parameter[];
  /** Microseconds since 1970, as the statement began. */
  now: bigint;
  /** What the SQL calls back, by index. */
  callbacks: ((...values: Value[]) => Value)[];
  /** Counts the terms and relations made so far, which names them and bounds the work. */
  made: number;
  depth: number;
  /** The work that is left for known values, where they are worked out on netget's own thread. */
  allowance?: number;
  /** It is a write in strict mode, so dividing by zero fails. */
  strict?: boolean;
  /** Set by LAST_INSERT_ID(value). */
  chosenId?: bigint;
  warn(...warning: Warning): void;
  /** `alias` is the name that it has in SQLite's text. */
  open(name: TableName, alias: string): Relation | View;
}

export interface Scope {
  context: Context;
  fields: Field[];
  /** For messages, such as 'where clause'. */
  clause: string;
  outer?: Scope;
  /** The database of a view's unqualified tables. */
  database?: string;
  common?: Map<string, (alias: string) => Relation>;
  /** The select list, where a clause can name its items. */
  outputs?: Field[];
  outputsFirst?: boolean;
  windows?: Map<string, Window>;
  /** Whether the query has an aggregate so far. */
  gathers?: { seen: boolean };
  /** The row that VALUES() reads. */
  inserted?: Field[];
}

export const sameName = (left: string | undefined, right: string | undefined): boolean =>
  left === right || left?.toLowerCase() === right?.toLowerCase();

const MAX_WARNINGS = 64;

export function newContext(
  session: SessionState,
  params: readonly Parameter[],
  warnings: Warning[],
  open: Context['open'],
): Context {
  const now = BigInt(Date.now()) * 1000n;
  const warn = (...warning: Warning): void => {
    if (warnings.length < MAX_WARNINGS) warnings.push(warning);
  };
  return { session, params, now, callbacks: [], made: 0, depth: 0, warn, open };
}
