// PGlite runs on a thread, so that this one can watch its memory and notice netget's death in mid-query.
import { rmSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../base/errors.ts';
import { type FromPostgres, MAX_MEMORY_BYTES, type ProcessSetup } from './messages.ts';

const MEMORY_CHECK_MS = 25;
const STOP_MS = 1000;
/** PostgreSQL measures only its own stack, and has to reach that limit before V8 reaches this one. */
const STACK_MB = 128;

const setup = JSON.parse(String(process.argv[2])) as ProcessSetup;
let watch: NodeJS.Timeout | undefined;

function reply(message: FromPostgres): void {
  clearInterval(watch);
  process.send?.(message, undefined, undefined, () => {});
}

function checkMemory(): void {
  if (process.memoryUsage.rss() <= MAX_MEMORY_BYTES) return;
  reply({ code: '53200', failure: `out of memory: the statement needs over ${MAX_MEMORY_BYTES / 2 ** 20} MB` });
}

function removeAndExit(): void {
  try {
    rmSync(setup.folder, { recursive: true, force: true, maxRetries: 3 });
  } finally {
    // A plain exit waits for the thread, which a query may hold for ever.
    process.kill(process.pid, 'SIGKILL');
  }
}

/** The thread stops first, or it could write new files into the folder. */
function leave(): void {
  setTimeout(removeAndExit, STOP_MS);
  void thread.terminate().finally(removeAndExit);
}

const thread = new Worker(new URL('./postgres-thread.js', import.meta.url), {
  workerData: setup,
  resourceLimits: { stackSizeMb: STACK_MB },
});
thread.on('message', reply);
thread.on('error', (error) => reply({ code: 'XX000', failure: `PGlite failed (${messageOf(error)})` }));
process.on('message', (request: Uint8Array) => {
  watch = setInterval(checkMemory, MEMORY_CHECK_MS);
  thread.postMessage(request);
});
process.on('disconnect', leave);
// A terminal signals the whole process group, and netget closes its stores in order.
for (const signal of ['SIGINT', 'SIGHUP', 'SIGTERM']) process.on(signal, () => {});
if (!process.connected) leave();
