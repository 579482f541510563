import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { connectPg, sharedPostgres } from '../support/postgres.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { eventsOf, output, PYTHON, python, selfSigned } from './peers.ts';

const USERS = { ada: 'lovelace' };
const urlOf = (port) => `postgresql://ada:lovelace@127.0.0.1:${port}/postgres`;
const psql = (port, commands, options) =>
  output('psql', ['-XAt', '-v', 'ON_ERROR_STOP=1', urlOf(port), ...commands.flatMap((sql) => ['-c', sql])], options);
const psycopg = (port, code) =>
  python(`import psycopg, sys\nurl = sys.argv[1]\ndb = psycopg.connect(url)\n${code}`, urlOf(port));

describe('the server with its store', () => {
  const rig = sharedPostgres({ startup_params: { users: USERS } });

  test('psql logs in over TLS, describes tables, and copies in and out', async () => {
    const create = 'create table books(id serial primary key, title text not null)';
    const printed = await psql(
      rig.port,
      ['\\conninfo', create, '\\copy books(title) from pstdin csv', '\\dt', '\\d books', '\\copy books to stdout'],
      { input: 'Emma\n"Persuasion, again"\n' },
    );
    expect(printed).toContain('SSL connection');
    expect(printed).toContain('COPY 2\npublic|books|table|postgres\n');
    expect(printed).toContain('title|text||not null|\n1\tEmma\n2\tPersuasion, again\n');
    const wrong = await run('psql', ['-X', urlOf(rig.port).replace('lovelace', 'x'), '-c', 'select 1']);
    expect(wrong.stderr).toContain('password authentication failed for user "ada"');
  });

  test('psycopg uses binary formats, prepared statements, pipelines, cursors, COPY, cancel and notifications', async () => {
    const printed = await psycopg(
      rig.port,
      `
import datetime, decimal, threading, uuid
values = (1, 2.5, decimal.Decimal('1.10'), 'é', b'\\0\\xff', True, None, [1, 2], uuid.uuid4(), datetime.date(2024, 2, 29))
for _ in range(8):
    assert db.execute('select %b, %b, %b, %b, %b, %b, %b::int, %b, %b, %b', values, binary=True).fetchone() == values
db.execute('create table many(n int primary key, word text)')
db.cursor().executemany('insert into many values (%s, %s)', [(n, 'a') for n in range(100)])
with db.cursor().copy('copy many (n, word) from stdin (format binary)') as copy:
    copy.set_types(['int4', 'text'])
    for n in range(100, 5000): copy.write_row((n, 'b'))
db.commit()
try:
    with db.transaction(), db.cursor().copy('copy many from stdin') as copy: copy.write('1\\tagain\\n')
except psycopg.errors.UniqueViolation as error: print(error.sqlstate)
with db.cursor('named') as cursor: print(sum(n for n, in cursor.execute('select n from many')))
with db.cursor().copy('copy (select word from many order by n desc limit 1) to stdout') as copy: print(list(copy.rows()))
db.execute('listen news')
db.commit()
psycopg.connect(url, autocommit=True).execute("notify news, 'hello'")
print(next(db.notifies(stop_after=1)).payload)
done = threading.Event()
def cancel():
    while not done.is_set(): db.cancel_safe()
threading.Thread(target=cancel).start()
try: db.execute('select pg_sleep(60)')
except psycopg.errors.QueryCanceled as error: print(error.diag.message_primary)
finally: done.set()
print(psycopg.connect(url).execute('select count(*) from many').fetchone())
`,
    );
    expect(printed).toBe("23505\n12497500\n[('b',)]\nhello\ncanceling statement due to user request\n(5000,)\n");
  });

  test("node-postgres' pool runs transactions side by side, and loses none", async () => {
    const pool = new pg.Pool({ connectionString: urlOf(rig.port), max: 8 });
    onTestFinished(() => pool.end());
    await pool.query('create table counter as select 0 as n');
    const add = async (_, at) => {
      const client = await pool.connect();
      await client.query('begin');
      await client.query('table counter');
      await client.query({ name: 'add', text: 'update counter set n = n + $1', values: [1] });
      await client.query(at % 4 === 0 ? 'rollback' : 'commit');
      client.release();
    };
    await Promise.all(Array.from({ length: 80 }, add));
    expect((await pool.query('table counter')).rows).toEqual([{ n: 60 }]);
  });
});

