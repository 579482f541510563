// The files of --plugin. They run as the user, so nothing but that flag may lead here.
import { stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { codeOf, messageOf, UsageError } from '../base/errors.ts';
import { isFields } from '../base/json.ts';
import { unlessAborted, withTimeout } from '../base/maybe-async.ts';
import { isPlugin, register } from './register.ts';

const LOAD_SECS = 30;

function loadProblem(error: unknown, url: string): string {
  if (codeOf(error) === 'ERR_UNKNOWN_FILE_EXTENSION')
    return 'this Node cannot run such a file. Give JavaScript, in a file that ends in .mjs';
  const line = error instanceof Error && /^:(\d+)/.exec(error.stack?.split(url)[1] ?? '')?.[1];
  const advice = error instanceof SyntaxError && !line ? '. "node --check" on the file shows where' : '';
  return `it failed to load${line ? ` at line ${line}` : ''}: ${messageOf(error).split('\n')[0]}${advice}`;
}

async function exportsOf(file: string, signal: AbortSignal): Promise<object> {
  if (!(await stat(file).catch(() => undefined))?.isFile())
    throw new UsageError(`--plugin ${file}: there is no such file.`);
  const url = pathToFileURL(resolve(file)).href;
  const importPlugin: (url: string) => Promise<object> = createRequire(import.meta.url)('#import-plugin');
  const late = new Error(`it took over ${LOAD_SECS} s`);
  return withTimeout(LOAD_SECS * 1000, late, signal, (limit) => unlessAborted(importPlugin(url), limit)).catch(
    (error: unknown) => {
      throw new UsageError(`--plugin ${file}: ${loadProblem(error, url)}.`);
    },
  );
}

/** Registers every definition that the files export, alone or in a list or an object, for the life of the process. */
export async function loadPluginFiles(files: readonly string[], signal: AbortSignal): Promise<void> {
  for (const file of files) {
    const plugins = Object.values(await exportsOf(file, signal))
      .flatMap((one) => (!isPlugin(one) && (Array.isArray(one) || isFields(one)) ? Object.values(one) : [one]))
      .filter(isPlugin);
    if (plugins.length === 0)
      throw new UsageError(`--plugin ${file}: it exports no protocol. Export what defineServer or defineClient gives.`);
    for (const plugin of plugins) {
      try {
        register(plugin);
      } catch (error) {
        const which = [typeof plugin.name === 'string' ? plugin.name : [], plugin.role].flat().join(' ');
        throw new UsageError(`--plugin ${file}: the ${which}: ${messageOf(error)}.`);
      }
    }
  }
}
