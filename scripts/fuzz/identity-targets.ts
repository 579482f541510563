// The parsers of the identity protocols that lie behind a login or a file, where no example's replay gets.
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { FieldError, RunError } from '../../src/base/errors.ts';
import { formsIn } from '../../src/kit/identity/forms.ts';
import { loginPage } from '../../src/kit/identity/pages.ts';
import { ownIdentity } from '../../src/kit/saml/identity.ts';
import { metadataResponse, readMetadata } from '../../src/kit/saml/metadata.ts';
import { checkResponse } from '../../src/kit/saml/response.ts';
import { formatFilter, parseFilter, readFilter, writeFilter } from '../../src/protocols/identity/ldap/filter-codec.ts';
import { success } from '../../src/protocols/identity/saml_idp/responses.ts';
import { readData } from '../../src/stores/data/read.ts';
import { compileFilter } from '../../src/stores/directory/filter.ts';
import { DirectoryError } from '../../src/stores/directory/result.ts';
import { DirectoryStore, directoryKind } from '../../src/stores/directory/store.ts';
import { BerReader } from '../../src/wire/ber.ts';
import { PeerFault } from '../../src/wire/fault.ts';
import { mutateText } from './mutate.ts';
import type { Session } from './target.ts';

const LDIF = [
  readFileSync(new URL('../../test/interop/directory.ldif', import.meta.url), 'utf8'),
  'dn: cn=a+sn="b,c",o=x\nn: 1\n\ndn: cn=a+sn=b\\2Cc,o=x\nchangetype: modify\nincrement: n\nn: 2\n-\ndelete: n\n\ndn: o=x\nchangetype: modrdn\nnewrdn: o=y\ndeleteoldrdn: 1\n',
];
const FILTERS = [
  '(&(|(cn=a*d*a)(uidNumber>=9))(!(mail=*))(sn~=\\c3\\a9\\ff))',
  '(|(ou:dn:2.5.13.5:=people)(member=uid=ada,dc=test)(cn;lang-fr<=z))',
];

/** `check` may throw only a refusal of that kind. */
export function spoiling(
  corpus: string[],
  refusals: (new (...all: never[]) => Error)[],
  check: (text: string) => unknown,
): Session {
  return {
    next(dice) {
      const input = mutateText(corpus, dice);
      async function run(): Promise<void> {
        try {
          await check(input);
        } catch (error) {
          if (!refusals.some((kind) => error instanceof kind)) throw error;
        }
      }
      return { input, run };
    },
  };
}

async function directoryOf(ldif: string): Promise<DirectoryStore> {
  const store = new DirectoryStore({ maxBytes: 16e6, warn() {} });
  await store.fill(await readData({ ldif }, directoryKind.holds, '.', () => {}));
  return store;
}

async function filters(): Promise<Session> {
  const entries = [...(await directoryOf(String(LDIF[0]))).tree.entries.values()];
  return spoiling(FILTERS, [DirectoryError], (text) => {
    const filter = readFilter(new BerReader(writeFilter(parseFilter(text))));
    if (!isDeepStrictEqual(parseFilter(formatFilter(filter)), filter))
      throw new Error('the filter changes when it is written');
    entries.forEach(compileFilter(filter));
  });
}

/** A spoilt response may be believed only as what was signed. */
async function samlMessages(): Promise<Session> {
  const identity = await ownIdentity({ store: {} });
  const to = { issuer: 'idp', audience: 'sp', acsUrl: 'http://sp.test/acs', inResponseTo: '_1', identity };
  const party = {
    entityId: 'idp',
    certificates: [identity.certificate],
    endpoints: [{ binding: 'post' as const, url: to.acsUrl }],
    signsRequests: false,
  };
  const person = { name_id: 'ada', issuer: 'idp', attributes: { role: ['user'] } };
  const subject = { nameId: 'ada', nameFormat: 'any', attributes: person.attributes };
  const responses = (['both', 'assertion', 'response'] as const).map((sign) =>
    success(to, subject, { sign, assertion_lifetime_secs: 86_400 }),
  );
  const corpus = [...(await Promise.all(responses)), String(metadataResponse(party, 'idp').body)];
  return spoiling(corpus, [PeerFault], async (xml) => {
    if (xml.includes('EntityDescriptor')) return readMetadata(xml, 'idp');
    const believed = await checkResponse(xml, { ...to, issuers: [party], skewSecs: 0, allowsSha1: false });
    if (!isDeepStrictEqual(believed.person, person)) throw new Error('a changed assertion is believed');
  });
}

export const IDENTITY_TARGETS = {
  'ldap-ldif': async () => spoiling(LDIF, [RunError, FieldError], directoryOf),
  'ldap-filters': filters,
  'saml-messages': samlMessages,
  'login-forms': async () => spoiling([String(loginPage({ purpose: 'a', carried: [['b', '"&<']] }).body)], [], formsIn),
};
