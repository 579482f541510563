import { clip } from '../base/text.ts';
import type { Question } from './question.ts';

const REMINDER_LENGTH = 200;
const MAX_SUBJECT_LENGTH = 100;
/** A comma parts clauses only where the next one opens with its subject, so "for /a, say b" stays whole. */
const BETWEEN_CLAUSES = /(?<=[.;])\s+|,\s+(?:and\s+)?(?=[`/])/;

function names(clause: string, subject: string): boolean {
  if (clause.includes(`\`${subject}\``)) return true;
  return /^\/./.test(subject) && clause.split(/[\s,;:]+/).includes(subject);
}

/**
 * What a prompt repeats of the instruction at its end, where a small model attends most. That is the clauses which name
 * this event's command or path, if there are any, since it would otherwise follow the first clause for every event.
 */
export function reminder({ spec, fields }: Pick<Question, 'spec' | 'fields'>, instruction: string): string {
  const value = fields[spec.keys?.[0] ?? ''];
  const [subject = ''] = typeof value === 'string' ? value.slice(0, MAX_SUBJECT_LENGTH).split(' ') : [];
  const own = subject ? instruction.split(BETWEEN_CLAUSES).filter((clause) => names(clause, subject)) : [];
  return clip(own.join(' ') || instruction, REMINDER_LENGTH);
}
