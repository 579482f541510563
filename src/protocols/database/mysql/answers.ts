// Takes a statement through the answer chain, and turns a handler's action into a result.
import type { Missing } from '../../../kit/peer.ts';
import { cellText, journalRows, missingTable, plainStatement } from '../../../kit/sql.ts';
import { readDate } from '../../../stores/data/dates.ts';
import {
  type Column,
  type MysqlSession,
  type Parameter,
  type Result,
  type Rows,
  TYPE,
} from '../../../stores/mysql/contract.ts';
import { DONE, failure } from './packets.ts';
import { TYPE_NAMES } from './rows.ts';
import type { MysqlPeer, QueryAnswer, QueryFields } from './vocabulary.ts';

const STATES: Record<number, string> = {
  1040: '08004',
  1044: '42000',
  1045: '28000',
  1046: '3D000',
  1048: '23000',
  1049: '42000',
  1050: '42S01',
  1054: '42S22',
  1062: '23000',
  1064: '42000',
  1142: '42000',
  1146: '42S02',
  1213: '40001',
  1317: '70100',
  1406: '22001',
  1451: '23000',
  1452: '23000',
};

/** Behind a proxy, the upstream's session has these, and our own client settles the character set. */
const READS_SESSION = /^\s*select\b.*(?:last_insert_id|row_count|found_rows|(?<!@)@\w)/is;
const STAYS_HERE = /^\s*(?:\/\*[^!].*?\*\/\s*)?(?:select|show|set\s+(?:names|char))/is;

const isInteger = (text: string): boolean => /^-?\d{1,18}$/.test(text);
const isDate = (text: string): boolean => readDate(text, 'day first') === text;
/** The type that a name stands for, and the values that drivers can read as it. */
const KINDS: [name: RegExp, type: number, fits: (text: string) => boolean][] = [
  [/^bool/i, TYPE.TINY, (text) => text === '0' || text === '1'],
  [/^(?:tiny|small|medium|big)?int(?:eger)?\b|^long$/i, TYPE.LONGLONG, isInteger],
  [/^(?:decimal|numeric)/i, TYPE.NEWDECIMAL, (text) => /^-?\d+(?:\.\d{1,30})?$/.test(text)],
  [/^(?:float|double|real|number)/i, TYPE.DOUBLE, (text) => /^-?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/i.test(text)],
  [/^(?:datetime|timestamp)/i, TYPE.DATETIME, (text) => isDate(text) && text.length > 10],
  [/^date/i, TYPE.DATE, (text) => isDate(text) && text.length === 10],
  [/^time/i, TYPE.TIME, (text) => /^-?\d{1,3}:[0-5]\d:[0-5]\d(?:\.\d{1,6})?$/.test(text)],
];

export interface Query {
  sql: string;
  params?: readonly Parameter[];
  offsets?: readonly number[];
}

/** A column with a value that its type cannot hold goes as text, so that no driver misreads it. */
function columnOf({ name, type: written }: { name: string; type: string }, cells: readonly string[]): Column {
  const [, type = TYPE.VAR_STRING] = KINDS.find(([names, , fits]) => names.test(written) && cells.every(fits)) ?? [];
  const most = (measure: (text: string) => number): number => cells.reduce((a, b) => Math.max(a, measure(b)), 0);
  const places = type === TYPE.VAR_STRING ? 0 : most((text) => text.split('.')[1]?.length ?? 0);
  const length = type === TYPE.TINY ? 1 : Math.max(most((text) => text.length) * 4, 20);
  return { name, type, length, decimals: type === TYPE.DOUBLE ? 31 : places, flags: 0 };
}

function rowsOf({ columns, rows: written }: Extract<QueryAnswer, { type: 'mysql_query_response' }>): Rows {
  const rows = written.map((row) => row.map((value) => cellText(typeof value === 'boolean' ? Number(value) : value)));
  const cellsAt = (at: number): string[] => rows.flatMap((row) => row[at] ?? []);
  return { kind: 'rows', columns: columns.map((column, at) => columnOf(column, cellsAt(at))), rows };
}

function resultOf(action: QueryAnswer): Result | 'close' {
  switch (action.type) {
    case 'mysql_query_response':
      return rowsOf(action);
    case 'mysql_ok_response':
      return { ...DONE, affectedRows: action.affected_rows, lastInsertId: BigInt(action.last_insert_id) };
    case 'mysql_error_response':
      return failure(action.error_code, action.sql_state ?? STATES[action.error_code] ?? 'HY000', action.message);
    default:
      return 'close';
  }
}

/** What the journal keeps of the store's result. */
function actionOf(result: Result): QueryAnswer {
  if (result.kind === 'error')
    return { type: 'mysql_error_response', error_code: result.code, message: result.message };
  if (result.kind === 'done') {
    return {
      type: 'mysql_ok_response',
      affected_rows: result.affectedRows,
      last_insert_id: Number(result.lastInsertId),
    };
  }
  const columns = result.columns.map(({ name, type }) => ({ name, type: TYPE_NAMES[type] ?? 'text' }));
  return { type: 'mysql_query_response', columns, rows: journalRows(result.rows) };
}

function textOf(parameter: Parameter): string | null {
  return parameter && (parameter.type === 'blob' ? Buffer.from(parameter.value).toString('hex') : parameter.value);
}

function literal(parameter: Parameter): string {
  const text = textOf(parameter);
  if (!parameter || /^(?:integer|decimal|double)$/.test(parameter.type)) return text ?? 'NULL';
  return `${parameter.type === 'blob' ? 'x' : ''}'${text?.replace(/['\\]/g, '\\$&')}'`;
}

function rendered({ sql, params = [], offsets = [] }: Query): string {
  const parts = offsets.map(
    (offset, at) => sql.slice((offsets[at - 1] ?? -1) + 1, offset) + literal(params[at] ?? null),
  );
  return parts.join('') + sql.slice((offsets.at(-1) ?? -1) + 1);
}

export async function answer(
  peer: MysqlPeer,
  session: MysqlSession,
  user: string,
  query: Query,
): Promise<Result | 'close'> {
  const { sql, params = [] } = query;
  const database = session.database ?? '';
  let stored: Result | undefined;
  const fields = (): QueryFields => {
    const query_rendered = rendered(query);
    const listed = params.map((one, index) => ({ index, type: one?.type ?? 'null', value: textOf(one) }));
    return { query: sql, query_rendered, statement: plainStatement(query_rendered), database, user, params: listed };
  };
  const isForwarded = peer.forwardsAll('mysql_query');
  if (session.isHousekeeping(sql) && !(isForwarded && READS_SESSION.test(sql))) {
    const relayed = isForwarded && !STAYS_HERE.test(sql) ? await peer.relay('mysql_query', fields()) : undefined;
    if (relayed?.ok === false) return failure(1105, 'HY000', `The server is ${relayed.reason}`);
    return relayed?.actions[0]?.type === 'mysql_error_response'
      ? resultOf(relayed.actions[0])
      : session.query(sql, params);
  }
  const store = async (): Promise<QueryAnswer[]> => {
    stored = await session.query(sql, params);
    return [actionOf(stored)];
  };
  const missing = (): Missing | undefined => {
    const table = stored?.kind === 'error' ? stored.missingTable : undefined;
    return table && missingTable(peer.store, table.name, table.database);
  };
  const outcome = await peer.ask('mysql_query', fields, { store, missing, bytes: sql.length });
  const [action] = outcome.ok ? outcome.actions : [];
  if (action) return stored ?? resultOf(action);
  return failure(1105, 'HY000', `The server is ${outcome.ok ? 'unavailable' : outcome.reason}`);
}
