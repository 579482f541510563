import { shellWord } from '../../../base/text.ts';
import { encodeMessage } from '../../../kit/http-message.ts';
import { page, UNCACHED } from '../../../kit/identity/pages.ts';
import { originAt, unavailable, Visit } from '../../../kit/identity/visit.ts';
import { isHttps, overHttp } from '../../../kit/over-http.ts';
import { metadataResponse } from '../../../kit/saml/metadata.ts';
import type { Person } from '../../../kit/saml/response.ts';
import { orProblemPage } from '../../../kit/saml/serving.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { dialAddress } from '../../../transport/address.ts';
import type { HttpResponse } from '../../../transport/http-server.ts';
import { escapeXml } from '../../../wire/xml.ts';
import { endSession, entityIdOf, finishLogin, personOf, prepared, signerOf, startLogin, withCookie } from './logins.ts';
import { trustKind } from './trust.ts';
import { events, params, type SpPeer } from './vocabulary.ts';

const NOBODY: Person = { name_id: '', issuer: '', attributes: {} };

function sessionPage({ name_id, attributes }: Person, visit: Visit): HttpResponse {
  const rows = Object.entries(attributes).map(
    ([name, values]) =>
      `<dt>${escapeXml(name)}</dt>${values.map((value) => `<dd>${escapeXml(value)}</dd>`).join('')}\n`,
  );
  return page(
    200,
    `Signed in as ${name_id}`,
    `<dl>\n${rows.join('')}</dl><a href="${escapeXml(visit.url('/logout'))}">Sign out</a>`,
  );
}

async function servePage(peer: SpPeer, visit: Visit): Promise<HttpResponse> {
  const { path, queryText, request } = visit;
  const person = personOf(peer, visit);
  const fields = {
    method: request.method,
    path,
    query: Object.fromEntries(new URLSearchParams(queryText)),
    authenticated: Boolean(person),
  };
  const answer = await peer.ask(
    'saml_sp_page_requested',
    { ...fields, ...(person ?? NOBODY) },
    { store: () => [{ type: 'send_saml_session' }], ...(request.method === 'HEAD' && { alsoAs: { method: 'GET' } }) },
  );
  const [action] = answer.ok ? answer.actions : [];
  // A handler that fails for want of a user gets one this way too.
  if (!person && !(action?.type === 'send_saml_page' && action.public))
    return startLogin(peer, visit, path + (queryText && `?${queryText}`));
  if (!action) throw unavailable(answer);
  if (action.type === 'send_saml_session') return sessionPage(person ?? NOBODY, visit);
  const { headers, body } = encodeMessage(action);
  return { status: action.status, headers: { ...(person && UNCACHED), ...headers }, body };
}

async function route(peer: SpPeer, visit: Visit): Promise<HttpResponse> {
  if (visit.path === '/acs') return finishLogin(peer, visit);
  if (visit.path === '/login') return startLogin(peer, visit, visit.query.get('return_to'), visit.query.get('idp'));
  if (visit.path === '/logout') {
    endSession(peer, visit);
    return withCookie(page(200, 'Signed out', `<a href="${escapeXml(visit.url('/login'))}">Sign in</a>`), visit, '');
  }
  if (visit.path !== '/metadata') return servePage(peer, visit);
  const certificates = [(await signerOf(peer))?.certificate ?? []].flat();
  const endpoints = [{ binding: 'post' as const, url: visit.url('/acs'), index: '0' }];
  return metadataResponse(
    { entityId: entityIdOf(peer, visit), certificates, endpoints, signsRequests: certificates.length > 0 },
    'sp',
  );
}

/** Its URL is never a peer's to say: with a Host header of its choice, one could pass off another service's assertion. */
const listener: Listener = async (address, host) => {
  let bound = address;
  const listening = await overHttp((peer: SpPeer, request) => {
    const base = peer.params.base_url ?? originAt(dialAddress(bound), peer.params);
    return orProblemPage(peer, 403, () => route(peer, new Visit(request, peer.params, base)));
  })(address, host);
  bound = listening.address;
  return listening;
};

export default defineServer({
  port: 8000,
  params,
  checkParams: checkServerTls,
  preparation: prepared,
  timeouts: [30, 120],
  events,
  store: trustKind,
  stateless: true,
  listeners: [listener],
  tryWith: (address, given, { path = '/metadata' }) =>
    `curl -i${isHttps(given) ? 'k' : ''} ${shellWord(originAt(address, given) + path)}`,
});
