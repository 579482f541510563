import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { type DnsPeer, resolve } from '../../../kit/dns/resolve.ts';
import { dnsCore, questionWords, serveFrames } from '../../../kit/dns/serving.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { overUdp, type Send } from '../../../kit/over-udp.ts';
import { defineServer } from '../../../kit/server.ts';

function serveUdp(peer: DnsPeer, message: Buffer, send: Send): MaybeAsync<void> {
  return after(resolve(peer, message, 'udp'), (reply) => reply && send(reply));
}

export default defineServer({
  ...dnsCore,
  port: 53,
  timeouts: [10, 30],
  listeners: [
    overUdp(serveUdp, { independent: true }),
    overTcp((peer: DnsPeer, stream) => serveFrames(peer, stream, 'tcp')),
  ],
  tryWith: ({ host, port }, _params, sample) => `dig @${host} -p ${port} ${questionWords(sample)}`,
});
