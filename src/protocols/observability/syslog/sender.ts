// One way to a collector, for the client and for forwarding.
import { unlessAborted, withTimeout } from '../../../base/maybe-async.ts';
import type { Address } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { connectUdp } from '../../../transport/udp.ts';
import { type Framing, frame } from './framing.ts';

export interface Sender {
  send(message: Buffer): Promise<void>;
  close(): Promise<void>;
}

interface Manner {
  /** Undefined for UDP. */
  framing: Framing | undefined;
  /** How long the collector may take to accept the connection, or a message. */
  waitSecs: number;
  signal: AbortSignal;
  /** The collector hung up, or nothing listens there. */
  ended(error?: Error): void;
}

export async function openSender(target: Address, { framing, waitSecs, signal, ended }: Manner): Promise<Sender> {
  if (!framing) {
    const socket = await connectUdp(target, { receive() {}, trouble: ended });
    return { send: async (message) => socket.send(message, target), close: () => socket.stop() };
  }
  const timed = <T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    withTimeout(waitSecs * 1000, new Error(`it took nothing for ${waitSecs} s`), signal, work);
  const socket = await timed((limit) => connectTcp(target, limit));
  const stream = new Connection(socket);
  socket.on('close', () => ended(stream.error));
  return {
    async send(message) {
      if (stream.closed) throw stream.error ?? new Error('it has hung up');
      stream.write(frame(message, framing));
      if (socket.writableNeedDrain) await timed((limit) => unlessAborted(stream.drained(), limit));
      if (stream.error) throw stream.error;
    },
    close: async () => stream.close(),
  };
}
