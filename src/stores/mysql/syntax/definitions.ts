import { unsupported } from '../errors.ts';
import type { Cursor } from './cursor.ts';
import { parseDataType, takeCollation } from './data-types.ts';
import { parseExpression, parsePrimary } from './expressions.ts';
import { parseQuery } from './queries.ts';
import type {
  Change,
  Check,
  ColumnDefinition,
  CreateTable,
  Expression,
  ForeignKey,
  Index,
  TableOptions,
  Written,
} from './tree.ts';

/** Options about storage, which change no result. */
const IDLE_OPTIONS =
  `ENGINE ROW_FORMAT KEY_BLOCK_SIZE MAX_ROWS MIN_ROWS AVG_ROW_LENGTH CHECKSUM PACK_KEYS DELAY_KEY_WRITE
  STATS_PERSISTENT STATS_AUTO_RECALC STATS_SAMPLE_PAGES PAGE_CHECKSUM TRANSACTIONAL COMPRESSION ENCRYPTION TABLESPACE
  ALGORITHM LOCK`.split(/\s+/);

function takeOption(cursor: Cursor, options: TableOptions): boolean {
  cursor.take('DEFAULT');
  if (takeCollation(cursor, options)) return true;
  if (cursor.take('PARTITION BY')) {
    cursor.skipRest();
    return true;
  }
  const name = cursor.take('AUTO_INCREMENT', 'COMMENT', ...IDLE_OPTIONS);
  if (!name) return false;
  cursor.take('=');
  if (name === 'AUTO_INCREMENT') options.autoIncrement = cursor.integer();
  else if (name === 'COMMENT') options.comment = cursor.string();
  else cursor.next();
  return true;
}

export function parseOptions(cursor: Cursor): TableOptions {
  const options: TableOptions = {};
  while (takeOption(cursor, options))
    if (cursor.at(', AUTO_INCREMENT', ', ENGINE', ', DEFAULT', ', COMMENT')) cursor.next();
  return options;
}

function skipIndexOptions(cursor: Cursor): void {
  for (;;) {
    if (cursor.take('USING', 'COMMENT', 'KEY_BLOCK_SIZE =', 'WITH PARSER')) cursor.next();
    else if (!cursor.take('VISIBLE', 'INVISIBLE')) return;
  }
}

export function parseIndexParts(cursor: Cursor): Index['parts'] {
  skipIndexOptions(cursor);
  const part = (): Index['parts'][number] => {
    if (cursor.at('(')) unsupported('an index on an expression');
    const column = cursor.name();
    const length = cursor.at('(') ? cursor.enclosed(() => cursor.integer()) : undefined;
    return { column, length, descending: cursor.take('ASC', 'DESC') === 'DESC' };
  };
  const parts = cursor.enclosed(() => cursor.list(part));
  skipIndexOptions(cursor);
  return parts;
}

function parseEnclosed(cursor: Cursor): Written<Expression> {
  return cursor.enclosed(() => cursor.spanned(() => parseExpression(cursor)));
}

function parseCheck(cursor: Cursor, name: string | undefined): Check {
  const condition = parseEnclosed(cursor);
  cursor.refuse('NOT ENFORCED');
  cursor.take('ENFORCED');
  return { kind: 'check', name, condition };
}

function parseReference(cursor: Cursor, name: string | undefined, columns: string[]): ForeignKey {
  const key: ForeignKey = { kind: 'foreign', name, columns, parent: cursor.tableName(), parentColumns: cursor.names() };
  cursor.take('MATCH SIMPLE', 'MATCH FULL');
  for (let event = cursor.take('ON DELETE', 'ON UPDATE'); event; event = cursor.take('ON DELETE', 'ON UPDATE')) {
    key[event === 'ON DELETE' ? 'onDelete' : 'onUpdate'] = cursor.expect(
      'CASCADE',
      'SET NULL',
      'RESTRICT',
      'NO ACTION',
    );
  }
  return key;
}

function takeConstraint(cursor: Cursor): Change | undefined {
  const takeName = (): string | undefined => (cursor.atName() ? cursor.name() : undefined);
  const symbol = cursor.take('CONSTRAINT') && takeName();
  if (cursor.take('CHECK')) return parseCheck(cursor, symbol);
  if (cursor.take('FOREIGN KEY')) {
    const [name, columns] = [takeName(), cursor.names()];
    cursor.expect('REFERENCES');
    return parseReference(cursor, symbol ?? name, columns);
  }
  cursor.refuse('SPATIAL');
  const type = cursor.take('PRIMARY', 'UNIQUE', 'FULLTEXT');
  if (!cursor.take('KEY', 'INDEX') && !type) return undefined;
  return { kind: 'index', type: type ?? 'KEY', name: takeName() ?? symbol, parts: parseIndexParts(cursor) };
}

function parseDefault(cursor: Cursor): Written<Expression> {
  return cursor.spanned(() => (cursor.at('-', '+') ? parseExpression(cursor, 13) : parsePrimary(cursor)));
}

