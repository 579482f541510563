// Loads tables and scripts through a session of its own.
import { RunError } from '../../base/errors.ts';
import { clip, oneLine } from '../../base/text.ts';
import type { Cell, Seed, SeedColumn, SeedScript, SeedTable } from '../data/seed.ts';
import type { Failure } from './contract.ts';
import { MAIN_DATABASE, type Reply, type Work } from './messages.ts';
import { firstWord } from './session/housekeeping.ts';
import { Session } from './session/session.ts';
import type { Shared } from './session/shared.ts';
import { codeStart, findMark } from './statements.ts';
import { quoteName } from './syntax/tokens.ts';
import { dialectOf } from './variables.ts';

const LOCK_MS = 60_000;
const BATCH_CELLS = 50_000;
const BATCH_CHARACTERS = 1_000_000;
const MAX_TEXT_CHARACTERS = 16_383;
const PG_DUMP = /^-- PostgreSQL database (cluster )?dump|^SELECT pg_catalog\.set_config|^COPY .* FROM stdin;|^PGDMP/m;
const DELIMITER = /delimiter[ \t]+(\S+)[^\n]*/iy;
const LEFT_OUT =
  /support '(CREATE (TRIGGER|PROCEDURE|FUNCTION|EVENT|USER|ROLE)|ALTER USER|GRANT|REVOKE|ANALYZE|OPTIMIZE)'/;

/** Sizes that the file does not state are made to hold its values. */
function sized(column: SeedColumn, cells: () => Cell[]): SeedColumn {
  const longest = (measure: (cell: string) => number): number =>
    cells().reduce((most, cell) => Math.max(most, cell ? measure(cell) : 0), 0);
  const decimals = (cell: string): number => /\.(\d+)/.exec(cell)?.[1]?.length ?? 0;
  const { type, size, scale } = column;
  if (type === 'text' && size === undefined && longest(({ length }) => length) > MAX_TEXT_CHARACTERS)
    return { ...column, size: 2 ** 32 };
  if (type === 'decimal' && scale === undefined && size === undefined)
    return { ...column, scale: longest(decimals) || 2 };
  return type === 'datetime' || type === 'time' ? { ...column, scale: Math.min(6, longest(decimals)) } : column;
}

async function loadTable(session: Session, table: SeedTable): Promise<void> {
  const { name, rows, onlyIfAbsent = false } = table;
  const perform = async (work: Work): Promise<Reply> => {
    const reply = await session.perform(work, true);
    if (reply.result.kind === 'error') throw new Error(reply.result.message);
    return reply;
  };
  try {
    const columns = table.columns.map((column, at) => sized(column, () => rows.map((row) => row[at] ?? null)));
    const step = Math.ceil(BATCH_CELLS / columns.length);
    // The table comes with its first rows, so that no peer finds a small one empty.
    if ((await perform({ kind: 'seedTable', name, columns, rows: rows.slice(0, step), onlyIfAbsent })).count === 0)
      return;
    await session.query('SET autocommit = 0');
    for (let firstRow = step; firstRow < rows.length; firstRow += step) {
      await perform({ kind: 'seedRows', name, columns, firstRow, rows: rows.slice(firstRow, firstRow + step) });
    }
    const committed = await session.query('COMMIT');
    if (committed.kind === 'error') throw new Error(committed.message);
  } catch (error) {
    throw new RunError(`Cannot load the table ${name} from ${table.source}: ${(error as Error).message}`);
  }
}

/** A script's statements, cut as the mysql command cuts them. `session` is read afresh, as sql_mode may change. */
function* statementsOf(text: string, session: Session): Generator<{ sql: string; at: number }> {
  let delimiter = ';';
  for (let at = codeStart(text, 0); at < text.length; at = codeStart(text, at)) {
    DELIMITER.lastIndex = at;
    const command = DELIMITER.exec(text);
    const end = command ? DELIMITER.lastIndex : findMark(text, at, delimiter, session.backslashEscapes);
    if (command) delimiter = command[1] as string;
    else if (end > at) yield { sql: text.slice(at, end), at };
    at = command ? end : end + delimiter.length;
  }
}

