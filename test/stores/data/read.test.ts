import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readData } from '../../../src/stores/data/read.ts';
import { tablesInScript } from '../../../src/stores/data/script-tables.ts';
import { decodeSql } from '../../../src/stores/data/sql-bytes.ts';
import { scratch } from '../../support/scratch.ts';

async function read(files, { data = Object.keys(files), holds = 'tables' } = {}) {
  const root = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(
      join(root, name),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }
  const notes = [];
  const seed = await readData(data, holds, root, (note) => notes.push(note));
  return { seed, notes, ...seed[0] };
}

const column = async (...cells) => {
  const { columns, rows, notes } = await read({ 't.tsv': ['k\tv', ...cells.map((cell) => `x\t${cell}`)].join('\n') });
  return { type: columns[1].type, cells: rows.map((row) => row[1]), notes };
};

describe('CSV', () => {
  const clean = 'id,name,zip,cost,born\n1,Zoë,01234,1234.50,2020-03-14\n2,Émile,99999,2.25,2021-12-01\n';
  test.for([
    [
      'a German spreadsheet',
      'Staff list;;;;\r\n\r\nid;name;zip;cost;born\r\n1;Zoë;01234;1.234,50;14.03.2020\r\n;;;;\r\n2;Émile;99999;2,25;01.12.2021\r\n',
    ],
    ['an American one', '\ufeffid,name,zip,cost,born\n1,Zoë,01234,"1,234.50",3/14/2020\n2,Émile,99999,2.25,12/1/2021'],
    ['Windows-1252', Buffer.from(clean, 'latin1')],
    ['UTF-16', Buffer.from(`\ufeff${clean.replaceAll(',', '\t')}`, 'utf16le')],
    ['gzip', gzipSync(clean)],
  ])('%s gives the same table as a clean file', async ([, saved]) => {
    const { seed } = await read({ 'staff.csv': saved });
    expect(seed).toEqual((await read({ 'staff.csv': clean })).seed);
    expect(seed[0].rows[0]).toEqual(['1', 'Zoë', '01234', '1234.50', '2020-03-14']);
    expect(seed[0].columns.map(({ type }) => type)).toEqual(['integer', 'text', 'text', 'decimal', 'date']);
    expect(seed[0].columns[0]).toMatchObject({ primaryKey: true, counts: true });
  });

  test.for([
    [['1', '-2', ''], 'integer', ['1', '-2', null]],
    [['1', '12345678901'], 'bigint', ['1', '12345678901']],
    [['1234567890123456789012'], 'text', ['1234567890123456789012']],
    [['1.0', '', '20.0'], 'integer', ['1', null, '20']],
    [['(17.00)', '2.50-', '1.00'], 'decimal', ['-17.00', '-2.50', '1.00']],
    [['2,5', '10'], 'double', ['2.5', '10']],
    [['1.234', '5.678'], 'double', ['1.234', '5.678']],
    [['1,234', '1,234,567'], 'integer', ['1234', '1234567']],
    [['0.12345678901234567891', '1.5'], 'decimal', ['0.12345678901234567891', '1.5']],
    [['+4412345', '+3312345'], 'text', ['+4412345', '+3312345']],
    [['1E5', '2E4'], 'text', ['1E5', '2E4']],
    [['TRUE', 'false', 'NULL'], 'boolean', ['true', 'false', null]],
    [['2020-01-02T03:04:05', '5 Mar 2021'], 'datetime', ['2020-01-02 03:04:05', '2021-03-05 00:00:00']],
    [['2020-01-02T03:04:05+02:00'], 'text', ['2020-01-02T03:04:05+02:00']],
    [['NA', 'DE'], 'text', ['NA', 'DE']],
  ])('reads %j as %s', async ([written, type, cells]) => {
    expect(await column(...written)).toEqual({ type, cells, notes: [] });
  });

  test.for([
    [['01/02/2024', '03/04/2024'], 'text', /t.tsv:2: "01\/02\/2024" in column v could be 2024-02-01 or 2024-01-02/],
    [['1', '2', 'three'], 'text', /t.tsv:4: "three" in column v is not a plain number/],
    [['$1.50', '$2.00'], 'text', /"\$1.50" in column v is not a plain number/],
    [['2021-02-01', '2021-02-02', '2021-02-30'], 'text', /"2021-02-30" in column v is not a date/],
    [['1', 'N/A'], 'integer', /t.tsv:3: "N\/A" in column v is read as NULL/],
  ])('says why %j is %s', async ([written, type, note]) => {
    expect(await column(...written)).toMatchObject({ type, notes: [expect.stringMatching(note)] });
  });

  test('does not guess at a mark, unless the rest of the file shows it', async () => {
    await expect(read({ 't.csv': 'a;b\nx;1,234\n' })).rejects.toThrow(
      't.csv:2: "1,234" in column b could be 1234 or 1.234',
    );
    await expect(read({ 't.csv': 'a;b\nx;1.234\n' })).rejects.toThrow('could be 1.234 or 1234');
    expect((await read({ 't.csv': 'a;b\n2,5;1.234\n' })).rows).toEqual([['2.5', '1234']]);
  });

  test('a price that is whole so far may take fractions, and a count may not', async () => {
    const { columns } = await read({ 't.csv': 'price,pages\n10,200\n' });
    expect(columns.map(({ type }) => type)).toEqual(['double', 'integer']);
  });

  test('a column that SQL declares as text is left as it is written', async () => {
    const { seed } = await read({
      'schema.sql': 'create table t (size varchar(9), born text, cost decimal(6,2));',
      't.csv': 'size;born;cost\n1,5;14.03.2024;2,50\n',
    });
    expect(seed[1].rows).toEqual([['1,5', '14.03.2024', '2.50']]);
  });

  test('an id that repeats is no key', async () => {
    expect((await read({ 't.csv': 'id,a\n1,x\n1,y' })).columns[0]).toEqual({ name: 'id', type: 'integer' });
  });
});

