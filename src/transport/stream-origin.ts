// A client's side of HTTP/2 and HTTP/3.
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { withTimeout } from '../base/maybe-async.ts';
import { gather, type IncomingResponse, lateResponse, type OriginLimits, type OutgoingRequest } from './http-client.ts';
import { type FieldMap, plainHeaders, streamHeaders } from './http-streams.ts';
import { MAX_HEADER_BYTES } from './http1-connection.ts';
import { carrierFor } from './http2-carrier.ts';
import { CONNECT_TIMEOUT_MS } from './tcp.ts';

const PARTING_MS = 2000;

/** A connection that carries requests as streams. A stream emits `response`, and perhaps `trailers`. */
export interface StreamSession {
  readonly isOpen: boolean;
  request(headers: FieldMap, ends: boolean): Duplex & { close(code?: number): void };
  close(): void;
}

/** Resolves once the server has sent its settings, which shows that it speaks HTTP/2. */
export async function http2Session(socket: Socket, origin: string): Promise<StreamSession> {
  const { connect } = await import('node:http2');
  const carrier = carrierFor(socket);
  const session = connect(origin, {
    createConnection: () => carrier,
    settings: { enablePush: false, maxHeaderListSize: MAX_HEADER_BYTES },
  });
  // The carrier then closes the socket gently, so that the server gets the GOAWAY and no reset.
  const close = (): void => {
    session.destroy();
    if (socket.destroyed) return;
    const timer = setTimeout(() => socket.destroy(), PARTING_MS).unref();
    socket.once('close', () => clearTimeout(timer));
    socket.unref();
  };
  await new Promise<void>((resolve, reject) => {
    const fail = (): void => {
      clearTimeout(timer);
      close();
      reject(new Error('it does not speak HTTP/2'));
    };
    const timer = setTimeout(fail, CONNECT_TIMEOUT_MS);
    session.on('error', fail).on('close', fail);
    session.once('remoteSettings', () => resolve(clearTimeout(timer)));
    if (socket.destroyed) fail();
  });
  return {
    get isOpen() {
      return !session.closed && !session.destroyed;
    },
    request: (headers, ends) => session.request(headers, { endStream: ends }),
    close,
  };
}

/** The head of a stream's response. */
export function responseOn(stream: Duplex): Promise<Omit<IncomingResponse, 'body'>> {
  return new Promise((resolve, reject) => {
    stream.on('error', reject).on('close', () => reject(new Error('the server ended the request without a response')));
    stream.once('response', (headers: IncomingHttpHeaders) =>
      resolve({ status: Number(headers[':status']), headers: plainHeaders(headers) }),
    );
  });
}

/** Requests to one origin, on a session that is reopened at need. */
export class StreamOrigin {
  readonly version: string;
  #dial: () => Promise<StreamSession>;
  #limits: OriginLimits;
  #scheme: string;
  #session: StreamSession | undefined;
  #closed = new AbortController();

  constructor(version: string, scheme: string, dial: () => Promise<StreamSession>, limits: OriginLimits) {
    this.version = version;
    this.#scheme = scheme;
    this.#dial = dial;
    this.#limits = limits;
  }

  async open(): Promise<StreamSession> {
    if (!this.#session?.isOpen) {
      this.#session?.close();
      this.#session = await this.#dial();
    }
    if (this.#closed.signal.aborted) this.#session.close();
    this.#closed.signal.throwIfAborted();
    return this.#session;
  }

  /** Opens a request whose body is still to be written, unless it `ends`. */
  async start(
    { method, path, headers }: Omit<OutgoingRequest, 'body'>,
    ends: boolean,
    more?: FieldMap,
  ): Promise<ReturnType<StreamSession['request']>> {
    const { host = '', ...rest } = streamHeaders(headers);
    const pseudo = { ':method': method, ':scheme': this.#scheme, ':authority': host, ':path': path };
    return (await this.open()).request({ ...pseudo, ...rest, ...more }, ends).on('error', () => {});
  }

  send(outgoing: OutgoingRequest & { body: Buffer }): Promise<IncomingResponse> {
    const { timeoutMs, maxBodyBytes } = this.#limits;
    const { body } = outgoing;
    return withTimeout(timeoutMs, lateResponse(timeoutMs), this.#closed.signal, async (signal) => {
      const length = body.length > 0 ? { 'content-length': String(body.length) } : undefined;
      const stream = await this.start(outgoing, !length, length);
      signal.addEventListener('abort', () => stream.destroy(signal.reason));
      try {
        signal.throwIfAborted();
        const head = responseOn(stream);
        if (length) stream.end(body);
        const response = {
          ...(await head),
          body: await gather(stream.iterator({ destroyOnReturn: false }), maxBodyBytes),
        };
        if ((stream as { rstCode?: number }).rstCode || (!this.#session?.isOpen && !stream.readableEnded))
          throw new Error('the server reset the request before the body was whole');
        return response;
      } finally {
        if (!stream.destroyed) stream.close();
      }
    });
  }

  close(): void {
    this.#closed.abort(new Error('the client is closed'));
    this.#session?.close();
  }
}
