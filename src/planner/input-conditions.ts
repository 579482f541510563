// A condition on a header, a parameter or a field of the body. The model gives a name and a value, and code reads from the
// sentence where that name lives and how it is compared.
import type { WrittenHandler, WrittenRule } from '../answer/written-rules.ts';
import { type Fields, own } from '../base/json.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import type { ShapeField } from '../model/shape.ts';
import { phrasesIn } from './choices.ts';
import { holdersOf } from './formula.ts';
import { outsideQuotes } from './mentions.ts';

export const INPUT_LINE =
  'To test a header, a parameter or a field of the request, add its name as "input" and its value as "is". * is any value.';
const CHOOSES = /\b(?:if|when(?:ever)?|unless|only|without|requires?|needs?|missing|otherwise|else|other)\b/i;
const NAMES_AN_INPUT = /\b(?:headers?|cookie|token|key|query|param\w*|arguments?|field|body|json|agent)\b|\?\w+=/i;
const COMPARISONS: [lead: RegExp, (value: string) => unknown][] = [
  [/(?:\bat least|>=)\s*$/i, (value) => ({ $not: { $lt: Number(value) }, $glob: '*' })],
  [/(?:\bat most|\bup to|<=)\s*$/i, (value) => ({ $not: { $gt: Number(value) }, $glob: '*' })],
  [
    /(?:\b(?:over|above|exceeds?|(?:more|greater|bigger|larger|higher) than)|>)\s*$/i,
    (value) => ({ $gt: Number(value) }),
  ],
  [/(?:\b(?:under|below|(?:less|fewer|smaller|lower) than)|<)\s*$/i, (value) => ({ $lt: Number(value) })],
];

/** Whether `sentence` may tell requests apart by what they carry. */
export function mayTestInputs(sentence: string, spec: EventSpec): boolean {
  const plain = outsideQuotes(sentence);
  if (holdersOf(spec).length === 0) return false;
  if (!own(spec.fields, 'query')) return CHOOSES.test(plain) && !/\bother (?:methods?|tools?|calls?)\b/i.test(plain);
  const isConditional = CHOOSES.test(
    plain.replace(
      /\b(?:other (?:paths?|routes?|urls?|pages?)|(?:any|every)thing else|when (?:it|you|I|some\w+|called|\w+ed))\b/gi,
      '',
    ),
  );
  return (
    (isConditional && (NAMES_AN_INPUT.test(plain) || /\bif\b/i.test(plain))) ||
    Number(plain.match(/\?\w+=/g)?.length) > 1
  );
}

export function inputFields(request: string): ShapeField[] {
  const spaced = request.replace(/[?&=]|:(?=["\d])|[{}]/g, ' ');
  const isOwnWord = (phrase: string): boolean =>
    !/\b(?:header|parameter|param|field|query|json|body|value)\b/i.test(phrase) || request.includes(`${phrase}=`);
  const names = phrasesIn(spaced, 1).filter((word) => /^[a-z][\w-]*$/i.test(word) && isOwnWord(word));
  return [
    { name: 'input', shape: { kind: 'string', among: [...names, 'Authorization', 'User-Agent'] }, optional: true },
    { name: 'is', shape: { kind: 'string', among: [...phrasesIn(spaced, 2).filter(isOwnWord), '*'] }, optional: true },
  ];
}

function testOf(value: string, sentence: string): unknown {
  if (value === '*' || !value) return { $glob: '*' };
  const at = sentence.search(new RegExp(String.raw`(?<![\w-])${value.replace(/[^\w\s]/g, '\\$&')}(?![\w-])`));
  const lead = sentence.slice(0, Math.max(at, 0)).replace(/["'`“$]$/, '');
  const compare = Number.isFinite(Number(value)) && COMPARISONS.find(([pattern]) => pattern.test(lead))?.[1];
  if (compare) return compare(value);
  if (/\b(?:contain|mention|includ)\w*\s+(?:the word\s+)?$/i.test(lead)) return { $contains: value };
  if (/\b(?:start|begin)\w* with\s+$/i.test(lead)) return { $glob: `${value}*` };
  return /(?:\bis not|n't|\bother than|!=)\s*$/i.test(lead) ? { $not: value } : value;
}

/** The conditions that may stand for an input. Where a caller can pass it in several ways, there is one for each. */
function conditionsOf(name: string, value: string, spec: EventSpec, sentence: string, isFailure: boolean): Fields[] {
  const plain = outsideQuotes(sentence);
  const isAbsence = value === '*' && isFailure && /\b(?:without|missing|absent|lacks?|no)\b/i.test(plain);
  if (value === '*' && isFailure && !isAbsence) return [{}];
  const test = isAbsence ? null : testOf(value, sentence);
  if (own(spec.fields, 'headers') && own(spec.fields, 'query')) {
    if (/\bcookie\b/i.test(plain)) return [{ 'headers.cookie': { $contains: value === '*' ? `${name}=` : value } }];
    if (
      /^(?:authorization|bearer|token)$/i.test(name) &&
      /\b(?:bearer|authorization)\b/i.test(sentence) &&
      typeof test === 'string'
    )
      return [{ 'headers.authorization': { $in: [...new Set([test, `Bearer ${test.replace(/^Bearer /i, '')}`])] } }];
    if (/^authorization$|^\w+-/i.test(name) || (/\bheader\b/i.test(plain) && !sentence.includes(`${name}=`)))
      return [{ [`headers.${name.toLowerCase()}`]: test }];
  }
  const holders = holdersOf(spec).filter(
    (holder) => holder !== 'query' || !/\b(?:body|json|field)\b/i.test(plain) || /\bquery|\?\w+=/i.test(plain),
  );
  const isInQuery = holders.includes('query') && /\bquery|\?\w+=/i.test(plain);
  const paths = (isInQuery ? ['query'] : holders).flatMap((holder) => [
    `${holder}.${name}`,
    ...(Array.isArray(own(spec.example, holder)) ? [`${holder}.0`] : []),
  ]);
  const conditions = paths.map((path) => ({ [path]: test }));
  // What is missing, or is not something, is so in every place.
  return test === null || (typeof test === 'object' && '$not' in test && !('$glob' in test))
    ? [Object.assign({}, ...conditions)]
    : conditions;
}

/** The handlers for `rule`. `toHandler` makes one of a rule that tests no input. */
export function withInputTested(
  rule: WrittenRule,
  spec: EventSpec | undefined,
  sentence: string,
  isFailure: boolean,
  toHandler: (plain: WrittenRule) => WrittenHandler,
): WrittenHandler[] {
  if (!spec || holdersOf(spec).length === 0) return [toHandler(rule)];
  const { input, is = '*', ...when } = rule.when;
  const handler = toHandler({ ...rule, when });
  if (!input || !/^[\w-]+$/.test(String(input))) return [handler];
  return conditionsOf(String(input), String(is), spec, sentence, isFailure).map((condition) => ({
    ...handler,
    ...(Object.keys(condition).length > 0 && { match: { ...handler.match, ...condition } }),
  }));
}
