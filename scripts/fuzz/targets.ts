import { Dice } from './dice.ts';
import { PARSER_TARGETS } from './parser-targets.ts';
import type { Case, Session, Target } from './target.ts';
import { WIRE_TARGETS } from './wire-targets.ts';

export const TARGETS: readonly Target[] = [...WIRE_TARGETS, ...PARSER_TARGETS];

export function caseOf(target: Target, session: Session, seed: string, index: number): Case {
  return session.next(new Dice(`${target.name} ${seed} ${index}`));
}
