// What every client on HTTP shares.
import type { Socket } from 'node:net';
import { z } from 'zod';
import { formatAddress, type Target } from '../transport/address.ts';
import type { Identity } from '../transport/ca-files.ts';
import { HttpOrigin, type OriginLimits } from '../transport/http-client.ts';
import type { StreamOrigin } from '../transport/stream-origin.ts';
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
  const secure =
    /^(?:https|wss|grpcs)$/.test(target.scheme) || (params.tls_enabled ?? (!target.scheme && target.port === 443));
  return { ...target, scheme: secure ? 'https' : 'http' };
}

/** The path that a client's address puts before every request's, with no slash at its end. */
export function basePath({ path }: Target): string {
  return path.replace(/\/*(\?.*)?$/, '');
}

/** A step's path under the address's own. With none, it is the address's path and query. */
export function pathUnder(home: Target, path: string): string {
  return path ? `${basePath(home)}/${path.replace(/^\//, '')}` : home.path.replace(/^\/?/, '/');
}

export function hostHeader(target: Target): string {
  return formatAddress(target).replace(target.scheme === 'https' ? /:443$/ : /:80$/, '');
}

/** TLS loads only for an https target. */
export async function dialHttp(
  { params, signal }: HttpLink,
  target: Target,
  alpn = 'http/1.1',
  identity?: Identity,
): Promise<Socket> {
  return target.scheme === 'https'
    ? (await import('../transport/tls.ts')).connectTls(target, { ...clientTls(params), identity, alpn: [alpn] }, signal)
    : connectTcp(target, signal);
}

export function originLimits({ params }: HttpLink): OriginLimits {
  return { timeoutMs: params.reply_timeout_secs * 1000, maxBodyBytes: params.max_body_bytes };
}

export function httpOrigin(link: HttpLink, target: Target, identity?: Identity): HttpOrigin {
  return new HttpOrigin(() => dialHttp(link, target, 'http/1.1', identity), originLimits(link));
}

export async function http2Origin(link: HttpLink, target: Target): Promise<StreamOrigin> {
  const { StreamOrigin, http2Session } = await import('../transport/stream-origin.ts');
  const origin = `${target.scheme}://${formatAddress(target)}`;
  const dial = async (): ReturnType<typeof http2Session> => http2Session(await dialHttp(link, target, 'h2'), origin);
  return new StreamOrigin('HTTP/2.0', target.scheme, dial, originLimits(link));
}
