import { messageOf } from '../../../base/errors.ts';
import { type ServeStream, serveStream } from '../../../kit/over-tcp.ts';
import { paused } from '../../../kit/pauses.ts';
import type { Listener } from '../../../kit/server.ts';
import type { Events } from '../../../kit/vocabulary.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';

const RETRY_MS = 500;

/** Keeps one connection to `vpcd`, which comes and goes with pcscd. It binds nothing. */
export function dialOut<E extends Events, P>(vpcd: Address, serve: ServeStream<E, P>): Listener {
  return async ({ tap }, host) => {
    const stopping = new AbortController();
    const { signal } = stopping;
    const name = `the vpcd at ${formatAddress(vpcd)}`;
    let isReported = false;
    async function visit(): Promise<void> {
      const socket = await connectTcp({ ...vpcd, tap }, signal);
      const leave = (): void => void socket.destroy();
      isReported = false;
      serveStream(serve, host, socket, vpcd);
      signal.addEventListener('abort', leave);
      if (signal.aborted) leave();
      await new Promise((resolve) => socket.once('close', resolve));
      signal.removeEventListener('abort', leave);
    }
    function report(error: unknown): void {
      if (!isReported && !signal.aborted)
        host.warn(
          `cannot reach ${name} (${messageOf(error)}), and keeps trying. Is pcscd running, with vsmartcard-vpcd?`,
        );
      isReported = true;
    }
    const running = (async () => {
      do await visit().catch(report);
      while (await paused(RETRY_MS, signal));
    })();
    return {
      address: { host: vpcd.host, port: 0, local: name },
      dialsOut: true,
      stop() {
        stopping.abort();
        return running;
      },
    };
  };
}
