import { connected, defineClient } from '../../../kit/client.ts';
import { listenerFor } from '../../../kit/packet-client.ts';
import { RoutingClient } from '../../../kit/routing/routing-client.ts';
import { every } from '../../../kit/station.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';
import { bindUdp, connectUdp, resolveHost } from '../../../transport/udp.ts';
import { GROUP, MAX_ANNOUNCED, params, vocabulary } from './settings.ts';
import { RipSpeaker } from './speaker.ts';

export default defineClient({
  port: 520,
  onInterface: 'optional',
  params,
  replySecs: 10,
  ...vocabulary.client,
  events: { rip_connected: connected, ...vocabulary.client.events },
  async connect(link) {
    const { target } = link;
    const isWholeLink = target.local !== undefined;
    const to = { host: isWholeLink ? GROUP : await resolveHost(target.host), port: target.port };
    const listener = listenerFor(link, (data: Buffer, from: Address) => {
      if (isWholeLink || from.host === to.host || !target.interface)
        void speaker.hear(data, { from, reply: (reply) => socket.send(reply, from) });
    });
    const socket = await (target.interface
      ? bindUdp(target, listener, { groups: [GROUP] })
      : connectUdp(target, listener));
    const client = new RoutingClient(link, MAX_ANNOUNCED);
    const speaker = new RipSpeaker(client.router, link.params, {
      toAll: (data) => socket.send(data, to),
      link: socket.interface && { network: socket.interface.ipv4, port: to.port },
    });
    void link.report('rip_connected', { remote_addr: formatAddress(target) });
    if (!link.hasSteps || target.interface) speaker.solicit();
    // Off the link it hears no multicast, so it has to keep asking.
    if (!target.interface) every(link, link.params.update_interval_secs * 1000, () => speaker.solicit());
    return client.dialogue(speaker, socket.stop);
  },
});
