// The events, actions and parameters of an OAuth 2 or OpenID Connect provider.
import { z } from 'zod';
import { areClaimsTooLarge, MAX_CLAIMS_BYTES } from '../../stores/accounts/format.ts';
import type { AccountStore } from '../../stores/accounts/store.ts';
import { signInGate } from '../identity/sign-in.ts';
import { signingKeyParam } from '../identity/signer.ts';
import { baseUrl, loginHttpParams } from '../identity/visit.ts';
import { loginParams } from '../login.ts';
import type { Peer } from '../peer.ts';
import type { ParamsOf } from '../server.ts';
import { action, hidden, Invalid, request } from '../vocabulary.ts';

const GRANT_TYPES = ['authorization_code', 'client_credentials', 'refresh_token', 'device_code', 'password'] as const;
export type GrantType = (typeof GRANT_TYPES)[number];
export const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code';
/** Claims that code sets, since whoever checks a token relies on them. */
export const OWN_CLAIMS = 'iss aud exp iat nbf jti nonce azp at_hash auth_time client_id scope active'.split(' ');

export const scopeField = z
  .string()
  .max(2048)
  .regex(/^[ !#-[\]-~]*$/, 'must be words in ASCII, with spaces between them');
const lifetime = z
  .int()
  .min(1)
  .max(86_400 * 366);
export const redirectUri = z
  .string()
  .max(2048)
  .refine(
    (text) => /^(?!javascript:|data:)[!"$-~]+$/i.test(text) && URL.canParse(text),
    'must be a whole URL with no fragment',
  );

export const events = {
  oauth2_token_requested: request({
    about:
      'A client is to get tokens, for itself or for a user who has logged in. Code has checked the credentials, and signs.',
    fields: {
      grant_type: z.enum(GRANT_TYPES),
      client_id: z.string(),
      username: z.string().describe('Empty when the client acts for itself.'),
      scope: z.string(),
      client_secret: z
        .string()
        .optional()
        .describe('For client_credentials, when there is no `clients` to check it against.'),
    },
    example: { grant_type: 'authorization_code', client_id: 'client', username: 'name', scope: 'openid' },
    answers: {
      send_oauth2_token: action({
        about: 'Grant the tokens, with claims such as name, email or role.',
        fields: {
          claims: z
            .record(z.string(), z.union([z.string(), z.unknown()]))
            .optional()
            .describe("They are added to the user's claims in `data`. `sub` is the username unless it is given.")
            .meta({ model: 'required' }),
          expires_in: lifetime.optional().describe('Seconds.'),
          scope: hidden(scopeField.optional().describe('In place of the one that was asked for.')),
          audience: hidden(z.string().max(2048).optional().describe("The access token's `aud`.")),
        },
        check({ claims = {} }) {
          const own = Object.keys(claims).find((name) => OWN_CLAIMS.includes(name));
          if (own) throw new Invalid(['claims', own], 'is set by code. Leave it out');
          if (areClaimsTooLarge(claims))
            throw new Invalid(['claims'], `are over ${MAX_CLAIMS_BYTES} bytes, or too deep`);
        },
      }),
      send_oauth2_error: action({
        about: 'Refuse.',
        fields: {
          error: z.enum([
            'access_denied',
            'invalid_client',
            'invalid_grant',
            'invalid_scope',
            'unauthorized_client',
            'server_error',
            'temporarily_unavailable',
          ]),
          error_description: z.string().max(1024).optional(),
        },
      }),
    },
    one: true,
    keys: ['username', 'client_id', 'client_secret', 'grant_type', 'scope'],
  }),
  oauth2_login: signInGate,
};

const registration = z.strictObject({
  secret: z.string().min(1).optional(),
  redirect_uris: z.array(redirectUri).default([]),
  scopes: z.array(scopeField).optional(),
  grant_types: z.array(z.enum(GRANT_TYPES)).optional(),
});
export type Registration = z.output<typeof registration>;

export const params = {
  ...loginParams,
  clients: z
    .record(z.string(), registration)
    .optional()
    .describe(
      'By client id: its `secret`, `redirect_uris`, and any limits on `scopes` and `grant_types`. One with no secret must use PKCE. Without it any client is served.',
    ),
  issuer: baseUrl
    .optional()
    .describe(
      "Used as it is written, in discovery and in every token. The default is the server's URL as the request names it.",
    ),
  audience: z
    .string()
    .optional()
    .describe("The access tokens' `aud`. The default is the one asked for, or the client id."),
  access_lifetime_secs: lifetime.default(3600).describe('For access tokens and ID tokens.'),
  refresh_lifetime_secs: lifetime.default(86_400).describe('For each refresh token.'),
  code_lifetime_secs: lifetime.default(60).describe('For authorization codes.'),
  device_lifetime_secs: lifetime.default(600).describe('For device codes.'),
  device_interval_secs: z.int().min(1).max(60).default(5).describe('How long a device waits between polls.'),
  signing_key_path: signingKeyParam,
  ...loginHttpParams,
};

export type ProviderPeer = Peer<typeof events, ParamsOf<typeof params>, AccountStore>;
