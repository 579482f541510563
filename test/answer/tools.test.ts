import { isIPv4, isIPv6 } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { NO_RESOURCES } from '../../src/answer/resources.ts';
import { TOOLS } from '../../src/answer/tools/tools.ts';
import { parse } from '../../src/kit/parse.ts';
import { shapeOf, signature } from '../../src/model/shape.ts';
import { Databases } from '../../src/stores/sql/databases.ts';
import { scratch } from '../support/scratch.ts';

async function call(name, args = {}, resources = {}) {
  return TOOLS[name].run(
    parse(TOOLS[name].schema, args),
    { ...NO_RESOURCES, ...resources },
    new AbortController().signal,
  );
}
const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('');
const read = (text, args = {}) => call('read_file', { path: 'a', ...args }, { readText: async () => text });
const random = async (data_type, args = {}) =>
  (await call('generate_random', { data_type, count: 50, ...args })).split('\n');

test('every tool can be offered to a model, without its hidden fields', () => {
  const offered = Object.values(TOOLS)
    .map(({ schema }) => signature(shapeOf(schema)))
    .join('\n');
  expect(offered).toContain('database_id');
  expect(offered).not.toMatch(/params|context_before/);
});

test('read_file gives the whole, the head, the tail or the matches', async () => {
  expect(await read(numbered(2))).toBe('line 1\nline 2\n');
  expect(await read(numbered(9), { mode: 'head', lines: 2 })).toBe('line 1\nline 2');
  expect(await read(numbered(9), { mode: 'tail', lines: '2' })).toBe('line 8\nline 9');
  expect(await read(numbered(9), { mode: 'grep', pattern: '[34]$', context_before: 1, context_after: 1 })).toBe(
    '2-line 2\n3:line 3\n4:line 4\n5-line 5',
  );
  expect(await read(`${'a'.repeat(5_000)}!`, { pattern: '(a+)+$' })).toBe('No line matches.');
  await expect(read('a', { pattern: '(' })).rejects.toThrow('regular expression');
  await expect(read('a', { mode: 'grep' })).rejects.toThrow('needs a pattern');
});

test.each([
  [{}, 'line 1\n'],
  [{ mode: 'tail', lines: 5_000 }, 'line 5000'],
  [{ pattern: 'line' }, '1:line 1\n'],
])('a long result is cut and says so: %j', async (args, kept) => {
  const text = await read(numbered(5_000), args);
  expect(text.length).toBeLessThanOrEqual(4_000);
  expect(text).toContain('[cut:');
  expect(text).toContain(kept);
});

test('web_search refuses while search is off', async () => {
  await expect(call('web_search', { query: 'x' })).rejects.toThrow('--web-search');
  const search = async (query) => [{ title: query, url: 'http://a.test/', snippet: 'text' }];
  expect(await call('web_search', { query: 'x' }, { search })).toBe('x\nhttp://a.test/\ntext');
});

test('read_documentation shares its room, and one unknown name costs no other page', async () => {
  const documentation = async (name) => (name === 'nope' ? Promise.reject(new Error('unknown')) : name.repeat(2_000));
  const text = await call('read_documentation', { protocols: ['http', 'nope', 'dns'] }, { documentation });
  expect(text).toMatch(/^httphttp.*\n\[cut.*\n\nunknown\n\ndnsdns.*\n\[cut.*$/);
});

test('execute_sql and the lists describe real state', async () => {
  const databases = new Databases(scratch(), { queryMs: 50_000 });
  onTestFinished(() => databases.close());
  await databases.create({ name: 'shop', isMemory: true, owner: 'global', schema: 'CREATE TABLE t (v)' });
  const resources = { query: databases.query.bind(databases), databases: () => databases.list() };
  const sql = (query, params?) => call('execute_sql', { database_id: 1, query, params }, resources);
  expect(await sql('INSERT INTO t VALUES (?)', ['a'])).toBe('1 row changed, last_insert_id 1.');
  expect(await sql('SELECT v FROM t')).toBe('1 row of ["v"]\n["a"]');
  expect(JSON.parse(await call('list_databases', {}, resources))).toEqual(databases.list()[0]);
  expect(await call('list_tasks')).toBe('There are no tasks.');
  expect(await call('list_tasks', {}, { tasks: () => [{ task_id: 'tick' }] })).toBe('{"task_id":"tick"}');
});

test.each([
  ['uuid', {}, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/],
  ['integer', { min: -1, max: 1 }, /^(-1|0|1)$/],
  ['float', { min: 2, max: 3 }, /^2(\.\d+)?$/],
  ['string', { length: 5, charset: 'digits' }, /^\d{5}$/],
  ['hex', { length: 7 }, /^[\da-f]{7}$/],
  ['base64', { length: 3 }, /^[\w+/]{4}$/],
  ['boolean', {}, /^(true|false)$/],
  ['choice', { choices: ['x', 'y'] }, /^[xy]$/],
  ['mac', {}, /^[\da-f][26ae](:[\da-f]{2}){5}$/],
  ['port', { min: 65_534 }, /^6553[45]$/],
  ['date', { start: '2024-02-01', end: '2024-02-29' }, /^2024-02-\d\d$/],
  ['word', {}, /^[a-z]+$/],
  ['ip', {}, { test: isIPv4 }],
  ['ipv6', {}, { test: isIPv6 }],
])('random %s values vary and keep their bounds', async (type, args, form) => {
  const values = await random(type, args);
  expect(values.filter((value) => form.test(value))).toHaveLength(50);
  expect(new Set(values).size).toBeGreaterThan(1);
});

test('impossible random requests say why', async () => {
  await expect(random('integer', { min: 2, max: 1 })).rejects.toThrow('min must not be over max');
  await expect(random('choice')).rejects.toThrow('choices');
  await expect(random('date', { start: 'soon' })).rejects.toThrow('must be dates');
  await expect(random('string', { length: 1e9 })).rejects.toThrow('at most 1024');
});
