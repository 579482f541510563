import type { Outcome } from '../answer/outcome.ts';
import type { Question } from '../answer/question.ts';
import type { MessageLevel } from '../base/log.ts';
import type { Secrets } from '../base/secrets.ts';
import { clip, plural } from '../base/text.ts';
import { type Action, isHidden } from '../kit/vocabulary.ts';
import { formatAddress } from '../transport/address.ts';

/** Redacting comes before clipping, which could leave half of a secret. */
function show(value: unknown, secrets: Secrets): string {
  const text = typeof value === 'string' ? value.slice(0, 1000).trim() : JSON.stringify(value);
  return clip(secrets.redact(text ?? ''), 60);
}

/** Text explains itself, and so does a lone number. A switch, or one number among several, needs its name. */
function showAll(fields: readonly [name: string, value: unknown][], secrets: Secrets): string[] {
  const numbers = fields.filter(([, value]) => typeof value === 'number').length;
  return fields.map(([name, value]) => {
    const isNamed = typeof value === 'boolean' || (typeof value === 'number' && numbers > 1);
    return `${isNamed ? `${name}=` : ''}${show(value, secrets)}`;
  });
}

export function showAction({ type, ...fields }: Action, secrets: Secrets): string {
  if (Array.isArray(fields.rows)) return `${type} ${plural(fields.rows.length, 'row')}`;
  const values = Object.entries(fields).filter(([name, value]) => name !== 'headers' && value !== undefined);
  return [type, ...showAll(values.slice(0, 3), secrets)].join(' ');
}

/** An event's first fields. */
export function eventValues({ spec, fields }: Question, secrets: Secrets): string {
  const visible = Object.entries(spec.fields).flatMap(([name, field]) => (isHidden(field) ? [] : name));
  const names = spec.kind === 'gate' ? ['username'] : visible.slice(0, 3);
  const values = names.filter((name) => name !== 'encoding' && typeof (fields[name] ?? {}) !== 'object');
  const named = values.map((name): [string, unknown] => [name, fields[name]]);
  return showAll(named, secrets).join(' ').trim();
}

/** The peer, the event and its first fields. */
export function eventLine(question: Question, secrets: Secrets): string {
  return `${formatAddress(question.conversation.remote)} ${question.event} ${eventValues(question, secrets)}`.trim();
}

/** With `terse`, an action that has values is shown by them alone. */
export function answerText(outcome: Outcome, secrets: Secrets, terse = false): string {
  if (!outcome.ok) return `${outcome.decision}: ${secrets.redact(outcome.error)}`;
  const shown = outcome.actions.slice(0, 4).map((action) => showAction(action, secrets));
  return shown.map((text) => (terse ? text.replace(/^\w+ (?=\S)/, '') : text)).join(', ') || 'nothing';
}

function faultText({ spoiling }: Question): string | undefined {
  return spoiling && `fault ${Object.keys(spoiling.fault).join('+')}`;
}

export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${milliseconds.toFixed(1)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** A connection that opens unanswered is routine, and a failure is a warning. */
export function levelOf({ owner, spec }: Question, outcome: Outcome): MessageLevel {
  if (!outcome.ok) return outcome.decision === 'cancelled' ? 'info' : 'warn';
  const isRoutine = (owner.role === 'server' && !spec.isNews) || spec.opening || spec.housekeeping;
  return !outcome.by && isRoutine ? 'debug' : 'info';
}

/** One exchange for the operator: the peer, the event, the answer, who gave it and how long it took. */
export function exchangeLine(question: Question, outcome: Outcome, durationMs: number, secrets: Secrets): string {
  const head = eventLine(question, secrets);
  if (outcome.ok && !outcome.by) return head;
  const tokens = outcome.tokens && `${outcome.tokens.prompt}+${outcome.tokens.output} tokens`;
  return `${head} -> ${answerText(outcome, secrets)} (${[outcome.by, formatDuration(durationMs), tokens, faultText(question)].filter(Boolean).join(', ')})`;
}
