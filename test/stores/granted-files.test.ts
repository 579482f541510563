import { renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GrantedFiles } from '../../src/stores/files/granted-files.ts';
import { scratch } from '../support/scratch.ts';

async function granted(paths = ['a.txt', 'docs']) {
  const root = scratch({
    'a.txt': 'one',
    'docs/sub/b.txt': 'two',
    'secret.txt': 'secret',
    'docs-private/b.txt': 'secret',
  });
  const files = await GrantedFiles.grant(paths, root);
  const refusal = (path) =>
    files.readText(path).then(
      (text) => `read ${text}`,
      (error) => error.message.replace(path, 'X'),
    );
  return { root, files, refusal };
}
const REFUSED = 'X is not a file that can be read here. Granted: a.txt, docs.';

async function table(content, name = 'data.csv') {
  return (await GrantedFiles.grant([name], scratch({ [name]: content }))).readTable(name);
}

test('granted files and folders are read afresh, also after a save by rename', async () => {
  const { root, files } = await granted();
  expect(files.names).toEqual(['a.txt', 'docs']);
  expect(await files.readText('./docs/sub/b.txt')).toBe('two');
  expect(await files.readText(join(root, 'a.txt'))).toBe('one');
  writeFileSync(join(root, 'draft'), 'edited');
  renameSync(join(root, 'draft'), join(root, 'a.txt'));
  expect(await files.readText('a.txt')).toBe('edited');
  await expect(files.readText('docs')).rejects.toThrow('a folder, which holds sub/');
});

test('a missing grant is blamed by its index', async () => {
  await expect(granted(['a.txt', 'nope'])).rejects.toMatchObject({
    path: [1],
    problem: expect.stringContaining('no such file'),
  });
});

test('what was not granted gets one refusal, whether it exists or not', async () => {
  const { root, refusal } = await granted();
  symlinkSync(join(root, 'secret.txt'), join(root, 'docs/link'));
  symlinkSync(join(root, 'absent'), join(root, 'docs/dangling'));
  symlinkSync(root, join(root, 'docs/up'));
  const paths = ['secret.txt', 'absent', 'docs/../secret.txt', 'a.txt/../secret.txt', join(root, 'secret.txt')];
  for (const path of [
    ...paths,
    'docs-private/b.txt',
    'docs/link',
    'docs/dangling',
    'docs/up/secret.txt',
    'docs/absent',
  ]) {
    expect(await refusal(path)).toBe(REFUSED);
  }
  expect(await refusal('docs/\0')).toContain('is not a file that can be read');
});

test('a link swapped in after the grant leads nowhere', async () => {
  const { root, refusal } = await granted();
  for (const [name, target] of [
    ['a.txt', 'secret.txt'],
    ['docs', 'docs-private'],
  ]) {
    rmSync(join(root, name), { recursive: true });
    symlinkSync(join(root, target), join(root, name));
  }
  expect([await refusal('a.txt'), await refusal('docs/b.txt')]).toEqual([REFUSED, REFUSED]);
});

test('a link that the operator granted keeps the target that it had', async () => {
  const { root } = await granted();
  symlinkSync(join(root, 'a.txt'), join(root, 'current'));
  const files = await GrantedFiles.grant(['current'], root);
  rmSync(join(root, 'current'));
  symlinkSync(join(root, 'secret.txt'), join(root, 'current'));
  expect(await files.readText('current')).toBe('one');
});

const STAFF = {
  columns: ['id', 'name'],
  rows: [
    ['007', 'Zoë €1,5'],
    ['008', 'two\nlines'],
  ],
};
const CSV = 'id,name\n007,"Zoë €1,5"\n008,"two\nlines"\n';
const SEMICOLONS = 'id;name\n007;Zoë €1,5\n008;"two\nlines"\n';

test.each([
  ['commas', CSV],
  ['semicolons', SEMICOLONS],
  ['tabs', SEMICOLONS.replaceAll(';', '\t')],
  ['a BOM and CRLF', `\ufeff${CSV.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${CSV}`, 'utf16le')],
  ['Windows-1252', Buffer.from(CSV.replace('€', '\x80'), 'latin1')],
  ['sep=', `sep=;\r\n${SEMICOLONS}`],
  ['a title', `Staff\n${CSV}`],
  ['a title with a comma', `Staff, March\n\n${SEMICOLONS}`],
  ['a padded title and blank rows', `Staff;\n;\n${SEMICOLONS.replace('\n008', '\n\n;\n008')}\n\n`],
  ['spaces after the commas', CSV.replaceAll(',"', ', "').replace('id,', 'id, ')],
  ['a Markdown fence', `\`\`\`csv\n${CSV}\`\`\`\n`],
  ['trailing separators', 'id,name,\n007,"Zoë €1,5",\n008,"two\nlines",\n'],
])('a table saved with %s reads the same', async (_, content) => {
  expect(await table(content)).toEqual(STAFF);
});

test.each([
  ['name\nSmith, J\nBob\nAl\n', ['name'], [['Smith, J'], ['Bob'], ['Al']]],
  [
    'a,b,c\n1,2\nTotal\n',
    ['a', 'b', 'c'],
    [
      ['1', '2', ''],
      ['Total', '', ''],
    ],
  ],
  [',a,a\n0,1,2\n', ['column_1', 'a', 'a_3'], [['0', '1', '2']]],
  [
    'name,\nAda,x\nBob,y\n',
    ['name', 'column_2'],
    [
      ['Ada', 'x'],
      ['Bob', 'y'],
    ],
  ],
  [
    'name,tags\nAda,a;b;c\nBob,d;e;f\n',
    ['name', 'tags'],
    [
      ['Ada', 'a;b;c'],
      ['Bob', 'd;e;f'],
    ],
  ],
  ['a,b\n', ['a', 'b'], []],
])('no row or cell of %j is lost', async (content, columns, rows) => {
  expect(await table(content)).toEqual({ columns, rows });
});

test.each([
  '[{"a": 1}, {"b": 12345678901234567890, "a": "007"},]',
  '{"a": 1}\n{"b": 12345678901234567890, "a": "007"}\n',
])('JSON objects become rows: %j', async (content) => {
  expect(await table(content, 'data.json')).toEqual({
    columns: ['a', 'b'],
    rows: [
      [1, null],
      ['007', '12345678901234567890'],
    ],
  });
});

test.each([
  ['data.csv:4: this row has 3 cells', 'a,b\n"1\n1",2\n1,2,3\n', 'data.csv'],
  ['data.csv:3: a quoted cell', 'a,b\n1,2\n"3,4\n5,6\n', 'data.csv'],
  ['is empty', '\n\n', 'data.csv'],
  ['Save it as CSV', 'PK\x03\x04\0\0', 'data.xlsx'],
  ['Save it with the UTF-8 encoding', Buffer.from('a,b\n\xc8\xe2\xe0\xed,1\n', 'latin1'), 'data.csv'],
  ['over 8 MB', 'x'.repeat(8_000_001), 'data.csv'],
  ['over 200000 rows', 'x\n'.repeat(200_001), 'data.csv'],
  ['item 2 of the list', '[{}, 3]', 'data.json'],
  ['data.json:2: this is not valid JSON', '[{"a": 1}\n{"a": 2}]', 'data.json'],
])('a table that cannot be read says why: %s', async (message, content, name) => {
  await expect(table(content, name)).rejects.toThrow(message);
});
