import { z } from 'zod';
import { globMatches } from '../../../base/glob.ts';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { describeMessage, encodeMessage, type Message, outgoingMessage } from '../../../kit/http-message.ts';
import { httpParams, isHttps, overHttp } from '../../../kit/over-http.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { checked, type FieldsOf } from '../../../kit/vocabulary.ts';
import { type FileStore, filesKind } from '../../../stores/tree/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import { caPath } from '../../../transport/ca-files.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { fromSite, isOpen, keepPage, storedFile } from './site.ts';
import { decodePath, events, status } from './vocabulary.ts';

type Reply = Message & { status: number };
type Request = FieldsOf<typeof events.http_request>;

const NOT_FOUND: Reply = { status: 404, body: 'Not Found\n' };
const REFUSALS: Record<'overloaded' | 'unavailable', Reply> = {
  overloaded: { status: 503, headers: { 'Retry-After': '1' }, body: 'Service overloaded\n' },
  unavailable: { status: 503, body: 'Service unavailable\n' },
};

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
  ...httpParams,
};

/** Most queries have nothing to decode, and splitting is several times quicker. */
function queryOf(text: string): Record<string, string> {
  if (/[%+?\x80-\uffff]|__proto__/.test(text)) return Object.fromEntries(new URLSearchParams(text));
  const query: Record<string, string> = {};
  for (let at = 0, end = 0; at < text.length; at = end + 1) {
    end = text.indexOf('&', at);
    if (end < 0) end = text.length;
    const pair = text.slice(at, end);
    const equals = pair.indexOf('=');
    if (equals >= 0) query[pair.slice(0, equals)] = pair.slice(equals + 1);
    else if (pair) query[pair] = '';
  }
  return query;
}

function describe({ method, url, headers, body }: HttpRequest): Request {
  // A request to a proxy has the origin in front.
  const target = url[0] === '/' ? url : url.replace(/^[a-z]+:\/\/[^/?]*\/?/i, '/');
  const mark = target.indexOf('?');
  const query_string = mark < 0 ? '' : target.slice(mark + 1);
  const query = queryOf(query_string);
  const path = decodePath(mark < 0 ? target : target.slice(0, mark));
  return Object.assign({ method, path, query_string, query }, describeMessage(headers, body));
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

// A fixed rule gives the same object each time, so its response is encoded once.
const encoded = new WeakMap<Reply, HttpResponse>();

function encode(answer: Reply): HttpResponse {
  const known = encoded.get(answer);
  if (known) return known;
  const { headers, body } = encodeMessage(answer);
  const response = { status: answer.status, headers, body };
  if (Object.isFrozen(answer)) encoded.set(answer, Object.freeze(response));
  return response;
}

function respond(
  peer: Peer<typeof events, ParamsOf<typeof params>, FileStore>,
  request: HttpRequest,
): MaybeAsync<HttpResponse> {
  const { request_filter, filtered_response = NOT_FOUND, default_response = NOT_FOUND } = peer.params;
  if (request_filter?.length) {
    const fields = describe(request);
    if (!request_filter.some((entry) => passes(fields, entry))) return encode(filtered_response);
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
    if (!answer.ok) return encode(REFUSALS[answer.reason]);
    const action = answer.actions[0] ?? { type: 'send_http_response', ...default_response };
    if (action.type === 'send_stored_file')
      return storedFile(peer.store, action.path, request) ?? encode(default_response);
    const response = encode(action);
    if (peer.inventsMisses && answer.by === 'model') keepPage(peer, request, response);
    return response;
  });
}

export default defineServer({
  port: (given) => (isHttps(given) ? 443 : 80),
  params,
  checkParams: checkServerTls,
  timeouts: [30, 120],
  events,
  stateless: true,
  store: { ...filesKind, isIncidental: true },
  listeners: [overHttp(respond)],
  tryWith(address, given, { path = '/', method = 'GET' }) {
    const url = `${isHttps(given) ? 'https' : 'http'}://${formatAddress(address)}${encodeURI(String(path))}`;
    const trust = !isHttps(given) ? [] : given.cert_path ? ['-k'] : ['--cacert', caPath()];
    return ['curl', ...trust, ...(method === 'GET' ? [] : ['-X', String(method)]), url].map(shellWord).join(' ');
  },
});
