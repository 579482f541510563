import { z } from 'zod';
import { byteStreamDialogue, bytesHeard, sendAliases, sendBytes } from '../../../kit/byte-stream.ts';
import { connected, defineClient, heard, type Link } from '../../../kit/client.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectSocketFile } from '../../../transport/socket-file.ts';

const opened = heard({
  about: connected.about,
  fields: { socket_path: z.string() },
  example: { socket_path: 'example.sock' },
  opening: true,
});

export default defineClient({
  port: 'local',
  replySecs: 5,
  hearsUnasked: true,
  events: { socket_file_connected: opened, socket_file_data_received: bytesHeard },
  actions: { send_socket_file_data: sendBytes },
  legacy: sendAliases('send_socket_file_data'),
  async connect(link) {
    const path = formatAddress(link.target);
    const stream = new Connection(await connectSocketFile(path, link.signal));
    void link.report('socket_file_connected', { socket_path: path });
    return byteStreamDialogue(link as Link, stream, 'socket_file_data_received');
  },
});
