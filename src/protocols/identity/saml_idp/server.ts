import { type Fields, withoutEmpty } from '../../../base/json.ts';
import { clip, shellWord } from '../../../base/text.ts';
import { postingPage } from '../../../kit/identity/pages.ts';
import { missingAccount, signIn } from '../../../kit/identity/sign-in.ts';
import { isTestUrl, originAt, Refused, unavailable, Visit } from '../../../kit/identity/visit.ts';
import { isHttps, overHttp } from '../../../kit/over-http.ts';
import { preparation } from '../../../kit/preparation.ts';
import { fromForm, fromRedirect, isSignedRedirect, toForm } from '../../../kit/saml/bindings.ts';
import { type Identity, ownIdentity, readIdentity } from '../../../kit/saml/identity.ts';
import { givenParties, metadataResponse, type Party } from '../../../kit/saml/metadata.ts';
import { type LoginRequest, readRequest } from '../../../kit/saml/request.ts';
import { orProblemPage } from '../../../kit/saml/serving.ts';
import { verified } from '../../../kit/saml/signature.ts';
import { NAME_FORMATS, newId, parseMessage } from '../../../kit/saml/xml.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { accountsKind } from '../../../stores/accounts/store.ts';
import type { HttpResponse } from '../../../transport/http-server.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { type Addressing, refusal, type Subject, success } from './responses.ts';
import { events, type IdpPeer, params } from './vocabulary.ts';

const prepared = preparation(async (given: ParamsOf<typeof params>) => {
  const listed = Object.entries(given.service_providers ?? {}).map(
    ([entityId, urls]): Party => ({
      entityId,
      certificates: [],
      endpoints: urls.map((url) => ({ binding: 'post', url })),
      signsRequests: false,
    }),
  );
  const isOpen = !given.service_providers && given.sp_metadata === undefined;
  return {
    identity: await readIdentity(given),
    isOpen,
    parties: [...(await givenParties('sp', given.sp_metadata)), ...listed],
  };
});

async function selfOf(peer: IdpPeer, visit: Visit): Promise<{ issuer: string; identity: Identity }> {
  const identity = prepared.of(peer.params).identity ?? (await ownIdentity(peer));
  return { issuer: peer.params.entity_id ?? visit.url('/metadata'), identity };
}

function partyFor(peer: IdpPeer, { issuer }: LoginRequest): Party | undefined {
  const { isOpen, parties } = prepared.of(peer.params);
  const party = parties.find(({ entityId }) => entityId === issuer);
  if (!party && !isOpen) throw new PeerFault(`the service provider "${clip(issuer, 200)}" is not registered`);
  return party;
}

async function requestIn(peer: IdpPeer, visit: Visit): Promise<LoginRequest> {
  const [inUrl, inForm, named] = [visit.query.get('SAMLRequest'), visit.form.get('SAMLRequest'), visit.query.get('sp')];
  if (!inUrl && !inForm && named) return { issuer: named };
  if (!inUrl && !inForm)
    throw new Refused(400, 'A login starts at the service provider, or here with ?sp=ITS_ENTITY_ID');
  const xml = inUrl ? fromRedirect(inUrl) : fromForm(inForm ?? '');
  const root = parseMessage(xml, 'samlp:AuthnRequest');
  const party = partyFor(peer, readRequest(root));
  if (!party?.signsRequests) return readRequest(root);
  const trust = { certificates: party.certificates, allowsSha1: peer.params.allow_sha1 };
  const covered = inUrl ? isSignedRedirect(visit.queryText, trust) && root : await verified(xml, root, trust);
  const request = covered && readRequest(covered);
  if (!request || request.issuer !== party.entityId)
    throw new PeerFault('the request is not signed by its service provider');
  if (request.destination !== visit.url('/sso'))
    throw new PeerFault(`the request's destination is not ${visit.url('/sso')}`);
  return request;
}

