// A relay's keys, and the certificates that tie them together (cert-spec, and tor-spec's CERTS cells).
import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPair,
  generateKeyPairSync,
  type KeyObject,
  privateEncrypt,
  randomBytes,
  sign,
  X509Certificate,
} from 'node:crypto';
import { promisify } from 'node:util';
import type { Identity } from '../../../transport/ca-files.ts';
import { element, integer, sequence, TAG } from '../../../wire/ber.ts';
import { u32 } from '../../../wire/layout.ts';
import { certs, edCertificate } from './packets.ts';

const HOUR_MS = 3_600_000;
const LIFE_HOURS = 365 * 24;
const CERT = { link: 1, rsaIdentity: 2, signing: 4, tls: 5, cross: 7, ntor: 10 };
const KEY_TYPE = { ed25519: 1, certificateHash: 3 };
const SIGNED_WITH_KEY = 4;
const [BIT_STRING, UTF8_STRING, UTC_TIME, VERSION_TAG] = [3, 12, 23, 0xa0];
const SHA256_WITH_RSA = Buffer.from('300d06092a864886f70d01010b0500', 'hex');
const COMMON_NAME = Buffer.from('0603550403', 'hex');
const X25519_PKCS8 = Buffer.from('302e020100300506032b656e04220420', 'hex');

export interface RelayIdentity {
  tls: Identity;
  /** The body of its CERTS cell. */
  certs: Buffer;
  fingerprint: Buffer;
  rsa: KeyObject;
  rsaOnion: KeyObject;
  master: Buffer;
  signing: KeyObject;
  signingCert: Buffer;
  ntor: KeyObject;
  ntorCert: Buffer;
  /** The bit that makes an Ed25519 key of the ntor key. */
  ntorSign: number;
}

export function digest(hash: string, ...parts: (Buffer | string)[]): Buffer {
  return parts.reduce((sum, part) => sum.update(part), createHash(hash)).digest();
}

/** The public half of an Ed25519 or X25519 key. */
export function publicBytes(key: KeyObject): Buffer {
  return createPublicKey(key).export({ format: 'der', type: 'spki' }).subarray(-32);
}

export function rsaBytes(key: KeyObject): Buffer {
  return createPublicKey(key).export({ format: 'der', type: 'pkcs1' });
}

export function x25519Key(secret: Buffer): KeyObject {
  return createPrivateKey({ key: Buffer.concat([X25519_PKCS8, secret]), format: 'der', type: 'pkcs8' });
}

function x509(subject: string, key: KeyObject, issuer: string, signer: KeyObject): Buffer {
  const name = (text: string): Buffer =>
    sequence([element(TAG.SET, sequence([COMMON_NAME, element(UTF8_STRING, text)]))]);
  const time = (hours: number): Buffer =>
    element(UTC_TIME, `${new Date(Date.now() + hours * HOUR_MS).toISOString().replace(/\D/g, '').slice(2, 14)}Z`);
  const body = sequence([
    element(VERSION_TAG, integer(2)),
    integer(1 + randomBytes(4).readUInt32BE()),
    SHA256_WITH_RSA,
    name(issuer),
    sequence([time(-24), time(LIFE_HOURS)]),
    name(subject),
    createPublicKey(key).export({ format: 'der', type: 'spki' }),
  ]);
  return sequence([body, SHA256_WITH_RSA, element(BIT_STRING, [Buffer.of(0), sign('sha256', body, signer)])]);
}

export async function newIdentity(): Promise<RelayIdentity> {
  const newRsa = async (modulusLength: number): Promise<KeyObject> =>
    (await promisify(generateKeyPair)('rsa', { modulusLength })).privateKey;
  const newEd = (): KeyObject => generateKeyPairSync('ed25519').privateKey;
  const newName = (): string => `www.${randomBytes(6).toString('hex')}.net`;
  // Tor fixes the size of the first two.
  const [rsa, rsaOnion, link] = await Promise.all([newRsa(1024), newRsa(1024), newRsa(2048)]);
  const [masterKey, signing, ntorTwin] = [newEd(), newEd(), newEd()];
  const master = publicBytes(masterKey);
  const expiryHours = Math.floor(Date.now() / HOUR_MS) + LIFE_HOURS;
  const certify = (type: number, key: Buffer, signer: KeyObject): Buffer => {
    const keyType = type === CERT.tls ? KEY_TYPE.certificateHash : KEY_TYPE.ed25519;
    const extensions = type === CERT.signing ? [{ length: 32, type: SIGNED_WITH_KEY, flags: 0, signer: master }] : [];
    const body = edCertificate.build({ type, expiryHours, keyType, key, extensions });
    return Buffer.concat([body, sign(null, body, signer)]);
  };

  const issuer = newName();
  const linkCert = x509(newName(), link, issuer, rsa);
  const signingCert = certify(CERT.signing, publicBytes(signing), masterKey);
  const crossed = Buffer.concat([master, u32.build(expiryHours)]);
  const crossSignature = privateEncrypt(rsa, digest('sha256', 'Tor TLS RSA/Ed25519 cross-certificate', crossed));
  // The ntor key must sign, which X25519 cannot, so it is the scalar of an Ed25519 key (RFC 8032, 5.1.5).
  const seed = ntorTwin.export({ format: 'der', type: 'pkcs8' }).subarray(-32);
  return {
    tls: { cert: new X509Certificate(linkCert).toString(), key: String(link.export({ format: 'pem', type: 'pkcs8' })) },
    certs: certs.build([
      { type: CERT.link, body: linkCert },
      { type: CERT.rsaIdentity, body: x509(issuer, rsa, issuer, rsa) },
      { type: CERT.signing, body: signingCert },
      { type: CERT.tls, body: certify(CERT.tls, digest('sha256', linkCert), signing) },
      { type: CERT.cross, body: Buffer.concat([crossed, Buffer.of(crossSignature.length), crossSignature]) },
    ]),
    fingerprint: digest('sha1', rsaBytes(rsa)),
    rsa,
    rsaOnion,
    master,
    signing,
    signingCert,
    ntor: x25519Key(digest('sha512', seed).subarray(0, 32)),
    ntorCert: certify(CERT.ntor, master, ntorTwin),
    ntorSign: publicBytes(ntorTwin).readUInt8(31) >> 7,
  };
}
