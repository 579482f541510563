import type { Outcome } from '../answer/outcome.ts';
import type { Question } from '../answer/question.ts';
import type { Secrets } from '../base/secrets.ts';
import { clip } from '../base/text.ts';
import type { Action } from '../kit/vocabulary.ts';
import { formatAddress } from '../transport/address.ts';

/** Redacting comes before clipping, which could leave half of a secret. */
function show(value: unknown, secrets: Secrets): string {
  const text = typeof value === 'string' ? value.slice(0, 1000).trim() : JSON.stringify(value);
  return clip(secrets.redact(text ?? ''), 60);
}

export function showAction({ type, ...fields }: Action, secrets: Secrets): string {
  const values = Object.entries(fields).filter(([name, value]) => name !== 'headers' && value !== undefined);
  return [type, ...values.slice(0, 3).map(([, value]) => show(value, secrets))].join(' ');
}

/** The peer, the event and its first fields. */
export function eventLine(question: Question, secrets: Secrets): string {
  const { spec, fields } = question;
  const names = spec.kind === 'gate' ? ['username'] : Object.keys(spec.fields).slice(0, 3);
  const values = names.filter(
    (name) => name !== 'encoding' && name !== 'text' && typeof (fields[name] ?? {}) !== 'object',
  );
  const event = [question.event, ...values.map((name) => show(fields[name], secrets))].join(' ').trim();
  return `${formatAddress(question.conversation.remote)} ${event}`;
}

/** One exchange for the operator: the peer, the event, the answer, who gave it and how long it took. */
export function exchangeLine(question: Question, outcome: Outcome, durationMs: number, secrets: Secrets): string {
  const head = eventLine(question, secrets);
  if (outcome.ok && !outcome.by) return head;
  const answer = outcome.ok
    ? outcome.actions
        .slice(0, 4)
        .map((action) => showAction(action, secrets))
        .join(', ') || 'nothing'
    : `${outcome.decision}: ${outcome.error}`;
  const time = durationMs < 1000 ? `${durationMs.toFixed(1)} ms` : `${(durationMs / 1000).toFixed(1)} s`;
  const tokens = outcome.tokens && `${outcome.tokens.prompt}+${outcome.tokens.output} tokens`;
  return `${head} -> ${answer} (${[outcome.by, time, tokens].filter(Boolean).join(', ')})`;
}
