// The words of a master file (RFC 1035, 5.1), with its comments, quotes and parentheses dealt with.
import { type Source, sourceFault } from '../../base/source.ts';

/** One record or directive. Its words keep their quotes and backslashes. */
export interface ZoneLine {
  line: number;
  /** It starts with a space, and so has the owner of the one before. */
  isIndented: boolean;
  words: string[];
}

const MAX_WORDS = 2000;
const TOKEN = /[ \t\r]+|;.*|[\n()]|(?:[^ \t\r\n;()"\\]|\\.|"(?:[^"\\\n]|\\.){0,65535}"){1,65535}/y;

export function* zoneLines(source: Source): Generator<ZoneLine> {
  const text = `${source.text}\n`;
  let entry: ZoneLine = { line: 1, isIndented: /^[ \t]/.test(text), words: [] };
  let isOpen = false;
  for (let at = 0, line = 1; at < text.length; ) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(text)?.[0];
    if (!token)
      throw sourceFault(source, line, text[at] === '"' ? 'a quote is not closed' : 'a backslash ends the line');
    at += token.length;
    if (token === '(' || token === ')') {
      if (isOpen === (token === '('))
        throw sourceFault(source, line, isOpen ? 'a "(" is inside another' : 'a ")" has no "("');
      isOpen = !isOpen;
    } else if (token === '\n') {
      line++;
      if (isOpen) continue;
      if (entry.words.length > 0) yield entry;
      entry = { line, isIndented: text[at] === ' ' || text[at] === '\t', words: [] };
    } else if (!/^[ \t\r;]/.test(token) && entry.words.push(token) > MAX_WORDS) {
      throw sourceFault(source, entry.line, `a record has over ${MAX_WORDS} words. A ")" may be missing`);
    }
  }
  if (isOpen) throw sourceFault(source, entry.line, 'a "(" is not closed');
}
