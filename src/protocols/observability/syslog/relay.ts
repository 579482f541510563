import { messageOf } from '../../../base/errors.ts';
import type { Listener } from '../../../kit/server.ts';
import { formatAddress, parseTarget, type Target } from '../../../transport/address.ts';
import { openSender, type Sender } from './sender.ts';

const MAX_COLLECTORS = 16;
const WAIT_SECS = 5;

export function collectorAt(text: string): Target | undefined {
  const target = parseTarget(text, 514);
  return target && ['', 'udp', 'tcp'].includes(target.scheme) && !target.path ? target : undefined;
}

/** The ways to other collectors that one listener keeps open. */
export class Relay {
  #senders = new Map<string, Promise<Sender>>();
  #stopped = new AbortController();
  #warn: (message: string) => void;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  /** A failure is a warning, and the next message connects anew. */
  async forward(target: Target, message: Buffer): Promise<void> {
    const { signal } = this.#stopped;
    if (signal.aborted) return;
    const name = `${target.scheme || 'udp'}://${formatAddress(target)}`;
    const ended = (error?: unknown): void => {
      if (this.#senders.get(name) === sender) void this.#drop(name);
      if (error && !signal.aborted) this.#warn(`could not forward to ${name}: ${messageOf(error)}`);
    };
    const framing = target.scheme === 'tcp' ? 'octet_counting' : undefined;
    const sender: Promise<Sender> =
      this.#senders.get(name) ?? openSender(target, { framing, waitSecs: WAIT_SECS, signal, ended });
    this.#senders.set(name, sender);
    const [oldest = name] = this.#senders.keys();
    if (this.#senders.size > MAX_COLLECTORS) void this.#drop(oldest);
    await sender.then((open) => open.send(message)).catch(ended);
  }

  async close(): Promise<void> {
    this.#stopped.abort();
    await Promise.all([...this.#senders.keys()].map((name) => this.#drop(name)));
  }

  async #drop(name: string): Promise<void> {
    const sender = this.#senders.get(name);
    this.#senders.delete(name);
    await sender?.then((open) => open.close()).catch(() => {});
  }
}

/** A listener with a relay that lasts as long as it does. */
export function withRelay(listenerWith: (relay: Relay) => Listener, isDatagram = false): Listener {
  const listen: Listener = async (address, host) => {
    const relay = new Relay(host.warn);
    const listening = await listenerWith(relay)(address, host);
    return { ...listening, stop: () => listening.stop().finally(() => relay.close()) };
  };
  return Object.assign(listen, { isDatagram });
}
