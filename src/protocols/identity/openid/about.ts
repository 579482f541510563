import { type About, rule } from '../../../kit/about.ts';
import { DENY, EVENT, GRANT, LACKS, NOTES, SUPPORTS } from '../../../kit/oauth/facts.ts';

const logIn = { type: 'log_in', username: 'alpha', password: 'beta' };

export default {
  summary: 'An OpenID Connect provider, which logs people in to applications',
  keywords: ['openid connect', 'openid provider', 'openid connect provider', 'oidc provider'],
  aliases: { oidc: {} },
  addressHasPath: true,
  supports: ['ID tokens, which the client verifies', ...SUPPORTS],
  lacks: LACKS,
  notes: [...NOTES, 'It has the events and actions of [oauth2](oauth2.md), so handlers work for both.'],
  peers: { server: ['Authlib', 'Chromium'], client: ['Authlib on Flask'] },
  examples: [
    {
      server: {
        sentence: 'OpenID where alpha has the name "first text", and gamma is refused',
        event_handlers: [rule(EVENT, { username: 'alpha' }, GRANT), rule(EVENT, { username: 'gamma' }, DENY)],
      },
      client: {
        sentence: 'log in as alpha with the password beta, and show the userinfo',
        steps: [logIn, { type: 'get_userinfo' }],
      },
      prints: '"name":"first text"',
    },
    {
      server: {
        sentence: 'OpenID for a school of wizards. Make up the claims',
        startup_params: { users: { '*': null } },
      },
      client: { sentence: 'log in as alpha with the password beta', steps: [logIn] },
    },
  ],
} satisfies About;
