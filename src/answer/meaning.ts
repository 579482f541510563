// What makes two events the same question, and that with credentials taken out.
import { type Fields, isFields, mapStrings } from '../base/json.ts';
import { HIDDEN, isSecretName, type Secrets } from '../base/secrets.ts';
import { isHidden } from '../kit/vocabulary.ts';
import type { Question } from './question.ts';

const NAMED_VALUE = /((?:^|[?&])([\w.-]{1,64})=)[^&\s]+|("([\w.-]{1,64})"\s*:\s*")(?:[^"\\]|\\.){1,4096}/g;

/** The protocol's own choice of fields, or else the plain ones, less where the event came from. */
export function meaningOf({ spec, fields }: Question): Fields {
  const entries = Object.entries(spec.meaning?.(fields) ?? fields);
  if (spec.meaning) return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  const counts = (name: string): boolean =>
    Boolean(spec.fields[name] && !isHidden(spec.fields[name])) && !/^(?:peer|remote)_addr/.test(name);
  return Object.fromEntries(entries.filter(([name, value]) => value !== undefined && counts(name)));
}

/** JSON in which the order of keys makes no difference. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) =>
    isFields(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** Hides the operator's secrets, and values that go by a name such as `password` in fields, a query or JSON text. */
export function withoutCredentials<T>(value: T, secrets: Secrets): T {
  const inText = (text: string): string =>
    secrets
      .redact(text)
      .replace(NAMED_VALUE, (whole, pair, pairName, member, memberName) =>
        isSecretName(pairName ?? memberName) ? (pair ?? member) + HIDDEN : whole,
      );
  const walk = (item: unknown): unknown => {
    if (Array.isArray(item)) return item.map(walk);
    if (!isFields(item)) return mapStrings(item, inText);
    return Object.fromEntries(
      Object.entries(item).map(([name, inner]) => [
        name,
        isSecretName(name) && typeof inner === 'string' && inner ? HIDDEN : walk(inner),
      ]),
    );
  };
  return walk(value) as T;
}
