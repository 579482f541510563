import type { Form } from '../kit/peer.ts';
import type { Actions } from '../kit/vocabulary.ts';
import { fromJsonSchema, type Shape, shapeOf, signature, tagged } from '../model/shape.ts';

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
