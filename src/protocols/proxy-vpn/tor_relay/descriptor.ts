// dir-spec's server descriptor, from which a client learns the ntor key.
import { privateEncrypt, sign } from 'node:crypto';
import { isIPv4 } from 'node:net';
import type { Address } from '../../../transport/address.ts';
import { digest, publicBytes, type RelayIdentity, rsaBytes } from './identity.ts';

/** FlowCtrl=2 or Relay=4 would have clients ask for congestion control and ntor v3. */
const PROTOCOLS = 'Cons=1-2 Desc=1-2 DirCache=2 FlowCtrl=1 Link=4-5 Microdesc=1-2 Relay=2';

function armoured(label: string, bytes: Buffer): string {
  return `-----BEGIN ${label}-----\n${bytes.toString('base64').replace(/.{64}(?!$)/g, '$&\n')}\n-----END ${label}-----`;
}

function bare(bytes: Buffer): string {
  return bytes.toString('base64').replace(/=+$/, '');
}

export function descriptorOf(identity: RelayIdentity, nickname: string, { host, port }: Address): string {
  const { rsa, rsaOnion, master, fingerprint } = identity;
  const body = [
    // This line has room for IPv4 alone. A client keeps the address of its Bridge line.
    `router ${nickname} ${isIPv4(host) ? host : '127.0.0.1'} ${port} 0 0`,
    `identity-ed25519\n${armoured('ED25519 CERT', identity.signingCert)}`,
    `master-key-ed25519 ${bare(master)}`,
    ...(isIPv4(host) ? [] : [`or-address [${host}]:${port}`]),
    `proto ${PROTOCOLS}`,
    `published ${new Date().toISOString().slice(0, 19).replace('T', ' ')}`,
    `fingerprint ${fingerprint
      .toString('hex')
      .toUpperCase()
      .replace(/.{4}(?!$)/g, '$& ')}`,
    'bandwidth 1048576 1048576 0',
    `onion-key\n${armoured('RSA PUBLIC KEY', rsaBytes(rsaOnion))}`,
    `signing-key\n${armoured('RSA PUBLIC KEY', rsaBytes(rsa))}`,
    `onion-key-crosscert\n${armoured('CROSSCERT', privateEncrypt(rsaOnion, Buffer.concat([fingerprint, master])))}`,
    `ntor-onion-key-crosscert ${identity.ntorSign}\n${armoured('ED25519 CERT', identity.ntorCert)}`,
    `ntor-onion-key ${bare(publicBytes(identity.ntor))}`,
    'reject *:*',
    'tunnelled-dir-server',
    'router-sig-ed25519 ',
  ].join('\n');
  const edSignature = sign(null, digest('sha256', 'Tor router descriptor signature v1', body), identity.signing);
  const signed = `${body}${bare(edSignature)}\nrouter-signature\n`;
  return `${signed}${armoured('SIGNATURE', privateEncrypt(rsa, digest('sha1', signed)))}\n`;
}
