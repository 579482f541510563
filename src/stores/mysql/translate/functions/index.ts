import { CALENDAR } from './calendar.ts';
import { CLOCK } from './clock.ts';
import type { Definition } from './definition.ts';
import { ENCODINGS } from './encodings.ts';
import { JSON_FUNCTIONS } from './json.ts';
import { LOGIC } from './logic.ts';
import { NUMBERS } from './numbers.ts';
import { SESSION } from './session.ts';
import { STRINGS } from './strings.ts';

export const FUNCTIONS: Map<string, Definition> = new Map(
  [CALENDAR, CLOCK, ENCODINGS, JSON_FUNCTIONS, LOGIC, NUMBERS, SESSION, STRINGS]
    .flatMap((definitions) => Object.entries(definitions))
    .flatMap(([names, definition]) => names.split(', ').map((name) => [name, definition] as const)),
);
