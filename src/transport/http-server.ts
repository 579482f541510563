import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { codeOf } from '../base/errors.ts';
import { after, type MaybeAsync, Turns } from '../base/maybe-async.ts';
import { OverLimit, PeerFault } from '../wire/fault.ts';
import type { Address } from './address.ts';
import { closeGently } from './connection.ts';
import { Deadline } from './deadline.ts';
import { Feed } from './feed.ts';
import { serveDirect } from './http-direct.ts';
import type { Listening } from './listening.ts';
import { listenTcp, type TcpOptions } from './tcp.ts';

const MAX_HEADER_BYTES = 32 * 1024;
const MAX_PIPELINED = 1024;
/** Request bodies that one server holds at once, over all its connections. */
const MAX_HELD_BYTES = 256 * 1024 * 1024;
/** Pipelined responses that may wait for the peer to read, before we stop answering. */
const MAX_QUEUED_BYTES = 1024 * 1024;
const SLICE_BYTES = 256 * 1024;
const NO_BODY = Buffer.alloc(0);

export interface HttpRequest {
  method: string;
  /** The request target as it was sent. */
  url: string;
  headers: IncomingMessage['headers'];
  body: Buffer;
  /** Under `streamsPuts`, it may stand in for `body`. What is left unread is dropped. */
  upload?: AsyncIterable<Buffer>;
}

export interface HttpResponse {
  status: number;
  /** Valid names and values, and no framing headers. */
  headers: Record<string, string | string[]>;
  /** A stream is sent as fast as the peer reads, and chunked unless its `length` is given. */
  body: Buffer | AsyncIterable<Buffer>;
  length?: number;
}

/** One connection's side of the layer above. */
export interface HttpPeer {
  respond(request: HttpRequest): MaybeAsync<HttpResponse>;
  fault(error: unknown): void;
}

export interface HttpOptions extends Omit<TcpOptions, 'accept' | 'busy'> {
  maxBodyBytes: number;
  /** A PUT's body is not gathered, and the layer above bounds it. */
  streamsPuts?: boolean;
  accept(socket: Socket, remote: Address): HttpPeer;
}

function bareResponse(status: number): string {
  return `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n`;
}

function* slices(body: Buffer): Generator<Buffer> {
  for (let at = 0; at < body.length; at += SLICE_BYTES) yield body.subarray(at, at + SLICE_BYTES);
}

/** Frees what stands behind a streamed body, such as an open file, whether it was read or not. */
function releaseOf(body: AsyncIterable<Buffer>): () => void {
  if (!(body instanceof Readable))
    return () =>
      void body[Symbol.asyncIterator]()
        .return?.()
        .catch(() => {});
  // An error that comes before the stream's turn is thrown when it is read.
  body.on('error', () => {});
  return () => void body.destroy();
}

/** Takes one connection's requests in turn. Its deadline runs whenever the peer is the one to act. */
class HttpConnection {
  #socket: Socket;
  #peer: HttpPeer;
  #options: HttpOptions;
  #held: { bytes: number };
  #turns = new Turns();
  #deadline: Deadline;
  #refused = false;
  #malformed = false;
  #receiving: IncomingMessage | undefined;
  /** Node holds a pipelined response back until the one before it has left. */
  #lastResponse: ServerResponse | undefined;
  #queuedBytes = 0;

  constructor(socket: Socket, peer: HttpPeer, deadline: Deadline, options: HttpOptions, held: { bytes: number }) {
    this.#socket = socket;
    this.#peer = peer;
    this.#deadline = deadline;
    this.#options = options;
    this.#held = held;
  }

  request(request: IncomingMessage, response: ServerResponse): void {
    if (this.#turns.waiting >= MAX_PIPELINED) {
      this.#fail(new OverLimit(`over ${MAX_PIPELINED} requests are pipelined`));
      return;
    }
    const take = (): MaybeAsync<void> => {
      const { 'content-length': length = '0', 'transfer-encoding': chunked } = request.headers;
      if (length === '0' && !chunked) return this.#answer(request, response, NO_BODY);
      const streams = this.#options.streamsPuts && request.method === 'PUT';
      return streams ? this.#answerUpload(request, response) : this.#receive(request, response);
    };
    this.#inTurn(() => (this.#queuedBytes > MAX_QUEUED_BYTES ? this.#afterEarlierResponses(take) : take()));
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
    const { maxBodyBytes, limits } = this.#options;
    const announced = Number(request.headers['content-length'] ?? 0);
    const chunks: Buffer[] = [];
    let bytes = 0;
    const refuse = (status: number, problem: string): MaybeAsync<void> => {
      request.resume();
      return this.#refuse(status, new OverLimit(problem));
    };
    const tooLarge = `the body is over ${maxBodyBytes} bytes, which is max_body_bytes`;
    if (announced > maxBodyBytes) return refuse(413, tooLarge);
    if (/100-continue/i.test(request.headers.expect ?? '')) response.writeContinue();
    try {
      this.#receiving = request;
      this.#deadline.arm(limits.idleMs);
      for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        this.#deadline.arm(limits.idleMs);
        bytes += chunk.length;
        this.#held.bytes += chunk.length;
        if (bytes > maxBodyBytes) return refuse(413, tooLarge);
        if (this.#held.bytes > Math.max(MAX_HELD_BYTES, maxBodyBytes))
          return refuse(503, 'too many large bodies at once');
        // Joining keeps a body that arrives a byte at a time from costing an object a byte.
        if (chunks.push(chunk) === 4096) chunks.push(Buffer.concat(chunks.splice(0)));
      }
      await this.#answer(request, response, Buffer.concat(chunks));
    } finally {
      this.#receiving = undefined;
      this.#held.bytes -= bytes;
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

/** HTTP/1.x on our own TCP listener, which supplies the connection cap, TLS and the stop. */
export function listenHttp(options: HttpOptions): Promise<Listening> {
  const connections = new WeakMap<object, HttpConnection>();
  const held = { bytes: 0 };
  const onRequest = (request: IncomingMessage, response: ServerResponse): void =>
    connections.get(request.socket)?.request(request, response);
  const server = createServer(
    { maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: 0, requireHostHeader: false },
    onRequest,
  );
  // Without this, Node drops the requests in progress when the peer half-closes.
  Object.assign(server, { httpAllowHalfOpen: true });
  server.on('checkContinue', onRequest);
  server.on('clientError', (error, socket) => connections.get(socket)?.malformed(error));
  return listenTcp({
    ...options,
    busy: bareResponse(503),
    accept(socket, remote) {
      const peer = options.accept(socket, remote);
      const deadline = new Deadline(() => socket.destroy());
      // It runs until the first request's head is whole, so a trickle of header bytes does not extend it.
      deadline.arm(options.limits.firstByteMs);
      socket.on('close', () => deadline.cancel());
      serveDirect(socket, peer, deadline, options, (known) => {
        if (socket.destroyed) return known && !Buffer.isBuffer(known.body) ? releaseOf(known.body)() : undefined;
        const answers = known ? [known] : [];
        const respond = (request: HttpRequest): MaybeAsync<HttpResponse> => answers.pop() ?? peer.respond(request);
        connections.set(socket, new HttpConnection(socket, { ...peer, respond }, deadline, options, held));
        server.emit('connection', socket);
        // With no listener of ours, node:http reads past the stream, and so past a capture.
        if (options.address.tap) socket.on('data', () => {});
      });
    },
  });
}
