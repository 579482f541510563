import { fail } from '../errors.ts';
import { codeStart, quoteEnd } from '../statements.ts';
import { ESCAPES } from './escapes.ts';

/** The parts of sql_mode that change how a statement reads. */
export interface Dialect {
  backslashEscapes: boolean;
  ansiQuotes: boolean;
  pipesConcat: boolean;
}

export interface Token {
  /** A `name` was quoted, and a `word` was not. */
  kind: 'word' | 'name' | 'string' | 'number' | 'hex' | 'variable' | 'symbol' | 'end';
  text: string;
  /** A word in upper case, or a symbol. It is empty for other kinds, so that they never read as keywords. */
  key: string;
  start: number;
  end: number;
}

const NUMBER = /(?:\d+\.\d*|\.\d+|\d+)(?:e[+-]?\d+)?/iy;
const WORD = /[\w$\u0080-\uffff]+/y;
const BINARY = /x'([\da-f]*)'|0x([\da-f]+)\b|b'([01]{0,64})'|0b([01]{1,64})\b/iy;
const VARIABLE = /@@?[\w$.\u0080-\uffff]+/y;
const SYMBOL = /<=>|->>|->|<<|>>|<=|>=|<>|!=|:=|\|\||&&|[\s\S]/y;
const VERSIONED = /\/\*!(?:\d{5,6})?/y;

export const quoteName = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

export function syntaxError(sql: string, at: number): never {
  const line = sql.slice(0, at).split('\n').length;
  return fail(1064, `You have an error in your SQL syntax near '${sql.slice(at, at + 80)}' at line ${line}`);
}

function unquote(body: string, quote: string, escapes: boolean): string {
  if (!escapes || !body.includes('\\')) return body.includes(quote) ? body.replaceAll(quote + quote, quote) : body;
  const pattern = quote === "'" ? /\\([\s\S])|''/g : /\\([\s\S])|""/g;
  return body.replace(pattern, (_, char?: string) => (char === undefined ? quote : (ESCAPES[char] ?? char)));
}

function hexOf([, quoted, bare, ...bits]: RegExpExecArray): string {
  const digits = bits[0] ?? bits[1];
  if (digits === undefined) return quoted ?? (String(bare).length % 2 ? `0${bare}` : String(bare));
  return digits
    ? BigInt(`0b${digits}`)
        .toString(16)
        .padStart(2 * Math.ceil(digits.length / 8), '0')
    : '';
}

/** Gives a statement's tokens one by one, and then `end` for ever. */
export function tokenizer(sql: string, dialect: Dialect): () => Token {
  let at = 0;
  let inVersioned = false;
  let nameEnd = -1;
  const match = (pattern: RegExp, from = at): RegExpExecArray | null => {
    pattern.lastIndex = from;
    return pattern.exec(sql);
  };
  const token = (kind: Token['kind'], text: string, length: number, key = ''): Token => {
    const start = at;
    at += length;
    if (kind === 'word' || kind === 'name') nameEnd = at;
    return { kind, text, key, start, end: at };
  };
  const skip = (): void => {
    for (;;) {
      at = codeStart(sql, at);
      const opening = sql[at] === '/' && match(VERSIONED);
      if (!opening && !(inVersioned && sql.startsWith('*/', at))) return;
      inVersioned = Boolean(opening);
      at += opening ? opening[0].length : 2;
    }
  };
  return () => {
    skip();
    const char = sql[at];
    if (char === undefined) return token('end', '', 0);
    if (char === ',' || char === '(' || char === ')' || (char === '.' && nameEnd === at)) {
      return token('symbol', char, 1, char);
    }
    if (char === "'" || char === '"' || char === '`') {
      const isName = char === '`' || (char === '"' && dialect.ansiQuotes);
      const escapes = dialect.backslashEscapes && !isName;
      const end = quoteEnd(sql, at, escapes);
      if (end < 0) syntaxError(sql, at);
      return token(isName ? 'name' : 'string', unquote(sql.slice(at + 1, end - 1), char, escapes), end - at);
    }
    const binary = '0xXbB'.includes(char) && match(BINARY);
    if (binary) {
      if ((binary[1]?.length ?? 0) % 2) syntaxError(sql, at);
      return token('hex', hexOf(binary), binary[0].length);
    }
    const number = match(NUMBER)?.[0];
    const word = match(WORD)?.[0];
    if (number && number.length >= (word?.length ?? 0)) return token('number', number, number.length);
    if (word) return token('word', word, word.length, word.toUpperCase());
    const variable = char === '@' && match(VARIABLE)?.[0];
    if (variable) return token('variable', variable, variable.length);
    const symbol = match(SYMBOL)?.[0] ?? char;
    return token('symbol', symbol, symbol.length, symbol);
  };
}
