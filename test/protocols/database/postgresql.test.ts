import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { decode, encode, oidOf } from '../../../src/protocols/database/postgresql/types.ts';
import { frame, frameEnd, query, SYNC } from '../../../src/stores/postgres/frames.ts';
import { ByteWriter } from '../../../src/wire/byte-writer.ts';
import { rule, serve } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { connectPg, sharedPostgres } from '../../support/postgres.ts';
import { scratch } from '../../support/scratch.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const QUERY = 'postgresql_query';
const ANYONE = { users: { '*': null } };
const RUNAWAY = 'do $$ begin loop end loop; end $$';
const rowsOf = (columns, rows) => ({ type: 'postgresql_query_response', columns, rows });
const queries = ({ journal }) => journal.filter(({ event }) => event === QUERY);

const opening = (body) => Buffer.concat([new ByteWriter().i32(body.length + 4).done(), body.done()]);
const startup = (version = 196_608) => opening(new ByteWriter().i32(version).bytes('user\0ada\0\0'));
const parse = (name, sql) => frame('P', (body) => body.terminated(name).terminated(sql).u16(0));
const bind = (portal, name) => frame('B', (body) => body.terminated(portal).terminated(name).u16(0).u16(0).u16(0));
const describeAs = (kind, name) => frame('D', (body) => body.bytes(kind).terminated(name));
const execute = (portal, rows = 0) => frame('E', (body) => body.terminated(portal).i32(rows));

/** A logged-in peer. `say` gives the types of the replies up to ReadyForQuery, and that one's status. */
async function rawPeer(port) {
  const peer = await dial(port);
  let read = 0;
  const say = async (...messages) => {
    peer.socket.write(Buffer.concat(messages));
    await until(() => peer.bytes().length > read && peer.bytes().subarray(-6, -1).equals(Buffer.from('Z\0\0\0\x05')));
    const bytes = peer.bytes();
    let types = '';
    for (; read < bytes.length; read = frameEnd(bytes, read)) types += String.fromCharCode(bytes[read]);
    return `${types} ${String.fromCharCode(bytes.at(-1))}`;
  };
  await say(startup());
  return { ...peer, say };
}

async function cancel(port, processID, secretKey) {
  const peer = await dial(port);
  peer.socket.write(opening(new ByteWriter().i32(80_877_102).i32(processID).i32(secretKey)));
  expect(await peer.ended()).toBe('');
}

