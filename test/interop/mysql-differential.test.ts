import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import mysql from 'mysql2/promise';
import { expect, onTestFinished, test } from 'vitest';
import { TYPE } from '../../src/stores/mysql/contract.ts';
import { openStore, script } from '../stores/mysql/rig.ts';
import { output } from './peers.ts';
import { startMariadb } from './real-databases.ts';

const SCENES = readFileSync(new URL('mysql-scenes.sql', import.meta.url), 'utf8')
  .split('\n')
  .filter((line) => line && !line.startsWith('--'));
/** MySQL's codes, where MariaDB has its own. */
const MYSQL_CODES = { 4025: 3819 };
const FAMILIES = {
  integer: ['TINY', 'SHORT', 'LONG', 'LONGLONG', 'INT24', 'YEAR'],
  decimal: ['NEWDECIMAL'],
  double: ['FLOAT', 'DOUBLE'],
  date: ['DATE'],
  time: ['TIME'],
  datetime: ['DATETIME', 'TIMESTAMP'],
};

const familyOf = (type) =>
  Object.keys(FAMILIES).find((name) => FAMILIES[name].some((each) => TYPE[each] === type)) ?? 'string';
const textOf = (cell) => cell && Buffer.from(cell).toString('latin1');
const rowsOf = (rows) => rows.map((row) => row.map((cell) => (cell === null ? null : textOf(cell))));

async function connectToMariadb() {
  const port = await startMariadb('--character-set-server=utf8mb4', '--default-time-zone=+00:00');
  const connection = await mysql.createConnection({
    ...{
      host: '127.0.0.1',
      port,
      user: 'root',
      charset: 'utf8mb4_general_ci',
      flags: ['-FOUND_ROWS', '-IGNORE_SPACE'],
    },
    ...{ rowsAsArray: true, typeCast: (field) => field.buffer() },
  });
  onTestFinished(() => connection.destroy());
  const ask = (sql) =>
    connection.query(sql).then(
      ([result, fields]) =>
        fields
          ? { columns: fields.map(({ name, columnType }) => `${name}: ${familyOf(columnType)}`), rows: rowsOf(result) }
          : { affectedRows: result.affectedRows, lastInsertId: Number(result.insertId) },
      ({ errno }) => ({ code: MYSQL_CODES[errno] ?? errno }),
    );
  return {
    ask,
    dump: (...args) =>
      output('mysqldump', ['--no-defaults', '-h127.0.0.1', `-P${port}`, '-uroot', '--hex-blob', ...args]),
  };
}

async function startOurs(seed) {
  const { connect, warnings } = await openStore(seed);
  const { session } = await connect();
  const ask = async (sql) => {
    const { kind, code, columns, rows, affectedRows, lastInsertId } = await session.query(sql);
    if (kind === 'rows')
      return { columns: columns.map(({ name, type }) => `${name}: ${familyOf(type)}`), rows: rowsOf(rows) };
    return kind === 'error' ? { code } : { affectedRows, lastInsertId: Number(lastInsertId) };
  };
  return { ask, warnings };
}

async function compare(ours, theirs, statements) {
  for (const sql of statements) {
    const [actual, expected] = await Promise.all([ours.ask(sql), theirs.ask(sql)]);
    // What ALTER TABLE counts depends on whether the engine copies the rows.
    if (/^alter/i.test(sql)) expect.soft(actual.code, sql).toBe(expected.code);
    else expect.soft(actual, sql).toEqual(expected);
  }
}

