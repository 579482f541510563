import { shellWord } from '../../../base/text.ts';
import type { DnsPeer } from '../../../kit/dns/resolve.ts';
import { dnsCore, questionWords, serveFrames } from '../../../kit/dns/serving.ts';
import { serveStream } from '../../../kit/over-tcp.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { checkServerTls, serverTls, serverTlsParams } from '../../../kit/tls-params.ts';
import { caPath } from '../../../transport/ca-files.ts';
import { listenTcp } from '../../../transport/tcp.ts';

const listen: Listener = async (address, host) =>
  listenTcp({
    address,
    limits: host.limits,
    layer: await serverTls(address, host, ['dot']),
    trouble: host.warn,
    accept: (socket, remote) =>
      serveStream((peer: DnsPeer, stream) => serveFrames(peer, stream, 'tls'), host, socket, remote),
  });

export default defineServer({
  ...dnsCore,
  port: 853,
  params: serverTlsParams,
  checkParams: checkServerTls,
  timeouts: [10, 30],
  listeners: [listen],
  tryWith: ({ host, port }, { cert_path }, sample) =>
    `dig @${host} -p ${port} +tls${cert_path ? '' : ` ${shellWord(`+tls-ca=${caPath()}`)}`} ${questionWords(sample)}`,
});
