import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { until } from './waiting.ts';

/** Listens on a free loopback port until the test ends, and gives the port. */
export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** These and their twins are below the ports that a system hands out by itself. */
const [FIRST_PORT, PORT_COUNT] = [21_000, 3000];

function tryListening(port) {
  const server = createServer().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server.unref(),
    (error) => (error.code === 'EADDRINUSE' ? undefined : Promise.reject(error)),
  );
}

/**
 * A port for a program that cannot pick its own, or for nobody to listen on. No other test is given it, since this
 * process listens on its twin from now on.
 */
export async function freePort() {
  const offset = randomInt(PORT_COUNT);
  for (let tried = 0; tried < PORT_COUNT; tried++) {
    const port = FIRST_PORT + ((offset + tried) % PORT_COUNT);
    const probe = (await tryListening(port + PORT_COUNT)) && (await tryListening(port));
    if (!probe) continue;
    await once(probe.close(), 'close');
    return port;
  }
  throw new Error(`None of the ${PORT_COUNT} ports from ${FIRST_PORT} is free.`);
}

/** A raw TCP peer that keeps all that it receives. */
export async function dial(port, host = '127.0.0.1') {
  const socket = connect({ port, host, noDelay: true });
  const chunks = [];
  socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => {});
  const closed = new Promise((resolve) => socket.on('close', resolve));
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const bytes = () => Buffer.concat(chunks);
  return {
    socket,
    bytes,
    text: () => bytes().toString(),
    /** Resolves to all the text, once the connection has closed. */
    ended: () => closed.then(() => bytes().toString()),
    /** Resolves to all the text, once it holds `wanted`. */
    hears: (wanted) => until(() => bytes().includes(wanted) && bytes().toString()),
  };
}

/** A raw UDP peer that keeps all that it receives. */
export async function datagrams(port, host = '127.0.0.1') {
  const socket = createSocket(host.includes(':') ? 'udp6' : 'udp4');
  const received = [];
  socket.on('message', (message) => received.push(message));
  await once(socket.bind(0, host), 'listening');
  onTestFinished(() => void socket.close());
  const send = (data) => new Promise((resolve) => socket.send(data, port, host, resolve));
  return {
    port: socket.address().port,
    received,
    send,
    async ask(data) {
      const count = received.length;
      await send(data);
      return until(() => received[count]);
    },
  };
}
