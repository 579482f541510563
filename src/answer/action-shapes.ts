import type { Form } from '../kit/peer.ts';
import type { ActionSpec, Actions } from '../kit/vocabulary.ts';
import { fromJsonSchema, type Shape, shapeOf, signature, tagged } from '../model/shape.ts';

const EFFECT_CUES: Record<string, RegExp> = {
  waiting:
    /\b(?:wait|until|ignor|silen|nothing|only|unless|incomplete|partial|whole|complete|buffer|fram|prefix|terminat|delimit|binary)/i,
  closed:
    /\b(?:clos|hang|hung|disconnect|quit|bye|goodbye|exit|end|drop|kick|cut|terminat|log ?out|shut|reset|refus|reject|block|ban\b|finish|stop|abort|leav|only|away)/i,
};

export interface OfferedAction {
  shape: Shape;
  /** Its line in a prompt. */
  line: string;
}

export function offered(type: string, shape: Shape, about: string): OfferedAction {
  const whole = tagged(type, shape);
  return { shape: whole, line: `${signature(whole)} ${about}` };
}

/** The actions that a model may choose from. Small models fail when they are offered more. */
export function offeredActions(actions: Actions, forms: Record<string, Form> = {}): OfferedAction[] {
  return Object.entries(actions)
    .filter(([, spec]) => !spec.hidden)
    .map(([type, spec]) =>
      offered(type, forms[type] ? fromJsonSchema(forms[type].schema) : shapeOf(spec.schema), spec.about),
    );
}

/** A small model waits for more, or closes, where it should answer. So those are choices only where `words` may call for them. */
export function mayMeanEffect(words: string, { effect = 'silent' }: ActionSpec): boolean {
  return EFFECT_CUES[effect]?.test(words) ?? true;
}
