// Where a spec or a schema says what can be asked, a rule about anything else is a mistake that shows at load.
import { Offer } from '../answer/offer.ts';
import { FieldError, messageOf, under } from '../base/errors.ts';
import { type Fields, isFields, valueAt } from '../base/json.ts';
import type { ServerDefinition } from '../kit/server.ts';

export function checkAgainstSchema(
  { sample, events, legacy }: ServerDefinition,
  params: Fields,
  handlers: readonly unknown[],
): void {
  if (!sample) return;
  const answers = Object.assign({}, ...Object.values(events).map((spec) => spec.answers));
  const offer = new Offer({ answers }, legacy, { allowTargets: [] });
  for (const [index, handler] of handlers.entries()) {
    const match = valueAt(handler, ['match']);
    const exact = Object.entries(isFields(match) ? match : {}).filter(([, value]) => typeof value === 'string');
    under(['event_handlers', index], () => {
      let check: ReturnType<typeof sample>['check'];
      try {
        check = sample(params, Object.fromEntries(exact)).check;
      } catch (error) {
        throw new FieldError(['match'], messageOf(error));
      }
      const actions = valueAt(handler, ['handler', 'actions']);
      for (const [at, action] of Array.isArray(actions) ? actions.entries() : []) {
        if (check && !JSON.stringify(action).includes('{{'))
          under(['handler', 'actions', at], () => check?.(offer.read(action)));
      }
    });
  }
}
