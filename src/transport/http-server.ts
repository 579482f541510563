// What the layers above see of HTTP, in any version, and the choice of a version for each connection.
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Address } from './address.ts';
import { Deadline } from './deadline.ts';
import { Bodies, NO_BODY, releaseOf } from './http-body.ts';
import { serveDirect } from './http-direct.ts';
import { bareResponse, Http1Connection, MAX_HEADER_BYTES } from './http1-connection.ts';
import type { Limits, Listening } from './listening.ts';
import { listenTcp, type TcpOptions } from './tcp.ts';

/** How HTTP/2's preface starts, and no method does (RFC 9113, 3.4). */
const PREFACE = 'PRI';

export interface HttpRequest {
  method: string;
  /** The request target as it was sent. */
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** Under `streamsBody`, it may stand in for `body`. What is left unread is dropped. */
  upload?: AsyncIterable<Buffer>;
  /** Absent for HTTP/1. */
  version?: '2' | '3';
  /** Where requests share a connection: aborts when the peer gives this one up. */
  signal?: AbortSignal;
  /** It is an upgrade or a CONNECT, so its response may have `takeOver`. */
  mayTakeOver?: boolean;
}

export interface HttpResponse {
  status: number;
  /** Valid names and values, and no framing headers. */
  headers: Record<string, string | string[]>;
  /** A stream is sent as fast as the peer reads, and chunked unless its `length` is given. */
  body: Buffer | AsyncIterable<Buffer>;
  length?: number;
  /** HTTP/2 only. It is called once the body is sent. */
  trailers?(): Record<string, string | string[]>;
  /** HTTP/2 only: responses to send unasked, where the peer allows it. */
  pushes?: { path: string; response: HttpResponse }[];
  /** Is given the paused connection once the head is sent, with no deadline on it. It must close it. */
  takeOver?(socket: Socket): Promise<void>;
}

/** One connection's side of the layer above. */
export interface HttpPeer {
  respond(request: HttpRequest): MaybeAsync<HttpResponse>;
  fault(error: unknown): void;
}

export interface HttpOptions {
  limits: Limits;
  maxBodyBytes: number;
  /** Says which bodies are not gathered. The layer above bounds them. */
  streamsBody?(method: string, headers: IncomingHttpHeaders): boolean;
  /** An upload may pause for as long as it likes, and the layer above times it. */
  isPatient?: boolean;
  http2?: boolean;
  /** The requests whose responses may take the connection over. */
  takesOver?: 'upgrade' | 'connect';
  /** Something else watches the sockets' input. */
  isTapped?: boolean;
}

/** Hands on a connection's first bytes, once they tell whether it speaks HTTP/2. */
function sniff(socket: Socket, decided: (isHttp2: boolean, first: Buffer) => void): void {
  let seen: Buffer = NO_BODY;
  const onEnd = (): void => void socket.end();
  const onData = (chunk: Buffer): void => {
    seen = seen.length > 0 ? Buffer.concat([seen, chunk]) : chunk;
    const start = seen.toString('latin1', 0, PREFACE.length);
    if (start !== PREFACE && PREFACE.startsWith(start)) return;
    socket.off('data', onData).off('end', onEnd);
    decided(start === PREFACE, seen);
  };
  socket.on('data', onData).on('end', onEnd);
}

/** Gives the function that serves HTTP on one open socket. */
export function httpService(options: HttpOptions): (socket: Socket, peer: HttpPeer) => void {
  const connections = new WeakMap<object, Http1Connection>();
  const bodies = new Bodies(options.maxBodyBytes);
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
  if (options.takesOver)
    server.on(options.takesOver, (request, socket, rest) => connections.get(socket)?.upgrade(request, rest));

  const serveHttp1 = (socket: Socket, peer: HttpPeer, deadline: Deadline): void =>
    serveDirect(socket, peer, deadline, options, (known) => {
      if (socket.destroyed) return known && !Buffer.isBuffer(known.body) ? releaseOf(known.body)() : undefined;
      const answers = known ? [known] : [];
      const respond = (request: HttpRequest): MaybeAsync<HttpResponse> => answers.pop() ?? peer.respond(request);
      connections.set(socket, new Http1Connection(socket, { ...peer, respond }, deadline, options, bodies));
      server.emit('connection', socket);
      // With no listener of ours, node:http reads past the stream, and so past a capture.
      if (options.isTapped) socket.on('data', () => {});
    });

  return (socket, peer) => {
    const deadline = new Deadline(() => socket.destroy());
    // It runs until the first request's head is whole, so a trickle of header bytes does not extend it.
    deadline.arm(options.limits.firstByteMs);
    socket.on('close', () => deadline.cancel());
    if (!options.http2) return serveHttp1(socket, peer, deadline);
    sniff(socket, (isHttp2, first) => {
      if (!isHttp2) {
        serveHttp1(socket, peer, deadline);
        socket.emit('data', first);
        return;
      }
      socket.pause();
      import('./http2-server.ts')
        .then(({ serveHttp2 }) => socket.destroyed || serveHttp2(socket, first, { peer, deadline, options, bodies }))
        .catch((error: unknown) => {
          peer.fault(error);
          socket.destroy();
        });
    });
  };
}

/** HTTP on our own TCP listener, which supplies the connection cap, TLS and the stop. */
export function listenHttp(
  options: HttpOptions & Omit<TcpOptions, 'accept' | 'busy'> & { accept(socket: Socket, remote: Address): HttpPeer },
): Promise<Listening> {
  const serve = httpService({ ...options, isTapped: Boolean(options.address.tap) });
  return listenTcp({
    ...options,
    busy: bareResponse(503),
    accept: (socket, remote) => serve(socket, options.accept(socket, remote)),
  });
}
