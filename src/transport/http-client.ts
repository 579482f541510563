import { type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { codeOf } from '../base/errors.ts';
import { OverLimit } from '../wire/fault.ts';

const IDEMPOTENT = ['GET', 'HEAD', 'OPTIONS', 'PUT', 'DELETE'];

export interface OutgoingRequest {
  method: string;
  path: string;
  headers: Record<string, string | string[]>;
  body: Buffer;
}

export interface IncomingResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** Requests to one origin, one at a time, on a connection that is kept alive and reopened at need. */
export class HttpOrigin {
  #dial: () => Promise<Socket>;
  #limits: { timeoutMs: number; maxBodyBytes: number };
  #socket: Socket | undefined;
  #forgetIdle = (): void => void this.#socket?.destroy();

  constructor(dial: () => Promise<Socket>, limits: { timeoutMs: number; maxBodyBytes: number }) {
    this.#dial = dial;
    this.#limits = limits;
  }

  /** Connects now, so that a dead server is found out at once. */
  async open(): Promise<void> {
    this.#socket = await this.#dial();
  }

  async send(outgoing: OutgoingRequest): Promise<IncomingResponse> {
    const kept = this.#socket?.writable && this.#socket.readable ? this.#socket : undefined;
    if (!kept) await this.open();
    try {
      return await this.#exchange(this.#socket as Socket, outgoing);
    } catch (error) {
      this.close();
      // The server may close a kept connection just as we reuse it (RFC 9112, 9.3.1).
      const stale = kept && ['ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
      if (stale && IDEMPOTENT.includes(outgoing.method)) return this.send(outgoing);
      throw error;
    }
  }

  close(): void {
    this.#socket?.destroy();
  }

  async #exchange(socket: Socket, { method, path, headers, body }: OutgoingRequest): Promise<IncomingResponse> {
    const { timeoutMs, maxBodyBytes } = this.#limits;
    socket.off('data', this.#forgetIdle);
    const framing = body.length > 0 ? { 'content-length': body.length } : {};
    const outgoing = request({
      method,
      path,
      headers: { connection: 'keep-alive', ...headers, ...framing },
      createConnection: () => socket,
    });
    let response: IncomingMessage | undefined;
    let late: Error | undefined;
    const timer = setTimeout(() => {
      late = new Error(`no whole response in ${timeoutMs / 1000} s, which is reply_timeout_secs`);
      outgoing.destroy(late);
    }, timeoutMs);
    try {
      response = await new Promise<IncomingMessage>((resolve, reject) => {
        outgoing.on('response', resolve).on('error', reject).end(body);
        outgoing.on('close', () => reject(new Error('the server closed the connection without a response')));
      });
      const chunks: Buffer[] = [];
      let bytes = 0;
      for await (const chunk of response as AsyncIterable<Buffer>) {
        bytes += chunk.length;
        if (bytes > maxBodyBytes)
          throw new OverLimit(`the body is over ${maxBodyBytes} bytes, which is max_body_bytes`);
        chunks.push(chunk);
      }
      // Bytes between responses answer nothing, and would be taken for the next response.
      socket.on('data', this.#forgetIdle);
      return { status: response.statusCode ?? 0, headers: response.headers, body: Buffer.concat(chunks) };
    } catch (error) {
      const cutShort = response && codeOf(error) === 'ECONNRESET';
      throw late ?? (cutShort ? new Error('the server closed the connection before the body was whole') : error);
    } finally {
      clearTimeout(timer);
    }
  }
}