function acsUrlFor(peer: IdpPeer, request: LoginRequest): string {
  const { acsUrl, acsIndex } = request;
  const party = partyFor(peer, request);
  const found = party?.endpoints.find(({ url, index }) =>
    acsUrl ? url === acsUrl : !acsIndex || (index ?? acsIndex) === acsIndex,
  );
  if (found) return found.url;
  if (!party && acsUrl && isTestUrl(acsUrl)) return acsUrl;
  throw new PeerFault(
    'the URL for the response is not registered, under the parameter service_providers or sp_metadata',
  );
}

function subjectOf(username: string, attributes: Fields, { nameFormat }: LoginRequest): Subject {
  const email = attributes.email ?? attributes.mail;
  const format = Object.values(NAME_FORMATS).find((known) => known === nameFormat) ?? NAME_FORMATS.unspecified;
  const nameId =
    format === NAME_FORMATS.transient ? newId() : (format === NAME_FORMATS.email && [email].flat()[0]) || username;
  return { nameId: String(nameId), nameFormat: format, attributes };
}

/** The login form carries the request, so nothing is kept between the page and its answer. */
async function singleSignOn(peer: IdpPeer, visit: Visit): Promise<HttpResponse> {
  const request = await requestIn(peer, visit);
  const acsUrl = acsUrlFor(peer, request);
  const relayState = (visit.form.has('SAMLRequest') && !visit.query.get('SAMLRequest') ? visit.form : visit.query).get(
    'RelayState',
  );
  const back = async (write: (to: Addressing) => Promise<string>): Promise<HttpResponse> => {
    const xml = await write({
      ...(await selfOf(peer, visit)),
      audience: request.issuer,
      acsUrl,
      inResponseTo: request.id,
    });
    return postingPage(acsUrl, toForm('SAMLResponse', xml, relayState));
  };
  if (request.isPassive) return back((to) => refusal(to, 'NoPassive'));
  const login = await signIn(peer, 'saml_idp_login', visit, { purpose: `${request.issuer} asks you to sign in.` });
  if ('page' in login) return login.page;
  if ('isCancelled' in login) return back((to) => refusal(to, 'AuthnFailed', 'The user cancelled'));
  const { username } = login;
  const answer = await peer.ask(
    'saml_idp_assertion_requested',
    { username, service_provider: request.issuer },
    { store: () => [{ type: 'send_saml_assertion' }], missing: () => missingAccount(peer, username) },
  );
  const [action] = answer.ok ? answer.actions : [];
  if (!action) throw unavailable(answer);
  if (action.type === 'send_saml_error') return back((to) => refusal(to, 'RequestDenied', action.message));
  const usual = subjectOf(username, { ...peer.store.claimsOf(username), ...action.attributes }, request);
  const chosen = withoutEmpty({ nameId: action.name_id, nameFormat: action.name_id_format }) as Partial<Subject>;
  return back((to) => success(to, { ...usual, ...chosen }, peer.params));
}

async function route(peer: IdpPeer, visit: Visit): Promise<HttpResponse> {
  visit.allow('GET', 'POST');
  if (visit.path === '/sso') return singleSignOn(peer, visit);
  if (visit.path !== '/metadata') throw new Refused(404, `The metadata is at ${visit.url('/metadata')}`);
  const { issuer, identity } = await selfOf(peer, visit);
  const endpoints = (['redirect', 'post'] as const).map((binding) => ({ binding, url: visit.url('/sso') }));
  return metadataResponse(
    { entityId: issuer, certificates: [identity.certificate], endpoints, signsRequests: false },
    'idp',
  );
}

export default defineServer({
  port: 8080,
  params,
  checkParams: checkServerTls,
  preparation: prepared,
  timeouts: [30, 120],
  events,
  store: accountsKind,
  stateless: true,
  listeners: [
    overHttp((peer: IdpPeer, request) =>
      orProblemPage(peer, 400, () => route(peer, new Visit(request, peer.params, peer.params.base_url))),
    ),
  ],
  tryWith: (address, given) =>
    `curl${isHttps(given) ? ' -k' : ''} ${shellWord(`${originAt(address, given)}/metadata`)}`,
});
