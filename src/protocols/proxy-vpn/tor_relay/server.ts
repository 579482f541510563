import { shellWord } from '../../../base/text.ts';
import { serveStream } from '../../../kit/over-tcp.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { formatAddress, peerAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { listenTcp } from '../../../transport/tcp.ts';
import { tlsLayer } from '../../../transport/tls.ts';
import { newIdentity } from './identity.ts';
import { RelayLink } from './link.ts';
import { events, params, type TorPeer } from './vocabulary.ts';

const listen: Listener = async (address, host) => {
  const identity = await newIdentity();
  return listenTcp({
    address,
    limits: host.limits,
    layer: tlsLayer({ identity: identity.tls, firstByteMs: host.limits.firstByteMs, trouble: host.warn }),
    trouble: host.warn,
    accept(socket, remote) {
      const local = peerAddress(socket.localAddress, socket.localPort);
      const serve = (peer: TorPeer, link: Connection): Promise<void> =>
        new RelayLink(peer, link, identity, local).serve();
      serveStream(serve, host, socket, remote);
    },
  });
};

export default defineServer({
  port: 9001,
  timeouts: [30, 600],
  params,
  events,
  listeners: [listen],
  // A tor that has bridges talks to nothing else.
  tryWith: (address) =>
    `tor -f - --DataDirectory "$(mktemp -d)" --SocksPort auto --UseBridges 1 --Bridge ${shellWord(formatAddress(address))} </dev/null`,
});
