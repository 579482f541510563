import { fail, unsupported } from '../errors.ts';
import { type Dialect, syntaxError, type Token, tokenizer } from './tokens.ts';
import type { TableName } from './tree.ts';

const MAX_DEPTH = 200;
const MAX_NAME = 256;
const RESERVED = new Set(
  `ADD ALL ALTER AND AS ASC BETWEEN BY CASE CHECK COLLATE COLUMN CONSTRAINT CREATE CROSS DEFAULT DELETE DESC DISTINCT
  DIV DROP ELSE EXCEPT EXISTS FALSE FOR FORCE FOREIGN FROM GROUP HAVING IF IGNORE IN INDEX INNER INSERT INTERSECT
  INTERVAL INTO IS JOIN KEY LATERAL LEFT LIKE LIMIT LOCK MOD NATURAL NOT NULL ON OR ORDER OUTER PARTITION PRIMARY REGEXP
  RIGHT RLIKE SELECT SET STRAIGHT_JOIN TABLE THEN TRUE UNION UNIQUE UPDATE USE USING VALUES WHEN WHERE WINDOW WITH
  XOR`.split(/\s+/),
);

/** A place in a statement's tokens. Keywords are passed as one phrase, such as 'IF NOT EXISTS'. */
export class Cursor {
  readonly sql: string;
  readonly dialect: Dialect;
  parameters = 0;
  /** The statement has FOR UPDATE or the like. */
  locks = false;
  #read: () => Token;
  #ahead: Token[] = [];
  #lastEnd = 0;
  #depth = 0;

  constructor(sql: string, dialect: Dialect, maxTokens: number) {
    this.sql = sql;
    this.dialect = dialect;
    const read = tokenizer(sql, dialect);
    let left = maxTokens;
    this.#read = () => (left-- > 0 ? read() : fail(1473, `A statement of this kind has at most ${maxTokens} tokens`));
  }

  peek(distance = 0): Token {
    while (this.#ahead.length <= distance) this.#ahead.push(this.#read());
    return this.#ahead[distance] as Token;
  }

  next(): Token {
    const token = this.#ahead.shift() ?? this.#read();
    this.#lastEnd = token.end;
    return token;
  }

  at(...phrases: string[]): boolean {
    const { key } = this.peek();
    const continues = (phrase: string): boolean =>
      phrase[key.length] === ' ' && phrase.split(' ').every((word, index) => this.peek(index).key === word);
    return phrases.some((phrase) => phrase === key || continues(phrase));
  }

  /** Takes the first of the phrases that is next. */
  take<P extends string>(...phrases: P[]): P | undefined {
    const found = phrases.find((phrase) => this.at(phrase));
    if (found?.includes(' ')) for (const _ of found.split(' ')) this.next();
    else if (found) this.next();
    return found;
  }

  expect<P extends string>(...phrases: P[]): P {
    return this.take(...phrases) ?? this.fail();
  }

  /** Fails if valid MySQL that has no translation is next. */
  refuse(...phrases: string[]): void {
    const found = this.take(...phrases);
    if (found) unsupported(found);
  }

  fail(): never {
    return syntaxError(this.sql, this.peek().start);
  }

  atName(): boolean {
    const { kind, key } = this.peek();
    return kind === 'name' || (kind === 'word' && !RESERVED.has(key));
  }

  atEnd(): boolean {
    return this.peek().kind === 'end' || this.at(';');
  }

  name(): string {
    return this.atName() ? this.word() : this.fail();
  }

  /** A name where even a reserved word or a string will do. */
  word(): string {
    if (!['word', 'name', 'string'].includes(this.peek().kind)) this.fail();
    const { text } = this.next();
    return text.length > MAX_NAME ? fail(1059, `Identifier name '${text.slice(0, 100)}' is too long`) : text;
  }

  string(): string {
    return this.peek().kind === 'string' ? this.next().text : this.fail();
  }

  integer(): number {
    return this.peek().kind === 'number' && /^\d+$/.test(this.peek().text) ? Number(this.next().text) : this.fail();
  }

  tableName(): TableName {
    const first = this.name();
    return this.at('.') && this.peek(1).key !== '*' && this.next()
      ? { database: first, name: this.word() }
      : { name: first };
  }

  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.peek().key === ',' && this.next()) items.push(item());
    return items;
  }

  enclosed<T>(inner: () => T): T {
    this.expect('(');
    const result = this.nested(inner);
    this.expect(')');
    return result;
  }

  names(): string[] {
    return this.enclosed(() => this.list(() => this.name()));
  }

  nested<T>(inner: () => T): T {
    if (++this.#depth > MAX_DEPTH) fail(1473, `The statement nests over ${MAX_DEPTH} levels deep`);
    const result = inner();
    this.#depth--;
    return result;
  }

  /** What `inner` parses, and its text as written. */
  spanned<T>(inner: () => T): { tree: T; text: string } {
    const { start } = this.peek();
    const tree = inner();
    return { tree, text: this.sql.slice(start, this.#lastEnd) };
  }

  skipRest(): void {
    while (!this.atEnd()) this.next();
  }
}
