// Commands that change the shell, or run other commands.
import { setTimeout as sleep } from 'node:timers/promises';
import { FileError } from '../../tree/file-error.ts';
import type { Builtin, Call } from '../call.ts';
import { Complaint, Jump, Unsupported } from '../context.ts';
import { MAX_SOURCE_LENGTH, MAX_WORDS, Stopped } from '../limits.ts';
import { fromRaw, Input } from '../streams.ts';

const MAX_SLEEP_SECS = 600;
const ASSIGNMENT = /^([A-Za-z_]\w*)(?:=(.*))?$/s;

async function sourceOf(call: Call, name: string): Promise<string | undefined> {
  let source: Buffer | undefined;
  const read = async (input: Input): Promise<void> => {
    source = Buffer.alloc(0);
    for await (const chunk of input.chunks()) {
      source = Buffer.concat([source, chunk]);
      if (source.includes(0)) throw new Complaint('cannot execute binary file: Exec format error', 126);
      if (source.length > MAX_SOURCE_LENGTH) throw new Complaint('the script is over 64 KiB', 126);
    }
  };
  await call.eachInput(read, 127, [name]);
  return source?.toString();
}

async function runProgram(call: Call, parameters: string[]): Promise<void> {
  const source = await sourceOf(call, parameters[0] ?? '-');
  if (source !== undefined) call.status = await call.runner.program(source, parameters, call.context);
}

export async function runFile(call: Call): Promise<void> {
  const entry = await call.context.files.find(call.path(call.name));
  if (!entry) throw new Unsupported('No such file or directory', 127);
  if (entry.isFolder || !(entry.mode & 0o111))
    throw new Complaint(entry.isFolder ? 'Is a directory' : 'Permission denied', 126);
  await runProgram(call, [call.name, ...call.args]);
}

async function sh(call: Call): Promise<void> {
  const { c } = call.options('+cils');
  const [first, ...rest] = call.args;
  if (c) call.status = await call.runner.program(first ?? '', rest.length > 0 ? rest : ['sh'], call.context);
  // With the peer as its input it would be the shell that is already running.
  else if (first !== undefined || call.context.isFed) await runProgram(call, [first ?? '-', ...rest]);
}

async function source(call: Call): Promise<void> {
  const text = await sourceOf(call, call.args[0] ?? '');
  call.status = text === undefined ? 1 : await call.runner.text(text, call.context);
}

/** A command that only runs the rest of its line. */
function prefix(letters: string): Builtin {
  return async (call) => {
    call.options(`+${letters}`);
    if (call.args.length > 0) call.status = await call.runner.words(call.args, call.context);
  };
}

async function which(call: Call): Promise<void> {
  call.options('v');
  for (const name of call.args) {
    if (!name.includes('/') && call.runner.knows(name)) await call.print(`/usr/bin/${name}\n`);
    else call.status = 1;
  }
}

function exit({ args: [code], context }: Call): never {
  if (code !== undefined && !/^-?\d{1,9}$/.test(code)) throw new Jump('exit', 2);
  throw new Jump('exit', code === undefined ? context.state.status : Number(code) & 0xff);
}

async function printVariables(call: Call, variables = call.context.state.variables): Promise<void> {
  for (const [name, value] of variables) await call.print(`${name}=${value}\n`);
}

