// One input for each kind of fault that the fuzzer has found.
import { createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseDocument } from '../../src/engine/document.ts';
import { framed } from '../../src/protocols/database/mysql/packets.ts';
import { readData } from '../../src/stores/data/read.ts';
import { tablesInScript } from '../../src/stores/data/script-tables.ts';
import { frame } from '../../src/stores/postgres/frames.ts';
import { openStore } from '../stores/mysql/rig.ts';
import { serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { dial, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const SELECT = [{ type: 'execute_query', query: 'SELECT 1' }];

/** A server that sends `greeting`, and then the next of `replies` whenever the client speaks. */
async function scripted(greeting, ...replies) {
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket);
    socket.on('data', () => socket.write(replies.shift() ?? '')).write(greeting);
  });
  return { remote_addr: `127.0.0.1:${await listen(server)}`, sockets };
}

async function mysqlAfterLogin(...replies) {
  const peer = await dial((await serve({ protocol: 'mysql' })).port);
  await peer.hears('mysql_native_password\0');
  return scripted(peer.bytes(), framed(Buffer.of(0, 0, 0, 2, 0, 0, 0), 2), ...replies);
}

test('a PostgreSQL client fails, and the process lives, at a login of an unknown kind', async () => {
  const { remote_addr } = await scripted(
    '',
    frame('R', (body) => body.i32(99)),
  );
  await expect(testEngine().connect({ protocol: 'postgresql', remote_addr })).rejects.toThrow('not PostgreSQL');
});

test.for([
  ['a row of a negative length', 'D', '\xff\xfe'],
  ['an error with no end', 'E', 'Mtext'],
  ['a notice with no end', 'N', 'Mtext\0'],
])('a PostgreSQL client fails, and the process goes on, at %s', async ([, type, text]) => {
  const ready = Buffer.concat([frame('R', (body) => body.i32(0)), frame('Z', (body) => body.bytes('I'))]);
  const { remote_addr } = await scripted(
    '',
    ready,
    frame(type, (body) => body.bytes(Buffer.from(text, 'latin1'))),
  );
  const client = await testEngine().connect({ protocol: 'postgresql', remote_addr, steps: SELECT });
  expect(client.failure.message).toContain('the reply is not PostgreSQL');
});

test('a MySQL client says in plain words that a reply is cut short', async () => {
  const { remote_addr } = await mysqlAfterLogin(framed(Buffer.of(0, 0, 0xfc), 1));
  const client = await testEngine().connect({ protocol: 'mysql', remote_addr, steps: SELECT });
  expect(client.failure.message).toContain('the reply is not MySQL');
});

test('a MySQL client gives up on packets that keep coming out of order', async () => {
  const { remote_addr } = await mysqlAfterLogin(Buffer.concat([framed(Buffer.of(1), 9), framed(Buffer.of(1), 9)]));
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const client = await testEngine().connect({ protocol: 'mysql', remote_addr, steps: SELECT });
  expect(client.failure.message).toContain('the reply is not MySQL');
  expect(printed).toHaveBeenCalledOnce();
});

test('an idle MySQL client fails, and the process lives, at an error packet that is cut short', async () => {
  const { remote_addr, sockets } = await mysqlAfterLogin();
  const client = await testEngine().connect({ protocol: 'mysql', remote_addr });
  sockets[0].write(framed(Buffer.of(0xff), 0));
  expect((await until(() => client.failure)).message).toContain('the reply is not MySQL');
});

test('data that has a field named toString is read like any other', async () => {
  const odd = { toString: 1, valueOf: 1 };
  const read = (data, holds) => readData(data, holds, '.', () => {});
  expect(await read({ things: [{ id: odd }] }, 'tables')).toMatchObject([{ columns: [{ name: 'id', type: 'json' }] }]);
  expect(await read({ a: { type: odd, value: 1 } }, 'keys')).toMatchObject([{ key: 'a', type: 'hash' }]);
  await expect(read({ name: 't', columns: ['a'], primary_key: odd }, 'tables')).rejects.toThrow('is not a column');
  await expect(read({ a: { value: 1, ttl: odd } }, 'keys')).rejects.toThrow('ttl must be a number');
});

test('a script with a million blank lines or dashes is outlined', () => {
  const script = `${'\n'.repeat(1e6)}${'-'.repeat(1e6)}'\nCREATE TABLE a (id int); -- b\n  INSERT INTO a VALUES (1);`;
  expect(tablesInScript(script)).toMatchObject([{ name: 'a', hasRows: true }]);
});

test('YAML that overflows its parser is said to nest too deeply', () =>
  expect(parseDocument(`actions:\n  ${'- '.repeat(5000)}\n`, 'deep.yaml')).rejects.toThrow('it nests too deeply'));

test.for([
  ['deep.json', `${'[{"a":'.repeat(20_000)}.`, 'deep.json nests too deeply'],
  ['merge.yaml', 'a:\n  <<: text\n', 'merge.yaml: Merge sources must be maps'],
])('the fault in %s is reported with its name', ([name, text, problem]) =>
  expect(readData(name, 'tables', scratch({ [name]: text }), () => {})).rejects.toThrow(problem),
);

test('a SET with a long chain of operators is refused as too deep', async () => {
  const { code } = await (await openStore()).connect();
  expect(await code(`SET @a = 1${' = -9'.repeat(3000)}`)).toBe(1473);
});
