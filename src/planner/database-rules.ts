// What a small model gets wrong in a database's rules, and code can read from the sentence.
import { mainEvent, type WrittenRule } from '../answer/written-rules.ts';
import { own } from '../base/json.ts';
import type { ServerDefinition } from '../kit/server.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import { fails } from './failures.ts';
import { isMentioned } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';

const SQL_STATE = /\b(?:with|code|error|sql ?state)\s+(\d[\dA-Z]{4})\b/gi;
const GRAMMAR = /^(?:from|into|set|where|table)$/i;

/** "Any DELETE fails" is about one command, though the one rule is written for all, or for a table of the examples. */
function narrowed(rule: WrittenRule, spec: EventSpec, sentence: string): WrittenRule {
  const [field] = spec.keys ?? [];
  const [command, other] = outsideQuotes(sentence).match(/\b(?!SQL(?:STATE)?\b)[A-Z]{3,}\b/g) ?? [];
  const words = Object.values(rule.when).flatMap((value) => String(value).match(/\w+/g) ?? []);
  const isSound = words.length > 0 && words.every((word) => GRAMMAR.test(word) || isMentioned(sentence, word));
  if (isSound || !field || !command || other) return rule;
  return { ...rule, when: { [field]: field === 'statement' ? `${command} *` : command } };
}

function withState(rule: WrittenRule, spec: EventSpec, sentence: string): WrittenRule {
  const [state, other] = [...outsideQuotes(sentence).matchAll(SQL_STATE)].map(([, code]) => code?.toUpperCase());
  if (!state || other) return rule;
  const actions = rule.do.map((action) => {
    const { shape = {} } = (own(spec.answers, String(action.type))?.schema ?? {}) as { shape?: object };
    const field = ['sql_state', 'code'].find((name) => name in shape);
    return field ? { ...action, [field]: state } : action;
  });
  return { ...rule, do: actions };
}

/** With several rules, there is no telling which of them a part of the sentence is about. */
export function mendedForDatabase(
  rule: WrittenRule,
  all: readonly WrittenRule[],
  { store, events }: ServerDefinition,
  sentence: string,
): WrittenRule {
  const spec = events[mainEvent(events)];
  // A failure for "insert into table" is meant for any table.
  const [, command] = /^(\w+)(?: (?:into|from))? table$/i.exec(String(rule.when.statement)) ?? [];
  if (command && !/^(?:drop|create|alter|truncate)$/i.test(command) && rule.do.every(fails))
    return { ...rule, when: { statement: `${command} *` } };
  if (!spec || all.length !== 1 || (store?.holds !== 'tables' && store?.holds !== 'keys')) return rule;
  return withState(narrowed(rule, spec, sentence), spec, sentence);
}
