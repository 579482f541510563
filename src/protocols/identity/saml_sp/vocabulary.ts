import { z } from 'zod';
import { bodyEscapes, encodeMessage, outgoingMessage, settleContentType } from '../../../kit/http-message.ts';
import { baseUrl, loginHttpParams, webUrl } from '../../../kit/identity/visit.ts';
import { loginGate } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import { signingParams } from '../../../kit/saml/identity.ts';
import { allowSha1, entityId } from '../../../kit/saml/metadata.ts';
import { clockSkew, personFields } from '../../../kit/saml/response.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';
import type { TrustStore } from './trust.ts';

const person = { name_id: 'name', issuer: 'http://idp.test/metadata', attributes: { email: ['name@example.test'] } };

export const events = {
  saml_sp_page_requested: request({
    about: 'A browser asks for a page. Before a login, name_id is empty.',
    fields: {
      method: z.string(),
      path: z.string(),
      query: hidden(z.record(z.string(), z.string())),
      authenticated: z.boolean(),
      ...personFields,
    },
    example: { method: 'GET', path: '/', query: {}, authenticated: true, ...person },
    answers: {
      send_saml_page: action({
        about: 'Send a page. Whoever has not logged in is sent to the login instead, unless the page is public.',
        fields: {
          status: z.int().min(200).max(599).default(200).meta({ model: 'required' }),
          ...outgoingMessage,
          public: z.boolean().optional(),
        },
        check: encodeMessage,
        settle: settleContentType,
        escapes: bodyEscapes,
      }),
      send_saml_session: action({ about: 'Show who is logged in, with their attributes.', hidden: true }),
    },
    one: true,
    keys: ['path', 'name_id', 'method'],
  }),
  saml_sp_login: {
    ...loginGate,
    about: 'An identity provider vouches for someone. Code has checked the signature and the terms.',
    fields: personFields,
    example: person,
  },
};

export const params = {
  idp_metadata: z
    .string()
    .optional()
    .describe("The metadata of the identity providers to trust: XML, or a file's name. `data` adds more."),
  idp_metadata_url: webUrl.optional().describe('Where to fetch such metadata, when a login needs it.'),
  base_url: baseUrl
    .optional()
    .describe("The server's URL as browsers reach it. The default is the address that it listens on."),
  entity_id: entityId.optional().describe('The default is the URL of its metadata.'),
  binding: z
    .enum(['redirect', 'post'])
    .default('redirect')
    .describe('For its requests, where the identity provider has both.'),
  sign_requests: z.boolean().default(false),
  allow_unsolicited: z.boolean().default(false).describe('Accept a login that started at the identity provider.'),
  session_lifetime_secs: z
    .int()
    .min(1)
    .max(86_400 * 30)
    .default(28_800),
  clock_skew_secs: clockSkew,
  allow_sha1: allowSha1,
  ...signingParams,
  ...loginHttpParams,
};

export type SpParams = ParamsOf<typeof params>;
export type SpPeer = Peer<typeof events, SpParams, TrustStore>;
