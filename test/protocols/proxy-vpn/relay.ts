import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

/** Stands between one client and a server on loopback. It keeps what the client sends, and passes what `passes`. */
export async function relay(port, passes = (_packet, _isFromServer) => true) {
  const socket = createSocket('udp4');
  const sent = [];
  let client = 0;
  const inject = (packet) => socket.send(packet, port, '127.0.0.1');
  socket.on('message', (packet, from) => {
    const isFromServer = from.port === port;
    if (!isFromServer) {
      client = from.port;
      sent.push(packet);
    }
    if (passes(packet, isFromServer)) socket.send(packet, isFromServer ? client : port, '127.0.0.1');
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  return { remote_addr: `127.0.0.1:${socket.address().port}`, sent, inject };
}

export function forged(packet) {
  const copy = Buffer.from(packet);
  copy[copy.length - 1] ^= 1;
  return copy;
}
