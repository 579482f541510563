import type { Address } from './address.ts';

export interface Limits {
  maxConnections: number;
  /** How long a new peer may stay silent. */
  firstByteMs: number;
  /** How long a peer may keep us waiting afterwards, to send or to read. */
  idleMs: number;
}

export interface Listening {
  readonly address: Address;
  /** Closes every connection and frees the port. */
  stop(): Promise<void>;
}