export const CONTROL: Record<string, Builtin> = {
  sh,
  bash: sh,
  source,
  '.': source,
  which,
  exit,
  logout: exit,
  sudo: prefix('nEHS'),
  nohup: prefix(''),
  busybox: prefix(''),
  command: (call) => (call.args[0] === '-v' ? which(call) : prefix('')(call)),
  ':': () => {},
  true: () => {},
  wait: () => {},
  false(call) {
    call.status = 1;
  },
  break() {
    throw new Jump('break');
  },
  continue() {
    throw new Jump('continue');
  },
  async exec(call) {
    if (call.args.length === 0) throw new Unsupported('needs a command');
    throw new Jump('exit', await call.runner.words(call.args, call.context));
  },
  async eval(call) {
    call.status = await call.runner.text(call.args.join(' '), call.context);
  },
  async cd(call) {
    const { state, files } = call.context;
    const [given = state.get('HOME') ?? '/'] = call.args;
    await call.each([given === '-' ? (state.get('OLDPWD') ?? '.') : given], async (name) => {
      if (!(await files.stat(call.path(name))).isFolder) throw new FileError('not_folder');
      state.enter(call.path(name));
      if (given === '-') await call.print(`${state.folder}\n`);
    });
  },
  async export(call) {
    if (call.args.length === 0) await printVariables(call);
    for (const word of call.args) {
      const [, name, value] = ASSIGNMENT.exec(word) ?? [];
      if (!name) await call.fail(`\`${word}': not a valid identifier`);
      else if (value !== undefined) call.context.state.set(name, value);
    }
  },
  unset(call) {
    for (const name of call.args) call.context.state.set(name, undefined);
  },
  async set(call) {
    const { state } = call.context;
    const [first, ...rest] = call.args;
    if (first === undefined) await printVariables(call);
    else if (first === '--') state.parameters = [...state.parameters.slice(0, 1), ...rest];
    else if (/^[-+]e$/.test(first) && rest.length === 0) state.exitsOnError = first === '-e';
    else throw new Unsupported(`${first}: invalid option`);
  },
  shift(call) {
    const { state } = call.context;
    const count = Number(call.args[0] ?? 1);
    if (count >= 0 && count < state.parameters.length) state.parameters = state.parameters.toSpliced(1, count);
    else call.status = 1;
  },
  async env(call) {
    const state = call.context.state.copy();
    call.options('+');
    while (/^\w+=/.test(call.args[0] ?? '')) {
      const [, name, value] = ASSIGNMENT.exec(call.args.shift() ?? '') ?? [];
      if (name) state.set(name, value);
    }
    if (call.args.length === 0) await printVariables(call, state.variables);
    else call.status = await call.runner.words(call.args, { ...call.context, state });
  },
  async printenv(call) {
    if (call.args.length === 0) await printVariables(call);
    for (const value of call.args.map((name) => call.context.state.variables.get(name))) {
      if (value === undefined) call.status = 1;
      else await call.print(`${value}\n`);
    }
  },
  async read(call) {
    const { r, p } = call.options('rsp:');
    const { state, stdin, stderr, isFed } = call.context;
    if (p && !isFed) await stderr(Buffer.from(p));
    const line = (await stdin.line()) ?? '';
    const names = call.args.length > 0 ? call.args : ['REPLY'];
    const separators = state.get('IFS') ?? ' \t';
    const trim = (text: string): string => (separators.includes(' ') ? text.trim() : text);
    let rest = trim(fromRaw(r ? line : line.replace(/\\(.)/g, '$1')).replace(/\n$/, ''));
    for (const name of names.slice(0, -1)) {
      await call.context.budget.step();
      const end = Math.min(...[...separators.slice(0, 16)].map((one) => (rest + one).indexOf(one)), rest.length);
      state.set(name, rest.slice(0, end));
      rest = trim(rest.slice(end + 1));
    }
    state.set(names.at(-1) as string, rest);
    call.status = Number(!line.endsWith('\n'));
  },
  async xargs(call) {
    const { n, I, r } = call.options('+rn:I:');
    const command = call.args.length > 0 ? call.args.splice(0) : ['echo'];
    const lines = (await call.allLines()).map(fromRaw);
    const items = (I ? lines : lines.flatMap((line) => line.split(/\s+/))).filter(Boolean);
    const size = I ? 1 : Math.max(Math.floor(Number(n)) || MAX_WORDS, 1);
    if (items.length > MAX_WORDS) throw new Stopped('argument list too long');
    for (let at = 0; at < items.length || (at === 0 && !r && !I); at += size) {
      const [item = '', ...more] = items.slice(at, at + size);
      await call.context.budget.step();
      if (I) call.context.budget.hold(item.length * (command.join(' ').split(I).length - 1));
      const words = I ? command.map((word) => word.split(I).join(item)) : [...command, ...(item && [item]), ...more];
      if ((await call.runner.words(words, { ...call.context, stdin: Input.of() })) !== 0) call.status = 123;
    }
  },
  async sleep({ args: [time = ''], context }) {
    const [, number, unit] = /^(\d+\.?\d*|\.\d+)([sm]?)$/.exec(time.slice(0, 32)) ?? [];
    const seconds = Number(number) * (unit === 'm' ? 60 : 1);
    if (!(seconds <= MAX_SLEEP_SECS)) throw new Complaint(`invalid time interval '${time}'`);
    await sleep(seconds * 1000, undefined, { signal: context.budget.signal });
  },
  async history(call) {
    const { history } = call.context.state;
    if (call.options('c').c) history.length = 0;
    for (const [index, line] of history.entries()) await call.print(`${String(index + 1).padStart(5)}  ${line}\n`);
  },
};
