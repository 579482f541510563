import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { codeOf } from '../base/errors.ts';
import { after, type MaybeAsync, Turns } from '../base/maybe-async.ts';
import { OverLimit, PeerFault } from '../wire/fault.ts';
import { closeGently } from './connection.ts';
import type { Deadline } from './deadline.ts';
import { Feed } from './feed.ts';
import { type Bodies, BodyRefusal, NO_BODY, releaseOf, SLICE_BYTES, slices } from './http-body.ts';
import type { HttpOptions, HttpPeer, HttpRequest, HttpResponse } from './http-server.ts';

export const MAX_HEADER_BYTES = 32 * 1024;
const MAX_PIPELINED = 1024;
/** Pipelined responses that may wait for the peer to read, before we stop answering. */
const MAX_QUEUED_BYTES = 1024 * 1024;

function headOf(status: number, headers: HttpResponse['headers']): string {
  const lines = Object.entries(headers).flatMap(([name, value]) => [value].flat().map((one) => `${name}: ${one}\r\n`));
  return `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\n${lines.join('')}\r\n`;
}

export function bareResponse(status: number): string {
  return headOf(status, { 'Content-Length': '0', Connection: 'close' });
}

/** Takes one connection's requests in turn. Its deadline runs whenever the peer is the one to act. */
export class Http1Connection {
  #socket: Socket;
  #peer: HttpPeer;
  #options: HttpOptions;
  #bodies: Bodies;
  #turns = new Turns();
  #deadline: Deadline;
  #refused = false;
  #malformed = false;
  #receiving: IncomingMessage | undefined;
  /** Node holds a pipelined response back until the one before it has left. */
  #lastResponse: ServerResponse | undefined;
  #queuedBytes = 0;

  constructor(socket: Socket, peer: HttpPeer, deadline: Deadline, options: HttpOptions, bodies: Bodies) {
    this.#socket = socket;
    this.#peer = peer;
    this.#deadline = deadline;
    this.#options = options;
    this.#bodies = bodies;
  }

  request(request: IncomingMessage, response: ServerResponse): void {
    if (this.#turns.waiting >= MAX_PIPELINED) {
      this.#fail(new OverLimit(`over ${MAX_PIPELINED} requests are pipelined`));
      return;
    }
    const take = (): MaybeAsync<void> => {
      const { 'content-length': length = '0', 'transfer-encoding': chunked } = request.headers;
      if (length === '0' && !chunked) return this.#answer(request, response, NO_BODY);
      const streams = this.#options.streamsBody?.(String(request.method), request.headers);
      return streams ? this.#answerUpload(request, response) : this.#receive(request, response);
    };
    this.#inTurn(() => (this.#queuedBytes > MAX_QUEUED_BYTES ? this.#afterEarlierResponses(take) : take()));
  }

  /** An upgrade or a CONNECT, after which node:http reads no more. An answer that does not take over is the last. */
  upgrade({ method = '', url = '', headers }: IncomingMessage, rest: Buffer): void {
    const socket = this.#socket.pause();
    if (rest.length > 0 && !socket.readableEnded) socket.unshift(rest);
    const answer = async (): Promise<void> => {
      this.#deadline.hold();
      const response = await this.#peer.respond({ method, url, headers, body: NO_BODY, mayTakeOver: true });
      const { status, body, takeOver } = response;
      if (!Buffer.isBuffer(body)) releaseOf(body)();
      if (socket.destroyed) return;
      if (takeOver) {
        socket.write(headOf(status, response.headers), 'latin1');
        return takeOver(socket).catch((error: unknown) => this.#peer.fault(error));
      }
      const whole = Buffer.isBuffer(body) ? body : NO_BODY;
      const head = headOf(status, { ...response.headers, 'Content-Length': String(whole.length), Connection: 'close' });
      this.#deadline.arm(this.#options.limits.idleMs);
      closeGently(socket, Buffer.concat([Buffer.from(head, 'latin1'), whole]));
    };
    this.#inTurn(() => this.#afterEarlierResponses(answer));
  }

  malformed(error: Error): void {
    const code = codeOf(error) ?? '';
    if (!code.startsWith('HPE_')) return void this.#socket.destroy();
    // The parser repeats its error for all further input.
    if (this.#malformed) return;
    this.#malformed = true;
    const refuse = (): MaybeAsync<void> =>
      code === 'HPE_HEADER_OVERFLOW'
        ? this.#refuse(431, new OverLimit(`the headers are over ${MAX_HEADER_BYTES} bytes`))
        : this.#refuse(400, new PeerFault(error.message));
    // A body that broke off never ends, so its refusal cannot wait for the next turn.
    if (this.#receiving?.complete === false) void refuse();
    else this.#inTurn(refuse);
  }

  /** Resolves at the event, or once the connection is gone. */
  #until(response: ServerResponse, event: 'drain' | 'close'): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        response.off(event, done);
        this.#socket.off('close', done);
        resolve();
      };
      if (this.#socket.destroyed) return resolve();
      response.on(event, done);
      this.#socket.on('close', done);
    });
  }

