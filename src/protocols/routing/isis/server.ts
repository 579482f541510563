import { overFrames } from '../../../kit/over-link.ts';
import type { Peer } from '../../../kit/peer.ts';
import { MAX_ANNOUNCED } from '../../../kit/routing/link-state.ts';
import { ServedRouter } from '../../../kit/routing/served-router.ts';
import { defineServer } from '../../../kit/server.ts';
import type { Events } from '../../../kit/vocabulary.ts';
import { checkParams, FILTER, params, type Settings, vocabulary } from './settings.ts';
import { IsisSpeaker, isIsis } from './speaker.ts';

export default defineServer({
  onInterface: 'only',
  takesMac: true,
  params,
  checkParams,
  ...vocabulary.server,
  listeners: [
    overFrames(FILTER, (own: Peer<Events, Settings>, socket) => {
      const speaker = new IsisSpeaker(new ServedRouter(own, MAX_ANNOUNCED), socket, own.params);
      own.onStop(() => speaker.stop());
      return { wants: isIsis, hear: (_peer, frame) => speaker.hear(frame) };
    }),
  ],
  tryWith: (_address, { level, area }) =>
    `netget "IS-IS client on eth0${level === 1 ? `, level 1, area ${area}` : ''}"  # on another host of the link`,
});
