// Which of a model's rules need a formula. Asked for a sum, a small model often writes the sentence's own example as a fixed answer.
import type { WrittenRule } from '../answer/written-rules.ts';
import { isFields, own } from '../base/json.ts';
import { type Action, type Actions, type EventSpec, isOptional } from '../kit/vocabulary.ts';
import { shapeOf } from '../model/shape.ts';
import { computingIn, settlesTheRest } from './cues.ts';
import { fails } from './failures.ts';
import type { Formula } from './formula.ts';
import { clausesOf, isMentioned, pathsIn } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';

/** What a model that was shown no scripts writes where it needs one. */
export const NEEDS_CODE = 'compute';
const ILLUSTRATES =
  /\b(?:like|e\.g|for (?:example|instance)|such as|so|where \w+ (?:is|stands)|followed by|plus|whatever|given)\b/i;

/** The field that carries an action's text, and the other texts that it cannot do without. */
export function textFieldsOf(spec: Actions[string] | undefined): string[] {
  const shape = spec && !spec.hidden ? shapeOf(spec.schema) : undefined;
  if (shape?.kind !== 'object') return [];
  return shape.fields.filter((one) => /string|json/.test(one.shape.kind) && !one.optional).map(({ name }) => name);
}

/** The field of `action` that takes any text, unlike a clock's offset or an address. */
function freeField({ type, ...fields }: Action, answers: Actions): string | undefined {
  const spec = own(answers, type);
  const [field] = textFieldsOf(spec);
  return field && spec?.schema.safeParse({ ...fields, [field]: '{}' }).success ? field : undefined;
}

/** An action that carries a result, for a rule that has none of its own. `samples` are the examples' actions. */
export function carrierOf({ answers }: EventSpec, samples: readonly Action[]): Action | undefined {
  const type = Object.keys(answers).find((one) => textFieldsOf(answers[one]).length > 0);
  const [field, other] = textFieldsOf(own(answers, String(type)));
  if (!type || !field || other) return undefined;
  const kept = Object.entries(
    samples.find((one) => one.type === type && !String(one[field]).includes('{{')) ?? {},
  ).filter(([name]) => name === field || !isOptional(answers[type], name));
  const action = { [field]: '', ...Object.fromEntries(kept), type };
  return freeField(action, answers) && !fails(action) ? action : undefined;
}

/** The part of `request` that is about `rule`. A clause that names no case belongs with the one before it. */
export function wordsFor(rule: WrittenRule, rules: readonly WrittenRule[], request: string): string {
  const valuesOf = ({ when }: WrittenRule): string[] =>
    Object.values(when).flatMap((value) => String(value).replace(/\/?[*:{<].*/, '') || []);
  const mine = valuesOf(rule);
  const theirs = [...rules.flatMap(valuesOf), ...pathsIn(request)].filter(
    (value) => !mine.some((one) => one.includes(value) || value.startsWith(`${one}/`)),
  );
  const has = (clause: string, value: string): boolean =>
    clause
      .toLowerCase()
      .split(/[\s"'`,;:?(]+/)
      .some((word) => word.replace(/\.$/, '') === value.toLowerCase() || word.startsWith(`${value}/`));
  // It is for what a narrower rule leaves.
  const isRest = rules
    .map(valuesOf)
    .some((other) => other.length > mine.length && mine.every((one) => other.includes(one)));
  const isMine = (clause: string): boolean | undefined => {
    const [namesMine, namesTheirs] = [mine, theirs].map((values) => values.some((value) => has(clause, value)));
    if (namesMine || namesTheirs) return namesMine && !(isRest && namesTheirs);
    return settlesTheRest(clause) && rules.length > 1 ? isRest : undefined;
  };
  const clauses = clausesOf(request);
  let owner = clauses.map(isMine).find((one) => one !== undefined) ?? true;
  let end = 0;
  const parts = clauses.map((clause) => {
    const start = end;
    end = request.indexOf(clause, start) + clause.length;
    owner = isMine(clause) ?? owner;
    return owner ? request.slice(start, end) : '';
  });
  return parts.join('').replace(/^[\s,;.]+(?:and\s+)?/, '') || request;
}

/** A template reads what no event has, such as the size of a text. */
function readsAmiss(text: string, words: string, { example }: EventSpec): boolean {
  return [...text.matchAll(/\{\{\s*(\w+)\.(\w+)(\.[\w.]+)?\s*\}\}/g)].some(
    ([whole, root, field, member = '.length']) =>
      root === 'event'
        ? member !== '.length' && typeof own(example, String(field)) === 'string'
        : !words.includes(whole),
  );
}

/** What `rule` needs a function for, if it needs one. `carrier` is the action for a rule that has none. */
export function formulaFor(
  rule: WrittenRule,
  rules: readonly WrittenRule[],
  request: string,
  spec: EventSpec,
  carrier: Action | undefined,
): Formula | undefined {
  const isAsked = rule.do.some(({ type }) => type === NEEDS_CODE);
  const written = rule.do.filter(({ type }) => type !== NEEDS_CODE);
  const first =
    written.find((action) => freeField(action, spec.answers) && !fails(action)) ?? (isAsked ? carrier : undefined);
  const field = first && freeField(first, spec.answers);
  if (!first || !field) return undefined;
  const words = wordsFor(rule, rules, request);
  const text = String(first[field]);
  const isGiven = isMentioned(request, text) && !ILLUSTRATES.test(outsideQuotes(words));
  const isTemplate = text.includes('{{');
  const isNeeded =
    {
      surely: !/\{\{[^}]*\(/.test(text) || text.includes('event'),
      perhaps: !isGiven || /<\w+>|\{\w+\}/.test(text),
      // In JSON a copied number must stay a number, which a template cannot do.
      copies: isTemplate ? /:\s*\{\{event\.(?:path|query)/.test(text) : !isGiven,
      no: false,
    }[computingIn(words)] || readsAmiss(text, words, spec);
  if (!isAsked && (!isNeeded || /\{\{\s*(?:text|table|json):/.test(text))) return undefined;
  const closings = written.filter(({ type }) => own(spec.answers, type)?.effect === 'closed');
  const lineEnd = /\r?\n$/.exec(String(carrier?.[field]))?.[0] ?? '';
  // An encoding or a length that the model gave was for its own text.
  const { encoding: _encoding, ...action } = first;
  // A function escapes nothing, so a peer's text in its result must not be taken for markup.
  if (isFields(action.headers))
    action.headers = Object.fromEntries(
      Object.entries(action.headers).filter(
        ([name, value]) =>
          !/^content-type$/i.test(name) || /^(?:application\/json|text\/(?:plain|csv))/i.test(String(value)),
      ),
    );
  return { words, field, actions: [{ ...action, type: first.type, [field]: lineEnd }, ...closings] };
}
