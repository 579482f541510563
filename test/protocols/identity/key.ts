import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { scratch } from '../../support/scratch.ts';

export const KEY = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;

/** The parameter that spares a server the making of its own key. */
export function withKey() {
  return { signing_key_path: join(scratch({ 'key.pem': KEY.export({ type: 'pkcs8', format: 'pem' }) }), 'key.pem') };
}
