import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { codeOf, RunError } from './errors.ts';
import { withLock } from './files.ts';
import { dataFolder } from './folders.ts';

const INSTALL_TIMEOUT_MS = 15 * 60_000;

/** Packages that are too heavy for every install, kept in the data folder. */
export interface Part {
  /** Includes a version, so that an upgrade installs beside the old part. */
  name: string;
  packages: Record<string, string>;
}

export function partFolder(part: Part): string {
  return join(dataFolder(), 'parts', part.name);
}

export function isInstalled(part: Part): boolean {
  return existsSync(join(partFolder(part), 'node_modules'));
}

function npmInstall(cwd: string, signal: AbortSignal): Promise<void> {
  const flags = ['install', '--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  // Under `npm start` these variables point at our own package.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_config_(local_prefix|global|prefix)$/i.test(name)),
  );
  const options = { cwd, env, signal, timeout: INSTALL_TIMEOUT_MS, shell: process.platform === 'win32' };
  return new Promise((resolve, reject) => {
    execFile('npm', flags, options, (error, _stdout, stderr) => {
      if (!error) return resolve();
      if (signal.aborted) return reject(signal.reason);
      if (codeOf(error) === 'ENOENT') return reject(new RunError('npm is not on the PATH. Install it and try again.'));
      const cause = stderr.trim().split('\n').slice(0, 3).join(' ') || error.message;
      reject(new RunError(`npm could not install it (${cause}). Check the network and try again.`));
    });
  });
}

/** Installs into a draft folder first, so that an interrupted install never looks complete. */
export async function installPart(part: Part, signal: AbortSignal): Promise<void> {
  const folder = partFolder(part);
  await withLock(`${folder}.lock`, async () => {
    if (isInstalled(part)) return;
    const draft = `${folder}.draft`;
    await rm(draft, { recursive: true, force: true });
    await mkdir(draft, { recursive: true });
    await writeFile(join(draft, 'package.json'), JSON.stringify({ private: true, dependencies: part.packages }));
    await npmInstall(draft, signal);
    await rm(folder, { recursive: true, force: true });
    await rename(draft, folder);
  });
}

/** A part that is one package, which this process loads. */
export interface LoadedPart extends Part {
  /** Its name for --setup. */
  setup: string;
  /** What it is and how large, for the operator who is asked. */
  about: string;
  platforms: readonly string[];
}

/** The package is taken from the data folder, or from beside us where a project has installed that very version. */
export function findPart(part: LoadedPart): string | undefined {
  const [[name, version]] = Object.entries(part.packages) as [[string, string]];
  return [join(partFolder(part), 'node_modules'), ...(createRequire(import.meta.url).resolve.paths(name) ?? [])]
    .map((folder) => join(folder, name))
    .find((folder) => {
      const manifest = join(folder, 'package.json');
      return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
    });
}

export function loadPart<T>(part: LoadedPart): T {
  return createRequire(import.meta.url)(String(findPart(part)));
}

/** Installs a part that is missing, if `agrees` says so. */
export async function obtainPart(
  part: LoadedPart,
  agrees: (question: string) => Promise<boolean | undefined>,
  signal: AbortSignal,
): Promise<string> {
  const platform = `${process.platform}-${process.arch}`;
  if (!part.platforms.includes(platform))
    throw new RunError(`${part.about} runs only on ${part.platforms.join(', ')}, and this is ${platform}.`);
  if (!findPart(part)) {
    if (!(await agrees(`Download ${part.about}?`)))
      throw new RunError(`${part.about} is not installed. Run "netget --setup ${part.setup}", or pass --yes.`);
    await installPart(part, signal);
  }
  return String(findPart(part));
}
