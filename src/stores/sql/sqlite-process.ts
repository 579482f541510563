// SQLite runs on a thread, so that this one can watch its memory and notice netget's death in mid-query.
import { rmSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../base/errors.ts';
import { formatSize } from '../../base/text.ts';
import type { FromSqlite, ProcessSetup, ToSqlite } from './messages.ts';

const MEMORY_CHECK_MS = 25;

const { limits, scratch } = JSON.parse(String(process.argv[2])) as ProcessSetup;
let watch: NodeJS.Timeout | undefined;

function reply(message: FromSqlite): void {
  clearInterval(watch);
  process.send?.(message, undefined, undefined, () => {});
}

function checkMemory(): void {
  if (process.memoryUsage.rss() <= limits.memoryBytes) return;
  reply({ error: `the query needs over ${formatSize(limits.memoryBytes)} of memory, and was stopped`, fatal: true });
}

function leave(): void {
  try {
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  } finally {
    // A plain exit waits for the thread, which a query may hold for ever.
    process.kill(process.pid, 'SIGKILL');
  }
}

const thread = new Worker(new URL('./sqlite-thread.js', import.meta.url), { workerData: limits });
thread.on('message', reply);
thread.on('error', (error) => reply({ error: `SQLite failed (${messageOf(error)})`, fatal: true }));
process.on('message', (request: ToSqlite) => {
  watch = setInterval(checkMemory, MEMORY_CHECK_MS);
  thread.postMessage(request);
});
process.on('disconnect', leave);
// A terminal signals the whole process group, and netget closes its databases in order.
for (const signal of ['SIGINT', 'SIGHUP']) process.on(signal, () => {});
if (!process.connected) leave();
