import { Stopped } from './limits.ts';

const MAX_WORK = 4_000_000;
const TOKEN = /\\(.)|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]]){0,256})\]|./gsu;
const CLASSES: Record<string, string> = {
  alnum: '0-9A-Za-z',
  alpha: 'A-Za-z',
  blank: '\t ',
  digit: '0-9',
  lower: 'a-z',
  print: ' -~',
  punct: '!-/:-@[-`{-~',
  space: '\t-\r ',
  upper: 'A-Z',
  xdigit: '0-9A-Fa-f',
};

/** The ranges in a set such as `a-z_[:digit:]`. */
export function rangesOf(set: string): [first: string, last: string][] {
  const plain = set.replace(
    /\[:(\w+):\]/g,
    (whole, name: string) => (Object.hasOwn(CLASSES, name) && CLASSES[name]) || whole,
  );
  return [...plain.matchAll(/(.)(?:-(.))?/gsu)].map(([, first = '', last = first]) => [first, last]);
}

export function escapePattern(text: string): string {
  return text.replace(/[\\*?[]/g, '\\$&');
}

export function unescapePattern(pattern: string): string {
  return pattern.replace(/\\(.)/gs, '$1');
}

export function hasWildcard(pattern: string): boolean {
  return /[*?[]/.test(pattern.replace(/\\./gs, ''));
}

/** A glob's test. `weight` is how many times its caller means to run it on one text. */
export function compilePattern(pattern: string): (text: string, weight?: number) => boolean {
  if (pattern.length > 4096) throw new Stopped('a pattern is over 4096 characters');
  const tokens = [...pattern.matchAll(TOKEN)].map(([whole, escaped, negated, set]) => {
    if (whole === '*') return undefined;
    const ranges = set ? rangesOf(set) : undefined;
    if (ranges) return (one: string) => ranges.some(([first, last]) => one >= first && one <= last) === !negated;
    return (one: string) => whole === '?' || one === (escaped ?? whole);
  });
  return (text, weight = 1) => {
    if (text.length * pattern.length * weight > MAX_WORK) throw new Stopped('too much text for a pattern');
    const characters = [...text];
    let [at, star, resume] = [0, -1, 0];
    for (let index = 0; index < characters.length; ) {
      if (at < tokens.length && !tokens[at]) [star, resume] = [at++, index];
      else if (tokens[at]?.(characters[index] as string)) [at, index] = [at + 1, index + 1];
      else if (star < 0) return false;
      else [at, index] = [star + 1, ++resume];
    }
    return tokens.slice(at).every((token) => !token);
  };
}
