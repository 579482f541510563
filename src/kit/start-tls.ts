import type { Socket } from 'node:net';
import type { Connection } from '../transport/connection.ts';
import { established } from '../transport/tcp.ts';
import type { Link } from './client.ts';
import { HungUp } from './pipelining.ts';
import type { ParamsOf } from './server.ts';
import { clientTls, type clientTlsParams } from './tls-params.ts';

/** Has a client's connection speak TLS from now on. Call it once the server has agreed. */
export async function startClientTls(
  stream: Connection,
  { target, params, signal }: Pick<Link<never, ParamsOf<typeof clientTlsParams>>, 'target' | 'params' | 'signal'>,
): Promise<void> {
  const [{ connect }, { clientTlsOptions }] = await Promise.all([import('node:tls'), import('../transport/tls.ts')]);
  const options = await clientTlsOptions(target.host, clientTls(params));
  stream.upgrade((socket) => connect({ ...options, socket }));
  if (stream.closed) throw new HungUp();
  await established(stream.socket as Socket, 'secureConnect', signal);
}
