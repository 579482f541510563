import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { closeGently } from './connection.ts';

/**
 * What node:http2 is given in place of a socket, whose handle it would read and write past captures and faults.
 * The end of input is not passed on, since it would drop the requests that are still being answered.
 */
export function carrierFor(socket: Socket, first?: Buffer): Duplex {
  const write = (data: Buffer, done: () => void): void => void socket.write(data, () => done());
  const carrier = new Duplex({
    read: () => void socket.resume(),
    write: (chunk: Buffer, _encoding, done) => write(chunk, done),
    writev: (chunks, done) => write(Buffer.concat(chunks.map(({ chunk }) => chunk)), done),
    destroy(error, done) {
      socket.off('data', receive);
      if (!socket.writableEnded) closeGently(socket);
      done(error);
    },
  });
  const receive = (chunk: Buffer): void => void (carrier.push(chunk) || socket.pause());
  if (first) carrier.push(first);
  socket.on('data', receive).on('close', () => carrier.destroy());
  return carrier.on('finish', () => carrier.destroy()).on('error', () => {});
}
