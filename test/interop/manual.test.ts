import { expect, test } from 'vitest';
import { blocksOf, PAGES, read } from '../manual/pages.ts';
import { commandsOf, patternOf, Reader } from './manual-reader.ts';

/** Pages that quote parts of programs, with the language of each block. Their shell commands have their flags parsed. */
const QUOTING = {
  // test/protocols/classic/small-services.test.ts compares these with the source.
  'docs/adding-a-protocol.md': ['ts', 'ts', 'sh'],
  // test/plugins/command.test.ts runs the plugin. The library's three lines are no whole program, and are not run.
  'docs/plugins.md': ['js', 'sh', 'ts'],
};

const PETS = `
openapi: 3.0.3
info: { title: Pets, version: "1" }
paths:
  /pets:
    post:
      operationId: createPet
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Pet" } } } }
      responses:
        201: &pet
          description: A pet
          content: { application/json: { schema: { $ref: "#/components/schemas/Pet" } } }
  /pets/{petId}:
    get:
      operationId: getPet
      parameters: [{ name: petId, in: path, required: true, schema: { type: integer } }]
      responses: { 200: *pet }
components:
  schemas:
    Pet: { type: object, properties: { id: { type: integer }, name: { type: string } } }
`;

/** The reader's own files, which reference pages name without showing them. A guide starts with none. */
const FILES = {
  'schema.json': JSON.stringify({ database: 'library', tables: [{ name: 'books', columns: ['id', 'title', 'cost'] }] }),
  'dump.sql': 'create table notes (id int);',
  'csv-folder/cats.csv': 'name\nTom\n',
  'staff.csv': 'name\nAda\n',
  'users.csv': 'username,password\nada,engine\n',
  'people.ldif': read('test/interop/directory.ldif'),
  'example.zone': read('test/interop/example.zone'),
  hosts: '10.0.0.5 app.test\n',
  'topics.yaml': 'greetings: [hello]\n',
  'manifests/cluster.yaml': read('test/interop/cluster.yaml'),
  'admin.conf': JSON.stringify({
    'current-context': 'lab',
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'ada' } }],
    clusters: [{ name: 'lab', cluster: { server: 'http://127.0.0.1:8080' } }],
    users: [{ name: 'ada', user: {} }],
  }),
  'petstore.yaml': PETS,
  'shop.yaml': PETS,
  'pub/a.txt': 'first text',
  'docs/a.txt': 'first text',
  'site/index.html': '<title>Home</title>\n',
  'site/about.html': '<title>About</title>\n',
  'fixtures/inbox.mbox': 'From a@example.test Thu Jan  1 00:00:00 2026\nSubject: Hello\n\nText\n',
  'disk.img': Buffer.alloc(1024 * 1024),
};

// The conformance suites run the examples from which the protocols' pages are made.
const pages = PAGES.filter((page) => !page.startsWith('docs/protocols/') && blocksOf(page).length > 0);

test.for(pages)('the examples of %s work', async (page) => {
  const reader = await Reader.at(page.startsWith('docs/guides/') ? {} : FILES);
  let blocks = blocksOf(page);
  if (QUOTING[page]) {
    expect(blocks.map(({ language }) => language)).toEqual(QUOTING[page]);
    blocks = blocks.filter(({ language }) => language === 'sh').map((one) => ({ ...one, marks: { needs: 'more' } }));
  }
  for (const block of blocks) await reader.follow(block);
});

test('a block is split into commands as a shell would split it', () => {
  expect(commandsOf(`a 'x # y\nz' \\\n  b   # needs a model\n# A remark\nc "it's" # plain\n`)).toEqual([
    { line: `a 'x # y\nz' \\\n  b`, isExcused: true },
    { line: `c "it's"`, isExcused: false },
  ]);
});

test('shown output must be there as whole lines, in order', () => {
  const fits = (printed) => patternOf('a.\nb…d\n').test(printed);
  expect(['a.\nx\nbcd\n', 'bcd\na.\n', 'ax\nbcd\n', 'a.\nbcde\n'].map(fits)).toEqual([true, false, false, false]);
});

test.for([
  ['an unmarked block', { language: 'python', marks: {}, code: 'print(1)\n' }, /nothing runs this block/],
  ['a failing command', { language: 'sh', marks: {}, code: 'true\nfalse\n' }, /false/],
  ['a wrong flag that is not run', { language: 'sh', marks: { needs: 'model' }, code: 'netget --lod a\n' }, /--lod/],
])('%s fails a page', async ([, block, message]) => {
  await expect((await Reader.at({})).follow(block)).rejects.toThrow(message);
});
