// A login, from the request to the session's cookie.

import { postingPage, redirect } from '../../../kit/identity/pages.ts';
import { sha256, Tickets } from '../../../kit/identity/tickets.ts';
import { Refused, unavailable, type Visit } from '../../../kit/identity/visit.ts';
import { keptWithStore } from '../../../kit/kept-with-store.ts';
import { preparation } from '../../../kit/preparation.ts';
import { fromForm } from '../../../kit/saml/bindings.ts';
import { type Identity, ownIdentity, readIdentity } from '../../../kit/saml/identity.ts';
import { givenParties, type Party } from '../../../kit/saml/metadata.ts';
import { sendRequest } from '../../../kit/saml/request.ts';
import { checkResponse, type Person } from '../../../kit/saml/response.ts';
import { newId } from '../../../kit/saml/xml.ts';
import type { HttpResponse } from '../../../transport/http-server.ts';
import { PeerFault } from '../../../wire/fault.ts';
import type { SpParams, SpPeer } from './vocabulary.ts';

const REQUEST_LIFETIME_SECS = 900;
/** A path of this server. Two slashes, or a backslash, would lead a browser to another. */
const OWN_PATH = /^\/(?![/\\])[!-~]{0,2048}$/;

export const prepared = preparation(async (given: SpParams) => ({
  identity: await readIdentity(given),
  parties: await givenParties('idp', given.idp_metadata),
}));

const ledgerOf = keptWithStore(() => ({
  requests: new Tickets<{ issuer: string; returnTo: string }>(),
  usedAssertions: new Tickets<true>(),
  sessions: new Tickets<Person>(),
}));

export function entityIdOf({ params }: SpPeer, visit: Visit): string {
  return params.entity_id ?? visit.url('/metadata');
}

export async function signerOf(peer: SpPeer): Promise<Identity | undefined> {
  return peer.params.sign_requests ? (prepared.of(peer.params).identity ?? ownIdentity(peer)) : undefined;
}

async function issuersOf(peer: SpPeer): Promise<Party[]> {
  const url = peer.params.idp_metadata_url;
  const published = url ? await peer.store.publishedAt(url, (message) => peer.warn(message)) : [];
  const issuers = [...prepared.of(peer.params).parties, ...peer.store.parties.values(), ...published];
  if (issuers.length > 0) return issuers;
  throw url
    ? unavailable({ ok: false })
    : new Refused(503, 'Logins are unavailable. The server needs idp_metadata, idp_metadata_url or data');
}

/** Browsers share cookies among the ports of a host, so each server's has its own name. */
function cookieName(visit: Visit): string {
  return `session_${sha256(visit.base).slice(0, 8)}`;
}

function ticketIn(visit: Visit): string {
  return new RegExp(`(?:^|; *)${cookieName(visit)}=([\\w-]+)`).exec(visit.request.headers.cookie ?? '')?.[1] ?? '';
}

export function withCookie(response: HttpResponse, visit: Visit, ticket: string): HttpResponse {
  const flags = `Path=/; HttpOnly; SameSite=Lax${/^https:/i.test(visit.base) ? '; Secure' : ''}${ticket ? '' : '; Max-Age=0'}`;
  return { ...response, headers: { ...response.headers, 'Set-Cookie': `${cookieName(visit)}=${ticket}; ${flags}` } };
}

export function personOf(peer: SpPeer, visit: Visit): Person | undefined {
  return ledgerOf(peer).sessions.get(ticketIn(visit));
}

export function endSession(peer: SpPeer, visit: Visit): void {
  ledgerOf(peer).sessions.take(ticketIn(visit));
}

function ownPath(path: string | undefined): string {
  return path && OWN_PATH.test(path) ? Buffer.from(path).toString() : '/';
}

/** Sends the browser to the identity provider with the entity id `wanted`, or to the first. */
export async function startLogin(
  peer: SpPeer,
  visit: Visit,
  returnTo: string | undefined,
  wanted?: string,
): Promise<HttpResponse> {
  const party = (await issuersOf(peer)).find(({ entityId }) => !wanted || entityId === wanted);
  if (!party) throw new Refused(404, 'That identity provider is not trusted');
  const id = ledgerOf(peer).requests.issue(
    { issuer: party.entityId, returnTo: ownPath(returnTo) },
    REQUEST_LIFETIME_SECS,
    newId(),
  );
  const request = { id, issuer: entityIdOf(peer, visit), acsUrl: visit.url('/acs') };
  const { url, form } = await sendRequest(request, party, peer.params.binding, await signerOf(peer));
  return form ? postingPage(url, form) : redirect(url, visit.isPost);
}

export async function finishLogin(peer: SpPeer, visit: Visit): Promise<HttpResponse> {
  visit.allow('POST');
  const { params } = peer;
  const { id, person, inResponseTo, usableUntil, sessionEndsAt } = await checkResponse(
    fromForm(visit.form.get('SAMLResponse') ?? ''),
    {
      issuers: await issuersOf(peer),
      audience: entityIdOf(peer, visit),
      acsUrl: visit.url('/acs'),
      skewSecs: params.clock_skew_secs,
      allowsSha1: params.allow_sha1,
    },
  );
  const { requests, usedAssertions, sessions } = ledgerOf(peer);
  const key = JSON.stringify([person.issuer, id]);
  if (usedAssertions.get(key)) throw new PeerFault('the assertion has been used before');
  // Forgetting one that is still good would let it be replayed.
  if (usedAssertions.isFull) throw unavailable({ ok: false, reason: 'overloaded' });
  const request = inResponseTo === undefined ? undefined : requests.take(inResponseTo);
  if (inResponseTo === undefined && !params.allow_unsolicited)
    throw new PeerFault('nobody asked for it, and allow_unsolicited is off');
  if (inResponseTo !== undefined && request?.issuer !== person.issuer)
    throw new PeerFault('it answers a request that is unknown, answered or expired');
  usedAssertions.issue(true, (usableUntil - Date.now()) / 1000 + 1, key);
  const answer = await peer.ask('saml_sp_login', person);
  if (!answer.ok) throw unavailable(answer);
  if (answer.actions[0]?.type !== 'accept_login') throw new Refused(403, 'You may not use this service');
  endSession(peer, visit);
  const ticket = sessions.issue(person, Math.min(params.session_lifetime_secs, (sessionEndsAt - Date.now()) / 1000));
  return withCookie(
    redirect(visit.url(request?.returnTo ?? ownPath(visit.form.get('RelayState'))), true),
    visit,
    ticket,
  );
}
