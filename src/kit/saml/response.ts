// Checking an identity provider's response (SAML Profiles, 4.1.4.3).
import { z } from 'zod';
import { clip } from '../../base/text.ts';
import { OverLimit, PeerFault } from '../../wire/fault.ts';
import { elementsIn, textIn, type XmlElement } from '../../wire/xml.ts';
import type { Party } from './metadata.ts';
import { verified } from './signature.ts';
import { all, attribute, BEARER, descendants, one, parseMessage, SAML } from './xml.ts';

const MAX_PERSON_BYTES = 64 * 1024;
const KNOWN_CONDITIONS = ['AudienceRestriction', 'OneTimeUse', 'ProxyRestriction'];

export const clockSkew = z
  .int()
  .min(0)
  .max(3600)
  .default(60)
  .describe("How far the identity provider's clock may be off.");

export const personFields = {
  name_id: z.string(),
  issuer: z.string().describe("The identity provider's entity id."),
  attributes: z
    .record(z.string(), z.array(z.string()))
    .describe('Each has a list of values, under its Name and under any FriendlyName.'),
};
export type Person = z.output<z.ZodObject<typeof personFields>>;

export interface Terms {
  issuers: readonly Party[];
  audience: string;
  acsUrl: string;
  skewSecs: number;
  allowsSha1: boolean;
}

export interface Assertion {
  id: string;
  person: Person;
  inResponseTo: string | undefined;
  /** In milliseconds, with the skew. Until then a replay of it must be recognised. */
  usableUntil: number;
  sessionEndsAt: number;
}

function refuse(problem: string): never {
  throw new PeerFault(problem);
}

function timeOf(element: XmlElement | undefined, name: string): number | undefined {
  const text = attribute(element, name);
  if (text === undefined) return undefined;
  const [, local, zone = 'Z'] = /^(\d{4}-\d\d-\d\dT[\d:.]+)(Z|[+-]\d\d:\d\d)?$/.exec(text) ?? [];
  const time = Date.parse(`${local}${zone}`);
  return Number.isNaN(time) ? refuse(`${name} is not a time`) : time;
}

/** When it stops being good, which may be never. */
function checkPeriod(element: XmlElement | undefined, skewSecs: number): number {
  const [from = -Infinity, until = Infinity] = [timeOf(element, 'NotBefore'), timeOf(element, 'NotOnOrAfter')];
  if (Date.now() < from - skewSecs * 1000) refuse('the assertion is not valid yet');
  if (Date.now() >= until + skewSecs * 1000) refuse('the assertion has expired');
  return until + skewSecs * 1000;
}

function checkStatus(response: XmlElement): void {
  const status = one(response, 'samlp:Status');
  const top = one(status, 'samlp:StatusCode');
  if (attribute(top, 'Value') === `${SAML}:status:Success`) return;
  const code = attribute(one(top, 'samlp:StatusCode') ?? top, 'Value')
    ?.split(':')
    .at(-1);
  const words = [code, textIn(one(status, 'samlp:StatusMessage'))].filter(Boolean).join(': ');
  refuse(`the identity provider refused the login, with ${clip(words, 300) || 'no status'}`);
}

function checkConditions(assertion: XmlElement, { audience, skewSecs }: Terms): void {
  const conditions = one(assertion, 'saml:Conditions');
  const restrictions = all(conditions, 'saml:AudienceRestriction');
  const isForUs = (restriction: XmlElement): boolean =>
    all(restriction, 'saml:Audience').some((named) => textIn(named).trim() === audience);
  if (restrictions.length === 0 || !restrictions.every(isForUs)) refuse(`the assertion's audience is not ${audience}`);
  if (elementsIn(conditions).some(({ name }) => !KNOWN_CONDITIONS.includes(name)))
    refuse('the assertion has an unknown condition');
  checkPeriod(conditions, skewSecs);
}

