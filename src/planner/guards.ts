// A sentence that keeps a path behind a header, a token or a cookie. A plan that would leave it open starts nothing.
import type { WrittenHandler, WrittenRule } from '../answer/written-rules.ts';
import { RunError } from '../base/errors.ts';
import { isFields, leavesOf } from '../base/json.ts';
import type { Action } from '../kit/vocabulary.ts';
import { fails } from './failures.ts';
import { quotedIn } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';

const GUARD =
  /(?:\bonly (?:with|if|when|for|to)|\b(?:requires?|(?<!\b(?:I|we) )needs?|protected (?:by|with)|guarded by|unless|must (?:have|send|carry|include)|(?:to|for) (?:requests|clients|callers) (?:with|that \w+))|\b40[13] without)(?: [^\s,;]+){0,4} (?:header|token|cookie|api[ -]?key)\b/i;

export function asksForAGuard(sentence: string): boolean {
  return GUARD.test(outsideQuotes(sentence));
}

/** A small model tells a peer that it turns away what it should have sent. */
export function withSecretsKept(rules: readonly WrittenRule[], sentence: string): WrittenRule[] {
  const secrets = rules.flatMap(({ when }) => String(when.is ?? '*').replace(/^Bearer |\*/i, '') || []);
  const tells = (value: unknown): boolean =>
    leavesOf(value).some(
      (text) =>
        secrets.some((secret) => text.includes(secret)) &&
        !quotedIn(sentence).some((one) => one === text && !secrets.includes(one)),
    );
  const kept = (action: Action): Action => ({
    ...Object.fromEntries(
      Object.entries(action).map(([name, value]) => [name, !tells(value) ? value : isFields(value) ? {} : '']),
    ),
    type: action.type,
  });
  return rules.map((rule) =>
    asksForAGuard(sentence) && rule.do.every(fails) ? { ...rule, do: rule.do.map(kept) } : rule,
  );
}

function inputsOf({ match = {} }: WrittenHandler): string[] {
  return Object.keys(match).filter((name) => name.includes('.'));
}

/** `hasStore`: what no handler answers is served, so only a handler that refuses can guard it. */
export function checkGuarded(sentence: string, handlers: readonly WrittenHandler[], hasStore: boolean): void {
  if (!asksForAGuard(sentence)) return;
  const refuses = ({ handler }: WrittenHandler): boolean => ((handler.actions ?? []) as Action[]).some(fails);
  const answering = handlers.filter((one) => !refuses(one) && /static|script/.test(String(one.handler.type)));
  const testing = handlers.filter((one) => inputsOf(one).length > 0 || /event\.headers/.test(String(one.handler.code)));
  // Two rules for two headers let in whoever has either.
  const wantsBoth = /\bboth\b|\b[\w-]+: ?\S+ and [\w-]+: ?\S/i.test(sentence);
  const isOpen = hasStore
    ? !testing.some(refuses)
    : answering.length > 0 &&
      (testing.length === 0 || (wantsBoth && answering.some((one) => inputsOf(one).length > 0)));
  if (isOpen)
    throw new RunError(
      'Nothing was started, since the plan would answer requests that lack the header, token or cookie. Write its rules in a document.',
    );
}
