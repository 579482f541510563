// What each party publishes about itself (SAML Metadata, 2).
import type { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { RunError } from '../../base/errors.ts';
import type { Source } from '../../base/source.ts';
import { clip } from '../../base/text.ts';
import type { HttpResponse } from '../../transport/http-server.ts';
import { PeerFault } from '../../wire/fault.ts';
import { parseXml, textIn, type XmlElement } from '../../wire/xml.ts';
import { fromGivenSource } from '../given-source.ts';
import { webUrl } from '../identity/visit.ts';
import { certificateIn } from './identity.ts';
import { keyInfo } from './signature.ts';
import { all, attribute, BINDINGS, type Binding, descendants, is, isTrue, NAME_FORMATS, SPACES, tag } from './xml.ts';

const MAX_CERTIFICATES = 4;
const ROLES = {
  idp: { descriptor: 'md:IDPSSODescriptor', service: 'md:SingleSignOnService', signs: 'WantAuthnRequestsSigned' },
  sp: { descriptor: 'md:SPSSODescriptor', service: 'md:AssertionConsumerService', signs: 'AuthnRequestsSigned' },
} as const;
export type Role = keyof typeof ROLES;

export const entityId = z.string().min(1).max(1024);
export const allowSha1 = z
  .boolean()
  .default(true)
  .describe('Accept signatures that use SHA-1, as some peers still make by default.');

export interface Party {
  entityId: string;
  certificates: X509Certificate[];
  /** Where an identity provider takes requests, or a service provider responses. The default one is first. */
  endpoints: { binding: Binding; url: string; index?: string }[];
  /** Requests for a login are signed. */
  signsRequests: boolean;
}

function certificatesOf(descriptor: XmlElement): X509Certificate[] {
  const found = all(descriptor, 'md:KeyDescriptor')
    .filter((key) => attribute(key, 'use') !== 'encryption')
    .flatMap((key) => all(key, 'ds:KeyInfo', 'ds:X509Data', 'ds:X509Certificate'));
  if (found.length > MAX_CERTIFICATES) throw new PeerFault(`a party has over ${MAX_CERTIFICATES} signing certificates`);
  return found.map((element) => {
    const certificate = certificateIn(Buffer.from(textIn(element), 'base64'));
    if (!certificate) throw new PeerFault('a certificate in the metadata cannot be read');
    return certificate;
  });
}

function partyOf(entity: XmlElement, descriptor: XmlElement, role: Role): Party {
  const id = attribute(entity, 'entityID') ?? '';
  const endpoints = all(descriptor, ROLES[role].service)
    .sort((a, b) => Number(isTrue(attribute(b, 'isDefault'))) - Number(isTrue(attribute(a, 'isDefault'))))
    .flatMap((service) => {
      const binding = (role === 'sp' ? (['post'] as const) : (['redirect', 'post'] as const)).find(
        (name) => BINDINGS[name] === attribute(service, 'Binding'),
      );
      const url = webUrl.safeParse(attribute(service, 'Location')?.trim()).data;
      return binding && url ? [{ binding, url, index: attribute(service, 'index') }] : [];
    });
  const party = {
    entityId: id,
    certificates: certificatesOf(descriptor),
    endpoints,
    signsRequests: isTrue(attribute(descriptor, ROLES[role].signs)),
  };
  if (!id || endpoints.length === 0)
    throw new PeerFault(`"${clip(id, 100)}" needs an entityID, and an HTTP URL for a binding that a browser can use`);
  if (party.certificates.length === 0 && (role === 'idp' || party.signsRequests))
    throw new PeerFault(`${clip(id, 100)} has no signing certificate`);
  return party;
}

/** The parties of that role in one descriptor, or in a list of them. There is at least one. */
export function readMetadata(xml: string, role: Role): [Party, ...Party[]] {
  const [first, ...rest] = descendants(parseXml(xml))
    .filter((element) => is(element, 'md:EntityDescriptor'))
    .flatMap((entity) => all(entity, ROLES[role].descriptor).map((descriptor) => partyOf(entity, descriptor, role)));
  if (!first) throw new PeerFault(`the metadata describes no ${role === 'idp' ? 'identity' : 'service'} provider`);
  return [first, ...rest];
}

/** For metadata that the operator brings. */
export function partiesIn({ name, text }: Source, role: Role): Party[] {
  try {
    return readMetadata(text, role);
  } catch (error) {
    throw error instanceof PeerFault ? new RunError(`${name}: ${error.message}.`) : error;
  }
}

/** From the parameter `idp_metadata` or `sp_metadata`. */
export async function givenParties(role: Role, given: string | undefined): Promise<Party[]> {
  return given === undefined ? [] : fromGivenSource(`${role}_metadata`, given, (source) => partiesIn(source, role));
}

export function metadataResponse(
  { entityId, certificates, endpoints, signsRequests }: Party,
  role: Role,
): HttpResponse {
  const { descriptor, service, signs } = ROLES[role];
  const keys = certificates.map((certificate) => tag('md:KeyDescriptor', { use: 'signing' }, keyInfo(certificate)));
  const inner = tag(
    descriptor,
    {
      protocolSupportEnumeration: SPACES.samlp,
      [signs]: String(signsRequests),
      WantAssertionsSigned: role === 'sp' ? 'true' : undefined,
    },
    ...keys,
    ...(role === 'idp' ? Object.values(NAME_FORMATS).map((format) => tag('md:NameIDFormat', {}, format)) : []),
    ...endpoints.map(({ binding, url, index }) => tag(service, { Binding: BINDINGS[binding], Location: url, index })),
  );
  const body = Buffer.from(
    `<?xml version="1.0" encoding="UTF-8"?>\n${tag('md:EntityDescriptor', { entityID: entityId }, inner)}\n`,
  );
  return { status: 200, headers: { 'Content-Type': 'application/samlmetadata+xml' }, body };
}