describe('with the store', () => {
  const rig = sharedPostgres({
    startup_params: { lock_timeout_secs: 0.3, query_timeout_secs: 50 },
    event_handlers: [
      rule(
        QUERY,
        { statement: "insert into orders values ('13')" },
        { type: 'postgresql_error_response', code: '40001', message: 'unlucky' },
      ),
      rule(QUERY, { statement: 'select * from elsewhere' }, rowsOf([{ name: 'n', type: 'int' }], [[4]])),
    ],
  });
  const pair = () => Promise.all([connectPg(rig.port), connectPg(rig.port)]);

  test('a handler fails one statement and its transaction, and the rest work', async () => {
    const db = await connectPg(rig.port);
    await db.query('create table orders as select $1::int as n limit 0', [0]);
    for (const unlucky of [['insert into orders values ($1)', [13]], [`INSERT INTO "orders" VALUES ('13')`]]) {
      await db.query('begin; insert into orders values (1)');
      expect(await db.failure(...unlucky)).toBe('40001');
      expect(await db.failure('select 1')).toBe('25P02');
      expect((await db.query('commit')).command).toBe('ROLLBACK');
    }
    expect(await db.failure("insert into orders values (2); insert into orders values ('13')")).toBe('40001');
    await db.query('begin; insert into orders values (3); savepoint s');
    expect(await db.failure("insert into orders values ('13')")).toBe('40001');
    await db.query('rollback to s; insert into orders values (4); commit');
    expect(await db.rows('table orders')).toEqual([[3], [4]]);
    expect(await db.rows('select * from elsewhere')).toEqual([[4]]);
  });

  test('an error keeps its fields, and its position in a query of several statements', async () => {
    const db = await connectPg(rig.port);
    await expect(db.query("select '😀'; select nothing")).rejects.toMatchObject({ code: '42703', position: '20' });
    await db.query('create table late(n int unique deferrable initially deferred)');
    await expect(db.query('insert into late values (1); insert into late values (1)')).rejects.toMatchObject({
      code: '23505',
      constraint: 'late_n_key',
    });
    expect(await db.failure('create database other')).toBe('0A000');
    expect(await db.failure("set client_encoding = 'LATIN1'")).toBe('0A000');
    expect(await db.value('show server_version')).toMatch(/^19\.0\b/);
  });

  test('the journal keeps the start of a result, and the peer gets all of it', async () => {
    const db = await connectPg(rig.port);
    expect(await db.rows('select generate_series(1, $1)', [50_000])).toHaveLength(50_000);
    const { data, actions, answered_by } = queries(rig).at(-1);
    expect([data.query_rendered, data.parameters]).toEqual(["select generate_series(1, '50000')", ['50000']]);
    expect([answered_by, actions[0].rows.length]).toEqual(['store', 20]);
  });

  test('a transaction that writes is waited for, and one that only reads steps aside', async () => {
    const [a, b] = await pair();
    await a.query('create table turns(n int); commit; begin; select * from turns');
    await b.query('insert into turns values (1)');
    await a.query('insert into turns values (2)');
    expect(await b.failure('table turns')).toBe('55P03');
    await a.query('rollback');
    expect(await b.rows('table turns')).toEqual([[1]]);
    await a.query('begin isolation level repeatable read; table turns');
    expect(await b.failure('delete from turns')).toBe('55P03');
    await a.query('delete from turns');
    await a.end();
    await until(async () => (await b.failure('select 1')) === 'no error');
    expect(await b.rows('table turns')).toEqual([[1]]);
  });

  test('settings, prepared statements and temporary tables stay with their connection', async () => {
    const a = await connectPg(rig.port, { options: '-c work_mem=5MB' });
    const b = await connectPg(rig.port);
    await a.query("set time zone 'Asia/Tokyo'; prepare p as select 1; create temp table mine as select 'a' as n");
    await a.query('select set_config($1, $2, false)', ['app.user', 'ada']);
    await a.query({ name: 'named', text: "select 'a'" });
    const settings =
      "select current_setting('timezone'), current_setting('work_mem'), current_setting('app.user', true)";
    expect(await b.rows(settings)).toEqual([['UTC', '4MB', '']]);
    expect([await b.failure('execute p'), await b.failure('table mine')]).toEqual(['26000', '42P01']);
    await b.query("create temp table mine as select 'b' as n");
    expect((await b.query({ name: 'named', text: "select 'b' as n" })).rows).toEqual([{ n: 'b' }]);
    expect(await a.rows(settings)).toEqual([['Asia/Tokyo', '5MB', 'ada']]);
    expect([await a.value('execute p'), await a.value('table mine')]).toEqual([1, 'a']);
    await a.query('discard all');
    expect(await a.rows(settings)).toEqual([['UTC', '5MB', '']]);
    expect([await a.failure('table mine'), await b.value('table mine')]).toEqual(['42P01', 'b']);
  });

  test('a notification goes to those who listen for it, at commit', async () => {
    const [a, b] = await pair();
    const heard = [];
    for (const [name, db] of Object.entries({ a, b }))
      db.on('notification', ({ payload }) => heard.push(name + payload));
    await a.query("listen news; notify news, '1'");
    await b.query("unlisten *; begin; notify news, '2'; rollback; notify news, '3'");
    await until(() => heard.length > 1);
    await a.query('unlisten news');
    await b.query("listen news; notify news, '4'");
    await a.query('select 1');
    expect(heard).toEqual(['a1', 'a3', 'b4']);
  });

  test('a cancel and a timeout keep commits, settings and prepared statements', async () => {
    const db = await connectPg(rig.port);
    const count = { name: 'count', text: 'select count(*)::int as n from safe' };
    await db.query("create table safe as select 1; set time zone 'Asia/Tokyo'");
    await db.query(count);
    await db.query('begin; insert into safe values (2)');
    let ended: string | undefined;
    void db.failure(RUNAWAY).then((code) => {
      ended = code;
    });
    await until(() => cancel(rig.port, db.processID, db.secretKey).then(() => ended));
    expect([ended, await db.failure('select 1')]).toEqual(['57014', '25P02']);
    await db.query('rollback; set statement_timeout = 200');
    await expect(db.query(RUNAWAY)).rejects.toThrow('statement timeout');
    await db.query('reset statement_timeout');
    expect([(await db.query(count)).rows, await db.value('show timezone')]).toEqual([[{ n: 1 }], 'Asia/Tokyo']);
  });

  test('the extended protocol pages, skips to Sync, and undoes a failed pipeline', async () => {
    const { say, text } = await rawPeer(rig.port);
    expect(await say(query('create table piped(n int); begin'))).toBe('CCZ T');
    expect(await say(parse('s', 'select generate_series(1, 5)'), bind('p', 's'), execute('p', 2), SYNC)).toBe(
      '12DDsZ T',
    );
    expect(await say(describeAs('P', 'p'), execute('p', 2), execute('p'), SYNC)).toBe('TDDsDCZ T');
    expect(await say(query('commit'))).toBe('CZ I');
    expect(await say(execute('p'), parse('', ''), SYNC)).toBe('EZ I');
    expect(await say(parse('', ''), bind('', ''), describeAs('P', ''), execute(''), SYNC)).toBe('12nIZ I');
    const insert = (value) => [parse('', `insert into piped values (${value})`), bind('', ''), execute('')];
    expect(await say(...insert('1'), ...insert('1/0'), ...insert('3'), SYNC)).toBe('12C12EZ I');
    expect(await say(...insert('4').slice(0, 2), describeAs('P', ''), SYNC)).toBe('12nZ I');
    expect(await say(parse('all', 'table piped'), describeAs('S', 'all'), bind('', 'all'), execute(''), SYNC)).toBe(
      '1tT2CZ I',
    );
    await say(query('alter table piped add m int'));
    expect(await say(bind('', 'all'), execute(''), SYNC)).toBe('2EZ I');
    expect(text()).toContain('cached plan must not change result type');
    expect(await say(frame('Q', (body) => body.bytes("select '").u8(0xff).terminated("'")))).toBe('EZ I');
  });

  test('a message over the limit is refused by its length alone', async () => {
    const peer = await rawPeer(rig.port);
    peer.socket.write(
      new ByteWriter()
        .bytes('Q')
        .i32(2 ** 30)
        .done(),
    );
    expect(await peer.ended()).toContain('C54000');
  });

  test("a handler's values have PostgreSQL's own binary forms", async () => {
    const db = await connectPg(rig.port);
    const samples = {
      numeric: ['0', '0.00', '-12345.6789', '0.00001', '100000000', '1e-7', '1.5e10', 'NaN'],
      timestamp: ['1969-12-31 23:59:59.5', '2024-02-29T10:00:00'],
      timestamptz: ['2024-01-01T00:30:00+05:30'],
      date: ['1999-12-31', '2024-02-29'],
      time: ['10:00:00', '23:59:59.000001'],
      int8: ['-9223372036854775808'],
      float8: ['1.5'],
      bool: ['true'],
      uuid: ['A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'],
    };
    const sign = fc.constantFrom('', '-');
    const decimals = fc.tuple(sign, fc.nat(), fc.stringMatching(/^\d{1,11}$/)).map(([a, b, c]) => `${a}${b}.${c}`);
    samples.numeric.push(...fc.sample(decimals, { numRuns: 30, seed: 1 }));
    for (const [type, texts] of Object.entries(samples)) {
      const send = type === 'int8' || type === 'float8' || type === 'bool' ? `${type}send` : `${type}_send`;
      for (const text of texts) {
        const [[bytes, shown]] = await db.rows(`select ${send}($1::${type}), format('%s', $1::${type})`, [text]);
        expect([encode(oidOf(type), text, 1), decode(oidOf(type), bytes, 1)], text).toEqual([bytes, shown]);
      }
    }
  });
});

