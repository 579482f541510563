// A server's side of a gRPC call, on the HTTP transport.
import type { DescMethod, FileRegistry, Message } from '@bufbuild/protobuf';
import { messageOf } from '../../base/errors.ts';
import { Feed } from '../../transport/feed.ts';
import type { HttpRequest, HttpResponse } from '../../transport/http-server.ts';
import { encodeReply } from '../http-reply.ts';
import { httpParams, overHttp, type Respond } from '../over-http.ts';
import type { Peer, Refusal } from '../peer.ts';
import { type Listener, limitsOf, type ParamsOf } from '../server.ts';
import type { Events } from '../vocabulary.ts';
import {
  CONTENT_TYPE,
  frame,
  GrpcError,
  messageParams,
  metadataIn,
  readMessages,
  type Status,
  statusHeaders,
} from './wire.ts';

const UNITS_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };
const MAX_TIMER_MS = 2 ** 31 - 1;

export const grpcParams = { ...messageParams, ...httpParams };

type GrpcPeer = Pick<Peer<Events, ParamsOf<typeof grpcParams>>, 'params' | 'warn'>;

export interface Call {
  readonly method: DescMethod;
  readonly metadata: Record<string, string>;
  /** How long the peer will wait, if it says. */
  readonly timeoutMs: number | undefined;
  /** Aborts when the call is over, for whatever reason. */
  readonly signal: AbortSignal;
  /** Metadata to send. The headers leave with the first message, or with `begin`. */
  readonly headers: Record<string, string>;
  readonly trailers: Record<string, string>;
  requests<M = Message>(): AsyncIterable<M>;
  /** The one request of a method whose input is no stream. */
  request<M = Message>(): Promise<M>;
  begin(): void;
  send(message: object): void;
  /** Resolves once what was sent is on its way. */
  drained(): Promise<void>;
  finish(status: Status, message?: string): void;
  /** Sets one more deadline. */
  endAfter(milliseconds: number, problem: string): unknown;
}

export function refusal(reason: Refusal): GrpcError {
  return new GrpcError(reason === 'overloaded' ? 'RESOURCE_EXHAUSTED' : 'UNAVAILABLE', reason);
}

export function untilOver({ signal }: Call): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
}

export function methodAt(registry: FileRegistry, path: string): DescMethod | undefined {
  const [, service = '', name] = /^\/([^/]+)\/([^/]+)$/.exec(path) ?? [];
  return registry.getService(service)?.methods.find((method) => method.name === name);
}

function timeoutOf({ headers }: HttpRequest): number | undefined {
  const [, amount, unit = ''] = /^(\d{1,8})([HMSmun])$/.exec(String(headers['grpc-timeout'])) ?? [];
  return amount === undefined ? undefined : Math.min(Number(amount) * Number(UNITS_MS[unit]), MAX_TIMER_MS);
}

async function* noChunks(): AsyncGenerator<Buffer> {}

/** The call ends OK when `serve` returns, and with its status when it throws a GrpcError. */
export function answerCall(
  peer: GrpcPeer,
  request: HttpRequest,
  method: DescMethod | undefined,
  serve: (call: Call) => Promise<void>,
): Promise<HttpResponse> | HttpResponse {
  const head = { 'content-type': 'application/grpc', 'grpc-accept-encoding': 'gzip,deflate' };
  if (request.version !== '2' || request.method !== 'POST' || !CONTENT_TYPE.test(request.headers['content-type'] ?? ''))
    return encodeReply({ status: 415, body: 'This server speaks gRPC, over HTTP/2.\n' });
  if (!method)
    return encodeReply({
      status: 200,
      headers: { ...head, ...statusHeaders('UNIMPLEMENTED', 'unknown service or method') },
    });
  return new Promise((respond) => {
    const feed = new Feed();
    const timers: NodeJS.Timeout[] = [];
    let ending = statusHeaders('CANCELLED', '');
    const finish = (status: Status, message = ''): void => {
      if (feed.signal.aborted) return;
      ending = { ...call.trailers, ...statusHeaders(status, message) };
      // With nothing else to send, the trailers are the whole response.
      if (Object.keys(call.headers).length > 0) call.begin();
      respond({ status: 200, headers: { ...head, ...ending }, body: Buffer.alloc(0) });
      feed.end();
    };
    const endAfter = (milliseconds: number, problem: string): NodeJS.Timeout =>
      timers[timers.push(setTimeout(finish, milliseconds, 'DEADLINE_EXCEEDED', problem).unref()) - 1] as NodeJS.Timeout;
    const call: Call = {
      method,
      metadata: metadataIn(request.headers),
      timeoutMs: timeoutOf(request),
      signal: feed.signal,
      finish,
      drained: () => feed.drained(),
      endAfter,
      headers: {},
      trailers: {},
      requests: <M>() =>
        readMessages(
          request.upload ?? noChunks(),
          method.input,
          request.headers,
          peer.params.max_message_bytes,
        ) as AsyncIterable<M>,
      async request<M>() {
        const timer = endAfter(limitsOf(peer.params).idleMs, 'the request did not come');
        const all: M[] = [];
        for await (const message of call.requests<M>()) if (all.push(message) > 1) break;
        clearTimeout(timer);
        if (all.length !== 1) throw new GrpcError('UNIMPLEMENTED', 'this method takes one request');
        feed.signal.throwIfAborted();
        return all[0] as M;
      },
      begin: () => respond({ status: 200, headers: { ...head, ...call.headers }, body: feed, trailers: () => ending }),
      send(message) {
        feed.write(frame(method.output, message));
        call.begin();
      },
    };
    feed.signal.addEventListener('abort', () => timers.forEach(clearTimeout));
    if (request.signal?.aborted) return finish('CANCELLED');
    request.signal?.addEventListener('abort', () => finish('CANCELLED'));
    if (call.timeoutMs !== undefined) endAfter(call.timeoutMs, 'deadline exceeded');
    serve(call).then(
      () => finish('OK'),
      (error: unknown) => {
        if (error instanceof GrpcError) return finish(error.status, error.message);
        // A stream that is reset fails its reader just before it says so.
        setImmediate(() => {
          if (!feed.signal.aborted) peer.warn(`the call failed: ${messageOf(error)}`);
          finish('INTERNAL', 'internal error');
        });
      },
    );
  });
}

export function overGrpc<E extends Events, P, S>(respond: Respond<E, P, S>): Listener {
  return overHttp(respond, {
    streamsBody: (_method, headers) => CONTENT_TYPE.test(headers['content-type'] ?? ''),
    isPatient: true,
  });
}
