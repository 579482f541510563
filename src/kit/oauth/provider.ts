// An OAuth 2 authorization server. OpenID Connect adds ID tokens and its own discovery document.
import type { Fields } from '../../base/json.ts';
import type { MaybeAsync } from '../../base/maybe-async.ts';
import { shellWord } from '../../base/text.ts';
import { accountsKind } from '../../stores/accounts/store.ts';
import type { HttpRequest, HttpResponse } from '../../transport/http-server.ts';
import { problemPage, UNCACHED } from '../identity/pages.ts';
import { originAt, Refused, Visit } from '../identity/visit.ts';
import { isHttps, overHttp } from '../over-http.ts';
import { defineServer, type ServerDefinition } from '../server.ts';
import { checkServerTls } from '../tls-params.ts';
import { authorize, errorFields, PKCE_METHODS, RESPONSE_MODES } from './authorize.ts';
import { devicePage, startDevice } from './device.ts';
import type { Call } from './grants.ts';
import { introspect, revoke, userinfo } from './inspection.ts';
import { givenKey, keySet } from './minting.ts';
import { ENDPOINTS, OAUTH_METADATA, OPENID_METADATA } from './paths.ts';
import { exchange, GRANTS_ON_THE_WIRE } from './token.ts';
import { events, type ProviderPeer, params } from './vocabulary.ts';

const AUTH_METHODS = ['client_secret_basic', 'client_secret_post', 'none'];
/** No endpoint reads a cookie, so a page from anywhere may call them. */
const CORS = {
  'Access-Control-Allow-Origin': '*',
  'Access-Control-Allow-Headers': 'Authorization, *',
  'Access-Control-Expose-Headers': 'WWW-Authenticate',
};

function metadata({ visit, isOpenId }: Call): Fields {
  return {
    issuer: visit.base,
    ...Object.fromEntries(Object.entries(ENDPOINTS).map(([name, path]) => [name, visit.url(path)])),
    response_types_supported: ['code'],
    response_modes_supported: RESPONSE_MODES,
    grant_types_supported: GRANTS_ON_THE_WIRE,
    code_challenge_methods_supported: PKCE_METHODS,
    token_endpoint_auth_methods_supported: AUTH_METHODS,
    authorization_response_iss_parameter_supported: true,
    ...(isOpenId && {
      scopes_supported: ['openid', 'profile', 'email', 'offline_access'],
      subject_types_supported: ['public'],
      id_token_signing_alg_values_supported: ['RS256'],
      request_uri_parameter_supported: false,
    }),
  };
}

const PAGES = new Map<string, (call: Call) => Promise<HttpResponse>>([
  [ENDPOINTS.authorization_endpoint, authorize],
  ['/device', devicePage],
]);
const DATA = new Map<string, [methods: string[], answer: (call: Call) => MaybeAsync<Fields>]>([
  [OAUTH_METADATA, [['GET'], metadata]],
  [OPENID_METADATA, [['GET'], metadata]],
  [ENDPOINTS.jwks_uri, [['GET'], keySet]],
  ['/.well-known/jwks.json', [['GET'], keySet]],
  [ENDPOINTS.token_endpoint, [['POST'], exchange]],
  [ENDPOINTS.device_authorization_endpoint, [['POST'], startDevice]],
  [ENDPOINTS.introspection_endpoint, [['POST'], introspect]],
  [ENDPOINTS.revocation_endpoint, [['POST'], revoke]],
  [ENDPOINTS.userinfo_endpoint, [['GET', 'POST'], userinfo]],
]);

function json(status: number, value: Fields, more?: Record<string, string>): HttpResponse {
  const headers = { 'Content-Type': 'application/json', ...UNCACHED, ...CORS, ...more };
  return { status, headers, body: Buffer.from(JSON.stringify(value)) };
}

function refusal(error: Refused): HttpResponse {
  const challenge = error.code === 'invalid_client' ? 'Basic realm="clients"' : `Bearer error="${error.code}"`;
  const isChallenged = error.status === 401 || error.status === 403;
  return json(error.status, errorFields(error), isChallenged ? { 'WWW-Authenticate': challenge } : undefined);
}

async function respond(peer: ProviderPeer, request: HttpRequest, isOpenId: boolean): Promise<HttpResponse> {
  let show: ((call: Call) => Promise<HttpResponse>) | undefined;
  try {
    const visit = new Visit(request, peer.params, peer.params.issuer);
    show = PAGES.get(visit.path);
    if (show) return await show({ peer, visit, isOpenId });
    // An issuer's path goes after this name, and not before it (RFC 8414, 3.1).
    const path = visit.path.startsWith(`${OAUTH_METADATA}/`) ? OAUTH_METADATA : visit.path;
    const [methods, answer] = (isOpenId || path !== OPENID_METADATA ? DATA.get(path) : undefined) ?? [];
    if (!methods || !answer)
      throw new Refused(404, `The endpoints are listed at ${isOpenId ? OPENID_METADATA : OAUTH_METADATA}`);
    if (request.method === 'OPTIONS') return { status: 204, headers: CORS, body: Buffer.alloc(0) };
    visit.allow(...methods);
    return json(200, await answer({ peer, visit, isOpenId }));
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return show
      ? problemPage({ status: error.status === 401 ? 400 : error.status, message: error.message })
      : refusal(error);
  }
}

export function defineProvider({ isOpenId }: { isOpenId: boolean }): ServerDefinition {
  return defineServer({
    port: 8080,
    params,
    checkParams: checkServerTls,
    preparation: givenKey,
    timeouts: [30, 120],
    events,
    store: accountsKind,
    stateless: true,
    listeners: [overHttp((peer: ProviderPeer, request) => respond(peer, request, isOpenId))],
    tryWith(address, given) {
      const url = originAt(address, given);
      const asks =
        isOpenId || given.clients
          ? [url + (isOpenId ? OPENID_METADATA : OAUTH_METADATA)]
          : ['-u', 'client:any', '-d', 'grant_type=client_credentials', `${url}/token`];
      return ['curl', ...(isHttps(given) ? ['-k'] : []), ...asks].map(shellWord).join(' ');
    },
  });
}
