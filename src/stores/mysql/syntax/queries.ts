import { fail, unsupported } from '../errors.ts';
import type { Cursor } from './cursor.ts';
import { parseExpression, parsePrimary, parseVariable } from './expressions.ts';
import type {
  Body,
  Bounds,
  CommonTable,
  Expression,
  Ordering,
  Query,
  Select,
  SelectItem,
  Source,
  Window,
} from './tree.ts';

const MAX_OPENING_BRACKETS = 8;
const FRAME_WORD = /^(ROWS|RANGE|BETWEEN|AND|UNBOUNDED|PRECEDING|FOLLOWING|CURRENT|ROW)$/;
const HINTS = [
  'ALL',
  'HIGH_PRIORITY',
  'STRAIGHT_JOIN',
  'SQL_NO_CACHE',
  'SQL_CACHE',
  'SQL_BUFFER_RESULT',
  'SQL_SMALL_RESULT',
  'SQL_BIG_RESULT',
];

export function refuseFiles(): never {
  return fail(1290, "The server does not read or write the host's files, so it cannot execute this statement");
}

/** Brackets may open an expression or a join too, so `(SELECT ...)` counts only where a set operator follows it. */
export function atQuery(cursor: Cursor): boolean {
  if (!cursor.at('(')) return cursor.at('SELECT', 'WITH');
  let ahead = 0;
  while (ahead < MAX_OPENING_BRACKETS && cursor.peek(ahead).key === '(') ahead++;
  if (cursor.peek(ahead).key !== 'SELECT') return false;
  for (let depth = ahead; depth > 0 && cursor.peek(ahead).kind !== 'end'; ahead++) {
    const { key } = cursor.peek(ahead);
    depth += key === '(' ? 1 : key === ')' ? -1 : 0;
  }
  return ['UNION', 'EXCEPT', 'INTERSECT', 'ORDER', 'LIMIT', ')'].includes(cursor.peek(ahead).key);
}

export function parseWith(cursor: Cursor): CommonTable[] {
  if (!cursor.take('WITH')) return [];
  const recursive = Boolean(cursor.take('RECURSIVE'));
  return cursor.list(() => {
    const name = cursor.name();
    const columns = cursor.at('(') ? cursor.names() : undefined;
    cursor.expect('AS');
    return { name, columns, recursive, query: cursor.enclosed(() => parseQuery(cursor)) };
  });
}

export function parseQuery(cursor: Cursor, common = parseWith(cursor)): Query {
  const body = parseCompound(cursor, ['UNION', 'EXCEPT'], () =>
    parseCompound(cursor, ['INTERSECT'], () => parseTerm(cursor)),
  );
  const query: Query = { kind: 'query', with: common, body, ...parseBounds(cursor) };
  if (body.kind === 'select') parseInto(cursor, body);
  if (cursor.take('FOR UPDATE', 'FOR SHARE', 'LOCK IN SHARE MODE')) {
    cursor.locks = true;
    if (cursor.take('OF')) cursor.list(() => cursor.tableName());
    cursor.take('NOWAIT', 'SKIP LOCKED');
  }
  return query;
}

/** DO is a SELECT of expressions, whose row the session drops. */
export function parseDo(cursor: Cursor): Query {
  const items = cursor.list(() => parseItem(cursor));
  const body: Select = { kind: 'select', distinct: false, items, group: [], windows: [] };
  return { kind: 'query', with: [], body, order: [] };
}

function parseCompound(cursor: Cursor, operators: ('UNION' | 'EXCEPT' | 'INTERSECT')[], term: () => Body): Body {
  let left = term();
  for (let operator = cursor.take(...operators); operator; operator = cursor.take(...operators)) {
    left = { kind: 'compound', operator, all: cursor.take('ALL', 'DISTINCT') === 'ALL', left, right: term() };
  }
  return left;
}

export function parseOrder(cursor: Cursor): Ordering[] {
  if (!cursor.take('ORDER BY')) return [];
  return cursor.list(() => ({ by: parseExpression(cursor), descending: cursor.take('ASC', 'DESC') === 'DESC' }));
}

export function parseBounds(cursor: Cursor): Bounds {
  const order = parseOrder(cursor);
  if (!cursor.take('LIMIT')) return { order };
  const count = (): Expression =>
    cursor.at('?') || /^\d+$/.test(cursor.peek().text) ? parsePrimary(cursor) : cursor.fail();
  const first = count();
  if (cursor.take(',')) return { order, offset: first, limit: count() };
  return { order, limit: first, offset: cursor.take('OFFSET') && count() };
}

export function parseWhere(cursor: Cursor): Expression | undefined {
  return cursor.take('WHERE') && parseExpression(cursor);
}

