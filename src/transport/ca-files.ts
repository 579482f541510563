import { join } from 'node:path';
import { dataFolder } from '../base/folders.ts';

/** A certificate chain and its private key, as PEM. */
export interface Identity {
  cert: string;
  key: string;
}

/** The local CA's certificate, which clients are given to trust. */
export function caPath(): string {
  return join(dataFolder(), 'ca', 'ca.pem');
}

/** The local CA's key with its certificate. They share a file so that two first runs cannot mix their halves. */
export function caKeyPath(): string {
  return join(dataFolder(), 'ca', 'ca-private.pem');
}
