import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { loadDocument, parseDocument, saveDocument } from '../../src/engine/document.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { PROTOCOLS } from '../../src/protocols/registry.ts';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';

const load = (name, content) => loadDocument(join(scratch({ [name]: content }), name));
const JSON_START = '{"actions": [\n{"type": "open_server", "protocol": "tcp", "port": 0},\n';
const YAML_START = 'actions:\n- {type: open_server, protocol: tcp, port: 0}\n- type: open_server\n';

test.each([
  ['a.json', '{"type": "open_server",\n"protocol": "htp"}]}', /^a\.json:4: actions\[1\]\.protocol: .*http/],
  [
    'a.json',
    '{"type": "open_server", "protocol": "tcp",\n"prot": 1}]}',
    /^a\.json:4: actions\[1\]\.prot: unknown field.*port/,
  ],
  [
    'a.json',
    '{"type": "open_server", "protocol": "tcp", "startup_params": {\n"zzz": 1}}]}',
    /^a\.json:4: .*startup_params\.zzz: unknown/,
  ],
  ['a.json', '{"type": "open_server"}]}', /^a\.json:3: actions\[1\]\.protocol: is required/],
  ['a.json', '{"type": "a"\n"b": 1}]}', /^a\.json:4: a comma is missing/],
  ['a.json', '{"type": "a",\n"type": "b"}]}', /^a\.json:4: "type" is given twice/],
  ['a.json', '{"id": 12345678901234567890}]}', /^a\.json:3: this number cannot be kept exactly/],
  ['a.json', '],\n"version": 2, "novelty": 1}', /^a\.json:4: version: is 2.*Upgrade/],
  ['a.json', '],\n"version": "one"}', /^a\.json:4: version: is "one".*Leave it out/],
  ['a.json', '['.repeat(50_000), /^a\.json:1: it nests too deeply/],
  ['a.yaml', '  protocol: tcp\n  port: 70000', /^a\.yaml:5: actions\[1\]\.port: must be at most 65535/],
  ['a.yaml', '  protocol: tcp\n  protocol: udp', /^a\.yaml:5: .*unique/],
  ['a.yaml', '  protocol: tcp\n  port: .inf', /^a\.yaml:5: this number/],
  ['a.yaml', '  protocol: tcp\n  instruction: 1.10', /^a\.yaml:5: .*Put it in quotes/],
  ['a.yaml', '  protocol: tcp\n\tport: 1', /^a\.yaml:\d: .*[Tt]ab/],
  ['a.yaml', '  x: {a: "b", body: {{event.path}}}', /^a\.yaml:4: a template must be in quotes/],
  ['a.yaml', '  x: *.example', /^a\.yaml:4: \*\.example names no anchor.*quotes/],
  ['a.yaml', '  x: &a [*a]', /^a\.yaml:4: \*a contains itself/],
  [
    'a.yaml',
    '  protocol: tcp\n  event_handlers:\n  - event_pattern: "*"\n    handler:\n      type: static\n      actions:\n      - type: send_tcp_data\n        dta: x',
    /^a\.yaml:11: actions\[1\]\.event_handlers\[0\]\.handler\.actions\[0\]\.dta: /,
  ],
])('a fault names its place and starts nothing: %s, case %#', async (name, rest, message) => {
  const { engine } = testEngine();
  const text = (name.endsWith('json') ? JSON_START : YAML_START) + rest;
  await expect(parseDocument(text, name).then((document) => engine.apply(document))).rejects.toThrow(message);
  expect(engine.servers).toEqual([]);
});

describe.each([
  ['a.json', '// note\n{"actions": [ /* note */\n{"type": "show_message", "message": "é\\n",},\n],}\n'],
  ['a.yml', '# note\n---\nactions:\n  - type: show_message\n    message: |\n      é\n'],
  ['a.netget', '[{"type": "show_message", "message": "é\\n"}]'],
  ['a.netget', 'x-base: &base {type: show_message}\nactions:\n  - <<: *base\n    message: "é\\n"\n'],
])('%s, case %#', (name, text) => {
  test.each(
    Object.entries({
      'as it is': text,
      'with a BOM': `\ufeff${text}`,
      'with CRLF': text.replaceAll('\n', '\r\n'),
      'with CR': text.replaceAll('\n', '\r'),
      'in UTF-16LE': Buffer.from(`\ufeff${text}`, 'utf16le'),
      'in UTF-16BE': Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    }),
  )('is read %s', async (_, content) => {
    expect((await load(name, content)).actions).toEqual([{ type: 'show_message', message: 'é\n' }]);
  });
});

test.each(['a.json', 'a.yaml'])('a Markdown fence around %s is named', (name) =>
  expect(parseDocument('\n```\n[]\n```', name)).rejects.toThrow(`${name}:2: remove the`),
);

test('YAML keeps the spelling of numbers in rules and names', async () => {
  const { actions } = await load(
    'a.yaml',
    '- {event_pattern: e, match: {a: 007, b: {$in: [1.10, 5]}}}\n- {007: x, match: {score: 1.10, atoms: 6e23}}',
  );
  expect(actions).toEqual([
    { event_pattern: 'e', match: { a: '007', b: { $in: ['1.10', 5] } } },
    { '007': 'x', match: { score: 1.1, atoms: 6e23 } },
  ]);
});

test.each(['a.json', 'a.yaml', 'a.netget'])('%s loads as it was saved', async (name) => {
  const texts = [
    '007',
    'null',
    'no',
    '*',
    '{{event.x}}',
    ' a\r\n\tb \n\n',
    'a\rb',
    '# é\0',
    '',
    'body: {{event.x}}\nb',
  ];
  const actions = [{ type: 'x', texts, match: { n: 1.5, none: null }, body: { '<<': { a: 1 } } }];
  const path = join(scratch(), name);
  await saveDocument(path, actions);
  expect((await loadDocument(path)).actions).toEqual(actions);
});

describe('the JSON Schema', () => {
  const schema = JSON.parse(readFileSync(new URL('../../docs/document.schema.json', import.meta.url), 'utf8'));
  const validate = new Ajv({ strict: false }).compile(schema);

  test.each(PROTOCOLS)('accepts the examples of $name', async ({ name, about }) => {
    for (const example of (await about()).default.examples) {
      validate({ version: 1, actions: exampleActions(name, example, 4000) });
      expect(validate.errors).toBeNull();
    }
  });

  test.each([
    { type: 'open_sever' },
    { protocol: 'htp' },
    { protocol: undefined },
    { port: 70_000 },
    { prot: 80 },
    { startup_params: { zzz: 1 } },
    { event_handlers: [{ event_pattern: '*' }] },
    { event_handlers: [{ event_pattern: '*', handler: { type: 'statik' } }] },
    { event_handlers: [{ event_pattern: '*', handler: { type: 'script' } }] },
    { event_handlers: [rule('http_requst', undefined)] },
    { type: 'open_client' },
  ])('rejects %j', (mistake) => {
    const withFields = (fields) => validate({ actions: [{ type: 'open_server', protocol: 'http', ...fields }] });
    expect([withFields({}), withFields(mistake)]).toEqual([true, false]);
  });
});
