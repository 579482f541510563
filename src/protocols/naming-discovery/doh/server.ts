import { z } from 'zod';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { TCP_FRAME, tryDecode } from '../../../kit/dns/messages.ts';
import { type DnsPeer, resolve } from '../../../kit/dns/resolve.ts';
import { dnsCore, questionWords } from '../../../kit/dns/serving.ts';
import { httpParams, overHttp } from '../../../kit/over-http.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { caPath } from '../../../transport/ca-files.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { DEFAULT_PATH, isDnsMessage, MEDIA_TYPE } from './media.ts';

const params = {
  ...httpParams,
  path: z
    .string()
    .regex(/^\/[^\s?#]*$/, 'must be a path, such as /dns-query')
    .default(DEFAULT_PATH)
    .describe('Where queries go.'),
  tls_enabled: z.boolean().default(true).describe('False serves plain HTTP, as behind a proxy.'),
  max_body_bytes: z
    .int()
    .min(512)
    .max(TCP_FRAME.maxBytes)
    .default(TCP_FRAME.maxBytes)
    .describe('The largest query that is read.'),
};

function refusal(status: number, reason: string, headers = {}): HttpResponse {
  return {
    status,
    headers: { 'Content-Type': 'text/plain; charset=utf-8', ...headers },
    body: Buffer.from(`${reason}\n`),
  };
}

/** A cache may keep a reply for as long as its shortest TTL (RFC 8484, 5.1). */
function responseOf(reply: Buffer | undefined): HttpResponse {
  // HTTP has no silence.
  if (!reply) return refusal(504, 'No answer');
  const { answers = [], authorities = [] } = tryDecode(reply) ?? {};
  const ttls = [...answers, ...authorities].map((record) => (record as { ttl?: number }).ttl ?? 0);
  const age = ttls.length > 0 ? Math.min(...ttls) : 0;
  return { status: 200, headers: { 'Content-Type': MEDIA_TYPE, 'Cache-Control': `max-age=${age}` }, body: reply };
}

function respond(peer: DnsPeer, { method, url, headers, body }: HttpRequest): MaybeAsync<HttpResponse> {
  const [path, query = ''] = url.split('?', 2);
  if (path !== peer.params.path) return refusal(404, 'Not Found');
  if (method !== 'GET' && method !== 'POST') return refusal(405, 'Use GET or POST', { Allow: 'GET, POST' });
  if (method === 'POST' && !isDnsMessage(headers)) return refusal(415, `The body must be ${MEDIA_TYPE}`);
  const encoded = method === 'GET' ? (new URLSearchParams(query).get('dns') ?? '') : undefined;
  if (encoded !== undefined && !/^[\w-]+={0,2}$/.test(encoded))
    return refusal(400, 'The parameter dns must be a query in base64url');
  try {
    return after(resolve(peer, encoded ? Buffer.from(encoded, 'base64url') : body, 'https'), responseOf);
  } catch (error) {
    if (!(error instanceof PeerFault)) throw error;
    return refusal(400, 'That is no DNS query');
  }
}

export default defineServer({
  ...dnsCore,
  port: 443,
  params,
  checkParams: checkServerTls,
  timeouts: [10, 30],
  listeners: [overHttp(respond)],
  scheme: ({ tls_enabled }) => (tls_enabled ? 'https' : 'http'),
  tryWith({ host, port }, { path, tls_enabled, cert_path }, sample) {
    const options = [
      `+${tls_enabled ? 'https' : 'http-plain'}=${path}`,
      ...(tls_enabled && !cert_path ? [`+tls-ca=${caPath()}`] : []),
    ];
    return `dig @${host} -p ${port} ${options.map(shellWord).join(' ')} ${questionWords(sample)}`;
  },
});
