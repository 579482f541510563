// Parsed statements. They are plain JSON, since the catalog keeps views, defaults and checks as trees.

export interface TableName {
  database?: string;
  name: string;
}

export interface Written<T> {
  tree: T;
  text: string;
}

export interface Ordering {
  by: Expression;
  descending: boolean;
}

export interface Window {
  base?: string;
  partition: Expression[];
  order: Ordering[];
  /** Keywords and integers only. */
  frame: string;
}

export interface Call {
  kind: 'call';
  /** A function or an operator, in upper case. */
  name: string;
  args: Expression[];
  distinct?: boolean;
  order?: Ordering[];
  separator?: string;
  over?: Window;
}

export interface ColumnName {
  kind: 'column';
  database?: string;
  table?: string;
  name: string;
}

export interface Variable {
  kind: 'variable';
  scope: 'user' | 'session' | 'global';
  name: string;
}

export type Expression =
  | { kind: 'string' | 'number' | 'hex'; text: string }
  | { kind: 'null' }
  | { kind: 'default' }
  | { kind: 'parameter'; index: number }
  | ColumnName
  | Variable
  | Call
  | { kind: 'row'; items: Expression[] }
  | { kind: 'interval'; amount: Expression; unit: string }
  | { kind: 'cast'; value: Expression; to: DataType }
  | { kind: 'subquery' | 'exists'; query: Query }
  | { kind: 'quantified'; value: Expression; operator: string; all: boolean; query: Query };

export type SelectItem = { kind: 'star'; table?: string } | { kind: 'item'; value: Expression; name: string };

export type Source =
  | { kind: 'table'; table: TableName; alias?: string }
  | { kind: 'derived'; query: Query; alias: string; columns?: string[] }
  | {
      kind: 'join';
      type: 'INNER' | 'LEFT' | 'RIGHT';
      left: Source;
      right: Source;
      on?: Expression;
      using?: string[] | 'natural';
    };

export interface Select {
  kind: 'select';
  distinct: boolean;
  items: SelectItem[];
  from?: Source;
  where?: Expression;
  group: Expression[];
  having?: Expression;
  windows: [string, Window][];
  into?: string[];
  countsAll?: boolean;
}

export interface Compound {
  kind: 'compound';
  operator: 'UNION' | 'INTERSECT' | 'EXCEPT';
  all: boolean;
  left: Body;
  right: Body;
}

export type Body = Select | Compound | Query;

export interface CommonTable {
  name: string;
  columns?: string[];
  query: Query;
  recursive: boolean;
}

export interface Bounds {
  order: Ordering[];
  limit?: Expression;
  offset?: Expression;
}

export interface Query extends Bounds {
  kind: 'query';
  with: CommonTable[];
  body: Body;
}

export interface DataType {
  /** In lower case, and MySQL's own name where there are synonyms. `any` is a data file's column of no type. */
  name: string;
  size?: number;
  scale?: number;
  unsigned?: boolean;
  zerofill?: boolean;
  choices?: string[];
  collation?: string;
}

export interface ColumnDefinition {
  name: string;
  type: DataType;
  notNull?: boolean;
  default?: Written<Expression>;
  generated?: Written<Expression>;
  updatesToNow?: boolean;
  counts?: boolean;
  comment?: string;
}

export interface Index {
  kind: 'index';
  name?: string;
  type: 'PRIMARY' | 'UNIQUE' | 'KEY' | 'FULLTEXT';
  parts: { column: string; length?: number; descending?: boolean }[];
}

export interface ForeignKey {
  kind: 'foreign';
  name?: string;
  columns: string[];
  parent: TableName;
  parentColumns: string[];
  onDelete?: string;
  onUpdate?: string;
}

export interface Check {
  kind: 'check';
  name?: string;
  condition: Written<Expression>;
}

export interface TableOptions {
  autoIncrement?: number;
  collation?: string;
  comment?: string;
}

/** CREATE TABLE is a list of these too, made to an empty table. */
export type Change =
  | Index
  | ForeignKey
  | Check
  | { kind: 'column'; column: ColumnDefinition; replaces?: string; after?: string | null }
  | {
      kind: 'drop';
      what: 'COLUMN' | 'INDEX' | 'FOREIGN KEY' | 'CHECK' | 'CONSTRAINT';
      name: string;
      ifExists?: boolean;
    }
  | { kind: 'renameColumn' | 'renameIndex'; from: string; to: string }
  | { kind: 'rename'; to: TableName }
  | { kind: 'default'; column: string; value?: Written<Expression> }
  | { kind: 'options'; options: TableOptions; converts?: boolean };

export interface Assignment {
  column: ColumnName;
  value: Expression;
}

export interface Insert {
  kind: 'insert';
  table: TableName;
  replace: boolean;
  ignore: boolean;
  columns?: string[];
  source: Expression[][] | Query;
  rowAlias?: string;
  onDuplicate?: Assignment[];
}

interface Search extends Bounds {
  with: CommonTable[];
  from: Source;
  where?: Expression;
  ignore: boolean;
}

export type Update = Search & { kind: 'update'; assignments: Assignment[] };
export type Delete = Search & { kind: 'delete'; targets?: TableName[] };

export interface CreateTable {
  kind: 'createTable';
  table: TableName;
  ifAbsent: boolean;
  changes: Change[];
  like?: TableName;
  query?: Query;
}

export type Definition =
  | CreateTable
  | { kind: 'alterTable'; table: TableName; changes: Change[] }
  | { kind: 'renameTables'; pairs: [TableName, TableName][] }
  | { kind: 'dropTables'; tables: TableName[]; ifExists: boolean; views: boolean }
  | { kind: 'truncate'; table: TableName }
  | { kind: 'createView'; table: TableName; replace: boolean; columns?: string[]; query: Written<Query> }
  | { kind: 'createDatabase'; name: string; lenient: boolean; collation?: string }
  | { kind: 'alterDatabase'; name?: string; collation?: string }
  | { kind: 'dropDatabase'; name: string; lenient: boolean };

export interface Show {
  kind: 'show';
  /** Such as 'TABLES' or 'CREATE TABLE'. */
  what: string;
  full?: boolean;
  global?: boolean;
  table?: TableName;
  database?: string;
  like?: string;
  where?: Expression;
}

/** What a session does by itself. */
export type Control =
  | { kind: 'set'; assignments: { variable: Variable; value: Expression }[] }
  | { kind: 'use'; name: string }
  | { kind: 'begin'; readOnly?: boolean }
  | { kind: 'commit' | 'rollback'; chain: boolean }
  | { kind: 'savepoint' | 'release' | 'rollbackTo'; name: string }
  | { kind: 'lock' }
  | { kind: 'unlock' }
  | { kind: 'kill'; id: number }
  | { kind: 'nothing' };

export type Statement = Query | Insert | Update | Delete | Definition | Show | Control;
