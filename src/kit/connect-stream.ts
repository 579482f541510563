// A client's connection, plain or with TLS.
import type { Socket } from 'node:net';
import type { Address } from '../transport/address.ts';
import type { Connection } from '../transport/connection.ts';
import { connectTcp, established } from '../transport/tcp.ts';
import type { Link } from './client.ts';
import { HungUp } from './pipelining.ts';
import type { ParamsOf } from './server.ts';
import { clientTls, type clientTlsParams } from './tls-params.ts';

type SecureLink = Pick<
  Link<never, ParamsOf<typeof clientTlsParams> & { tls_enabled?: boolean }>,
  'target' | 'params' | 'signal'
>;

/** It speaks TLS from the first byte with `tls_enabled`, or else if the target's scheme is `secureScheme`. */
export async function connectStream(
  { target, params, signal }: SecureLink,
  secureScheme: string,
  address: Address = target,
): Promise<Socket> {
  if (!(params.tls_enabled ?? target.scheme === secureScheme)) return connectTcp(address, signal);
  return (await import('../transport/tls.ts')).connectTls(address, clientTls(params), signal);
}

/** Goes over to TLS on a connection that is in use. `dropUnread` forgets the plain input that a parser still holds. */
export async function startClientTls(
  { target, params, signal }: SecureLink,
  stream: Connection,
  dropUnread?: () => void,
): Promise<void> {
  const [{ connect }, { clientTlsOptions }] = await Promise.all([import('node:tls'), import('../transport/tls.ts')]);
  const options = await clientTlsOptions(target.host, clientTls(params));
  dropUnread?.();
  stream.upgrade((socket) => connect({ ...options, socket }));
  if (stream.closed) throw new HungUp();
  await established(stream.socket as Socket, 'secureConnect', signal);
}