  #afterEarlierResponses(work: () => MaybeAsync<void>): MaybeAsync<void> {
    const last = this.#lastResponse;
    return after(last && !last.destroyed ? this.#until(last, 'close') : undefined, () =>
      this.#socket.writable ? work() : undefined,
    );
  }

  #inTurn(work: () => MaybeAsync<void>): void {
    try {
      const result = this.#turns.take(() => (this.#refused || this.#socket.destroyed ? undefined : work()));
      result?.catch((error: unknown) => this.#fail(error));
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    if (!this.#socket.destroyed) this.#peer.fault(error);
    this.#socket.destroy();
  }

  #refuse(status: number, fault: PeerFault): MaybeAsync<void> {
    if (this.#refused) return;
    this.#refused = true;
    return this.#afterEarlierResponses(() => {
      this.#peer.fault(fault);
      closeGently(this.#socket, bareResponse(status));
    });
  }

  async #receive(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (this.#malformed && !request.complete) return;
    try {
      this.#bodies.check(Number(request.headers['content-length'] ?? 0));
      this.#receiving = request;
      await this.#bodies.hold(this.#chunksOf(request, response), (body) => this.#answer(request, response, body));
    } catch (error) {
      if (!(error instanceof BodyRefusal)) throw error;
      request.resume();
      this.#receiving = undefined;
      await this.#refuse(error.status, error);
    } finally {
      this.#receiving = undefined;
    }
  }

  async #answerUpload(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (this.#malformed && !request.complete) return;
    this.#receiving = request;
    try {
      await this.#answer(request, response, NO_BODY, this.#chunksOf(request, response));
    } finally {
      request.resume();
      this.#receiving = undefined;
    }
  }

  async *#chunksOf(request: IncomingMessage, response: ServerResponse): AsyncGenerator<Buffer> {
    const { idleMs } = this.#options.limits;
    if (/100-continue/i.test(request.headers.expect ?? '')) response.writeContinue();
    this.#deadline.arm(idleMs);
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      this.#deadline.arm(idleMs);
      yield chunk;
    }
    this.#deadline.hold();
  }

  #answer(
    request: IncomingMessage,
    response: ServerResponse,
    body: Buffer,
    upload?: HttpRequest['upload'],
  ): MaybeAsync<void> {
    this.#deadline.hold();
    const { method = '', url = '', headers } = request;
    return after(this.#peer.respond({ method, url, headers, body, upload }), (answer) =>
      this.#send(method, response, answer),
    );
  }

  #send(method: string, response: ServerResponse, { status, headers, body, length }: HttpResponse): MaybeAsync<void> {
    const whole = Buffer.isBuffer(body);
    const release = whole ? undefined : releaseOf(body);
    if (this.#socket.destroyed) return release?.();
    this.#deadline.arm(this.#options.limits.idleMs);
    const bodiless = status === 204 || status === 304;
    // The length goes last: once Node knows it, it mangles a Content-Disposition that is not ASCII.
    const size = whole ? body.length : length;
    response.writeHead(status, size !== undefined && !bodiless ? { ...headers, 'content-length': size } : headers);
    if (bodiless || method === 'HEAD') {
      release?.();
      return this.#end(response, NO_BODY);
    }
    if (whole && body.length <= SLICE_BYTES) return this.#end(response, body);
    if (release) response.on('close', release);
    const streamed = this.#afterEarlierResponses(() => this.#stream(response, whole ? slices(body) : body));
    return Promise.resolve(streamed).finally(release);
  }

  async #stream(response: ServerResponse, source: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    const { idleMs } = this.#options.limits;
    this.#deadline.hold();
    if (source instanceof Feed) {
      // A peer that has hung up looks like one that has half-closed, until something is written.
      const end = (): void => source.end();
      source.signal.addEventListener('abort', () => this.#socket.off('end', end));
      if (this.#socket.readableEnded) end();
      else if (!source.signal.aborted) this.#socket.on('end', end);
      response.flushHeaders();
    }
    for await (const chunk of source) {
      this.#deadline.arm(idleMs);
      if (!response.write(chunk)) await this.#until(response, 'drain');
      if (this.#socket.destroyed) return;
      this.#deadline.hold();
    }
    this.#deadline.arm(idleMs);
    this.#end(response, NO_BODY);
  }

  #end(response: ServerResponse, rest: Buffer): void {
    // A response has a socket once all those before it have left.
    this.#queuedBytes = response.socket ? 0 : this.#queuedBytes + rest.length;
    this.#lastResponse = response;
    response.end(rest.length > 0 ? rest : undefined);
  }
}
