// Asks a link, or one responder by unicast, until the cache has what a step wants.
import { randomInt } from 'node:crypto';
import type { Link } from '../../../kit/client.ts';
import { Expected, listenerFor } from '../../../kit/packet-client.ts';
import type { Address } from '../../../transport/address.ts';
import { bindUdp, connectUdp, type DatagramSocket } from '../../../transport/udp.ts';
import { Cache } from './cache.ts';
import {
  fitting,
  GROUP,
  isSound,
  MEMBERSHIP,
  type Message,
  PACKET_BYTES,
  type Question,
  type Rr,
  readMessage,
  writeMessage,
} from './messages.ts';

/** A responder repeats a record once a second at most, and each wait is twice the last (RFC 6762, 5.2). */
const FIRST_WAIT_MS = 1100;
const TICK_MS = 100;
const MAX_QUESTIONS = 1024;
/** It tells one responder how large its reply may be. */
const EDNS = { name: '.', type: 'OPT', udpPayloadSize: PACKET_BYTES, options: [] } as unknown as Rr;

type Owner = Pick<Link, 'target' | 'signal' | 'warn' | 'ended'>;

export class Querier {
  readonly cache = new Cache();
  readonly isOnLink: boolean;
  #owner: Owner;
  #expected: Expected<Message>;
  #socket: DatagramSocket | undefined;
  /** Those of the plain queries of this step, of which a reply must have one. */
  #ids = new Set<number>();

  private constructor(owner: Owner) {
    this.#owner = owner;
    this.#expected = new Expected(owner);
    this.isOnLink = Boolean(owner.target.interface);
  }

  /** `heard` is told of each response, once it is in the cache. */
  static async open(owner: Owner, heard: (records: readonly Rr[]) => void): Promise<Querier> {
    const querier = new Querier(owner);
    const { target } = owner;
    if (!querier.isOnLink && target.host === GROUP.host)
      throw new Error('a multicast needs an interface. Name one, such as eth0');
    const listener = listenerFor(owner, (data: Buffer, from: Address) => {
      const message = readMessage(data);
      const isMeant = querier.isOnLink
        ? from.port === target.port && (target.local !== undefined || [GROUP.host, from.host].includes(target.host))
        : querier.#ids.has(message?.id ?? 0);
      if (!message?.isResponse || !isMeant) return;
      const records = [...message.answers, ...message.additionals];
      querier.cache.take(records);
      querier.#expected.offer(message);
      heard(records);
    });
    querier.#socket = await (querier.isOnLink ? bindUdp(target, listener, MEMBERSHIP) : connectUdp(target, listener));
    return querier;
  }

  /** Calls `lacking` after each response, and asks what it gives, until that is nothing or the time is up. */
  async pursue(ms: number, lacking: () => Question[]): Promise<void> {
    this.#ids.clear();
    const end = performance.now() + ms;
    const schedule = new Map<string, { at: number; waitMs: number }>();
    for (let questions = lacking(); questions.length > 0; questions = lacking()) {
      const now = performance.now();
      if (now >= end || this.#owner.signal.aborted) return;
      for (const question of questions.filter(({ name }) => isSound(name))) {
        const key = `${question.type} ${question.name}`;
        const due = schedule.get(key);
        if (due ? due.at > now : schedule.size >= MAX_QUESTIONS) continue;
        const waitMs = due ? due.waitMs * 2 : FIRST_WAIT_MS;
        schedule.set(key, { at: now + waitMs, waitMs });
        this.#ask(question);
      }
      await this.#expected.next(() => true, { ms: Math.min(TICK_MS, end - now) });
    }
  }

  async close(): Promise<void> {
    await this.#socket?.stop();
  }

  #ask(question: Question): void {
    const questions = [question];
    const known =
      question.type === 'PTR' ? this.cache.get(question.name, 'PTR').filter(({ data }) => isSound(String(data))) : [];
    const answers = fitting(known, PACKET_BYTES - writeMessage({ questions }).length);
    const id = randomInt(1, 65_536);
    this.#ids.add(id);
    const query = this.isOnLink ? { questions, answers } : { id, questions, additionals: [EDNS] };
    this.#socket?.send(writeMessage(query), { ...GROUP, port: this.#owner.target.port });
  }
}
