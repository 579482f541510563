// What the pages of oauth2 and openid both say.

export const SUPPORTS = [
  'the code flow with PKCE, and a login page',
  'client credentials, the password grant and the device flow',
  'refresh tokens that rotate',
  'introspection, revocation and userinfo',
  'discovery, and RS256 JWTs with their key set',
];

export const LACKS = [
  'the implicit and hybrid flows',
  'a session at the provider, and so single sign-on and logout',
  'dynamic registration, request objects, DPoP and client assertions',
];

export const NOTES = [
  'Code checks every credential and signs every token. Handlers decide `oauth2_login`, and give claims or refuse at `oauth2_token_requested`. [Identity](../services/identity.md#oauth-2-and-openid-connect) has the endpoints, clients, the issuer and `data`.',
  'The client prints each reply as JSON. A refused login or token request fails it.',
];

export const EVENT = 'oauth2_token_requested';
export const GRANT = { type: 'send_oauth2_token', claims: { name: 'first text' } };
export const DENY = { type: 'send_oauth2_error', error: 'access_denied' };
