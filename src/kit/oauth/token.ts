// The token endpoint (RFC 6749, 3.2).
import type { Fields } from '../../base/json.ts';
import { isSameProof } from '../../base/proofs.ts';
import { isAdmitted } from '../identity/sign-in.ts';
import { sha256 } from '../identity/tickets.ts';
import { PKCE_TEXT } from './authorize.ts';
import { authenticated, type Caller, parameter, requireGrantType, wishOf } from './callers.ts';
import { pollDevice } from './device.ts';
import { type Call, type Code, decide, type Grant, ledgerOf, oauthError, type Voucher, wordsOf } from './grants.ts';
import { mint } from './minting.ts';
import { DEVICE_GRANT } from './vocabulary.ts';

type Exchange = (call: Call, caller: Caller) => Promise<Fields>;

export function required({ visit }: Call, name: string): string {
  const value = visit.form.get(name);
  if (!value) throw oauthError('invalid_request', `${name} is missing`);
  return value;
}

/** A second use revokes all that came of the first (RFC 9700, 4.14). */
function spend<V extends Voucher>(voucher: V | undefined, caller: Caller, what: string): V {
  const isTheirs = voucher?.grant.clientId === caller.id;
  if (isTheirs && voucher.isSpent) voucher.grant.family.isRevoked = true;
  if (!isTheirs || voucher.grant.family.isRevoked)
    throw oauthError('invalid_grant', `The ${what} is unknown, expired, used or revoked`);
  voucher.isSpent = true;
  return voucher;
}

/** A verifier for a code that had no challenge is refused too, since someone may have stripped that. */
function isProven({ challenge }: Code, verifier: string | undefined): boolean {
  if (!challenge || !verifier) return !challenge && !verifier;
  return (
    PKCE_TEXT.test(verifier) && isSameProof(challenge.method === 'S256' ? sha256(verifier) : verifier, challenge.value)
  );
}

function forUser(call: Call, { registration }: Caller, grant: Grant, nonce?: string): Promise<Fields> {
  return mint(call, grant, {
    nonce,
    renews: registration?.grant_types?.includes('refresh_token') === false ? undefined : grant,
  });
}

const EXCHANGES = new Map(
  Object.entries<Exchange>({
    authorization_code(call, caller) {
      const { form } = call.visit;
      const code = spend(ledgerOf(call.peer).codes.get(required(call, 'code')), caller, 'code');
      if (code.redirectUri && code.redirectUri !== form.get('redirect_uri'))
        throw oauthError('invalid_grant', 'redirect_uri is not that of the authorization request');
      if (!isProven(code, parameter(form, 'code_verifier')))
        throw oauthError('invalid_grant', 'code_verifier does not fit the challenge');
      return forUser(call, caller, code.grant, code.nonce);
    },
    async refresh_token(call, caller) {
      requireGrantType(caller, 'refresh_token');
      const voucher = spend(ledgerOf(call.peer).refresh.get(required(call, 'refresh_token')), caller, 'refresh token');
      const earlier = voucher.grant;
      try {
        const scope = parameter(call.visit.form, 'scope') ?? earlier.scope;
        if (wordsOf(scope).some((word) => !wordsOf(earlier.scope).includes(word)))
          throw oauthError('invalid_scope', 'The scope is wider than the one that was granted');
        const grant = await decide(call, 'refresh_token', { ...earlier, scope }, earlier);
        return await mint(call, grant, { renews: { ...grant, scope: earlier.scope } });
      } catch (error) {
        // Nothing was given for it, so the client may try it again.
        voucher.isSpent = false;
        throw error;
      }
    },
    async client_credentials(call, caller) {
      const wish = wishOf(caller, 'client_credentials', call.visit.form);
      return mint(call, await decide(call, 'client_credentials', { ...wish, username: '', secret: caller.secret }));
    },
    async password(call, caller) {
      const wish = { ...wishOf(caller, 'password', call.visit.form), username: required(call, 'username') };
      if (!(await isAdmitted(call.peer, 'oauth2_login', call.visit.form)))
        throw oauthError('invalid_grant', 'The username or the password is wrong');
      return forUser(call, caller, await decide(call, 'password', wish));
    },
    [DEVICE_GRANT]: (call, caller) => forUser(call, caller, pollDevice(call, caller, required(call, 'device_code'))),
  }),
);

export const GRANTS_ON_THE_WIRE = [...EXCHANGES.keys()];

export function exchange(call: Call): Promise<Fields> {
  const perform = EXCHANGES.get(required(call, 'grant_type'));
  if (!perform) throw oauthError('unsupported_grant_type', 'The grant type is not supported');
  return perform(call, authenticated(call));
}
