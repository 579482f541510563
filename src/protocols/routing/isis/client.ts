import { defineClient } from '../../../kit/client.ts';
import { attached } from '../../../kit/link-client.ts';
import { listenerFor } from '../../../kit/packet-client.ts';
import { MAX_ANNOUNCED } from '../../../kit/routing/link-state.ts';
import { RoutingClient } from '../../../kit/routing/routing-client.ts';
import { openFrames } from '../../../transport/raw.ts';
import type { Frame } from '../../../wire/packets.ts';
import { checkParams, FILTER, params, vocabulary } from './settings.ts';
import { IsisSpeaker, isIsis } from './speaker.ts';

export default defineClient({
  onInterface: 'only',
  takesMac: true,
  params,
  checkParams,
  replySecs: 90,
  ...vocabulary.client,
  events: { isis_connected: attached, ...vocabulary.client.events },
  async connect(link) {
    let speaker: IsisSpeaker | undefined;
    const listener = listenerFor(link, (frame: Frame) => void (isIsis(frame) && speaker?.hear(frame)));
    const socket = await openFrames(link.target, FILTER, listener);
    const client = new RoutingClient(link, MAX_ANNOUNCED);
    try {
      speaker = new IsisSpeaker(client.router, socket, link.params);
    } catch (error) {
      socket.stop();
      throw error;
    }
    void link.report('isis_connected', { interface: socket.interface.name, mac_address: socket.mac });
    return client.dialogue(speaker, socket.stop);
  },
});
