import { expect, test } from 'vitest';
import { RunError } from '../../../src/base/errors.ts';
import { TYPE } from '../../../src/stores/mysql/contract.ts';
import { openStore, script, table } from './rig.ts';

const ID = { name: 'id', type: 'integer', primaryKey: true, counts: true };
const books = (rows, more) => table('books', [ID, { name: 'title' }, { name: 'cost' }], rows, more);

test('a bare column gives back what was written, and its numbers are numbers', async () => {
  const { rows } = await (await openStore([books([['7', '007', '10.00']])])).connect();
  await rows("insert into books (title, cost) values ('Emma', 2.5), (1984, '9')");
  expect(await rows('select * from books order by cost')).toEqual([
    ['8', 'Emma', '2.5'],
    ['9', '1984', '9'],
    ['7', '007', '10.00'],
  ]);
  expect(
    await rows("select sum(cost), max(cost), sum(cost > 3), sum(cost = '2.50'), sum(title = 'EMMA') from books"),
  ).toEqual([['21.5', '10.00', '2', '1', '1']]);
});

test('drivers get a bare column as the type that its name implies, while its values fit', async () => {
  const columns = ['cost', 'user_id', 'active', 'created_at', 'title'].map((name) => ({ name }));
  const { session, rows } = await (await openStore([table('t', columns, [])])).connect();
  const types = async () => (await session.query('select * from t')).columns.map(({ type }) => type);
  await rows('insert into t values (2.5, 7, false, now(), 1984)');
  expect(await types()).toEqual([TYPE.NEWDECIMAL, TYPE.LONGLONG, TYPE.TINY, TYPE.DATETIME, TYPE.VAR_STRING]);
  await rows("insert into t values ('free', '007', 'maybe', '2024-02-30 00:00:00', 'Emma')");
  expect(await types()).toEqual(columns.map(() => TYPE.VAR_STRING));
});

test('in a bare column, a fraction of zero changes no moment', async () => {
  const { rows } = await (await openStore([books([[null, '2024-03-14 10:00:00', null]])])).connect();
  expect(await rows("select title = '2024-03-14 10:00:00.000', title = '2024-03-14 10:00:00.001' from books")).toEqual([
    ['1', '0'],
  ]);
});

test('a bare column tells long numbers apart', async () => {
  const codes = ['1234567890123456788', '1234567890123456789', '89441000301234567890', '89441000301234567891'];
  const { rows } = await (await openStore([books(codes.map((code) => [null, code, null]))])).connect();
  for (const code of codes) expect(await rows(`select title from books where title = '${code}'`)).toEqual([[code]]);
});

test("a boolean column takes PostgreSQL's spellings", async () => {
  const cells = [['t'], ['No'], ['YES'], ['false'], [null]];
  const { rows } = await (await openStore([table('flags', [{ name: 'ok', type: 'boolean' }], cells)])).connect();
  expect((await rows('select ok from flags')).flat()).toEqual(['1', '0', '1', '0', null]);
});

test('only a use of rows reports a table as missing', async () => {
  const { session } = await (await openStore()).connect();
  const missed = async (sql) => {
    const { code, missingTable } = await session.query(sql);
    return [code, missingTable?.name];
  };
  for (const sql of ['describe t', 'show create table t', 'show index from t', 'alter table t add a int', 'truncate t'])
    expect(await missed(sql), sql).toEqual([1146, undefined]);
  for (const sql of [
    '(select * from t)',
    'with c as (select 1) select * from t',
    'insert t values (1)',
    'delete from t',
  ])
    expect(await missed(sql), sql).toEqual([1146, 't']);
});

