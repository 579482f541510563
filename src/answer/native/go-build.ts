import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, readdir, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { FieldError } from '../../base/errors.ts';
import { dataFolder } from '../../base/folders.ts';
import type { Log } from '../../base/log.ts';
import { clip } from '../../base/text.ts';
import { runTool } from './process-group.ts';
import { MUST_DEFINE_HANDLE } from './runner.ts';

const BUILD_TIMEOUT_MS = 300_000;
const MAX_CACHED = 256;
/** Nothing is fetched, and neither the user's flags nor a C compiler can run code during the build. */
const OFFLINE = {
  GOPROXY: 'off',
  GOTOOLCHAIN: 'local',
  GOWORK: 'off',
  GO111MODULE: 'on',
  GOFLAGS: '-buildvcs=false',
  CGO_ENABLED: '0',
  GOOS: '',
  GOARCH: '',
};

export interface GoSources {
  runner: string;
  script: string;
  /** Declarations to add to the script's package, by name. */
  gifts: Record<string, string>;
}

async function compile(go: string, folder: string, { runner, script, gifts }: GoSources): Promise<void> {
  const run = (...args: string[]): ReturnType<typeof runTool> =>
    runTool({ program: go, args }, { cwd: folder, env: OFFLINE, timeoutMs: BUILD_TIMEOUT_MS });
  const build = async (names: string[]): ReturnType<typeof runTool> => {
    const lines = ['package main', 'import netgetRunner "script/runner"', 'var _ = netgetRunner.Serve'];
    // Files are initialised in the order of their names, so the script's own `init` comes first.
    await writeFile(join(folder, 'z.go'), [...lines, ...names.map((name) => gifts[name]), ''].join('\n'));
    return run('build', '-ldflags=-s -w', '-o', 'built', '.');
  };
  await mkdir(join(folder, 'runner'));
  await writeFile(join(folder, 'runner', 'runner.go'), runner);
  await writeFile(join(folder, 'script.go'), script);
  await run('mod', 'init', 'script');
  const names = Object.keys(gifts);
  let result = await build(names);
  const free = names.filter((name) => !new RegExp(`: ${name} (redeclared|already declared)`).test(result.stderr));
  if (free.length < names.length) result = await build(free);
  if (result.status === 0) return;
  const faults = [...result.stderr.matchAll(/^(?:\.[/\\])?script\.go:(\d+)(?::\d+)?: (.*)/gm)];
  if (faults.length > 0)
    throw new FieldError(
      ['code'],
      faults
        .slice(0, 3)
        .map(([, line, fault]) => `${fault} (line ${line})`)
        .join('; '),
    );
  if (/undefined: handle/.test(result.stderr)) throw new FieldError(['code'], MUST_DEFINE_HANDLE);
  if (/main is undeclared/.test(result.stderr)) throw new FieldError(['code'], 'a whole program must define main');
  throw new Error(`go build failed (${result.status}): ${clip(result.stderr.trim(), 500)}`);
}

async function dropOldest(cache: string): Promise<void> {
  const paths = (await readdir(cache)).map((name) => join(cache, name));
  if (paths.length <= MAX_CACHED) return;
  const dated = await Promise.all(paths.map(async (path) => ({ path, used: (await stat(path)).mtimeMs })));
  for (const { path } of dated.sort((a, b) => b.used - a.used).slice(MAX_CACHED)) await rm(path, { recursive: true });
}

/** Gives the path of the compiled program, which is kept in the data folder under the hash of its sources. */
export async function buildGo(go: string, sources: GoSources, log: Log): Promise<string> {
  const cache = join(dataFolder(), 'go-scripts');
  const hash = createHash('sha256').update(JSON.stringify([sources, process.platform, process.arch]));
  const program = join(cache, hash.digest('hex') + (process.platform === 'win32' ? '.exe' : ''));
  const now = new Date();
  if (
    await utimes(program, now, now).then(
      () => true,
      () => false,
    )
  )
    return program;
  log.info('Compiling a Go script. The first on a machine can take a minute.');
  await mkdir(cache, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(cache, 'build-'));
  try {
    await compile(go, folder, sources);
    await rename(join(folder, 'built'), program);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
  // Another netget may be tidying the same folder.
  await dropOldest(cache).catch(() => {});
  return program;
}
