import { codeOf, RunError } from '../base/errors.ts';
import { localAddress } from '../transport/address.ts';
import type { LocalStream } from '../transport/joined-stream.ts';
import { type ServeStream, serveStream } from './over-tcp.ts';
import type { Listener } from './server.ts';
import type { Events } from './vocabulary.ts';

/** Silence costs nothing where there is one peer, so it may take as long as it likes. */
const NO_DEADLINES = { maxConnections: 1, firstByteMs: Infinity, idleMs: Infinity };

/** Serves the one stream that `open` gives, such as a pipe. The server ends with it. */
export function overLocal<E extends Events, P, L extends LocalStream>(
  open: (params: P) => L | Promise<L>,
  serve: (...args: [...Parameters<ServeStream<E, P>>, local: L]) => Promise<void>,
): Listener {
  return async (_address, host) => {
    const local = await open(host.params as P);
    const { name, stream } = local;
    const address = localAddress(name);
    const closed = new Promise((resolve) => stream.once('close', resolve));
    let failure: Error | undefined;
    const finish = (): void => host.finish(failure);
    stream.once('close', finish).on('error', (error) => {
      // A reader that has had enough, such as head, is an ordinary end.
      if (codeOf(error) === 'EPIPE') return;
      failure = new RunError(`${name} broke: ${error.message}`);
      host.warn(failure.message);
    });
    serveStream<E, P, unknown>(
      (peer, wire) => serve(peer, wire, local),
      { ...host, limits: NO_DEADLINES },
      stream,
      address,
    );
    return {
      address,
      async stop() {
        stream.off('close', finish).destroy();
        await closed;
      },
    };
  };
}
