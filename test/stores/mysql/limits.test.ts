import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { start } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { until } from '../../support/waiting.ts';
import { openStore, script } from './rig.ts';

const STORE = new URL('../../../dist/stores/mysql/store.js', import.meta.url).href;
const count = (most) => `with recursive r (n) as (select 1 union all select n + 1 from r where n < ${most})`;

test("a peer's SQL reaches no file", async () => {
  const folder = scratch({ secret: 'x' });
  const [secret, made] = [join(folder, 'secret'), join(folder, 'made')];
  const { code } = await (await openStore([script('create table t (a text)')])).connect();
  for (const [sql, expected] of [
    [`load data infile '${secret}' into table t`, 1290],
    [`select load_file('${secret}')`, 1290],
    [`select 1 into outfile '${made}'`, 1290],
    [`select * from t into dumpfile '${made}'`, 1290],
    [`attach '${made}' as x`, 1064],
    [`vacuum into '${made}'`, 1064],
    ['pragma journal_mode', 1064],
    [`select load_extension('${secret}')`, 1235],
    ['select * from sqlite_schema', 1146],
  ]) {
    expect(await code(sql), sql).toBe(expected);
  }
  expect(existsSync(made)).toBe(false);
});

test('what cannot be translated says so', async () => {
  const { session } = await (await openStore([script('create table t (a bigint unsigned primary key)')])).connect();
  for (const sql of [
    'select a from t group by a with rollup',
    'select soundex(a) from t',
    'select @n := a from t',
    'select * from t full join t u on 1',
    'create temporary table u (a int)',
    'create table u (a point)',
    'create trigger x before insert on t for each row set new.a = 1',
    'insert into t values (18446744073709551615)',
  ]) {
    expect(await session.query(sql), sql).toMatchObject({
      code: 1235,
      message: expect.stringContaining("doesn't yet support"),
    });
  }
});

test('nesting, values, variables and results are capped', async () => {
  const { code, rows } = await (await openStore()).connect();
  const doubling = Array.from({ length: 60 }).reduce(
    (inner) => `case ${inner} when 1 then 1 when 2 then 2 end`,
    '@@autocommit',
  );
  for (const [sql, expected] of [
    [`select ${'('.repeat(5000)}1${')'.repeat(5000)}`, 1473],
    [`select 1${' + 1'.repeat(5000)}`, 1473],
    [`set @a = ${doubling}`, 1473],
    ["select repeat('x', 1e12)", 1301],
    ["set @a = repeat('x', 2e6)", 1105],
    [`${count(40)} select repeat('x', 8e6 + n) from r`, 1104],
  ]) {
    expect(await code(sql), sql.slice(0, 40)).toBe(expected);
  }
  expect(await rows(`select 1 where ${'0 or '.repeat(5000)} rand() < 2`)).toEqual([['1']]);
});

test('a full store refuses the write, keeps its rows, and takes more once there is room', async () => {
  const { code, rows } = await (
    await openStore([script('create table t (a longtext)')], { maxBytes: 300_000 })
  ).connect();
  const insert = "insert into t values (repeat('x', 200000))";
  await rows(insert);
  expect(await code(insert)).toBe(1114);
  expect(await rows('select count(*) from t')).toEqual([['1']]);
  expect(await rows('delete from t', insert, 'select length(a) from t')).toEqual([['200000']]);
});

test('closing removes the files', async () => {
  const folder = scratch();
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => vi.unstubAllEnvs());
  const { store, connect } = await openStore([script('create table t (a int)')]);
  const { code } = await connect();
  expect(readdirSync(folder)).toHaveLength(1);
  await store.close();
  expect([await code('select * from t'), readdirSync(folder)]).toEqual([1053, []]);
});

test('the files go when netget is killed in mid-query', async () => {
  const folder = scratch();
  const program = `import { mysqlStore } from '${STORE}';
    const session = mysqlStore.create({ maxBytes: 1e9 }).session({ storeIsOn: () => true, queryMs: 1e6 });
    await session.query('select 2');
    session.query('${count(1e15)} select count(*) from r');
    setImmediate(console.log, 'running');`;
  const parent = start(process.execPath, ['--input-type=module', '-e', program], {
    env: { ...process.env, TMPDIR: folder },
  });
  await until(() => parent.stdout().includes('running'));
  expect(readdirSync(folder)).toHaveLength(1);
  parent.child.kill('SIGKILL');
  await until(() => readdirSync(folder).length === 0);
});