test('SQLAlchemy and Alembic migrate a schema and use it', async () => {
  const { port } = await serve({ protocol: 'postgresql' });
  const program = fileURLToPath(new URL('./orm_migration.py', import.meta.url));
  expect(await output(PYTHON, [program, urlOf(port).replace('postgresql', 'postgresql+psycopg')])).toContain('ok');
});

test('with no store, drivers connect with no model call, and read what the model writes in text and binary', async () => {
  const types = ['int', 'numeric', 'boolean', 'timestamp', 'jsonb', 'text'];
  const row = ['7', '2.50', 'true', '2024-02-29T10:00:00', '{"a": 1}', 'é'];
  const answer = {
    type: 'postgresql_query_response',
    columns: types.map((type) => ({ name: type, type })),
    rows: [row],
  };
  const ollama = await fakeOllama(() => ({ actions: [answer] }));
  const event_handlers = [
    rule('postgresql_query', { statement: 'copy pens from stdin' }, { type: 'postgresql_ok_response', tag: 'COPY 1' }),
  ];
  const fields = { protocol: 'postgresql', instruction: 'a zoo', startup_params: { users: USERS }, event_handlers };
  const rig = await serve(fields, { ollama });
  const printed = await psycopg(
    rig.port,
    `
import sqlalchemy
sqlalchemy.create_engine(url.replace('postgresql', 'postgresql+psycopg')).connect().close()
for binary in (False, True): print(db.execute('select * from pens where n = %s', [5], binary=binary).fetchone())
with db.cursor().copy('copy pens from stdin') as copy: copy.write('1\\n')
`,
  );
  expect(printed).toBe("(7, Decimal('2.50'), True, datetime.datetime(2024, 2, 29, 10, 0), {'a': 1}, 'é')\n".repeat(2));
  expect(await psql(rig.port, ['copy pens to stdout'])).toBe(`${row.join('\t')}\n`);
  expect(eventsOf(rig, 'postgresql_query').map(({ statement }) => statement)).toEqual([
    'select * from pens where n = 5',
    'select * from pens where n = 5',
    'copy pens from stdin',
    'copy pens to stdout',
  ]);
});

