// From the rules in a model's reply to handlers, with every slip mended that the sentence puts right.
import {
  ASK_MODEL,
  mainEvent,
  toHandler,
  type WrittenHandler,
  type WrittenRule,
  withFaultsApart,
} from '../answer/written-rules.ts';
import { own } from '../base/json.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import { isFreeText } from './choices.ts';
import { formulaFor, NEEDS_CODE, textFieldsOf, wordsFor } from './computed-rules.ts';
import { computingIn, mayPlayAPart } from './cues.ts';
import { mendedForDatabase } from './database-rules.ts';
import { fails } from './failures.ts';
import { isMentioned, lostLiterals, quotedIn } from './grounding.ts';
import { withSecretsKept } from './guards.ts';
import { withInputTested } from './input-conditions.ts';
import { outsideQuotes } from './mentions.ts';
import { mendedRules } from './rule-mending.ts';
import type { Brief } from './server-draft.ts';
import { carrierFor } from './server-examples.ts';
import { plannedEvents } from './server-plan.ts';
import { withHost } from './target-hints.ts';
import { withoutStrayAddresses } from './unasked.ts';

/** A rule for text that is worked on: it is for all text, or for what starts with a command that the sentence marks as one. */
function forAnyText(rule: WrittenRule, spec: EventSpec, sentence: string): WrittenRule {
  const conditions = Object.entries(rule.when).flatMap(([name, value]) => {
    const text = String(value);
    if (!isFreeText(spec.example[name]) || text.includes('*')) return [[name, value]];
    const isMarked =
      /^(?!JSON|XML|CSV)[A-Z]{2,}\b/.test(text) ||
      quotedIn(sentence).some((one) => one.startsWith(text)) ||
      name === 'command';
    const isAnswer = new RegExp(
      String.raw`\b(?:with|back|answers?|repl\w+|returns?|gets?)\s+\W?${text.replace(/\W/g, '.')}`,
      'i',
    ).test(sentence);
    return isMarked && !isAnswer ? [[name, `${text.split(' ')[0]}*`]] : [];
  });
  return { ...rule, when: Object.fromEntries(conditions) };
}

/** The only rule answers everything with prose of the model's own, where the sentence spells nothing out. That is a part to play. */
function isImprovised({ when, do: [action] }: WrittenRule, spec: EventSpec, sentence: string): boolean {
  const text = String(action?.[textFieldsOf(own(spec.answers, action.type))[0] ?? ''] ?? '');
  const isForAll = Object.values(forAnyText({ when, do: [] }, spec, sentence).when).every((value) => value === '*');
  return (
    isForAll &&
    spec.kind === 'request' &&
    /\w\W+\w/.test(text) &&
    !text.includes('{{') &&
    !isMentioned(sentence, text) &&
    !(action && fails(action)) &&
    lostLiterals(sentence, {}).length === 0
  );
}

/** A small model writes the goodbye, and forgets to hang up. `words` are the rule's own. */
function withClosing(rule: WrittenRule, spec: EventSpec, words: string): WrittenRule {
  const type = Object.keys(spec.answers).find((one) => spec.answers[one]?.effect === 'closed');
  const isAsked =
    /\b(?:and|then) (?:then )?(?:hangs? up|disconnects?|closes? (?:the|its) (?:connection|socket))\b/i.test(
      outsideQuotes(words),
    );
  const isOpen = rule.do.every((action) => own(spec.answers, action.type) && !own(spec.answers, action.type)?.effect);
  const isOwn =
    quotedIn(words).length <= 2 &&
    spec.kind === 'request' &&
    !spec.one &&
    Object.values(rule.when).some((value) => value !== '*');
  return type && isAsked && isOpen && isOwn ? { ...rule, do: [...rule.do, { type }] } : rule;
}

/** A handler of the type `formula` stands in until its function is written. `request` is the part of the sentence that `rules` are for. */
export function toHandlers(rules: readonly WrittenRule[], request: string, brief: Brief): WrittenHandler[] {
  const { sentence, definition, kinds, taught, files } = brief;
  const events = plannedEvents(definition);
  const computing = computingIn(request);
  const isComputed = (rule: WrittenRule): boolean => rule.do.every(({ type }) => type === NEEDS_CODE);
  // A small model rounds its rules off with a computed one that says nothing new.
  const isAfterthought = (rule: WrittenRule, at: number): boolean =>
    isComputed(rule) &&
    computing === 'no' &&
    rules
      .slice(0, at)
      .some(
        ({ when }) =>
          Object.entries(rule.when).every(([name, value]) => when[name] === value) && Object.keys(rule.when).length > 0,
      );
  const mended = mendedRules(
    withSecretsKept(rules, sentence).filter((rule, at) => !isAfterthought(rule, at)),
    definition.events,
    sentence,
    taught,
  ).flatMap(withFaultsApart);
  const writesFormulas = kinds.script === 'javascript' && files.length === 0;

  function plainHandler(rule: WrittenRule, event: string, spec: EventSpec | undefined): WrittenHandler {
    if (spec && kinds.llm && mended.length === 1 && /copies|no/.test(computing) && isImprovised(rule, spec, sentence))
      return toHandler({ event, when: {}, do: [{ type: ASK_MODEL }] }, events, kinds);
    if (kinds.llm && isComputed(rule) && computing === 'no' && mayPlayAPart(request))
      return toHandler({ ...rule, do: [{ type: ASK_MODEL }] }, events, kinds);
    const formula = spec && writesFormulas && formulaFor(rule, mended, request, spec, carrierFor(brief, event));
    if (formula) {
      const { match } = toHandler({ ...forAnyText(rule, spec, sentence), do: [] }, events, { ...kinds, fixed: true });
      return { event_pattern: event, ...(match && { match }), handler: { type: 'formula', ...formula } };
    }
    if (rule.do.some(({ type }) => type === NEEDS_CODE)) throw new NeedsScript();
    const placed = withHost(mendedForDatabase(rule, rules, definition, sentence), definition, sentence);
    return withoutStrayAddresses(toHandler(placed, events, kinds), definition.events, sentence);
  }

  return mended.flatMap((written) => {
    const event = written.event ?? mainEvent(events);
    const spec = own(events, event);
    const rule = spec ? withClosing(written, spec, wordsFor(written, mended, request)) : written;
    return withInputTested(rule, spec, sentence, (plain) => plainHandler(plain, event, spec));
  });
}

/** The model wants to compute an answer that no formula can carry. */
export class NeedsScript extends Error {
  constructor() {
    super('it asks for a script and writes none');
  }
}
