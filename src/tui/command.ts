// How a command is declared, and what it is given.
import { FieldError, UsageError } from '../base/errors.ts';
import type { Desk } from '../desk/desk.ts';
import type { Document } from '../engine/document.ts';

export interface Shell {
  readonly desk: Desk;
  readonly width: number;
  /** What web search uses when it is on. */
  searchProvider: string | undefined;
  /** Shows text, which is made safe for the terminal. */
  say(text: string): void;
  /** Runs operator actions, under the spinner. */
  apply(document: Document): Promise<void>;
  /** Runs other work under the spinner, where Esc and Ctrl+C cancel it. */
  wait<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  quit(): void;
}

export interface Command {
  /** Its arguments, as /help shows them. */
  takes?: string;
  about: string;
  /** What Tab offers for its first argument. */
  choices?(shell: Shell): readonly string[];
  run(words: string, shell: Shell): unknown;
}

/** Thrown for arguments that do not fit. The command's usage is shown. */
export class WrongArguments extends UsageError {}

export function act(shell: Shell, ...actions: unknown[]): Promise<void> {
  return shell.apply({ actions, blame: ({ path, problem }) => new FieldError(path.slice(1), problem) });
}

/** An id such as 7, #7 or conn-7, and what follows it. */
export function leadingId(words: string): [id: number | undefined, rest: string] {
  const [, id, rest = words] =
    /^(?:(?:server|client|conn(?:ection)?|peer)[\s-]+)?#?(\d{1,9})(?:\s+|$)(.*)$/is.exec(words) ?? [];
  return [id === undefined ? undefined : Number(id), rest];
}

export function oneOf<T extends string>(word: string, known: readonly T[]): T {
  const found = known.find((one) => one === word.toLowerCase());
  if (!found) throw new WrongArguments();
  return found;
}
