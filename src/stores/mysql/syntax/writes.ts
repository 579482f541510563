import type { Cursor } from './cursor.ts';
import { parseColumnName, parseExpression, parsePrimary } from './expressions.ts';
import { parseBounds, parseQuery, parseSources, parseWhere } from './queries.ts';
import type { Assignment, CommonTable, Delete, Expression, Insert, TableName, Update } from './tree.ts';

function takeIgnore(cursor: Cursor): boolean {
  while (cursor.take('LOW_PRIORITY', 'HIGH_PRIORITY', 'DELAYED', 'QUICK'));
  return Boolean(cursor.take('IGNORE'));
}

function parseAssignments(cursor: Cursor): Assignment[] {
  return cursor.list(() => ({
    column: parseColumnName(cursor),
    value: cursor.expect('=', ':=') && parseExpression(cursor),
  }));
}

/** A dump is nearly all lone literals, which need none of the operator machinery. */
function parseCell(cursor: Cursor): Expression {
  const { kind } = cursor.peek();
  const { key } = cursor.peek(1);
  const isLone = (kind === 'number' || kind === 'string') && (key === ',' || key === ')');
  return isLone ? parsePrimary(cursor) : parseExpression(cursor);
}

export function parseInsert(cursor: Cursor, replace: boolean): Insert {
  const ignore = takeIgnore(cursor);
  cursor.take('INTO');
  const insert: Insert = { kind: 'insert', replace, ignore, table: cursor.tableName(), source: [] };
  const row = <T>(item: () => T): T[] => cursor.enclosed(() => (cursor.peek().key === ')' ? [] : cursor.list(item)));
  if (cursor.at('(') && !cursor.at('( SELECT', '( WITH', '( ('))
    insert.columns = row(() => parseColumnName(cursor).name);
  if (cursor.take('VALUES', 'VALUE')) {
    insert.source = cursor.list(() => {
      cursor.take('ROW');
      return row(() => parseCell(cursor));
    });
  } else if (cursor.take('SET')) {
    const assignments = parseAssignments(cursor);
    insert.columns = assignments.map(({ column }) => column.name);
    insert.source = [assignments.map(({ value }) => value)];
  } else insert.source = parseQuery(cursor);
  if (cursor.take('AS')) insert.rowAlias = cursor.name();
  if (cursor.take('ON DUPLICATE KEY UPDATE')) insert.onDuplicate = parseAssignments(cursor);
  cursor.refuse('RETURNING');
  return insert;
}

export function parseUpdate(cursor: Cursor, common: CommonTable[]): Update {
  const [ignore, from] = [takeIgnore(cursor), parseSources(cursor)];
  cursor.expect('SET');
  const assignments = parseAssignments(cursor);
  return { kind: 'update', with: common, ignore, from, assignments, where: parseWhere(cursor), ...parseBounds(cursor) };
}

export function parseDelete(cursor: Cursor, common: CommonTable[]): Delete {
  const ignore = takeIgnore(cursor);
  const target = (): TableName => {
    const name = cursor.tableName();
    cursor.take('. *');
    return name;
  };
  let targets = cursor.at('FROM') ? undefined : cursor.list(target);
  cursor.expect('FROM');
  if (!targets && ['USING', ','].includes(cursor.peek(1).key)) {
    targets = cursor.list(target);
    cursor.expect('USING');
  }
  const from = parseSources(cursor);
  if (!targets && from.kind !== 'table') cursor.fail();
  return { kind: 'delete', with: common, ignore, targets, from, where: parseWhere(cursor), ...parseBounds(cursor) };
}
