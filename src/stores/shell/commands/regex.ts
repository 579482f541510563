// A peer's regular expressions run on RE2, whose time is linear.

import type { Matcher } from 're2js';
import { literalPattern } from '../../../base/text.ts';
import { Unsupported } from '../context.ts';
import { Stopped } from '../limits.ts';
import { toRaw } from '../streams.ts';

const MAX_PATTERN_LENGTH = 512;
/** The size of a program times the length of a line. */
const MAX_WORK = 4_000_000;
const TOKEN = /\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|./gs;

export type Dialect = 'basic' | 'extended' | 'fixed';
export type Search = (line: string) => Matcher;

function translated(pattern: string, dialect: Dialect): string {
  if (dialect === 'fixed') return literalPattern(pattern);
  return pattern.replace(TOKEN, (token, at: number) => {
    if (token.length > 2) return token.replaceAll('\\', '\\\\');
    if (token === '\\<' || token === '\\>') return '\\b';
    if (token === '*' && at === 0) return '\\*';
    if (dialect === 'extended' || !/[(){}|+?]$/.test(token)) return token;
    return token.length === 2 ? token.slice(1) : `\\${token}`;
  });
}

export async function compileSearch(
  pattern: string,
  dialect: Dialect,
  { ignoresCase = false, edges = ['', ''] } = {},
): Promise<Search> {
  const { RE2JS, RE2JSException } = await import('re2js');
  if (pattern.length > MAX_PATTERN_LENGTH) throw new Unsupported('the pattern is too long');
  try {
    const source = `${edges[0]}(?:${translated(toRaw(pattern), dialect)})${edges[1]}`;
    const program = RE2JS.compile(source, RE2JS.LONGEST_MATCH | (ignoresCase ? RE2JS.CASE_INSENSITIVE : 0));
    const size = program.programSize();
    return (line) => {
      if (line.length * size > MAX_WORK) throw new Stopped('too much text for a pattern');
      return program.matcher(line);
    };
  } catch (error) {
    throw error instanceof RE2JSException ? new Unsupported('invalid regular expression') : error;
  }
}
