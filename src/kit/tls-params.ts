import { z } from 'zod';
import type { Address } from '../transport/address.ts';
import type { Identity } from '../transport/ca-files.ts';
import type { Wrap } from '../transport/connection.ts';
import type { Layer } from '../transport/tcp.ts';
import type { ClientTls, ServerTls } from '../transport/tls.ts';
import type { Host, ParamsOf } from './server.ts';
import { Invalid } from './vocabulary.ts';

export const serverTlsParams = {
  cert_path: z.string().optional().describe('A PEM certificate chain. Without one, the local CA signs a certificate.'),
  key_path: z.string().optional().describe('Its PEM private key.'),
  common_name: z.string().min(1).max(64).optional().describe('For a generated certificate. The default is localhost.'),
  san_dns_names: z
    .array(z.string().regex(/^[\w*.:-]+$/, 'must be a host name or an IP address'))
    .optional()
    .describe('More names for a generated certificate.'),
  validity_days: z.int().min(1).max(3650).default(365).describe('For a generated certificate.'),
  organization: z.string().optional().describe('For a generated certificate.'),
  organizational_unit: z.string().optional().describe('For a generated certificate.'),
};
export type ServerTlsParams = ParamsOf<typeof serverTlsParams>;

/** For a protocol in which the peer asks for TLS. */
export const startTlsParams = {
  tls_enabled: z.boolean().default(true).describe('Offer TLS to clients that ask for it.'),
  tls_required: z.boolean().default(false).describe('Refuse clients that do not.'),
  ...serverTlsParams,
};

export function checkStartTls(params: ParamsOf<typeof startTlsParams>): void {
  if (params.tls_required && !params.tls_enabled) throw new Invalid(['tls_required'], 'needs tls_enabled');
  checkServerTls(params);
}

export const clientTlsParams = {
  accept_invalid_certs: z.boolean().optional().describe("Do not check the server's certificate."),
  server_name: z.string().optional().describe('The name to ask for and to check, when it is not the host.'),
  custom_ca_cert_pem: z
    .string()
    .optional()
    .describe('Trust this CA alone, in place of the usual ones and the local CA.'),
};

/** An ALPN id is 1 to 255 bytes (RFC 7301, 3.1). */
export const alpnParam = z
  .array(z.string().regex(/^[ -~]{1,255}$/, 'must be 1 to 255 ASCII characters'))
  .min(1)
  .max(64)
  .optional();

export function checkServerTls({ cert_path, key_path }: ServerTlsParams): void {
  if (cert_path && !key_path) throw new Invalid(['cert_path'], 'needs key_path too');
  if (key_path && !cert_path) throw new Invalid(['key_path'], 'needs cert_path too');
}

export function clientTls(params: ParamsOf<typeof clientTlsParams>): ClientTls {
  return {
    acceptInvalid: params.accept_invalid_certs,
    serverName: params.server_name,
    caPem: params.custom_ca_cert_pem,
  };
}

/** The certificate library loads only here, since a server with its own certificate does not need it. */
export async function issueFor(params: ServerTlsParams, commonName: string, names: string[]): Promise<Identity> {
  return (await import('../transport/local-ca.ts')).issueCertificate({
    commonName,
    names: [...new Set(names)].filter((name) => /^[\w*.:-]+$/.test(name) && name !== '0.0.0.0' && name !== '::'),
    organization: params.organization,
    organizationalUnit: params.organizational_unit,
    validityDays: params.validity_days,
  });
}

export async function identityFor(address: Address, params: ServerTlsParams): Promise<Identity> {
  if (params.cert_path && params.key_path)
    return (await import('../transport/tls.ts')).readIdentity(params.cert_path, params.key_path);
  const commonName = params.common_name ?? 'localhost';
  const names = [commonName, 'localhost', '127.0.0.1', '::1', address.host, ...(params.san_dns_names ?? [])];
  return issueFor(params, commonName, names);
}

/** TLS loads only here, since most servers do not need it. */
export async function serverTls(
  address: Address,
  host: Host,
  alpn?: string[],
  more?: Pick<ServerTls, 'byName' | 'clients'>,
): Promise<Layer> {
  const { tlsLayer } = await import('../transport/tls.ts');
  const identity = await identityFor(address, host.params as ServerTlsParams);
  return tlsLayer({ identity, alpn, ...more, firstByteMs: host.limits.firstByteMs, trouble: host.warn });
}

/** For TLS that a peer asks for. The operator's certificate is read now, and ours is made when the first peer asks. */
export async function serverTlsUpgrade(address: Address, host: Host): Promise<() => Promise<Wrap>> {
  const params = host.params as ServerTlsParams;
  let wrap: Promise<Wrap> | undefined;
  const load = async (): Promise<Wrap> =>
    (await import('../transport/tls.ts')).tlsWrap(await identityFor(address, params), host.warn);
  const upgrade = (): Promise<Wrap> =>
    (wrap ??= load().catch((error: unknown) => {
      wrap = undefined;
      throw error;
    }));
  if (params.cert_path) await upgrade();
  return upgrade;
}
