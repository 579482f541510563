import mysql from 'mysql2/promise';
import { describe, expect, onTestFinished, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { ALL_BYTES, eventsOf, output, python, selfSigned } from './peers.ts';
import { startMariadb } from './real-databases.ts';

const SCHEMA = { database: 'library', tables: [{ name: 'books', columns: ['id', 'title', 'cost'] }] };
const PLUGINS = ['mysql_native_password', 'caching_sha2_password'];

const cliArgs = (port, ...args) => ['--no-defaults', '-h127.0.0.1', `-P${port}`, ...args];
const cli = (port, ...args) => output('mariadb', cliArgs(port, ...args));
const open = (fields, options) => serve({ protocol: 'mysql', ...fields }, options);

async function driver(port, options) {
  const connection = await mysql.createConnection({ host: '127.0.0.1', port, user: 'u', ...options });
  connection.on('error', () => {});
  onTestFinished(() => connection.destroy());
  return connection;
}

function pymysql(port, code, login = "user='u'") {
  return python(
    `import pymysql\nc = pymysql.connect(host='127.0.0.1', port=${port}, ${login})\nq = c.cursor()\n${code}`,
  );
}

test('a sentence and a schema give a database that remembers, with no model', async () => {
  const cwd = scratch({ 'schema.json': JSON.stringify(SCHEMA) });
  const { port } = await startNetget(['--no-model', 'act as a MySQL server on port 0, read schema.json'], { cwd });
  const script = "show tables; insert into books(title,cost) values('Emma',2.5); select * from books";
  expect(await cli(port, 'library', '-e', script)).toBe('Tables_in_library\nbooks\nid\ttitle\tcost\n1\tEmma\t2.5\n');
});

describe.for(PLUGINS)('%s', (auth_plugin) => {
  const startup_params = { auth_plugin, users: { ada: 'pässword', guest: '' } };

  test('admits the right password and no other', async () => {
    const { port } = await open({ startup_params });
    expect(await cli(port, '-uada', '-ppässword', '-Ne', 'select 1')).toBe('1\n');
    expect(await cli(port, '-uguest', '-Ne', 'select 1')).toBe('1\n');
    for (const plugin of PLUGINS) await cli(port, '-uada', '-ppässword', `--default-auth=${plugin}`, '-e', 'select 1');
    expect((await run('mariadb', cliArgs(port, '-uada', '-pno', '-e', 'select 1'))).stderr).toMatch(/1045 \(28000\)/);
    expect(await pymysql(port, 'print(q.execute("select 1"))', "user='ada', password='pässword'.encode()")).toBe('1\n');
    await (await driver(port, { user: 'ada', password: 'pässword' })).ping();
    for (const login of [{ user: 'ada' }, { user: 'guest', password: 'x' }, { user: 'bob', password: 'undefined' }]) {
      await expect(driver(port, login)).rejects.toMatchObject({ errno: 1045 });
    }
  });

  test('checks a change of user, and starts the session afresh', async () => {
    const connection = await driver((await open({ startup_params })).port, { user: 'guest' });
    await connection.query('set @a = 1');
    await connection.changeUser({ user: 'ada', password: 'pässword' });
    expect((await connection.query('select @a as a'))[0]).toEqual([{ a: null }]);
    await expect(connection.changeUser({ user: 'ada', password: 'no' })).rejects.toMatchObject({ errno: 1045 });
  });
});

test("caching_sha2's full login shows a handler the password, by RSA and over TLS", async () => {
  const event_handlers = [
    rule('mysql_login', { password: 'right' }, { type: 'accept_login' }),
    rule('mysql_login', undefined, { type: 'refuse_login' }),
  ];
  const rig = await open({ event_handlers, startup_params: { auth_plugin: PLUGINS[1] } });
  await driver(rig.port, { password: 'right', allowPublicKeyRetrieval: true });
  await cli(rig.port, '--ssl', '-uu', '-pright', '-e', 'select 1');
  await expect(driver(rig.port, { password: 'wrong', allowPublicKeyRetrieval: true })).rejects.toMatchObject({
    errno: 1045,
  });
  expect(eventsOf(rig, 'mysql_login')).toHaveLength(3);
});

test('TLS is verified against the local CA, and can be required', async () => {
  const { port } = await open({ startup_params: { tls_required: true } });
  await (await driver(port, { ssl: { rejectUnauthorized: false } })).ping();
  const verified = [`--ssl-ca=${caPath()}`, '--ssl-verify-server-cert'];
  expect(await cli(port, ...verified, '-e', 'status')).toMatch(/Cipher in use is TLS/);
  expect(
    await pymysql(port, 'print(c._sock.version())', `user='u', ssl_ca='${caPath()}', ssl_verify_cert=True`),
  ).toMatch(/^TLS/);
  await expect(driver(port)).rejects.toMatchObject({ errno: 3159 });
});

test('connecting costs no model call and no event', async () => {
  const ollama = await fakeOllama([]);
  const rig = await open({ instruction: 'a shop', startup_params: { users: { '*': null } } }, { ollama });
  const asked =
    "/* c */SELECT @@session.auto_increment_increment AS a, @@max_allowed_packet; SET autocommit=1, sql_mode=concat(@@sql_mode,',STRICT_TRANS_TABLES')";
  expect(await cli(rig.port, '-uu', '-pp', '--comments', 'shop', '-e', asked)).toBe(
    'a\t@@max_allowed_packet\n1\t16777216\n',
  );
  await pymysql(rig.port, 'c.ping(); c.begin(); c.commit(); c.select_db("other")');
  await (await driver(rig.port)).ping();
  expect([ollama.requests, eventsOf(rig, 'mysql_query')]).toEqual([[], []]);
});

test('prepared statements take and give every binary type', async () => {
  const { port } = await open({});
  const connection = await driver(port, { dateStrings: true, supportBigNumbers: true, timezone: 'Z' });
  await connection.query(`create table t (id int auto_increment primary key, a tinyint, b smallint, c bigint unsigned,
    d float, e double, f decimal(8,2), g date, h datetime(3), i time, j blob, k varchar(9), l json, m int)`);
  const row = {
    a: -1,
    b: 300,
    c: '18446744073709551',
    d: 0.5,
    e: -1e-9,
    f: '12.30',
    g: '2020-02-29',
    h: '2021-03-04 05:06:07.089',
    i: '-26:03:04',
    j: ALL_BYTES,
    k: "é'😀\\",
    l: { x: [1] },
    m: null,
  };
  const values = Object.values({ ...row, h: new Date('2021-03-04T05:06:07.089Z') });
  const [done] = await connection.execute(`insert into t values (null${', ?'.repeat(values.length)})`, values);
  expect(done).toMatchObject({ affectedRows: 1, insertId: 1 });
  expect((await connection.execute('select * from t where id = ? limit ?, ?', [1, 0, 5]))[0]).toEqual([
    { id: 1, ...row },
  ]);
  expect((await connection.query('select * from t'))[0]).toEqual([{ id: 1, ...row }]);
});

test('PyMySQL writes raw bytes, and rolls back', async () => {
  const { port } = await open({});
  const code = `
q.execute('create table t (id int auto_increment primary key, b blob, d decimal(5,2), w datetime)')
q.executemany('insert into t (b, d, w) values (%s, %s, %s)', [(bytes(range(256)), 1.5, '2020-01-02 03:04:05')] * 2)
c.commit()
q.execute('delete from t')
c.rollback()
q.execute('select b, d, w from t')
b, d, w = q.fetchone()
print(q.rowcount, b == bytes(range(256)), repr(d), w.minute)`;
  expect(await pymysql(port, code)).toBe("2 True Decimal('1.50') 4\n");
});

test('several statements give several results, stop at an error, and need the flag', async () => {
  const { port } = await open({ data: SCHEMA });
  const input = 'delimiter //\nselect 1; select ";"//\n';
  expect(await output('mariadb', cliArgs(port, '-N'), { input })).toBe('1\n;\n');
  const many = await driver(port, { multipleStatements: true });
  await expect(
    many.query('insert into books () values (); select * from nope; delete from books'),
  ).rejects.toMatchObject({ errno: 1146 });
  const one = await driver(port);
  await expect(one.query('select 1; delete from books')).rejects.toMatchObject({ errno: 1064 });
  expect((await one.query('select id from books'))[0]).toEqual([{ id: 1 }]);
});

test('a packet over the limit is refused, and a large one under it is not', async () => {
  const connection = await driver((await open({})).port);
  const text = 'x'.repeat(5_000_000);
  expect((await connection.execute('select ? as v', [text]))[0][0].v === text).toBe(true);
  await expect(connection.query(`select '${text.repeat(4)}'`)).rejects.toMatchObject({ errno: 1153 });
});

test('handlers come before the store, in text and in prepared statements', async () => {
  const columns = [
    { name: 'n', type: 'int' },
    { name: 'odd', type: 'int' },
    { name: 'ok', type: 'boolean' },
    { name: 'day', type: 'date' },
  ];
  const rig = await open({
    data: SCHEMA,
    event_handlers: [
      rule(
        'mysql_query',
        { statement: "delete from books where title = 'emma'" },
        { type: 'mysql_error_response', error_code: 1213, message: 'Deadlock' },
      ),
      rule(
        'mysql_query',
        { query: { $contains: 'ghosts' } },
        { type: 'mysql_query_response', columns, rows: [[1, 'x', true, '2020-01-02']] },
      ),
      rule('mysql_query', { query: 'bye' }, { type: 'close_this_connection' }),
    ],
  });
  const connection = await driver(rig.port, { dateStrings: true });
  for (const method of ['query', 'execute']) {
    await expect(connection[method]('DELETE FROM `books` WHERE title = ?', ['Emma'])).rejects.toMatchObject({
      errno: 1213,
      sqlState: '40001',
    });
    expect((await connection[method]('DELETE FROM `books` WHERE title = ?', ['Kim']))[0].affectedRows).toBe(0);
    expect((await connection[method]('select * from ghosts'))[0]).toEqual([
      { n: 1, odd: 'x', ok: 1, day: '2020-01-02' },
    ]);
  }
  expect(eventsOf(rig, 'mysql_query')[3].params).toEqual([{ index: 0, type: 'text', value: 'Emma' }]);
  await expect(connection.query('bye')).rejects.toMatchObject({ code: 'PROTOCOL_CONNECTION_LOST' });
});

test('a missing table is invented once, and a dropped one stays dropped', async () => {
  const ollama = await fakeOllama([{ columns: ['id', 'name'], rows: [['1', 'Rex']] }]);
  const connection = await driver((await open({ on_miss: 'model' }, { ollama })).port);
  for (const _ of [1, 2]) expect((await connection.query('select * from pets'))[0]).toEqual([{ id: 1, name: 'Rex' }]);
  await connection.query('drop table pets');
  await expect(connection.query('select * from pets')).rejects.toMatchObject({ errno: 1146 });
  expect(ollama.requests).toHaveLength(1);
});

test('a store outlives an update and a move, takes more data, and can be shared', async () => {
  const rig = await open({ data: SCHEMA, store: 'one' });
  await cli(rig.port, '-e', "insert into books (title) values ('Emma')");
  const port = await freePort();
  await rig.apply({ type: 'update_server', server_id: rig.id, port, data: { books: [{ title: 'Kim' }] } });
  const twin = await rig.serve({ protocol: 'mysql', store: 'one' });
  for (const at of [port, twin.port])
    expect(await cli(at, '-Ne', 'select id, title from books')).toBe('1\tEmma\n2\tKim\n');
  await expect(rig.serve({ protocol: 'redis', store: 'one' })).rejects.toThrow('is a mysql store');
});

test('our client works with MariaDB, over TLS too', async () => {
  const { cert, key, pem } = await selfSigned();
  const port = await startMariadb(`--ssl-cert=${cert}`, `--ssl-key=${key}`);
  const rig = testEngine();
  const connect = (startup_params, ...steps) =>
    rig.connect({
      protocol: 'mysql',
      remote_addr: `127.0.0.1:${port}`,
      startup_params,
      steps: steps.map((step) => (typeof step === 'string' ? { type: 'execute_query', query: step } : step)),
    });
  await connect(
    {},
    "create database d; create table d.t (a text, b blob); grant all on d.* to ada@localhost identified by 'secret'",
  );
  const before = rig.printed().length;
  const login = { username: 'ada', password: 'secret', database: 'd', use_tls: true, custom_ca_cert_pem: pem };
  const insert = { type: 'execute_query', query: "insert into t values (?, x'ff')", params: ['a\tb'] };
  const client = await connect(
    login,
    insert,
    { type: 'begin_transaction' },
    'delete from t',
    { type: 'rollback_transaction' },
    'select * from nope',
    "load data local infile 'x' into table t",
    'select * from t',
  );
  expect(client.failure).toBeUndefined();
  expect(rig.printed().slice(before)).toMatch(
    /^Query OK, 1 row affected\n.*ERROR 1146 \(42S02\).*ERROR 4166.*\na\tb\na\\tb\t0xff\n$/s,
  );
  await expect(connect({ ...login, password: 'no' })).rejects.toThrow(/Access denied/);
  await expect(connect({ ...login, server_name: 'other.test' })).rejects.toThrow(/other.test/);
  await expect(connect({ ...login, custom_ca_cert_pem: undefined })).rejects.toThrow(/self.signed/);
});
