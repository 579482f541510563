// Finds where statements and placeholders are, without parsing.

const VERSION_NUMBER = 80040;

/** Just past the quoted text that opens at `start`, or -1 if it never closes. */
export function quoteEnd(sql: string, start: number, backslashEscapes: boolean): number {
  const quote = sql.charCodeAt(start);
  const escapes = backslashEscapes && sql[start] !== '`';
  for (let at = start + 1; at < sql.length; at++) {
    const code = sql.charCodeAt(at);
    if (code === 92 && escapes) at++;
    else if (code === quote && sql.charCodeAt(++at) !== quote) return at;
  }
  return -1;
}

/** Just past the comment at `at`, or `at` if there is none. A comment for our version or an older one is code. */
function commentEnd(sql: string, at: number): number {
  const char = sql[at];
  if (char === '#' || (char === '-' && sql[at + 1] === '-' && !(sql.charCodeAt(at + 2) > 32))) {
    const end = sql.indexOf('\n', at);
    return end < 0 ? sql.length : end;
  }
  if (char !== '/' || sql[at + 1] !== '*') return at;
  if (sql[at + 2] === '!' && !(Number(/^\d{5,6}/.exec(sql.slice(at + 3, at + 9))?.[0]) > VERSION_NUMBER)) return at;
  const end = sql.indexOf('*/', at + 2);
  return end < 0 ? sql.length : end + 2;
}

/** The first offset from `at` that is neither space nor comment. */
export function codeStart(sql: string, from: number): number {
  let at = from;
  while (at < sql.length) {
    const next = sql.charCodeAt(at) <= 32 ? at + 1 : commentEnd(sql, at);
    if (next === at) break;
    at = next;
  }
  return at;
}

/** Where `mark` next stands outside quotes and comments, or the text's length. */
export function findMark(sql: string, from: number, mark: string, backslashEscapes: boolean): number {
  let at = from;
  while (at < sql.length) {
    const char = sql[at];
    if (char === mark[0] && sql.startsWith(mark, at)) return at;
    if (char === "'" || char === '"' || char === '`') at = quoteEnd(sql, at, backslashEscapes);
    else at = Math.max(at + 1, commentEnd(sql, at));
    if (at < 0) break;
  }
  return sql.length;
}

/** Each statement, with the comments before it and without its semicolon. */
export function splitStatements(sql: string, backslashEscapes: boolean): string[] {
  const statements: string[] = [];
  for (let at = 0; at < sql.length; ) {
    const end = findMark(sql, at, ';', backslashEscapes);
    if (codeStart(sql, at) < end) statements.push(sql.slice(at, end).trim());
    at = end + 1;
  }
  return statements;
}

export function placeholderOffsets(sql: string, backslashEscapes: boolean): number[] {
  const offsets: number[] = [];
  for (let at = findMark(sql, 0, '?', backslashEscapes); at < sql.length; ) {
    offsets.push(at);
    at = findMark(sql, at + 1, '?', backslashEscapes);
  }
  return offsets;
}
