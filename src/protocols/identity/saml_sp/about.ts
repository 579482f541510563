import type { About } from '../../../kit/about.ts';
import { SP_EXAMPLES } from '../../../kit/saml/examples.ts';

export default {
  summary: 'A SAML 2.0 service provider: a web site behind a SAML login',
  keywords: ['saml service provider'],
  onlyByName: true,
  supports: [
    '`/metadata`, `/login`, `/acs` and `/logout`',
    'requests by the redirect and POST bindings, signed or not',
    'responses by POST, with the assertion or the response signed',
    'several identity providers',
  ],
  lacks: [
    'encrypted assertions',
    'single logout',
    'the artifact binding',
    'ECDSA signatures',
    'checking the signature or the dates of metadata',
  ],
  notes: [
    'Every other path is a page, which needs a login unless its action says `public`. So handlers and the model are asked before a login too. With no handler it shows who is logged in. [Identity](../services/identity.md#saml) has what is checked in a response. Its client is [saml](saml.md).',
  ],
  peers: { server: ['pysaml2'] },
  examples: SP_EXAMPLES,
} satisfies About;
