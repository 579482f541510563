import { z } from 'zod';
import { signInGate } from '../../../kit/identity/sign-in.ts';
import { baseUrl, loginHttpParams, webUrl } from '../../../kit/identity/visit.ts';
import { loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import { signingParams } from '../../../kit/saml/identity.ts';
import { allowSha1, entityId } from '../../../kit/saml/metadata.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { action, hidden, Invalid, request } from '../../../kit/vocabulary.ts';
import { areClaimsTooLarge, MAX_CLAIMS_BYTES } from '../../../stores/accounts/format.ts';
import type { AccountStore } from '../../../stores/accounts/store.ts';

const scalar = z.union([z.string(), z.number(), z.boolean()]);

export const events = {
  saml_idp_assertion_requested: request({
    about: 'A user has logged in for a service provider. Code has checked the password, and signs.',
    fields: { username: z.string(), service_provider: z.string().describe('Its entity id.') },
    example: { username: 'name', service_provider: 'http://sp.test/metadata' },
    answers: {
      send_saml_assertion: action({
        about: 'Vouch for the user, with attributes such as email or groups.',
        fields: {
          attributes: z
            .record(z.string().min(1), z.union([z.array(scalar), scalar], 'must be text or a list of texts'))
            .optional()
            .describe("They are added to the user's claims in `data`.")
            .meta({ model: 'required' }),
          name_id: z
            .string()
            .min(1)
            .max(1024)
            .optional()
            .describe('The default is the username, or what the requested format calls for.'),
          name_id_format: hidden(z.string().max(1024).optional().describe('A URN. The default is the requested one.')),
        },
        check({ attributes = {} }) {
          if (areClaimsTooLarge(attributes)) throw new Invalid(['attributes'], `are over ${MAX_CLAIMS_BYTES} bytes`);
        },
      }),
      send_saml_error: action({ about: 'Refuse.', fields: { message: z.string().max(1024).optional() } }),
    },
    one: true,
    keys: ['username', 'service_provider'],
  }),
  saml_idp_login: signInGate,
};

export const params = {
  ...loginParams,
  service_providers: z
    .record(entityId, z.array(webUrl).min(1))
    .optional()
    .describe(
      'Entity ids, each with the URLs that take its responses. With neither this nor sp_metadata, any on a test address is served.',
    ),
  sp_metadata: z.string().optional().describe("Service providers' metadata: XML, or a file's name."),
  base_url: baseUrl
    .optional()
    .describe("The server's URL as browsers reach it. The default is the one that the request names."),
  entity_id: entityId.optional().describe('The default is the URL of its metadata.'),
  sign: z.enum(['both', 'assertion', 'response']).default('both'),
  assertion_lifetime_secs: z.int().min(1).max(86_400).default(300),
  allow_sha1: allowSha1,
  ...signingParams,
  ...loginHttpParams,
};

export type IdpPeer = Peer<typeof events, ParamsOf<typeof params>, AccountStore>;
