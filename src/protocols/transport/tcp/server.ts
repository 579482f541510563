import { byteStreamServer } from '../../../kit/byte-stream.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';

const { serve, ...vocabulary } = byteStreamServer({
  opened: 'tcp_connection_opened',
  received: 'tcp_data_received',
  send: 'send_tcp_data',
});

export default defineServer({
  ...vocabulary,
  port: 0,
  listeners: [overTcp((peer, stream) => serve(peer, stream))],
  tryWith: ({ host, port }) => `nc ${host} ${port}`,
});
