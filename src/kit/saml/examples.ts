// The examples of the two SAML servers. The saml client is the peer in each, so they are its examples too.
import { type Example, rule } from '../about.ts';

const ASSERTION = 'saml_idp_assertion_requested';
const PAGE = 'saml_sp_page_requested';

const logIn = {
  protocol: 'saml',
  sentence: 'log in to the identity provider as alpha with the password beta',
  startup_params: { sso_url: '/sso' },
  steps: [{ type: 'log_in', username: 'alpha', password: 'beta' }],
};
const open = (path: string) => ({
  protocol: 'saml',
  sentence: `open the page ${path} of the service provider`,
  steps: [{ type: 'open_page', path }],
});

export const IDP_EXAMPLES: Example[] = [
  {
    server: {
      protocol: 'saml_idp',
      sentence: 'SAML IdP where alpha has the title "first text", and gamma is refused',
      startup_params: { sign: 'assertion' },
      event_handlers: [
        rule(ASSERTION, { username: 'alpha' }, { type: 'send_saml_assertion', attributes: { title: ['first text'] } }),
        rule(ASSERTION, { username: 'gamma' }, { type: 'send_saml_error' }),
      ],
    },
    client: logIn,
    prints: '"title":["first text"]',
  },
  {
    server: {
      protocol: 'saml_idp',
      sentence: 'SAML IdP for a school of wizards. Make up the attributes',
      startup_params: { users: { '*': null } },
    },
    client: logIn,
  },
];

export const SP_EXAMPLES: Example[] = [
  {
    server: {
      protocol: 'saml_sp',
      sentence: 'SAML SP where /alpha is public and says "first text", and /beta says "second text"',
      event_handlers: [
        rule(PAGE, { path: '/alpha' }, { type: 'send_saml_page', status: 200, body: 'first text', public: true }),
        rule(PAGE, { path: '/beta' }, { type: 'send_saml_page', status: 200, body: 'second text' }),
      ],
    },
    client: open('/alpha'),
    prints: 'first text\n',
  },
  {
    server: { protocol: 'saml_sp', sentence: 'SAML SP for a school of wizards. Make up the pages' },
    client: open('/gamma'),
  },
];
