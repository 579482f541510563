import { z } from 'zod';
import type { MaybeAsync } from '../base/maybe-async.ts';
import { spoilStream } from '../transport/faults.ts';
import { type HttpRequest, type HttpResponse, listenHttp } from '../transport/http-server.ts';
import type { Peer } from './peer.ts';
import type { Listener, ParamsOf } from './server.ts';
import { serverTls, serverTlsParams } from './tls-params.ts';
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

export function isHttps(params: ParamsOf<typeof httpParams>): boolean {
  return params.tls_enabled ?? params.cert_path !== undefined;
}

export function overHttp<E extends Events, P, S>(
  respond: (peer: Peer<E, P, S>, request: HttpRequest) => MaybeAsync<HttpResponse>,
  { streamsPuts = false } = {},
): Listener {
  return async (address, host) => {
    const params = host.params as ParamsOf<typeof httpParams>;
    return listenHttp({
      address,
      limits: host.limits,
      layer: isHttps(params) ? await serverTls(address, host, ['http/1.1', 'http/1.0']) : undefined,
      maxBodyBytes: params.max_body_bytes,
      streamsPuts,
      trouble: host.warn,
      accept(socket, remote) {
        const session = host.open(
          remote,
          () => socket.destroy(),
          socket,
          (fault, random) => spoilStream(socket, socket, fault, random),
        );
        socket.on('close', () => session.end());
        return {
          respond: (request) => respond(session as unknown as Peer<E, P, S>, request),
          fault: (error) => session.fault(error),
        };
      },
    });
  };
}
