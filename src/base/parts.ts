import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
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
