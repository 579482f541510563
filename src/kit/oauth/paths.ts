export const OAUTH_METADATA = '/.well-known/oauth-authorization-server';
export const OPENID_METADATA = '/.well-known/openid-configuration';

/** By their names in a provider's metadata. The client tries these paths on a server that publishes none. */
export const ENDPOINTS = {
  authorization_endpoint: '/authorize',
  token_endpoint: '/token',
  device_authorization_endpoint: '/device_authorization',
  introspection_endpoint: '/introspect',
  revocation_endpoint: '/revoke',
  userinfo_endpoint: '/userinfo',
  jwks_uri: '/jwks',
} as const;

export type Endpoint = keyof typeof ENDPOINTS;
