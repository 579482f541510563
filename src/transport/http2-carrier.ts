import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { closeGently } from './connection.ts';

const FRAME_HEAD_BYTES = 9;
const GOAWAY = 7;

/** Follows a server's output from frame to frame, and says when it has held a GOAWAY. */
function goawayWatch(): (data: Buffer) => boolean {
  let head = Buffer.alloc(0);
  let skip = 0;
  return (data) => {
    const bytes = head.length > 0 ? Buffer.concat([head, data]) : data;
    let [at, found] = [skip, false];
    for (; at + FRAME_HEAD_BYTES <= bytes.length; at += FRAME_HEAD_BYTES + bytes.readUIntBE(at, 3))
      found ||= bytes[at + 3] === GOAWAY;
    head = Buffer.from(bytes.subarray(at));
    skip = Math.max(0, at - bytes.length);
    return found;
  };
}

/**
 * What node:http2 is given in place of a socket, whose handle it would read and write past captures and faults.
 * The end of input is not passed on, since it would drop the requests that are still being answered.
 * A server gives the `first` bytes, which it has read.
 */
export function carrierFor(socket: Socket, first?: Buffer): Duplex {
  const hasSaidGoaway = first && goawayWatch();
  const write = (data: Buffer, done: () => void): void => {
    const isLast = hasSaidGoaway?.(data);
    socket.write(data, () => {
      done();
      // After some of a peer's faults, node:http2 says GOAWAY and then waits for ever.
      if (isLast) carrier.destroy();
    });
  };
  const carrier: Duplex = new Duplex({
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