test('typed columns keep their types, defaults and keys', async () => {
  const columns = [
    { name: 'code', type: 'text', size: 3, unique: true },
    { name: 'price', type: 'decimal' },
    { name: 'ok', type: 'boolean', default: 'true' },
    { name: 'at', type: 'datetime' },
    { name: 'size', type: 'text', choices: ['s', 'l'] },
    { name: 'extra', type: 'json' },
  ];
  const { rows, code } = await (
    await openStore([
      table('t', columns, [['a', '1.125', 'false', '2024-01-02T03:04:05.5+01:00', 'l', '{"b":1,"a":2}']]),
    ])
  ).connect();
  expect(await rows("insert into t (code, price) values ('b', 2)", 'select * from t')).toEqual([
    ['a', '1.125', '0', '2024-01-02 02:04:05.5', 'l', '{"a": 2, "b": 1}'],
    ['b', '2.000', '1', null, null, null],
  ]);
  expect(await code("insert into t (code) values ('A')")).toBe(1062);
});

test('rows arrive whole across batches, and a bad one is named', async () => {
  const many = Array.from({ length: 40_000 }, (_, at) => [null, `t${at}`, '1']);
  const { store, connect } = await openStore([books(many)]);
  expect(await (await connect()).rows('select count(*), max(id), sum(cost) from books')).toEqual([
    ['40000', '40000', '40000'],
  ]);
  const failing = store.fill([table('other', [ID], [['1'], ['x']])]);
  await expect(failing).rejects.toThrow(RunError);
  await expect(failing).rejects.toThrow(/other from rows.csv: .*'x' for column 'id' at row 2/);
});

test('until a database is named, any name at login finds the main one', async () => {
  const { connect } = await openStore([books([])]);
  const shop = await connect({ database: 'shop' });
  expect(
    await shop.rows('create database if not exists shop', 'use shop', 'select database(), count(*) from shop.books'),
  ).toEqual([['shop', '0']]);
  expect(await shop.rows('show databases')).toEqual([['information_schema'], ['shop']]);
  expect((await connect()).session.database).toBe('app');
  await shop.rows('create database other');
  expect([(await connect({ database: 'shop' })).login.kind, (await connect({ database: 'new' })).login.code]).toEqual([
    'done',
    1049,
  ]);
});

test.for([
  ['a table', table('t', [ID], [], { database: 'library' })],
  ['a script', script('use library; create table t (a int); create database second')],
])('the first database that %s names is the main one', async ([, naming]) => {
  const { connect } = await openStore([books([]), naming]);
  const { session, rows } = await connect();
  expect([session.database, await rows('show tables')]).toEqual(['library', [['books'], ['t']]]);
  for (const database of ['shop', 'app']) expect((await connect({ database })).login.code).toBe(1049);
});

test('an invention fills only what never existed', async () => {
  const { store, connect } = await openStore();
  const { session, rows } = await connect({ database: 'shop' });
  const invent = (title) => store.fill([books([[null, title, '1']], { onlyIfAbsent: true })]);
  expect((await session.query('select * from books')).missingTable).toEqual({ name: 'books' });
  await invent('first');
  await invent('second');
  expect(await rows('select title from books')).toEqual([['first']]);
  await rows('drop table books');
  await invent('third');
  const result = await session.query('select * from books');
  expect([result.code, result.missingTable]).toEqual([1146, undefined]);
});

test('a script may change its delimiter, and what is left out is reported', async () => {
  const text = `create table t (a text); -- it's a comment
    DELIMITER $$
    CREATE FUNCTION f() RETURNS INT BEGIN RETURN 1; END$$
    insert into t values ('a;$$')$$
    DELIMITER ;
    create view v as select f();
    set autocommit = 0; insert into t values ('b')`;
  const { connect, warnings } = await openStore([script(text)]);
  expect(await (await connect()).rows('select a from t')).toEqual([['a;$$'], ['b']]);
  expect(warnings).toEqual([
    expect.stringContaining('dump.sql, line 3: left out "CREATE FUNCTION f()'),
    expect.stringContaining('line 6'),
  ]);
});

test.for([
  [
    'create table t (a int);\ninsert into t values (1);\n\ninsert into t values (1, 2);',
    /dump.sql, line 4: Column count/,
  ],
  ['--\n-- PostgreSQL database dump\n--\nSET statement_timeout = 0;', /dump.sql is a PostgreSQL dump/],
])('a script that fails says where and why', async ([text, message]) => {
  await expect(openStore([script(text)])).rejects.toThrow(message);
});
