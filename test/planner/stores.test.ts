import mysql from 'mysql2/promise';
import { describe, expect, onTestFinished, test } from 'vitest';
import { FollowUps } from '../../src/planner/follow-up.ts';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';

const FILES = {
  'schema.json': '{"database":"library","tables":[{"name":"books","columns":["id","title","cost"]}]}',
  'shop.sql':
    'CREATE TABLE makers (id INT PRIMARY KEY, name TEXT);\nCREATE TABLE toys (id INT AUTO_INCREMENT PRIMARY KEY, maker_id INT, made DATE, FOREIGN KEY (maker_id) REFERENCES makers (id));',
  'staff list.csv': 'id,name\n1,Ada',
  'données.csv': 'a\n1',
  'seed/pets.csv': 'id,name\n1,Rex',
};

async function planner(...replies) {
  const root = scratch(FILES);
  const ollama = await fakeOllama(replies);
  const rig = testEngine({ ollama, root });
  const options = { log: rig.log, model: async () => rig.model, signal: new AbortController().signal, root };
  return { ...rig, ollama, options, read: async (sentence) => (await plan(sentence, options))[0] };
}

async function rowsOf(port, sql) {
  const connection = await mysql.createConnection({ port, host: '127.0.0.1', rowsAsArray: true, dateStrings: true });
  onTestFinished(() => connection.destroy());
  return (await connection.query(sql))[0];
}

describe('with no model call', () => {
  test.for([
    ['act as a MySQL server on port 3307, read schema.json', { protocol: 'mysql', port: 3307, data: 'schema.json' }],
    [
      'MariaDB with the data in "staff list.csv" and données.csv.',
      { protocol: 'mysql', data: ['staff list.csv', 'données.csv'] },
    ],
    ['postgres server, load the seed folder', { protocol: 'postgresql', data: 'seed' }],
    ['Redis from ./seed/', { protocol: 'redis', data: './seed/' }],
    ['MySQL, answer queries from seed/pets.csv', { protocol: 'mysql', data: 'seed/pets.csv' }],
    [
      'MySQL, read schema.json, user ada with password s3cret and user bob, password "a b"',
      { protocol: 'mysql', data: 'schema.json', startup_params: { users: { ada: 's3cret', bob: 'a b' } } },
    ],
    ['Redis with password s3cret', { protocol: 'redis', startup_params: { users: { '*': 's3cret' } } }],
    ['Redis server, invent any key that is missing', { protocol: 'redis', on_miss: 'model' }],
  ])('%s', async ([sentence, fields]) => {
    const { read, ollama } = await planner();
    expect(await read(sentence)).toEqual({ type: 'open_server', ...fields });
    expect(ollama.requests).toEqual([]);
  });

  test.for([
    'MySQL, read nope.json',
    'MySQL from nope.csv, invent ten books',
    'MySQL with /nope/x.sql. DELETE fails',
    'MySQL, load the nope folder',
    'Redis, read the directory nope',
  ])('a missing file is an error: %s', async (sentence) => {
    const { read, serve, ollama } = await planner();
    await expect(read(sentence).then(serve)).rejects.toThrow(/Cannot read \S*nope\S*: no such file/);
    expect(ollama.requests).toEqual([]);
  });

  test.for([
    [
      'connect to MySQL at 127.0.0.1:3307 as ada with password "s3 cret", database shop, and run SELECT 1 as x',
      { username: 'ada', password: 's3 cret', database: 'shop' },
      ['SELECT 1 as x'],
    ],
    [
      'connect to postgres://ada:p%40ss@127.0.0.1:3307/shop and run "select 1", then "select 2"',
      { user: 'ada', password: 'p@ss', database: 'shop' },
      ['select 1', 'select 2'],
    ],
    [
      'connect to redis at 127.0.0.1:3307 and send SET a "b and c" and then GET a',
      undefined,
      ['SET a "b and c"', 'GET a'],
    ],
  ])('%s', async ([sentence, login, commands]) => {
    const action = await (await planner()).read(sentence);
    expect(action.remote_addr).toMatch(/^(\w+:\/\/)?127.0.0.1:3307$/);
    expect(action.startup_params ?? {}).toEqual(login ?? {});
    expect(action.steps.map((step) => step.query ?? step.command)).toEqual(commands);
  });

  test('successive sentences drive one client, and add data to one server', async () => {
    const { serve, connect, apply, engine, options, printed } = await planner();
    const { port } = await serve({ protocol: 'redis' });
    const follow = new FollowUps(engine, options);
    const say = async (sentence) => apply(...(await follow.read(sentence)).actions);
    await say('now load seed/pets.csv');
    await connect({ protocol: 'redis', remote_addr: `127.0.0.1:${port}` });
    for (const sentence of ['send SET a 1', 'send GET a', 'then run HGET pets:1 name']) await say(sentence);
    expect(printed()).toBe('OK\n1\nRex\n');
  });
});

