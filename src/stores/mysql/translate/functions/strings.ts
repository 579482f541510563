import { RE2JS } from 're2js';
import { fail } from '../../errors.ts';
import { fold, toBytes, toInteger, toText } from '../../values/convert.ts';
import { BLOB, INT, type Present, TEXT, TRUTH, type Type, type Value } from '../../values/types.ts';
import { truthOf } from '../comparison.ts';
import type { Term } from '../context.ts';
import { checkLength } from '../terms.ts';
import { type Definition, type Definitions, MANY, plain, typeAt } from './definition.ts';

/** A call's arguments. Where any is binary, every text has one character for each byte. */
interface Given {
  values: Value[];
  text(at: number): string;
  count(at: number, otherwise?: number): number;
  /** The text as it compares, with its length unchanged. */
  folded(at: number): string;
  exact: boolean;
}

function textual(
  least: number,
  most: number,
  run: (given: Given) => Value,
  options: { type?: Type; takesNull?: boolean } = {},
): Definition {
  return [
    least,
    most,
    (args: Term[]) => {
      const isBytes = args.some(({ type }) => type.kind === 'blob');
      const exact = isBytes || args.some(({ type }) => type.exact);
      return {
        type: options.type ?? (isBytes ? BLOB : { kind: 'text', exact }),
        run: (...values) => {
          if (!options.takesNull && values.includes(null)) return null;
          const read = <T>(at: number, reader: (value: Present, type: Type) => T): T =>
            reader(values[at] as Present, typeAt(args, at));
          const text = (at: number): string => (isBytes ? read(at, toBytes).toString('latin1') : read(at, toText));
          const count = (at: number, otherwise = 0): number =>
            at < values.length ? Number(read(at, toInteger)) : otherwise;
          const foldOne = (char: string): string => (fold(char).length === char.length ? fold(char) : char);
          const folded = (at: number): string => (exact ? text(at) : text(at).replace(/[A-Z]|[^\0-\x7f]/gu, foldOne));
          const result = run({ values, text, count, folded, exact });
          if (typeof result !== 'string') return result;
          checkLength(result.length);
          return isBytes && !options.type ? Buffer.from(result, 'latin1') : result;
        },
      };
    },
  ];
}

const hasPairs = (text: string): boolean => /[\ud800-\udfff]/.test(text);
const lengthOf = (text: string): number => (hasPairs(text) ? [...text].length : text.length);
const slice = (text: string, start: number, end?: number): string =>
  hasPairs(text) ? [...text].slice(start, end).join('') : text.slice(start, end);

function repeat(text: string, times: number): string {
  checkLength(text.length * times);
  return text.repeat(text ? Math.max(0, times) : 0);
}

function padding(side: 'left' | 'right'): Definition {
  return textual(3, 3, ({ text, count }) => {
    const [value, size, filler] = [text(0), count(1), text(2)];
    const missing = size - lengthOf(value);
    if (size < 0 || (missing > 0 && !filler)) return null;
    if (missing <= 0) return slice(value, 0, size);
    const fill = slice(repeat(filler, Math.ceil(missing / lengthOf(filler))), 0, missing);
    return side === 'left' ? fill + value : value + fill;
  });
}

function trim(text: string, cut: string, side: string): string {
  let [start, end] = [0, text.length];
  while (cut && side !== 'TRAILING' && text.startsWith(cut, start)) start += cut.length;
  while (cut && side !== 'LEADING' && end - cut.length >= start && text.endsWith(cut, end)) end -= cut.length;
  return text.slice(start, end);
}

function locate(text: string, sought: string, position: number): bigint {
  if (position < 1 || position > lengthOf(text) + 1) return 0n;
  const at = text.indexOf(sought, slice(text, 0, position - 1).length);
  return BigInt(at < 0 ? 0 : lengthOf(text.slice(0, at)) + 1);
}

let lastPattern: { source: string; flags: number; compiled: RE2JS } | undefined;

/** RE2 takes linear time, so it has no back-references or look-around. */
function compile(source: string, options: string): RE2JS {
  const flags =
    (options.lastIndexOf('i') > options.lastIndexOf('c') ? RE2JS.CASE_INSENSITIVE : 0) |
    (options.includes('m') ? RE2JS.MULTILINE : 0) |
    (options.includes('n') ? RE2JS.DOTALL : 0);
  try {
    if (lastPattern?.source !== source || lastPattern.flags !== flags)
      lastPattern = { source, flags, compiled: RE2JS.compile(source, flags) };
    return lastPattern.compiled;
  } catch (error) {
    return fail(3685, `Illegal argument to a regular expression: ${(error as Error).message}`);
  }
}

const matcherOf = ({ text, exact }: Given, options = ''): ReturnType<RE2JS['matcher']> =>
  compile(text(1), (exact ? 'c' : 'i') + options).matcher(text(0));
