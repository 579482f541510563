import type { Log } from '../base/log.ts';
import { readSettings } from '../base/settings.ts';
import { type Backend, Unreachable } from './backend.ts';
import { CATALOGUE } from './embedded/catalogue.ts';
import { listOllamaModels, ollamaBackend, ollamaUrl } from './ollama.ts';
import { connectOpenAi } from './openai.ts';
import type { BackendOptions, Installer } from './options.ts';

/** `options` with another model's name in them. A GGUF file or a catalogue name means the embedded backend. */
export function withModel(options: BackendOptions, name: string | undefined): BackendOptions {
  if (name === undefined) return options;
  const embedded = options.useEmbedded || name.endsWith('.gguf') || CATALOGUE.some((known) => known.name === name);
  return embedded && !options.openaiUrl
    ? { embeddedModel: name }
    : { ...options, model: name, embeddedModel: undefined };
}

/** Picks the backend. One that the operator named is never swapped for another. */
export async function connectBackend(
  options: BackendOptions,
  installer: Installer,
  log: Log,
  signal: AbortSignal,
): Promise<Backend> {
  if (options.openaiUrl) return connectOpenAi(options.openaiUrl, options.apiKey, options.model, signal);
  const settings = await readSettings();
  const embeddedOnly = options.useEmbedded || (options.embeddedModel && !options.ollamaUrl && !options.model);
  if (!embeddedOnly) {
    const url = ollamaUrl(options.ollamaUrl ?? process.env.OLLAMA_HOST);
    const required = Boolean(options.ollamaUrl ?? options.model) && !options.embeddedModel;
    const installed = await listOllamaModels(url, signal).catch((error: unknown) => {
      if (required || !(error instanceof Unreachable)) throw error;
      log.debug(error.message);
      return [];
    });
    if (required || installed.some(({ usable }) => usable)) {
      return ollamaBackend(url, installed, options.model ?? settings.model);
    }
  }
  const { connectEmbedded } = await import('./embedded/backend.ts');
  return connectEmbedded(options.embeddedModel ?? settings.embedded_model, installer, log, signal);
}
