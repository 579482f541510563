// Ajv, with patterns, formats and keywords whose time follows the size of the value.
import type { SchemaValidateFunction } from 'ajv';
import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { RE2JS } from 're2js';
import { isFields, valueAt } from '../base/json.ts';

/** The format checks are backtracking expressions, so longer text fails them unread. */
const MAX_FORMATTED_LENGTH = 2048;
const FORMATS = 'date time date-time duration email hostname ipv4 ipv6 uri uri-reference uuid'.split(' ');
/** A reference that is compiled when a value reaches it. Ajv follows its own at once, through all of a large spec. */
export const LATER = 'later';

export function linearPattern(source: string): { test(text: string): boolean; toString(): string } {
  const compiled = RE2JS.compile(RE2JS.translateRegExp(source));
  return { test: (text) => compiled.test(text), toString: () => source };
}

function sortedKeys(_key: string, value: unknown): unknown {
  return isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

type Decimal = { digits: bigint; power: number };

/** In decimal, as both were written: in binary 0.3 is no multiple of 0.1. */
function isMultiple(step: number, value: number): boolean {
  if (!Number.isFinite(value)) return false;
  const [unit, whole] = [step, value].map((number) => {
    const [mantissa = '', exponent] = Math.abs(number).toExponential().split('e');
    const digits = mantissa.replace('.', '');
    return { digits: BigInt(digits), power: Number(exponent) - digits.length };
  }) as [Decimal, Decimal];
  const scaled = ({ digits, power }: Decimal): bigint =>
    digits * 10n ** BigInt(power - Math.min(unit.power, whole.power));
  return scaled(whole) % scaled(unit) === 0n;
}

export function newAjv(): Ajv2020 {
  const ajv = new Ajv2020({
    strict: false,
    logger: false,
    ownProperties: true,
    inlineRefs: false,
    validateSchema: false,
    code: { regExp: Object.assign(linearPattern, { code: 'linearPattern' }) },
  });
  for (const name of FORMATS) {
    const format = valueAt(fullFormats, [name]);
    const test = (valueAt(format, ['validate']) ?? format) as RegExp | ((text: string) => boolean);
    ajv.addFormat(
      name,
      (text) => text.length <= MAX_FORMATTED_LENGTH && (test instanceof RegExp ? test.test(text) : test(text)),
    );
  }
  ajv.addFormat('byte', (text) => text.length % 4 === 0 && !/[^A-Za-z\d+/]/.test(text.replace(/==?$/, '')));
  ajv.addFormat('int32', { type: 'number', validate: (value) => value === (value | 0) });
  ajv.addFormat('int64', { type: 'number', validate: (value) => Math.abs(value) <= 2 ** 63 });
  const later: SchemaValidateFunction = (id: string, value, _schema, place) => {
    const validate = ajv.getSchema(id) as ValidateFunction;
    if (validate(value)) return true;
    const [first] = validate.errors ?? [];
    later.errors = [{ ...first, instancePath: `${place?.instancePath}${first?.instancePath}` }];
    return false;
  };
  ajv.addKeyword({ keyword: LATER, validate: later });
  ajv.removeKeyword('multipleOf').addKeyword({
    keyword: 'multipleOf',
    type: 'number',
    errors: false,
    error: { message: ({ schema }) => `must be a multiple of ${schema}` },
    validate: isMultiple,
  });
  // Ajv's own compares each item with every other.
  return ajv.removeKeyword('uniqueItems').addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    errors: false,
    error: { message: 'must not hold an item twice' },
    validate: (isOn: boolean, items: unknown[]) =>
      !isOn || new Set(items.map((item) => JSON.stringify(item, sortedKeys))).size === items.length,
  }) as Ajv2020;
}