test('a command that goes on in English is left to the model', async () => {
  const steps = [{ type: 'execute_redis_command', command: 'INCR a' }];
  const { read } = await planner({ steps: [...steps, ...steps], after: 'finish' });
  expect((await read('connect to redis at 127.0.0.1:1 and send INCR a twice')).steps).toHaveLength(2);
});

test('the model writes rows once, and the store answers from then on', async () => {
  const rows = [
    { title: 'Emma', cost: 2 },
    { title: 'Dune', cost: 3 },
  ];
  const { read, serve, ollama } = await planner({ rows });
  const { port } = await serve({
    ...(await read('act as a MySQL server, read schema.json and invent two books')),
    port: 0,
  });
  await rowsOf(port, "insert into books (title, cost) values ('Kim', 2.5)");
  expect(await rowsOf(port, 'select * from library.books')).toEqual([
    [1, 'Emma', 2],
    [2, 'Dune', 3],
    [3, 'Kim', 2.5],
  ]);
  expect(ollama.requests).toHaveLength(1);
});

test("a script's empty tables get rows that keep to its types and references", async () => {
  const toys = (made) => ({ rows: [{ made }, { made }] });
  const { read, serve } = await planner({ rows: [{ name: 'Acme' }] }, toys('last May'), toys('2020-05-01'));
  const { port } = await serve({
    ...(await read('MySQL, read shop.sql, answer queries based on the schema')),
    port: 0,
  });
  expect(await rowsOf(port, 'select name, made from toys join makers on makers.id = maker_id')).toEqual([
    ['Acme', '2020-05-01'],
    ['Acme', '2020-05-01'],
  ]);
});

test('with no schema the model designs the tables too', async () => {
  const { read } = await planner({ tables: [{ name: 'cats', columns: ['id', 'name'] }] }, { rows: [{ name: 'Tom' }] });
  expect((await read('MySQL with a table of cats')).data).toEqual({
    tables: [{ name: 'cats', columns: ['id', 'name'], rows: [{ name: 'Tom' }] }],
  });
});

test('one statement fails by rule, and the store keeps the rest whatever the model adds', async () => {
  const fails = {
    when: { statement: 'delete *' },
    do: [{ type: 'mysql_error_response', error_code: 1213, message: 'no' }],
  };
  const { read, serve, ollama } = await planner({ rules: [fails, { when: {}, do: [{ type: 'mysql_ok_response' }] }] });
  const { port } = await serve({
    ...(await read('MySQL from seed/pets.csv, any DELETE fails while the rest work')),
    port: 0,
  });
  await expect(rowsOf(port, 'DELETE FROM pets')).rejects.toMatchObject({ errno: 1213, sqlState: '40001' });
  expect(await rowsOf(port, 'select name from pets')).toEqual([['Rex']]);
  expect(ollama.requests[0].prompt).not.toContain('pets.csv');
});

test('a rule that the model wrote for everything is narrowed to the command, or else nothing starts', async () => {
  const { read } = await planner({
    rules: [{ when: {}, do: [{ type: 'mysql_error_response', error_code: 1213, message: 'no' }] }],
  });
  expect((await read('MySQL, read schema.json. Any DELETE fails')).event_handlers).toMatchObject([
    { match: { statement: { $glob: 'DELETE *' } } },
  ]);
  await expect(read('MySQL, read schema.json. Deleting a book fails')).rejects.toThrow(
    /Nothing was started.*needs a "when"/,
  );
});

test("a rule for a table that the sentence lacks is for the whole command, and gets the sentence's SQLSTATE", async () => {
  const error = { type: 'postgresql_error_response', message: '40001' };
  const { read } = await planner({ rules: [{ when: { statement: 'update alpha' }, do: [error] }] });
  expect((await read('PostgreSQL where every third UPDATE fails with 40001')).event_handlers).toMatchObject([
    { match: { statement: { $glob: 'UPDATE *' } }, every: 3, handler: { actions: [{ code: '40001' }] } },
  ]);
  expect((await read('PostgreSQL where an UPDATE of alpha fails after 10000 rows')).event_handlers).toEqual([
    {
      event_pattern: 'postgresql_query',
      match: { statement: 'update alpha' },
      handler: { type: 'static', actions: [error] },
    },
  ]);
});

test('facts about keys become data', async () => {
  const { read } = await planner({ keys: [{ key: 'greeting', value: 'hello' }] });
  expect((await read('Redis server where the key greeting is "hello"')).data).toEqual({ greeting: 'hello' });
});

test('with an instruction and no data the model answers each query, and no login', async () => {
  const answer = { actions: [{ type: 'mysql_query_response', columns: [{ name: 'n', type: 'int' }], rows: [['7']] }] };
  const { read, serve, ollama } = await planner(answer);
  const { port } = await serve({ ...(await read('MySQL server for a haunted hotel')), port: 0 });
  expect(await rowsOf(port, 'select count(*) from ghosts')).toEqual([[7]]);
  expect(ollama.requests).toHaveLength(1);
});
