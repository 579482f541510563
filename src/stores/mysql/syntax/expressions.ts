import { unsupported } from '../errors.ts';
import type { Cursor } from './cursor.ts';
import { parseCastType } from './data-types.ts';
import { atQuery, parseOrder, parseQuery, parseWindow } from './queries.ts';
import type { Call, ColumnName, Expression, Variable } from './tree.ts';

const NOT_LEVEL = 4;
const COMPARISON = 5;
const UNARY = 13;
const LEVELS = new Map(
  [
    'OR ||',
    'XOR',
    'AND &&',
    '',
    '= <=> <> != < <= > >= IS IN LIKE BETWEEN REGEXP RLIKE NOT MEMBER',
    '|',
    '&',
    '<< >>',
    '+ -',
    '* / % DIV MOD',
    '^',
  ].flatMap((operators, index) => (operators ? operators.split(' ').map((name) => [name, index + 1] as const) : [])),
);
const SYNONYMS: Record<string, string> = { '||': 'OR', '&&': 'AND', '!=': '<>', '%': 'MOD', RLIKE: 'REGEXP' };
const WITHOUT_BRACKETS = /^(CURRENT_(TIMESTAMP|DATE|TIME|USER)|LOCALTIME(STAMP)?|UTC_(TIMESTAMP|DATE|TIME))$/;

export const call = (name: string, ...args: Expression[]): Call => ({ kind: 'call', name, args });
export const text = (value: string): Expression => ({ kind: 'string', text: value });

export function parseExpression(cursor: Cursor, lowest = 1): Expression {
  return cursor.nested(() => {
    let left = parsePrefix(cursor);
    for (;;) {
      const { key } = cursor.peek();
      const concatenates = key === '||' && cursor.dialect.pipesConcat;
      const level = concatenates ? UNARY - 1 : LEVELS.get(key);
      if (!level || level < lowest || cursor.at('NOT NULL', 'NOT ENFORCED')) return left;
      if (level === COMPARISON) {
        left = parseComparison(cursor, left);
        continue;
      }
      cursor.next();
      const name = concatenates ? 'CONCAT' : (SYNONYMS[key] ?? key);
      const right = parseExpression(cursor, level + 1);
      // Long chains stay flat, so that they do not count as nesting.
      if (left.kind === 'call' && left.name === name && (name === 'AND' || name === 'OR')) left.args.push(right);
      else left = call(name, left, right);
    }
  });
}

function parseComparison(cursor: Cursor, left: Expression): Expression {
  const operand = (): Expression => parseExpression(cursor, COMPARISON + 1);
  const negated = cursor.take('NOT', 'IS NOT');
  const signed = (test: Expression): Expression => (negated ? call('NOT', test) : test);
  if (negated === 'IS NOT' || (!negated && cursor.take('IS'))) {
    const what = cursor.expect('NULL', 'UNKNOWN', 'TRUE', 'FALSE');
    return signed(call(what === 'NULL' || what === 'UNKNOWN' ? 'ISNULL' : `IS ${what}`, left));
  }
  if (cursor.take('IN')) {
    const inner = (): Expression =>
      atQuery(cursor)
        ? { kind: 'quantified', value: left, operator: '=', all: false, query: parseQuery(cursor) }
        : { kind: 'call', name: 'IN', args: [left].concat(cursor.list(() => parseExpression(cursor))) };
    return signed(cursor.enclosed(inner));
  }
  if (cursor.take('BETWEEN')) {
    const low = operand();
    cursor.expect('AND');
    return signed(call('BETWEEN', left, low, operand()));
  }
  if (cursor.take('LIKE')) return signed(call('LIKE', left, operand(), cursor.take('ESCAPE') ? operand() : text('\\')));
  if (cursor.take('REGEXP', 'RLIKE')) return signed(call('REGEXP_LIKE', left, operand()));
  cursor.refuse('MEMBER OF');
  if (negated) cursor.fail();
  const { key } = cursor.next();
  const operator = SYNONYMS[key] ?? key;
  const quantifier = cursor.peek(1).key === '(' && cursor.take('ANY', 'SOME', 'ALL');
  if (!quantifier) return call(operator, left, operand());
  const query = cursor.enclosed(() => parseQuery(cursor));
  return { kind: 'quantified', value: left, operator, all: quantifier === 'ALL', query };
}

