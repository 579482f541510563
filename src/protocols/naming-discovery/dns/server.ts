import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { frame, TCP_FRAME } from '../../../kit/dns/messages.ts';
import { type DnsPeer, resolve } from '../../../kit/dns/resolve.ts';
import { events, legacy } from '../../../kit/dns/vocabulary.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { overUdp, type Send } from '../../../kit/over-udp.ts';
import { defineServer } from '../../../kit/server.ts';
import type { Connection } from '../../../transport/connection.ts';

function serveUdp(peer: DnsPeer, message: Buffer, send: Send): MaybeAsync<void> {
  return after(resolve(peer, message, 'udp'), (reply) => reply && send(reply));
}

async function serveTcp(peer: DnsPeer, stream: Connection): Promise<void> {
  for (let message = await stream.readFrame(TCP_FRAME); message; message = await stream.readFrame(TCP_FRAME)) {
    const reply = await resolve(peer, message, 'tcp');
    if (reply) stream.write(frame(reply));
  }
}

export default defineServer({
  port: 53,
  timeouts: [10, 30],
  events,
  legacy,
  stateless: true,
  listeners: [overUdp(serveUdp, { independent: true }), overTcp(serveTcp)],
  tryWith: ({ host, port }, _params, { domain = 'example.com', query_type = 'A' }) =>
    `dig @${host} -p ${port} ${shellWord(String(domain))} ${shellWord(String(query_type))}`,
});
