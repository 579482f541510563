import type { Socket } from 'node:net';
import type { DecodedPacket } from 'dns-packet';
import { unlessAborted } from '../../base/maybe-async.ts';
import type { Address } from '../../transport/address.ts';
import { Connection } from '../../transport/connection.ts';
import { connectTcp } from '../../transport/tcp.ts';
import { connectUdp } from '../../transport/udp.ts';
import { frame, TCP_FRAME } from './messages.ts';

const RESEND_MS = 2000;

/** Sends a query, and gives the first message that `accept` takes for its response. */
export type Exchange = (
  server: Address,
  query: Buffer,
  accept: (message: Buffer) => DecodedPacket | undefined,
  signal: AbortSignal,
) => Promise<DecodedPacket>;

export const overDatagrams: Exchange = async (server, query, accept, signal) => {
  let settle = { resolve: (_response: DecodedPacket): void => {}, reject: (_error: Error): void => {} };
  const response = new Promise<DecodedPacket>((resolve, reject) => {
    settle = { resolve, reject };
  });
  const socket = await connectUdp(server, {
    trouble: settle.reject,
    receive(message) {
      const decoded = accept(message);
      if (decoded) settle.resolve(decoded);
    },
  });
  socket.send(query, server);
  const resend = setInterval(() => socket.send(query, server), RESEND_MS);
  try {
    return await unlessAborted(response, signal);
  } finally {
    clearInterval(resend);
    await socket.stop();
  }
};

/** Each query has a connection of its own, which `dial` makes. */
export function overDialled(dial: (server: Address, signal: AbortSignal) => Promise<Socket>): Exchange {
  return async (server, query, accept, signal) => {
    const stream = new Connection(await dial(server, signal));
    try {
      stream.write(frame(query));
      const message = await unlessAborted(stream.readFrame(TCP_FRAME), signal);
      const response = message && accept(message);
      if (!response) throw new Error('the server sent no response to the query');
      return response;
    } finally {
      stream.destroy();
    }
  };
}

export const overStream: Exchange = overDialled(connectTcp);
