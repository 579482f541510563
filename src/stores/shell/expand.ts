// Words to arguments: the tilde, variables, substitutions, splitting and globs.
import { FileError } from '../tree/file-error.ts';
import { calculate } from './arithmetic.ts';
import type { Context } from './context.ts';
import { pathOf } from './devices.ts';
import { MAX_TEXT_LENGTH, MAX_WORDS, Stopped } from './limits.ts';
import { compilePattern, escapePattern, hasWildcard, unescapePattern } from './patterns.ts';
import type { Part, Script, Word } from './tree.ts';

function bounded(length: number, words = 0): void {
  if (length > MAX_TEXT_LENGTH || words > MAX_WORDS) throw new Stopped('argument list too long');
}

function trimmed(value: string, operator: string, pattern: string): string {
  const matches = compilePattern(pattern);
  for (let step = 0; step <= value.length; step++) {
    const length = operator.length === 2 ? value.length - step : step;
    const cut = operator[0] === '#' ? length : value.length - length;
    const [head, tail] = [value.slice(0, cut), value.slice(cut)];
    if (matches(operator[0] === '#' ? head : tail, value.length)) return operator[0] === '#' ? tail : head;
  }
  return value;
}

function orRefused(error: unknown): undefined {
  if (!(error instanceof FileError)) throw error;
}

export class Expander {
  /** Of the last command substitution. */
  status = 0;
  #context: Context;
  #run: (script: Script, context: Context) => Promise<number>;

  /** `run` runs a subshell. */
  constructor(context: Context, run: (script: Script, context: Context) => Promise<number>) {
    this.#context = context;
    this.#run = run;
  }

  /** One string, with no splitting or globs. `quote` is applied to the quoted parts. */
  async text(word: Word, quote = (text: string): string => text): Promise<string> {
    let text = '';
    for (const part of this.#withHome(word)) {
      const value = await this.#value(part);
      text += part.isQuoted ? quote(value) : value;
      bounded(text.length);
    }
    return text;
  }

  pattern(word: Word): Promise<string> {
    return this.text(word, escapePattern);
  }

  async words(words: readonly Word[]): Promise<string[]> {
    const all: string[] = [];
    let length = 0;
    for (const word of words) {
      for (const pattern of await this.#fields(word)) {
        const found = hasWildcard(pattern) ? await this.#glob(pattern) : [];
        for (const one of found.length > 0 ? found : [unescapePattern(pattern)]) {
          length += one.length;
          bounded(length, all.push(one));
        }
      }
    }
    return all;
  }

  /** Each field as a pattern, in which quoted text is escaped. */
  async #fields(word: Word): Promise<string[]> {
    const fields: (string | undefined)[] = [undefined];
    const isAll = (part?: Part): boolean => part?.kind === 'variable' && part.name === '@' && part.isQuoted;
    const given = this.#context.state.parameters.slice(1);
    if (word.length === 2 && isAll(word[1]) && (await this.text(word)) === '' && given.length === 0) return [];
    let length = 0;
    for (const part of this.#withHome(word)) {
      const value = await this.#value(part);
      const splits = !part.isQuoted && part.kind !== 'text';
      const pieces = splits ? value.split(/[ \t\n]+/) : isAll(part) ? given : [value];
      length += value.length;
      bounded(length, fields.length + pieces.length);
      for (const [index, piece] of pieces.entries()) {
        if (index > 0) fields.push(undefined);
        const escaped = part.isQuoted ? escapePattern(piece) : piece.replaceAll('\\', '\\\\');
        if (piece || !splits) fields.push((fields.pop() ?? '') + escaped);
      }
    }
    return fields.filter((field) => field !== undefined);
  }

  #withHome(word: Word): Word {
    const [first, ...rest] = word;
    if (first?.kind !== 'text' || first.isQuoted || !/^~(\/|$)/.test(first.text)) return word;
    const home = this.#context.state.get('HOME') ?? '/';
    const tail = first.text.slice(home === '/' ? 2 : 1);
    return [{ kind: 'text', text: home, isQuoted: true }, { ...first, text: tail }, ...rest];
  }

  async #value(part: Part): Promise<string> {
    const { state, budget } = this.#context;
    if (part.kind === 'text') return part.text;
    await budget.step();
    if (part.kind === 'sum') return String(calculate(await this.text(part.word), state));
    if (part.kind === 'output') return this.#output(part.script);
    const { name, operator = '', operand = [] } = part;
    const value = name === 'RANDOM' ? String(Math.floor(Math.random() * 32_768)) : state.get(name);
    await budget.move(value?.length ?? 0);
    if (operator === '') return value ?? '';
    if (operator === 'length') return String([...(value ?? '')].length);
    if (/^[#%]/.test(operator)) return trimmed(value ?? '', operator, await this.pattern(operand));
    const isSet = operator.startsWith(':') ? Boolean(value) : value !== undefined;
    if (operator.endsWith('+')) return isSet ? this.text(operand) : '';
    if (isSet) return value ?? '';
    const fallback = await this.text(operand);
    if (operator.endsWith('=')) state.set(name, fallback);
    return fallback;
  }

  async #output(script: Script): Promise<string> {
    const chunks: Buffer[] = [];
    let length = 0;
    const stdout = (bytes: Buffer): void => {
      length += bytes.length;
      bounded(length);
      this.#context.budget.hold(bytes.length + 32);
      chunks.push(bytes);
    };
    this.status = await this.#run(script, { ...this.#context, stdout, isOnScreen: false });
    const bytes = Buffer.concat(chunks);
    return bytes.toString('utf8', 0, bytes.findLastIndex((byte) => byte !== 0x0a) + 1).replaceAll('\0', '');
  }

  async #glob(pattern: string): Promise<string[]> {
    const { files, budget } = this.#context;
    const names = pattern.split('/');
    const inFolder = async (prefix: string): Promise<string[]> =>
      (await files.list(pathOf(prefix || '.', this.#context))).map(({ name }) => name);
    const exists = async (path: string): Promise<boolean> => {
      const entry = await files.stat(pathOf(path, this.#context));
      return entry.isFolder || !path.endsWith('/');
    };
    if (names.length > 64) return [];
    let found = [''];
    for (const [index, name] of names.entries()) {
      const [next, slash]: [string[], string] = [[], index < names.length - 1 ? '/' : ''];
      const matches = hasWildcard(name) && compilePattern(name);
      for (const prefix of found) {
        await budget.step();
        const plain = prefix + unescapePattern(name) + slash;
        if (!matches && (slash || (await exists(plain).catch(orRefused)))) next.push(plain);
        if (!matches) continue;
        for (const one of (await inFolder(prefix).catch(orRefused)) ?? []) {
          await budget.pause();
          if (matches(one) && (one[0] !== '.' || name[0] === '.')) bounded(0, next.push(prefix + one + slash));
        }
      }
      found = next;
    }
    return found;
  }
}
