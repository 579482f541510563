import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

function folder(variable: string, windowsVariable: string, fallback: string): string {
  const chosen = process.env[variable] ?? (process.platform === 'win32' ? process.env[windowsVariable] : undefined);
  // The XDG specification says to ignore a relative path.
  return join(chosen && isAbsolute(chosen) ? chosen : join(homedir(), fallback), 'netget');
}

/** Where models, optional parts and the local CA are kept. */
export function dataFolder(): string {
  return folder('XDG_DATA_HOME', 'LOCALAPPDATA', join('.local', 'share'));
}

/** What is here may be deleted at any time. */
export function cacheFolder(): string {
  return join(folder('XDG_CACHE_HOME', 'LOCALAPPDATA', '.cache'), 'cache');
}

export function configFolder(): string {
  return folder('XDG_CONFIG_HOME', 'APPDATA', '.config');
}
