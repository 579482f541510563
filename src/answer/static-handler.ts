import { messageOf, type Path, under } from '../base/errors.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import type { Offer } from './offer.ts';
import { failed, type Outcome } from './outcome.ts';
import type { Question } from './question.ts';
import { compileTemplate, type Template } from './template.ts';

export interface StaticHandler {
  /** The types of its actions. */
  types: string[];
  answer(question: Question): Outcome;
}

function overlaps(a: Path, b: Path): boolean {
  return a.slice(0, b.length).every((key, index) => key === b[index]);
}

/** Checks all that can be known before an event arrives. Actions without templates are then never checked again. */
export function compileStatic(
  written: readonly unknown[],
  spec: EventSpec,
  offer: Offer,
  isLiteral = false,
): StaticHandler {
  const compiled = written.map((item, index) =>
    under(['actions', index], () => {
      const action = isLiteral ? offer.respell(item) : offer.settle(offer.respell(item));
      const template: Template = isLiteral
        ? { render: () => action, holes: [] }
        : compileTemplate(action, spec, offer.specOf(action.type).escapes?.(action) ?? {});
      const { holes } = template;
      const checked = offer.validate(action, { excuse: (path) => holes.some((hole) => overlaps(hole, path)) });
      if (holes.length === 0) offer.checkTarget(checked);
      return { template, checked: Object.freeze(checked) };
    }),
  );
  const fixed = offer.conclude(
    compiled.map(({ checked }) => checked),
    'rule',
  );
  const types = compiled.map(({ checked }) => checked.type);
  const isFixed = compiled.every(({ template }) => template.holes.length === 0);
  return {
    types,
    answer(question) {
      const check = question.options?.check;
      if (isFixed && !check) return fixed;
      try {
        if (isFixed && fixed.ok) {
          for (const [index, action] of fixed.actions.entries()) under(['actions', index], () => check?.(action));
          return fixed;
        }
        return offer.accept(
          compiled.map(({ template }) => template.render(question.fields)),
          'rule',
          question,
        );
      } catch (error) {
        return failed('bad_action', 'rule', messageOf(error));
      }
    },
  };
}
