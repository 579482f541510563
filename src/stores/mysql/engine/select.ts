import { formatSize } from '../../../base/text.ts';
import type { Cell, Column } from '../contract.ts';
import { fail } from '../errors.ts';
import { done, type Reply } from '../messages.ts';
import type { Query } from '../syntax/tree.ts';
import type { Field } from '../translate/context.ts';
import { impliedColumn } from '../values/implied.ts';
import { cellOf, columnOf } from '../values/results.ts';
import type { Type, Value } from '../values/types.ts';
import { settingOf } from '../variables.ts';
import type { Run } from './run.ts';

const MAX_RESULT_BYTES = 256_000_000;
const CELL_OVERHEAD = 24;

export function resultColumn({ name, term }: Field): Column {
  const column = columnOf(name, term.type);
  return {
    ...column,
    flags: column.flags | (term.column?.flags ?? 0),
    ...(term.column && { origin: term.column.origin }),
  };
}

function selectInto(run: Run, query: Query, names: string[]): Reply {
  const { sql, fields } = run.query(query);
  if (fields.length !== names.length) fail(1222, 'The used SELECT statements have a different number of columns');
  const rows: Value[][] = [];
  run.sqlite.each(sql, (row) => rows.push(row) > 1 && fail(1172, 'Result consisted of more than one row'));
  const [row] = rows;
  if (!row) run.context.warn('Warning', 1329, 'No data - zero rows fetched, selected, or processed');
  return {
    result: done(rows.length),
    values: row && fields.map(({ term }, at) => [names[at] as string, { type: term.type, value: row[at] ?? null }]),
  };
}

export function runSelect(run: Run, query: Query): Reply {
  const { body } = query;
  if (body.kind === 'select' && body.into) return selectInto(run, query, body.into);
  const most = Number(settingOf(run.session.settings, 'sql_select_limit'));
  const isCapped = !query.limit && most < Number.MAX_SAFE_INTEGER;
  const { sql, fields } = run.query(isCapped ? { ...query, limit: { kind: 'number', text: String(most) } } : query);
  const types = fields.map(({ term }) => term.type);
  const rows: Cell[][] = [];
  let bytes = 0;
  run.sqlite.each(sql, (row) => {
    const cells = row.map((value, at) => cellOf(value, types[at] as Type));
    for (const cell of cells) bytes += CELL_OVERHEAD + (cell?.length ?? 0);
    if (bytes > MAX_RESULT_BYTES)
      fail(1104, `The result is over ${formatSize(MAX_RESULT_BYTES)}. Select less, or add a LIMIT`);
    rows.push(cells);
  });
  let foundRows = rows.length;
  if (body.kind === 'select' && body.countsAll) {
    run.sqlite.each(`SELECT count(*) FROM (${run.query({ ...query, limit: undefined }).sql})`, ([count]) => {
      foundRows = Number(count);
    });
  }
  const columns = fields
    .map(resultColumn)
    .map((column, at) => (types[at]?.kind === 'any' ? impliedColumn(column, rows, at) : column));
  return { result: { kind: 'rows', columns, rows }, changes: { foundRows } };
}
