import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { byteStreamServer } from '../../../kit/byte-stream.ts';
import { serveStream } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';
import { formatAddress } from '../../../transport/address.ts';
import { listenSocketFile } from '../../../transport/socket-file.ts';

const { serve, ...vocabulary } = byteStreamServer({
  opened: 'socket_file_connection_opened',
  received: 'socket_file_data_received',
  send: 'send_socket_data',
});

export default defineServer({
  ...vocabulary,
  port: 'local',
  params: { socket_path: z.string().min(1).describe('Where to make the socket. Nothing may be there yet.') },
  listeners: [
    (_address, host) =>
      listenSocketFile(String(host.params.socket_path), {
        limits: host.limits,
        trouble: host.warn,
        accept: (socket, remote) => serveStream(serve, host, socket, remote),
      }),
  ],
  tryWith: (address) => `nc -U ${shellWord(formatAddress(address))}`,
});
