// The grammar of POSIX.1 section 2.10, without functions. A command that ends in & runs like any other.
import { MAX_SOURCE_LENGTH } from './limits.ts';
import { Scanner } from './scanner.ts';
import {
  BadSyntax,
  type Body,
  type Command,
  type Pipeline,
  type Redirect,
  type Script,
  Unfinished,
  type Word,
} from './tree.ts';

const RESERVED = /(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|in|[{}!])(?=[\s;&|<>()]|$)/y;
const LIST_END = /(?:then|elif|else|fi|do|done|esac|\})(?=[\s;&|<>()]|$)|\)|;;|$/y;
const REDIRECT = /\d?(?:<<<|<<-?|>>|>&|<&|>\||>|<)|&>>?/y;

/** The word's text, if nothing in it is expanded. */
export function literal(word: Word): string | undefined {
  const texts = word.flatMap((part) => (part.kind === 'text' ? [part.text] : []));
  return texts.length === word.length ? texts.join('') : undefined;
}

class Parser extends Scanner {
  /** Here-documents whose text starts after the next line end. */
  #awaited: Redirect[] = [];

  whole(): Script {
    const script = this.#list();
    if (this.at < this.text.length || this.#awaited.length > 0) throw this.unexpected();
    return script;
  }

  protected substitution(): Script {
    const script = this.#list();
    this.#expect(')');
    return script;
  }

  protected parseApart(text: string): Script {
    return new Parser(text, this.depth).whole();
  }

  #blanks(): void {
    while (this.take(/[ \t]+|\\\n|#[^\n]*/y));
  }

  #lineEnds(): void {
    for (this.#blanks(); this.take(/\n/y); this.#blanks())
      for (const redirect of this.#awaited.splice(0)) this.#document(redirect);
  }

  #document(redirect: Redirect): void {
    const end = literal(redirect.target);
    let text = '';
    for (;;) {
      const raw = this.take(/[^\n]*\n?/y);
      if (!raw) throw new Unfinished();
      const line = redirect.operator === '<<-' ? raw.replace(/^\t+/, '') : raw;
      if (line === end || line === `${end}\n`) break;
      text += line;
    }
    const isQuoted = redirect.target.some((part) => part.isQuoted);
    redirect.target = isQuoted ? [{ kind: 'text', text, isQuoted }] : new Parser(text, this.depth).quoted();
  }

  #accept(token: string): boolean {
    this.#blanks();
    const isThere = /^[();]/.test(token) ? this.text.startsWith(token, this.at) : this.peek(RESERVED) === token;
    if (isThere) this.at += token.length;
    return isThere;
  }

  #expect(token: string): void {
    if (!this.#accept(token)) throw this.unexpected();
  }

  #list(): Script {
    return this.nested(() => {
      const script: Script = [];
      for (let after: Pipeline['after'] = ';'; ; ) {
        this.#lineEnds();
        if (after === ';' && this.peek(LIST_END) !== undefined) return script;
        script.push(this.#pipeline(after));
        const joint = this.take(/&&|\|\||;(?!;)|&|(?=\n)/y);
        if (joint === undefined) return script;
        after = joint === '&&' || joint === '||' ? joint : ';';
      }
    });
  }

  /** A list that may not be empty, and the token that ends it. */
  #block(end?: string): Script {
    const script = this.#list();
    if (script.length === 0) throw this.unexpected();
    if (end) this.#expect(end);
    return script;
  }

  #pipeline(after: Pipeline['after']): Pipeline {
    const isNegated = this.#accept('!');
    const commands = [this.#command()];
    while (this.take(/\|(?!\|)/y)) {
      this.#lineEnds();
      commands.push(this.#command());
    }
    return { after, isNegated, commands };
  }

  #command(): Command {
    const compound = this.#compound();
    const [words, redirects]: [Word[], Redirect[]] = [[], []];
    if (!compound && this.peek(LIST_END) !== undefined) throw this.unexpected();
    for (this.#blanks(); ; this.#blanks()) {
      const operator = this.take(REDIRECT);
      const word = operator || compound ? [] : this.word();
      if (operator) redirects.push(this.#redirect(operator));
      else if (word.length > 0) words.push(word);
      else break;
    }
    if (!compound && words.length + redirects.length === 0) throw this.unexpected();
    return { ...(compound ?? { kind: 'simple', words }), redirects };
  }

  #redirect(written: string): Redirect {
    const operator = written.replace(/^\d/, '');
    const descriptor = operator === written ? Number(!operator.startsWith('<')) : Number(written[0]);
    if (descriptor > 2 || (descriptor === 0) !== operator.startsWith('<') || operator === '<&')
      throw new BadSyntax(`${written}: bad file descriptor`);
    const redirect = { descriptor, operator, target: this.#neededWord() };
    if (operator === '<<' || operator === '<<-') this.#awaited.push(redirect);
    return redirect;
  }

  #neededWord(): Word {
    this.#blanks();
    const word = this.word();
    if (word.length > 0) return word;
    throw this.at < this.text.length
      ? this.unexpected()
      : new BadSyntax("syntax error near unexpected token `newline'");
  }

  #compound(): Body | undefined {
    if (this.#accept('(')) return { kind: 'group', body: this.#block(')'), isSubshell: true };
    if (this.#accept('{')) return { kind: 'group', body: this.#block('}'), isSubshell: false };
    if (this.#accept('if')) return this.#if();
    if (this.#accept('for')) return this.#for();
    if (this.#accept('case')) return this.#case();
    const isUntil = this.#accept('until');
    if (!isUntil && !this.#accept('while')) return undefined;
    return { kind: 'while', test: this.#block('do'), body: this.#block('done'), isUntil };
  }

  #if(): Body {
    const [test, body] = [this.#block('then'), this.#block()];
    if (this.#accept('elif')) {
      const commands = [{ ...this.nested(() => this.#if()), redirects: [] }];
      return { kind: 'if', test, body, otherwise: [{ after: ';', isNegated: false, commands }] };
    }
    const otherwise = this.#accept('else') ? this.#block() : [];
    this.#expect('fi');
    return { kind: 'if', test, body, otherwise };
  }

  #for(): Body {
    this.#blanks();
    const name = this.take(/[A-Za-z_]\w*/y);
    if (!name) throw this.unexpected();
    this.#expect('in');
    const words: Word[] = [];
    for (this.#blanks(); this.take(/;|(?=\n)|$/y) === undefined; this.#blanks()) words.push(this.#neededWord());
    this.#lineEnds();
    this.#expect('do');
    return { kind: 'for', name, words, body: this.#block('done') };
  }

  #case(): Body {
    const word = this.#neededWord();
    const arms: { patterns: Word[]; body: Script }[] = [];
    this.#expect('in');
    for (this.#lineEnds(); !this.#accept('esac'); this.#lineEnds()) {
      if (this.at >= this.text.length) throw new Unfinished();
      this.#accept('(');
      const patterns = [this.#neededWord()];
      for (this.#blanks(); this.take(/\|/y); this.#blanks()) patterns.push(this.#neededWord());
      this.#expect(')');
      arms.push({ patterns, body: this.#list() });
      this.#accept(';;');
    }
    return { kind: 'case', word, arms };
  }
}

/** It throws only BadSyntax. */
export function parseScript(text: string): Script {
  if (text.length > MAX_SOURCE_LENGTH) throw new BadSyntax(`the input is over ${MAX_SOURCE_LENGTH} characters`);
  return new Parser(text, 0).whole();
}
