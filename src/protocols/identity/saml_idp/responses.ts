// What an identity provider sends back (SAML Core, 2.3.3 and 3.2.2).
import type { Fields } from '../../../base/json.ts';
import type { Identity } from '../../../kit/saml/identity.ts';
import { signed } from '../../../kit/saml/signature.ts';
import { BEARER, instant, newId, SAML, tag, xmlText } from '../../../kit/saml/xml.ts';

/** For a service provider whose clock runs behind. */
const HEAD_START_SECS = 30;

export interface Addressing {
  issuer: string;
  audience: string;
  acsUrl: string;
  inResponseTo: string | undefined;
  identity: Identity;
}

export interface Subject {
  nameId: string;
  nameFormat: string;
  attributes: Fields;
}

function response({ issuer, acsUrl, inResponseTo }: Addressing, status: string[], assertion = ''): string {
  const attributes = {
    ID: newId(),
    Version: '2.0',
    IssueInstant: instant(),
    Destination: acsUrl,
    InResponseTo: inResponseTo,
  };
  return tag(
    'samlp:Response',
    attributes,
    tag('saml:Issuer', {}, xmlText(issuer)),
    tag('samlp:Status', {}, ...status),
    assertion,
  );
}

function statusCode(name: string, inner = ''): string {
  return tag('samlp:StatusCode', { Value: `${SAML}:status:${name}` }, inner);
}

export function refusal(
  to: Addressing,
  why: 'AuthnFailed' | 'RequestDenied' | 'NoPassive',
  message?: string,
): Promise<string> {
  const words = message ? [tag('samlp:StatusMessage', {}, xmlText(message))] : [];
  return signed(response(to, [statusCode('Responder', statusCode(why)), ...words]), to.identity);
}

function attributeOf([name, given]: [string, unknown]): string {
  const values = [given].flat().map((value) => (typeof value === 'string' ? value : JSON.stringify(value)));
  const format = `${SAML}:attrname-format:${/^(?:urn|https?):/.test(name) ? 'uri' : 'unspecified'}`;
  return tag(
    'saml:Attribute',
    { Name: name, NameFormat: format },
    ...values.map((value) => tag('saml:AttributeValue', {}, xmlText(value))),
  );
}

export async function success(
  to: Addressing,
  { nameId, nameFormat, attributes }: Subject,
  terms: { sign: 'both' | 'assertion' | 'response'; assertion_lifetime_secs: number },
): Promise<string> {
  const [now, NotOnOrAfter] = [instant(), instant(terms.assertion_lifetime_secs)];
  const confirmation = tag('saml:SubjectConfirmationData', {
    NotOnOrAfter,
    Recipient: to.acsUrl,
    InResponseTo: to.inResponseTo,
  });
  const context = tag('saml:AuthnContextClassRef', {}, `${SAML}:ac:classes:PasswordProtectedTransport`);
  const stated = Object.entries(attributes).map(attributeOf);
  const assertion = tag(
    'saml:Assertion',
    { ID: newId(), Version: '2.0', IssueInstant: now },
    tag('saml:Issuer', {}, xmlText(to.issuer)),
    tag(
      'saml:Subject',
      {},
      tag('saml:NameID', { Format: nameFormat }, xmlText(nameId)),
      tag('saml:SubjectConfirmation', { Method: BEARER }, confirmation),
    ),
    tag(
      'saml:Conditions',
      { NotBefore: instant(-HEAD_START_SECS), NotOnOrAfter },
      tag('saml:AudienceRestriction', {}, tag('saml:Audience', {}, xmlText(to.audience))),
    ),
    tag('saml:AuthnStatement', { AuthnInstant: now, SessionIndex: newId() }, tag('saml:AuthnContext', {}, context)),
    stated.length > 0 ? tag('saml:AttributeStatement', {}, ...stated) : '',
  );
  const whole = response(
    to,
    [statusCode('Success')],
    terms.sign === 'response' ? assertion : await signed(assertion, to.identity),
  );
  return terms.sign === 'assertion' ? whole : signed(whole, to.identity);
}
