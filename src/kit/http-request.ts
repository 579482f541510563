// A request's target, as events give it.
import { z } from 'zod';
import { hidden } from './vocabulary.ts';

export const targetFields = {
  path: z.string().describe('Percent-decoded, without the query.'),
  query_string: z.string(),
  query: hidden(z.record(z.string(), z.string()).describe('The query, decoded. Of a repeated name, the last value.')),
};

/** Escapes that stand for a path's own punctuation, such as %2F, stay as they are. */
export function decodePath(path: string): string {
  try {
    return path.includes('%') ? decodeURI(path) : path;
  } catch {
    return path;
  }
}

/** Percent-encodes what cannot stand in a request line, and leaves existing escapes alone. */
export function encodePath(path: string): string {
  return path
    .replace(/#.*/s, '')
    .replace(/[^\x21-\x7e]+/g, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

/** Most queries have nothing to decode, and splitting is several times quicker. */
function queryOf(text: string): Record<string, string> {
  if (/[%+?\x80-\uffff]|__proto__/.test(text)) return Object.fromEntries(new URLSearchParams(text));
  const query: Record<string, string> = {};
  for (let at = 0, end = 0; at < text.length; at = end + 1) {
    end = text.indexOf('&', at);
    if (end < 0) end = text.length;
    const pair = text.slice(at, end);
    const equals = pair.indexOf('=');
    if (equals >= 0) query[pair.slice(0, equals)] = pair.slice(equals + 1);
    else if (pair) query[pair] = '';
  }
  return query;
}

/** A request to a proxy has the origin in front. */
export function withoutOrigin(url: string): string {
  return url[0] === '/' ? url : url.replace(/^[a-z]+:\/\/[^/?]*\/?/i, '/');
}

export function describeTarget(url: string): z.output<z.ZodObject<typeof targetFields>> {
  const target = withoutOrigin(url);
  const mark = target.indexOf('?');
  const query_string = mark < 0 ? '' : target.slice(mark + 1);
  return { path: decodePath(mark < 0 ? target : target.slice(0, mark)), query_string, query: queryOf(query_string) };
}
