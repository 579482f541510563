import { clip } from '../../base/text.ts';
import { MAX_DEPTH } from './limits.ts';
import { BadSyntax, type Part, type Script, Unfinished, type Word } from './tree.ts';

const WORD_END = ' \t\n;&|<>()';
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', e: '\x1b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Backslash escapes, as printf has them. A numbered one gives the character with that code. */
export function unescaped(text: string): string {
  return text.replace(/\\(x[\da-fA-F]{1,2}|0?[0-7]{1,3}|[abefnrtv\\])/g, (_, code: string) => {
    if (code[0] === 'x') return String.fromCharCode(Number.parseInt(code.slice(1), 16));
    return /^\d/.test(code) ? String.fromCharCode(Number.parseInt(code, 8) & 0xff) : (ESCAPES[code] ?? code);
  });
}

/** Reads words. The grammar above them is the parser's. */
export abstract class Scanner {
  protected readonly text: string;
  protected at = 0;
  protected depth: number;

  constructor(text: string, depth: number) {
    this.text = text;
    this.depth = depth;
  }

  /** The commands of a `$(`, and its closing bracket. */
  protected abstract substitution(): Script;
  protected abstract parseApart(text: string): Script;

  /** `pattern` must be sticky. */
  protected peek(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    return pattern.exec(this.text)?.[0];
  }

  protected take(pattern: RegExp): string | undefined {
    const found = this.peek(pattern);
    this.at += found?.length ?? 0;
    return found;
  }

  protected unexpected(): BadSyntax {
    if (this.at >= this.text.length) return new Unfinished();
    const token = this.peek(/[;&|<>]{1,2}|[()]|[^\s;&|<>()]+/y) ?? 'newline';
    return new BadSyntax(`syntax error near unexpected token \`${clip(token, 40)}'`);
  }

  protected nested<T>(read: () => T): T {
    if (++this.depth > MAX_DEPTH) throw new BadSyntax(`syntax error: nested more than ${MAX_DEPTH} deep`);
    const result = read();
    this.depth--;
    return result;
  }

  /** Empty where no word starts. */
  protected word(ends = WORD_END): Word {
    const parts: Word = [];
    for (let next = this.text[this.at]; next !== undefined && !ends.includes(next); next = this.text[this.at]) {
      this.at++;
      if (next === "'") parts.push({ kind: 'text', text: this.#upTo(/[^']*'/y), isQuoted: true });
      else if (next === '"') for (const part of this.quoted('"')) parts.push(part);
      else if (next === '\\') this.#escape(parts);
      else if (next === '$' && this.take(/'/y)) {
        const text = unescaped(this.#upTo(/(?:[^'\\]|\\.)*'/sy).replaceAll("\\'", "'"));
        parts.push({ kind: 'text', text, isQuoted: true });
      } else append(parts, this.#part(next, false));
    }
    return parts;
  }

  /** Text in which only expansions count, up to `end` or to the end of the input. */
  protected quoted(end?: string): Word {
    const parts: Word = [{ kind: 'text', text: '', isQuoted: true }];
    for (let next = this.text[this.at++]; next !== end; next = this.text[this.at++]) {
      if (next === undefined) throw new Unfinished();
      if (next === '\\' && this.peek(end ? /["$`\\\n]/y : /[$`\\\n]/y)) this.#escape(parts);
      else append(parts, this.#part(next, true));
    }
    return parts;
  }

  #escape(parts: Word): void {
    const text = this.text[this.at++];
    if (text === undefined) throw new Unfinished();
    if (text !== '\n') append(parts, { kind: 'text', text, isQuoted: true });
  }

  #upTo(pattern: RegExp): string {
    const found = this.take(pattern);
    if (found === undefined) throw new Unfinished();
    return found.slice(0, -1);
  }

  #part(first: string, isQuoted: boolean): Part {
    if (first === '`') {
      const text = this.#upTo(/(?:[^`\\]|\\.)*`/sy).replace(/\\([`$\\])/g, '$1');
      return { kind: 'output', script: this.parseApart(text), isQuoted };
    }
    if (first !== '$') return { kind: 'text', text: first, isQuoted };
    if (this.take(/\(\(/y)) return { kind: 'sum', word: this.nested(() => this.#sum()), isQuoted };
    if (this.take(/\(/y)) return { kind: 'output', script: this.substitution(), isQuoted };
    if (this.take(/\{/y)) return this.nested(() => this.#braces(isQuoted));
    const name = this.take(/[A-Za-z_]\w*|[\d?$#@*!]/y);
    return name ? { kind: 'variable', name, isQuoted } : { kind: 'text', text: '$', isQuoted };
  }

  #braces(isQuoted: boolean): Part {
    const length = this.take(/#(?=\w)/y) && 'length';
    const name = this.take(/[A-Za-z_]\w*|\d+|[?$#@*!]/y);
    const operator = length ?? this.take(/:?[-+=]|##?|%%?/y);
    const operand = operator && !length ? this.word('}') : undefined;
    if (name && this.take(/\}/y)) return { kind: 'variable', name, operator, operand, isQuoted };
    throw this.at >= this.text.length ? new Unfinished() : new BadSyntax('bad substitution');
  }

  #sum(): Word {
    const parts: Word = [];
    for (let open = 0; open > 0 || !this.take(/\)\)/y); ) {
      const next = this.text[this.at++];
      if (next === undefined) throw new Unfinished();
      open += Number(next === '(') - Number(next === ')');
      append(parts, this.#part(next, true));
    }
    return parts;
  }
}

function append(parts: Word, part: Part): void {
  const last = parts.at(-1);
  if (last?.kind === 'text' && part.kind === 'text' && last.isQuoted === part.isQuoted) last.text += part.text;
  else parts.push(part);
}
