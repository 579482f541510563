import { type CipherGCMTypes, createCipheriv, createDecipheriv } from 'node:crypto';
import { PeerFault } from '../../wire/fault.ts';

export const TAG_BYTES = 16;

export interface Sealing {
  cipher: 'chacha20-poly1305' | CipherGCMTypes;
  key: Buffer;
  nonce: Buffer;
  /** It is authenticated, and not encrypted. */
  header: Buffer;
}

/** The ciphertext, and then its tag. */
export function seal({ cipher, key, nonce, header }: Sealing, plain: Buffer): Buffer {
  const sealer = createCipheriv(cipher as CipherGCMTypes, key, nonce, { authTagLength: TAG_BYTES }).setAAD(header);
  return Buffer.concat([sealer.update(plain), sealer.final(), sealer.getAuthTag()]);
}

export function unseal({ cipher, key, nonce, header }: Sealing, sealed: Buffer): Buffer {
  const opener = createDecipheriv(cipher as CipherGCMTypes, key, nonce, { authTagLength: TAG_BYTES }).setAAD(header);
  try {
    opener.setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([opener.update(sealed.subarray(0, -TAG_BYTES)), opener.final()]);
  } catch {
    throw new PeerFault('a packet is forged, or is sealed with another key');
  }
}
