// Commands that show and change settings.
import { LANGUAGES } from '../answer/handler-schema.ts';
import { RunError, UsageError } from '../base/errors.ts';
import { LOG_LEVELS } from '../base/log.ts';
import { saveSettings } from '../base/settings.ts';
import { plural } from '../base/text.ts';
import { searchWith } from '../desk/desk.ts';
import type { ModelAccess } from '../desk/model-access.ts';
import { CATALOGUE } from '../model/embedded/catalogue.ts';
import { listOllamaModels, ollamaUrl } from '../model/ollama.ts';
import { type Command, oneOf, type Shell, WrongArguments } from './command.ts';
import { modelName } from './footer.ts';

const BACKENDS = ['ollama', 'openai', 'embedded'] as const;
const HANDLERS = ['any', 'static', 'script', 'llm'] as const;
const ENVIRONMENTS = ['on' as const, 'off' as const, ...LANGUAGES.filter((name) => name !== 'js')];
const EMBEDDED = CATALOGUE.map(({ name }) => name);

function accessOf({ desk }: Shell): ModelAccess {
  if (!desk.model) throw new RunError('The model is off. Start netget without --no-model.');
  return desk.model;
}

async function listModels(shell: Shell): Promise<void> {
  shell.say(`Model: ${modelName(shell.desk)}`);
  const { options } = accessOf(shell);
  if (options.openaiUrl) return;
  const url = ollamaUrl(options.ollamaUrl ?? process.env.OLLAMA_HOST);
  const installed = await listOllamaModels(url, shell.desk.planner.signal).catch(() => undefined);
  const names = installed?.filter(({ usable }) => usable).map(({ name }) => name);
  shell.say(
    `Ollama: ${names ? names.join(', ') || 'no chat model' : `no answer at ${url}`}\nEmbedded: ${EMBEDDED.join(', ')}`,
  );
}

async function changeModel(name: string, shell: Shell): Promise<void> {
  const access = accessOf(shell);
  const options = (await import('../model/connect.ts')).withModel(access.options, name);
  await access.switchTo(options);
  if (!options.openaiUrl) await saveSettings(options.embeddedModel ? { embedded_model: name } : { model: name });
}

export const SETTING_COMMANDS: Record<string, Command> = {
  model: {
    takes: '[NAME]',
    about: 'List the models, or use one from now on',
    choices: () => EMBEDDED,
    run: (name, shell) => (name ? changeModel(name, shell) : listModels(shell)),
  },
  backend: {
    takes: '[ollama [URL] | openai URL [MODEL] | embedded [NAME]]',
    about: 'Show or change where the model runs',
    choices: () => BACKENDS,
    async run(words, shell) {
      const access = accessOf(shell);
      if (!words) return shell.say(`Model: ${modelName(shell.desk)}\nBackends: ${BACKENDS.join(', ')}`);
      const [kind = '', first, model] = words.split(/\s+/);
      const backend = oneOf(kind, BACKENDS);
      if (backend === 'openai' && !first) throw new WrongArguments();
      const chosen = {
        ollama: { ollamaUrl: first ?? ollamaUrl(process.env.OLLAMA_HOST), model },
        openai: { openaiUrl: first, model },
        embedded: { useEmbedded: true, embeddedModel: first },
      };
      await access.switchTo({ apiKey: access.options.apiKey, ...chosen[backend] });
    },
  },
  usage: {
    about: "Show the model's calls and tokens",
    run(_, shell) {
      const { calls = 0, running = 0, queued = 0, tokens = { prompt: 0, output: 0 } } = shell.desk.model?.status ?? {};
      shell.say(
        `${plural(calls, 'model call')}: ${tokens.prompt} tokens in, ${tokens.output} out. ${running} running, ${queued} queued.`,
      );
      shell.say(
        `${plural(shell.desk.engine.journal.lastId, 'exchange')}, and ${Math.round(process.memoryUsage.rss() / 1e6)} MB of memory.`,
      );
    },
  },
  log: {
    takes: `[${LOG_LEVELS.join('|')}]`,
    about: 'Show or set the log level (Ctrl+L)',
    choices: () => LOG_LEVELS,
    run(level, { desk: { log }, say }) {
      if (level) log.level = oneOf(level, LOG_LEVELS);
      say(`Log level: ${log.level}`);
    },
  },
  web: {
    takes: '[on | off | ollama | brave | SEARXNG-URL]',
    about: 'Show or set web search (Ctrl+W)',
    choices: () => ['on', 'off', 'ollama', 'brave'],
    async run(word, shell) {
      const { engine, log } = shell.desk;
      if (/^off$/i.test(word)) engine.search = undefined;
      else if (word) {
        const provider = /^on$/i.test(word) ? shell.searchProvider : word;
        if (!provider)
          throw new UsageError('Web search needs a provider: /web ollama, /web brave, or /web and a SearXNG URL.');
        engine.search = await searchWith(provider, log);
        shell.searchProvider = provider;
      }
      shell.say(`Web search: ${engine.search ? 'on' : 'off'}`);
    },
  },
  handler: {
    takes: `[${HANDLERS.join('|')}]`,
    about: 'The kind of handler that the model writes',
    choices: () => HANDLERS,
    run(word, { desk: { planner }, say }) {
      const handler = word ? oneOf(word, HANDLERS) : (planner.handler ?? 'any');
      if (handler === 'script' && planner.env === 'off')
        throw new UsageError('Scripts are off. Turn them on with /env on.');
      planner.handler = handler;
      say(`Handlers: ${handler}`);
    },
  },
  env: {
    takes: `[${ENVIRONMENTS.join('|')}]`,
    about: 'The language of its scripts',
    choices: () => ENVIRONMENTS,
    run(word, { desk: { planner }, say }) {
      const env = word ? oneOf(word, ENVIRONMENTS) : (planner.env ?? 'on');
      if (env === 'off' && planner.handler === 'script')
        throw new UsageError('/handler script needs scripts. Change that first.');
      planner.env = env;
      const meaning =
        env === 'off'
          ? 'off'
          : env === 'on' || env === 'javascript'
            ? 'javascript, in a sandbox'
            : `${env}, which runs as you`;
      say(`Scripts: ${meaning}`);
    },
  },
};
