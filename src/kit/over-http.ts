import type { Socket } from 'node:net';
import { z } from 'zod';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Address } from '../transport/address.ts';
import { spoilStream } from '../transport/faults.ts';
import {
  type HttpOptions,
  type HttpPeer,
  type HttpRequest,
  type HttpResponse,
  listenHttp,
} from '../transport/http-server.ts';
import type { Peer, Session } from './peer.ts';
import type { Host, Listener, ParamsOf } from './server.ts';
import { identityFor, serverTls, serverTlsParams } from './tls-params.ts';
import type { Events } from './vocabulary.ts';

const MEBIBYTE = 1024 * 1024;

export const maxBodyBytes = z
  .int()
  .min(0)
  .max(256 * MEBIBYTE)
  .default(16 * MEBIBYTE)
  .describe('The largest body that is read.');

/** Every protocol on HTTP has these. */
export const httpParams = {
  max_body_bytes: maxBodyBytes,
  tls_enabled: z.boolean().optional().describe('Serve HTTPS. cert_path implies it.'),
  ...serverTlsParams,
};

export function isHttps(params: Pick<ParamsOf<typeof httpParams>, 'tls_enabled' | 'cert_path'>): boolean {
  return params.tls_enabled ?? params.cert_path !== undefined;
}

export type Respond<E extends Events, P, S> = (peer: Peer<E, P, S>, request: HttpRequest) => MaybeAsync<HttpResponse>;

interface HttpTraits extends Pick<HttpOptions, 'streamsBody' | 'isPatient' | 'takesOver'> {
  /** A PUT's body is not gathered, and comes as `upload`. */
  streamsPuts?: boolean;
  /** Each response tells of HTTP/3 on the same port. */
  offersHttp3?: boolean;
}

function optionsOf(host: Host, { streamsPuts, ...traits }: HttpTraits): HttpOptions {
  return {
    ...(streamsPuts && { streamsBody: (method) => method === 'PUT' }),
    ...traits,
    limits: host.limits,
    maxBodyBytes: Number(host.params.max_body_bytes),
    // A connection can be taken over only in HTTP/1.
    http2: !traits.takesOver && host.params.http2 !== false,
  };
}

function peerOf<E extends Events, P, S>(respond: Respond<E, P, S>, session: Session): HttpPeer & { end(): void } {
  const peer = session as unknown as Peer<E, P, S>;
  return {
    // A question ends with its own request, where a connection has several.
    respond: (request) => respond(request.signal ? (session.within(request.signal) as typeof peer) : peer, request),
    fault: (error) => session.fault(error),
    end: () => session.end(),
  };
}

/** HTTP/1.1 and HTTP/2, plain or over TLS. */
export function overHttp<E extends Events, P, S>(respond: Respond<E, P, S>, traits: HttpTraits = {}): Listener {
  return async (address, host) => {
    const options = optionsOf(host, traits);
    const alpn = [...(options.http2 ? ['h2'] : []), 'http/1.1', 'http/1.0'];
    const isSecure = traits.offersHttp3 || isHttps(host.params);
    const layer = isSecure ? await serverTls(address, host, alpn) : undefined;
    const accept = (socket: Socket, remote: Address): HttpPeer => {
      const session = host.open(
        remote,
        () => socket.destroy(),
        socket,
        (fault, random) => spoilStream(socket, socket, fault, random),
      );
      socket.on('close', () => session.end());
      if (!traits.offersHttp3) return peerOf(respond, session);
      return peerOf<E, P, S>(async (peer, request) => {
        const response = await respond(peer, request);
        return { ...response, headers: { ...response.headers, 'Alt-Svc': `h3=":${socket.localPort}"` } };
      }, session);
    };
    return listenHttp({ ...options, address, layer, trouble: host.warn, accept });
  };
}

/** HTTP/3, which needs the part `HTTP3`. */
export function overHttp3<E extends Events, P, S>(respond: Respond<E, P, S>): Listener {
  const listen: Listener = async (address, host) => {
    const identity = await identityFor(address, host.params as ParamsOf<typeof httpParams>);
    return (await import('../transport/http3.ts')).listenHttp3(
      { ...optionsOf(host, {}), address, identity, trouble: host.warn },
      ({ remote, close, traffic, spoil }) => peerOf(respond, host.open(remote, close, traffic, spoil)),
    );
  };
  return Object.assign(listen, { isQuic: true });
}
