import { udpStation } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { ServedRouter } from '../../../kit/routing/served-router.ts';
import { defineServer } from '../../../kit/server.ts';
import type { Events } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { GROUP, MAX_ANNOUNCED, params, type Settings, vocabulary } from './settings.ts';
import { RipSpeaker } from './speaker.ts';

export default defineServer({
  port: 520,
  onInterface: 'optional',
  params,
  ...vocabulary.server,
  listeners: [
    udpStation({ groups: [GROUP] }, (own: Peer<Events, Settings>, socket) => {
      const { port } = socket.address;
      const router = new ServedRouter(own, MAX_ANNOUNCED);
      const toAll = (data: Buffer): void => socket.send(data, { host: GROUP, port });
      const speaker = new RipSpeaker(
        router,
        own.params,
        socket.interface ? { toAll, link: { network: socket.interface.ipv4, port } } : {},
      );
      own.onStop(() => speaker.stop());
      speaker.solicit();
      return {
        hear(peer, data, reply) {
          const mayAnswer = () => !router.hasRefused({ neighbor: peer.remote.host }) && router.reconsider(peer);
          return speaker.hear(data, { from: peer.remote, reply, mayAnswer });
        },
      };
    }),
  ],
  tryWith: (address) =>
    address.interface
      ? 'netget "RIP client on eth0"  # on another host of the link'
      : `netget "RIP client to ${formatAddress(address)}"`,
});
