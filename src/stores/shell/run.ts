// Runs a parsed command line. Nothing here or in a command touches the host's files, processes or network.
import { FileError } from '../tree/file-error.ts';
import { Call, type Runner } from './call.ts';
import { findCommand } from './commands/table.ts';
import { Complaint, type Context, Jump, Unsupported } from './context.ts';
import { type Output, openInput, openOutput } from './devices.ts';
import { Expander } from './expand.ts';
import { MAX_DEPTH, MAX_STAGES, Stopped } from './limits.ts';
import { parseScript } from './parse.ts';
import { compilePattern } from './patterns.ts';
import { BrokenPipe, Input, Pipe } from './streams.ts';
import { BadSyntax, type Body, type Command, type Redirect, type Script, type Word } from './tree.ts';

const BROKEN_PIPE = 141;
export const NOT_FOUND = 127;

async function complain({ stderr }: Context, message: string, status: number): Promise<number> {
  await stderr(Buffer.from(`${message}\n`));
  return status;
}

function deeper(context: Context): Context {
  if (context.depth >= MAX_DEPTH) throw new Stopped(`nested more than ${MAX_DEPTH} deep`);
  return { ...context, depth: context.depth + 1 };
}

async function apart(context: Context, work: (context: Context) => Promise<number>): Promise<number> {
  try {
    return await work({ ...deeper(context), state: context.state.copy() });
  } catch (error) {
    if (error instanceof Jump) return error.status;
    throw error;
  }
}

function subshell(script: Script, context: Context): Promise<number> {
  return apart(context, (inner) => runScript(script, inner));
}

export const RUNNER: Runner = {
  words: (words, context) => runWords(words, deeper(context)),
  text: (text, context) => runScript(parseScript(text), deeper(context)),
  program: (text, parameters, context) =>
    apart(context, (inner) => {
      Object.assign(inner.state, { parameters, exitsOnError: false });
      return runScript(parseScript(text), inner);
    }),
  knows: (name) => findCommand(name) !== undefined,
};

async function runWords(words: readonly string[], context: Context): Promise<number> {
  const call = new Call(words, context, RUNNER);
  const builtin = findCommand(call.name);
  const answered = await context.offer(words, context, builtin !== undefined);
  if (answered !== undefined) return answered;
  if (!builtin) return complain(context, `sh: ${call.name}: command not found`, NOT_FOUND);
  try {
    await builtin(call);
    return call.status;
  } catch (error) {
    if (!(error instanceof Complaint || error instanceof FileError || error instanceof BadSyntax)) throw error;
    const status = error instanceof Complaint ? error.status : error instanceof BadSyntax ? 2 : 1;
    const instead = error instanceof Unsupported ? await context.offer(words, context, false) : undefined;
    return instead ?? complain(context, `${call.name}: ${error.message}`, status);
  }
}

export function assignmentIn([first, ...rest]: Word): [name: string, value: Word] | undefined {
  if (first?.kind !== 'text' || first.isQuoted) return undefined;
  const name = /^[A-Za-z_]\w*(?==)/.exec(first.text)?.[0];
  return name ? [name, [{ ...first, text: first.text.slice(name.length + 1) }, ...rest]] : undefined;
}

async function runSimple(written: readonly Word[], context: Context): Promise<number> {
  const { state } = context;
  const expander = new Expander(context, subshell);
  const start = [...written, []].findIndex((word) => !assignmentIn(word));
  const words = await expander.words(written.slice(start, start + 1));
  const rest = written.slice(start + 1);
  // What `export` assigns is not split.
  if (words[0] === 'export') for (const word of rest) words.push(await expander.text(word));
  else words.push(...(await expander.words(rest)));
  const earlier: [string, string | undefined][] = [];
  for (const word of written.slice(0, start)) {
    const [name, value] = assignmentIn(word) as [string, Word];
    earlier.unshift([name, state.get(name)]);
    state.set(name, await expander.text(value));
  }
  if (words.length === 0) return expander.status;
  try {
    return await runWords(words, context);
  } finally {
    for (const [name, value] of earlier) state.set(name, value);
  }
}

async function loop(body: Script, context: Context, next: () => Promise<boolean> | boolean): Promise<number> {
  let status = 0;
  while (await next()) {
    try {
      status = await runScript(body, context);
    } catch (error) {
      if (!(error instanceof Jump) || error.kind === 'exit') throw error;
      if (error.kind === 'break') return 0;
    }
  }
  return status;
}

