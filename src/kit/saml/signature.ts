// Enveloped XML signatures, held to the one form that SAML uses (SAML Core, 5.4).
import { createHash, sign, type X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';
import { PeerFault } from '../../wire/fault.ts';
import { elementsIn, parseXml, type XmlElement } from '../../wire/xml.ts';
import type { Identity } from './identity.ts';
import { attribute, descendants, one, SPACES, tag } from './xml.ts';

export const RSA_SHA256 = 'http://www.w3.org/2001/04/xmldsig-more#rsa-sha256';
const EXCLUSIVE = 'http://www.w3.org/2001/10/xml-exc-c14n#';
const ENVELOPED = `${SPACES.ds}enveloped-signature`;

export interface Trust {
  /** From metadata. A certificate inside the message counts for nothing. */
  certificates: readonly X509Certificate[];
  allowsSha1: boolean;
}

export function keyInfo({ raw }: X509Certificate): string {
  return tag('ds:KeyInfo', {}, tag('ds:X509Data', {}, tag('ds:X509Certificate', {}, raw.toString('base64'))));
}

/** Signs an element that `tag` has written. The signature goes after its Issuer. */
export async function signed(xml: string, { key, certificate }: Identity): Promise<string> {
  const using = (name: string, Algorithm: string): string => tag(`ds:${name}`, { Algorithm });
  const reference = tag(
    'ds:Reference',
    { URI: `#${/ ID="([^"]*)"/.exec(xml)?.[1]}` },
    tag('ds:Transforms', {}, using('Transform', ENVELOPED), using('Transform', EXCLUSIVE)),
    using('DigestMethod', 'http://www.w3.org/2001/04/xmlenc#sha256'),
    tag('ds:DigestValue', {}, createHash('sha256').update(xml).digest('base64')),
  );
  const info = tag(
    'ds:SignedInfo',
    {},
    using('CanonicalizationMethod', EXCLUSIVE),
    using('SignatureMethod', RSA_SHA256),
    reference,
  );
  const value = (await promisify(sign)('sha256', Buffer.from(info), key)).toString('base64');
  const signature = tag('ds:Signature', {}, info, tag('ds:SignatureValue', {}, value), keyInfo(certificate));
  return xml.replace('</saml:Issuer>', (end) => end + signature);
}

export function checkAlgorithm(name: string, { allowsSha1 }: Trust): void {
  if (!allowsSha1 && /sha1$/i.test(name)) throw new PeerFault('the signature uses SHA-1, and allow_sha1 is off');
}

function checkForm(signature: XmlElement, id: string | undefined, trust: Trust): void {
  const reference = one(signature, 'ds:SignedInfo', 'ds:Reference');
  const inside = descendants(signature);
  if (!id || attribute(reference, 'URI') !== `#${id}` || inside.filter(({ name }) => name === 'Reference').length > 1)
    throw new PeerFault('a signature is not of the element that holds it');
  const [first, second = EXCLUSIVE, ...more] = inside
    .filter(({ name }) => name === 'Transform')
    .map((step) => attribute(step, 'Algorithm'));
  if (first !== ENVELOPED || !second.startsWith(EXCLUSIVE) || more.length > 0)
    throw new PeerFault('a signature has transforms that SAML does not allow');
  for (const element of inside) checkAlgorithm(attribute(element, 'Algorithm') ?? '', trust);
}

async function signedBytes(
  xml: string,
  path: readonly number[],
  certificate: X509Certificate,
): Promise<string | undefined> {
  const [{ SignedXml }, { DOMParser, onWarningStopParsing }] = await Promise.all([
    import('xml-crypto'),
    import('@xmldom/xmldom'),
  ]);
  try {
    const root = new DOMParser({ onError: onWarningStopParsing }).parseFromString(xml, 'text/xml').documentElement;
    const node = path.reduce((parent, at) => [...(parent?.children ?? [])][at] ?? null, root);
    const checker = new SignedXml({ publicCert: certificate.publicKey, getCertFromKeyInfo: () => null });
    checker.loadSignature(node as Parameters<typeof checker.loadSignature>[0]);
    const [bytes, other] = checker.checkSignature(xml) ? checker.getSignedReferences() : [];
    return other === undefined ? bytes : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The message's root, or its `child`, parsed anew from the very bytes that its signature covers. So nothing that was
 * wrapped around them or slipped in beside them can be read. It is undefined when that element has no signature.
 */
export async function verified(
  xml: string,
  root: XmlElement,
  trust: Trust,
  child?: XmlElement,
): Promise<XmlElement | undefined> {
  const element = child ?? root;
  const signature = one(element, 'ds:Signature');
  if (!signature) return undefined;
  const id = attribute(element, 'ID');
  checkForm(signature, id, trust);
  const path = [...(child ? [elementsIn(root).indexOf(child)] : []), elementsIn(element).indexOf(signature)];
  for (const certificate of trust.certificates) {
    const bytes = await signedBytes(xml, path, certificate);
    const covered = bytes === undefined ? undefined : parseXml(bytes);
    if (covered?.space === element.space && covered.name === element.name && attribute(covered, 'ID') === id)
      return covered;
  }
  throw new PeerFault(`the signature of the ${element.name} is not that of its issuer`);
}
