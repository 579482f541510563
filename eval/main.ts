// npm run eval: how often a sentence does what it meant. docs/evaluation.md has the method.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, Option } from 'commander';
import { messageOf } from '../src/base/errors.ts';
import { Log } from '../src/base/log.ts';
import { connectBackend } from '../src/model/connect.ts';
import type { BackendOptions } from '../src/model/options.ts';
import { type Case, loadCases, PATHS, type Path, SETS, takesPath } from './cases.ts';
import { appendLine, readLines } from './lines.ts';
import { Recorder } from './recorder.ts';
import { report } from './report.ts';
import { type Result, runCase } from './run-case.ts';

interface Options extends BackendOptions {
  path: Path[];
  set: Case['set'][];
  only?: string;
  seed: string;
  out: string;
  again?: boolean;
  fresh?: boolean;
  yes?: boolean;
}

const command = new Command('npm run eval --')
  .option('--embedded-model <name>', 'a GGUF file or a name, as for netget')
  .option('--ollama-url <url>', 'use Ollama')
  .option('--openai-url <url>', 'use an OpenAI-compatible backend, with the key in NETGET_API_KEY')
  .option('--model <name>', 'the model on either')
  .option('--yes', 'download the embedded model if it is missing')
  .addOption(new Option('--path <paths...>', 'which paths').choices(PATHS).default(['planned', 'server']))
  .addOption(new Option('--set <sets...>', 'which cases').choices(SETS).default(SETS))
  .option('--only <pattern>', 'only the cases whose id or kind matches')
  .option('--seed <n>', 'seeds the model and the faults', '1')
  .option('--out <folder>', 'where runs are kept', fileURLToPath(new URL('runs', import.meta.url)))
  .option('--again', 'after a change, run finished cases again; a prompt that is unchanged gets its earlier reply')
  .option('--fresh', 'first forget the results and replies of this model and seed');

function connect(options: Options): ReturnType<typeof connectBackend> {
  const consent = async (what: string): Promise<void> => {
    if (!options.yes) throw new Error(`Pass --yes to download ${what}.`);
  };
  const log = new Log('info', (_level, line) => console.error(line));
  const backend = { ...options, apiKey: process.env.NETGET_API_KEY };
  return connectBackend(backend, { consent, progress() {} }, log, new AbortController().signal);
}

async function evaluate(options: Options): Promise<void> {
  if (!/^\d{1,9}$/.test(options.seed)) throw new Error('--seed takes a whole number.');
  const only = new RegExp(options.only ?? '');
  const cases = options.set.flatMap(loadCases).filter(({ id, kind }) => only.test(id) || only.test(kind));
  if (cases.length === 0) throw new Error(`No case matches ${only}.`);
  const usesModel = (path: Path): boolean => path === 'planned' || path === 'server';
  const backend = options.path.some(usesModel) ? await connect(options) : undefined;
  try {
    const label = backend?.label ?? 'no model';
    const folder = join(options.out, `${label.replace(/[^\w.]+/g, '-')}-seed-${options.seed}`.replace(/-+/g, '-'));
    const [resultsFile, repliesFile] = [join(folder, 'results.jsonl'), join(folder, 'replies.jsonl')];
    for (const file of options.fresh ? [resultsFile, repliesFile] : []) rmSync(file, { force: true });
    mkdirSync(folder, { recursive: true });
    const recorder = backend && new Recorder(backend, repliesFile);
    const earlier = options.again ? [] : readLines<Result>(resultsFile);
    const results = [];
    for (const path of options.path) {
      for (const one of cases.filter((candidate) => takesPath(candidate, path))) {
        const done = earlier.findLast((result) => result.id === one.id && result.path === path);
        const result = done ?? (await runCase(one, path, usesModel(path) ? recorder : undefined, Number(options.seed)));
        if (!done) appendLine(resultsFile, result);
        results.push(result);
        console.error(
          `${result.failure ? 'FAIL' : 'pass'} ${path} ${one.id}${result.failure ? `: ${result.failure}` : ''}`,
        );
      }
    }
    console.log(
      `${label}, seed ${options.seed}. Each case's plan and replies are in ${resultsFile}\n\n${report(results)}`,
    );
  } finally {
    await backend?.close?.();
  }
}

await evaluate(command.parse().opts<Options>()).catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