function parsePrefix(cursor: Cursor): Expression {
  const { key } = cursor.peek();
  if (key === 'NOT' && cursor.next()) return call('NOT', parseExpression(cursor, NOT_LEVEL));
  if (key && ['-', '+', '~', '!', 'BINARY'].includes(key)) {
    cursor.next();
    const value = parseExpression(cursor, UNARY);
    if (key === 'BINARY') return { kind: 'cast', value, to: { name: 'varbinary' } };
    if (key === '-' && value.kind === 'number' && value.text[0] !== '-') return { ...value, text: `-${value.text}` };
    return key === '+' ? value : call({ '-': 'UNARY -', '!': 'NOT' }[key] ?? key, value);
  }
  let value = parsePrimary(cursor);
  for (let suffix = cursor.peek().key; ['COLLATE', '->', '->>'].includes(suffix); suffix = cursor.peek().key) {
    cursor.next();
    if (suffix === 'COLLATE') value = call('COLLATE', value, text(cursor.word().toLowerCase()));
    else value = call('JSON_EXTRACT', value, parsePrimary(cursor));
    if (suffix === '->>') value = call('JSON_UNQUOTE', value);
  }
  return value;
}

export function parseVariable(cursor: Cursor): Variable {
  if (cursor.take('@')) return { kind: 'variable', scope: 'user', name: cursor.word().toLowerCase() };
  if (cursor.peek().kind !== 'variable') cursor.fail();
  const written = cursor.next().text.toLowerCase();
  if (written[1] !== '@') return { kind: 'variable', scope: 'user', name: written.slice(1) };
  const name = written.slice(2).replace(/^(session|local|global)\./, '');
  return { kind: 'variable', scope: written.startsWith('@@global.') ? 'global' : 'session', name };
}

export function parseColumnName(cursor: Cursor): ColumnName {
  const parts = [cursor.name()];
  while (parts.length < 3 && cursor.take('.')) parts.unshift(cursor.word());
  return { kind: 'column', name: parts[0] as string, table: parts[1], database: parts[2] };
}

export function parsePrimary(cursor: Cursor): Expression {
  const { kind, key } = cursor.peek();
  if (kind === 'number' || kind === 'hex') return { kind, text: cursor.next().text };
  if (kind === 'string') {
    let joined = cursor.next().text;
    while (cursor.peek().kind === 'string') joined += cursor.next().text;
    return text(joined);
  }
  if (kind === 'variable' || key === '@') {
    const variable = parseVariable(cursor);
    return cursor.at(':=') ? unsupported('assigning with := inside a query') : variable;
  }
  if (key === 'NULL' && cursor.next()) return { kind: 'null' };
  if (key === '?' && cursor.next()) return { kind: 'parameter', index: cursor.parameters++ };
  if (cursor.take('TRUE', 'FALSE')) return call('IS TRUE', { kind: 'number', text: key === 'TRUE' ? '1' : '0' });
  if (key === '(' || (cursor.at('ROW (') && cursor.next())) {
    return cursor.enclosed(() => {
      if (atQuery(cursor)) return { kind: 'subquery', query: parseQuery(cursor) };
      const items = cursor.list(() => parseExpression(cursor));
      return items.length > 1 ? { kind: 'row', items } : (items[0] as Expression);
    });
  }
  if (cursor.take('EXISTS')) return { kind: 'exists', query: cursor.enclosed(() => parseQuery(cursor)) };
  if (cursor.take('CASE')) return parseCase(cursor);
  if (cursor.take('INTERVAL'))
    return { kind: 'interval', amount: parseExpression(cursor), unit: cursor.word().toUpperCase() };
  const following = cursor.peek(1);
  if (kind === 'word' && (following.kind === 'string' || following.kind === 'hex')) {
    const name = { DATE: 'date', TIME: 'time', TIMESTAMP: 'datetime', _BINARY: 'varbinary' }[key];
    if (name || /^(N|_(UTF8(MB[34])?|LATIN1|ASCII))$/.test(key)) {
      cursor.next();
      const size = /\.(\d{1,6})/.exec(following.text)?.[1]?.length;
      return {
        kind: 'cast',
        value: parsePrimary(cursor),
        to: { name: name ?? 'varchar', size: /TIME/.test(key) ? size : undefined },
      };
    }
  }
  if (kind === 'word' && following.key === '(' && key !== 'SELECT') return parseCall(cursor);
  if (WITHOUT_BRACKETS.test(key)) return call(cursor.next().key);
  return cursor.take('DEFAULT') ? { kind: 'default' } : parseColumnName(cursor);
}