async function runBody(command: Body, outer: Context): Promise<number> {
  if (command.kind === 'simple') return runSimple(command.words, outer);
  const context = deeper(outer);
  const expander = new Expander(context, subshell);
  const passes = async (test: Script): Promise<boolean> => (await runScript(test, context, true)) === 0;
  switch (command.kind) {
    case 'group':
      return command.isSubshell ? subshell(command.body, outer) : runScript(command.body, context);
    case 'if':
      return runScript((await passes(command.test)) ? command.body : command.otherwise, context);
    case 'while':
      return loop(command.body, context, async () => (await passes(command.test)) !== command.isUntil);
    case 'for': {
      const left = (await expander.words(command.words)).reverse();
      return loop(command.body, context, () => {
        if (left.length === 0) return false;
        context.state.set(command.name, left.pop());
        return true;
      });
    }
    case 'case': {
      const text = await expander.text(command.word);
      for (const { patterns, body } of command.arms) {
        for (const pattern of patterns) {
          await context.budget.step();
          if (compilePattern(await expander.pattern(pattern))(text)) return runScript(body, context);
        }
      }
      return 0;
    }
  }
}

/** Changes `context`, and adds what it opens to `opened`. */
async function redirect({ descriptor, operator, target }: Redirect, context: Context, opened: Output[]): Promise<void> {
  const text = await new Expander(context, subshell).text(target);
  const refused = (error: unknown): never => {
    throw error instanceof FileError ? new Complaint(`${text}: ${error.message}`) : error;
  };
  if (descriptor === 0) {
    const file = operator === '<' ? await openInput(text, context).catch(refused) : undefined;
    if (file) opened.push({ sink() {}, async keep() {}, discard: file.close });
    context.stdin = file?.input ?? Input.of(Buffer.from(operator === '<<<' ? `${text}\n` : text));
    context.isFed = true;
    return;
  }
  const alias = operator === '>&' && new Map(Object.entries({ 1: 'stdout', 2: 'stderr', '-': 'null' })).get(text);
  const output = await openOutput(alias ? `/dev/${alias}` : text, operator.endsWith('>>'), context).catch(refused);
  const isBoth = operator.startsWith('&') || (operator === '>&' && !alias);
  opened.push({ ...output, keep: () => output.keep().catch(refused) });
  if (descriptor === 2 || isBoth) context.stderr = output.sink;
  if (descriptor === 1) Object.assign(context, { stdout: output.sink, isOnScreen: false });
}

async function runCommand(command: Command, outer: Context): Promise<number> {
  const context = { ...outer };
  const opened: Output[] = [];
  await context.budget.step();
  try {
    for (const one of command.redirects) await redirect(one, context, opened);
    const ending = await runBody(command, context).catch((error: unknown) => {
      if (error instanceof Jump || error instanceof BrokenPipe) return error;
      throw error;
    });
    for (const output of opened) await output.keep();
    if (typeof ending !== 'number') throw ending;
    return ending;
  } catch (error) {
    if (error instanceof Complaint || error instanceof FileError) return complain(outer, `sh: ${error.message}`, 1);
    throw error;
  } finally {
    for (const output of opened) output.discard();
  }
}

async function runStages(commands: readonly Command[], context: Context): Promise<number> {
  const { budget } = context;
  if (budget.stages + commands.length > MAX_STAGES) throw new Stopped(`more than ${MAX_STAGES} commands at once`);
  budget.stages += commands.length;
  const pipes = commands.slice(1).map(() => new Pipe());
  const stage = async (command: Command, index: number): Promise<number> => {
    const [from, to] = [pipes[index - 1], pipes[index]];
    const streams = {
      ...(from && { stdin: from.input, isFed: true }),
      ...(to && { stdout: to.write, isOnScreen: false }),
    };
    try {
      return await apart({ ...context, ...streams }, (inner) => runCommand(command, inner));
    } catch (error) {
      if (error instanceof BrokenPipe && to) return BROKEN_PIPE;
      // Before the pipe ends, or the next command would take a part of its input for the whole.
      if (!(error instanceof BrokenPipe)) budget.stop(error);
      throw error;
    } finally {
      budget.stages--;
      from?.abandon();
      to?.end();
    }
  };
  const stages = commands.map(stage);
  await Promise.allSettled(stages);
  return (await Promise.all(stages)).at(-1) ?? 0;
}

/** It throws a Jump, Stopped, or the signal's reason. A failure in a test never counts for `set -e`. */
export async function runScript(script: Script, context: Context, isTest = false): Promise<number> {
  const { state } = context;
  let status = 0;
  for (const [index, { after, isNegated, commands }] of script.entries()) {
    if (after !== ';' && (after === '&&') !== (status === 0)) continue;
    status = await (commands.length > 1 ? runStages(commands, context) : runCommand(commands[0] as Command, context));
    if (isNegated) status = Number(status === 0);
    state.status = status;
    const isChecked = isTest || isNegated || (script[index + 1]?.after ?? ';') !== ';';
    if (status !== 0 && state.exitsOnError && !isChecked) throw new Jump('exit', status);
  }
  return status;
}
