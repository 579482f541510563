import { fail, unsupported } from '../errors.ts';
import { parseSet, parseShow } from './controls.ts';
import { Cursor } from './cursor.ts';
import { parseAlteration, parseCreateTable, parseIndexParts, parseOptions } from './definitions.ts';
import { parseDo, parseQuery, parseWith, refuseFiles } from './queries.ts';
import type { Dialect } from './tokens.ts';
import type { Change, Statement, TableName } from './tree.ts';
import { parseDelete, parseInsert, parseUpdate } from './writes.ts';

export interface Parsed {
  statement: Statement;
  parameters: number;
  /** A query that takes the write lock, as FOR UPDATE does. */
  locks: boolean;
}

const UNSUPPORTED =
  `CALL GRANT REVOKE PREPARE EXECUTE DEALLOCATE HANDLER XA INSTALL UNINSTALL SHUTDOWN RESET PURGE CHANGE
  ANALYZE OPTIMIZE REPAIR CHECK CHECKSUM HELP SIGNAL TABLE VALUES BINLOG STOP`.split(/\s+/);
const OTHER_OBJECTS = [
  'TRIGGER',
  'PROCEDURE',
  'FUNCTION',
  'EVENT',
  'USER',
  'ROLE',
  'SEQUENCE',
  'TABLESPACE',
  'SERVER',
  'SPATIAL',
];

export function parse(sql: string, dialect: Dialect, maxTokens = Number.POSITIVE_INFINITY): Parsed {
  const cursor = new Cursor(sql, dialect, maxTokens);
  const statement = cursor.atEnd() ? parseEmpty(sql) : parseStatement(cursor);
  while (cursor.take(';'));
  if (cursor.peek().kind !== 'end') cursor.fail();
  return { statement, parameters: cursor.parameters, locks: cursor.locks };
}

function parseEmpty(sql: string): Statement {
  return /^[\s;]*$/.test(sql) ? fail(1065, 'Query was empty') : { kind: 'nothing' };
}

function parseStatement(cursor: Cursor): Statement {
  const common = parseWith(cursor);
  if (cursor.take('UPDATE')) return parseUpdate(cursor, common);
  if (cursor.take('DELETE')) return parseDelete(cursor, common);
  if (common.length > 0 || cursor.at('SELECT', '(')) return parseQuery(cursor, common);
  const verb = cursor.take('INSERT', 'REPLACE');
  if (verb) return parseInsert(cursor, verb === 'REPLACE');
  if (cursor.take('DO')) return parseDo(cursor);
  if (cursor.take('SET')) return parseSet(cursor);
  if (cursor.take('SHOW')) return parseShow(cursor);
  if (cursor.take('USE')) return { kind: 'use', name: cursor.name() };
  if (cursor.take('CREATE')) return parseCreate(cursor);
  if (cursor.take('ALTER')) return parseAlter(cursor);
  if (cursor.take('DROP')) return parseDrop(cursor);
  if (cursor.take('TRUNCATE TABLE', 'TRUNCATE')) return { kind: 'truncate', table: cursor.tableName() };
  if (cursor.take('RENAME TABLE')) {
    const pair = (): [TableName, TableName] => [cursor.tableName(), cursor.expect('TO') && cursor.tableName()];
    return { kind: 'renameTables', pairs: cursor.list(pair) };
  }
  if (cursor.take('DESCRIBE', 'DESC', 'EXPLAIN')) {
    if (!cursor.atName() || cursor.at('ANALYZE', 'FORMAT =')) unsupported('EXPLAIN');
    return {
      kind: 'show',
      what: 'COLUMNS',
      table: cursor.tableName(),
      like: cursor.atEnd() ? undefined : cursor.word(),
    };
  }
  if (cursor.at('LOAD')) refuseFiles();
  cursor.refuse(...UNSUPPORTED);
  return parseTransactional(cursor);
}

function parseTransactional(cursor: Cursor): Statement {
  if (cursor.take('BEGIN WORK', 'BEGIN')) return { kind: 'begin' };
  if (cursor.take('START TRANSACTION')) {
    const modes = cursor.list(() => cursor.take('READ ONLY', 'READ WRITE', 'WITH CONSISTENT SNAPSHOT'));
    return {
      kind: 'begin',
      readOnly: modes.includes('READ ONLY') || (modes.includes('READ WRITE') ? false : undefined),
    };
  }
  const ending = cursor.take('COMMIT', 'ROLLBACK');
  if (ending) {
    cursor.take('WORK');
    if (ending === 'ROLLBACK' && cursor.take('TO SAVEPOINT', 'TO')) return { kind: 'rollbackTo', name: cursor.name() };
    const chain = cursor.take('AND CHAIN', 'AND NO CHAIN') === 'AND CHAIN';
    cursor.take('NO RELEASE');
    return { kind: ending === 'COMMIT' ? 'commit' : 'rollback', chain };
  }
  if (cursor.take('SAVEPOINT')) return { kind: 'savepoint', name: cursor.name() };
  if (cursor.take('RELEASE SAVEPOINT')) return { kind: 'release', name: cursor.name() };
  if (cursor.take('UNLOCK TABLES', 'UNLOCK TABLE')) return { kind: 'unlock' };
  if (cursor.take('KILL QUERY')) return { kind: 'kill', id: cursor.integer() };
  cursor.refuse('KILL');
  const verb = cursor.expect('LOCK TABLES', 'LOCK TABLE', 'FLUSH');
  const { text } = cursor.spanned(() => cursor.skipRest());
  return verb !== 'FLUSH' || /\bREAD\s+LOCK\b/i.test(text) ? { kind: 'lock' } : { kind: 'nothing' };
}

