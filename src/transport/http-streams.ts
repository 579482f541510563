// The requests of a connection that carries several at once, as HTTP/2 and HTTP/3 do.
import type { IncomingHttpHeaders } from 'node:http';
import type { Duplex } from 'node:stream';
import { Deadline } from './deadline.ts';
import { Feed } from './feed.ts';
import { type Bodies, BodyRefusal, NO_BODY, releaseOf, SLICE_BYTES, slices } from './http-body.ts';
import type { HttpOptions, HttpPeer, HttpRequest, HttpResponse } from './http-server.ts';

export const MAX_STREAMS = 128;
/** They are about one connection, and make a message malformed here (RFC 9113, 8.2.2). */
const ONE_HOP = new Set([
  'connection',
  'keep-alive',
  'proxy-connection',
  'te',
  'transfer-encoding',
  'upgrade',
  'http2-settings',
]);
const DONE = new Error('the request is over');

export type FieldMap = Record<string, string | string[]>;

/** One stream, as its version's library has it. */
export interface RequestStream {
  stream: Duplex;
  respond(headers: FieldMap, more: { ends: boolean; trailers?(): FieldMap }): void;
  /** Tells the peer to send the body that it holds back. */
  proceed?(): void;
  reset(): void;
  push?(path: string, send: (pushed: RequestStream) => void): void;
}

export interface StreamService {
  peer: HttpPeer;
  /** The connection's. It runs while no request is open. */
  deadline: Deadline;
  options: HttpOptions;
  bodies: Bodies;
}

/** Lower-case names, each once. Only cookies cannot be joined into one line. */
export function streamHeaders(headers: FieldMap): FieldMap {
  const byName = new Map<string, string[]>();
  for (const [given, value] of Object.entries(headers)) {
    const name = given.toLowerCase();
    if (!ONE_HOP.has(name)) byName.set(name, (byName.get(name) ?? []).concat(value));
  }
  return Object.fromEntries(
    [...byName].map(([name, values]) => [name, name === 'set-cookie' ? values : values.join(', ').trim()]),
  );
}

/** As HTTP/1 has them: no pseudo-headers, and the authority as the host. */
export function plainHeaders(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const plain = Object.entries(headers).filter(([name]) => name[0] !== ':');
  return Object.fromEntries(headers[':authority'] ? [...plain, ['host', headers[':authority']]] : plain);
}

/** One request and its response. Its deadline runs whenever the peer is the one to act. */
class Exchange {
  feed: Feed | undefined;
  #line: RequestStream;
  #service: StreamService;
  #deadline: Deadline;
  #gone = new AbortController();

  constructor(line: RequestStream, service: StreamService) {
    this.#line = line;
    this.#service = service;
    this.#deadline = new Deadline(() => line.reset());
    line.stream.on('error', () => {});
    line.stream.once('close', () => {
      this.#deadline.cancel();
      this.#gone.abort(DONE);
    });
  }

