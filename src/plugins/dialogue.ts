// Runs a plugin's client on a socket. The deadlines and the end are seen to here, so that its own code need not.
import type { Fields } from '../base/json.ts';
import { Sleepers, unlessAborted } from '../base/maybe-async.ts';
import { asLine } from '../base/text.ts';
import type { Dialogue, Link } from '../kit/client.ts';
import { HungUp } from '../kit/pipelining.ts';
import type { Action } from '../kit/vocabulary.ts';
import { formatAddress } from '../transport/address.ts';
import { Connection } from '../transport/connection.ts';
import { connectTcp } from '../transport/tcp.ts';
import { connectUdp } from '../transport/udp.ts';
import { bufferOf, byteStream } from './byte-stream.ts';
import type { ByteStream, Datagrams } from './define.ts';

const MAX_UNREAD_DATAGRAMS = 256;

interface Carrier {
  wire: ByteStream | Datagrams;
  /** Resolves when the server has no more to say. */
  ended: Promise<unknown>;
  /** Why it broke, if it did. */
  error(): Error | undefined;
  close(): void | Promise<void>;
}

export type Opening = (
  link: object,
  wire: Carrier['wire'],
) => Promise<{ perform?(action: Action): unknown; listen?(): Promise<void> } | undefined>;

export async function overStream(link: Link): Promise<Carrier> {
  const stream = new Connection(await connectTcp(link.target, link.signal));
  return {
    wire: byteStream(stream),
    ended: stream.untilInputEnds(),
    error: () => stream.error,
    close: () => stream.close(),
  };
}

export async function overDatagrams(link: Link): Promise<Carrier> {
  const unread: Buffer[] = [];
  const [readers, ending] = [new Sleepers(), new Sleepers()];
  let isOver = false;
  let failure: Error | undefined;
  const end = (error?: Error): void => {
    isOver = true;
    failure ??= error;
    readers.wake();
    ending.wake();
  };
  const receive = (data: Buffer): void => {
    if (unread.length < MAX_UNREAD_DATAGRAMS) unread.push(data);
    else link.warn(`dropped a datagram: ${MAX_UNREAD_DATAGRAMS} are unread`);
    readers.wake();
  };
  const socket = await connectUdp(link.target, { receive, trouble: end });
  return {
    wire: {
      async read() {
        while (unread.length === 0 && !isOver) await readers.sleep();
        return unread.shift();
      },
      send: (data) => socket.send(bufferOf(data), link.target),
    },
    ended: ending.sleep(),
    error: () => failure,
    close() {
      end();
      return socket.stop();
    },
  };
}

/** Holds work to reply_timeout_secs. Handlers may take longer over a report, and the time then starts again. */
class Patience {
  #link: Link;
  #reports = 0;
  #overdue: NodeJS.Timeout | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  async reporting(report: () => unknown): Promise<void> {
    this.#reports++;
    try {
      await report();
    } finally {
      this.#reports--;
      this.#overdue?.refresh();
      this.#overdue = undefined;
    }
  }

  limit<T>(work: () => T | Promise<T>): Promise<T> {
    const secs = this.#link.params.reply_timeout_secs;
    let timer: NodeJS.Timeout;
    const limited = new Promise<T>((resolve, reject) => {
      timer = setTimeout(() => {
        if (this.#reports > 0) this.#overdue = timer;
        else reject(new Error(`no reply in ${secs} s`));
      }, secs * 1000);
      Promise.resolve(work()).then(resolve, reject);
    });
    return unlessAborted(limited, this.#link.signal).finally(() => clearTimeout(timer));
  }
}

export async function converse(
  link: Link,
  carrier: Carrier,
  { opening, open, fieldsOf }: { opening: string; open: Opening; fieldsOf(event: string, fields: unknown): Fields },
): Promise<Dialogue> {
  const patience = new Patience(link);
  const narrowed = {
    remote: { host: link.target.host, port: link.target.port },
    params: link.params,
    signal: link.signal,
    warn: link.warn,
    report: (event: string, given: unknown, printed?: string) =>
      patience.reporting(() => {
        const fields = fieldsOf(event, given);
        return link.report(event, fields, printed === '' ? '' : asLine(printed ?? JSON.stringify(fields)));
      }),
  };
  // What broke the socket says more than what the plugin made of a read that gave nothing.
  const blame = (error: unknown): never => {
    throw carrier.error() ?? error;
  };
  try {
    void link.report(opening, { remote_addr: formatAddress(link.target) });
    const own = await patience.limit(() => open(narrowed, carrier.wire));
    if (typeof own?.perform !== 'function') throw new Error("the plugin's tcp or udp must return { perform }");
    let step: Promise<unknown> = Promise.resolve();
    let isOver = false;
    const end = async (error: unknown): Promise<void> => {
      isOver = true;
      await step.catch(() => {});
      link.ended(carrier.error() ?? error);
    };
    void (own.listen?.() ?? carrier.ended).then(() => end(undefined), end);
    return {
      async perform(action) {
        if (isOver) blame(new HungUp());
        step = patience.limit(() => own.perform?.(action));
        await step.catch(blame);
      },
      close: carrier.close,
    };
  } catch (error) {
    await carrier.close();
    return blame(error);
  }
}
