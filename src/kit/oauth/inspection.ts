// What can be asked about a token: introspection (RFC 7662), revocation (RFC 7009) and userinfo.
import type { Fields } from '../../base/json.ts';
import { Refused } from '../identity/visit.ts';
import { authenticated, isPublic } from './callers.ts';
import { type Call, ledgerOf, oauthError, wordsOf } from './grants.ts';
import { accessClaims } from './minting.ts';
import { required } from './token.ts';

export function introspect(call: Call): Fields {
  if (isPublic(authenticated(call))) throw oauthError('invalid_client', 'Only a client with a secret may introspect');
  const [token, ledger] = [required(call, 'token'), ledgerOf(call.peer)];
  const [access, refresh] = [ledger.access.get(token), ledger.refresh.get(token)];
  const held = access ?? refresh;
  if (!held || held.grant.family.isRevoked || refresh?.isSpent) return { active: false };
  const { grant, stamps } = held;
  const token_type = access ? 'Bearer' : 'refresh_token';
  return { active: true, ...accessClaims(grant, stamps), username: grant.username || undefined, token_type };
}

/** Revoking a refresh token ends its whole login. An unknown token is no error. */
export function revoke(call: Call): Fields {
  const [caller, token, { access, refresh }] = [authenticated(call), required(call, 'token'), ledgerOf(call.peer)];
  const grant = (access.get(token) ?? refresh.get(token))?.grant;
  if (grant && grant.clientId !== caller.id)
    throw oauthError('unauthorized_client', 'The token belongs to another client');
  if (grant && !access.take(token)) grant.family.isRevoked = true;
  return {};
}

export function userinfo({ peer, visit, isOpenId }: Call): Fields {
  const token =
    /^bearer +(\S+)$/i.exec(visit.request.headers.authorization ?? '')?.[1] ?? visit.form.get('access_token');
  const grant = ledgerOf(peer).access.get(token ?? '')?.grant;
  if (!grant || grant.family.isRevoked)
    throw new Refused(401, 'The access token is missing, unknown, expired or revoked', 'invalid_token');
  if (!grant.username || (isOpenId && !wordsOf(grant.scope).includes('openid')))
    throw new Refused(
      403,
      `The token is not for a user${isOpenId ? ', or lacks the scope openid' : ''}`,
      'insufficient_scope',
    );
  return { sub: grant.subject, ...grant.claims };
}
