import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';

const FILES = { 'people.ldif': 'dn: o=x\no: x\n', 'users.csv': 'username\nada\n' };
const ADA = { username: 'ada', password: 'engine' };
const only = (event, when, action) => ({ rules: [{ event, when, do: [action] }] });

async function planner(...replies) {
  const root = scratch(FILES);
  const ollama = await fakeOllama(replies);
  const rig = testEngine({ ollama, root });
  const options = { log: rig.log, model: async () => rig.model, signal: new AbortController().signal, root };
  return { ...rig, ollama, read: async (sentence) => (await plan(sentence, options))[0] };
}

test.for([
  ['LDAP server on port 3890 from people.ldif', { protocol: 'ldap', port: 3890, data: 'people.ldif' }],
  ['LDAP with TLS', { protocol: 'ldap', startup_params: { implicit_tls: true } }],
  ['LDAP server with the data in people.ldif', { protocol: 'ldap', data: 'people.ldif' }],
  ['OAuth 2.0 server', { protocol: 'oauth2' }],
  ['OpenID Connect provider with the users in users.csv', { protocol: 'openid', data: 'users.csv' }],
  ['SAML IdP on port 9000', { protocol: 'saml_idp', port: 9000 }],
  ['SAML identity provider, load users.csv', { protocol: 'saml_idp', data: 'users.csv' }],
  ['SAML service provider', { protocol: 'saml_sp' }],
  [
    'Connect to the SAML IdP at 127.0.0.1:9000',
    { type: 'open_client', protocol: 'saml', remote_addr: '127.0.0.1:9000' },
  ],
  ['OIDC server, load users.csv', { protocol: 'openid', data: 'users.csv' }],
  [
    'OAuth2 server with user ada and password engine',
    { protocol: 'oauth2', startup_params: { users: { ada: 'engine' } } },
  ],
])('needs no model: %s', async ([sentence, fields]) => {
  expect(await (await planner()).read(sentence)).toEqual({ type: 'open_server', ...fields });
});

test.for([
  [
    'LDAP server that returns the person ada under dc=shop, whose title is "Countess"',
    only(
      'ldap_search',
      {},
      {
        type: 'send_ldap_entries',
        entries: [{ dn: 'uid=ada,dc=shop', attributes: [{ name: 'title', value: ['Countess'] }] }],
      },
    ),
    ['LDAP', 'search dc=shop for the uid ada', { type: 'search', base_dn: 'dc=shop', filter: '(uid=ada)' }],
  ],
  [
    'OAuth2 server where the client shop gets the title "Countess"',
    only(
      'oauth2_token_requested',
      { client_id: 'shop' },
      { type: 'send_oauth2_token', claims: [{ name: 'title', value: 'Countess' }] },
    ),
    [
      'OAuth2',
      'get a token as shop, then introspect it',
      { type: 'request_client_token', client_id: 'shop' },
      { type: 'introspect_token' },
    ],
  ],
  [
    'OpenID server with user ada and password engine, and ada gets the title "Countess"',
    only(
      'oauth2_token_requested',
      { username: 'ada' },
      { type: 'send_oauth2_token', claims: [{ name: 'title', value: 'Countess' }] },
    ),
    ['OpenID', 'log in as ada with the password engine', { type: 'log_in', ...ADA }],
  ],
  [
    'saml_idp server where ada gets the title "Countess"',
    only(
      'saml_idp_assertion_requested',
      { username: 'ada' },
      { type: 'send_saml_assertion', attributes: [{ name: 'title', value: ['Countess'] }] },
    ),
    ['SAML', 'log in as ada with the password engine', { type: 'log_in', ...ADA }],
  ],
  [
    'saml_sp server where /about is public and returns "Countess"',
    only(
      'saml_sp_page_requested',
      { path: '/about' },
      { type: 'send_saml_page', status: 200, body: 'Countess', public: true },
    ),
    ['SAML', 'open /about', { type: 'open_page', path: '/about' }],
  ],
])('a server and its client work from sentences: %s', async ([sentence, rules, [name, errand, ...steps]]) => {
  const rig = await planner(rules, { steps, after: 'finish' });
  const { port } = await rig.serve({ ...(await rig.read(sentence)), port: 0 });
  await rig.connect(await rig.read(`Connect to 127.0.0.1:${port} as a ${name} client and ${errand}`));
  expect(rig.printed()).toContain('Countess');
  expect(rig.ollama.requests).toHaveLength(2);
});
