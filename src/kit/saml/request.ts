// A service provider's request for a login (SAML Core, 3.4.1).
import { PeerFault } from '../../wire/fault.ts';
import { textIn, type XmlElement } from '../../wire/xml.ts';
import { toForm, toRedirect } from './bindings.ts';
import type { Identity } from './identity.ts';
import type { Party } from './metadata.ts';
import { signed } from './signature.ts';
import { attribute, BINDINGS, type Binding, instant, isTrue, one, tag, xmlText } from './xml.ts';

const MAX_FIELD_LENGTH = 2048;

export interface LoginRequest {
  /** Absent for a login that the identity provider starts. */
  id?: string;
  issuer: string;
  acsUrl?: string;
  acsIndex?: string;
  destination?: string;
  nameFormat?: string;
  isPassive?: boolean;
}

/** Where the browser goes, and the form that it posts there if that is the binding. */
export async function sendRequest(
  { id, issuer, acsUrl }: LoginRequest,
  { endpoints }: Pick<Party, 'endpoints'>,
  preferred: Binding,
  identity?: Identity,
): Promise<{ url: string; form?: URLSearchParams }> {
  const { binding, url } =
    endpoints.find((endpoint) => endpoint.binding === preferred) ?? (endpoints[0] as Party['endpoints'][0]);
  const attributes = {
    ID: id,
    Version: '2.0',
    IssueInstant: instant(),
    Destination: url,
    AssertionConsumerServiceURL: acsUrl,
    ProtocolBinding: BINDINGS.post,
  };
  const xml = tag('samlp:AuthnRequest', attributes, tag('saml:Issuer', {}, xmlText(issuer)));
  if (binding === 'redirect') return { url: toRedirect(url, xml, identity) };
  return { url, form: toForm('SAMLRequest', identity ? await signed(xml, identity) : xml) };
}

export function readRequest(root: XmlElement): LoginRequest {
  const request = {
    id: attribute(root, 'ID'),
    issuer: textIn(one(root, 'saml:Issuer')).trim(),
    acsUrl: attribute(root, 'AssertionConsumerServiceURL'),
    acsIndex: attribute(root, 'AssertionConsumerServiceIndex'),
    destination: attribute(root, 'Destination'),
    nameFormat: attribute(one(root, 'samlp:NameIDPolicy'), 'Format'),
  };
  if (!request.issuer) throw new PeerFault('the request names no issuer');
  if (Object.values(request).some((value) => value && value.length > MAX_FIELD_LENGTH))
    throw new PeerFault(`a part of the request is over ${MAX_FIELD_LENGTH} characters`);
  if ((attribute(root, 'ProtocolBinding') ?? BINDINGS.post) !== BINDINGS.post)
    throw new PeerFault('the response can go only by the POST binding');
  return { ...request, isPassive: isTrue(attribute(root, 'IsPassive')) };
}
