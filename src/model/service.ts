import { codeOf, messageOf, UsageError } from '../base/errors.ts';
import { nestsDeeperThan, tryJson, valueAt } from '../base/json.ts';
import { withTimeout } from '../base/maybe-async.ts';
import { clip } from '../base/text.ts';
import { StreamReader } from '../wire/stream-reader.ts';
import { ModelError, Unreachable } from './backend.ts';

const MAX_RESPONSE_BYTES = 32 * 1024 * 1024;
const MAX_LINE_BYTES = 4 * 1024 * 1024;
const LOOKUP_TIMEOUT_MS = 10_000;
const MAX_ERROR_DEPTH = 16;

/** A model backend's HTTP API. */
export interface Service {
  name: string;
  /** Without a trailing slash. */
  url: string;
  headers?: Record<string, string>;
  /** What the operator can do when nothing answers. */
  advice: string;
}

/** `fetch` takes no login in a URL, and every message that names the address would show the password. */
export function refuseLogin(address: string, advice: string): void {
  if (/^([^/]*\/\/)?[^/]*@/.test(address)) {
    throw new UsageError(`A backend's address cannot hold a user name or a password. ${advice}`);
  }
}

function unreachable(service: Service, cause: string): Unreachable {
  return new Unreachable(`Cannot reach ${service.name} at ${service.url} (${cause}). ${service.advice}`);
}

/** GETs `path`, or POSTs `body` to it. */
export async function call(service: Service, path: string, signal: AbortSignal, body?: unknown): Promise<Response> {
  try {
    return await fetch(service.url + path, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { 'content-type': 'application/json', ...service.headers },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal,
    });
  } catch (error) {
    throw unreachable(service, codeOf(error) ?? messageOf((error as Error).cause ?? error));
  }
}

/** A small GET, such as the list of models, which a healthy backend answers at once. */
export function lookUp(
  service: Service,
  path: string,
  signal: AbortSignal,
): Promise<{ status: number; body: unknown }> {
  const late = unreachable(service, `no answer in ${LOOKUP_TIMEOUT_MS / 1000} s`);
  return withTimeout(LOOKUP_TIMEOUT_MS, late, signal, async (limited) => {
    const response = await call(service, path, limited);
    return { status: response.status, body: tryJson(await textOf(service, response)) };
  });
}

export async function* linesOf(service: Service, response: Response): AsyncGenerator<string> {
  const body = response.body?.getReader();
  let received = 0;
  const reader = new StreamReader(async () => {
    const chunk: Uint8Array | undefined = (await body?.read())?.value;
    received += chunk?.length ?? 0;
    if (received > MAX_RESPONSE_BYTES) throw new Error(`over ${MAX_RESPONSE_BYTES} bytes`);
    return chunk && Buffer.from(chunk);
  });
  try {
    for (;;) {
      const line = await reader.readLine({ maxBytes: MAX_LINE_BYTES });
      if (line === undefined) return;
      yield line;
    }
  } catch (error) {
    throw new ModelError('unavailable', `${service.name} broke off its reply (${codeOf(error) ?? messageOf(error)}).`);
  } finally {
    await body?.cancel().catch(() => {});
  }
}

export async function textOf(service: Service, response: Response): Promise<string> {
  let text = '';
  for await (const line of linesOf(service, response)) text += `${line}\n`;
  return text;
}

/** The message in either backend's error body. */
export function errorIn(body: unknown): string | undefined {
  const error = valueAt(body, ['error', 'message']) ?? valueAt(body, ['error']);
  if (nestsDeeperThan(error, MAX_ERROR_DEPTH)) return 'an error that nests too deeply to show';
  return error ? clip(typeof error === 'string' ? error : JSON.stringify(error), 300) : undefined;
}

export function refusal(service: Service, status: number, text: string, advice?: string): ModelError {
  const detail = errorIn(tryJson(text)) ?? clip(text.trim(), 200);
  const failure = status === 429 || status === 503 ? 'overloaded' : 'unavailable';
  const message = `${service.name} answered ${status}${detail ? `: ${detail}` : ''}`;
  return new ModelError(failure, advice ? `${message.replace(/\.$/, '')}. ${advice}` : message);
}

/** A backend's token count, which is untrusted like the rest of its reply. */
export function countIn(value: unknown): number {
  return typeof value === 'number' && Number.isFinite(value) && value > 0 ? value : 0;
}
