// The kinds of address at which a server and a client meet: a port, a port that speaks TLS, and a socket's path.
import { createHash } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { basename, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import { onTestFinished } from 'vitest';
import { scratch } from '../support/scratch.ts';

/** The same bytes on every run. */
export const garbage = (seed, length) => createHash('shake256', { outputLength: length }).update(String(seed)).digest();

/** The example with each of its server's paths moved into `folder`. */
export function placed(example, folder) {
  const params = Object.entries(example.server.startup_params ?? {}).map(([name, value]) => [
    name,
    name.endsWith('_path') ? join(folder, basename(value)) : value,
  ]);
  return { ...example, server: { ...example.server, startup_params: Object.fromEntries(params) } };
}

/** A server with a certificate and no switch for it always speaks TLS. */
export function speaksTls({ params, framesTls }) {
  return 'cert_path' in params.shape && !('tls_enabled' in params.shape) && !framesTls;
}

const endpoint = ({ local, port }) => (local ? { path: local } : { port, host: '127.0.0.1' });

/** Whether a stream can be opened to `address`. A server that takes only datagrams refuses. */
export function accepts(address) {
  return new Promise((resolve) => {
    const socket = connect(endpoint(address));
    socket.on('error', () => resolve(false)).on('connect', () => resolve(Boolean(socket.destroy())));
  });
}

/** A raw peer that drops what it receives. With `secure`, its bytes travel inside TLS. */
export async function openStream(address, secure = false) {
  const socket = secure ? connectTls({ ...endpoint(address), rejectUnauthorized: false }) : connect(endpoint(address));
  const closed = new Promise((resolve) => socket.on('close', resolve));
  socket.on('error', () => {}).resume();
  onTestFinished(() => void socket.destroy());
  await once(socket, secure ? 'secureConnect' : 'connect');
  return { socket, ended: () => closed };
}

async function trickle(from, to) {
  for await (const chunk of from.iterator({ destroyOnReturn: false })) {
    for (const byte of chunk) {
      to.write(Buffer.of(byte));
      await nextTurn();
      await nextTurn();
    }
  }
  to.end();
}

async function relayDatagrams(port, host) {
  const udp = createSocket('udp6');
  const onward = createSocket('udp4');
  let source = { port: 0, address: '' };
  udp.on('message', (message, from) => {
    source = from;
    onward.send(message, port, '127.0.0.1');
  });
  onward.on('message', (message) => udp.send(message, source.port, source.address));
  onTestFinished(() => {
    udp.close();
    onward.close();
  });
  await once(udp.bind(port, host), 'listening');
}

/** Stands between a client and `address`, and gives its own. It passes datagrams whole, and streams a byte at a time. */
export async function splittingRelay(address, hasDatagrams = true) {
  const sockets = [];
  const relay = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const server = connect({ ...endpoint(address), noDelay: true, allowHalfOpen: true });
    for (const socket of [client, server]) sockets.push(socket.on('error', () => {}));
    trickle(client, server).catch(() => server.destroy());
    trickle(server, client).catch(() => client.destroy());
  });
  onTestFinished(() => {
    relay.close();
    for (const socket of sockets) socket.destroy();
  });
  if (address.local) {
    const path = join(scratch(), 'relay.sock');
    await once(relay.listen(path), 'listening');
    return path;
  }
  // On the server's own host, a client still finds a port that the server names, as FTP's does.
  if (!hasDatagrams) {
    await once(relay.listen(0, address.host), 'listening');
    return `${address.host}:${relay.address().port}`;
  }
  // Another loopback address lets the relay use the server's own port number, for TCP and UDP alike.
  await Promise.all([once(relay.listen(address.port, '::1'), 'listening'), relayDatagrams(address.port, '::1')]);
  return `[::1]:${address.port}`;
}
