import { overTcp } from '../../../kit/over-tcp.ts';
import { targetOf } from '../../../kit/proxy/requests.ts';
import {
  CONNECT,
  LOGIN_VERSION,
  METHOD,
  REPLIES,
  readBytes,
  readCounted,
  readMessage,
  readVersioned,
  VERSION,
  writeMessage,
} from '../../../kit/proxy/socks.ts';
import { curlThrough } from '../../../kit/proxy/try-with.ts';
import { openTunnel } from '../../../kit/proxy/tunnels.ts';
import { events, logsIn, needsLogin, type ProxyPeer, params, tunnel } from '../../../kit/proxy/vocabulary.ts';
import { defineServer } from '../../../kit/server.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';

const REFUSALS = {
  denied: 'not allowed',
  unreachable: 'host unreachable',
  'closed port': 'connection refused',
  overloaded: 'general failure',
  unavailable: 'general failure',
} as const;

/** Gives undefined for a peer that is turned away. */
async function greet(peer: ProxyPeer, stream: Connection): Promise<{ username?: string } | undefined> {
  const [version, count = 0] = (await stream.readExactly(2)) ?? [];
  if (version === undefined) return undefined;
  if (version !== VERSION) throw new PeerFault('this is not SOCKS 5');
  const offered = await readBytes(stream, count);
  const known = needsLogin(peer) ? [METHOD.password] : [METHOD.none, METHOD.password];
  const method = known.find((one) => offered.includes(one)) ?? METHOD.unacceptable;
  stream.write(Buffer.of(VERSION, method));
  if (method !== METHOD.password) return method === METHOD.none ? {} : undefined;
  const username = (await readBytes(stream, await readVersioned(stream, LOGIN_VERSION))).toString();
  const password = (await readCounted(stream)).toString();
  const isIn = !needsLogin(peer) || (await logsIn(peer, username, password));
  stream.write(Buffer.of(LOGIN_VERSION, isIn ? 0 : 1));
  return isIn ? { username } : undefined;
}

async function serve(peer: ProxyPeer, stream: Connection): Promise<void> {
  const reply = (name: (typeof REPLIES)[number]): void => stream.write(writeMessage(REPLIES.indexOf(name)));
  const login = await greet(peer, stream);
  if (!login) return;
  const { code, address } = await readMessage(stream);
  if (!address) return reply('address type not supported');
  if (code !== CONNECT) return reply('command not supported');
  const target = /^[\w.:-]+$/.test(address.host) && targetOf(formatAddress(address));
  if (!target) return reply('host unreachable');
  const verdict = await openTunnel(peer, target, login.username);
  if ('refused' in verdict) return reply(REFUSALS[verdict.refused]);
  reply('succeeded');
  await verdict.run(stream);
}

export default defineServer({
  port: 1080,
  params,
  timeouts: [30, 120],
  events,
  pushes: tunnel.pushes,
  legacy: tunnel.legacy,
  stateless: true,
  listeners: [overTcp(serve)],
  scheme: () => 'socks5h',
  tryWith: curlThrough('socks5h'),
});
