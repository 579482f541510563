import type { EventSpec } from '../kit/vocabulary.ts';

/** The keys that a dotted path such as `headers.Host` names in an event, or undefined when it has no such field. */
export function eventPath(dotted: string, spec: EventSpec): string[] | undefined {
  const [field = '', ...rest] = dotted.split('.');
  if (!Object.hasOwn(spec.fields, field)) return undefined;
  return [field, ...(spec.caseless?.includes(field) ? rest.map((key) => key.toLowerCase()) : rest)];
}
