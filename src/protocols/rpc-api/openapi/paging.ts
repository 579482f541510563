// One page of a collection, by the names that APIs commonly give to paging.
import { type Fields, isFields, own } from '../../../base/json.ts';
import { type Follow, mayBeNull, viewOf } from '../../../kit/schema-view.ts';
import { asText } from '../../../kit/text-or-json.ts';
import { unmarked } from './long-integers.ts';
import type { Call } from './request.ts';

const LIMIT = /^(?:limit|per_?page|page_?size|max_?results)$/i;
const START = /^(?:offset|skip|cursor|after|(?:page|next|continuation)_?(?:token|cursor))$/i;
const TOTAL = /^(?:total|count|total_?(?:count|items|results))$/i;
const HAS_MORE = /^(?:more|has_?(?:more|next)(?:_?page)?)$/i;
const NEXT = /^(?:next|next_?(?:page|url|link)|(?:next_?)?(?:page_?)?(?:cursor|token))$/i;

export interface Page {
  records: Fields[];
  total: number;
  /** Where the next page starts, if there is one. */
  next: number | undefined;
}

export function pageOf(records: Fields[], { operation, values: { query } }: Call, follow: Follow): Page {
  const filters = Object.entries(query).filter(([name]) => records.some((record) => Object.hasOwn(record, name)));
  const texts = (value: unknown): string[] => [value ?? []].flat().map((one) => unmarked(asText(one)));
  const found = records.filter((record) =>
    filters.every(([name, wanted]) => texts(own(record, name)).some((one) => texts(wanted).includes(one))),
  );
  const count = (pattern: RegExp): number | undefined => {
    const declared = operation.parameters.filter(({ place, name }) => place === 'query' && pattern.test(name));
    const value =
      Object.entries(query).find(([name]) => pattern.test(name))?.[1] ?? viewOf(declared[0]?.schema, follow).default;
    return /^\d{1,15}$/.test(String(value)) ? Number(value) : undefined;
  };
  const [limit, page = 1] = [count(LIMIT), count(/^page$/)];
  const start = count(START) || Math.max(page - 1, 0) * (limit ?? 0);
  const end = start + (limit ?? Infinity);
  return { records: found.slice(start, end), total: found.length, next: limit && end < found.length ? end : undefined };
}

/** What stands around a list, made to tell the truth, so that a client that pages comes to an end. A cursor is an offset. */
export function aroundPage(example: Fields, schema: unknown, follow: Follow, page: Page): Fields {
  const view = viewOf(schema, follow);
  const entries = Object.entries(example).map(([name, value]): [string, unknown] => {
    const inner = own(view.properties, name);
    if (isFields(value)) return [name, aroundPage(value, inner, follow, page)];
    if (TOTAL.test(name) && typeof value === 'number') return [name, page.total];
    if (HAS_MORE.test(name) && typeof value === 'boolean') return [name, page.next !== undefined];
    if (!NEXT.test(name)) return [name, value];
    if (page.next !== undefined && /cursor|token/i.test(name))
      return [name, typeof value === 'number' ? page.next : String(page.next)];
    if (mayBeNull(viewOf(inner, follow))) return [name, null];
    const isPlain = typeof value === 'string' && !viewOf(inner, follow).format;
    return [name, !view.required.includes(name) ? undefined : isPlain ? '' : value];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
