import { type Actions, type EventSpec, request } from '../vocabulary.ts';

/** A host has taken a device into use. The answer is the input that the device then makes. */
export function attached<A extends Actions>(about: string, answers: A): EventSpec<Record<never, never>, A> {
  return request({ about, fields: {}, example: {}, answers, gathers: true });
}
