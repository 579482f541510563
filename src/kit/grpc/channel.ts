// A client's side of gRPC calls.
import type { IncomingHttpHeaders } from 'node:http';
import type { DescMethod, Message } from '@bufbuild/protobuf';
import { responseOn, type StreamOrigin } from '../../transport/stream-origin.ts';
import type { ParamsOf } from '../server.ts';
import { type HttpLink, homeOf, hostHeader, http2Origin, httpClientParams } from '../to-http.ts';
import { CONTENT_TYPE, frame, GrpcError, messageParams, metadataIn, readMessages, statusIn } from './wire.ts';

export const grpcClientParams = { ...messageParams, ...httpClientParams };

type GrpcLink = HttpLink & { params: ParamsOf<typeof messageParams> };

export interface CallOptions {
  metadata?: Record<string, string>;
  /** The default is reply_timeout_secs. With Infinity there is no deadline. */
  timeoutSecs?: number;
  /** Our side stays open after the last request. */
  keepsOpen?: boolean;
  /** Is given the server's metadata: first its headers, and then its trailers. */
  onMetadata?(metadata: Record<string, string>): void;
}

export class Channel {
  #link: GrpcLink;
  #origin: StreamOrigin;

  private constructor(link: GrpcLink, origin: StreamOrigin) {
    this.#link = link;
    this.#origin = origin;
  }

  static async open(link: GrpcLink): Promise<Channel> {
    const origin = await http2Origin(link, homeOf(link));
    await origin.open();
    return new Channel(link, origin);
  }

  /** Sends `requests`, and yields each response. It throws a GrpcError for any status but OK. */
  async *call<M = Message>(
    method: DescMethod,
    requests: readonly object[],
    options: CallOptions = {},
  ): AsyncGenerator<M> {
    const { params } = this.#link;
    const secs = options.timeoutSecs ?? params.reply_timeout_secs;
    const frames = Buffer.concat(requests.map((request) => frame(method.input, request)));
    const headers = { ...options.metadata, host: hostHeader(homeOf(this.#link)), 'content-type': 'application/grpc' };
    const timeout = secs < 10_000 ? `${Math.ceil(secs * 1000)}m` : `${Math.ceil(secs)}S`;
    const stream = await this.#origin.start(
      { method: 'POST', path: `/${method.parent.typeName}/${method.name}`, headers },
      false,
      {
        te: 'trailers',
        ...(secs < Infinity && { 'grpc-timeout': timeout }),
      },
    );
    let late: GrpcError | undefined;
    const expire = (): void => {
      late = new GrpcError('DEADLINE_EXCEEDED', `no end in ${secs} s`);
      stream.destroy();
    };
    const timer = secs < Infinity ? setTimeout(expire, secs * 1000) : undefined;
    let trailers: IncomingHttpHeaders | undefined;
    stream.on('trailers', (given: IncomingHttpHeaders) => {
      trailers = given;
    });
    try {
      const answered = responseOn(stream);
      if (options.keepsOpen) stream.write(frames);
      else stream.end(frames);
      const head = await answered;
      if (head.status !== 200 || !CONTENT_TYPE.test(head.headers['content-type'] ?? ''))
        throw new Error(`the answer is no gRPC, and has the HTTP status ${head.status}`);
      options.onMetadata?.(metadataIn(head.headers));
      yield* readMessages(
        stream.iterator({ destroyOnReturn: false }),
        method.output,
        head.headers,
        params.max_message_bytes,
      ) as AsyncGenerator<M>;
      const ending = trailers ?? head.headers;
      if (ending['grpc-status'] === undefined) throw new Error('the call ended with no status');
      options.onMetadata?.(metadataIn(ending));
      const { status, message } = statusIn(ending);
      if (status !== 'OK') throw new GrpcError(status, message);
    } catch (error) {
      throw late ?? error;
    } finally {
      clearTimeout(timer);
      stream.destroy();
    }
  }

  async unary<M = Message>(method: DescMethod, request: object, options?: CallOptions): Promise<M> {
    const all: M[] = [];
    for await (const response of this.call<M>(method, [request], options)) if (all.push(response) > 1) break;
    if (all.length !== 1) throw new Error(`${method.name} must have one response`);
    return all[0] as M;
  }

  close(): void {
    this.#origin.close();
  }
}
