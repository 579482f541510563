// One shell: each line goes to handlers, then to the interpreter, and what that lacks goes to the model.
import type { MaybeAsync } from '../../base/maybe-async.ts';
import { tagged } from '../../base/stealth.ts';
import { clip, oneLine, shellWord } from '../../base/text.ts';
import { type Context, Jump } from '../../stores/shell/context.ts';
import { Budget, MAX_SOURCE_LENGTH, Stopped } from '../../stores/shell/limits.ts';
import { readLine } from '../../stores/shell/reading.ts';
import { NOT_FOUND, runScript } from '../../stores/shell/run.ts';
import { type Identity, ShellState } from '../../stores/shell/state.ts';
import { BadSyntax, type Script, Unfinished } from '../../stores/shell/tree.ts';
import { unlessRefused } from '../../stores/tree/file-error.ts';
import { cleanPath, isInside } from '../../stores/tree/paths.ts';
import type { Connection } from '../../transport/connection.ts';
import type { FilePeer } from '../files/ruled-files.ts';
import { type Answer, isInvented, type Peer } from '../peer.ts';
import { completion, namesIn } from './completion.ts';
import { type Console, type Line, PlainConsole, TerminalConsole } from './console.ts';
import { patiently, sessionFiles } from './session-files.ts';

const MAX_NAMES_SHOWN = 50;
const MAX_INPUT_SHOWN = 4096;
const MAX_HISTORY = 100;
const MAX_CONTINUED_LINES = 1000;
/** Of one line's commands, those that only the model could answer. */
const MAX_UNKNOWN = 100;
const INTERRUPTED = 130;
const RUN = [{ type: 'run_in_shell' }] as const;

export interface Asked {
  command: string;
  username: string;
  cwd: string;
  files: string[];
  input?: string;
}

/** An action, in the shell's terms. */
export interface Reply {
  runs?: boolean;
  stdout?: string;
  stderr?: string;
  status?: number;
  /** It ends the connection. */
  closes?: boolean;
}

type Offered = () => typeof RUN | undefined;

/** A last space that a backslash escapes is part of its word. */
function trimmed(line: string): string {
  const text = line.trim();
  let backslashes = 0;
  while (text.at(-1 - backslashes) === '\\') backslashes++;
  return backslashes % 2 === 0 ? text : line.trimStart().slice(0, text.length + 1);
}

/** What a protocol gives its shell. */
export interface ShellHost<A> {
  peer: FilePeer & Pick<Peer, 'stir'>;
  stream: Connection;
  identity: Identity;
  /** Aborts when the session's channel or connection is gone. */
  signal: AbortSignal;
  ask(
    asked: Asked,
    options: { store: Offered; remembered: Offered; signal: AbortSignal; bytes: number },
  ): MaybeAsync<Answer<A>>;
  /** Whether a handler would hear of it. */
  isHandled(asked: Asked): boolean;
  toReply(action: A): Reply;
}

