// A condition on a header, a parameter or a field of the body. The model gives a name and a value, and code reads from the
// sentence where that name lives, how it is compared, and whether the rule is for the requests that pass or for the others.
import type { WrittenHandler, WrittenRule } from '../answer/written-rules.ts';
import { type Fields, leavesOf, own } from '../base/json.ts';
import { literalPattern } from '../base/text.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import type { ShapeField } from '../model/shape.ts';
import { phrasesIn, wordsIn } from './choices.ts';
import { holdersOf } from './formula.ts';
import { quotedIn } from './grounding.ts';
import { asksForAGuard } from './guards.ts';
import { outsideQuotes } from './mentions.ts';

export const INPUT_LINE =
  'To test a header, a parameter or a field of the request, add its name as "input" and its value as "is". * is any value.';
const CHOOSES = /\b(?:if|when(?:ever)?|unless|only|without|requires?|needs?|missing|otherwise|else|other)\b/i;
const NO_CHOICE =
  /\b(?:other (?:paths?|routes?|urls?|pages?)|(?:any|every)thing else|when (?:it|you|I|some\w+|called|\w+ed))\b/gi;
const NAMES_AN_INPUT = /\b(?:headers?|cookie|token|key|query|param\w*|arguments?|field|body|json|agent)\b|\?\w+=/i;
const OTHERWISE = /\b(?:otherwise|else|others?|if not|without (?:it|that|one))\b/i;
const OPENS_A_CONDITION = /^.*(?=\b(?:if|when(?:ever)?|unless|without|whose|except|only|with|for)\b)|^.*[,;.]\s/is;
const NEGATES = /\b(?:not|no|unless|without|other than|except|lacks?|lacking|missing|absent|wrong)\b|n't|!=/i;
const atLeast = (bound: number): Fields => ({ $not: { $lt: bound }, $glob: '*' });
const atMost = (bound: number): Fields => ({ $not: { $gt: bound }, $glob: '*' });
/** The words around a number, which # stands for. */
const COMPARISONS: [RegExp, (bound: number) => Fields][] = [
  [/(?:\bat least|>=)\s*#|# or (?:more|over|above|higher|greater|older)/i, atLeast],
  [/(?:\bat most|\bup to|<=)\s*#|# or (?:less|fewer|under|below|lower|younger)/i, atMost],
  [/(?:\b(?:over|above|exceeds?|(?:more|greater|bigger|larger|higher) than)|>)\s*#/i, ($gt) => ({ $gt })],
  [/(?:\b(?:under|below|(?:less|fewer|smaller|lower) than)|<)\s*#/i, ($lt) => ({ $lt })],
];

/** Whether `sentence` may tell requests apart by what they carry. */
export function mayTestInputs(sentence: string, spec: EventSpec): boolean {
  const plain = outsideQuotes(sentence);
  if (holdersOf(spec).length === 0) return false;
  if (!own(spec.fields, 'query')) return CHOOSES.test(plain) && !/\bother (?:methods?|tools?|calls?)\b/i.test(plain);
  const isConditional =
    CHOOSES.test(plain.replace(NO_CHOICE, '')) && (NAMES_AN_INPUT.test(plain) || /\bif\b/i.test(plain));
  return isConditional || asksForAGuard(sentence) || Number(plain.match(/\?\w+=/g)?.length) > 1;
}

export function inputFields(request: string): ShapeField[] {
  const spaced = request.replace(/[?&{}]|=(?=[^\s=,])|:(?=["\d])/g, ' ');
  const isOwn = (phrase: string): boolean =>
    request.includes(`${phrase}=`) ||
    !/(?:^| )(?:header|parameter|param|field|query|json|body|value)(?: |$)/i.test(phrase);
  const names = phrasesIn(spaced, 1).filter((word) => /^[a-z][\w.-]*$/i.test(word) && isOwn(word));
  const among = (...values: string[]): ShapeField['shape'] => ({ kind: 'string', among: [...new Set(values)] });
  return [
    { name: 'input', shape: among(...names, 'Authorization', 'User-Agent'), optional: true },
    { name: 'is', shape: among(...phrasesIn(spaced, 2).filter(isOwn), '*'), optional: true },
  ];
}

function placesOf(word: string, sentence: string): number[] {
  return [...sentence.matchAll(new RegExp(String.raw`(?<![\w/-])${literalPattern(word)}(?![\w-])`, 'gi'))].map(
    ({ index }) => index,
  );
}

/** The value that the sentence gives straight after an input's name, if it looks like one. */
function valueAfter(name: string, sentence: string): string | undefined {
  const lead = /^authorization$/i.test(name) ? '(?:bearer|token)' : literalPattern(name);
  const [, joint = '', value = ''] =
    new RegExp(String.raw`\b${lead}(?: header| cookie| token)?(: ?|=| is (?:not )?| )(["'\x60“]?[^\s,;]+)`, 'i').exec(
      sentence,
    ) ?? [];
  return /[:=]/.test(joint) || /^["'`“]|[a-z]\d|\d[a-z]/i.test(value) ? wordsIn(value)[0] : undefined;
}

/** What a value is compared by. `around` is its words, with # in its place. */
function testOf(value: string, around: string): unknown {
  if (value === '*') return { $glob: '*' };
  const compare = Number.isFinite(Number(value)) && COMPARISONS.find(([pattern]) => pattern.test(around))?.[1];
  if (compare) return compare(Number(value));
  if (/\b(?:contain|mention|includ)\w*\s+(?:the word\s+)?#/i.test(around)) return { $contains: value };
  return /\b(?:start|begin)\w* with\s+#/i.test(around) ? { $glob: `${value}*` } : value;
}

/** How the sentence tests an input for `rule`, from the place that is nearest to that rule's own answer. */
function readTest(
  rule: WrittenRule,
  name: string,
  value: string,
  sentence: string,
): { test: unknown; isNegated: boolean } {
  const answers = rule.do.flatMap((action) => [
    ...leavesOf(action).filter((text) => quotedIn(sentence).includes(text.trim())),
    ...Object.values(action)
      .filter((one) => typeof one === 'number' && one !== 200)
      .map(String),
  ]);
  const anchor = value === '*' ? name : value;
  const places = placesOf(anchor, sentence);
  const pairs = answers
    .flatMap((answer) => placesOf(answer.trim(), sentence))
    .flatMap((from) => places.filter((to) => to !== from).map((to) => [from, to]));
  const between = ([from = 0, to = 0]: number[]): string =>
    outsideQuotes(sentence).slice(Math.min(from, to), Math.max(from, to));
  const distance = (pair: number[]): number =>
    between(pair).length + (/[,;]|\band\b/.test(between(pair)) ? sentence.length : 0);
  const [nearest] = pairs.sort((a, b) => distance(a) - distance(b));
  const at = nearest?.[1] ?? places[0];
  if (at === undefined) return { test: testOf(value, ''), isNegated: false };
  const before = outsideQuotes(sentence)
    .slice(0, at)
    .replace(/["$] *$/, '');
  const after = sentence.slice(at + anchor.length);
  const isMissing = value === '*' && /^(?: \w+)? (?:is|are) (?:missing|absent|not)\b/i.test(after);
  const isDenied = isMissing || NEGATES.test(before.replace(OPENS_A_CONDITION, '').replace(/\bother than\b/i, 'not'));
  // The sentence may give this rule's answer to the other side of its condition.
  const isOtherSide = nearest ? OTHERWISE.test(between(nearest).replace(/\bother than\b/i, '')) : false;
  return { test: testOf(value, `${before.slice(-40)}#${after.slice(0, 20)}`), isNegated: isDenied !== isOtherSide };
}

/** Each field that an input may be in, with its test. */
function placed(name: string, value: string, test: unknown, spec: EventSpec, sentence: string): [string, unknown][] {
  const plain = outsideQuotes(sentence);
  if (own(spec.fields, 'headers') && own(spec.fields, 'query')) {
    const pair = /^cookie$/i.test(name)
      ? value === '*'
        ? '.+'
        : `(?:[^;=]*=)?${literalPattern(value)}`
      : `${literalPattern(name)}=${value === '*' ? '[^;]*' : literalPattern(value)}`;
    if (/\bcookie\b/i.test(plain)) return [['headers.cookie', { $regex: `(?:^|; ?)${pair}(?:;|$)` }]];
    const bare = value.replace(/^Bearer /i, '');
    if (/^(?:authorization|bearer|token)$/i.test(name) && /\b(?:bearer|authorization)\b/i.test(sentence))
      return [['headers.authorization', test === value ? { $in: [...new Set([value, `Bearer ${bare}`])] } : test]];
    if (/^authorization$|^\w+-/i.test(name) || (/\bheader\b/i.test(plain) && !sentence.includes(`${name}=`)))
      return [[`headers.${name.toLowerCase()}`, test]];
  }
  const all = holdersOf(spec);
  const isInQuery = all.includes('query') && /\bquery|\?\w+=/i.test(plain);
  const holders = isInQuery
    ? ['query']
    : all.filter((one) => one !== 'query' || !/\b(?:body|json|field)\b/i.test(plain));
  return holders
    .flatMap((holder) => [`${holder}.${name}`, ...(Array.isArray(own(spec.example, holder)) ? [`${holder}.0`] : [])])
    .map((field) => [field, test]);
}

/** The handlers for `rule`: one for each way in which a caller can pass its input. `toHandler` makes one of a rule that tests none. */
export function withInputTested(
  rule: WrittenRule,
  spec: EventSpec | undefined,
  sentence: string,
  toHandler: (plain: WrittenRule) => WrittenHandler,
): WrittenHandler[] {
  if (!spec || holdersOf(spec).length === 0) return [toHandler(rule)];
  const { input, is = '*', ...when } = rule.when;
  const handler = toHandler({ ...rule, when });
  if (!input && is === '*') return [handler];
  const name = String(input ?? '');
  if (!/^[\w.-]+$/.test(name)) throw new Error('"is" needs the name of what it tests, as "input"');
  const value = ['*', '', name].includes(String(is)) ? (valueAfter(name, sentence) ?? '*') : String(is);
  // Every request has its inputs, so only such words make it matter whether one is there.
  if (
    value === '*' &&
    !asksForAGuard(sentence) &&
    !/\b(?:if|when(?:ever)?|unless|without|missing|whose|no)\b/i.test(outsideQuotes(sentence))
  )
    return [handler];
  const { test, isNegated } = readTest(rule, name, value, sentence);
  const tests = placed(name, value, test, spec, sentence);
  // What fails a test fails it in every place.
  const matches = isNegated
    ? [Object.fromEntries(tests.map(([field, one]) => [field, { $not: one }]))]
    : tests.map(([field, one]) => ({ [field]: one }));
  return matches.map((match) => ({ ...handler, match: { ...handler.match, ...match } }));
}
