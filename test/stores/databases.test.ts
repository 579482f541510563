import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FieldError } from '../../src/base/errors.ts';
import { Databases } from '../../src/stores/sql/databases.ts';
import { start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';

const SEED = "CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t (v) VALUES ('seed');";
const FOREVER = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n';

function store(folder = scratch(), limits = {}) {
  const databases = new Databases(folder, { queryMs: 50_000, ...limits });
  onTestFinished(() => databases.close());
  const create = (fields = {}) =>
    databases.create({ name: 'shop', isMemory: false, owner: 'global', schema: SEED, ...fields });
  const query = (sql, params?, id = 1) => databases.query(id, sql, params, new AbortController().signal);
  const values = async (id = 1) => (await query('SELECT v FROM t ORDER BY id', [], id)).rows.flat();
  return { databases, folder, create, query, values };
}

async function seeded(limits = {}, fields = { isMemory: true }) {
  const made = store(scratch(), limits);
  await made.create(fields);
  return made;
}

function privateTemp() {
  const folder = scratch();
  for (const name of ['TMPDIR', 'TEMP']) vi.stubEnv(name, folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  return folder;
}

test('a database answers with columns, rows, changes and the last id', async () => {
  const { databases, folder, create, query } = store();
  expect(await create()).toEqual({ id: 1, name: 'shop', owner: 'global', is_memory: false });
  expect(databases.list()).toHaveLength(1);
  expect(readdirSync(folder)).toEqual(['netget_db_shop.db']);
  const none = { columns: [], rows: [], changes: 0, last_insert_id: 0 };
  expect(await query('INSERT INTO t (v) VALUES (?), (?)', ['a', 'b'])).toEqual({
    ...none,
    changes: 2,
    last_insert_id: 3,
  });
  expect(await query('SELECT id, id FROM t WHERE v = :v', { v: 'a' })).toEqual({
    ...none,
    columns: ['id', 'id'],
    rows: [[2, 2]],
  });
  expect(await query('UPDATE t SET v = 1 WHERE id > 1')).toEqual({ ...none, changes: 2 });
  expect(await query('DELETE FROM t WHERE id > 9')).toEqual(none);
  await expect(query('SELEC 1')).rejects.toThrow('syntax error');
  await expect(query('SELECT 1', [], 7)).rejects.toThrow('no database 7');
});

test('a repeated query follows a changed table', async () => {
  const { query } = await seeded();
  await query('SELECT * FROM t');
  await query('ALTER TABLE t ADD w DEFAULT 5');
  expect(await query('SELECT * FROM t')).toMatchObject({ columns: ['id', 'v', 'w'], rows: [[1, 'seed', 5]] });
});

test('parameters are data, and a missing or spare one is an error', async () => {
  const { query } = await seeded();
  const attack = "'); DROP TABLE t; --";
  expect((await query("SELECT $2, ?1, '?', ?", [attack, true, null])).rows).toEqual([[1, attack, '?', null]]);
  await expect(query('SELECT ?, ?', [1])).rejects.toThrow('no value for parameter 2');
  await expect(query('SELECT ?', [1, 2])).rejects.toThrow('the SQL takes 1');
  await expect(query('SELECT :constructor', {})).rejects.toThrow('no value for :constructor');
  await expect(query('SELECT ?', ['a\0b'])).rejects.toThrow('NUL');
  await expect(query('SELECT ?', [{ data: 'xyz', encoding: 'hex' }])).rejects.toThrow('valid hex');
});

test('big integers, infinities and blobs survive as JSON', async () => {
  const { query } = await seeded();
  const blob = { data: '00ff', encoding: 'hex' };
  const { rows } = await query("SELECT 9223372036854775807, ?, 1e999, 1.5, x'00ff', ?, typeof(?), 'é😀'", [
    2 ** 53 - 1,
    blob,
    2 ** 40,
  ]);
  expect(rows).toEqual([['9223372036854775807', 2 ** 53 - 1, 'Infinity', 1.5, blob, blob, 'integer', 'é😀']]);
});

test('every statement of a call runs, triggers included, or none does', async () => {
  const { query, values } = await seeded();
  await query(`CREATE TABLE log (v); -- a comment; with a semicolon
    CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT INTO log VALUES (CASE WHEN 1 THEN new.v END); END;
    INSERT INTO t (v) VALUES ('a;''b');;`);
  expect((await query('SELECT 1; SELECT v FROM log')).rows).toEqual([["a;'b"]]);
  await expect(query("INSERT INTO t (v) VALUES ('half'); INSERT INTO nowhere VALUES (1)")).rejects.toThrow('nowhere');
  expect(await values()).toEqual(['seed', "a;'b"]);
});

test("a transaction left open is rolled back and takes nobody else's writes with it", async () => {
  const { query, values } = await seeded();
  await expect(query("BEGIN; INSERT INTO t (v) VALUES ('open')")).rejects.toThrow('left open');
  await query("INSERT INTO t (v) VALUES ('other')");
  await expect(query('ROLLBACK')).rejects.toThrow('no transaction');
  await query("BEGIN; INSERT INTO t (v) VALUES ('whole'); COMMIT");
  expect(await values()).toEqual(['seed', 'other', 'whole']);
});

test('SQL reaches no other file and changes no safeguard', async () => {
  const { query, folder, values } = await seeded();
  const other = join(folder, 'other.db');
  for (const sql of [
    `ATTACH '${other}' AS o`,
    `SELECT 1; /**/ attach '${other}' || '' AS o`,
    "ATTACH '' AS o",
    `VACUUM INTO '${other}'`,
    `SELECT load_extension('${other}')`,
    'PRAGMA writable_schema = ON',
    'PRAGMA main.max_page_count = 99999999',
    'PRAGMA journal_mode = OFF',
    `PRAGMA temp_store_directory = '${folder}'`,
    'SELECT * FROM pragma_database_list',
  ]) {
    await expect(query(sql), sql).rejects.toThrow('refused');
  }
  expect(readdirSync(folder)).toEqual([]);
  await query('VACUUM');
  expect((await query('PRAGMA table_info(t)')).rows.map((row) => row[1])).toEqual(['id', 'v']);
  const search = "CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('red fox'); SELECT x FROM f('fox')";
  expect((await query(search)).rows).toEqual([['red fox']]);
  expect(await values()).toEqual(['seed']);
});

test.each(['', '../up', 'a/b', 'a.b', 'a\n', 'x'.repeat(65)])('the name %j is refused', async (name) => {
  await expect(store().create({ name })).rejects.toThrow(FieldError);
});

test.each([true, false])('a runaway query is stopped and costs no committed row (memory: %s)', async (isMemory) => {
  const { query, values } = await seeded({ queryMs: 4_000 }, { isMemory });
  const runaway = query(`INSERT INTO t (v) VALUES (zeroblob(5000000)); ${FOREVER}`);
  const behind = values();
  await expect(runaway).rejects.toThrow('ran for over 4 s');
  expect(await behind).toEqual(['seed']);
});

test('rows, result bytes, database size, memory and the queue are capped', async () => {
  const limits = { rows: 3, resultBytes: 1_000, databaseBytes: 100_000, memoryBytes: 250_000_000 };
  const { query, values } = await seeded(limits);
  await expect(query('INSERT INTO t (v) VALUES (1), (2), (3), (4) RETURNING id')).rejects.toThrow('over 3 rows');
  await expect(query('SELECT zeroblob(600)')).rejects.toThrow('over 1 kB');
  await expect(query('INSERT INTO t (v) VALUES (zeroblob(200000))')).rejects.toThrow('at most 100 kB');
  await expect(query(`SELECT '${'x'.repeat(4_000_000)}'`)).rejects.toThrow('over 4 MB');
  const hog = FOREVER.replace('count(*) FROM n', 'hex(zeroblob(500000)) || i AS x FROM n ORDER BY x');
  await expect(query(hog)).rejects.toThrow('250 MB of memory');
  const flood = await Promise.allSettled(Array.from({ length: 300 }, () => query('SELECT 1')));
  expect(flood.filter(({ status }) => status === 'fulfilled')).toHaveLength(256);
  expect(await values()).toEqual(['seed']);
});

test('a query that is cancelled while it waits never runs', async () => {
  const { databases, query, values } = await seeded();
  const controller = new AbortController();
  const first = query('SELECT 1');
  const second = databases.query(1, 'DELETE FROM t', undefined, controller.signal);
  controller.abort(new Error('the peer left'));
  await expect(second).rejects.toThrow('the peer left');
  await first;
  expect(await values()).toEqual(['seed']);
});

test('creating again opens what is there and seeds nothing twice', async () => {
  const first = store();
  const [a, b] = await Promise.all([first.create(), first.create()]);
  expect(b).toEqual(a);
  await expect(first.create({ owner: 'server-1' })).rejects.toThrow('has that name');
  await first.create({ name: 'bare', schema: undefined });
  await first.query("INSERT INTO t (v) VALUES ('kept')");
  await first.databases.close();
  const second = store(first.folder);
  await second.create({ owner: 'server-1' });
  await second.create({ name: 'bare' });
  expect(await second.values()).toEqual(['seed', 'kept']);
  await second.databases.release('server-1');
  expect(readdirSync(first.folder).sort()).toEqual(['netget_db_bare.db', 'netget_db_shop.db']);
});

test('a failed schema leaves nothing behind', async () => {
  const { create, folder, databases } = store();
  await expect(create({ schema: `${SEED} nonsense` })).rejects.toThrow('its schema failed');
  expect([readdirSync(folder), databases.list()]).toEqual([[], []]);
});

test('a file that is not SQLite, a damaged one and a link are refused and stay as they are', async () => {
  const damaged = `SQLite format 3\0${'x'.repeat(5000)}`;
  const { create, folder } = store(scratch({ 'netget_db_shop.db': 'my notes', 'netget_db_bad.db': damaged }));
  symlinkSync(join(folder, 'target'), join(folder, 'netget_db_link.db'));
  await expect(create()).rejects.toThrow('not a SQLite database');
  await expect(create({ name: 'bad' })).rejects.toThrow('not a database');
  await expect(create({ name: 'link' })).rejects.toThrow('symbolic link');
  expect(readFileSync(join(folder, 'netget_db_shop.db'), 'utf8')).toBe('my notes');
  expect(readFileSync(join(folder, 'netget_db_bad.db'), 'utf8')).toBe(damaged);
  expect(existsSync(join(folder, 'target'))).toBe(false);
});

test('owned and memory databases go with their owner, and global files stay until deleted', async () => {
  const { create, folder, databases } = store();
  const temp = privateTemp();
  await create({ name: 'mine', owner: 'server-1' });
  await create({ name: 'cache', owner: 'client-2', isMemory: true });
  await create({ name: 'stays' });
  await create({ name: 'goes' });
  await databases.release('server-1');
  await databases.delete(4);
  expect(databases.list().map(({ name }) => name)).toEqual(['cache', 'stays']);
  expect(readdirSync(temp)).toHaveLength(1);
  await databases.close();
  expect([readdirSync(folder), readdirSync(temp)]).toEqual([['netget_db_stays.db'], []]);
  await expect(create()).rejects.toThrow('stopping');
});

test('after kill -9 in mid-query nothing holds the file, temporary files are gone, and the data is whole', async () => {
  const { create, folder, values, query } = store();
  const program = join(scratch(), 'run.mjs');
  const temp = privateTemp();
  writeFileSync(
    program,
    `import { Databases } from '${new URL('../../dist/stores/sql/databases.js', import.meta.url)}';
    const databases = new Databases(process.argv[2], { queryMs: 100000 });
    await databases.create({ name: 'shop', isMemory: false, owner: 'global', schema: "${SEED}" });
    await databases.create({ name: 'cache', isMemory: true, owner: 'global' });
    await databases.query(1, "INSERT INTO t (v) VALUES ('committed')");
    await databases.query(1, "UPDATE t SET v = zeroblob(5000000); ${FOREVER}");`,
  );
  const { child, exited } = start(process.execPath, [program, folder]);
  await until(() => readdirSync(temp).length > 0 && readFileSync(join(folder, 'netget_db_shop.db')).length > 1e6);
  child.kill('SIGKILL');
  await exited;
  await until(() => readdirSync(temp).length === 0);
  // A surviving process would keep its exclusive lock.
  await until(() => create().catch(() => false));
  expect(await values()).toEqual(['seed', 'committed']);
  expect((await query('PRAGMA integrity_check')).rows).toEqual([['ok']]);
});
