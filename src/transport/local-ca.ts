import 'reflect-metadata';
import { createPrivateKey, webcrypto } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import { messageOf, RunError } from '../base/errors.ts';
import { writeAtomically, writeIfAbsent } from '../base/files.ts';
import { isStealthy } from '../base/stealth.ts';
import { caKeyPath, caPath, type Identity } from './ca-files.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
const CA_DAYS = 20 * 365;

interface Subject {
  commonName: string;
  organization?: string;
  organizationalUnit?: string;
  /** Host names and IP addresses. */
  names: string[];
  validityDays: number;
}

function validFor(days: number): { notBefore: Date; notAfter: Date } {
  // An hour's grace for clocks that run behind.
  return { notBefore: new Date(Date.now() - DAY_MS / 24), notAfter: new Date(Date.now() + days * DAY_MS) };
}

async function newKeys(): Promise<{ keys: webcrypto.CryptoKeyPair; pem: string }> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const pem = x509.PemConverter.encode(await webcrypto.subtle.exportKey('pkcs8', keys.privateKey), 'PRIVATE KEY');
  return { keys, pem };
}

async function createCa(): Promise<string> {
  const { keys, pem } = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: 'CN=NetGet local CA',
    keys,
    signingAlgorithm: ALGORITHM,
    ...validFor(CA_DAYS),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return `${certificate.toString('pem')}\n${pem}\n`;
}

/** Makes the CA on first use, and keeps its certificate exported at `caPath()`. */
export async function localCa(): Promise<{ certificate: x509.X509Certificate; key: webcrypto.CryptoKey }> {
  if (!existsSync(caKeyPath())) await writeIfAbsent(caKeyPath(), await createCa(), 0o600);
  try {
    const stored = await readFile(caKeyPath(), 'utf8');
    const certificate = new x509.X509Certificate(x509.PemConverter.decodeFirst(stored));
    const der = createPrivateKey(stored).export({ type: 'pkcs8', format: 'der' });
    const exported = `${certificate.toString('pem')}\n`;
    if ((await readFile(caPath(), 'utf8').catch(() => '')) !== exported) await writeAtomically(caPath(), exported);
    return { certificate, key: await webcrypto.subtle.importKey('pkcs8', der, ALGORITHM, false, ['sign']) };
  } catch (error) {
    throw new RunError(`Cannot use the local CA in ${caKeyPath()} (${messageOf(error)}). Delete it to get a new one.`);
  }
}

export async function issueCertificate(subject: Subject): Promise<Identity> {
  const { keys, pem } = await newKeys();
  // The CA has the product's name, so in stealth the certificate signs itself.
  const ca = isStealthy() ? undefined : await localCa();
  const parts = { CN: subject.commonName, O: subject.organization, OU: subject.organizationalUnit };
  const name = new x509.Name(
    Object.entries(parts).flatMap(([id, text]) => (text ? [{ [id]: [{ utf8String: text }] }] : [])),
  );
  const certificate = await x509.X509CertificateGenerator.create({
    subject: name,
    issuer: ca?.certificate.subjectName ?? name,
    publicKey: keys.publicKey,
    signingKey: ca?.key ?? keys.privateKey,
    signingAlgorithm: ALGORITHM,
    ...validFor(subject.validityDays),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(
        subject.names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
      ),
      await x509.AuthorityKeyIdentifierExtension.create(ca?.certificate.publicKey ?? keys.publicKey),
    ],
  });
  return { cert: certificate.toString('pem'), key: pem };
}
