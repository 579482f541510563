// Just enough of PostgreSQL's lexical rules to find where statements end, and what kind each is.

const HEAD_TOKENS = 64;
const WORD = /[A-Za-z_\u0080-\uffff][\w$\u0080-\uffff]*/y;
const NUMBER = /\d+(?:\.\d*)?|\$\d+/y;
const DOLLAR_TAG = /\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$/y;
const SPACE = /[ \t\n\r\f\v]+|--[^\n\r]*/y;

export interface Token {
  kind: 'word' | 'name' | 'string' | 'number' | 'parameter' | 'symbol';
  /** A word in lower case, and a quoted name or string without its quotes. */
  value: string;
  start: number;
  end: number;
}

export interface Statement {
  /** Without its semicolon, or the space and comments around it. */
  text: string;
  /** Where it is in the text that it came from. Tokens count from the same place. */
  start: number;
  end: number;
  /** Its first tokens. */
  head: Token[];
  /** Its first word. */
  verb: string;
  /** Its first tokens with single spaces. Each quoted name stands as `"`, and each string as `'`. */
  outline: string;
  parameterCount: number;
  /** It is a COPY FROM STDIN, whose `from` is at this place. */
  stdinAt?: number;
}

function matchEnd(pattern: RegExp, sql: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(sql) ? pattern.lastIndex : 0;
}

function commentEnd(sql: string, start: number): number {
  let depth = 0;
  for (let at = start; at < sql.length; at++) {
    if (sql.startsWith('/*', at)) depth++;
    else if (sql.startsWith('*/', at)) depth--;
    else continue;
    at++;
    if (depth === 0) return at + 1;
  }
  return 0;
}

function quoteEnd(sql: string, start: number, backslashes: boolean): number {
  for (let at = start + 1; at < sql.length; at++) {
    if (backslashes && sql[at] === '\\') at++;
    else if (sql[at] === sql[start] && sql[++at] !== sql[start]) return at;
  }
  return sql.length;
}

function tokenAt(sql: string, start: number): Token {
  const first = sql[start] as string;
  const escaped = (first === 'e' || first === 'E') && sql[start + 1] === "'";
  if (escaped || first === "'" || first === '"') {
    const open = escaped ? start + 1 : start;
    const quote = sql[open] as string;
    const end = quoteEnd(sql, open, escaped);
    const value = sql.slice(open + 1, end - 1).replaceAll(quote + quote, quote);
    return { kind: quote === '"' ? 'name' : 'string', value, start, end };
  }
  let end = matchEnd(WORD, sql, start);
  if (end) {
    const value = sql.slice(start, end).replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
    return { kind: 'word', value, start, end };
  }
  end = matchEnd(NUMBER, sql, start);
  if (end) return { kind: first === '$' ? 'parameter' : 'number', value: sql.slice(start, end), start, end };
  end = matchEnd(DOLLAR_TAG, sql, start);
  if (end) {
    const close = sql.indexOf(sql.slice(start, end), end);
    if (close < 0) return { kind: 'string', value: '', start, end: sql.length };
    return { kind: 'string', value: sql.slice(end, close), start, end: close + end - start };
  }
  // A comment that never closes is left for PostgreSQL to refuse.
  return { kind: 'symbol', value: first, start, end: sql.startsWith('/*', start) ? sql.length : start + 1 };
}

export function* tokensOf(sql: string, from = 0): Generator<Token> {
  for (let at = from; at < sql.length; ) {
    const skipped = sql.startsWith('/*', at) ? commentEnd(sql, at) : matchEnd(SPACE, sql, at);
    const token = skipped ? undefined : tokenAt(sql, at);
    at = token?.end ?? skipped;
    if (token) yield token;
  }
}

const outlined = ({ kind, value }: Token): string => (kind === 'name' ? '"' : kind === 'string' ? "'" : value);

/** The first statement at or after `from`. Its `end` is past its semicolon. */
export function nextStatement(sql: string, from = 0): Statement | undefined {
  const head: Token[] = [];
  let last: Token | undefined;
  let end = sql.length;
  let parameterCount = 0;
  let stdinAt: number | undefined;
  let parentheses = 0;
  // Semicolons also stand inside a function's BEGIN ATOMIC ... END, where CASE has an END too.
  let blocks = 0;
  for (const token of tokensOf(sql, from)) {
    const text = outlined(token);
    const before = last && outlined(last);
    if (text === ';' && parentheses <= 0 && blocks === 0) {
      if (!last) continue;
      end = token.end;
      break;
    }
    if (text === '(') parentheses++;
    else if (text === ')') parentheses--;
    else if (text === 'atomic' && before === 'begin' && head[0]?.value === 'create') blocks++;
    else if (blocks > 0 && (text === 'case' || text === 'end')) blocks += text === 'case' ? 1 : -1;
    else if (token.kind === 'parameter') parameterCount = Math.max(parameterCount, Number(text.slice(1)));
    else if (before === 'from' && (text === 'stdin' || text === 'stdout') && parentheses === 0) stdinAt ??= last?.start;
    if (head.length < HEAD_TOKENS) head.push(token);
    last = token;
  }
  const [first] = head;
  if (!first || !last) return undefined;
  const verb = outlined(first);
  const outline = head.map(outlined).join(' ');
  return {
    text: sql.slice(first.start, last.end),
    start: first.start,
    end,
    head,
    verb,
    outline,
    // The parameters of a function or of PREPARE are not the statement's own.
    parameterCount: /^(?:prepare|create (?:or replace )?(?:function|procedure)) /.test(outline) ? 0 : parameterCount,
    stdinAt: verb === 'copy' ? stdinAt : undefined,
  };
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