function personIn(assertion: XmlElement, issuer: string): Person {
  const name_id = textIn(one(assertion, 'saml:Subject', 'saml:NameID')) || refuse('the assertion names nobody');
  const given = all(assertion, 'saml:AttributeStatement', 'saml:Attribute');
  const names = new Set(given.map((element) => attribute(element, 'Name')));
  const attributes = new Map<string, string[]>();
  for (const element of given) {
    const values = all(element, 'saml:AttributeValue').map((value) => textIn(elementsIn(value)[0] ?? value));
    const friendly = attribute(element, 'FriendlyName');
    for (const name of [attribute(element, 'Name'), names.has(friendly) ? undefined : friendly])
      if (name) attributes.set(name, [...(attributes.get(name) ?? []), ...values]);
  }
  const json = JSON.stringify({ name_id, issuer, attributes: Object.fromEntries(attributes) });
  if (json.length > MAX_PERSON_BYTES) throw new OverLimit(`the attributes are over ${MAX_PERSON_BYTES} bytes`);
  // As a copy it does not keep the whole message alive for the length of a session.
  return JSON.parse(json);
}

/** The response or its assertion must be signed, and both must check where both are. Only signed bytes are believed. */
export async function checkResponse(xml: string, terms: Terms): Promise<Assertion> {
  const outer = parseMessage(xml, 'samlp:Response');
  checkStatus(outer);
  const names = descendants(outer).map(({ name }) => name);
  if (names.includes('EncryptedAssertion')) refuse('encrypted assertions are not supported');
  const claimed = one(outer, 'saml:Assertion');
  if (!claimed || names.filter((name) => name === 'Assertion').length > 1)
    refuse('a response must hold exactly one assertion');
  const issuerOf = (element: XmlElement | undefined): string => textIn(one(element, 'saml:Issuer')).trim();
  const party = terms.issuers.find(({ entityId }) => entityId === issuerOf(claimed));
  if (!party) refuse(`the issuer "${clip(issuerOf(claimed), 200)}" is not trusted`);
  const trust = { certificates: party.certificates, allowsSha1: terms.allowsSha1 };
  const response = await verified(xml, outer, trust);
  const assertion =
    (await verified(xml, outer, trust, claimed)) ??
    one(response, 'saml:Assertion') ??
    refuse('the assertion is not signed');
  if (issuerOf(assertion) !== party.entityId || (issuerOf(outer) || party.entityId) !== party.entityId)
    refuse('the response has two issuers');
  if ((attribute(response ?? outer, 'Destination') ?? terms.acsUrl) !== terms.acsUrl)
    refuse(`the response's destination is not ${terms.acsUrl}`);
  checkConditions(assertion, terms);
  const confirmation = all(assertion, 'saml:Subject', 'saml:SubjectConfirmation')
    .filter((element) => attribute(element, 'Method') === BEARER)
    .map((element) => one(element, 'saml:SubjectConfirmationData'))
    .find((data) => attribute(data, 'Recipient') === terms.acsUrl && attribute(data, 'NotOnOrAfter'));
  if (!confirmation) refuse(`the assertion has no bearer confirmation, with an end, for ${terms.acsUrl}`);
  const inResponseTo = attribute(confirmation, 'InResponseTo') ?? attribute(response, 'InResponseTo');
  if ((attribute(outer, 'InResponseTo') ?? inResponseTo) !== inResponseTo)
    refuse('the response and its assertion answer different requests');
  const [statement = refuse('the assertion tells of no login')] = all(assertion, 'saml:AuthnStatement');
  const sessionEndsAt = timeOf(statement, 'SessionNotOnOrAfter') ?? Infinity;
  if (sessionEndsAt <= Date.now()) refuse("the assertion's session has ended");
  const id = attribute(assertion, 'ID') || refuse('the assertion has no ID');
  return {
    id,
    person: personIn(assertion, party.entityId),
    inResponseTo,
    usableUntil: checkPeriod(confirmation, terms.skewSecs),
    sessionEndsAt,
  };
}
