import { type About, rule } from '../../../kit/about.ts';

const BASE = 'dc=example,dc=test';
const person = (uid: string, more = {}) => ({
  dn: `uid=${uid},${BASE}`,
  attributes: { objectClass: ['inetOrgPerson'], uid: [uid], cn: [uid], ...more },
});
const search = (filter: string) => ({ type: 'search', base_dn: BASE, filter });

export default {
  summary: 'A directory of people and groups',
  keywords: ['directory server', 'directory service', 'openldap', 'active directory'],
  aliases: { ldaps: { implicit_tls: true } },
  fileMark: '^dn::? ',
  supports: [
    'simple binds, against `users` or userPassword',
    'searches with every scope and kind of filter, limits and paging',
    'add, modify, delete, modify DN and compare',
    'the root entry, memberOf, Who am I and Password Modify',
    'StartTLS, and TLS from the first byte',
    'data from LDIF',
  ],
  lacks: [
    'SASL',
    'a schema, and access control lists',
    'referrals and aliases',
    'sorting, replication and persistent searches',
  ],
  notes: [
    'With no instruction it serves a [directory](../services/identity.md#ldap) that `data` fills from LDIF and that peers can change. A write that a handler or the model answers changes nothing in it.',
    "Code applies the base, scope, filter, attribute list and paging to `send_ldap_entries`, so one rule with all the entries answers every search. NetGet's `ldap_search_response` sends all its entries, whatever the filter.",
    'The client prints entries as LDIF, and gathers all pages, up to 64 MiB. A refused bind fails it. Any other result is printed.',
  ],
  peers: { server: ['ldap-utils', 'ldap3'], client: ['OpenLDAP slapd'] },
  examples: [
    {
      server: {
        sentence: `LDAP for ${BASE} with the people alpha and beta. The mail of alpha is alpha@example.test, and the title is chef`,
        event_handlers: [
          rule('ldap_search', undefined, {
            type: 'send_ldap_entries',
            entries: [person('alpha', { mail: ['alpha@example.test'], title: ['chef'] }), person('beta')],
          }),
        ],
      },
      client: { sentence: `find the uid alpha under ${BASE}`, steps: [search('(uid=alpha)')] },
      prints: 'cn: alpha\n',
    },
    {
      server: { sentence: 'LDAP with the staff of a school for wizards' },
      client: { sentence: `list the people in ${BASE}`, steps: [search('(objectClass=person)')] },
    },
    {
      server: {
        sentence: 'LDAP where gamma logs in with the password delta, and deleting is not allowed',
        startup_params: { users: { gamma: 'delta' } },
        event_handlers: [rule('ldap_delete', undefined, { type: 'send_ldap_result', result_code: 50 })],
      },
      client: {
        sentence: `log in as cn=gamma,${BASE} with the password delta, and delete uid=beta,${BASE}`,
        steps: [
          { type: 'bind', dn: `cn=gamma,${BASE}`, password: 'delta' },
          { type: 'delete', dn: `uid=beta,${BASE}` },
        ],
      },
      prints: 'insufficientAccessRights (50)',
    },
  ],
} satisfies About;
