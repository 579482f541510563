import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { choices } from '../../../base/suggest.ts';
import { BadMessage, decodedBody, decodedSegment, jsonResponse, splitUrl } from '../../../kit/api-message.ts';
import { curlCommand } from '../../../kit/curl.ts';
import { describeMessage, encodeMessage, type Message } from '../../../kit/http-message.ts';
import { httpParams, overHttp } from '../../../kit/over-http.ts';
import { isInvented, type Peer } from '../../../kit/peer.ts';
import { preparation } from '../../../kit/preparation.ts';
import { defineServer, type Listener, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import type { FieldsOf } from '../../../kit/vocabulary.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { type Api, apiOf } from './api.ts';
import { fromCollection } from './crud.ts';
import { examplesFor } from './examples.ts';
import { rounded } from './long-integers.ts';
import { formsFor, keeperFor, modelResponse } from './model.ts';
import { documentedResponse, errorResponse, type Response } from './replies.ts';
import { type Call, isAuthorized, placesOf, readCall } from './request.ts';
import { matchRoute } from './routes.ts';
import { namesOf } from './shelf.ts';
import { briefingOf, specParam, withSpec } from './spec.ts';
import { type Collections, collectionsKind } from './store.ts';
import { events, legacy } from './vocabulary.ts';

const SPEC_PATH = '/openapi.json';
const MAX_WARNINGS = 5;

const params = {
  spec: specParam.describe("OpenAPI 3.0 or 3.1: a file's name, JSON or YAML text, or an object."),
  validate_requests: z
    .boolean()
    .default(true)
    .describe('Refuse requests that break the spec. Off, they become events.'),
  accepted_tokens: z
    .array(z.string())
    .optional()
    .describe(
      "The keys, bearer tokens and name:password pairs that the spec's security takes. Without it, any will do.",
    ),
  ...httpParams,
};

type ApiPeer = Peer<typeof events, ParamsOf<typeof params>, Collections>;

const compiled = preparation(async ({ spec }: ParamsOf<typeof params>) =>
  spec === undefined ? undefined : withSpec('spec', spec, apiOf),
);

function encode(response: Message & { status_code: number }, more?: HttpResponse['headers']): HttpResponse {
  const { headers, body } = encodeMessage(response);
  return { status: response.status_code, headers: { ...headers, ...more }, body };
}

function infoOf({ title, version, operations }: Api): Fields {
  return { title, version, operation_count: operations.length };
}

function describe(
  http: HttpRequest,
  segments: string[],
  api?: Api,
  call?: Call,
): FieldsOf<typeof events.openapi_request> {
  const message = describeMessage(http.headers, http.body);
  const { id = '', template, summary } = call?.operation ?? {};
  const path_params = rounded(call?.values.path ?? {});
  return {
    operation_id: id,
    method: call?.operation.method ?? http.method,
    path: segments.join('/') || '/',
    path_params,
    query: { ...Object.fromEntries(splitUrl(http.url).query), ...rounded(call?.values.query) },
    ...message,
    json: rounded(call?.body) ?? message.json,
    uri: http.url,
    problem: call?.problem?.message,
    spec_info: api && infoOf(api),
    matched_route: call && { operation_id: id, path_template: template, summary, path_params },
  };
}

function warnOfStrayData(peer: ApiPeer, api: Api): void {
  const resources = (): string[] =>
    [...api.roles.values()].flatMap(({ resource }) => namesOf(resource, resource.template.split('/')));
  for (const name of peer.store.newNames()) {
    const isKnown = matchRoute(api.routes, `/${name}`.split('/')) || resources().includes(name);
    if (!isKnown) peer.warn(`the data for "${name}" is not used, since the spec has no such collection`);
  }
}

async function answer(
  peer: ApiPeer,
  http: HttpRequest,
  segments: string[],
  api?: Api,
  call?: Call,
): Promise<HttpResponse> {
  const refusal = (status: number, message: string): Response => errorResponse(api, call?.operation, status, message);
  const keep = api && call && peer.inventsMisses ? keeperFor(api, peer.store, call) : undefined;
  const stored = (): Response => {
    if (!api || !call) return refusal(404, 'No operation has this path');
    try {
      const kept = /code=|example=/.test(String(http.headers.prefer))
        ? undefined
        : fromCollection(api, peer.store, call, http.headers.accept);
      return kept ?? documentedResponse(api, call.operation, call.values.path, http.headers);
    } catch (error) {
      if (!(error instanceof BadMessage)) throw error;
      return refusal(error.status, error.message);
    }
  };
  const answered = await peer.ask('openapi_request', () => describe(http, segments, api, call), {
    store: () => (keep ? undefined : [stored()]),
    remembered: keep && (() => undefined),
    forms: api && call && (() => formsFor(api, call.operation)),
    bytes: http.body.length,
  });
  const given = answered.ok ? answered.actions[0] : undefined;
  if (!given) return encode(refusal(503, `Service ${answered.ok ? 'unavailable' : answered.reason}`));
  if (given.type === 'send_validation_error') return encode(refusal(given.status_code, given.message));
  if (given.type === 'get_spec_info')
    return jsonResponse(200, api ? { ...infoOf(api), operations: api.operations.map(({ id }) => id) } : {});
  if (!api || !call || !isInvented(answered)) return encode(given);
  const response = modelResponse(api, call.operation, given.status_code, given.body);
  keep?.(response);
  return encode(response);
}

async function route(peer: ApiPeer, api: Api | undefined, http: HttpRequest): Promise<HttpResponse> {
  const { path, query } = splitUrl(http.url);
  const whole = path
    .replace(/(?<=.)\/$/, '')
    .split('/')
    .map(decodedSegment);
  if (!api) return answer(peer, http, whole);
  warnOfStrayData(peer, api);
  const { validate_requests, accepted_tokens } = peer.params;
  const base = api.base.split('/');
  const inner = base.every((step, index) => step === whole[index]) ? ['', ...whole.slice(base.length)] : whole;
  const [segments, found] = [inner.length > 1 ? inner : ['', ''], whole]
    .map((one) => [one, matchRoute(api.routes, one)] as const)
    .find(([, match]) => match) ?? [inner];
  const isSpec = inner.join('/') === SPEC_PATH && /^(?:GET|HEAD)$/.test(http.method);
  if (isSpec && (!found || found.values.length > 0)) return jsonResponse(200, api.documents.root);
  const operations = found?.route.operations ?? [];
  const operation = [http.method, http.method === 'HEAD' && 'GET'].flatMap((one) =>
    operations.filter(({ method }) => method === one),
  )[0];
  if (!found || !operation) {
    if (!validate_requests) return answer(peer, http, segments, api);
    if (!found) throw new BadMessage(404, 'No operation has this path');
    const Allow = operations.map(({ method }) => method).join(', ');
    return encode(errorResponse(api, undefined, 405, `This path takes ${Allow}`), { Allow });
  }
  const places = placesOf(operation, found.values, query, http);
  if ((validate_requests || accepted_tokens) && !isAuthorized(operation, places, accepted_tokens)) {
    const scheme = operation.security.flat().find((one) => one.scheme)?.scheme;
    const challenge = scheme
      ? { 'WWW-Authenticate': `${scheme.replace(/^./, (one) => one.toUpperCase())} realm="api"` }
      : undefined;
    return encode(errorResponse(api, operation, 401, 'Credentials are missing or wrong'), challenge);
  }
  const call = readCall(api, operation, segments, places, http);
  if (call.problem && validate_requests)
    return encode(errorResponse(api, operation, call.problem.status, call.problem.message));
  return answer(peer, http, segments, api, call);
}

async function respond(peer: ApiPeer, http: HttpRequest): Promise<HttpResponse> {
  try {
    return await route(peer, compiled.of(peer.params), {
      ...http,
      body: decodedBody(http, peer.params.max_body_bytes),
    });
  } catch (error) {
    if (!(error instanceof BadMessage)) throw error;
    return encode(errorResponse(undefined, undefined, error.status, error.message));
  }
}

const listen: Listener = (address, host) => {
  for (const warning of compiled.of(host.params)?.warnings.slice(0, MAX_WARNINGS) ?? []) host.warn(warning);
  return overHttp(respond)(address, host);
};

export default defineServer({
  port: 8000,
  params,
  checkParams: checkServerTls,
  preparation: compiled,
  briefing: (given) => briefingOf(compiled.of(given)),
  sample(given, { operation_id }) {
    const ids = compiled.of(given)?.operations.map(({ id }) => id);
    if (ids && operation_id && !ids.includes(String(operation_id)))
      throw new Error(`the spec has no operation ${operation_id}. ${choices(String(operation_id), ids)}`);
    return {};
  },
  examples: (given) => examplesFor(compiled.of(given)),
  timeouts: [30, 120],
  events,
  legacy,
  store: collectionsKind,
  stateless: true,
  listeners: [listen],
  tryWith(address, given, sample) {
    const api = compiled.of(given);
    const plain = api?.operations.find(
      ({ method, parameters, security }) =>
        method === 'GET' && !parameters.some((one) => one.isRequired) && !security[0],
    );
    const path = sample.path ?? plain?.template ?? (api ? SPEC_PATH : '/');
    return curlCommand(address, given, encodeURI(`${api?.base ?? ''}${path}`));
  },
});
