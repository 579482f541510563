import { codeOf, messageOf, RunError, UsageError } from '../../base/errors.ts';
import { tryJson, valueAt } from '../../base/json.ts';
import { withTimeout } from '../../base/maybe-async.ts';
import { clip, formatSize } from '../../base/text.ts';
import type { SearchResult } from '../resources.ts';

const TIMEOUT_MS = 15_000;
const MAX_REPLY_BYTES = 2_000_000;
const MAX_RESULTS = 5;
const MAX_QUERY_LENGTH = 400;
const HOW =
  '--web-search takes the URL of a SearXNG instance, ollama (with OLLAMA_API_KEY) or brave (with BRAVE_API_KEY).';

export interface WebSearch {
  search(query: string, signal: AbortSignal): Promise<SearchResult[]>;
  /** The API key in use, to be kept out of logs. */
  key?: string;
}

interface Provider {
  name: string;
  key?: string;
  request(query: string): { url: URL; headers?: Record<string, string>; body?: string };
  /** The list of results in a reply. */
  results(reply: unknown): unknown;
  snippetField: string;
  /** What to do about a 401 or a 403. */
  whenRefused: string;
}

function keyIn(env: NodeJS.ProcessEnv, variable: string, source: string): string {
  const key = env[variable]?.trim();
  if (!key) throw new UsageError(`This web search needs a key. Get one at ${source} and set ${variable}.`);
  // `fetch` would quote a bad header value in its error.
  if (!/^[!-~]+$/.test(key)) throw new UsageError(`${variable} holds characters that no key has. Set it again.`);
  return key;
}

function withQuery(address: string | URL, parameters: Record<string, string>): URL {
  const url = new URL(address);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url;
}

function ollama(env: NodeJS.ProcessEnv, endpoint = 'https://ollama.com/api/web_search'): Provider {
  const key = keyIn(env, 'OLLAMA_API_KEY', 'ollama.com');
  return {
    name: 'Ollama',
    key,
    request: (query) => ({
      url: new URL(endpoint),
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
      body: JSON.stringify({ query, max_results: MAX_RESULTS }),
    }),
    results: (reply) => valueAt(reply, ['results']),
    snippetField: 'content',
    whenRefused: 'Check OLLAMA_API_KEY.',
  };
}

function brave(env: NodeJS.ProcessEnv, endpoint = 'https://api.search.brave.com/res/v1/web/search'): Provider {
  const key = keyIn(env, 'BRAVE_API_KEY', 'brave.com/search/api');
  return {
    name: 'Brave',
    key,
    request: (q) => ({
      url: withQuery(endpoint, { q, count: String(MAX_RESULTS), text_decorations: 'false' }),
      headers: { 'x-subscription-token': key },
    }),
    // A search that finds nothing has no `web` at all.
    results: (reply) => valueAt(reply, ['web', 'results']) ?? (valueAt(reply, ['type']) === 'search' ? [] : undefined),
    snippetField: 'description',
    whenRefused: 'Check BRAVE_API_KEY.',
  };
}

function searxng(address: string): Provider {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) throw new UsageError(HOW);
  const url = new URL(address);
  if (url.username || url.password) throw new UsageError('The SearXNG address cannot hold a user name or a password.');
  url.pathname = `${url.pathname.replace(/(\/search)?\/*$/, '')}/search`;
  return {
    name: 'SearXNG',
    request: (q) => ({ url: withQuery(url, { q, format: 'json' }) }),
    results: (reply) => valueAt(reply, ['results']),
    snippetField: 'content',
    whenRefused: 'Add json to search.formats in its settings.yml.',
  };
}

async function replyTo(provider: Provider, query: string, signal: AbortSignal): Promise<unknown> {
  const { url, headers, body } = provider.request(query);
  const response = await fetch(url, {
    method: body ? 'POST' : 'GET',
    headers: { accept: 'application/json', ...headers },
    body,
    // A redirect could carry the key elsewhere, and SearXNG answers a query such as "!!g x" with one.
    redirect: 'manual',
    signal,
  });
  if (!response.ok) {
    await response.body?.cancel();
    const { status } = response;
    const advice =
      status < 400 ? 'Redirects are not followed.' : [401, 403].includes(status) ? provider.whenRefused : '';
    throw new RunError(`${provider.name} answered ${status}. ${advice}`.trim());
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of response.body ?? []) {
    length += chunk.length;
    if (length > MAX_REPLY_BYTES)
      throw new RunError(`${provider.name}'s reply is over ${formatSize(MAX_REPLY_BYTES)}.`);
    chunks.push(chunk);
  }
  return tryJson(Buffer.concat(chunks).toString());
}

function textAt(item: unknown, field: string, length: number): string {
  const value = valueAt(item, [field]);
  return typeof value === 'string' ? clip(value.replace(/\s+/g, ' ').trim(), length) : '';
}

async function search(provider: Provider, query: string, signal: AbortSignal): Promise<SearchResult[]> {
  const late = new RunError(`${provider.name} did not answer in ${TIMEOUT_MS / 1000} s.`);
  const reply = await withTimeout(TIMEOUT_MS, late, signal, (limited) =>
    replyTo(provider, query.slice(0, MAX_QUERY_LENGTH), limited).catch((error: unknown) => {
      if (error instanceof RunError) throw error;
      throw new RunError(`Cannot reach ${provider.name} (${codeOf(error) ?? messageOf(error)}).`);
    }),
  );
  const results = provider.results(reply);
  if (!Array.isArray(results)) throw new RunError(`${provider.name}'s reply is not a list of search results.`);
  return results
    .filter((item) => textAt(item, 'url', 1))
    .slice(0, MAX_RESULTS)
    .map((item) => ({
      title: textAt(item, 'title', 200),
      url: textAt(item, 'url', 2_000),
      snippet: textAt(item, provider.snippetField, 500),
    }));
}

/** `provider` is `--web-search`'s value. `endpoint` replaces Ollama's or Brave's whole URL. */
export function webSearch(provider: string, env: NodeJS.ProcessEnv, endpoint?: string): WebSearch {
  const name = provider.toLowerCase();
  const chosen =
    name === 'ollama' ? ollama(env, endpoint) : name === 'brave' ? brave(env, endpoint) : searxng(provider);
  return { key: chosen.key, search: (query, signal) => search(chosen, query, signal) };
}
