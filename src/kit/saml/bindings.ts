// How a message travels through the browser: deflated in a URL, or in a form (SAML Bindings, 3.4 and 3.5).
import { sign, verify } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { codeOf } from '../../base/errors.ts';
import { OverLimit, PeerFault } from '../../wire/fault.ts';
import { withQuery } from '../identity/pages.ts';
import type { Identity } from './identity.ts';
import { checkAlgorithm, RSA_SHA256, type Trust } from './signature.ts';
import { MAX_MESSAGE_BYTES } from './xml.ts';

export function toForm(name: 'SAMLRequest' | 'SAMLResponse', xml: string, relayState?: string): URLSearchParams {
  return new URLSearchParams({
    [name]: Buffer.from(xml).toString('base64'),
    ...(relayState && { RelayState: relayState }),
  });
}

export function fromForm(value: string): string {
  return new TextDecoder().decode(Buffer.from(value, 'base64'));
}

export function toRedirect(url: string, xml: string, identity?: Identity): string {
  const query = new URLSearchParams({ SAMLRequest: deflateRawSync(xml).toString('base64') });
  if (identity) {
    query.set('SigAlg', RSA_SHA256);
    query.set('Signature', sign('sha256', Buffer.from(query.toString()), identity.key).toString('base64'));
  }
  return withQuery(url, query.toString());
}

export function fromRedirect(value: string): string {
  try {
    const bytes = Buffer.from(value.replaceAll(' ', '+'), 'base64');
    return new TextDecoder().decode(inflateRawSync(bytes, { maxOutputLength: MAX_MESSAGE_BYTES }));
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE')
      throw new OverLimit(`the message inflates to over ${MAX_MESSAGE_BYTES} bytes`);
    throw new PeerFault('the message is not deflated and in base64');
  }
}

/** The signature is of the parameters as they were sent, since one text has several encodings. */
export function isSignedRedirect(queryText: string, trust: Trust): boolean {
  const query = new URLSearchParams(queryText);
  const algorithm = query.get('SigAlg') ?? '';
  checkAlgorithm(algorithm, trust);
  const hash = /^http:\/\/www\.w3\.org\/[^#]+#rsa-(sha(?:1|256|384|512))$/.exec(algorithm)?.[1];
  const pairs = queryText.split('&');
  const covered = ['SAMLRequest', 'RelayState', 'SigAlg'].flatMap((name) =>
    pairs.filter((pair) => new URLSearchParams(pair).has(name)),
  );
  const signature = Buffer.from(query.get('Signature') ?? '', 'base64');
  return trust.certificates.some(
    ({ publicKey }) =>
      hash &&
      publicKey.asymmetricKeyType === 'rsa' &&
      verify(hash, Buffer.from(covered.join('&')), publicKey, signature),
  );
}