function randomStatements(seed, count) {
  const one = (...choices) =>
    fc.oneof(...choices.map((choice) => (typeof choice === 'string' ? fc.constant(choice) : choice)));
  const sql = (strings, ...parts) => fc.tuple(...parts).map((values) => String.raw(strings, ...values));
  const id = fc.integer({ min: 1, max: 40 }).map(String);
  const whole = fc.integer({ min: -9, max: 30 }).map((value) => `(${value})`);
  const money = fc.integer({ min: -999, max: 99_999 }).map((value) => `(${(value / 1000).toFixed(3)})`);
  const word = one("'ab'", "'AB'", "'áb'", "'b'", "'Cd'", "'12'", "''", "'toolongword'", "'zz'", 'null');
  const day = one("'2024-01-31'", "'2024-02-29'", "'2023-12-31'", "'2025-06-01'", 'null');
  const {
    number,
    text,
    test: condition,
  } = fc.letrec((tie) => {
    const nested = (leaf, ...branches) => fc.oneof({ maxDepth: 2, depthIdentifier: 'tree' }, leaf, ...branches);
    const [number, text, test] = [tie('number'), tie('text'), tie('test')];
    const comparison = one('=', '<>', '<', '>=', '<=>');
    return {
      number: nested(
        one('n', 'p', 'id', whole, money),
        sql`(${number} ${one('+', '-', '*')} ${number})`,
        sql`${one('coalesce', 'greatest', 'nullif')}(${number}, ${number})`,
        sql`${one('abs', 'round')}(${number})`,
        sql`if(${test}, ${number}, ${number})`,
        sql`char_length(${text})`,
      ),
      text: nested(
        one('s', 'k', word),
        sql`concat(${text}, ${text})`,
        sql`upper(${text})`,
        sql`left(${text}, ${whole})`,
        sql`ifnull(${text}, ${text})`,
      ),
      test: nested(
        one(
          'n is null',
          sql`s in (${word}, ${word})`,
          sql`d ${comparison} ${day}`,
          sql`id % 3 = ${one('0', '1')}`,
          "s like 'a%'",
        ),
        sql`${number} ${comparison} ${number}`,
        sql`${text} ${comparison} ${text}`,
        sql`(${test} ${one('and', 'or', 'xor')} ${test})`,
        sql`(not ${test})`,
      ),
    };
  });
  const row = sql`(${id}, ${one(whole, 'null')}, ${money}, ${word}, ${one(word, sql`'k${id}'`, 'null')}, ${day})`;
  const statement = one(
    sql`${one('insert', 'insert ignore')} into t values ${row}, ${row}`,
    sql`insert into t values ${row}`,
    sql`insert into t values ${row} on duplicate key update n = n + 1, p = values(p)`,
    sql`update t set n = ${number}, s = ${text} where ${condition} order by id limit 3`,
    sql`update t set p = ${number} where id = ${id}`,
    sql`delete from t where ${condition} order by id limit 1`,
    sql`select id, ${number} a, ${text} b, ${condition} c from t order by id`,
    sql`select id, p / nullif(n, 0) q, d + interval n month e from t where ${condition} order by ${one('s', 'p desc', 'd', 'k desc')}, id`,
    sql`select min(id) m, count(*), sum(p), avg(n), count(distinct s) from t where ${condition} group by ${one('s', 'd', 'n', 'p > 20')} order by m`,
    sql`select a.id, b.id from t a left join t b on a.s = b.${one('s', 'k')} and a.n < b.n order by 1, 2`,
    one('begin', 'commit', 'rollback', 'savepoint s', 'rollback to s'),
  );
  return [
    'drop table if exists t',
    'create table t (id int primary key, n smallint, p decimal(6,2) not null, s varchar(6), k varchar(6) unique, d date)',
    ...fc.sample(statement, { seed, numRuns: count }),
    'commit',
  ];
}

test('the store answers as MariaDB does, and loads its dump', async () => {
  const [theirs, ours] = await Promise.all([connectToMariadb(), startOurs()]);
  await compare(ours, theirs, ['create database shop', 'use shop', ...SCENES]);
  for (const seed of [1, 2, 3]) await compare(ours, theirs, randomStatements(seed, 600));

  await theirs.ask('create trigger stamp before insert on loans for each row begin set new.who = upper(new.who); end');
  await theirs.ask('create procedure two() begin select 1; select 2; end');
  const loaded = await startOurs([script(await theirs.dump('--routines', '--databases', 'shop'))]);
  const { rows: tables } = await theirs.ask('show tables');
  expect(tables.length).toBeGreaterThan(6);
  const reads = tables.map(([name]) => `select * from ${name} order by 1, 2`);
  await compare(loaded, theirs, [
    'select database()',
    'show full tables',
    ...reads,
    "insert into authors (name) values ('New')",
  ]);
  expect(loaded.warnings).toEqual([
    expect.stringMatching(/line \d+: left out .*trigger/i),
    expect.stringMatching(/left out .*PROCEDURE/),
  ]);
});
