// What echo, discard, daytime, time and qotd share: one port for TCP and UDP, and replies to any datagram at all.
import { z } from 'zod';
import { after, type MaybeAsync } from '../base/maybe-async.ts';
import type { Connection } from '../transport/connection.ts';
import type { Link } from './client.ts';
import { askOverTcp, askOverUdp } from './one-exchange.ts';
import { overTcp } from './over-tcp.ts';
import { overUdp, type ServeDatagram } from './over-udp.ts';
import type { Peer } from './peer.ts';
import type { Listener, ParamsOf } from './server.ts';
import { toCrlf } from './text-lines.ts';
import { type Events, said } from './vocabulary.ts';

const FIRST_UNPRIVILEGED_PORT = 1024;

export const LOOP_NOTE =
  "A datagram's source can be forged, which could set two such services answering each other for ever. So it ignores datagrams from ports under 1024, from its own port number, and from that of any echo, daytime, time or qotd server in the same process. `max_replies_per_sec` limits what any other network is sent.";

/** The listeners of this process that answer any datagram, each with its port. */
const answering = new Map<object, number>();

/** As `overUdp`, but deaf to a source that may itself be a service (RFC 8085, 6). */
export function overGuardedUdp<E extends Events, P>(serve: ServeDatagram<E, P>): Listener {
  const guarded = overUdp<E, P, unknown>((peer, ...datagram) => {
    const { port } = peer.remote;
    if (port >= FIRST_UNPRIVILEGED_PORT && ![...answering.values()].includes(port)) return serve(peer, ...datagram);
    peer.warn("ignored a datagram from a service's port, since a reply could start a loop");
  });
  const listen: Listener = async (address, host) => {
    const listening = await guarded(address, host);
    answering.set(listening, listening.address.port);
    return { ...listening, stop: () => listening.stop().finally(() => answering.delete(listening)) };
  };
  return Object.assign(listen, { isDatagram: true });
}

/** A longer reply would be worth a forger's while (RFC 865). */
export const shortText = z
  .string()
  .refine((text) => Buffer.byteLength(toCrlf(text)) <= 512, 'must be at most 512 bytes, with its line ends');

export const callerFields = { client_ip: z.string(), transport: z.enum(['tcp', 'udp']) };
export const callerExample = { client_ip: '127.0.0.1', transport: 'tcp' } as const;

/** For a service that says one thing to each connection or datagram, and reads nothing. Undefined is silence. */
export function sayingOnce<E extends Events, P>(
  say: (peer: Peer<E, P>, caller: ParamsOf<typeof callerFields>) => MaybeAsync<Buffer | undefined>,
): Listener[] {
  return [
    overGuardedUdp<E, P>((peer, _datagram, send) =>
      after(say(peer, { client_ip: peer.remote.host, transport: 'udp' }), (reply) => reply && send(reply)),
    ),
    overTcp(async (peer: Peer<E, P>, stream: Connection) => {
      const reply = await say(peer, { client_ip: peer.remote.host, transport: 'tcp' });
      if (reply) stream.write(reply);
    }),
  ];
}

export const transportParams = {
  transport: said(z.enum(['tcp', 'udp']).default('tcp'), /\b(?:(?:over|via|using|with)\s+)?(tcp|udp)\b/i, ([, name]) =>
    name?.toLowerCase(),
  ),
};

/** What such a service says. */
export async function hearOnce(link: Omit<Link<Events, ParamsOf<typeof transportParams>>, 'report'>): Promise<Buffer> {
  const reply = await (link.params.transport === 'udp'
    ? askOverUdp(link, () => Buffer.from('\n'))
    : askOverTcp(link, ''));
  if (reply.length === 0) throw new Error('the server said nothing');
  return reply;
}
