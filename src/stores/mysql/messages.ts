// What passes between the store and its process.
import type { Cell, SeedColumn } from '../data/seed.ts';
import type { Parameter, Result } from './contract.ts';
import type { Expression } from './syntax/tree.ts';
import type { SessionState, Warning } from './translate/context.ts';
import type { Typed } from './values/types.ts';

export const MAIN_DATABASE = 'app';
export const MAX_MEMORY_BYTES = 1_500_000_000;

export interface ProcessSetup {
  /** It holds the database, and the process removes it if netget dies. */
  folder: string;
  maxBytes: number;
  parent: number;
}

export type Work =
  | { kind: 'statement'; sql: string; params: readonly Parameter[]; describes?: boolean }
  /** INSERTs from a script, which stop at the first that fails. */
  | { kind: 'inserts'; statements: string[] }
  | { kind: 'evaluate'; tree: Expression; params: readonly Parameter[] }
  | { kind: 'control'; sql: string }
  | { kind: 'seedTable'; name: string; columns: SeedColumn[]; rows: Cell[][]; onlyIfAbsent: boolean }
  | { kind: 'seedRows'; name: string; columns: SeedColumn[]; rows: Cell[][]; firstRow: number };

export interface Request {
  work: Work;
  session: SessionState;
  holdsLock: boolean;
  /** `written` once SQLite has it open. Until then its savepoints are only names. */
  transaction?: { written: boolean; savepoints: string[] };
}

export interface Reply {
  result: Result;
  /** Nothing ran, since the session must first do this. */
  needs?: 'lock' | 'commit';
  /** Whether SQLite has the session's transaction open now. */
  written?: boolean;
  warnings?: Warning[];
  changes?: Partial<SessionState>;
  /** What was evaluated, or the user variables that SELECT INTO sets. */
  values?: [name: string, value: Typed][];
  /** All of them, after a statement that may have changed them. */
  databases?: string[];
  /** How many of a script's INSERTs succeeded, or 0 for a seed table that was left out. */
  count?: number;
}

export const done = (affectedRows = 0): Result & { kind: 'done' } => ({ kind: 'done', affectedRows, lastInsertId: 0n });