/** The column, and then the constraints that are written inside it. */
function parseColumn(cursor: Cursor, replaces?: string): Change[] {
  const name = cursor.name();
  const serial = cursor.take('SERIAL');
  const column: ColumnDefinition = { name, type: serial ? { name: 'bigint', unsigned: true } : parseDataType(cursor) };
  const change: Change = { kind: 'column', column, replaces };
  const changes: Change[] = [change];
  const index = (type: Index['type']): number => changes.push({ kind: 'index', type, parts: [{ column: name }] });
  if (serial && index('UNIQUE')) column.counts = true;
  for (;;) {
    if (cursor.take('NOT NULL')) column.notNull = true;
    else if (cursor.take('DEFAULT')) column.default = parseDefault(cursor);
    else if (cursor.take('AUTO_INCREMENT')) column.counts = true;
    else if (cursor.take('PRIMARY KEY', 'KEY')) index('PRIMARY');
    else if (cursor.take('UNIQUE KEY', 'UNIQUE')) index('UNIQUE');
    else if (cursor.take('COMMENT')) column.comment = cursor.string();
    else if (cursor.take('ON UPDATE')) column.updatesToNow = parsePrimary(cursor).kind === 'call' || cursor.fail();
    else if (cursor.take('GENERATED ALWAYS AS', 'AS')) column.generated = parseEnclosed(cursor);
    else if (cursor.at('CONSTRAINT', 'CHECK')) changes.push(takeConstraint(cursor) ?? cursor.fail());
    else if (cursor.take('REFERENCES')) changes.push(parseReference(cursor, undefined, [name]));
    else if (cursor.take('FIRST')) change.after = null;
    else if (cursor.take('AFTER')) change.after = cursor.name();
    else if (!takeCollation(cursor, column.type) && !cursor.take('NULL', 'VIRTUAL', 'STORED', 'VISIBLE')) break;
  }
  cursor.refuse('INVISIBLE');
  return changes;
}

function parseElement(cursor: Cursor): Change[] {
  const constraint = takeConstraint(cursor);
  return constraint ? [constraint] : parseColumn(cursor);
}

export function parseCreateTable(cursor: Cursor): CreateTable {
  const ifAbsent = Boolean(cursor.take('IF NOT EXISTS'));
  const statement: CreateTable = { kind: 'createTable', ifAbsent, table: cursor.tableName(), changes: [] };
  const like = (): CreateTable => cursor.expect('LIKE') && { ...statement, like: cursor.tableName() };
  if (cursor.at('LIKE')) return like();
  if (cursor.at('( LIKE')) return cursor.enclosed(like);
  const elements =
    cursor.at('(') && !cursor.at('( SELECT') ? cursor.enclosed(() => cursor.list(() => parseElement(cursor))) : [];
  statement.changes = [{ kind: 'options', options: parseOptions(cursor) }, ...elements.flat()];
  if (cursor.take('AS') || !cursor.atEnd()) statement.query = parseQuery(cursor);
  return statement;
}

export function parseAlteration(cursor: Cursor): Change[] {
  if (cursor.take('ADD')) {
    cursor.take('COLUMN');
    cursor.refuse('IF NOT EXISTS', 'PARTITION');
    return cursor.at('(')
      ? cursor.enclosed(() => cursor.list(() => parseElement(cursor))).flat()
      : parseElement(cursor);
  }
  if (cursor.take('MODIFY COLUMN', 'MODIFY')) return parseColumn(cursor, cursor.peek().text);
  if (cursor.take('CHANGE COLUMN', 'CHANGE')) return parseColumn(cursor, cursor.name());
  if (cursor.take('DROP PRIMARY KEY')) return [{ kind: 'drop', what: 'INDEX', name: 'PRIMARY' }];
  if (cursor.take('DROP')) {
    cursor.refuse('PARTITION');
    const what = cursor.take('COLUMN', 'INDEX', 'KEY', 'FOREIGN KEY', 'CHECK', 'CONSTRAINT') ?? 'COLUMN';
    const ifExists = Boolean(cursor.take('IF EXISTS'));
    return [{ kind: 'drop', what: what === 'KEY' ? 'INDEX' : what, ifExists, name: cursor.name() }];
  }
  if (cursor.take('RENAME')) {
    const what = cursor.take('COLUMN', 'INDEX', 'KEY', 'TO', 'AS');
    if (!what || what === 'TO' || what === 'AS') return [{ kind: 'rename', to: cursor.tableName() }];
    const kind = what === 'COLUMN' ? 'renameColumn' : 'renameIndex';
    return [{ kind, from: cursor.name(), to: cursor.expect('TO') && cursor.name() }];
  }
  if (cursor.take('ALTER COLUMN', 'ALTER')) {
    cursor.refuse('INDEX', 'CHECK', 'CONSTRAINT');
    const column = cursor.name();
    const sets = cursor.expect('SET DEFAULT', 'DROP DEFAULT') === 'SET DEFAULT';
    return [{ kind: 'default', column, value: sets ? parseDefault(cursor) : undefined }];
  }
  if (cursor.take('DISABLE KEYS', 'ENABLE KEYS', 'FORCE')) return [];
  return [{ kind: 'options', converts: Boolean(cursor.take('CONVERT TO')), options: parseOptions(cursor) }];
}
