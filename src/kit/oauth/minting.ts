// Tokens: JWTs signed with RS256, and the key set that checks them.
import { createHash, createPublicKey, type KeyObject, randomUUID, sign } from 'node:crypto';
import { promisify } from 'node:util';
import type { Fields } from '../../base/json.ts';
import { ownKey, readSigningKey } from '../identity/signer.ts';
import { sha256 } from '../identity/tickets.ts';
import { preparation } from '../preparation.ts';
import { type Call, type Grant, ledgerOf, nowSecs, wordsOf } from './grants.ts';

export const givenKey = preparation((params: { signing_key_path?: string }) => readSigningKey(params.signing_key_path));

async function keyOf({ peer }: Call): Promise<{ key: KeyObject; jwk: Fields }> {
  const key = givenKey.of(peer.params) ?? (await ownKey(peer));
  const { e, kty, n } = createPublicKey(key).export({ format: 'jwk' });
  // Its id is its thumbprint (RFC 7638).
  return { key, jwk: { kty, use: 'sig', alg: 'RS256', kid: sha256(JSON.stringify({ e, kty, n })), n, e } };
}

export async function keySet(call: Call): Promise<Fields> {
  return { keys: [(await keyOf(call)).jwk] };
}

async function jwt(call: Call, claims: Fields): Promise<string> {
  const { key, jwk } = await keyOf(call);
  const parts = [{ alg: 'RS256', typ: 'JWT', kid: jwk.kid }, claims];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `${signed}.${(await promisify(sign)('sha256', Buffer.from(signed), key)).toString('base64url')}`;
}

/** OpenID Connect Core, 3.1.3.6. */
export function accessHash(accessToken: string, algorithm = 'sha256'): string {
  const digest = createHash(algorithm).update(accessToken).digest();
  return digest.subarray(0, digest.length / 2).toString('base64url');
}

export function accessClaims(grant: Grant, stamps: Fields): Fields {
  const { claims, subject, audience, clientId, scope } = grant;
  return { ...claims, sub: subject, aud: audience ?? clientId, client_id: clientId, scope, ...stamps };
}

export interface Terms {
  /** What the refresh token stands for, if there is to be one. Its scope may be wider than the access token's. */
  renews?: Grant;
  nonce?: string;
}

/** The token endpoint's answer. */
export async function mint(call: Call, grant: Grant, { renews, nonce }: Terms = {}): Promise<Fields> {
  const { peer, visit, isOpenId } = call;
  const ledger = ledgerOf(peer);
  const { scope, lifetimeSecs } = grant;
  // The first key takes a moment to make, which is no part of a token's life.
  await keyOf(call);
  const iat = nowSecs();
  const stamps = { iss: visit.base, iat, exp: iat + lifetimeSecs };
  const ofAccess = { ...stamps, jti: randomUUID() };
  const access_token = await jwt(call, accessClaims(grant, ofAccess));
  ledger.access.issue({ grant, stamps: ofAccess }, stamps.exp - Date.now() / 1000, access_token);
  const identity = {
    sub: grant.subject,
    aud: grant.clientId,
    auth_time: grant.authTime,
    nonce,
    at_hash: accessHash(access_token),
  };
  const hasIdentity = isOpenId && grant.username !== '' && wordsOf(scope).includes('openid');
  const secs = peer.params.refresh_lifetime_secs;
  return {
    access_token,
    token_type: 'Bearer',
    expires_in: lifetimeSecs,
    scope: scope || undefined,
    refresh_token:
      renews && ledger.refresh.issue({ grant: renews, isSpent: false, stamps: { ...stamps, exp: iat + secs } }, secs),
    id_token: hasIdentity ? await jwt(call, { ...grant.claims, ...identity, ...stamps }) : undefined,
  };
}