const mapCase = (change: (char: string) => string): Definition => [
  1,
  1,
  (args, context) =>
    textual(1, 1, ({ text }) => {
      if (typeAt(args, 0).kind === 'blob') return text(0);
      const changed = change(text(0));
      return changed.length === text(0).length
        ? changed
        : text(0).replace(/./gsu, (char) => (change(char).length === char.length ? change(char) : char));
    })[2](args, context),
];

export const STRINGS: Definitions = {
  CONCAT: textual(1, MANY, ({ values, text }) =>
    values.reduce<string>((joined, _, at) => {
      checkLength(joined.length);
      return joined + text(at);
    }, ''),
  ),
  CONCAT_WS: textual(
    2,
    MANY,
    ({ values, text }) => {
      return values[0] === null
        ? null
        : values.flatMap((value, at) => (at > 0 && value !== null ? [text(at)] : [])).join(text(0));
    },
    { takesNull: true },
  ),
  'LOWER, LCASE': mapCase((text) => text.toLowerCase()),
  'UPPER, UCASE': mapCase((text) => text.toUpperCase()),
  'LENGTH, OCTET_LENGTH': plain(['bytes'], INT, (bytes) => BigInt(bytes.length)),
  BIT_LENGTH: plain(['bytes'], INT, (bytes) => BigInt(bytes.length * 8)),
  'CHAR_LENGTH, CHARACTER_LENGTH': textual(1, 1, ({ text }) => BigInt(lengthOf(text(0))), { type: INT }),
  'SUBSTRING, SUBSTR, MID': textual(2, 3, ({ text, count }) => {
    const start = count(1) < 0 ? lengthOf(text(0)) + count(1) : count(1) - 1;
    return start < 0 ? '' : slice(text(0), start, start + Math.max(0, count(2, Number.POSITIVE_INFINITY)));
  }),
  LEFT: textual(2, 2, ({ text, count }) => slice(text(0), 0, Math.max(0, count(1)))),
  RIGHT: textual(2, 2, ({ text, count }) => (count(1) > 0 ? slice(text(0), -count(1)) : '')),
  SUBSTRING_INDEX: textual(3, 3, ({ text, count }) => {
    const parts = text(1) ? text(0).split(text(1)) : [];
    return (count(2) < 0 ? parts.slice(count(2)) : parts.slice(0, count(2))).join(text(1));
  }),
  INSERT: textual(4, 4, ({ text, count }) => {
    if (count(1) < 1 || count(1) > lengthOf(text(0))) return text(0);
    return slice(text(0), 0, count(1) - 1) + text(3) + (count(2) < 0 ? '' : slice(text(0), count(1) - 1 + count(2)));
  }),
  REPLACE: textual(3, 3, ({ text }) => {
    const parts = text(1) ? text(0).split(text(1)) : [text(0)];
    checkLength((parts.length - 1) * text(2).length);
    return parts.join(text(2));
  }),
  REVERSE: textual(1, 1, ({ text }) => [...text(0)].reverse().join('')),
  REPEAT: textual(2, 2, ({ text, count }) => repeat(text(0), count(1))),
  SPACE: plain(['count'], TEXT, (count) => repeat(' ', count)),
  LPAD: padding('left'),
  RPAD: padding('right'),
  TRIM: textual(3, 3, ({ text }) => trim(text(0), text(1), text(2))),
  LTRIM: textual(1, 1, ({ text }) => trim(text(0), ' ', 'LEADING')),
  RTRIM: textual(1, 1, ({ text }) => trim(text(0), ' ', 'TRAILING')),
  LOCATE: textual(2, 3, ({ folded, count }) => locate(folded(1), folded(0), count(2, 1)), { type: INT }),
  INSTR: textual(2, 2, ({ folded }) => locate(folded(0), folded(1), 1), { type: INT }),
  FIND_IN_SET: textual(2, 2, ({ folded }) => BigInt(folded(1) ? folded(1).split(',').indexOf(folded(0)) + 1 : 0), {
    type: INT,
  }),
  ELT: textual(
    2,
    MANY,
    ({ values, text, count }) =>
      values[0] !== null && count(0) > 0 && (values[count(0)] ?? null) !== null ? text(count(0)) : null,
    { takesNull: true },
  ),
  QUOTE: textual(
    1,
    1,
    ({ values, text }) => {
      return values[0] === null
        ? 'NULL'
        : `'${text(0).replace(/['\\]/g, '\\$&').replaceAll('\0', '\\0').replaceAll('\x1a', '\\Z')}'`;
    },
    { takesNull: true },
  ),
  REGEXP_LIKE: textual(
    2,
    3,
    (given) => truthOf(matcherOf(given, given.values.length > 2 ? given.text(2) : '').find()),
    { type: TRUTH },
  ),
  REGEXP_REPLACE: textual(3, 3, (given) => matcherOf(given).replaceAll(given.text(2))),
  REGEXP_SUBSTR: textual(2, 2, (given) => {
    const matcher = matcherOf(given);
    return matcher.find() ? matcher.group() : null;
  }),
};
