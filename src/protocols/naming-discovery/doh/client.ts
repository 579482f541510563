import { z } from 'zod';
import { unlessAborted } from '../../../base/maybe-async.ts';
import { defineClient } from '../../../kit/client.ts';
import { dnsClient, dnsDialogue } from '../../../kit/dns/asking.ts';
import type { Exchange } from '../../../kit/dns/exchange.ts';
import { TCP_FRAME } from '../../../kit/dns/messages.ts';
import { clientTlsParams } from '../../../kit/tls-params.ts';
import { type HttpLink, hostHeader, http2Origin, httpOrigin } from '../../../kit/to-http.ts';
import type { Target } from '../../../transport/address.ts';
import type { HttpOrigin } from '../../../transport/http-client.ts';
import type { StreamOrigin } from '../../../transport/stream-origin.ts';
import { DEFAULT_PATH, isDnsMessage, MEDIA_TYPE } from './media.ts';

async function openOrigin(
  link: HttpLink,
  home: Target,
  http2: boolean | undefined,
): Promise<HttpOrigin | StreamOrigin> {
  const origin = (http2 ?? home.scheme === 'https') ? await http2Origin(link, home) : httpOrigin(link, home);
  try {
    await origin.open();
    return origin;
  } catch (error) {
    origin.close();
    if (http2 !== undefined || origin.version === 'HTTP/1.1') throw error;
    return openOrigin(link, home, false);
  }
}

export default defineClient({
  ...dnsClient,
  port: 443,
  params: {
    method: z.enum(['POST', 'GET']).default('POST'),
    http2: z.boolean().optional().describe('The default is HTTP/2 where TLS offers it, and else HTTP/1.1.'),
    tls_enabled: z.boolean().optional().describe('The default is true, unless the address starts with http://.'),
    ...clientTlsParams,
  },
  async connect(link) {
    const { target, params, signal } = link;
    const isSecure = target.scheme === 'https' || (params.tls_enabled ?? target.scheme !== 'http');
    const home = { ...target, scheme: isSecure ? 'https' : 'http' };
    const path = /^\/?$/.test(target.path) ? DEFAULT_PATH : target.path.replace(/^\/?/, '/');
    const origin = await openOrigin(
      { target, signal, params: { ...params, max_body_bytes: TCP_FRAME.maxBytes } },
      home,
      params.http2,
    );
    const exchange: Exchange = async (_server, query, accept, limit) => {
      const headers = { Host: hostHeader(home), Accept: MEDIA_TYPE };
      const request =
        params.method === 'GET'
          ? {
              path: `${path}${path.includes('?') ? '&' : '?'}dns=${query.toString('base64url')}`,
              headers,
              body: Buffer.alloc(0),
            }
          : {
              path,
              headers: { ...headers, 'Content-Type': MEDIA_TYPE, 'Content-Length': String(query.length) },
              body: query,
            };
      const reply = await unlessAborted(origin.send({ method: params.method, ...request }), limit);
      if (reply.status >= 300) throw new Error(`${path} answers with HTTP status ${reply.status}`);
      const response = isDnsMessage(reply.headers) && accept(reply.body);
      if (!response) throw new Error('the server sent no response to the query');
      return response;
    };
    // With an id of 0, the same question is the same request to a cache (RFC 8484, 4.1).
    return { ...dnsDialogue(link, exchange, () => 0), close: () => origin.close() };
  },
});
