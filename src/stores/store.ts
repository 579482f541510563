import type { Fields } from '../base/json.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Source } from '../base/source.ts';
import type { Note, Seed } from './data/seed.ts';

/** Real state behind one or more servers. */
export interface Store {
  /**
   * Adds to what is there. It is called once before the first peer, with an empty seed if there is no data, and again
   * for updates and inventions. It rejects with a RunError that names the item's source.
   */
  fill(seed: Seed): Promise<void>;
  /** Whether it is as it was made. A store that cannot tell leaves this out. */
  readonly isBlank?: boolean;
  /** Whether its data has passwords, against which logins are checked. */
  readonly holdsPasswords?: boolean;
  /** The fields of an event that it can answer, for the command that tries its server. */
  readonly sample?: Fields;
  /** Frees its processes and temporary files. */
  close(): Promise<void>;
}

export interface StoreOptions {
  /** Past this, writes get the protocol's out-of-space error. */
  maxBytes: number;
  warn(message: string): void;
}

/** How a store with a format of its own reads `data`. What it throws is a RunError, with the file and the line. */
export interface RecordFormat {
  /** What one record is called. */
  noun: string;
  /** Such as `.ldif`. They pick the files of a folder, and those that a sentence names. */
  endings: readonly string[];
  ofText(source: Source, note: Note): MaybeAsync<readonly unknown[]>;
  /** For data that is written in a document. */
  ofValue(value: Fields, note: Note): MaybeAsync<readonly unknown[]>;
}

export interface StoreKind<S extends Store = Store> {
  /** Servers can share a store only if their kinds have one name. */
  name: string;
  /** What data files are read as. */
  holds: 'tables' | 'keys' | 'files' | 'mail' | RecordFormat;
  /** Most such servers never use it, so its answers are defaults and a sentence is about rules first. */
  isIncidental?: boolean;
  /** Starts nothing heavy, since a server whose store is off has one too. */
  create(options: StoreOptions): S;
}
