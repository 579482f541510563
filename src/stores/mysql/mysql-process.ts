// The store's process. Queries block its main thread, so a second thread watches its memory and its parent.
import { rmSync } from 'node:fs';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { MAX_MEMORY_BYTES, type ProcessSetup, type Request } from './messages.ts';

const WATCH_MS = 50;

function leave({ folder }: ProcessSetup): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}

function isOrphan({ parent }: ProcessSetup): boolean {
  try {
    return !process.kill(parent, 0) || process.ppid !== parent;
  } catch {
    return true;
  }
}

function watch(setup: ProcessSetup): void {
  if (isOrphan(setup)) leave(setup);
  if (process.memoryUsage.rss() > MAX_MEMORY_BYTES) process.kill(process.pid, 'SIGKILL');
}

async function serve(setup: ProcessSetup): Promise<void> {
  new Worker(new URL(import.meta.url), { workerData: setup }).unref();
  process.on('disconnect', () => leave(setup));
  // A terminal signals the whole process group, and netget closes its stores in order.
  for (const signal of ['SIGINT', 'SIGHUP']) process.on(signal, () => {});
  const { Engine } = await import('./engine/engine.ts');
  const engine = new Engine(setup);
  const send = (message: unknown): unknown => process.send?.(message, undefined, undefined, () => {});
  process.on('message', (request: Request) => send(engine.answer(request)));
  if (!process.connected) leave(setup);
  send('ready');
}

if (isMainThread) await serve(JSON.parse(String(process.argv[2])));
else setInterval(watch, WATCH_MS, workerData);
