import type { About } from '../../../kit/about.ts';
import { IDP_EXAMPLES } from '../../../kit/saml/examples.ts';

export default {
  summary: 'A SAML 2.0 identity provider, which logs people in to applications',
  keywords: ['saml identity provider'],
  onlyByName: true,
  supports: [
    'metadata at `/metadata`, and a login page at `/sso`',
    'requests by the redirect and POST bindings, signed or not',
    'responses by POST, with the assertion, the response or both signed',
    'logins that start at the identity provider',
  ],
  lacks: ['encryption', 'a session, and so single logout', 'the artifact and SOAP bindings'],
  notes: [
    'Code checks the request and signs. Handlers decide `saml_idp_login`, and give attributes or refuse at `saml_idp_assertion_requested`. [Identity](../services/identity.md#saml) has keys, service providers and `data`. Its client is [saml](saml.md).',
  ],
  peers: { server: ['pysaml2'] },
  examples: IDP_EXAMPLES,
} satisfies About;
