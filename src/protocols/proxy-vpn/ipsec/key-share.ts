import { createECDH, createPublicKey, diffieHellman, generateKeyPairSync, getDiffieHellman } from 'node:crypto';
import { PeerFault } from '../../../wire/fault.ts';
import type { Group } from './suites.ts';

const UNCOMPRESSED = Buffer.of(4);
const X25519_SPKI = Buffer.from('302a300506032b656e032100', 'hex');

interface KeyShare {
  ours: Buffer;
  secretWith(theirs: Buffer): Buffer;
}

function generate({ kind, openssl, bytes }: Group): KeyShare {
  if (kind === 'x25519') {
    const { publicKey, privateKey } = generateKeyPairSync('x25519');
    const load = (key: Buffer) =>
      createPublicKey({ key: Buffer.concat([X25519_SPKI, key]), format: 'der', type: 'spki' });
    return {
      ours: publicKey.export({ format: 'der', type: 'spki' }).subarray(-bytes),
      secretWith: (theirs) => diffieHellman({ privateKey, publicKey: load(theirs) }),
    };
  }
  if (kind === 'ecp') {
    // RFC 5903, 7: both coordinates, with no byte for the form.
    const curve = createECDH(openssl);
    return {
      ours: curve.generateKeys().subarray(1),
      secretWith: (theirs) => curve.computeSecret(Buffer.concat([UNCOMPRESSED, theirs])),
    };
  }
  const field = getDiffieHellman(openssl);
  const padded = (value: Buffer): Buffer => Buffer.concat([Buffer.alloc(bytes - value.length), value]);
  return { ours: padded(field.generateKeys()), secretWith: (theirs) => padded(field.computeSecret(theirs)) };
}

/** Our half of one Diffie-Hellman exchange. */
export function keyShare(group: Group): KeyShare {
  const { ours, secretWith } = generate(group);
  return {
    ours,
    secretWith(theirs) {
      if (theirs.length !== group.bytes) throw new PeerFault(`a ${group.name} key must have ${group.bytes} bytes`);
      try {
        return secretWith(theirs);
      } catch {
        throw new PeerFault(`a key is not in the group ${group.name}`);
      }
    },
  };
}