export function parseWindow(cursor: Cursor): Window {
  if (!cursor.at('(')) return { base: cursor.name(), partition: [], order: [], frame: '' };
  return cursor.enclosed(() => {
    const base = cursor.atName() && !cursor.at('ROWS', 'RANGE') ? cursor.name() : undefined;
    const partition = cursor.take('PARTITION BY') ? cursor.list(() => parseExpression(cursor)) : [];
    const order = parseOrder(cursor);
    const frame: (string | number)[] = [];
    while (!cursor.at(')')) {
      cursor.refuse('INTERVAL');
      frame.push(FRAME_WORD.test(cursor.peek().key) ? cursor.next().key : cursor.integer());
    }
    return { base, partition, order, frame: frame.join(' ') };
  });
}

function parseInto(cursor: Cursor, select: Select): void {
  if (!cursor.take('INTO')) return;
  if (cursor.at('OUTFILE', 'DUMPFILE')) refuseFiles();
  select.into = cursor.list(() => parseVariable(cursor).name);
}

function parseTerm(cursor: Cursor): Body {
  if (cursor.at('(')) return cursor.enclosed(() => parseQuery(cursor));
  cursor.refuse('VALUES', 'TABLE');
  cursor.expect('SELECT');
  const select: Select = { kind: 'select', distinct: false, items: [], group: [], windows: [] };
  for (;;) {
    if (cursor.take('DISTINCT', 'DISTINCTROW')) select.distinct = true;
    else if (cursor.take('SQL_CALC_FOUND_ROWS')) select.countsAll = true;
    else if (!cursor.take(...HINTS)) break;
  }
  select.items = cursor.list(() => parseItem(cursor));
  parseInto(cursor, select);
  if (cursor.take('FROM') && !cursor.take('DUAL')) select.from = parseSources(cursor);
  select.where = parseWhere(cursor);
  if (cursor.take('GROUP BY')) select.group = cursor.list(() => parseExpression(cursor));
  cursor.refuse('WITH ROLLUP');
  if (cursor.take('HAVING')) select.having = parseExpression(cursor);
  if (cursor.take('WINDOW'))
    select.windows = cursor.list(() => [cursor.name(), cursor.expect('AS') && parseWindow(cursor)]);
  return select;
}

function parseItem(cursor: Cursor): SelectItem {
  if (cursor.take('*')) return { kind: 'star' };
  if (
    cursor.peek(1).key === '.' &&
    (cursor.peek(2).key === '*' || (cursor.peek(3).key === '.' && cursor.peek(4).key === '*'))
  ) {
    const { name } = cursor.tableName();
    cursor.expect('. *');
    return { kind: 'star', table: name };
  }
  const { tree: value, text } = cursor.spanned(() => parseExpression(cursor));
  const aliased = Boolean(cursor.take('AS')) || cursor.atName() || cursor.peek().kind === 'string';
  if (aliased) return { kind: 'item', value, name: cursor.word() };
  const name = value.kind === 'column' ? value.name : value.kind === 'string' ? value.text : text;
  return { kind: 'item', value, name: value.kind === 'null' ? 'NULL' : name.slice(0, 255) };
}

export function parseSources(cursor: Cursor): Source {
  return cursor.list(() => parseJoins(cursor)).reduce((left, right) => ({ kind: 'join', type: 'INNER', left, right }));
}

function parseJoins(cursor: Cursor): Source {
  let left = parseSource(cursor);
  for (;;) {
    const natural = cursor.take('NATURAL');
    const side = cursor.take('LEFT', 'RIGHT');
    const joins = side
      ? cursor.expect('OUTER JOIN', 'JOIN')
      : cursor.take('JOIN', 'INNER JOIN', 'CROSS JOIN', 'STRAIGHT_JOIN');
    if (!joins) return natural ? cursor.fail() : left;
    left = { kind: 'join', type: side ?? 'INNER', left, right: parseSource(cursor) };
    if (natural) left.using = 'natural';
    else if (cursor.take('ON')) left.on = parseExpression(cursor);
    else if (cursor.take('USING')) left.using = cursor.names();
    else if (side) cursor.fail();
  }
}

function parseSource(cursor: Cursor): Source {
  const takeAlias = (): string | undefined => (cursor.take('AS') || cursor.atName() ? cursor.name() : undefined);
  cursor.refuse('LATERAL', 'JSON_TABLE');
  if (cursor.at('(')) {
    const inner = cursor.enclosed(() => (atQuery(cursor) ? parseQuery(cursor) : parseSources(cursor)));
    if (inner.kind !== 'query') return inner;
    const alias = takeAlias() ?? fail(1248, 'Every derived table must have its own alias');
    return { kind: 'derived', query: inner, alias, columns: cursor.at('(') ? cursor.names() : undefined };
  }
  const table = cursor.tableName();
  if (cursor.at('PARTITION')) unsupported('selecting a partition');
  // MySQL has no FULL JOIN, and reading FULL as an alias would give an inner join.
  cursor.refuse('FULL OUTER JOIN', 'FULL JOIN');
  const alias = takeAlias();
  while (cursor.take('USE', 'FORCE', 'IGNORE')) {
    cursor.expect('INDEX', 'KEY');
    cursor.take('FOR JOIN', 'FOR ORDER BY', 'FOR GROUP BY');
    cursor.enclosed(() => cursor.at(')') || cursor.list(() => cursor.word()));
  }
  return { kind: 'table', table, alias };
}