/** Models like to put a terminal's output in a Markdown fence. */
function unfenced(text: string): string {
  return /^```\w*\n((?:(?!```).)*)```\s*$/s.exec(text)?.[1] ?? text;
}

export class ShellSession<A> {
  readonly console: Console;
  /** An answer has asked for the connection to be closed. */
  closes = false;
  #host: ShellHost<A>;
  #state: ShellState;
  #hasExited = false;
  #running: AbortController | undefined;

  /** `failed` hears of an error in reading a terminal. */
  constructor(host: ShellHost<A>, line: Line, failed: (error: unknown) => void) {
    this.#host = host;
    this.#state = new ShellState(host.identity);
    const terminal =
      line.screen &&
      new TerminalConsole(line, {
        history: () => this.#state.history,
        complete: (text) => completion(text, host.peer.store, this.#state.folder),
        onInterrupt: () => this.interrupt(),
      });
    this.console = terminal || new PlainConsole(line);
    terminal?.listen().catch(failed);
    host.signal.addEventListener('abort', () => {
      this.interrupt();
      terminal?.end();
    });
  }

  interrupt(): void {
    this.#running?.abort();
  }

  /** Reads and runs lines until the peer leaves, and gives the last status. */
  async interact(prompt?: string): Promise<number> {
    while (!this.#hasExited && !this.closes && !this.#host.signal.aborted) {
      const text = await this.#read(prompt ?? this.#prompt()).catch(async (error: unknown) => {
        if (!(error instanceof Stopped)) throw error;
        await this.console.write(Buffer.from(`sh: ${error.message}\n`), true);
        this.#state.status = 1;
      });
      if (text === undefined) break;
      await this.run(text);
    }
    return this.#state.status;
  }

  /** Runs one command line, and gives its status. */
  run(text: string): Promise<number> {
    return this.#within((context) => this.#runLine(trimmed(text), context));
  }

  /** Runs a line that is the protocol's own business, and so no event. Its commands go to `offer`. */
  runOwn(script: Script, offer: Context['offer']): Promise<number> {
    return this.#within((context) => runScript(script, { ...context, offer }));
  }

  #prompt(): string {
    const { folder, identity } = this.#state;
    const { username, hostname, home } = identity;
    const isHome = home !== '/' && (folder === home || isInside(folder, home));
    return oneLine(
      `${username}@${hostname}:${isHome ? `~${folder.slice(home.length)}` : folder}${username === 'root' ? '#' : '$'} `,
    );
  }

  async #read(prompt: string): Promise<string | undefined> {
    const { history } = this.#state;
    let text = '';
    for (let count = 0; count < MAX_CONTINUED_LINES && text.length <= MAX_SOURCE_LENGTH; count++) {
      await new Promise(setImmediate);
      const line = await this.console.readLine(count > 0 ? '> ' : prompt);
      if (line === null) return '';
      if (line === undefined) return text || undefined;
      if (this.console.isTerminal && line.trim() && history.push(line) > MAX_HISTORY) history.shift();
      text += count > 0 ? `\n${line}` : line;
      const isOurs =
        count > 0 || (this.#host.peer.storeIsOn && !this.#host.isHandled(this.#asked(trimmed(text), this.#state)));
      if (!isOurs || !(readLine(text).problem instanceof Unfinished)) return text;
    }
    throw new Stopped(`a command is over ${MAX_CONTINUED_LINES} lines or 64 KiB`);
  }

  async #within(work: (context: Context) => Promise<number>): Promise<number> {
    const { peer, stream, identity } = this.#host;
    const [state, console, running] = [this.#state, this.console, new AbortController()];
    const { signal } = running;
    this.#running = running;
    if (this.#host.signal.aborted) running.abort();
    // A command that prints is not idle, though a shell that only hears broadcasts is.
    const print = (bytes: Buffer, isError: boolean): Promise<void> => {
      peer.stir();
      return console.write(bytes, isError);
    };
    const context: Context = {
      state,
      files: sessionFiles(peer, stream, identity.username, signal),
      budget: new Budget(signal),
      stdin: console.input(signal),
      stdout: (bytes) => print(bytes, false),
      stderr: (bytes) => print(bytes, true),
      isFed: !console.isTerminal,
      isOnScreen: console.isTerminal,
      depth: 0,
      offer: async () => undefined,
    };
    try {
      state.status = await work(context);
    } catch (error) {
      if (!(signal.aborted || error instanceof Jump || error instanceof Stopped)) throw error;
      if (error instanceof Stopped) await context.stderr(Buffer.from(`sh: ${error.message}\n`));
      state.status = error instanceof Jump ? error.status : signal.aborted ? INTERRUPTED : 1;
      this.#hasExited = error instanceof Jump && error.kind === 'exit';
    } finally {
      running.abort();
    }
    return state.status;
  }

  #asked(command: string, { folder, identity }: ShellState): Asked {
    const files = namesIn(this.#host.peer.store, folder).slice(0, MAX_NAMES_SHOWN);
    return { command, username: identity.username, cwd: folder, files };
  }

  async #runLine(text: string, context: Context): Promise<number> {
    if (text === '') return this.#state.status;
    if (text.length > MAX_SOURCE_LENGTH) throw new Stopped('the command is over 64 KiB');
    const { script, problem, words, isKnown } = readLine(text);
    const isExit = words?.[0] === 'exit' || words?.[0] === 'logout';
    const status = await this.#ask(this.#asked(text, this.#state), context, isKnown, isExit);
    if (status === 'unclaimed')
      return this.#refuse(context, problem ?? words?.[0] ?? (text.split(/\s/, 1)[0] as string));
    if (status === 0 && words?.[0] === 'cd') this.#follow(words[1]);
    if (status !== 'run') return status;
    if (!script) return this.#refuse(context, problem ?? text);
    let unknown = 0;
    const offer: Context['offer'] = async (words, inner, isKnown) => {
      const command = clip(words.map(shellWord).join(' '), MAX_SOURCE_LENGTH);
      const brief = { command, username: this.#state.identity.username, cwd: inner.state.folder, files: [] };
      if (isKnown && (command === text || !this.#host.isHandled(brief))) return undefined;
      if (!isKnown && ++unknown > MAX_UNKNOWN) throw new Stopped(`stopped after ${MAX_UNKNOWN} unknown commands`);
      // Reading is left out where the shell may yet run the command, and where the input is the peer's to end.
      const input = !isKnown && inner.stdin !== context.stdin ? await this.#firstInput(inner) : undefined;
      const result = await this.#ask({ ...this.#asked(command, inner.state), ...(input && { input }) }, inner, isKnown);
      return typeof result === 'number' ? result : undefined;
    };
    return runScript(script, { ...context, offer });
  }

  async #firstInput({ stdin }: Context): Promise<string> {
    let bytes = Buffer.alloc(0);
    for await (const chunk of stdin.chunks()) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length >= MAX_INPUT_SHOWN) break;
    }
    stdin.unread(bytes);
    return bytes.toString('utf8', 0, MAX_INPUT_SHOWN);
  }

  /** Where a handler or the model has accepted a `cd`, the prompt and later events follow it. */
  #follow(folder = '~'): void {
    const { identity, folder: from } = this.#state;
    const path = folder.replace(/^~(?=\/|$)/, () => identity.home);
    unlessRefused(() => this.#state.enter(cleanPath(path, from)));
  }

  async #refuse({ stderr }: Context, what: BadSyntax | string): Promise<number> {
    const isSyntax = what instanceof BadSyntax;
    await stderr(Buffer.from(`sh: ${isSyntax ? what.message : `${what}: command not found`}\n`));
    return isSyntax ? 2 : NOT_FOUND;
  }

  async #ask(asked: Asked, context: Context, isKnown: boolean, isExit = false): Promise<number | 'run' | 'unclaimed'> {
    const { signal } = context.budget;
    const options = { store: () => (isKnown ? RUN : undefined), remembered: () => (isExit ? RUN : undefined), signal };
    const answer = await patiently(
      this.#host.stream,
      this.#host.ask(asked, { ...options, bytes: asked.command.length }),
    );
    signal.throwIfAborted();
    if (!answer.ok && answer.by === undefined && answer.reason === 'unavailable') return 'unclaimed';
    const replies: Reply[] = answer.ok
      ? answer.actions.map(this.#host.toReply)
      : [{ stderr: `${tagged(answer.reason)}\n`, status: 1 }];
    let status = 0;
    for (const { stdout, stderr, ...reply } of replies) {
      if (stdout) await context.stdout(Buffer.from(isInvented(answer) ? unfenced(stdout) : stdout));
      if (stderr) await context.stderr(Buffer.from(stderr));
      status = reply.status ?? status;
      this.closes ||= Boolean(reply.closes);
      if (reply.closes) throw new Jump('exit', status);
    }
    return replies.some(({ runs }) => runs) ? 'run' : status;
  }
}
