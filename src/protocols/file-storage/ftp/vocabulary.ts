import { z } from 'zod';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import { loginGate, loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import { type ParamsOf, seconds } from '../../../kit/server.ts';
import { startTlsParams } from '../../../kit/tls-params.ts';
import type { FileStore } from '../../../stores/tree/store.ts';

const port = z.int().min(1).max(65_535);

export const events = { ...fileEvents, ftp_login: { ...loginGate, always: true } };

export const params = {
  ...loginParams,
  banner: z
    .string()
    .max(500)
    .regex(/^\P{Cc}*$/u, 'must be one line')
    .default('FTP server ready')
    .describe('The greeting.'),
  passive_ports: z
    .tuple([port, port])
    .optional()
    .describe('The first and the last port for data connections. The default is any.'),
  passive_host: z.ipv4().optional().describe('The address that PASV names, for a server behind NAT.'),
  data_connect_timeout_secs: seconds.default(30).describe('How long a transfer waits for its data connection.'),
  implicit_tls: z.boolean().optional().describe('TLS from the first byte, as on port 990.'),
  ...startTlsParams,
};

export type FtpPeer = Peer<typeof events, ParamsOf<typeof params>, FileStore>;

/** A reply that ends a command early. */
export class Refused extends Error {
  readonly code: number;

  constructor(code: number, text: string) {
    super(text);
    this.code = code;
  }
}
