// An action's field that takes any JSON value. A model's schema cannot say "any", so it writes the value as JSON text.
import { z } from 'zod';
import { type Fields, nestsDeeperThan, tryJson } from '../base/json.ts';
import { type Action, hidden, Invalid } from './vocabulary.ts';

export const MAX_JSON_DEPTH = 64;
/** A JSON string, which stays as it is, or a template that stands outside one. */
const BARE_TEMPLATE = /"(?:[^"\\]|\\.)*"?|(\{\{\s*event[^{}"]*\}\})/gs;

type JsonField<N extends string> = Record<N | `${N}_json`, z.ZodOptional<z.ZodUnknown>>;

export function jsonField<N extends string>(name: N, about: string, { isRequired = false } = {}): JsonField<N> {
  const description = `In place of ${name}: the same, written as JSON. What is not JSON is taken as text.`;
  return {
    [name]: hidden(z.unknown().optional().describe(about)),
    [`${name}_json`]: z
      .unknown()
      .optional()
      .meta({ description, contentMediaType: 'application/json', ...(isRequired && { model: 'required' }) }),
  } as JsonField<N>;
}

/** The field's value, in whichever way it was given. */
export function jsonIn(action: Fields, name: string): unknown {
  const written = action[`${name}_json`];
  if (typeof written !== 'string') return written ?? action[name];
  const quoted = (): string => written.replace(BARE_TEMPLATE, (whole, bare) => (bare ? `"${bare}"` : whole));
  const value = tryJson(/\{\{\s*event/.test(written) ? quoted() : written);
  return value === undefined ? written : value;
}

/** An action's `settle`. The text is read before templates are filled, so a peer's text stays one value. */
export function settleJson(name: string): (action: Action) => Action {
  return (action) => {
    const { [`${name}_json`]: written, ...rest } = action;
    const value = jsonIn(action, name);
    return written === undefined || nestsDeeperThan(value, MAX_JSON_DEPTH)
      ? action
      : ({ ...rest, [name]: value } as Action);
  };
}

/** For an action's `check`. It gives the value. */
export function checkedJson(action: Fields, name: string): unknown {
  const value = jsonIn(action, name);
  if (nestsDeeperThan(value, MAX_JSON_DEPTH)) throw new Invalid([name], `nests more than ${MAX_JSON_DEPTH} deep`);
  return value;
}
