// The events, actions and parameters of an OAuth 2 or OpenID Connect client.
import { z } from 'zod';
import { connected, heard, type Link } from '../client.ts';
import type { ParamsOf } from '../server.ts';
import { httpClientParams } from '../to-http.ts';
import { type ActionOf, action, hidden } from '../vocabulary.ts';
import { redirectUri, scopeField } from './vocabulary.ts';

const endpoint = (what: string) =>
  z.string().optional().describe(`The path or URL ${what}, in place of the discovered one.`);

export const clientParams = {
  client_id: z.string().min(1).default('client'),
  client_secret: z.string().optional(),
  client_auth: z
    .enum(['basic', 'post'])
    .default('basic')
    .describe('Whether the secret goes in a header or in the form.'),
  scope: scopeField.optional().describe('For steps that give none.'),
  redirect_uri: redirectUri
    .default('http://127.0.0.1/callback')
    .describe('The client reads the redirect to it, and never listens there.'),
  issuer: z
    .string()
    .optional()
    .describe("What discovery must name, byte for byte. The default is the client's address."),
  authorize_url: endpoint('of the login'),
  token_url: endpoint('for tokens'),
  ...httpClientParams,
};

const object = z.record(z.string(), z.unknown());

export const clientEvents = {
  oauth2_connected: connected,
  oauth2_token_received: heard({
    about: 'The server granted tokens. The client keeps them for later steps.',
    fields: {
      grant_type: z.string(),
      access_token: hidden(z.string()),
      refresh_token: hidden(z.string().optional()),
      id_token: hidden(z.string().optional()),
      scope: z.string(),
      expires_in: z.number().optional(),
      claims: object.optional().describe("The ID token's, once its signature and its terms are checked."),
    },
    example: { grant_type: 'client_credentials', access_token: 'token', scope: '' },
    keys: ['grant_type'],
  }),
  oauth2_login_needed: heard({
    about: 'A person must open a URL to log in.',
    fields: { url: z.string(), user_code: z.string().optional().describe('In the device flow.') },
    example: { url: 'http://127.0.0.1:8080/device', user_code: 'BCDF-GHJK' },
  }),
  oauth2_response_received: heard({
    about: 'The server answered a step that asks for no token.',
    fields: {
      step: z.string().describe("The action's type."),
      status_code: z.int(),
      json: object.optional(),
      body: hidden(z.string()),
    },
    example: { step: 'introspect_token', status_code: 200, json: { active: false }, body: '{"active":false}' },
    keys: ['step', 'status_code'],
  }),
};

const scope = scopeField.optional();
const login = { username: z.string(), password: z.string(), scope };
const token = hidden(z.string().optional().describe('In place of the one that the client holds.'));
const which = { kind: z.enum(['access_token', 'refresh_token']).optional(), token };

export const clientActions = {
  log_in: action({
    about: "Get tokens for a user by the code flow with PKCE, filling in the server's login page.",
    fields: login,
  }),
  request_client_token: action({
    about: 'Get a token for the client itself, with client credentials.',
    fields: { scope, client_id: z.string().optional(), client_secret: z.string().optional() },
  }),
  request_password_token: action({ about: 'Get tokens with the password grant.', fields: login }),
  run_device_flow: action({
    about: 'Print a URL and a code for a person, and wait for the tokens.',
    fields: { scope },
  }),
  start_code_flow: action({
    about: 'Print the URL of the code flow, for a person to open.',
    fields: { scope },
    hidden: true,
  }),
  finish_code_flow: action({
    about: 'Get the tokens, from the URL at which that browser ended.',
    fields: { redirected_to: z.string() },
    hidden: true,
  }),
  refresh_token: action({ about: 'Get new tokens with the refresh token.', fields: { scope, token } }),
  get_userinfo: action({ about: "Fetch the user's claims.", fields: { token } }),
  introspect_token: action({ about: 'Ask whether the token is active.', fields: which }),
  revoke_token: action({ about: 'Revoke the token.', fields: which }),
  get_resource: action({
    about: 'GET a path or a URL with the access token.',
    fields: { path: z.string() },
    target: ({ path }) => (/^https?:\/\//i.test(String(path)) ? path : undefined),
  }),
  discover: action({ about: "Fetch the server's metadata." }),
};

export type Step = ActionOf<typeof clientActions>;
export type OAuthLink = Link<typeof clientEvents, ParamsOf<typeof clientParams>>;
