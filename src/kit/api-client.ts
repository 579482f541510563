// A client's connection to an API on HTTP.

import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { unlessAborted } from '../base/maybe-async.ts';
import { formatAddress, type Target } from '../transport/address.ts';
import type { Identity } from '../transport/ca-files.ts';
import type { HttpOrigin, IncomingResponse, OutgoingRequest, StreamedResponse } from '../transport/http-client.ts';
import { PeerFault } from '../wire/fault.ts';
import { decodedBody } from './api-message.ts';
import { connected, heard } from './client.ts';
import { encodeMessage, headersField, type Message } from './http-message.ts';
import { encodePath } from './http-request.ts';
import type { ParamsOf } from './server.ts';
import { basePath, type HttpLink, homeOf, hostHeader, httpClientParams, httpOrigin } from './to-http.ts';
import { type EventSpec, Invalid } from './vocabulary.ts';

const PARTING_SECS = 1;

export const apiClientParams = {
  default_headers: headersField.describe('Sent with every request, such as Authorization.'),
  ...httpClientParams,
};

type ApiLink = HttpLink & { params: ParamsOf<typeof apiClientParams> };

export function checkApiClient({ default_headers }: ParamsOf<typeof apiClientParams>): void {
  try {
    encodeMessage({ headers: default_headers });
  } catch (error) {
    throw error instanceof Invalid ? new Invalid(['default_headers', ...error.path.slice(1)], error.message) : error;
  }
}

export const bearerParam = z
  .string()
  .regex(/^[!-~]+$/, 'must be printable ASCII, with no spaces')
  .optional()
  .describe('Sent in the Authorization header.');

export function withBearer({ target, signal, params }: ApiLink, token: string | undefined): ApiLink {
  const default_headers = { ...(token && { Authorization: `Bearer ${token}` }), ...params.default_headers };
  return { target, signal, params: { ...params, default_headers } };
}

export function statusLine(status: number): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

/** For a response that holds no reply of the protocol's own. */
export function noReplyIn({ status }: { status: number }, wanted: string): PeerFault {
  return new PeerFault(`the server answered ${statusLine(status)}, with no ${wanted}`);
}

export class ApiClient {
  /** The address's own path, with no slash at its end. */
  readonly base: string;
  #link: ApiLink;
  #home: Target;
  #identity: Identity | undefined;
  #origin: HttpOrigin;

  constructor(link: ApiLink, identity?: Identity) {
    this.#link = link;
    this.#identity = identity;
    this.#home = homeOf(link);
    this.#origin = httpOrigin(link, this.#home, identity);
    this.base = encodePath(basePath(this.#home));
  }

  /** The address's path and query as they were written, for an API that has one endpoint. */
  endpoint(otherwise: string): string {
    const given = encodePath(this.#home.path);
    return given.startsWith('/') ? given : otherwise + given;
  }

  urlOf(path: string): string {
    return `${this.#home.scheme}://${formatAddress(this.#home)}${path}`;
  }

  open(): Promise<void> {
    return this.#origin.open();
  }

  /** Runs the requests that open a dialogue. Nobody else can close the connection until they are done. */
  async opening<T>(work: () => Promise<T>): Promise<T> {
    return unlessAborted(work(), this.#link.signal).catch((error: unknown) => {
      this.close();
      throw error;
    });
  }

  async send(method: string, path: string, message: Message = {}): Promise<IncomingResponse> {
    const response = await this.#origin.send(this.#request(method, path, message));
    return { ...response, body: decodedBody(response, this.#link.params.max_body_bytes) };
  }

  /** `read` takes the body as it comes. However much arrives, the whole exchange has `reply_timeout_secs`. */
  async stream<T>(
    method: string,
    path: string,
    message: Message,
    read: (response: StreamedResponse, whole: () => Promise<Buffer>) => Promise<T>,
  ): Promise<T> {
    const { reply_timeout_secs, max_body_bytes } = this.#link.params;
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      this.close();
    }, reply_timeout_secs * 1000);
    try {
      const response = await this.#origin.stream(this.#request(method, path, message));
      const whole = async (): Promise<Buffer> =>
        decodedBody({ ...response, body: await this.#origin.gather(response.chunks) }, max_body_bytes);
      return await read(response, whole);
    } catch (error) {
      throw isLate ? new Error(`no reply in ${reply_timeout_secs} s, which is reply_timeout_secs`) : error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Runs `work` on a connection of its own, whose replies may take `moreSecs` longer. */
  async aside<T>(moreSecs: number, work: (other: ApiClient) => Promise<T>): Promise<T> {
    const { params, signal } = this.#link;
    const patient = { ...params, reply_timeout_secs: params.reply_timeout_secs + moreSecs };
    const other = new ApiClient({ ...this.#link, params: patient }, this.#identity);
    const close = (): void => other.close();
    signal.addEventListener('abort', close);
    try {
      return await work(other);
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }

  /** Sends a last request after the client has closed, and does not mind how it goes. */
  async part(method: string, path: string, message: Message): Promise<void> {
    const params = { ...this.#link.params, reply_timeout_secs: PARTING_SECS };
    const last = new ApiClient(
      { ...this.#link, params, signal: AbortSignal.timeout(PARTING_SECS * 1000) },
      this.#identity,
    );
    await last.send(method, path, message).catch(() => {});
    last.close();
  }

  close(): void {
    this.#origin.close();
  }

  #request(method: string, path: string, message: Message): OutgoingRequest {
    const given = Object.entries({ host: hostHeader(this.#home), ...this.#link.params.default_headers }).concat(
      Object.entries(message.headers ?? {}) as [string, string][],
    );
    const headers = Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), value]));
    return { method, path, ...encodeMessage({ ...message, headers }) };
  }
}

/** The opening event of a client that sends every call to one URL. */
export function connectedToEndpoint(example: string): EventSpec<{ endpoint: z.ZodString }> {
  return heard({
    about: connected.about,
    fields: { endpoint: z.string() },
    example: { endpoint: example },
    opening: true,
  });
}
