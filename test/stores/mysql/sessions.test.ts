import { expect, test } from 'vitest';
import { FLAG, TYPE } from '../../../src/stores/mysql/contract.ts';
import { openStore, script } from './rig.ts';

const ENDLESS = 'with recursive r (n) as (select 1 union all select n from r) select count(*) from r';

async function withTable(options) {
  const rig = await openStore([script('create table t (n int primary key); insert into t values (1)')]);
  return { ...rig, a: await rig.connect(options), b: await rig.connect(options) };
}

test('an open transaction is hidden from readers, and a writer waits for it', async () => {
  const { a, b, connect } = await withTable();
  await a.rows('begin', 'insert into t values (2)');
  const waiting = b.code('insert into t values (2)');
  expect(await (await connect()).rows('select n from t')).toEqual([['1']]);
  expect(await a.rows('insert into t values (3)', 'select count(*) from t')).toEqual([['3']]);
  await a.rows('commit');
  expect(await waiting).toBe(1062);
});

test.for([
  ['begin', 'delete from t'],
  ['begin', 'select * from t for update'],
  ['set transaction isolation level serializable', 'begin', 'select * from t'],
  ['lock tables t read'],
])('a writer gives up on a lock that is held, until its holder leaves: %s, %s', async (statements) => {
  const { a, b, connect } = await withTable({ lockMs: 20 });
  await a.rows(...statements);
  expect(await b.code('insert into t values (5)')).toBe(1205);
  a.session.close();
  expect(await (await connect()).rows('insert into t values (5)', 'select n from t')).toEqual([['1'], ['5']]);
});

test('a savepoint from before the first write can be returned to', async () => {
  const { a } = await withTable();
  await a.rows(
    'begin',
    'savepoint s',
    'insert into t values (2)',
    'rollback to s',
    'insert into t values (3)',
    'commit',
  );
  expect(await a.rows('select n from t')).toEqual([['1'], ['3']]);
});

test("a runaway query keeps commits, and another's transaction fails whole", async () => {
  const { a, connect } = await withTable();
  const hasty = await connect({ queryMs: 300 });
  await a.rows('insert into t values (2)', 'begin', 'insert into t values (3)');
  expect(await hasty.code(ENDLESS)).toBe(3024);
  expect([
    await a.code('insert into t values (4)'),
    await a.code('insert into t values (5)'),
    await a.code('commit'),
  ]).toEqual([1213, 1213, 1213]);
  expect(await a.rows('insert into t values (6)', 'select n from t')).toEqual([['1'], ['2'], ['6']]);
  await a.rows('begin', 'delete from t');
  expect([await hasty.code(ENDLESS), await a.code('commit')]).toEqual([3024, 1213]);
});

test('KILL QUERY stops a query, and a sleep holds up no one', async () => {
  const { a, b } = await withTable();
  const sleeping = a.rows('select sleep(25)');
  await b.rows('insert into t values (2)', 'kill query 1');
  expect(await sleeping).toEqual([['1']]);
  const running = a.code(ENDLESS);
  await b.rows('select @@version', 'kill query 1');
  expect([await running, await b.code('kill query 99')]).toEqual([1317, 1094]);
});

test('a named lock has one holder, and goes with its session', async () => {
  const { a, b } = await withTable();
  expect(await a.rows("select get_lock('m', 0)")).toEqual([['1']]);
  expect(await b.rows("select get_lock('m', 0), release_lock('m'), is_free_lock('m')")).toEqual([['0', '0', '0']]);
  const waiting = b.rows("select get_lock('m', 25)");
  a.session.close();
  expect(await waiting).toEqual([['1']]);
});

test('parameters of every type are values, and LIMIT takes whole doubles', async () => {
  const { session } = (await withTable()).a;
  const given = [
    { type: 'integer', value: '18446744073709551615' },
    { type: 'decimal', value: '1.50' },
    { type: 'text', value: "'); drop table t; --\0" },
    { type: 'blob', value: Buffer.of(0, 255) },
    { type: 'datetime', value: '2024-01-02 03:04:05.000006' },
    { type: 'time', value: '-30:00:00' },
  ];
  const select = (limit) =>
    session.query('select ?, ?, ?, ?, ?, ?, ? from t limit ?', [...given, null, { type: 'double', value: limit }]);
  expect((await select('2')).rows).toEqual([[...given.map(({ value }) => value), null]]);
  expect([(await select('1.5')).code, (await session.query('select ?')).code]).toEqual([1210, 1064]);
});

test('a statement is described without being run', async () => {
  const { session, rows } = (await withTable()).a;
  expect(await session.describe('select n, n / 2 from t where n = ? limit ?')).toMatchObject([
    { name: 'n', type: TYPE.LONG, flags: FLAG.NOT_NULL | FLAG.PRIMARY_KEY, origin: { table: 't', column: 'n' } },
    { name: 'n / 2', type: TYPE.NEWDECIMAL, decimals: 4 },
  ]);
  expect([await session.describe('delete from t'), await session.describe('set autocommit = 0')]).toEqual([[], []]);
  expect(await session.describe('select * from nope')).toMatchObject({ code: 1146, state: '42S02' });
  expect(await rows('select n, @@autocommit from t')).toEqual([['1', '1']]);
});

test('warnings outlast SHOW WARNINGS', async () => {
  const { session, rows } = (await withTable()).a;
  expect(await session.query('insert ignore into t values (1)')).toMatchObject({ affectedRows: 0, warnings: 1 });
  expect(await rows('show warnings', 'show warnings')).toEqual([
    ['Warning', '1062', "Duplicate entry '1' for key 't.PRIMARY'"],
  ]);
});
