import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { jsonField } from '../../src/kit/json-field.ts';
import { toGbnf } from '../../src/model/embedded/gbnf.ts';
import { toJsonSchema } from '../../src/model/json-schema.ts';
import { fromModelForm, shapeOf, signature, tagged, toModelForm, unionShape } from '../../src/model/shape.ts';

const reply = shapeOf(
  z.object({
    status: z.int().default(200).meta({ model: 'required' }),
    headers: z.record(z.string(), z.string()).optional(),
    tags: z
      .array(z.enum(['a', 'b']))
      .min(1)
      .max(2)
      .optional(),
    raw: z.boolean().optional().meta({ model: 'hidden' }),
  }),
);
const action = unionShape([tagged('reply', reply), tagged('close', shapeOf(z.object({})))]);
const fits = (dialect, value) => new Ajv().validate(JSON.parse(JSON.stringify(toJsonSchema(action, dialect))), value);

test('a signature shows options and maps, and no hidden field', () => {
  expect(signature(action)).toBe(
    '{"type":"reply","status":integer,"headers"?:[{"name":string,"value":string}],"tags"?:["a"|"b"]} or {"type":"close"}',
  );
});

test.each([
  [{ type: 'close' }, true, true],
  [{ type: 'reply', status: 200 }, true, false],
  [{ type: 'reply', status: 200, headers: null, tags: null }, false, true],
  [{ type: 'reply', status: 200, headers: [{ name: 'a', value: 'b' }], tags: ['a'] }, true, true],
  [{ type: 'reply', status: 200, headers: [], tags: [] }, false, true],
  [{ type: 'reply', status: 200, headers: [], tags: ['a', 'a', 'a'] }, false, true],
  [{ type: 'reply', headers: [], tags: ['a'] }, false, false],
  [{ type: 'close', raw: true }, false, false],
])('%j fits the grammar dialect: %s, and the strict one: %s', (value, grammar, strict) => {
  expect([fits('grammar', value), fits('strict', value)]).toEqual([grammar, strict]);
});

test('a list is bounded, and never below its least length', () => {
  expect([z.array(z.int()), z.array(z.int()).min(40)].map((list) => shapeOf(list).max)).toEqual([32, 40]);
});

test('a map travels as pairs, and a null option is no value', () => {
  const ours = { type: 'reply', status: 200, headers: { a: 'b' } };
  const theirs = { type: 'reply', status: 200, headers: [{ name: 'a', value: 'b' }] };
  expect(toModelForm(ours, action)).toEqual(theirs);
  expect(fromModelForm({ ...theirs, tags: null }, action)).toStrictEqual(ours);
  expect(fromModelForm(ours, action)).toEqual(ours);
});

test("a map's values are converted too", () => {
  const shape = shapeOf(z.record(z.string(), z.object({ note: z.string().optional() })));
  expect(fromModelForm([{ name: 'a', value: { note: null } }], shape)).toStrictEqual({ a: {} });
});

test('a pair named __proto__ is only data', () => {
  const map = fromModelForm([{ name: '__proto__', value: { x: 1 } }], shapeOf(z.record(z.string(), z.string())));
  expect([Object.keys(map), map.x]).toEqual([['__proto__'], undefined]);
});

test('a grammar holds a status to its range and a text to its choices, and the strict dialect neither', () => {
  const shape = {
    kind: 'object',
    fields: [
      { name: 'n', shape: shapeOf(z.int().min(195).max(213)) },
      { name: 't', shape: { kind: 'string', among: ['a'] } },
    ],
  };
  const takes = (dialect) =>
    [
      { n: 200, t: 'a' },
      { n: 101, t: 'a' },
      { n: 200, t: 'b' },
    ].map((value) => new Ajv().validate(toJsonSchema(shape, dialect), value));
  expect([takes('grammar'), takes('strict')]).toEqual([
    [true, false, false],
    [true, true, true],
  ]);
  expect(toGbnf(shape)).toContain('::= "19" [5-9] | "20" [0-9] | "21" [0-3]\n');
  expect(signature(shape)).toBe('{"n":integer,"t":string}');
});

test.for([
  [7, '7'],
  [{ a: [1] }, '{"a":[1]}'],
  ['{"a":1}', '{"a":1}'],
  ['text', 'text'],
])('any value, such as %j, reaches a schema as text', ([written, text]) => {
  const shape = shapeOf(z.object(jsonField('result', '')));
  expect(fromModelForm({ result_json: written }, shape)).toEqual({ result_json: text });
});