/** The arguments are each condition and its result, and then the result for no match. */
function parseCase(cursor: Cursor): Expression {
  const subject = cursor.at('WHEN') ? undefined : parseExpression(cursor);
  const args: Expression[] = [];
  do {
    cursor.expect('WHEN');
    const test = parseExpression(cursor);
    cursor.expect('THEN');
    args.push(subject ? call('WHEN', subject, test) : test, parseExpression(cursor));
  } while (cursor.at('WHEN'));
  args.push(cursor.take('ELSE') ? parseExpression(cursor) : { kind: 'null' });
  cursor.expect('END');
  return { kind: 'call', name: 'CASE', args };
}

function parseCall(cursor: Cursor): Expression {
  const name = cursor.next().key;
  if (name === 'MATCH') unsupported('full-text search');
  const result = cursor.enclosed(() => parseKeywordArguments(cursor, name) ?? parseArguments(cursor, name));
  if (result.kind === 'call' && cursor.take('OVER')) result.over = parseWindow(cursor);
  return result;
}

/** The functions whose arguments are set apart by keywords. */
function parseKeywordArguments(cursor: Cursor, name: string): Expression | undefined {
  const value = (): Expression => parseExpression(cursor);
  const after = (keyword: 'FROM' | 'IN' | ','): Expression => cursor.expect(keyword) && value();
  if (name === 'CAST' || name === 'CONVERT') {
    const subject = value();
    if (cursor.expect('AS', ',', 'USING') !== 'USING')
      return { kind: 'cast', value: subject, to: parseCastType(cursor) };
    return { kind: 'cast', value: subject, to: { name: /^binary$/i.test(cursor.word()) ? 'varbinary' : 'varchar' } };
  }
  if (name === 'EXTRACT') return call(name, text(cursor.word().toUpperCase()), after('FROM'));
  if (name === 'POSITION') return call('LOCATE', parseExpression(cursor, COMPARISON + 1), after('IN'));
  if (name === 'TIMESTAMPDIFF') return call(name, text(cursor.word().toUpperCase()), after(','), after(','));
  if (name === 'TIMESTAMPADD') {
    const interval: Expression = { kind: 'interval', unit: cursor.word().toUpperCase(), amount: after(',') };
    return call('DATE_ADD', after(','), interval);
  }
  if (name !== 'TRIM') return undefined;
  const side = text(cursor.take('BOTH', 'LEADING', 'TRAILING') ?? 'BOTH');
  const first = cursor.at('FROM') ? text(' ') : value();
  return cursor.at('FROM') ? call(name, after('FROM'), first, side) : call(name, first, text(' '), side);
}

function parseArguments(cursor: Cursor, name: string): Call {
  const result = call(name);
  if (cursor.at(')') || (name === 'COUNT' && cursor.take('*'))) return result;
  if (cursor.take('DISTINCT', 'ALL') === 'DISTINCT') result.distinct = true;
  result.args = cursor.list(() => parseExpression(cursor));
  while (/^(SUBSTR(ING)?|MID)$/.test(name) && cursor.take('FROM', 'FOR')) result.args.push(parseExpression(cursor));
  if (name === 'CHAR' && cursor.take('USING') && cursor.word()) return call('CHAR USING', result);
  if (name !== 'GROUP_CONCAT') return result;
  result.order = parseOrder(cursor);
  if (cursor.take('SEPARATOR')) result.separator = cursor.string();
  return result;
}
