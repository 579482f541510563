import { setTimeout as delay } from 'node:timers/promises';
import { UsageError } from '../base/errors.ts';
import { type Fields, isFields, tryJson, valueAt } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { type Backend, type Completion, type CompletionRequest, ModelError } from './backend.ts';
import { toJsonSchema } from './json-schema.ts';
import { call, countIn, errorIn, linesOf, lookUp, refusal, refuseLogin, type Service, textOf } from './service.ts';

const MAX_RETRIES = 2;
const MAX_RETRY_WAIT_MS = 60_000;
const KEY_ADVICE = 'Pass --api-key, or set NETGET_API_KEY.';
const ADVICE: Record<number, string> = { 401: KEY_ADVICE, 404: 'Check --model and --openai-url.' };

function serviceAt(address: string, apiKey: string | undefined): Service {
  refuseLogin(address, KEY_ADVICE);
  if (!/^https?:\/\//.test(address) || !URL.canParse(address)) {
    throw new UsageError(`--openai-url: "${address}" is not a URL. Write it like http://localhost:8080/v1.`);
  }
  const url = new URL(address);
  url.pathname = url.pathname.replace(/\/+$/, '').replace(/\/chat\/completions$/, '') || '/v1';
  return {
    name: 'the OpenAI-compatible backend',
    url: url.origin + url.pathname,
    headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {},
    advice: 'Start it, or check --openai-url.',
  };
}

export async function connectOpenAi(
  address: string,
  apiKey: string | undefined,
  wanted: string | undefined,
  signal: AbortSignal,
): Promise<Backend> {
  const service = serviceAt(address, apiKey);
  const { status, body } = await lookUp(service, '/models', signal);
  if (status === 401) throw new ModelError('unavailable', `${service.url} refused the API key. ${KEY_ADVICE}`);
  const data = valueAt(body, ['data']);
  const listed = (Array.isArray(data) ? data : []).filter(isFields).filter(({ id }) => !/embed/i.test(String(id)));
  const names = listed.map(({ id }) => String(id));
  // A paid service lists dozens of models, and the choice among them is the operator's.
  const model = wanted ?? (names.length <= 8 ? names[0] : undefined);
  if (!model) {
    const known = names.length > 0 ? choices('', names) : `${service.url}/models lists none (status ${status}).`;
    throw new ModelError('unavailable', `Name a model with --model. ${known}`);
  }
  const chat = new Chat(service, model, listed[0]?.owned_by);
  return { label: `${model} (${service.url})`, complete: chat.complete.bind(chat) };
}

/** Servers that call themselves compatible differ in small ways, which this learns from their refusals. */
class Chat {
  #service: Service;
  #model: string;
  #server: unknown;
  #tokenField = 'max_tokens';
  #refused = new Set<string>();

  constructor(service: Service, model: string, server: unknown) {
    this.#service = service;
    this.#model = model;
    this.#server = server;
  }

  async complete(request: CompletionRequest, signal: AbortSignal): Promise<Completion> {
    for (let retries = 0; ; ) {
      const body = this.#body(request);
      const response = await call(this.#service, '/chat/completions', signal, body);
      if (response.ok) return readCompletion(this.#service, response);
      const { status } = response;
      const text = await textOf(this.#service, response);
      if (status === 400 && this.#learn(text, body)) continue;
      const passing = ([408, 409, 429].includes(status) || status >= 500) && !text.includes('insufficient_quota');
      if (!passing || retries === MAX_RETRIES) throw refusal(this.#service, status, text, ADVICE[status]);
      await delay(retryWait(response.headers, retries++), undefined, { signal });
    }
  }

  #body(request: CompletionRequest): Fields {
    const schema =
      request.shape !== 'code' && toJsonSchema(request.shape, this.#server === 'llamacpp' ? 'grammar' : 'strict');
    const local = this.#server === 'llamacpp' || this.#server === 'vllm';
    const optional = { temperature: request.temperature, seed: request.seed, stream_options: { include_usage: true } };
    return {
      model: this.#model,
      messages: request.messages,
      ...(schema && { response_format: { type: 'json_schema', json_schema: { name: 'reply', strict: true, schema } } }),
      stream: true,
      [this.#tokenField]: request.maxTokens,
      ...(local && { chat_template_kwargs: { enable_thinking: false } }),
      ...Object.fromEntries(Object.entries(optional).filter(([name]) => !this.#refused.has(name))),
    };
  }

  /** Whether a 400 names a field of `sent` that we can do without. Each field is given up once. */
  #learn(complaint: string, sent: Fields): boolean {
    if (complaint.includes('max_completion_tokens') && sent.max_tokens !== undefined) {
      this.#tokenField = 'max_completion_tokens';
      return true;
    }
    const field = ['temperature', 'seed', 'stream_options'].find(
      (name) => sent[name] !== undefined && complaint.includes(name),
    );
    if (field) this.#refused.add(field);
    return field !== undefined;
  }
}

function retryWait(headers: Headers, retries: number): number {
  const after = headers.get('retry-after') ?? '';
  const asked = [Number.parseFloat(headers.get('retry-after-ms') ?? ''), Number.parseFloat(after) * 1000];
  const wait = [...asked, Date.parse(after) - Date.now()].find(Number.isFinite) ?? 500 * 2 ** retries;
  return Math.min(Math.max(wait, 0), MAX_RETRY_WAIT_MS);
}

/** The chunks of an event stream, or the one body of a server that ignores `stream`. */
async function* chunksOf(service: Service, response: Response): AsyncGenerator<unknown> {
  if (!response.headers.get('content-type')?.includes('event-stream')) {
    return yield tryJson(await textOf(service, response));
  }
  for await (const line of linesOf(service, response)) if (line.startsWith('data:')) yield tryJson(line.slice(5));
}

async function readCompletion(service: Service, response: Response): Promise<Completion> {
  const completion: Completion = { text: '', tokens: undefined, truncated: false };
  let finish: unknown;
  for await (const chunk of chunksOf(service, response)) {
    const error = errorIn(chunk);
    if (error) throw new ModelError('unavailable', `${service.name} failed: ${error}`);
    const choice = valueAt(chunk, ['choices', 0]);
    const message = valueAt(choice, ['delta']) ?? valueAt(choice, ['message']);
    const content = valueAt(message, ['content']);
    if (typeof content === 'string') completion.text += content;
    finish = valueAt(choice, ['finish_reason']) ?? finish;
    if (valueAt(message, ['refusal']) || finish === 'content_filter') {
      throw new ModelError('unavailable', 'The model refused to answer.');
    }
    const usage = valueAt(chunk, ['usage']);
    if (isFields(usage))
      completion.tokens = { prompt: countIn(usage.prompt_tokens), output: countIn(usage.completion_tokens) };
  }
  if (!finish) throw new ModelError('unavailable', `${service.name} ended its reply before it was done.`);
  return { ...completion, truncated: finish === 'length' };
}
