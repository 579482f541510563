import { byteStreamDialogue, bytesHeard, sendAliases, sendBytes } from '../../../kit/byte-stream.ts';
import { connected, defineClient, type Link } from '../../../kit/client.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';

export default defineClient({
  replySecs: 5,
  hearsUnasked: true,
  events: { tcp_connected: connected, tcp_data_received: bytesHeard },
  actions: { send_tcp_data: sendBytes },
  legacy: sendAliases('send_tcp_data'),
  async connect(link) {
    const stream = new Connection(await connectTcp(link.target, link.signal));
    void link.report('tcp_connected', { remote_addr: formatAddress(link.target) });
    return byteStreamDialogue(link as Link, stream, 'tcp_data_received');
  },
});
