import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../base/errors.ts';
import { Connection } from './connection.ts';
import type { FromSqlite, SqlLimits, ToSqlite } from './messages.ts';

let connection: Connection | undefined;

function answer(request: ToSqlite): FromSqlite {
  if ('sql' in request) {
    return connection ? { result: connection.run(request.sql, request.params) } : { error: 'it is not open' };
  }
  connection?.close();
  connection = undefined;
  if ('open' in request) connection = new Connection(request.open, workerData as SqlLimits);
  return {};
}

parentPort?.on('message', (request: ToSqlite) => {
  try {
    parentPort?.postMessage(answer(request));
  } catch (error) {
    parentPort?.postMessage({ error: messageOf(error) } satisfies FromSqlite);
  }
});