test('on_miss has the model invent a table once, even inside a transaction, and never a dropped one', async () => {
  const ollama = await fakeOllama(() => ({ columns: ['name'], rows: [['Merlin']] }));
  const rig = await serve({ protocol: 'postgresql', store: true, on_miss: 'model' }, { ollama });
  const db = await connectPg(rig.port);
  await db.query('begin; select 1');
  expect(await db.rows('select name from wizards')).toEqual([['Merlin']]);
  await db.query('commit; select * from wizards; drop table wizards');
  expect(await db.failure('select name from wizards')).toBe('42P01');
  expect(ollama.requests.filter(({ prompt }) => prompt.includes('Invent the table'))).toHaveLength(1);
});

describe('with the model and no store', () => {
  async function invented(answer, startup_params = ANYONE) {
    const folder = scratch();
    vi.stubEnv('TMPDIR', folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    const ollama = await fakeOllama((request) => ({ actions: [answer(request)] }));
    const rig = await serve({ protocol: 'postgresql', instruction: 'a zoo', startup_params }, { ollama });
    return { ...rig, ollama, folder };
  }

  test('each query costs one call, housekeeping none, and no database starts', async () => {
    const columns = ['int', 'int'].map((type, at) => ({ name: `c${at}`, type }));
    const rig = await invented(() => rowsOf(columns, [['7', 'seven']]));
    const db = await connectPg(rig.port);
    await db.query("begin; savepoint s; set application_name = 'x'; release s; commit; ; discard all; deallocate all");
    await db.query("set time zone 'Asia/Tokyo'");
    expect(await db.value('show timezone')).toBe('Asia/Tokyo');
    expect(
      await db.rows('select pg_catalog.version(), current_database() as d, current_setting($1)', ['TimeZone']),
    ).toEqual([[expect.stringMatching(/^PostgreSQL 19/), 'library', 'Asia/Tokyo']]);
    expect(queries(rig)).toEqual([]);
    expect(await db.rows('select * from pens where name = $1', ["it's"])).toEqual([[7, 'seven']]);
    expect(rig.ollama.requests.at(-1).prompt).toContain("name = 'it''s'");
    const { say } = await rawPeer(rig.port);
    expect(await say(parse('', 'table pens'), describeAs('S', ''), SYNC)).toBe('1tTZ I');
    expect(await say(bind('', ''), execute(''), SYNC)).toBe('2DCZ I');
    expect(queries(rig).map(({ answered_by }) => answered_by)).toEqual(['model', 'model']);
    expect(readdirSync(rig.folder)).toEqual([]);
  });

  test('a cancel request ends the wait for the model, and a wrong key does not', async () => {
    const ollama = await fakeOllama(() => new Promise(() => {}));
    const rig = await serve({ protocol: 'postgresql', instruction: 'a zoo', startup_params: ANYONE }, { ollama });
    const db = await connectPg(rig.port);
    const failure = db.failure('table pens');
    await until(() => ollama.requests.length > 0);
    await cancel(rig.port, db.processID, db.secretKey ^ 1);
    expect(queries(rig)).toEqual([]);
    await cancel(rig.port, db.processID, db.secretKey);
    expect(await failure).toBe('57014');
  });

  test('the model sees the password when it decides a login', async () => {
    const verdict = ({ prompt }) => ({ type: prompt.includes('sesame') ? 'accept_login' : 'refuse_login' });
    const { port } = await invented(verdict, {});
    await connectPg(port, { password: 'sesame' });
    await expect(connectPg(port, { password: 'barley' })).rejects.toMatchObject({ code: '28P01' });
  });
});

describe('logins', () => {
  test('users are checked by SCRAM', async () => {
    const users = { ada: 'pä\u00a0ß\u2168', guest: null };
    const rig = await serve({ protocol: 'postgresql', startup_params: { users } });
    await connectPg(rig.port, { password: users.ada });
    await connectPg(rig.port, { user: 'guest' });
    for (const wrong of [{ password: 'x' }, { user: 'eve', password: 'undefined' }])
      await expect(connectPg(rig.port, wrong)).rejects.toMatchObject({ code: '28P01' });
    expect(JSON.stringify(rig.journal)).not.toContain('pä');
  });

  test('tls_required turns plain connections away', async () => {
    const { port } = await serve({ protocol: 'postgresql', startup_params: { tls_required: true } });
    await expect(connectPg(port)).rejects.toMatchObject({ code: '28000' });
    await connectPg(port, { ssl: { rejectUnauthorized: false } });
  });

  test('GSS encryption is refused, and a newer protocol is talked down', async () => {
    const { port } = await serve({ protocol: 'postgresql' });
    const peer = await dial(port);
    peer.socket.write(Buffer.concat([opening(new ByteWriter().i32(80_877_104)), startup(196_610)]));
    expect(await peer.hears('Z\0\0\0\x05I')).toMatch(/^Nv/);
  });
});

test("NetGet's close_this_connection closes it, and a query that nothing answers is unavailable", async () => {
  const event_handlers = [rule(QUERY, { statement: 'bye' }, { type: 'close_this_connection' })];
  const { port } = await serve({ protocol: 'postgresql', store: false, startup_params: ANYONE, event_handlers });
  const db = await connectPg(port);
  await expect(db.query('table pens')).rejects.toMatchObject({ code: '58000', message: 'unavailable' });
  expect(await db.failure('bye')).toBe('Connection terminated unexpectedly');
});
