import { onTestFinished } from 'vitest';
import { mysqlStore } from '../../../src/stores/mysql/store.ts';

/** A store that lasts for the current test. */
export async function openStore(seed = [], { maxBytes = 1e9 } = {}) {
  const warnings = [];
  const store = mysqlStore.create({ maxBytes, warn: (message) => warnings.push(message) });
  onTestFinished(() => store.close());
  await store.fill(seed);
  let connections = 0;
  const connect = async ({ database, ...options } = {}) => {
    const session = store.session({
      connectionId: ++connections,
      user: 'ada',
      host: 'localhost',
      foundRows: false,
      storeIsOn: () => true,
      queryMs: 30_000,
      lockMs: 30_000,
      ...options,
    });
    const login = await session.logIn(database);
    /** Runs statements that must succeed, and gives the last one's rows. */
    const rows = async (...statements) => {
      let result = {};
      for (const sql of statements) {
        result = await session.query(sql);
        if (result.kind === 'error') throw new Error(`${sql}: ${result.code} ${result.message}`);
      }
      return result.rows;
    };
    return { session, login, rows, code: async (sql) => (await session.query(sql)).code };
  };
  return { store, warnings, connect };
}

export const script = (text) => ({ kind: 'script', source: 'dump.sql', text });
export const table = (name, columns, rows, more) => ({
  kind: 'table',
  source: 'rows.csv',
  name,
  columns,
  rows,
  ...more,
});
