import { findCommand } from './commands/table.ts';
import { literal, parseScript } from './parse.ts';
import { assignmentIn } from './run.ts';
import { BadSyntax, type Script } from './tree.ts';

interface Reading {
  script?: Script;
  problem?: BadSyntax;
  /** Where the line is one command, with no redirection, assignment or substitution. */
  words?: string[];
  /** The interpreter has something to do for it. */
  isKnown: boolean;
}

/** What can be told of a command line without running it. */
export function readLine(text: string): Reading {
  try {
    const script = parseScript(text);
    const [command, ...others] = script.flatMap(({ commands }) => commands);
    const isAlone = command?.kind === 'simple' && others.length + command.redirects.length === 0;
    const written = isAlone && !assignmentIn(command.words[0] ?? []) && !script[0]?.isNegated ? command.words : [];
    const words = written.map(literal);
    if (words.length === 0 || !words.every((word) => word !== undefined)) return { script, isKnown: true };
    return { script, words, isKnown: findCommand(words[0] as string) !== undefined };
  } catch (error) {
    if (error instanceof BadSyntax) return { problem: error, isKnown: false };
    throw error;
  }
}
