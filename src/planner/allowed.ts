// What a call's grammar allows, of all that its prompt teaches. The prompt stays the same, so a backend need not read it again.
import { z } from 'zod';
import { mayMeanEffect } from '../answer/action-shapes.ts';
import { mainEvent } from '../answer/written-rules.ts';
import type { ActionSpec, Events } from '../kit/vocabulary.ts';
import { textFieldsOf } from './computed-rules.ts';
import { mayFail, mayGreet } from './cues.ts';
import { fails } from './failures.ts';
import { CODE, mostCasesIn, quotedIn } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';
import type { Focus } from './server-plan.ts';

/** `events` with what `narrow` leaves of each action. */
function narrowed(events: Events, narrow: (action: ActionSpec, type: string) => ActionSpec | undefined): Events {
  const left = Object.entries(events).flatMap(([id, spec]) => {
    const answers = Object.entries(spec.answers)
      .map(([type, action]) => [type, narrow(action, type)] as const)
      .filter(([, action]) => action && !action.hidden);
    return answers.length > 0 ? [[id, { ...spec, answers: Object.fromEntries(answers) }]] : [];
  });
  return left.length > 0 ? Object.fromEntries(left) : events;
}

function withField(action: ActionSpec, name: string, schema: z.ZodType): ActionSpec {
  return { ...action, schema: z.object({ ...(action.schema as z.ZodObject).shape, [name]: schema }) };
}

export function allowedEvents(taught: Events, { request, insists, computed, isRest }: Focus): Events {
  const meant = Object.entries(taught).filter(
    ([id, { cue, opening }]) =>
      id === mainEvent(taught) ||
      (isRest ? !opening && !cue : opening ? mayGreet(request) : (cue?.test(request) ?? true)),
  );
  const isCalm = computed !== 'script' && !mayFail(request);
  const [status, another] = (outsideQuotes(request).match(CODE) ?? [])
    .map(Number)
    .filter((code) => code >= 300 && code < 600);
  const texts = z.enum(quotedIn(request).flatMap((text) => [text, `${text}\n`]));
  return narrowed(meant.length > 0 ? Object.fromEntries(meant) : taught, (action, type) => {
    if (isCalm && !action.effect && fails({ type })) return undefined;
    if (computed !== 'script' && !mayMeanEffect(request, action)) return undefined;
    const [field] = textFieldsOf(action);
    if (insists === 'quoted') return field ? withField(action, field, texts) : undefined;
    const isOnlyStatus = isRest && status && !another && mostCasesIn(request) <= 2 && type === 'send_http_response';
    return isOnlyStatus ? withField(action, 'status', z.int().min(status).max(status)) : action;
  });
}