describe('real PostgreSQL', () => {
  const real = {};

  beforeAll(async () => {
    const versions = '/usr/lib/postgresql';
    const bin = join(versions, readdirSync(versions).sort().at(-1), 'bin');
    const folder = mkdtempSync(join(tmpdir(), 'netget-test-'));
    // PostgreSQL refuses to run as root.
    const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody']));
    const owner = process.getuid() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : {};
    const own = (path) => owner.uid && chownSync(path, owner.uid, owner.gid);
    own(folder);
    const [data, password] = [join(folder, 'data'), join(folder, 'password')];
    writeFileSync(password, USERS.ada);
    const options = { ...owner, cwd: folder };
    const flags = ['-U', 'ada', '-A', 'scram-sha-256', '-E', 'UTF8', '--locale=C', '--no-sync', `--pwfile=${password}`];
    execFileSync(join(bin, 'initdb'), ['-D', data, ...flags], options);
    const port = await freePort();
    const server = spawn(
      join(bin, 'postgres'),
      ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', folder, '-F'],
      options,
    );
    Object.assign(real, { bin, folder, data, own, port, server });
    let log = '';
    server.stderr.on('data', (chunk) => {
      log += chunk;
    });
    await until(() => log.includes('ready to accept connections'));
  });

  afterAll(async () => {
    if (real.server?.kill('SIGINT')) await once(real.server, 'exit');
    if (real.folder) rmSync(real.folder, { recursive: true, force: true });
  });

  const open = (rig, startup_params, steps) =>
    rig.connect({
      protocol: 'postgresql',
      remote_addr: `127.0.0.1:${real.port}`,
      startup_params: { user: 'ada', password: USERS.ada, ...startup_params },
      steps: steps.map((step) => (typeof step === 'string' ? { type: 'execute_query', query: step } : step)),
    });

  test('answers the client, which goes on after an SQL error', async () => {
    const rig = testEngine();
    const client = await open(rig, {}, [
      'create temp table t(n int, big int8, word text, fine bool)',
      {
        type: 'execute_query',
        query: 'insert into t values ($1, $2, $3, $4)',
        params: [1, '9007199254740993', "a'\t", true],
      },
      { type: 'begin_transaction' },
      'delete from t; select 1 as one',
      { type: 'rollback_transaction' },
      'select nothing',
      'table t',
    ]);
    expect(client.failure).toBeUndefined();
    expect(rig.printed()).toBe(
      'CREATE\nINSERT 1\nBEGIN\nDELETE 1\none\n1\nROLLBACK\nERROR 42703: column "nothing" does not exist\n' +
        "n\tbig\tword\tfine\n1\t9007199254740993\ta'\\t\tt\n",
    );
    expect(eventsOf(rig, 'postgresql_query_result').slice(-2)).toMatchObject([
      { error_code: '42703' },
      { rows: [{ n: 1, big: '9007199254740993', word: "a'\t", fine: true }], row_count: 1 },
    ]);
  });

  test('refuses a wrong or missing password, and the client says so', async () => {
    await expect(open(testEngine(), { password: 'x' }, ['select 1'])).rejects.toThrow('password authentication failed');
    await expect(open(testEngine(), { password: undefined }, ['select 1'])).rejects.toThrow('wants a password');
  });

  test('speaks TLS to the client, which checks its certificate', async () => {
    const { cert, key, pem } = await selfSigned();
    for (const [name, from] of Object.entries({ 'server.crt': cert, 'server.key': key })) {
      writeFileSync(join(real.data, name), readFileSync(from));
      chmodSync(join(real.data, name), 0o600);
      real.own(join(real.data, name));
    }
    await psql(real.port, ['alter system set ssl = on', 'select pg_reload_conf()']);
    await until(async () => (await psql(real.port, ['show ssl'])) === 'on\n');
    const rig = testEngine();
    await expect(open(rig, { use_tls: true }, ['select 1'])).rejects.toThrow('self-signed');
    await open(rig, { use_tls: true, custom_ca_cert_pem: pem }, [
      'select ssl from pg_stat_ssl where pid = pg_backend_pid()',
    ]);
    expect(rig.printed()).toBe('ssl\nt\n');
  });

  test('writes a dump that loads as data, and then answers as ours does', async () => {
    await psql(real.port, [
      `create extension citext; create role reader; create schema shop; create type mood as enum ('good', 'bad');
       create table authors(id int generated always as identity primary key, name citext, mood mood, tags text[]);
       create table shop.books(id serial primary key, author int references authors, title text, cover bytea, facts jsonb);
       create view titles as select upper(title) from shop.books;
       create function twice(n int) returns int language sql begin atomic select case when n > 0 then n * 2 end; end;
       create function stamp() returns trigger language plpgsql as $$ begin new.title := new.title || ';'; return new; end $$;
       create trigger stamp before insert on shop.books for each row execute function stamp();
       insert into authors(name, mood, tags) values ('Brontë', 'good', '{a,"b c"}'), (null, null, null);
       insert into shop.books(author, title, cover, facts) values (1, E'one\\n\\\\.\\ntwo', '\\x00ff', '{"a": [1]}');
       grant select on authors to reader`,
    ]);
    const dump = join(scratch(), 'dump.sql');
    await output(join(real.bin, 'pg_dump'), ['--create', '-f', dump, urlOf(real.port)]);
    const { port } = await serve({ protocol: 'postgresql', data: dump });
    const [ours, theirs] = await Promise.all(
      [port, real.port].map((at) => connectPg(at, { connectionString: urlOf(at) })),
    );
    const outcome = (db, sql) =>
      db.query(sql).then(
        ({ command, rowCount, rows }) => ({ command, rowCount, rows }),
        ({ code, message }) => ({ code, message }),
      );
    for (const sql of [
      "select id, name, mood, tags from authors where name = 'brontë' or name is null order by id",
      'table shop.books',
      'table titles',
      'select twice(2)',
      "insert into shop.books(author, title) values (2, 'new') returning id, title",
      'begin',
      'insert into shop.books(author) values (9)',
      'select 1',
      'commit',
      'rollback to nowhere',
      'vacuum authors',
      'deallocate nothing',
    ])
      expect(await outcome(ours, sql), sql).toEqual(await outcome(theirs, sql));
  });
});
