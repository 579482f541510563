// Which statements a session answers by itself, without the store's process.
import { SqlError } from '../errors.ts';
import { type Parsed, parse } from '../syntax/parse.ts';
import { type Dialect, tokenizer } from '../syntax/tokens.ts';
import type { Expression, SelectItem, Statement } from '../syntax/tree.ts';

import type { Context, Term } from '../translate/context.ts';
import { translate } from '../translate/expression.ts';
import { TOO_COMPLEX } from '../translate/terms.ts';

const MAX_CONTROL_LENGTH = 1_000_000;
const MAX_TOKENS = 10_000;
const MAX_NODES = 200;
const MAX_PROBE_LENGTH = 4096;
const CONTROL = /^(SET|USE|BEGIN|START|COMMIT|ROLLBACK|SAVEPOINT|RELEASE|LOCK|UNLOCK|FLUSH|KILL|;|)$/;
const ABOUT_SESSION = /^(VERSION|DATABASE|SCHEMA|CONNECTION_ID|((SESSION|SYSTEM|CURRENT)_)?USER|UTC_TIMESTAMP)$/;
/** What drivers combine variables with. All are quick, since they run on netget's own thread. */
const QUICK = new Set(
  `CONCAT REPLACE IF IFNULL COALESCE NULLIF CASE WHEN ISNULL NOT AND OR IN LIKE COLLATE LOWER UPPER TRIM NOW TIMEDIFF CONVERT_TZ
  TIMESTAMPDIFF TIME_TO_SEC = <> < <= > >= + - *`
    .split(/\s+/)
    .concat('IS TRUE'),
);
const SHOWN_UNASKED = /^(VARIABLES|WARNINGS|ERRORS|COLLATION|CHARACTER SET|ENGINES|STATUS)$/;

export function firstWord(sql: string, dialect: Dialect): string {
  try {
    const { kind, key } = tokenizer(sql, dialect)();
    return kind === 'end' ? '' : key || kind;
  } catch {
    return 'unreadable';
  }
}

/** Parses a statement that the session may be able to answer. A control statement's errors are thrown. */
export function parseLocal(sql: string, dialect: Dialect): Parsed | undefined {
  const word = firstWord(sql, dialect);
  if (CONTROL.test(word)) return sql.length <= MAX_CONTROL_LENGTH ? parse(sql, dialect, MAX_TOKENS) : undefined;
  const readsNoTable = (word === 'SELECT' || word === 'DO') && !/\sFROM\s+(?!DUAL\b)/i.test(sql);
  if (sql.length > MAX_PROBE_LENGTH || !(word === 'SHOW' || readsNoTable)) return undefined;
  try {
    return parse(sql, dialect);
  } catch (error) {
    if (error instanceof SqlError) return undefined;
    throw error;
  }
}

/** A tree too large to look through counts as a match. Its branches may be shared, so its text is no bound. */
function some(tree: Expression, test: (node: Expression) => boolean): boolean {
  const nodes = [tree];
  for (const node of nodes) {
    if (nodes.length > MAX_NODES || test(node)) return true;
    nodes.push(...(node.kind === 'cast' ? [node.value] : node.kind === 'call' ? node.args : []));
  }
  return false;
}

/** With `readsColumns`, those of a SHOW count as known. */
export function isQuick(tree: Expression, readsColumns = false): boolean {
  return !some(tree, (node) => {
    if (node.kind === 'call') return !QUICK.has(node.name) && !ABOUT_SESSION.test(node.name);
    return node.kind === 'column' ? !readsColumns : /query|exists|quantified|row|interval/.test(node.kind);
  });
}

/** Undefined for what is better left to the process. */
export function quickTerm(context: Context, tree: Expression): Term | undefined {
  try {
    return isQuick(tree) ? translate({ context, fields: [], clause: 'field list' }, tree) : undefined;
  } catch (error) {
    if (error instanceof SqlError && error.code === TOO_COMPLEX) return undefined;
    throw error;
  }
}

/** The items of a SELECT that has nothing else, but for a LIMIT that leaves its one row. */
export function loneItems(statement: Statement): (SelectItem & { kind: 'item' })[] | undefined {
  if (statement.kind !== 'query' || statement.body.kind !== 'select' || statement.offset) return undefined;
  const { limit, order, body } = statement;
  const { from, where, having, into, group, items } = body;
  if (from || where || having || into || group.length + order.length > 0) return undefined;
  if (limit && !(limit.kind === 'number' && Number(limit.text) > 0)) return undefined;
  return items.every((item) => item.kind === 'item') ? items : undefined;
}

export function isHousekeeping(statement: Statement, storeIsOn: boolean): boolean {
  if (statement.kind === 'set') return statement.assignments.every(({ value }) => isQuick(value));
  if (statement.kind === 'show')
    return SHOWN_UNASKED.test(statement.what) && (!statement.where || isQuick(statement.where, true));
  if (statement.kind !== 'query')
    return /^(use|begin|commit|rollback|savepoint|release|rollbackTo|nothing)$/.test(statement.kind);
  const values = loneItems(statement)?.map(({ value }) => value);
  if (!values?.every((value) => isQuick(value))) return false;
  const [first] = values;
  if (values.length === 1 && first?.kind === 'number' && first.text === '1') return !storeIsOn;
  const isAboutSession = (node: Expression): boolean =>
    node.kind === 'variable' ? node.scope !== 'user' : node.kind === 'call' && ABOUT_SESSION.test(node.name);
  return values.some((value) => some(value, isAboutSession));
}
