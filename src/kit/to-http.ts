// What every client on HTTP shares.
import type { Socket } from 'node:net';
import { z } from 'zod';
import { formatAddress, type Target } from '../transport/address.ts';
import type { Identity } from '../transport/ca-files.ts';
import { HttpOrigin } from '../transport/http-client.ts';
import { connectTcp } from '../transport/tcp.ts';
import type { Link } from './client.ts';
import { maxBodyBytes } from './over-http.ts';
import type { ParamsOf } from './server.ts';
import { clientTls, clientTlsParams } from './tls-params.ts';
import type { Events } from './vocabulary.ts';

export const httpClientParams = {
  max_body_bytes: maxBodyBytes,
  tls_enabled: z.boolean().optional().describe('Use HTTPS. An https:// address or port 443 implies it.'),
  ...clientTlsParams,
};

export type HttpLink = Pick<Link<Events, ParamsOf<typeof httpClientParams>>, 'target' | 'params' | 'signal'>;

/** The client's own server, with its scheme settled. */
export function homeOf({ target, params }: HttpLink): Target {
  const secure = target.scheme === 'https' || (params.tls_enabled ?? (!target.scheme && target.port === 443));
  return { ...target, scheme: secure ? 'https' : 'http' };
}

/** The path that a client's address puts before every request's, with no slash at its end. */
export function basePath({ path }: Target): string {
  return path.replace(/\/*(\?.*)?$/, '');
}

export function hostHeader(target: Target): string {
  return formatAddress(target).replace(target.scheme === 'https' ? /:443$/ : /:80$/, '');
}

export function httpOrigin({ params, signal }: HttpLink, target: Target, identity?: Identity): HttpOrigin {
  const dial = async (): Promise<Socket> =>
    target.scheme === 'https'
      ? (await import('../transport/tls.ts')).connectTls(
          target,
          { ...clientTls(params), identity, alpn: ['http/1.1'] },
          signal,
        )
      : connectTcp(target, signal);
  return new HttpOrigin(dial, { timeoutMs: params.reply_timeout_secs * 1000, maxBodyBytes: params.max_body_bytes });
}
