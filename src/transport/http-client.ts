import { type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { codeOf } from '../base/errors.ts';
import { ifSoon, unlessAborted, withTimeout } from '../base/maybe-async.ts';
import { OverLimit } from '../wire/fault.ts';

const LET_GO_MS = 250;
const IDEMPOTENT = ['GET', 'HEAD', 'OPTIONS', 'PUT', 'DELETE'];

export interface OutgoingRequest {
  method: string;
  path: string;
  headers: Record<string, string | string[]>;
  body: Buffer | { size: number; chunks(): AsyncIterable<Buffer> | Iterable<Buffer> };
}

export interface IncomingResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface StreamedResponse extends Omit<IncomingResponse, 'body'> {
  chunks: AsyncIterable<Buffer>;
}

/** What must be done within the timeout. */
type Timed = 'whole' | 'each step' | 'head';

export interface OriginLimits {
  timeoutMs: number;
  maxBodyBytes: number;
}

export function lateResponse(timeoutMs: number): Error {
  return new Error(`no whole response in ${timeoutMs / 1000} s, which is reply_timeout_secs`);
}

export async function gather(chunks: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer> {
  const parts: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new OverLimit(`the body is over ${maxBytes} bytes, which is max_body_bytes`);
    if (parts.push(chunk) === 4096) parts.push(Buffer.concat(parts.splice(0)));
  }
  return Buffer.concat(parts);
}

/** Sends an upgrade or a CONNECT, and gives the headers that agree to it. The socket is then paused, and else destroyed. */
export function takeOver(
  socket: Socket,
  head: Omit<OutgoingRequest, 'body'>,
  timeoutMs: number,
  parent: AbortSignal,
): Promise<IncomingHttpHeaders> {
  const agreed = new Promise<IncomingHttpHeaders>((resolve, reject) => {
    const refused = ({ statusCode }: IncomingMessage): void =>
      reject(new Error(`it answered with the status ${statusCode}`));
    const taken = (response: IncomingMessage, _socket: Socket, rest: Buffer): void => {
      socket.pause();
      if (rest.length > 0) socket.unshift(rest);
      if (Number(response.statusCode) < 300) resolve(response.headers);
      else refused(response);
    };
    const outgoing = request({ ...head, createConnection: () => socket });
    outgoing.on('upgrade', taken).on('connect', taken).on('response', refused).on('error', reject).end();
  });
  return withTimeout(timeoutMs, lateResponse(timeoutMs), parent, (signal) => unlessAborted(agreed, signal)).catch(
    (error: unknown) => {
      socket.destroy();
      throw error;
    },
  );
}

/** Requests to one origin, one at a time, on a connection that is kept alive and reopened at need. */
export class HttpOrigin {
  readonly version = 'HTTP/1.1';
  #dial: () => Promise<Socket>;
  #limits: OriginLimits;
  #socket: Socket | undefined;
  /** Resolves when the last request has no more to do with the socket. */
  #letGo: Promise<true> | undefined;
  #forgetIdle = (): void => void this.#socket?.destroy();

  constructor(dial: () => Promise<Socket>, limits: OriginLimits) {
    this.#dial = dial;
    this.#limits = limits;
  }

  /** Connects now, so that a dead server is found out at once. */
  async open(): Promise<void> {
    this.#socket = await this.#dial();
  }

  /** The whole exchange has one deadline. */
  async send(outgoing: OutgoingRequest): Promise<IncomingResponse> {
    const { chunks, ...head } = await this.#start(outgoing, 'whole');
    return { ...head, body: await this.gather(chunks) };
  }

  /** The deadline is for each step of progress. The body must be read, or given up, before the next request. */
  stream(outgoing: OutgoingRequest): Promise<StreamedResponse> {
    return this.#start(outgoing, 'each step');
  }

  /** For a body with no end of its own. The deadline is for its head alone. */
  watch(outgoing: OutgoingRequest): Promise<StreamedResponse> {
    return this.#start(outgoing, 'head');
  }

  gather(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
    return gather(chunks, this.#limits.maxBodyBytes);
  }

  close(): void {
    this.#socket?.destroy();
  }

  async #start(outgoing: OutgoingRequest, timed: Timed): Promise<StreamedResponse> {
    // Node takes a request's listeners off the socket once its write has ended, which can be after its response has.
    // A request that began before that would lose its own listeners, and never hear its response.
    if (this.#letGo && !(await ifSoon(this.#letGo, LET_GO_MS))) this.close();
    const kept = this.#socket?.writable && this.#socket.readable ? this.#socket : undefined;
    if (!kept) await this.open();
    try {
      return await this.#exchange(this.#socket as Socket, outgoing, timed);
    } catch (error) {
      this.close();
      // The server may close a kept connection just as we reuse it (RFC 9112, 9.3.1).
      const stale = kept && ['ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
      if (stale && IDEMPOTENT.includes(outgoing.method)) return this.#start(outgoing, timed);
      throw error;
    }
  }

  async #exchange(
    socket: Socket,
    { method, path, headers, body }: OutgoingRequest,
    timed: Timed,
  ): Promise<StreamedResponse> {
    const { timeoutMs } = this.#limits;
    const forgetIdle = this.#forgetIdle;
    socket.off('data', forgetIdle);
    const length = Buffer.isBuffer(body) ? body.length : body.size;
    const outgoing = request({
      method,
      path,
      headers: { connection: 'keep-alive', ...headers, ...(length > 0 && { 'content-length': length }) },
      createConnection: () => socket,
    });
    let late: Error | undefined;
    const timer = setTimeout(() => {
      late = lateResponse(timeoutMs);
      outgoing.destroy(late);
    }, timeoutMs);
    outgoing.on('close', () => clearTimeout(timer));
    this.#letGo = new Promise((resolve) => outgoing.on('close', () => resolve(true)));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on('response', resolve).on('error', (error) => reject(late ?? error));
      outgoing.on('close', () => reject(late ?? new Error('the server closed the connection without a response')));
      if (Buffer.isBuffer(body)) return void outgoing.end(body);
      const source = Readable.from(body.chunks(), { objectMode: false });
      source.on('data', () => timer.refresh()).on('error', (error) => outgoing.destroy(error));
      source.pipe(outgoing).on('close', () => source.destroy());
    });
    if (timed === 'head') clearTimeout(timer);
    async function* chunks(): AsyncGenerator<Buffer> {
      try {
        for await (const chunk of response as AsyncIterable<Buffer>) {
          if (timed === 'each step') timer.refresh();
          yield chunk;
        }
      } catch (error) {
        const cutShort = codeOf(error) === 'ECONNRESET';
        throw late ?? (cutShort ? new Error('the server closed the connection before the body was whole') : error);
      } finally {
        clearTimeout(timer);
        // Bytes between responses answer nothing, and would be taken for the next response.
        if (response.complete && outgoing.writableEnded) socket.on('data', forgetIdle);
        else socket.destroy();
      }
    }
    return { status: response.statusCode ?? 0, headers: response.headers, chunks: chunks() };
  }
}
