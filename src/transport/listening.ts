import type { Address } from './address.ts';

export interface Limits {
  maxConnections: number;
  /** Each connection must begin with a PROXY header. */
  isProxied?: boolean;
  /** How long a new peer may stay silent. */
  firstByteMs: number;
  /** How long a peer may keep us waiting afterwards, to send or to read. */
  idleMs: number;
}

/** What has passed over a connection so far. A socket is one. */
export interface Traffic {
  bytesRead: number;
  bytesWritten: number;
}

export interface Listening {
  readonly address: Address;
  /** It binds nothing, and connects to its one peer itself. */
  readonly dialsOut?: boolean;
  /** Closes every connection and frees the port. */
  stop(): Promise<void>;
}
