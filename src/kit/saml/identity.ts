// The key with which a server signs, and the certificate in which its metadata publishes that key.
import { createPublicKey, type KeyObject, sign, X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { FieldError } from '../../base/errors.ts';
import { element, integer, sequence, TAG } from '../../wire/ber.ts';
import { fromGivenSource } from '../given-source.ts';
import { ownKey, readSigningKey, signingKeyParam } from '../identity/signer.ts';
import { keptWithStore } from '../kept-with-store.ts';
import type { ParamsOf } from '../server.ts';

const DER = { BITS: 3, NULL: 5, UTF8: 12, UTC_TIME: 23, VERSION: 0xa0 } as const;
const oid = (hex: string): Buffer => element(TAG.OID, Buffer.from(hex, 'hex'));
const SHA256_WITH_RSA = sequence([oid('2a864886f70d01010b'), element(DER.NULL)]);
const SUBJECT = sequence([element(TAG.SET, sequence([oid('550403'), element(DER.UTF8, 'SAML signing')]))]);

export const signingParams = {
  signing_key_path: signingKeyParam,
  signing_cert_path: z
    .string()
    .optional()
    .describe("That key's PEM certificate. Without one, a self-signed one is made."),
};

export interface Identity {
  key: KeyObject;
  certificate: X509Certificate;
}

/** It only carries the key, and follows from that alone, so the metadata is the same at each start. */
function selfSigned(key: KeyObject): Identity {
  const validity = sequence(['200101000000Z', '491231235959Z'].map((time) => element(DER.UTC_TIME, time)));
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' });
  const signed = sequence([
    element(DER.VERSION, integer(2)),
    integer(1),
    SHA256_WITH_RSA,
    SUBJECT,
    validity,
    SUBJECT,
    publicKey,
  ]);
  const signature = element(DER.BITS, [Buffer.of(0), sign('sha256', signed, key)]);
  return { key, certificate: new X509Certificate(sequence([signed, SHA256_WITH_RSA, signature])) };
}

export async function readIdentity(params: ParamsOf<typeof signingParams>): Promise<Identity | undefined> {
  const key = await readSigningKey(params.signing_key_path);
  if (params.signing_cert_path === undefined) return key && selfSigned(key);
  const pem = await fromGivenSource('signing_cert_path', params.signing_cert_path, ({ text }) => text);
  const certificate = certificateIn(pem);
  if (key && certificate?.checkPrivateKey(key)) return { key, certificate };
  throw new FieldError(['signing_cert_path'], 'must be the PEM certificate of the key at signing_key_path');
}

export function certificateIn(pemOrDer: string | Buffer): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(pemOrDer);
    // The key is parsed only when it is read.
    return certificate.publicKey ? certificate : undefined;
  } catch {
    return undefined;
  }
}

const made = keptWithStore(() => ({ identity: undefined as Promise<Identity> | undefined }));

export function ownIdentity(peer: { store: object }): Promise<Identity> {
  const kept = made(peer);
  kept.identity ??= ownKey(peer).then(selfSigned);
  return kept.identity;
}
