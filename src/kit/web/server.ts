// The server of http, http2 and http3, which differ in their listeners alone.
import { z } from 'zod';
import { globMatches } from '../../base/glob.ts';
import { after, type MaybeAsync } from '../../base/maybe-async.ts';
import type { LoadedPart } from '../../base/parts.ts';
import { type FileStore, filesKind } from '../../stores/tree/store.ts';
import type { HttpRequest, HttpResponse } from '../../transport/http-server.ts';
import { curlCommand } from '../curl.ts';
import { describeMessage, encodeMessage, outgoingMessage } from '../http-message.ts';
import { encodeReply, NOT_FOUND, REFUSALS, status } from '../http-reply.ts';
import { describeTarget } from '../http-request.ts';
import { httpParams, isHttps, overHttp, overHttp3 } from '../over-http.ts';
import type { Peer } from '../peer.ts';
import { defineServer, type ParamsOf, type ServerDefinition } from '../server.ts';
import { checkServerTls } from '../tls-params.ts';
import { type ActionOf, checked, type FieldsOf, Invalid } from '../vocabulary.ts';
import { fromSite, isOpen, keepPage, storedFile } from './site.ts';
import { streamed } from './streamed.ts';
import { byVersion, events, pushes } from './vocabulary.ts';

type Request = FieldsOf<typeof events.http_request>;
type WebPeer = Peer<typeof events, ParamsOf<typeof params>, FileStore>;
type WebAction = ActionOf<typeof events.http_request.answers>;

const VERSIONS = { 1: 'HTTP/1.1', 2: 'HTTP/2.0', 3: 'HTTP/3.0' } as const;

const reply = checked({ status: status.default(404), ...outgoingMessage }, encodeMessage).optional();
const filter = z.strictObject({
  methods: z.array(z.string()).optional(),
  path: z.string().optional(),
  headers: z.record(z.string(), z.union([z.string(), z.boolean()])).optional(),
});
const params = {
  default_response: reply.describe('Replaces the 404 that is sent when no handler and no model answers.'),
  request_filter: z
    .array(filter)
    .optional()
    .describe(
      'Only requests that fit one entry become events. A path is a glob. A header must contain the text, or be present for true.',
    ),
  filtered_response: reply.describe('Replaces the 404 that the other requests get.'),
  http2: z.boolean().optional().describe('With false, a TCP connection may speak only HTTP/1.'),
  ...httpParams,
};

function describe({ method, url, version, headers, body }: HttpRequest): Request {
  const { path, query_string, query } = describeTarget(url);
  const line = { method, path, query_string, query, uri: url, version: VERSIONS[version ?? 1] };
  return Object.assign(line, describeMessage(headers, body));
}

function passes(request: Request, { methods, path, headers = {} }: z.output<typeof filter>): boolean {
  if (methods && !methods.some((method) => method.toUpperCase() === request.method)) return false;
  if (path && !globMatches(path, request.path)) return false;
  return Object.entries(headers).every(([name, wanted]) => {
    const value = request.headers[name.toLowerCase()];
    if (typeof wanted === 'boolean') return (typeof value === 'string') === wanted;
    return typeof value === 'string' && value.toLowerCase().includes(wanted.toLowerCase());
  });
}

function responseFor(peer: WebPeer, request: HttpRequest, actions: readonly WebAction[]): HttpResponse {
  const action = actions.find(({ type }) => type !== 'push_resource');
  if (action?.type === 'send_http_response') return encodeReply(action);
  if (action?.type === 'send_http_stream') return streamed(peer, describeTarget(request.url).path, action);
  const file = action?.type === 'send_stored_file' && storedFile(peer.store, action.path, request);
  return file || encodeReply(peer.params.default_response ?? NOT_FOUND);
}

function respond(peer: WebPeer, request: HttpRequest): MaybeAsync<HttpResponse> {
  const { request_filter, filtered_response = NOT_FOUND, default_response = NOT_FOUND } = peer.params;
  if (request_filter?.length) {
    const fields = describe(request);
    if (!request_filter.some((entry) => passes(fields, entry))) return encodeReply(filtered_response);
  }
  const asked = peer.ask('http_request', () => describe(request), {
    store: () =>
      fromSite(peer, request) ??
      (isOpen(peer, request) ? undefined : [{ type: 'send_http_response', ...default_response }]),
    remembered: peer.inventsMisses ? () => fromSite(peer, request) : undefined,
    alsoAs: request.method === 'HEAD' ? { method: 'GET' } : undefined,
    bytes: request.body.length,
  });
  return after(asked, (answer) => {
    if (!answer.ok) return encodeReply(REFUSALS[answer.reason]);
    const response = responseFor(peer, request, answer.actions);
    if (peer.inventsMisses && answer.by === 'model') keepPage(peer, request, response);
    if (request.version !== '2') return response;
    const pushed = answer.actions.filter((one) => one.type === 'push_resource');
    return { ...response, pushes: pushed.map((one) => ({ path: one.path, response: encodeReply(one) })) };
  });
}

/** With the part `http3`, it also listens on UDP, and TCP always speaks TLS. `curlFlags` ask for its version. */
export function webServer({
  http3,
  curlFlags,
}: {
  http3?: LoadedPart;
  curlFlags?(isSecure: boolean): string[];
} = {}): ServerDefinition {
  const isSecure = (given: ParamsOf<typeof params>): boolean => Boolean(http3) || isHttps(given);
  return defineServer({
    port: (given) => (isSecure(given) ? 443 : 80),
    params,
    checkParams(given) {
      if (http3 && given.tls_enabled === false) throw new Invalid(['tls_enabled'], 'HTTP/3 always has TLS');
      checkServerTls(given);
    },
    part: http3,
    timeouts: [30, 120],
    events,
    pushes,
    legacy: byVersion('send_http_response'),
    stateless: true,
    store: { ...filesKind, isIncidental: true },
    listeners: http3 ? [overHttp(respond, { offersHttp3: true }), overHttp3(respond)] : [overHttp(respond)],
    scheme: (given) => (isSecure(given) ? 'https' : 'http'),
    tryWith(address, given, { path = '/', method = 'GET' }) {
      const flags = [...(curlFlags?.(isSecure(given)) ?? []), ...(method === 'GET' ? [] : ['-X', String(method)])];
      return curlCommand(address, { ...given, tls_enabled: isSecure(given) }, encodeURI(String(path)), flags);
    },
  });
}
