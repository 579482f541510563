import { connected, defineClient } from '../../../kit/client.ts';
import { RoutingClient } from '../../../kit/routing/routing-client.ts';
import { formatAddress, peerAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Session } from './session.ts';
import { MAX_ANNOUNCED, paramsWithAs, vocabulary } from './settings.ts';

export default defineClient({
  port: 179,
  params: paramsWithAs(65_002),
  replySecs: 90,
  ...vocabulary.client,
  events: { bgp_connected: connected, ...vocabulary.client.events },
  async connect(link) {
    const socket = await connectTcp(link.target, link.signal);
    const client = new RoutingClient(link, MAX_ANNOUNCED);
    const { host } = peerAddress(socket.remoteAddress, 0);
    const session = new Session(new Connection(socket), host, client.router, link.params);
    void link.report('bgp_connected', { remote_addr: formatAddress(link.target) });
    const finish = async (fault?: unknown): Promise<void> => {
      const isFailure = client.step !== undefined || !session.ending?.isOrderly;
      await client.router.news.flush();
      link.ended(fault ?? (isFailure ? new PeerFault(session.ending?.reason) : undefined));
    };
    session.run().then(finish, finish);
    return client.dialogue(session, () => {});
  },
});
