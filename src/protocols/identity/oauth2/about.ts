import { type About, rule } from '../../../kit/about.ts';
import { DENY, EVENT, GRANT, LACKS, NOTES, SUPPORTS } from '../../../kit/oauth/facts.ts';

export default {
  summary: 'An OAuth 2 authorization server that issues access tokens',
  keywords: ['authorization server', 'oauth 2.0', 'oauth 2'],
  aliases: { oauth: {} },
  addressHasPath: true,
  supports: SUPPORTS,
  lacks: LACKS,
  notes: NOTES,
  peers: { server: ['Authlib', 'curl'], client: ['Authlib on Flask'] },
  examples: [
    {
      server: {
        sentence:
          'OAuth2 where the client alpha with the secret beta gets the name "first text", and all others are refused',
        event_handlers: [
          rule(EVENT, { client_id: 'alpha', client_secret: 'beta' }, GRANT),
          rule(EVENT, undefined, DENY),
        ],
      },
      client: {
        sentence: 'get a token as the client alpha with the secret beta, and introspect it',
        steps: [
          { type: 'request_client_token', client_id: 'alpha', client_secret: 'beta' },
          { type: 'introspect_token' },
        ],
      },
      prints: '"name":"first text"',
    },
    {
      server: {
        sentence: 'OAuth2 for a school of wizards. Make up the claims',
        startup_params: { users: { '*': null } },
      },
      client: {
        sentence: 'get a token with the scope gamma',
        steps: [{ type: 'request_client_token', scope: 'gamma' }],
      },
    },
  ],
} satisfies About;
