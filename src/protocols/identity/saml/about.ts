import type { About } from '../../../kit/about.ts';
import { IDP_EXAMPLES, SP_EXAMPLES } from '../../../kit/saml/examples.ts';

export default {
  summary: 'A SAML 2.0 client, which logs in to an identity provider or a service provider',
  keywords: [],
  addressHasPath: true,
  onlyByName: true,
  supports: [
    'logging in to an identity provider as a service provider would, and checking its assertion',
    "opening a service provider's page through its login, as a browser would",
    'the redirect and POST bindings, and metadata',
  ],
  lacks: ['signed requests', 'encrypted assertions', 'login pages that need JavaScript or a second factor'],
  notes: [
    'The servers are [saml_idp](saml_idp.md) and [saml_sp](saml_sp.md). The client follows redirects and forms to any port of its own host, and to `allow_targets`. A refused login or assertion fails it.',
  ],
  peers: { client: ['pysaml2'] },
  examples: [...IDP_EXAMPLES, ...SP_EXAMPLES],
} satisfies About;
