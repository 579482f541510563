// The entries that describe the server, which anyone may read: the root (RFC 4512, 5.1) and the schema's.
import { type Entry, entryOf } from '../../../stores/directory/entry.ts';
import { attributesFromJson } from '../../../stores/directory/format.ts';
import { type Dn, dnKey, dnText, levelsBelow, parseDn } from '../../../stores/directory/names.ts';
import { unlessRefused } from '../../../stores/directory/result.ts';
import type { LdapPeer } from './access.ts';
import { OID } from './messages.ts';
import { SCHEMA_DN } from './search.ts';
import { events } from './vocabulary.ts';

/** No entry here is a referral, so ManageDsaIT is honoured by doing nothing. */
export const CONTROLS: string[] = [OID.PAGING, OID.MANAGE_DSA_IT];
/** All operational attributes with +, the filters (&) and (|), and increments. */
const FEATURES = ['1.3.6.1.4.1.4203.1.5.1', '1.3.6.1.4.1.4203.1.5.3', '1.3.6.1.1.14'];
const SCHEMA_KEY = dnKey(parseDn(SCHEMA_DN));

/** The store's, and the tops of what rules are about and answer with. */
function namingContexts(peer: LdapPeer): string[] {
  const ruled = peer.foresee('ldap_search', { ...events.ldap_search.example, base_dn: '', filter: '(objectClass=*)' });
  const given = (Array.isArray(ruled) ? ruled : []).flatMap(({ entries = [] }) => entries as { dn: string }[]);
  const domains = given.map(({ dn }) => /(?:^|,)\s*(dc=.*)$/is.exec(dn)?.[1] ?? dn);
  const named = [...peer.namedInRules('ldap_search', 'base_dn'), ...domains]
    .map((text) => unlessRefused(() => parseDn(text)) ?? [])
    .filter((dn) => dn.length > 0);
  const held = peer.store.tree.suffixes.map(({ dn }) => dn);
  const tops = named.filter((dn) => ![...held, ...named].some((other) => levelsBelow(dn, other) > 0));
  return [...held, ...tops].map(dnText);
}

export function ownEntry(peer: LdapPeer, dn: Dn, offersTls: boolean): Entry | undefined {
  // No schema is enforced, so none is published. Clients would hold their requests to it.
  if (dnKey(dn) === SCHEMA_KEY)
    return entryOf(dn, attributesFromJson({ objectClass: ['top', 'subentry', 'subschema'] }));
  if (dn.length > 0) return undefined;
  const attributes = {
    objectClass: 'top',
    namingContexts: namingContexts(peer),
    supportedLDAPVersion: 3,
    supportedControl: CONTROLS,
    supportedExtension: [OID.WHO_AM_I, OID.SET_PASSWORD, ...(offersTls ? [OID.START_TLS] : [])],
    supportedFeatures: FEATURES,
    subschemaSubentry: SCHEMA_DN,
  };
  return entryOf(dn, attributesFromJson(attributes));
}
