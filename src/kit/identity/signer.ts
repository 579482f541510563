// The RSA key with which a server signs tokens and assertions.
import { createPrivateKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { z } from 'zod';
import { FieldError } from '../../base/errors.ts';
import { fromGivenSource } from '../given-source.ts';
import { keptWithStore } from '../kept-with-store.ts';

const BITS = 2048;

export const signingKeyParam = z
  .string()
  .optional()
  .describe('A PEM RSA private key to sign with. Without one, the server makes its own, which lasts until it closes.');

export async function readSigningKey(path: string | undefined): Promise<KeyObject | undefined> {
  if (path === undefined) return undefined;
  const pem = await fromGivenSource('signing_key_path', path, ({ text }) => text);
  try {
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType === 'rsa' && Number(key.asymmetricKeyDetails?.modulusLength) >= BITS) return key;
  } catch {
    // It is refused below, in words that hold nothing of the file.
  }
  throw new FieldError(
    ['signing_key_path'],
    `must be a PEM RSA private key of ${BITS} bits or more, with no passphrase`,
  );
}

/** Made at first use. No two servers share one, or an open one could vouch for the users of a guarded one. */
export const ownKey = keptWithStore(
  async () => (await promisify(generateKeyPair)('rsa', { modulusLength: BITS })).privateKey,
);
