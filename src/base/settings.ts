import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, UsageError } from './errors.ts';
import { fileProblem, writeAtomically } from './files.ts';
import { configFolder } from './folders.ts';
import { isFields, tryJson } from './json.ts';

const SETTINGS_VERSION = 1;

export interface Settings {
  /** The Ollama model to use when `--model` is absent. */
  model?: string;
  /** A catalogue name or a GGUF path, used when `--embedded-model` is absent. */
  embedded_model?: string;
}

export function settingsPath(): string {
  return join(configFolder(), 'settings.json');
}

export async function readSettings(): Promise<Settings> {
  const path = settingsPath();
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return '{}';
    throw new UsageError(`Cannot read ${path}: ${fileProblem(error)}.`);
  });
  const settings = tryJson(text.replace(/^\ufeff/, ''));
  if (!isFields(settings)) throw new UsageError(`${path} is not a JSON object. Mend it or delete it.`);
  if ((settings.version ?? SETTINGS_VERSION) !== SETTINGS_VERSION) {
    throw new UsageError(`${path} was written by a newer netget. Upgrade, or delete it.`);
  }
  for (const key of ['model', 'embedded_model']) {
    if (typeof (settings[key] ?? '') !== 'string') throw new UsageError(`${path}: ${key} must be a string.`);
  }
  return settings;
}

/** Changes some settings and keeps the rest, unknown ones included. */
export async function saveSettings(change: Settings): Promise<void> {
  const settings = { version: SETTINGS_VERSION, ...(await readSettings()), ...change };
  await writeAtomically(settingsPath(), `${JSON.stringify(settings, null, 2)}\n`);
}
