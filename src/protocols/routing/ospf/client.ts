import { defineClient } from '../../../kit/client.ts';
import { attached } from '../../../kit/link-client.ts';
import { listenerFor } from '../../../kit/packet-client.ts';
import { MAX_ANNOUNCED } from '../../../kit/routing/link-state.ts';
import { RoutingClient } from '../../../kit/routing/routing-client.ts';
import { openIp } from '../../../transport/raw.ts';
import type { IpPacket } from '../../../wire/packets.ts';
import { checkParams, FILTER, params, vocabulary } from './settings.ts';
import { OspfSpeaker } from './speaker.ts';

export default defineClient({
  onInterface: 'only',
  params,
  checkParams,
  replySecs: 90,
  ...vocabulary.client,
  events: { ospf_connected: attached, ...vocabulary.client.events },
  async connect(link) {
    const listener = listenerFor(link, (packet: IpPacket) => void speaker.hear(packet));
    const socket = await openIp(link.target, FILTER, listener);
    const client = new RoutingClient(link, MAX_ANNOUNCED);
    const speaker = new OspfSpeaker(client.router, socket, link.params);
    void link.report('ospf_connected', { interface: socket.interface.name });
    return client.dialogue(speaker, socket.stop);
  },
});
