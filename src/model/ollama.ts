import { isIPv6 } from 'node:net';
import { UsageError } from '../base/errors.ts';
import { isFields, tryJson, valueAt } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import {
  type Backend,
  CONTEXT_TOKENS,
  type Completion,
  type CompletionRequest,
  ModelError,
  Unreachable,
} from './backend.ts';
import { toJsonSchema } from './json-schema.ts';
import { call, countIn, errorIn, linesOf, lookUp, refusal, refuseLogin, type Service, textOf } from './service.ts';

const PREFERRED_MODEL = 'qwen3-coder:30b';
const SUGGESTED_MODEL = 'qwen3:4b';

/** Reads an address the way Ollama reads OLLAMA_HOST. */
export function ollamaUrl(address: string | undefined): string {
  const text = (address ?? '').trim().replace(/^["']|["']$/g, '') || 'localhost';
  refuseLogin(text, 'For a server that wants a key, use --openai-url and --api-key.');
  const bare = !text.includes('://');
  const host = isIPv6(text) ? `[${text}]` : text.replace(/^:/, 'localhost:');
  const candidate = text === 'ollama.com' ? `https://${text}` : bare ? `http://${host}` : text;
  if (!/^https?:/.test(candidate) || !URL.canParse(candidate)) {
    throw new UsageError(`"${text}" is not an Ollama address. Write it like http://localhost:11434.`);
  }
  const url = new URL(candidate);
  if (bare && url.protocol === 'http:' && !/:\d+(\/|$)/.test(host)) url.port = '11434';
  if (url.hostname === '0.0.0.0') url.hostname = '127.0.0.1';
  if (url.hostname === '[::]') url.hostname = '[::1]';
  return url.href.replace(/\/+$/, '');
}

function serviceAt(url: string): Service {
  return { name: 'Ollama', url, advice: 'Start it with "ollama serve", or pass --use-embedded.' };
}

export interface OllamaModel {
  name: string;
  /** Runs on this server and can chat, so that it is safe to choose unasked. */
  usable: boolean;
}

/** The installed models, best first. Size stands in for quality. */
export async function listOllamaModels(url: string, signal: AbortSignal): Promise<OllamaModel[]> {
  const service = serviceAt(url);
  const { status, body } = await lookUp(service, '/api/tags', signal);
  const models = valueAt(body, ['models']);
  if (!Array.isArray(models)) {
    throw new Unreachable(`${url} does not answer as Ollama (status ${status}). Check --ollama-url or OLLAMA_HOST.`);
  }
  return models
    .filter(isFields)
    .sort(
      (a, b) =>
        Number(b.name === PREFERRED_MODEL) - Number(a.name === PREFERRED_MODEL) || countIn(b.size) - countIn(a.size),
    )
    .map(({ name, capabilities, remote_host, details }) => {
      const chats = Array.isArray(capabilities)
        ? capabilities.includes('completion')
        : !/embed|bert/i.test(`${name} ${valueAt(details, ['family'])}`);
      return { name: String(name), usable: chats && !remote_host };
    });
}

/** The backend for the `wanted` model, or for the best of `installed`. */
export function ollamaBackend(url: string, installed: OllamaModel[], wanted: string | undefined): Backend {
  const isWanted = ({ name }: OllamaModel): boolean =>
    [wanted, `${wanted}:latest`].some((spelling) => spelling?.toLowerCase() === name.toLowerCase());
  const model = installed.find(wanted ? isWanted : ({ usable }) => usable)?.name;
  if (model) {
    return { label: `${model} (Ollama)`, complete: (request, signal) => chat(serviceAt(url), model, request, signal) };
  }
  const names = installed.map(({ name }) => name);
  const others = wanted && names.length > 0 ? ` ${choices(wanted, names)}` : '';
  const missing = `Ollama at ${url} has no ${wanted ? `model "${wanted}"` : 'chat model'}.`;
  throw new ModelError('unavailable', `${missing} Run "ollama pull ${wanted ?? SUGGESTED_MODEL}".${others}`);
}

async function chat(
  service: Service,
  model: string,
  request: CompletionRequest,
  signal: AbortSignal,
): Promise<Completion> {
  const response = await call(service, '/api/chat', signal, {
    model,
    messages: request.messages,
    format: request.shape === 'code' ? undefined : toJsonSchema(request.shape, 'grammar'),
    // Thinking can bypass the schema, and gpt-oss takes a level and no boolean.
    think: model.startsWith('gpt-oss') ? 'low' : false,
    // Without these an overlong prompt silently loses its head.
    truncate: false,
    shift: false,
    keep_alive: '30m',
    options: {
      num_ctx: CONTEXT_TOKENS,
      num_predict: request.maxTokens,
      temperature: request.temperature,
      seed: request.seed,
      // JSON repeats itself, so Ollama's default penalty steers a second rule away from the form of the first.
      repeat_penalty: 1,
    },
  });
  if (!response.ok) {
    const advice = response.status === 404 ? `Run "ollama pull ${model}".` : undefined;
    throw refusal(service, response.status, await textOf(service, response), advice);
  }
  let text = '';
  for await (const line of linesOf(service, response)) {
    const chunk = tryJson(line);
    if (!isFields(chunk)) continue;
    const error = errorIn(chunk);
    if (error) throw new ModelError('unavailable', `Ollama failed: ${error}`);
    const content = valueAt(chunk, ['message', 'content']);
    if (typeof content === 'string') text += content;
    if (chunk.done !== true) continue;
    const tokens = { prompt: countIn(chunk.prompt_eval_count), output: countIn(chunk.eval_count) };
    return { text, tokens: tokens.output > 0 ? tokens : undefined, truncated: chunk.done_reason === 'length' };
  }
  throw new ModelError('unavailable', 'Ollama ended its reply before it was done.');
}
