// Slips in a small model's rules that the sentence itself puts right. Sent back, such a model would repeat them.
import { mainEvent, type WrittenRule } from '../answer/written-rules.ts';
import { isFields, leavesOf, mapStrings, own, tryJson } from '../base/json.ts';
import { type Action, type EventSpec, type Events, isOptional } from '../kit/vocabulary.ts';
import { textFieldsOf } from './computed-rules.ts';
import { asksForFaults, hasCounts } from './counts.ts';
import { coversEverything, settlesTheRest } from './cues.ts';
import { clausesOf, isMentioned, isSaid, lostLiterals, quotedIn, withoutCopies } from './grounding.ts';
import type { Lesson } from './lesson.ts';
import { outsideQuotes } from './mentions.ts';

type When = WrittenRule['when'];

const HTTP_METHOD = /^(?:GET|POST|PUT|PATCH|DELETE|HEAD)$/;
const NAMES_A_METHOD =
  /\b(?:GET|HEAD)\b|\b(?:[Pp]ost|POST|[Pp]ut|PUT|[Pp]atch|PATCH|[Dd]elet|DELETE|[Gg]et \/|read|writ|method|upload|submit|creat|updat|remov)/;
/** What comes before a value in a sentence, and the wildcards that this means. */
const PARTIAL: [lead: RegExp, (value: string) => string][] = [
  [/\b(?:start|begin)\w* with\s+\W?$/i, (value) => `${value}*`],
  [/\bend\w* (?:with|in)\s+\W?$/i, (value) => `*${value}`],
  [
    /\b(?:contain\w*|mention\w*|includ(?:es|ing))\s+(?:the (?:word|text|phrase|string)\s+)?\W?$|\bthe word\s+\W?$/i,
    (value) => `*${value}*`,
  ],
  [
    /\b(?:(?:any|all|every|what)\w*(?:\s+\w+){0,2}\s+(?:under|below)|subdomains? of)\s+$/i,
    (value) => (value.startsWith('/') ? `${value.replace(/\/$/, '')}/*` : `*.${value}`),
  ],
];
/** What comes after a value that is only a part of its field. */
const WITHIN = /^["'`”] (?:anywhere )?in (?:it|its|the|their)\b/i;
const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}|\$\{(\w+)\}|(?<!\{)\{([a-z_]\w*)\}|<([a-z_]\w*)>/gi;
const MAX_JSON_STARTS = 64;

/** Text that is no whole value, such as a mail domain, stands for the values that hold it. */
function widened(name: string, value: string, spec: EventSpec, sentence: string): string {
  // A regular expression's wildcards, where a glob's are wanted.
  if (/^\^|(?<![\w*])\.[*+]/.test(value) && !sentence.includes(value))
    return value.replace(/(?<!\\)\.[*+]/g, '*').replace(/^\^|\$$|\\/g, '');
  if (/[*#+]/.test(value) || !value) return value;
  const isAddress = String(own(spec.example, name)).includes('@');
  if (/^[@.]\w/.test(value) && (isAddress || !sentence.includes(` ${value}`))) return `*${value}`;
  if (isAddress && /^[\w-]+(?:\.[\w-]+)+$/.test(value)) return `*@${value}`;
  const at = sentence.toLowerCase().indexOf(value.toLowerCase());
  if (at > 0 && WITHIN.test(sentence.slice(at + value.length))) return `*${value}*`;
  return PARTIAL.find(([lead]) => at > 0 && lead.test(sentence.slice(0, at)))?.[1](value) ?? value;
}

function mendedWhen(when: When, spec: EventSpec, sentence: string): When {
  const isGuess = (name: string, value: unknown): boolean =>
    name === 'method' && 'path' in when && HTTP_METHOD.test(String(value)) && !NAMES_A_METHOD.test(sentence);
  const isLiteral = (name: string): boolean => name === 'input' || name === 'is';
  return Object.fromEntries(
    Object.entries(when)
      .filter(([name, value]) => !isGuess(name, value))
      .map(([name, value]) => [
        name,
        typeof value === 'string' && !isLiteral(name) ? widened(name, value, spec, sentence) : value,
      ]),
  );
}

/** Its condition is made up, as "!other" is, and its answer is what the sentence gives to everything else. */
function isForTheRest({ when, do: actions }: WrittenRule, sentence: string): boolean {
  const texts = actions
    .flatMap(({ type: _type, ...fields }) => leavesOf(fields))
    .filter((text) => text.trim().length > 1);
  const rest = clausesOf(sentence).filter(settlesTheRest).join(' ');
  return (
    !('input' in when) &&
    !(when.path && isSaid(sentence, when.path)) &&
    !isSaid(sentence, when) &&
    texts.some((text) => isMentioned(rest, text))
  );
}

function jsonIn(sentence: string): string[] {
  const found: string[] = [];
  let end = 0;
  for (const { index } of [...sentence.matchAll(/[{[]/g)].slice(0, MAX_JSON_STARTS)) {
    if (index < end) continue;
    const closings = [...sentence.slice(index).matchAll(/[}\]]/g)].slice(0, MAX_JSON_STARTS);
    const text = closings
      .map((closing) => sentence.slice(index, index + closing.index + 1))
      .find((one) => tryJson(one) !== undefined);
    if (text) found.push(text);
    end = index + (text?.length ?? 0);
  }
  return found;
}

/** JSON inside a JSON string is hard to write. Where only its punctuation differs from the sentence's, that is meant. */
function withExactJson(text: string, literals: readonly string[]): string {
  const letters = (json: string): string => json.replace(/[^\p{L}\p{N}]/gu, '');
  const isBroken = /^\W*[{}[\]]/.test(text) && !text.includes('{{') && tryJson(text) === undefined;
  return (isBroken && literals.find((literal) => letters(literal) === letters(text))) || text;
}

/** JSON has turned the \n that ends a script's string into a real line break, which no language takes there. */
function withLineEndsEscaped(code: string): string {
  return code.replace(
    /`[^`]*`|\/\/[^\n]*|'{3}[\s\S]*?'{3}|"{3}[\s\S]*?"{3}|(['"])(?:\\.|(?!\1)[^\\\r\n])*[\r\n]*\1/g,
    (text, quote?: string) => (quote ? text.replaceAll('\r', '\\r').replaceAll('\n', '\\n') : text),
  );
}

/** The expression that a placeholder such as {name} stands for: a part of the path, a field, or a member of one. */
function sourceOf(name: string, when: When, spec: EventSpec, mayGuess: boolean): string | undefined {
  const segments = String(when.path ?? '').split('/');
  const at = segments.findIndex((segment) => ['*', `:${name}`, `{${name}}`, `<${name}>`].includes(segment));
  if (at > 0) return `event.path.split('/')[${at}]`;
  if (own(spec.fields, name)) return `event.${name}`;
  if (!mayGuess) return undefined;
  const holder = Object.entries(spec.example).find(
    ([field, value]) => isFields(value) && !spec.caseless?.includes(field),
  );
  return holder ? `event.${holder[0]}.${name}` : spec.keys?.[0] && `event.${spec.keys[0]}`;
}

function withPlaceholdersFilled(text: string, when: When, spec: EventSpec, sentence: string): string {
  return text.replace(PLACEHOLDER, (whole: string, ...names) => {
    const name = String(names.slice(0, 4).find(Boolean));
    // A tag of HTML is no placeholder, and double braces in the sentence's own quotes are text.
    const isText = whole.startsWith('<')
      ? !sentence.includes(whole) || text.includes(`</${name}>`) || /^(?:br|hr|p|html)$/i.test(name)
      : name === 'event' ||
        (whole.startsWith('{{') && sentence.includes(whole) && !outsideQuotes(sentence).includes(whole));
    const isNamedOutside = new RegExp(String.raw`\b${name}\b`, 'i').test(outsideQuotes(sentence));
    const source = !isText && sourceOf(name, when, spec, isNamedOutside || !sentence.includes(whole));
    return source ? `{{${source}}}` : whole;
  });
}

function caseOf({ event, when }: WrittenRule): string {
  return JSON.stringify([event, Object.entries(when).filter(([, value]) => value !== '*')]);
}

/** "Say bye and hang up" is one rule. As two, only the first would ever answer. */
function withClosingsJoined(rules: readonly WrittenRule[], events: Events): WrittenRule[] {
  return rules.map((rule, at) => {
    const spec = own(events, rule.event ?? mainEvent(events));
    const closes = ({ type }: Action): boolean => own(spec?.answers, type)?.effect === 'closed';
    const closing = rules.slice(at + 1).find((other) => caseOf(other) === caseOf(rule) && other.do.every(closes));
    const takesIt = !spec?.one && rule.do.every((action) => own(spec?.answers, action.type) && !closes(action));
    return closing && takesIt ? { ...rule, do: [...rule.do, ...closing.do.slice(0, 1)] } : rule;
  });
}

/** The only rule, without the conditions that it made up. Its answer has all that the sentence spells out, so it is for every request. */
function withoutMadeUp(rule: WrittenRule, sentence: string): WrittenRule {
  if (
    'input' in rule.when ||
    lostLiterals(sentence, rule.do).length > 0 ||
    (!coversEverything(sentence) && !/\b(?:every|each|any|all)\b/i.test(sentence))
  )
    return rule;
  const isMadeUp = (value: unknown): boolean => !isSaid(sentence, String(value).replace(/^\W+|\W+$/g, ''));
  return { ...rule, when: Object.fromEntries(Object.entries(rule.when).filter(([, value]) => !isMadeUp(value))) };
}

export function mendedRules(
  rules: readonly WrittenRule[],
  events: Events,
  sentence: string,
  examples: Lesson['examples'],
): WrittenRule[] {
  const literals = jsonIn(sentence);
  const mended = rules.map((rule): WrittenRule => {
    const spec = own(events, rule.event ?? mainEvent(events));
    if (!spec) return rule;
    const mend = (text: string): string =>
      withPlaceholdersFilled(withExactJson(text, literals), rule.when, spec, sentence);
    const actions = rule.do.map((action) => {
      if (action.type === 'script') return { ...action, code: withLineEndsEscaped(String(action.code)) };
      const { encoding, ...asText } = action;
      const isText =
        encoding &&
        !/hex|base.?64|binary|0x|\\x|\bbytes? \w\w\b/i.test(sentence) &&
        leavesOf(asText).some((text) => /\{\{/.test(text) || quotedIn(sentence).includes(text.trim()));
      const unlessNeeded = (field: string, text: unknown): unknown =>
        isOptional(own(spec.answers, action.type), field) &&
        !textFieldsOf(own(spec.answers, action.type)).includes(field)
          ? undefined
          : text;
      return withoutCopies(
        mapStrings(isText && encoding !== 'utf8' ? asText : action, mend) as Action,
        sentence,
        examples,
        unlessNeeded,
      );
    });
    return { ...rule, when: isForTheRest(rule, sentence) ? {} : mendedWhen(rule.when, spec, sentence), do: actions };
  });
  const distinct = [
    ...new Map(withClosingsJoined(mended, events).map((rule) => [JSON.stringify(rule), rule])).values(),
  ];
  // Of two rules for one case only the first is kept, so that must be the one that has most of the sentence.
  const lostBy = (rule: WrittenRule): number => lostLiterals(sentence, rule.do).length;
  const isOutdone = (rule: WrittenRule): boolean =>
    !JSON.stringify(rule.do).includes('{{') &&
    distinct.some((other) => caseOf(other) === caseOf(rule) && lostBy(other) < lostBy(rule)) &&
    lostBy(rule) === lostLiterals(sentence, {}).length;
  const kept = distinct.filter(
    (rule) =>
      !isOutdone(rule) ||
      asksForFaults(sentence) ||
      hasCounts(sentence) ||
      own(events, rule.event ?? mainEvent(events))?.gathers,
  );
  return kept.length === 1 ? kept.map((rule) => withoutMadeUp(rule, sentence)) : kept;
}
