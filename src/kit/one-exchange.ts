// For clients that have a connection or a socket for each request, and whose server ends the reply by hanging up.
import { z } from 'zod';
import { unlessAborted, withTimeout } from '../base/maybe-async.ts';
import { type Address, formatAddress } from '../transport/address.ts';
import { Connection } from '../transport/connection.ts';
import { connectTcp } from '../transport/tcp.ts';
import { connectUdp } from '../transport/udp.ts';
import { OverLimit } from '../wire/fault.ts';
import type { Dialogue, Link } from './client.ts';
import { Expected, listenerFor } from './packet-client.ts';
import type { Events } from './vocabulary.ts';

const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const RESEND_MS = 2000;

type Caller = Pick<Link<Events, unknown>, 'target' | 'params' | 'signal' | 'warn' | 'ended'>;

/** A request that is one line, which a line break would make two. */
export const requestLine = z
  .string()
  .max(1000)
  .regex(/^\P{Cc}*$/u, 'must be one line, with no control characters');

function lateReply({ params }: Caller): Error {
  return new Error(`no whole reply in ${params.reply_timeout_secs} s, which is reply_timeout_secs`);
}

/** Gives all that the server says before it hangs up. `progress` is told how much has come, starting with 0. */
export function askOverTcp(
  link: Caller,
  request: Buffer | string,
  progress?: (bytes: number, finishSending: () => void) => void,
): Promise<Buffer> {
  return withTimeout(link.params.reply_timeout_secs * 1000, lateReply(link), link.signal, async (signal) => {
    const socket = await connectTcp(link.target, signal);
    const stream = new Connection(socket);
    const finishSending = (): void => void (socket.writable && socket.end());
    const parts: Buffer[] = [];
    try {
      socket.write(request);
      for (let bytes = 0; ; ) {
        progress?.(bytes, finishSending);
        const chunk = await unlessAborted(stream.read(), signal);
        if (!chunk) break;
        bytes += chunk.length;
        if (bytes > MAX_REPLY_BYTES) throw new OverLimit(`the reply is over ${MAX_REPLY_BYTES} bytes`);
        if (parts.push(chunk) === 4096) parts.push(Buffer.concat(parts.splice(0)));
      }
      if (stream.error) throw stream.error;
      return Buffer.concat(parts);
    } finally {
      stream.destroy();
    }
  });
}

/** Sends `request()` every 2 s, and gives the first datagram that `fits`. One for which that throws a PeerFault is dropped. */
export async function askOverUdp(
  link: Caller,
  request: () => Buffer,
  fits: (reply: Buffer) => boolean = () => true,
): Promise<Buffer> {
  const failure = new AbortController();
  const owner = {
    ...link,
    signal: AbortSignal.any([link.signal, failure.signal]),
    ended: (error: unknown) => failure.abort(error),
  };
  const expected = new Expected<Buffer>(owner);
  const socket = await connectUdp(
    link.target,
    listenerFor<Buffer, unknown>(owner, (reply) => expected.offer(reply)),
  );
  try {
    const send = (): void => socket.send(request(), link.target);
    const reply = await expected.next(fits, { ms: link.params.reply_timeout_secs * 1000, send, resendMs: RESEND_MS });
    owner.signal.throwIfAborted();
    if (!reply) throw lateReply(link);
    return reply;
  } finally {
    await socket.stop();
  }
}

/** The dialogue of a client that has nothing to open or to close. */
export async function eachAlone<A>(
  link: { target: Address; report(event: never, fields: never): unknown },
  opening: string,
  perform: (action: A) => Promise<void>,
): Promise<Dialogue<A>> {
  void link.report(opening as never, { remote_addr: formatAddress(link.target) } as never);
  return { perform, close() {} };
}
