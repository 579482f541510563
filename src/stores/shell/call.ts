import { FileError } from '../tree/file-error.ts';
import { type Context, Unsupported } from './context.ts';
import { openInput, pathOf } from './devices.ts';
import { type Input, toRaw } from './streams.ts';

/** How a command runs others. */
export interface Runner {
  words(words: readonly string[], context: Context): Promise<number>;
  /** In the context's own shell. */
  text(text: string, context: Context): Promise<number>;
  /** In a new shell, whose $0, $1 and so on are `parameters`. */
  program(text: string, parameters: string[], context: Context): Promise<number>;
  knows(name: string): boolean;
}

/** It sets `call.status`, which starts at 0. */
export type Builtin = (call: Call) => unknown;

/** One run of one command. */
export class Call {
  readonly name: string;
  /** Once `options` has been called, the operands alone. */
  args: string[];
  readonly context: Context;
  readonly runner: Runner;
  status = 0;
  #isOutputBroken = false;

  constructor([name = '', ...args]: readonly string[], context: Context, runner: Runner) {
    this.name = name;
    this.args = args;
    this.context = context;
    this.runner = runner;
  }

  /** As getopt, where a colon follows a letter that takes a value. With a leading +, options end at the first operand. */
  options(letters: string): Record<string, string | undefined> {
    const found: Record<string, string> = {};
    const [left, operands]: [string[], string[]] = [this.args.toReversed(), []];
    let isOver = false;
    for (let word = left.pop(); word !== undefined; word = left.pop()) {
      if (isOver || !/^-./s.test(word)) isOver = operands.push(word) > 0 && (isOver || letters[0] === '+');
      else if (word === '--') isOver = true;
      else if (word.startsWith('--')) throw new Unsupported(`unrecognized option '${word}'`);
      else this.#cluster(word, letters, found, left);
    }
    this.args = operands;
    return found;
  }

  path(name: string): string {
    return pathOf(name, this.context);
  }

  async write(bytes: Buffer): Promise<void> {
    await this.context.budget.move(bytes.length + 256);
    try {
      await this.context.stdout(bytes);
    } catch (error) {
      this.#isOutputBroken = true;
      throw error;
    }
  }

  /** Text of one byte to a character. */
  printRaw(raw: string): Promise<void> {
    return this.write(Buffer.from(raw, 'latin1'));
  }

  print(text: string): Promise<void> {
    return this.printRaw(toRaw(text));
  }

  async fail(message: string, status = 1): Promise<void> {
    this.status = status;
    await this.context.stderr(Buffer.from(`${this.name}: ${message}\n`));
  }

  /** A name that is refused fails the command, and the rest are still tried. A failed write is no name's fault. */
  async each(names: readonly string[], work: (name: string) => unknown, status = 1): Promise<void> {
    for (const name of names) {
      await this.context.budget.step();
      try {
        await work(name);
      } catch (error) {
        if (!(error instanceof FileError) || this.#isOutputBroken) throw error;
        await this.fail(`${name}: ${error.message}`, status);
      }
    }
  }

  /** Each of the named files, or standard input. */
  eachInput(work: (input: Input, name: string) => unknown, status = 1, names = this.args): Promise<void> {
    const read = async (name: string): Promise<void> => {
      const { input, close } = await openInput(name === '-' ? '/dev/stdin' : name, this.context);
      try {
        await work(input, name);
      } finally {
        close();
      }
    };
    return this.each(names.length > 0 ? names : ['-'], read, status);
  }

  async eachLine(work: (line: string) => unknown, status = 1): Promise<void> {
    await this.eachInput(async (input) => {
      for await (const line of input.lines(this.context.budget)) await work(line);
    }, status);
  }

  async allLines(status = 1): Promise<string[]> {
    const lines: string[] = [];
    await this.eachLine((line) => {
      this.context.budget.hold(line.length + 128);
      lines.push(line);
    }, status);
    return lines;
  }

  #cluster(word: string, letters: string, found: Record<string, string>, left: string[]): void {
    for (let at = 1; at < word.length; at++) {
      const letter = word[at] as string;
      if (!/\w/.test(letter) || !letters.includes(letter)) throw new Unsupported(`invalid option -- '${letter}'`);
      const takesValue = letters.includes(`${letter}:`);
      const value = takesValue ? word.slice(at + 1) || left.pop() : letter;
      if (value === undefined) throw new Unsupported(`option requires an argument -- '${letter}'`);
      if (takesValue && letter in found) throw new Unsupported(`option given twice -- '${letter}'`);
      found[letter] = value;
      if (takesValue) return;
    }
  }
}
