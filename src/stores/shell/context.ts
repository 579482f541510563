import type { Reader } from '../tree/content.ts';
import type { Draft } from '../tree/draft.ts';
import type { Entry, FileStore, Traits } from '../tree/store.ts';
import type { Budget } from './limits.ts';
import type { ShellState } from './state.ts';
import type { Input, Sink } from './streams.ts';

/** All that a command can reach. What it leaves open is closed for it when the command line ends. */
interface ShellFiles {
  readonly store: FileStore;
  find(path: string): Promise<Entry | undefined>;
  stat(path: string): Promise<Entry>;
  list(path: string): Promise<Entry[]>;
  read(path: string): Promise<Reader>;
  upload(path: string, options?: { appends?: boolean }): Promise<Draft>;
  write(path: string, from: Draft | Reader, options?: Partial<Traits>): Promise<void>;
  remove(path: string, options?: { only?: 'file' | 'folder'; recursive?: boolean }): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  makeFolder(path: string, options?: { parents?: boolean }): Promise<void>;
  change(path: string, traits: Partial<Traits>): void;
}

export interface Context {
  state: ShellState;
  files: ShellFiles;
  budget: Budget;
  stdin: Input;
  stdout: Sink;
  stderr: Sink;
  /** Standard input is a pipe, a file or a here-document, and not the peer. */
  isFed: boolean;
  /** Standard output is the peer's terminal. */
  isOnScreen: boolean;
  depth: number;
  /**
   * Offers a command to whoever else can answer it, and gives its status if someone did.
   * With `isKnown` the shell can run it too.
   */
  offer(words: readonly string[], context: Context, isKnown: boolean): Promise<number | undefined>;
}

/** `exit`, `break` or `continue`, on its way to what it ends. */
export class Jump extends Error {
  readonly kind: 'exit' | 'break' | 'continue';
  readonly status: number;

  constructor(kind: Jump['kind'], status = 0) {
    super(kind);
    this.kind = kind;
    this.status = status;
  }
}

/** Fails one command. The peer is told the message. */
export class Complaint extends Error {
  readonly status: number;

  constructor(message: string, status = 1) {
    super(message);
    this.status = status;
  }
}

/** A form of a command that we do not have. It is thrown before the command has done anything. */
export class Unsupported extends Complaint {
  constructor(message: string, status = 2) {
    super(message, status);
  }
}
