import { pathToFileURL } from 'node:url';
import type { Server } from '../engine/server.ts';
import { dialAddress, formatAddress } from '../transport/address.ts';

/** Where a program on this machine reaches a server. */
export function addressesOf({ protocol, definition, params, address: bound }: Server): {
  host: string;
  port: number;
  address: string;
  url: string;
} {
  const { host, port, local } = dialAddress(bound);
  const address = formatAddress({ host, port, local });
  const isHttp = 'max_body_bytes' in params;
  const isSecure = isHttp
    ? (params.tls_enabled ?? params.cert_path)
    : protocol === 'redis'
      ? params.tls_enabled
      : params.implicit_tls || params.enable_tls;
  const scheme = definition.scheme?.(params) ?? `${isHttp ? 'http' : protocol}${isSecure ? 's' : ''}`;
  return {
    host,
    port,
    address,
    url: local === undefined || bound.interface ? `${scheme}://${address}` : pathToFileURL(local).href,
  };
}
