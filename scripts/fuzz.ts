// npm run fuzz -- [--seconds N] [--seed TEXT] [--target PATTERN] [--case N] [--list]
import { fork } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { printable } from '../src/base/text.ts';
import type { Job, Report } from './fuzz/runner.ts';
import { TARGETS } from './fuzz/targets.ts';

const OPEN_TIMEOUT_MS = 120_000;
const CASE_TIMEOUT_MS = 20_000;
const HEAP_MB = 1024;

/** Runs a job in a process of its own, and prints each kind of fault once. */
async function supervise(job: Job): Promise<{ cases: number; faults: number }> {
  const child = fork(new URL('./fuzz/runner.ts', import.meta.url), [JSON.stringify(job)], {
    execArgv: [...process.execArgv, `--max-old-space-size=${HEAP_MB}`],
    env: { ...process.env, XDG_DATA_HOME: job.folder, XDG_CONFIG_HOME: job.folder },
  });
  const kinds = new Set<string>();
  let current: { index: number; input: string } | undefined;
  let ending: string | undefined = 'it crashed';
  const found = (fault: string): void => {
    const kind = String(fault.split('\n')[0]).replace(/\d+/g, '');
    if (kinds.has(kind)) return;
    kinds.add(kind);
    const again = `npm run fuzz -- --target '^${job.target}$' --seed ${job.seed} --case ${current?.index ?? job.first}`;
    console.log(printable(`\nFAULT in ${job.target}: ${fault}\nInput:\n${current?.input ?? ''}\nAgain: ${again}\n`));
  };
  const hung = (): void => {
    ending = 'it hung';
    child.kill('SIGKILL');
  };
  let watchdog = setTimeout(hung, OPEN_TIMEOUT_MS);
  child.on('message', (report: Report) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(hung, CASE_TIMEOUT_MS);
    if ('index' in report) current = report;
    else if ('fault' in report) found(report.fault);
    else ending = undefined;
  });
  await once(child, 'close');
  clearTimeout(watchdog);
  if (ending) found(ending);
  return { cases: current ? current.index - job.first + 1 : 0, faults: kinds.size };
}

const { values: flags } = parseArgs({
  options: {
    seconds: { type: 'string', default: '300' },
    seed: { type: 'string', default: String(randomInt(2 ** 32)) },
    target: { type: 'string', default: '' },
    case: { type: 'string' },
    list: { type: 'boolean' },
  },
});
const names = TARGETS.map(({ name }) => name).filter((name) => new RegExp(flags.target).test(name));
const first = Number(flags.case ?? 0);
const seconds = flags.case === undefined ? Number(flags.seconds) / names.length : 0;

if (flags.list) {
  console.log(names.join('\n'));
} else if (names.length === 0 || !(seconds >= 0) || !Number.isInteger(first)) {
  console.error('--seconds and --case take numbers, and --target must match a name that --list shows.');
  process.exitCode = 2;
} else {
  console.log(`Seed ${flags.seed}`);
  for (const target of names) {
    const folder = mkdtempSync(join(tmpdir(), 'netget-fuzz-'));
    const { cases, faults } = await supervise({ target, folder, seed: flags.seed, first, seconds });
    rmSync(folder, { recursive: true, force: true });
    console.log(`${target.padEnd(20)} ${String(cases).padStart(8)} cases, ${faults} kinds of fault`);
    if (faults > 0) process.exitCode = 1;
  }
}
