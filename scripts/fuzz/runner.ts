// One target's process. Its parent hears of each case before it runs, and so can name one that hangs or crashes.
import { messageOf } from '../../src/base/errors.ts';
import { clip } from '../../src/base/text.ts';
import type { Target } from './target.ts';
import { caseOf, TARGETS } from './targets.ts';

const MAX_SHOWN = 1500;
const RUN = /(.{1,12}?)\1{40,}/gs;
/** No input is over 256 KiB, so this much processor time means work that grows faster than the input. */
const MAX_CPU_MS = 4000;

export interface Job {
  target: string;
  folder: string;
  seed: string;
  first: number;
  /** At least one case runs. */
  seconds: number;
}

export type Report = { index: number; input: string } | { fault: string } | { done: true };

const tell = (report: Report): Promise<unknown> => new Promise((sent) => process.send?.(report, sent));

const job = JSON.parse(String(process.argv[2])) as Job;
process.on('disconnect', () => process.exit());
const target = TARGETS.find(({ name }) => name === job.target) as Target;
const session = await target.open(job.folder);
const end = performance.now() + job.seconds * 1000;
for (let index = job.first; index === job.first || performance.now() < end; index++) {
  const { input, run } = caseOf(target, session, job.seed, index);
  await tell({
    index,
    input: clip(
      input.replace(RUN, (run, part) => `«${part} × ${run.length / part.length}»`),
      MAX_SHOWN,
    ),
  });
  try {
    const before = process.cpuUsage();
    await run();
    const { user, system } = process.cpuUsage(before);
    if (user + system > MAX_CPU_MS * 1000) await tell({ fault: `it took over ${MAX_CPU_MS} ms of processor time` });
  } catch (error) {
    await tell({ fault: clip((error as Error).stack ?? messageOf(error), MAX_SHOWN) });
  }
}
await session.close?.();
await tell({ done: true });
process.exit();
