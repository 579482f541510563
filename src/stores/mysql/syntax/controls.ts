// SET and SHOW.
import { unsupported } from '../errors.ts';
import type { Cursor } from './cursor.ts';
import { parseExpression, parseVariable, text } from './expressions.ts';
import { parseBounds, parseWhere } from './queries.ts';
import type { Control, Expression, Show, Variable } from './tree.ts';

type Setting = { variable: Variable; value: Expression };

const SHOWN = [
  ...['DATABASES', 'SCHEMAS', 'TABLES', 'TABLE STATUS', 'COLUMNS', 'FIELDS', 'INDEX', 'INDEXES', 'KEYS', 'VARIABLES'],
  ...['STATUS', 'WARNINGS', 'ERRORS', 'COLLATION', 'CHARACTER SET', 'CHARSET', 'ENGINES', 'STORAGE ENGINES', 'GRANTS'],
  ...['CREATE TABLE', 'CREATE VIEW', 'CREATE DATABASE', 'CREATE SCHEMA', 'TRIGGERS', 'EVENTS', 'PLUGINS'],
  ...['PROCEDURE STATUS', 'FUNCTION STATUS', 'PROCESSLIST', 'MASTER STATUS', 'SLAVE STATUS', 'REPLICA STATUS'],
];
const SYNONYMS: Record<string, string> = {
  SCHEMAS: 'DATABASES',
  FIELDS: 'COLUMNS',
  INDEXES: 'INDEX',
  KEYS: 'INDEX',
  CHARSET: 'CHARACTER SET',
  'STORAGE ENGINES': 'ENGINES',
  'CREATE VIEW': 'CREATE TABLE',
  'CREATE SCHEMA': 'CREATE DATABASE',
};

export function parseShow(cursor: Cursor): Show {
  const full = Boolean(cursor.take('FULL'));
  const global = cursor.take('GLOBAL', 'SESSION', 'LOCAL') === 'GLOBAL';
  const written = cursor.take(...SHOWN) ?? (cursor.atEnd() ? cursor.fail() : unsupported(`SHOW ${cursor.peek().text}`));
  const show: Show = { kind: 'show', what: SYNONYMS[written] ?? written, full, global };
  if (show.what === 'COLUMNS' || show.what === 'INDEX') show.table = cursor.expect('FROM', 'IN') && cursor.tableName();
  else if (show.what === 'CREATE TABLE') show.table = cursor.tableName();
  else if (show.what === 'GRANTS') cursor.skipRest();
  else if (show.what === 'CREATE DATABASE') {
    show.full = Boolean(cursor.take('IF NOT EXISTS'));
    show.database = cursor.name();
  }
  if (cursor.take('FROM', 'IN')) show.database = cursor.name();
  if (cursor.take('LIKE')) show.like = cursor.string();
  show.where = parseWhere(cursor);
  if (show.what === 'WARNINGS') parseBounds(cursor);
  return show;
}

function parseSetting(cursor: Cursor): Setting[] {
  const scope = cursor.take('GLOBAL', 'PERSIST', 'SESSION', 'LOCAL');
  const system = (name: string): Variable => ({
    kind: 'variable',
    scope: scope === 'GLOBAL' || scope === 'PERSIST' ? 'global' : 'session',
    name,
  });
  const setting = (name: string, value: string): Setting => ({ variable: system(name), value: text(value) });
  if (cursor.take('NAMES', 'CHARACTER SET', 'CHARSET')) {
    const name = cursor.word().toLowerCase().replace('default', 'utf8mb4');
    const settings = ['client', 'connection', 'results'].map((part) => setting(`character_set_${part}`, name));
    return cursor.take('COLLATE') ? [...settings, setting('collation_connection', cursor.word())] : settings;
  }
  if (cursor.take('TRANSACTION')) {
    return cursor
      .list(() => {
        const access = cursor.take('READ ONLY', 'READ WRITE');
        if (access)
          return [
            setting(
              scope ? 'transaction_read_only' : 'next_transaction_read_only',
              access === 'READ ONLY' ? 'ON' : 'OFF',
            ),
          ];
        cursor.expect('ISOLATION LEVEL');
        const level = cursor.expect('READ UNCOMMITTED', 'READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE');
        return [setting(`${scope ? '' : 'next_'}transaction_isolation`, level.replace(' ', '-'))];
      })
      .flat();
  }
  cursor.refuse('PASSWORD', 'ROLE', 'DEFAULT ROLE', 'STATEMENT');
  const variable = cursor.atName() ? system(cursor.name().toLowerCase()) : parseVariable(cursor);
  cursor.expect('=', ':=');
  if (variable.scope === 'user') return [{ variable, value: parseExpression(cursor) }];
  const word = cursor.take('ON', 'BINARY', 'ALL');
  const value = word ? text(word) : parseExpression(cursor);
  return [{ variable, value: value.kind === 'column' ? text(value.name) : value }];
}

export function parseSet(cursor: Cursor): Control {
  return { kind: 'set', assignments: cursor.list(() => parseSetting(cursor)).flat() };
}
