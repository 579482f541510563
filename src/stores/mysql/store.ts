import { Turns } from '../../base/maybe-async.ts';
import type { StoreKind } from '../store.ts';
import type { MysqlStore } from './contract.ts';
import { fill } from './fill.ts';
import { MysqlChild } from './session/child.ts';
import { Databases } from './session/databases.ts';
import { Lock } from './session/lock.ts';
import { Session } from './session/session.ts';
import type { Shared } from './session/shared.ts';

/** SQLite in a process of its own, behind a translation of MySQL's dialect. */
export const mysqlStore: StoreKind<MysqlStore> = {
  name: 'mysql',
  holds: 'tables',
  create({ maxBytes, warn }) {
    const shared: Shared = {
      child: new MysqlChild(maxBytes),
      writeLock: new Lock(),
      namedLocks: new Map(),
      databases: new Databases(),
      globals: {},
      sessions: new Set(),
      startedAt: Date.now(),
    };
    const fills = new Turns();
    return {
      session: (options) => new Session(shared, options),
      fill: async (seed) => fills.take(() => fill(shared, seed, warn)),
      close() {
        for (const session of shared.sessions) session.interrupt();
        return shared.child.close();
      },
    };
  },
};