async function loadScript(
  shared: Shared,
  session: Session,
  { text, source }: SeedScript,
  warn: (message: string) => void,
): Promise<void> {
  if (PG_DUMP.test(text.slice(0, 100_000))) {
    throw new RunError(
      `${source} is a PostgreSQL dump, made by pg_dump. Give it to a postgresql server, or give this one a mysqldump.`,
    );
  }
  const placeOf = (at: number): string => `${source}, line ${text.slice(0, at).split('\n').length}`;
  const stop = ({ message }: Failure, at: number): never => {
    throw new RunError(`Cannot load ${placeOf(at)}: ${message}`);
  };
  let inserts: { sql: string; at: number }[] = [];
  const flush = async (): Promise<void> => {
    if (inserts.length === 0) return;
    const { result, count = 0 } = await session.perform(
      { kind: 'inserts', statements: inserts.map(({ sql }) => sql) },
      true,
    );
    if (result.kind === 'error') stop(result, (inserts[count] ?? inserts[0])?.at ?? 0);
    inserts = [];
  };
  for (const statement of statementsOf(text, session)) {
    const { sql, at } = statement;
    const word = firstWord(sql, dialectOf(session.state.settings));
    if (word === 'INSERT' || word === 'REPLACE') {
      inserts.push(statement);
      if (at + sql.length - (inserts[0]?.at ?? 0) > BATCH_CHARACTERS) await flush();
      continue;
    }
    await flush();
    const known = shared.databases.names;
    let result = await session.query(sql);
    if (word === 'USE' && result.kind === 'error' && result.code === 1049) {
      await session.query(sql.replace(/use/i, 'CREATE DATABASE'));
      result = await session.query(sql);
    }
    for (const name of shared.databases.names) if (!known.includes(name)) shared.databases.namedByData(name);
    if (result.kind !== 'error') continue;
    const isUnknownSetting = word === 'SET' && (result.code === 1193 || result.code === 1238);
    const isUntranslatableView = word === 'CREATE' && result.code === 1235 && /^[^(]*\bVIEW\s/i.test(sql);
    if (!isUnknownSetting && !isUntranslatableView && !LEFT_OUT.test(result.message)) stop(result, at);
    const head = clip(
      oneLine(
        sql
          .slice(0, 400)
          .replace(/\/\*!\d*|\*\/|DEFINER=\S+/g, '')
          .replace(/\s+/g, ' ')
          .trim(),
      ),
      60,
    );
    warn(`${placeOf(at)}: left out "${head}", which the MySQL store does not support.`);
  }
  await flush();
  const committed = await session.query('COMMIT');
  if (committed.kind === 'error') stop(committed, text.length);
}

export async function fill(shared: Shared, seed: Seed, warn: (message: string) => void): Promise<void> {
  const { databases } = shared;
  const inSession = async (database: string, work: (session: Session) => Promise<unknown>): Promise<void> => {
    const options = {
      connectionId: 0,
      user: 'root',
      host: 'localhost',
      foundRows: false,
      storeIsOn: () => true,
      queryMs: LOCK_MS,
      lockMs: LOCK_MS,
    };
    const session = new Session(shared, options, true);
    Object.assign(session.state, { database, settings: {} });
    await work(session).finally(() => session.finish());
  };
  const ownDatabase = (item: Seed[number]): string | undefined =>
    item.kind === 'table' && item.database && !databases.isAlias(item.database) ? item.database : undefined;
  const wasUnnamed = databases.main === MAIN_DATABASE;
  const first = wasUnnamed ? seed.map(ownDatabase).find(Boolean) : undefined;
  for (const item of seed) {
    if (item.kind !== 'table' && item.kind !== 'script')
      throw new RunError(`${item.source} holds ${item.kind}s, and a MySQL server takes tables.`);
    const own = ownDatabase(item);
    const database = own ?? first ?? databases.main;
    if (item.kind === 'table') await inSession(database, (session) => loadTable(session, item));
    else
      await inSession(databases.find(database) ?? databases.main, (session) => loadScript(shared, session, item, warn));
    if (own && !item.onlyIfAbsent) databases.namedByData(own);
  }
  if (!wasUnnamed || databases.main === MAIN_DATABASE) return;
  await inSession(MAIN_DATABASE, async (session) => {
    // Tables that came before the script that named the main database belong in it too.
    for (const item of seed) {
      const name = item.kind === 'table' && !item.database && quoteName(item.name);
      if (name) await session.query(`RENAME TABLE ${name} TO ${quoteName(databases.main)}.${name}`);
    }
    const tables = await session.query('SHOW TABLES');
    if (tables.kind === 'rows' && tables.rows.length === 0) await session.query(`DROP DATABASE ${MAIN_DATABASE}`);
  });
}
