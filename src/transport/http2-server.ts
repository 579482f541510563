import { constants, performServerHandshake, type ServerHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import { PeerFault } from '../wire/fault.ts';
import { MAX_STREAMS, type RequestStream, RequestStreams, type StreamService } from './http-streams.ts';
import { MAX_HEADER_BYTES } from './http1-connection.ts';
import { carrierFor } from './http2-carrier.ts';

/** What one connection may have queued, which must allow each of its streams a slice of a body. */
const MAX_SESSION_MB = 64;
/** How often a peer that has half-closed is looked at, until all that it asked is answered. */
const HALF_CLOSE_MS = 20;

function lineOf(stream: ServerHttp2Stream): RequestStream {
  return {
    stream,
    respond(headers, { ends, trailers }) {
      if (stream.closed) return;
      stream.respond(headers, { endStream: ends, waitForTrailers: Boolean(trailers) });
      if (trailers) stream.once('wantTrailers', () => stream.destroyed || stream.sendTrailers(trailers()));
    },
    proceed: () => stream.closed || stream.additionalHeaders({ ':status': 100 }),
    // `close` would wait for what is queued, which a stalled peer never takes.
    reset: () => void stream.destroy(new Error('reset')),
    push(path, send) {
      if (stream.pushAllowed) stream.pushStream({ ':path': path }, (error, pushed) => error || send(lineOf(pushed)));
    },
  };
}

/** HTTP/2 on a socket whose `first` bytes have been read. */
export function serveHttp2(socket: Socket, first: Buffer, service: StreamService): void {
  const streams = new RequestStreams(service, '2');
  const open = new Set<ServerHttp2Stream>();
  const carrier = carrierFor(socket, first);
  const session = performServerHandshake(carrier, {
    maxSessionMemory: MAX_SESSION_MB,
    settings: { maxConcurrentStreams: MAX_STREAMS, maxHeaderListSize: MAX_HEADER_BYTES },
  });
  session.on(
    'error',
    (error: Error) => socket.destroyed || service.peer.fault(new PeerFault(`HTTP/2: ${error.message}`)),
  );
  session.on('stream', (stream, headers, flags) => {
    open.add(stream.once('close', () => open.delete(stream)));
    streams.serve(lineOf(stream), headers, !(flags & constants.NGHTTP2_FLAG_END_STREAM));
  });
  const onEnd = (): void => {
    const timer = setInterval(() => {
      if (carrier.readableLength > 0 && !carrier.destroyed) return;
      for (const stream of open) if (!stream.state.remoteClose) lineOf(stream).reset();
      streams.endFeeds();
      if (open.size === 0) session.destroy();
    }, HALF_CLOSE_MS).unref();
    socket.once('close', () => clearInterval(timer));
  };
  if (socket.readableEnded) onEnd();
  else socket.once('end', onEnd);
  // A response may stay open for ever, so a peer has to show that it is still there.
  let isAnswered = true;
  const pings = setInterval(() => {
    if (!isAnswered || session.destroyed) return void socket.destroy();
    if (open.size === 0 || socket.readableEnded) return;
    isAnswered = false;
    session.ping(() => {
      isAnswered = true;
    });
  }, service.options.limits.idleMs).unref();
  socket.once('close', () => {
    clearInterval(pings);
    session.destroy();
  });
}
