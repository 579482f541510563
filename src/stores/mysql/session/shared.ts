import type { SessionState } from '../translate/context.ts';
import type { Settings } from '../variables.ts';
import type { MysqlChild } from './child.ts';
import type { Databases } from './databases.ts';
import type { Lock } from './lock.ts';

export interface Member {
  readonly state: SessionState;
  readonly busy: boolean;
  interrupt(): void;
}

/** What a store's sessions have in common. */
export interface Shared {
  child: MysqlChild;
  /** SQLite has one writer at a time, and a transaction keeps this from its first write to its end. */
  writeLock: Lock;
  /** Those of GET_LOCK(). */
  namedLocks: Map<string, Lock>;
  databases: Databases;
  globals: Settings;
  sessions: Set<Member>;
  startedAt: number;
}