  async take(head: Omit<HttpRequest, 'body'>, hasBody: boolean): Promise<HttpResponse | undefined> {
    const { peer, options, bodies } = this.#service;
    const ask = async (body: Buffer, upload?: HttpRequest['upload']): Promise<HttpResponse> =>
      peer.respond({ ...head, body, upload, signal: this.#gone.signal });
    if (!hasBody) return ask(NO_BODY);
    if (options.streamsBody?.(head.method, head.headers)) return ask(NO_BODY, this.#chunks(head, options.isPatient));
    let response: HttpResponse | undefined;
    try {
      bodies.check(Number(head.headers['content-length'] ?? 0));
      await bodies.hold(this.#chunks(head), async (body) => {
        response = await ask(body);
      });
    } catch (error) {
      if (!(error instanceof BodyRefusal)) throw error;
      peer.fault(error);
      return { status: error.status, headers: {}, body: NO_BODY };
    }
    return response;
  }

  async send(method: string, { status, headers, body, length, trailers }: HttpResponse): Promise<void> {
    const { stream } = this.#line;
    const whole = Buffer.isBuffer(body);
    const release = whole ? undefined : releaseOf(body);
    if (stream.destroyed) return release?.();
    if (release) stream.once('close', release);
    const isBodiless = status === 204 || status === 205 || status === 304;
    const size = whole ? body.length : length;
    const ends = isBodiless || method === 'HEAD' || (size === 0 && !trailers);
    const framing = size === undefined || isBodiless || trailers ? undefined : { 'content-length': String(size) };
    this.#line.respond({ ':status': String(status), ...streamHeaders(headers), ...framing }, { ends, trailers });
    const isSmall = whole && body.length <= SLICE_BYTES;
    if (!ends && !isSmall) await this.#stream(whole ? slices(body) : body);
    release?.();
    if (stream.destroyed) return;
    this.#deadline.arm(this.#service.options.limits.idleMs);
    // A stream closes only once its input is read too.
    stream.removeAllListeners('readable').resume();
    if (!stream.writableEnded) stream.end(isSmall && !ends ? body : undefined);
  }

  fail(error: unknown): void {
    if (!this.#line.stream.destroyed) this.#service.peer.fault(error);
    this.#line.reset();
  }

  async *#chunks({ headers }: Pick<HttpRequest, 'headers'>, isPatient = false): AsyncGenerator<Buffer> {
    const { stream } = this.#line;
    const wait = (): unknown =>
      isPatient || stream.destroyed || this.#deadline.arm(this.#service.options.limits.idleMs);
    if (/100-continue/i.test(headers.expect ?? '')) this.#line.proceed?.();
    wait();
    for await (const chunk of stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      wait();
      yield chunk;
    }
    // A stream that is reset ends its input as one that is complete does.
    if (stream.destroyed || (stream as { aborted?: boolean }).aborted) throw DONE;
    if (!isPatient) this.#deadline.hold();
  }

  async #stream(source: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    const { stream } = this.#line;
    if (source instanceof Feed) this.feed = source;
    this.#deadline.hold();
    for await (const chunk of source) {
      if (stream.destroyed || stream.writableEnded) return;
      if (stream.write(chunk)) continue;
      this.#deadline.arm(this.#service.options.limits.idleMs);
      await new Promise<void>((resolve) => {
        const done = (): void => resolve(void stream.off('drain', done).off('close', done));
        stream.on('drain', done).on('close', done);
      });
      this.#deadline.hold();
    }
  }
}

export class RequestStreams {
  #service: StreamService;
  #version: HttpRequest['version'];
  #open = new Set<Exchange>();

  constructor(service: StreamService, version: HttpRequest['version']) {
    this.#service = service;
    this.#version = version;
  }

  serve(line: RequestStream, headers: IncomingHttpHeaders, hasBody: boolean): void {
    const exchange = this.#begin(line);
    const method = String(headers[':method']);
    const head = {
      method,
      url: String(headers[':path'] ?? ''),
      headers: plainHeaders(headers),
      version: this.#version,
    };
    const answer = async (): Promise<void> => {
      const response = await exchange.take(head, hasBody);
      if (!response) return;
      for (const { path, response: pushed } of line.stream.destroyed ? [] : (response.pushes ?? [])) {
        line.push?.(path, (other) => {
          const promised = this.#begin(other);
          promised.send('GET', pushed).catch((error: unknown) => promised.fail(error));
        });
      }
      await exchange.send(method, response);
    };
    answer().catch((error: unknown) => (error === DONE ? line.reset() : exchange.fail(error)));
  }

  /** The peer will say no more, so a response with no end of its own gets one. */
  endFeeds(): void {
    for (const { feed } of this.#open) feed?.end();
  }

  #begin(line: RequestStream): Exchange {
    const { deadline, options } = this.#service;
    const exchange = new Exchange(line, this.#service);
    this.#open.add(exchange);
    deadline.hold();
    line.stream.once('close', () => {
      this.#open.delete(exchange);
      if (this.#open.size === 0) deadline.arm(options.limits.idleMs);
    });
    return exchange;
  }
}
