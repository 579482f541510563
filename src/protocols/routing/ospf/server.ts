import { overIp } from '../../../kit/over-link.ts';
import type { Peer } from '../../../kit/peer.ts';
import { MAX_ANNOUNCED } from '../../../kit/routing/link-state.ts';
import { ServedRouter } from '../../../kit/routing/served-router.ts';
import { defineServer } from '../../../kit/server.ts';
import type { Events } from '../../../kit/vocabulary.ts';
import { checkParams, FILTER, params, type Settings, vocabulary } from './settings.ts';
import { OspfSpeaker } from './speaker.ts';

export default defineServer({
  onInterface: 'only',
  params,
  checkParams,
  ...vocabulary.server,
  listeners: [
    overIp(FILTER, (own: Peer<Events, Settings>, socket) => {
      const speaker = new OspfSpeaker(new ServedRouter(own, MAX_ANNOUNCED), socket, own.params);
      own.onStop(() => speaker.stop());
      return { hear: (_peer, packet) => speaker.hear(packet) };
    }),
  ],
  tryWith: (_address, { area, network }) =>
    `netget "OSPF client on eth0${area === 0 ? '' : `, area ${area}`}${network === 'broadcast' ? '' : `, ${network}`}"  # on another host of the link`,
});