describe('schemas', () => {
  test('an id too large for a double is still the key, and counts up', async () => {
    const { columns, rows } = await read({ 't.json': '[{"id": 1234567890123456789}, {"id": 2}]' });
    expect(columns).toEqual([{ name: 'id', type: 'bigint', primaryKey: true, counts: true }]);
    expect(rows).toEqual([['1234567890123456789'], ['2']]);
  });

  test('bare names take anything, and id counts up', async () => {
    const { seed } = await read({
      'schema.json': { database: 'library', tables: [{ name: 'books', columns: ['id', 'title', 'due date'] }] },
    });
    const columns = [
      { name: 'id', type: 'integer', primaryKey: true, counts: true },
      { name: 'title' },
      { name: 'due date' },
    ];
    expect(seed).toEqual([
      { kind: 'table', source: 'schema.json', database: 'library', name: 'books', columns, rows: [] },
    ]);
  });

  test.for([
    [{ tables: [{ name: 'b', columns: ['cost DECIMAL(8,2) NOT NULL DEFAULT 1'] }] }],
    [{ tables: { b: { columns: { cost: 'decimal(8, 2) default 1 not null' } } } }],
    [{ b: [`cost: numeric(8,2) not null default '1'`] }],
    [
      [
        {
          name: 'b',
          columns: [{ name: 'cost', type: 'decimal', precision: 8, scale: 2, nullable: false, default: 1 }],
        },
      ],
    ],
  ])('reads the types in %j', async ([schema]) => {
    expect(await read({ 's.json': schema })).toMatchObject({
      name: 'b',
      columns: [{ name: 'cost', type: 'decimal', size: 8, scale: 2, notNull: true, default: '1' }],
      notes: [],
    });
  });

  test.for([
    ['people.json', '[{"zip":"007","tags":["a"]},{"zip":"1","n":2}]'],
    ['people.jsonl', '{"zip":"007","tags":["a"]}\n{"zip":"1","n":2}\n'],
    ['people.json', '{"data":[{"zip":"007","tags":["a"]},{"zip":"1","n":2}]}'],
    ['db.yaml', 'people:\n  - {zip: 007, tags: [a]}\n  - {zip: "1", n: 2}\n'],
  ])('reads rows from %s', async ([name, text]) => {
    expect(await read({ [name]: text })).toMatchObject({
      name: 'people',
      columns: [{ type: 'text' }, { type: 'json' }, { type: 'integer' }],
      rows: [
        ['007', '["a"]', null],
        ['1', null, '2'],
      ],
    });
  });

  test("a folder's schema comes first, and its CSV files fill it", async () => {
    const { seed, notes } = await read(
      {
        'd/books.csv': 'Code;cost\n1,234;3\n',
        'd/schema.yaml': 'database: shop\ntables:\n  books: [id, code text, cost]',
        'd/notes.md': '',
      },
      { data: 'd' },
    );
    expect(seed[0].columns.map(({ type }) => type)).toEqual(['integer', 'text', 'double']);
    expect(seed[1]).toMatchObject({
      database: 'shop',
      columns: [{ name: 'code' }, { name: 'cost' }],
      rows: [['1,234', '3']],
    });
    expect(notes).toEqual(['d: not read: notes.md.']);
  });

  test.for([
    [{}, 'absent.csv', 'Cannot read absent.csv: no such file'],
    [{ 'a.csv': ' \n' }, 'a.csv', 'a.csv is empty'],
    [{ 'a.sql': 'PGDMP\x01' }, 'a.sql', 'pg_dump -Fp'],
    [{ 'a.csv': 'a,A\n1,2' }, 'a.csv', 'two columns named A'],
    [{ 'a.yaml': 'a: [\nb' }, 'a.yaml', 'a.yaml:2:'],
    [{}, { t: { columns: { a: 'varchr' } } }, 'column a: "varchr" is not a type'],
    [{}, { t: { columns: ['a'], rows: [[1, 2]] } }, 'row 1: it has 2 values for 1 columns'],
    [{}, { t: { columns: ['a'], rows: [{ b: 1 }] } }, 'there is no column b'],
    [{}, { tables: [{ columns: ['a'] }] }, 'a table has no name'],
    [{}, 7, 'must be a path'],
  ])('refuses %j %j', async ([files, data, message]) => {
    await expect(read(files, { data })).rejects.toThrow(message);
  });
});