function skipViewOptions(cursor: Cursor): void {
  for (;;) {
    if (cursor.take('ALGORITHM =', 'SQL SECURITY')) cursor.next();
    else if (!cursor.take('DEFINER =')) return;
    else {
      cursor.next();
      if (cursor.take('@') || cursor.peek().kind === 'variable') cursor.next();
      cursor.take('( )');
    }
  }
}

function parseView(cursor: Cursor, replace: boolean): Statement {
  const table = cursor.tableName();
  const columns = cursor.at('(') ? cursor.names() : undefined;
  cursor.expect('AS');
  const query = cursor.spanned(() => parseQuery(cursor));
  cursor.take('WITH CHECK OPTION', 'WITH CASCADED CHECK OPTION', 'WITH LOCAL CHECK OPTION');
  return { kind: 'createView', table, replace, columns, query };
}

function parseCreate(cursor: Cursor): Statement {
  const replace = Boolean(cursor.take('OR REPLACE'));
  skipViewOptions(cursor);
  if (cursor.take('VIEW')) return parseView(cursor, replace);
  const other = cursor.take(...OTHER_OBJECTS, 'TEMPORARY TABLE');
  if (other || replace) unsupported(`CREATE ${other ?? 'OR REPLACE'}`);
  if (cursor.take('TABLE')) return parseCreateTable(cursor);
  if (cursor.take('DATABASE', 'SCHEMA')) {
    const [lenient, name] = [Boolean(cursor.take('IF NOT EXISTS')), cursor.name()];
    return { kind: 'createDatabase', name, lenient, collation: parseOptions(cursor).collation };
  }
  const type = cursor.take('UNIQUE', 'FULLTEXT') ?? 'KEY';
  const name = cursor.expect('INDEX') && cursor.name();
  if (cursor.take('USING')) cursor.next();
  const table = cursor.expect('ON') && cursor.tableName();
  const parts = parseIndexParts(cursor);
  parseOptions(cursor);
  return { kind: 'alterTable', table, changes: [{ kind: 'index', type, name, parts }] };
}

function parseAlter(cursor: Cursor): Statement {
  skipViewOptions(cursor);
  if (cursor.take('VIEW')) return parseView(cursor, true);
  if (cursor.take('DATABASE', 'SCHEMA')) {
    const name = cursor.atName() && !cursor.at('CHARACTER', 'CHARSET') ? cursor.name() : undefined;
    return { kind: 'alterDatabase', name, collation: parseOptions(cursor).collation };
  }
  const other = cursor.take(...OTHER_OBJECTS);
  if (other) unsupported(`ALTER ${other}`);
  const table = cursor.expect('TABLE') && cursor.tableName();
  return { kind: 'alterTable', table, changes: cursor.list(() => parseAlteration(cursor)).flat() };
}

function parseDrop(cursor: Cursor): Statement {
  const other = cursor.take(...OTHER_OBJECTS, 'TEMPORARY TABLE');
  if (other && !cursor.at('IF EXISTS')) unsupported(`DROP ${other}`);
  if (other) {
    cursor.skipRest();
    return { kind: 'nothing' };
  }
  const what = cursor.expect('TABLE', 'TABLES', 'VIEW', 'DATABASE', 'SCHEMA', 'INDEX');
  const ifExists = Boolean(cursor.take('IF EXISTS'));
  if (what === 'DATABASE' || what === 'SCHEMA') return { kind: 'dropDatabase', name: cursor.name(), lenient: ifExists };
  if (what === 'INDEX') {
    const change: Change = { kind: 'drop', what, name: cursor.name(), ifExists };
    return { kind: 'alterTable', table: cursor.expect('ON') && cursor.tableName(), changes: [change] };
  }
  const tables = cursor.list(() => cursor.tableName());
  cursor.take('CASCADE', 'RESTRICT');
  return { kind: 'dropTables', tables, ifExists, views: what === 'VIEW' };
}
