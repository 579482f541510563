import { closeSync, existsSync } from 'node:fs';
import { messageOf } from '../base/errors.ts';
import { dataFolder } from '../base/folders.ts';
import { findPart, isInstalled } from '../base/parts.ts';
import { Secrets } from '../base/secrets.ts';
import { readSettings, settingsPath } from '../base/settings.ts';
import { formatSize, oneLine } from '../base/text.ts';
import { CATALOGUE, downloadSize, modelPath } from '../model/embedded/catalogue.ts';
import { installedModel, RUNTIME } from '../model/embedded/install.ts';
import { listOllamaModels, ollamaBackend, ollamaUrl } from '../model/ollama.ts';
import { connectOpenAi } from '../model/openai.ts';
import { caPath } from '../transport/ca-files.ts';
import { HTTP3 } from '../transport/http3-part.ts';
import type { Flags } from './flags.ts';
import { backendOptions } from './model-flags.ts';

/** Each check gives what it found, or throws what is missing. */
type Check = [name: string, look: () => string | Promise<string>];

function need(found: string | false | undefined, advice: string): string {
  if (!found) throw new Error(advice);
  return found;
}

async function mayUseFrames(): Promise<string> {
  const { AF_PACKET, Attachment, SOCK_RAW } = await import('../transport/network-interface.ts');
  closeSync((await Attachment.to('lo')).open(AF_PACKET, SOCK_RAW, 0, () => {}));
  return 'allowed';
}

/** A report on this machine. It installs nothing and calls no model. */
export async function doctor(flags: Flags, signal: AbortSignal): Promise<string> {
  const options = backendOptions(flags);
  const { openaiUrl, apiKey, model, embeddedModel } = options;
  const setUp = 'Run "netget --setup embedded".';
  const backend: Check = openaiUrl
    ? ['OpenAI API', async () => (await connectOpenAi(openaiUrl, apiKey, model, signal)).label]
    : [
        'Ollama',
        async () => {
          const url = ollamaUrl(options.ollamaUrl ?? process.env.OLLAMA_HOST);
          return `${ollamaBackend(url, await listOllamaModels(url, signal), model ?? (await readSettings()).model).label} at ${url}`;
        },
      ];
  const checks: Check[] = [
    ['Node', () => `${process.version} on ${process.platform}-${process.arch}`],
    ['Data folder', dataFolder],
    ['Settings', async () => `${settingsPath()} ${JSON.stringify(await readSettings())}`],
    ...(flags.model === false ? [] : [backend]),
    ['llama.cpp', () => need(isInstalled(RUNTIME) && RUNTIME.name, setUp)],
    ['Embedded model', async () => need(installedModel(embeddedModel ?? (await readSettings()).embedded_model), setUp)],
    ['HTTP/3', () => need(findPart(HTTP3), 'Run "netget --setup http3".')],
    ['Raw frames', mayUseFrames],
    ['Local CA', () => need(existsSync(caPath()) && caPath(), 'It is made on first use, or by "netget --setup ca".')],
  ];
  const secrets = new Secrets();
  secrets.add(apiKey);
  const lines = await Promise.all(
    checks.map(async ([name, look]) => {
      const row = (state: string, detail: string): string =>
        `${state.padEnd(9)}${name.padEnd(16)}${oneLine(secrets.redact(detail))}`;
      try {
        return row('ok', await look());
      } catch (error) {
        return row('missing', messageOf(error));
      }
    }),
  );
  signal.throwIfAborted();
  const models = CATALOGUE.map(
    (known) => `${known.name} (${existsSync(modelPath(known)) ? 'installed' : formatSize(downloadSize(known))})`,
  );
  return `${lines.join('\n')}\n\nNames for --embedded-model: ${models.join(', ')}\n`;
}
