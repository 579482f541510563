// The relay's half of the circuit handshakes (tor-spec, "Creating circuits" and "Setting circuit keys").
import { createHmac, createPublicKey, diffieHellman, hkdfSync, type KeyObject, randomBytes } from 'node:crypto';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { digest, publicBytes, type RelayIdentity, x25519Key } from './identity.ts';
import { ntorRequest } from './packets.ts';

const NTOR = 'ntor-curve25519-sha256-1';
const HASH_BYTES = 20;
/** Two digest seeds and two AES keys. */
const KEY_BYTES = 72;

export interface Agreement {
  reply: Buffer;
  keys: Buffer;
}

export function answerFast(request: Buffer, ours: Buffer = randomBytes(HASH_BYTES)): Agreement {
  const blocks = [0, 1, 2, 3, 4].map((count) =>
    digest('sha1', request.subarray(0, HASH_BYTES), ours, Buffer.of(count)),
  );
  const material = Buffer.concat(blocks, HASH_BYTES + KEY_BYTES);
  return { reply: Buffer.concat([ours, material.subarray(0, HASH_BYTES)]), keys: material.subarray(HASH_BYTES) };
}

function secretOf(privateKey: KeyObject, theirs: Buffer): Buffer {
  try {
    const publicKey = createPublicKey({
      format: 'jwk',
      key: { kty: 'OKP', crv: 'X25519', x: theirs.toString('base64url') },
    });
    return diffieHellman({ privateKey, publicKey });
  } catch {
    throw new PeerFault('an ntor key is of low order');
  }
}

/** Undefined for a request that is meant for other keys than ours. */
export function answerNtor(
  request: Buffer,
  identity: Pick<RelayIdentity, 'fingerprint' | 'ntor'>,
  ephemeral: KeyObject = x25519Key(randomBytes(32)),
): Agreement | undefined {
  const { fingerprint, onionKey, clientKey } = decode(ntorRequest, request);
  if (!fingerprint.equals(identity.fingerprint) || !onionKey.equals(publicBytes(identity.ntor))) return undefined;
  const ours = publicBytes(ephemeral);
  const secrets = [secretOf(ephemeral, clientKey), secretOf(identity.ntor, clientKey)];
  const input = Buffer.concat([...secrets, fingerprint, onionKey, clientKey, ours, Buffer.from(NTOR)]);
  const mac = (purpose: string, ...parts: Buffer[]): Buffer =>
    createHmac('sha256', `${NTOR}:${purpose}`).update(Buffer.concat(parts)).digest();
  const proof = mac('mac', mac('verify', input), fingerprint, onionKey, ours, clientKey, Buffer.from(`${NTOR}Server`));
  const keys = hkdfSync('sha256', input, `${NTOR}:key_extract`, `${NTOR}:key_expand`, KEY_BYTES);
  return { reply: Buffer.concat([ours, proof]), keys: Buffer.from(keys) };
}