describe('keys', () => {
  const keys = async (files) =>
    (await read(files, { holds: 'keys' })).seed.map(({ key, type, value, ttlSecs }) => [key, type, value, ttlSecs]);

  test('a map gives strings, lists and hashes, or the type that it names', async () => {
    const map = {
      a: 1,
      b: ['x', 2],
      c: { f: { g: 1 } },
      d: { type: 'zset', value: { m: 2 }, ttl: 5 },
      e: { type: 'cat', value: 1 },
    };
    expect(await keys({ 'k.json': map })).toEqual([
      ['a', 'string', '1', undefined],
      ['b', 'list', ['x', '2'], undefined],
      ['c', 'hash', [['f', '{"g":1}']], undefined],
      ['d', 'zset', [['m', 2]], 5],
      [
        'e',
        'hash',
        [
          ['type', 'cat'],
          ['value', '1'],
        ],
        undefined,
      ],
    ]);
  });

  test('rows are keys and values, or else hashes', async () => {
    expect(await keys({ 'k.csv': 'Key,Value,TTL\na,007,9\nb,,' })).toEqual([
      ['a', 'string', '007', 9],
      ['b', 'string', '', undefined],
    ]);
    expect(await keys({ 'users.csv': 'id,name\n7,Ada' })).toEqual([
      [
        'users:7',
        'hash',
        [
          ['id', '7'],
          ['name', 'Ada'],
        ],
        undefined,
      ],
    ]);
    await expect(keys({ 'k.csv': 'key,value\na,1\na,2' })).rejects.toThrow('"a" appears twice');
    await expect(keys({ 'k.sql': 'SELECT 1' })).rejects.toThrow('is SQL');
  });
});

test('raw bytes between quotes become a hex literal, and the text around them stays', () => {
  const sql = Buffer.concat([
    Buffer.from("/* it's */ INSERT t VALUES ('é''', _binary '\\0\\'"),
    Buffer.of(0xff),
    Buffer.from("') -- '"),
  ]);
  expect(decodeSql(sql)).toBe("/* it's */ INSERT t VALUES ('é''',  x'0027ff') -- '");
});

test("a script's tables are outlined", () => {
  const script = `CREATE TABLE public.a (id serial, -- the key\n cost numeric(8,2), kind ENUM('x,y','z'), UNIQUE (cost));
    CREATE TABLE IF NOT EXISTS \`b\` (\`full name\` varchar(9) UNIQUE);\nINSERT INTO \`b\` VALUES ('q');\nCOPY public.a (id) FROM stdin;\n\\.\n`;
  expect(tablesInScript(script)).toMatchObject([
    { name: 'a', hasRows: false, columns: [{ counts: true }, { type: 'decimal' }, { choices: ['x,y', 'z'] }] },
    { name: 'b', hasRows: true, columns: [{ name: 'full name', size: 9, unique: true }] },
  ]);
});
