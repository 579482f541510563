import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { textsOf } from '../../src/stores/postgres/result.ts';
import { nextStatement } from '../../src/stores/postgres/statements.ts';
import { postgresStore } from '../../src/stores/postgres/store.ts';
import { run as runProgram, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';

const store = postgresStore.create({ maxBytes: 16 * 1024 * 1024, warn() {} });
afterAll(() => store.close());

/** Each statement gives its rows, or its SQLSTATE. */
function connect(source = store) {
  const session = source.open(new Map(), () => {});
  onTestFinished(() => session.close());
  return async (sql) => {
    const result = await session.run({ statement: nextStatement(sql) }, { queryMs: 50_000 });
    return result.error?.code ?? textsOf(result);
  };
}

const table = (name, columns, rows, more) => ({ kind: 'table', source: 'rows.csv', name, columns, rows, ...more });
const script = (...lines) => [{ kind: 'script', source: 'dump.sql', text: lines.join('\n') }];

test.for([
  ["select ';'; select 2", ["select ';'", 'select 2']],
  ["select E'\\';', '\\'; select \";\"", ["select E'\\';', '\\'", 'select ";"']],
  ['do $a$ ; $$ ; $a$; select a$b$; x', ['do $a$ ; $$ ; $a$', 'select a$b$', 'x']],
  ['/* ; /* ; */ ; */ a -- ;\n b;;', ['a -- ;\n b']],
  ['create rule r as (a; b); c', ['create rule r as (a; b)', 'c']],
  ['create f begin atomic a case x end; b; end; c', ['create f begin atomic a case x end; b; end', 'c']],
  ['a /* ; b', ['a /* ; b']],
  [' ; -- nothing', []],
])('splits %s', ([sql, expected]) => {
  const texts = [];
  for (let next = nextStatement(sql); next; next = nextStatement(sql, next.end)) texts.push(next.text);
  expect(texts).toEqual(expected);
});

describe('tables as data', () => {
  test('get types, folded names, and an id that counts on past the given ones', async () => {
    const columns = [
      { name: 'ID', counts: true, primaryKey: true },
      { name: 'Title' },
      { name: 'cost' },
      { name: 'author_id' },
      { name: 'Shelf "No"', type: 'text', size: 8, choices: ['a', "b'"], default: "b'" },
    ];
    const rows = [
      [null, 'tab\t\\N\nline', '2.50', '1', 'a'],
      ['7', '\\D', '3', '2', 'a'],
    ];
    await store.fill([table('Books', columns, rows)]);
    await store.fill([table('Books', [{ name: 'id' }, { name: 'Title' }], [['20', 'more']])]);
    const sql = connect();
    expect(await sql(`insert into books(title) values ('new') returning id, "Shelf ""No"""`)).toEqual([['21', "b'"]]);
    expect(await sql('select id, title, cost * 2, author_id + 1 from books where id < 20 order by id')).toEqual([
      ['7', '\\D', '6', '3'],
      ['8', 'tab\t\\N\nline', '5.00', '2'],
    ]);
    expect(await sql('insert into books(id) values (7)')).toBe('23505');
    expect(await sql(`insert into books("Shelf ""No""") values ('c')`)).toBe('23514');
  });

  test('give a bare column the type that its name implies, and need no quotes for accents', async () => {
    const names = ['Prénom', 'age', 'isAdmin', 'unit price', 'created_at', 'due_date', 'page'];
    await store.fill([
      table(
        'Élèves',
        names.map((name) => ({ name })),
        [],
      ),
    ]);
    const sql = connect();
    await sql("insert into Élèves values ('Zoé', 9, true, 2.5, now(), '2024-03-14', 'home')");
    expect(
      await sql(
        'select Prénom, age + 1, "unit price" * 2, due_date + 1 from Élèves where isAdmin and created_at <= now()',
      ),
    ).toEqual([['Zoé', '10', '5.0', '2024-03-15']]);
  });

  test('name the row that does not fit, and leave nothing behind', async () => {
    const rows = Array.from({ length: 25_000 }, (_, at) => [at === 22_000 ? 'x' : String(at)]);
    await expect(store.fill([table('bad', [{ name: 'n', type: 'integer' }], rows)])).rejects.toThrow(
      'rows.csv, row 22001: invalid input syntax for type integer: "x"',
    );
    expect(await connect()('table bad')).toBe('42P01');
  });

  test('do not bring back a dropped table as an invention', async () => {
    const sql = connect();
    await sql('create table gone(a int)');
    await sql('do $$ begin drop table gone; end $$');
    await store.fill([table('gone', [{ name: 'a' }], [], { onlyIfAbsent: true })]);
    expect(await sql('table gone')).toBe('42P01');
  });
});

describe('scripts as data', () => {
  test("pass over psql's lines, owners and grants, and keep their settings to themselves", async () => {
    await store.fill(
      script(
        '\\restrict abc',
        'CREATE DATABASE shop;',
        '\\connect shop',
        "SELECT pg_catalog.set_config('search_path', '', false);",
        'CREATE TABLE public.notes (body text);',
        'ALTER TABLE public.notes OWNER TO stranger;',
        'GRANT ALL ON public.notes TO other;',
        'CREATE POLICY p ON public.notes TO reader, writer USING (true);',
        'COPY public.notes (body) FROM stdin;',
        "it's; -- data",
        '\\.',
        '\\unrestrict abc',
      ),
    );
    expect(await connect()('table notes')).toEqual([["it's; -- data"]]);
  });

  test.for([
    [['select 1;', '', 'select', '  nothing;'], 'dump.sql, line 4: column "nothing" does not exist'],
    [['create temp table n(a int);', 'copy n from stdin;', '1', 'x', '\\.'], 'dump.sql, line 4: invalid input syntax'],
    [['copy n from stdin;', '1'], "dump.sql, line 1: COPY's data has no closing"],
    [['select 1;', '\\i other.sql'], 'dump.sql, line 2: \\i is a psql command'],
    [['-- MariaDB dump 10.19', 'CREATE TABLE `t` (a int);'], 'dump.sql is a MySQL dump'],
  ])('say where they fail: %s', async ([lines, message]) => {
    await expect(store.fill(script(...lines))).rejects.toThrow(message);
  });
});

test("SQL reaches none of the host's files or programs, and cannot become the superuser", async () => {
  const folder = scratch({ secret: 'hidden' });
  const sql = connect();
  await sql('create table loot(line text)');
  const refusals = {
    [`copy loot from '${folder}/secret'`]: '42501',
    [`copy loot to '${folder}/written'`]: '42501',
    "copy loot to '/pglite/data/written'": '42501',
    [`copy loot to program 'touch ${folder}/written'`]: '42501',
    [`select pg_read_file('${folder}/secret')`]: '42501',
    "select pg_read_binary_file('PG_VERSION')": '42501',
    "select pg_ls_dir('.')": '42501',
    [`select lo_import('${folder}/secret')`]: '42501',
    [`select lo_export(lo_create(0), '${folder}/written')`]: '42501',
    [`load '${folder}/secret'`]: '42501',
    [`create function f() returns int language c as '${folder}/secret'`]: '42501',
    [`create tablespace t location '${folder}'`]: '42501',
    "alter system set archive_command = 'true'": '42501',
    'grant pg_read_server_files to postgres': '42501',
    'alter role postgres superuser': '42501',
    'update pg_authid set rolsuper = true': '42501',
    'set role bootstrap_owner': '42501',
    'set session authorization bootstrap_owner': '55P02',
    'do $$ begin reset session authorization; end $$': '55P02',
    "select set_config('session_authorization', 'bootstrap_owner', false)": '55P02',
  };
  for (const [statement, code] of Object.entries(refusals)) expect(await sql(statement), statement).toBe(code);
  await sql('discard all');
  expect(await sql('select current_user, session_user')).toEqual([['postgres', 'postgres']]);
  expect(readdirSync(folder)).toEqual(['secret']);
});

test('trusted extensions install', async () => {
  const sql = connect();
  for (const name of ['pgcrypto', '"uuid-ossp"', 'citext']) expect(await sql(`create extension ${name}`)).toEqual([]);
  const uses = `select 'A'::citext = 'a', length(digest('a', 'sha256')), length(uuid_generate_v4()::text)`;
  expect(await sql(uses)).toEqual([['t', '32', '36']]);
});

test('a full store refuses writes with 53100, and takes them again once there is room', async () => {
  const sql = connect();
  await sql('create table heavy(id serial primary key, body text)');
  const insert = (count) => sql(`insert into heavy(body) select repeat('x', 1000) from generate_series(1, ${count})`);
  expect(await insert(1000)).toEqual([]);
  expect(await insert(30_000)).toBe('53100');
  expect(await sql('select count(*) from heavy')).toEqual([['1000']]);
  expect(await sql("create table light as select repeat('x', 1000) from generate_series(1, 5000)")).toEqual([]);
  expect(await sql('drop table heavy, light')).toEqual([]);
});

test('endless recursion, a huge result and a greedy query each cost one error and no commit', async () => {
  const sql = connect();
  await sql('create table kept as select 1 as n');
  await sql('create function deep(n int) returns int language plpgsql as $$ begin return deep(n + 1); end $$');
  expect(await sql('select deep(1)')).toBe('54001');
  const ballast = "create table ballast as select repeat('x', 1000) from generate_series(1, 10000)";
  await sql('begin');
  expect(await sql(ballast)).toEqual([]);
  expect(await sql("select repeat('x', 1000000) from generate_series(1, 100)")).toBe('54000');
  expect(await sql(ballast), 'the room of what was not committed is free again').toEqual([]);
  const greedy =
    "select array_agg(repeat('x', 1000000)) from generate_series(1, 3000) n group by grouping sets (n % 9, ())";
  expect(await sql(greedy)).toBe('53200');
  expect(await sql('table kept')).toEqual([['1']]);
});

test('nothing starts before it is needed, and the folder goes at close', async () => {
  const folder = scratch();
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const own = postgresStore.create({ maxBytes: 1e6, warn() {} });
  await own.fill([]);
  expect(readdirSync(folder)).toEqual([]);
  expect(await connect(own)('select 1')).toEqual([['1']]);
  expect(readdirSync(folder)).toHaveLength(1);
  await own.close();
  expect(readdirSync(folder)).toEqual([]);
});

test('the process and its folder go when their parent is killed in mid-query', async () => {
  const folder = scratch();
  const from = (name) => JSON.stringify(new URL(`../../dist/stores/postgres/${name}.js`, import.meta.url));
  const code = `
    const { postgresStore } = await import(${from('store')});
    const { nextStatement } = await import(${from('statements')});
    const session = postgresStore.create({ maxBytes: 1e6 }).open(new Map());
    await session.run({ statement: nextStatement('select 1') }, {});
    session.run({ statement: nextStatement('do $$ begin loop end loop; end $$') }, {});
    setImmediate(() => console.log('running'));`;
  const parent = start(process.execPath, ['--input-type=module', '-e', code], {
    env: { ...process.env, TMPDIR: folder },
  });
  await until(() => parent.stdout().includes('running'));
  const child = Number((await runProgram('pgrep', ['-P', String(parent.child.pid)])).stdout);
  const [made] = readdirSync(folder);
  expect(existsSync(join(folder, made, 'data'))).toBe(true);
  parent.child.kill('SIGKILL');
  await until(() => readdirSync(folder).length === 0);
  await until(async () => /^\s*Z|^$/.test((await runProgram('ps', ['-o', 'stat=', '-p', String(child)])).stdout));
});
