// Topics with retained messages, and the sessions that subscribe to them.
import { FieldError } from '../../base/errors.ts';
import { namedValues, payloadOf, recordsIn } from '../data/named-values.ts';
import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind, StoreOptions } from '../store.ts';
import { SLASHED, topicProblem } from './names.ts';
import { Quota } from './quota.ts';
import { Router } from './router.ts';
import { bytesOf, type Delivery, hasExpired, type Interest, type Message, type Qos, Session } from './session.ts';
import { Tree, treeBytes } from './tree.ts';

const SESSION_BYTES = 2048;
/** The longest that a timer can run. A session that asks for longer is kept for good. */
const MAX_TIMER_SECS = 2_147_483;

/** What a session's end, or a time before it, sets off. */
interface Will {
  delaySecs: number;
  bytes: number;
  publish(): void;
}

interface Absence {
  timers: NodeJS.Timeout[];
  will: Will | undefined;
}

const isReady = ({ session }: Interest): boolean => session.isReady;
const sessionBytes = (clientId: string, username = ''): number => SESSION_BYTES + clientId.length + username.length;
const retainedBytes = (message?: Message): number =>
  message?.payload ? bytesOf(message) + treeBytes(message.topic, SLASHED) : 0;

function deliveryOf(message: Message, { qos, keepsRetain, id }: Interest): Delivery {
  const ids = id === undefined ? undefined : [id];
  return { message, qos: Math.min(qos, message.qos) as Qos, retain: keepsRetain && message.retain, ids };
}

export class Broker implements Store {
  readonly quota: Quota;
  #router = new Router<Interest>(SLASHED);
  #retained = new Tree<Message>(SLASHED);
  #sessions = new Map<string, Session>();
  #absences = new Map<Session, Absence>();
  #closed = false;

  constructor(options: StoreOptions) {
    this.quota = new Quota(options);
  }

  async fill(seed: Seed): Promise<void> {
    const messages = recordsIn<Message>(seed);
    this.quota.require(
      messages.reduce((sum, message) => sum + this.#growthBy(message), 0),
      'The data',
    );
    for (const message of messages) this.publish(message);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const { timers } of this.#absences.values()) timers.forEach(clearTimeout);
  }

  sessionOf(clientId: string): Session | undefined {
    return this.#sessions.get(clientId);
  }

  connectedIds(most: number): string[] {
    const ids: string[] = [];
    for (const { clientId, outlet } of this.#sessions.values()) if (outlet && ids.push(clientId) === most) break;
    return ids;
  }

  /** Routes a message. False, having done nothing, when it is to be retained and the store is full. */
  publish(message: Message, from?: Session): boolean {
    if (message.retain && !this.#retain(message)) return false;
    const interests = this.#router.route(message.topic, isReady);
    // A session whose filters overlap gets one copy, on the best of their terms (MQTT 5, 3.3.4).
    const copies = interests.length > 1 ? new Map<Session, Delivery>() : undefined;
    for (const interest of interests) {
      const { session, noLocal, group, id } = interest;
      if (noLocal && session === from) continue;
      const delivery = deliveryOf(message, interest);
      const earlier = copies?.get(session);
      if (!copies || group !== undefined) session.offer(delivery);
      else if (!earlier) copies.set(session, delivery);
      else {
        earlier.qos = Math.max(earlier.qos, delivery.qos) as Qos;
        earlier.retain ||= delivery.retain;
        if (id !== undefined && !earlier.ids?.push(id)) earlier.ids = delivery.ids;
      }
    }
    if (copies) for (const [session, delivery] of copies) session.offer(delivery);
    return true;
  }

  sendRetained(interest: Interest): void {
    for (const message of this.#retained.coveredBy(interest.filter)) {
      if (hasExpired(message)) this.#retain({ ...message, payload: '' });
      else interest.session.offer({ ...deliveryOf(message, interest), retain: true });
    }
  }

  /**
   * Takes a client's session from any connection that has it. Another user never resumes it, since its subscriptions
   * were allowed to the first. Gives undefined when a lasting session does not fit.
   */
  open(
    who: Pick<Session, 'clientId' | 'username' | 'isLasting'>,
    isClean: boolean,
  ): { session: Session; isResumed: boolean } | undefined {
    const old = this.#sessions.get(who.clientId);
    old?.outlet?.evict();
    if (old) old.outlet = undefined;
    if (old?.isLasting && !isClean && old.username === who.username) {
      this.#endAbsence(old);
      return { session: old, isResumed: true };
    }
    if (old) this.#end(old);
    if (who.isLasting && !this.quota.take(sessionBytes(who.clientId, who.username))) return undefined;
    const session = new Session(who, this.#router, this.quota);
    this.#sessions.set(who.clientId, session);
    return { session, isResumed: false };
  }

  /** The session's connection has ended. */
  leave(session: Session, expirySecs: number): void {
    session.outlet = undefined;
    if (this.#closed) return;
    if (expirySecs === 0 || !session.isLasting) {
      this.#end(session);
      return;
    }
    const timers = expirySecs > MAX_TIMER_SECS ? [] : [setTimeout(() => this.#end(session), expirySecs * 1000).unref()];
    this.#absences.set(session, { timers, will: undefined });
  }

  /** A will with a delay waits for that or for the session's end, and is dropped if the client is back first. */
  bequeath(session: Session, will: Will): void {
    const absence = this.#absences.get(session);
    if (this.#closed || (will.delaySecs > 0 && session.outlet)) return;
    if (will.delaySecs === 0 || !absence || absence.will || !this.quota.take(will.bytes)) {
      will.publish();
      return;
    }
    absence.will = will;
    if (will.delaySecs <= MAX_TIMER_SECS)
      absence.timers.push(setTimeout(() => this.#takeWill(absence)?.publish(), will.delaySecs * 1000).unref());
  }

  #takeWill(absence: Absence): Will | undefined {
    const { will } = absence;
    absence.will = undefined;
    this.quota.charge(-(will?.bytes ?? 0));
    return will;
  }

  #endAbsence(session: Session): Will | undefined {
    const absence = this.#absences.get(session);
    this.#absences.delete(session);
    absence?.timers.forEach(clearTimeout);
    return absence && this.#takeWill(absence);
  }

  #end(session: Session): void {
    this.#sessions.delete(session.clientId);
    session.clear();
    if (session.isLasting) this.quota.charge(-sessionBytes(session.clientId, session.username));
    this.#endAbsence(session)?.publish();
  }

  #growthBy(message: Message): number {
    return retainedBytes(message) - retainedBytes(this.#retained.get(message.topic));
  }

  #retain(message: Message): boolean {
    if (!this.quota.take(this.#growthBy(message))) return false;
    if (message.payload === '') this.#retained.delete(message.topic);
    else this.#retained.set(message.topic, message);
    return true;
  }
}

function readRetained(topic: string, value: unknown): Message {
  const problem = topicProblem(topic);
  if (problem) throw new FieldError([], `a topic's name ${problem}`);
  if (value === null) throw new FieldError([], 'needs a message. Empty text removes the retained one');
  return { topic, payload: payloadOf(value), qos: 1, retain: true };
}

export const brokerKind: StoreKind<Broker> = {
  name: 'retained topics',
  holds: namedValues('retained message', readRetained),
  create: (options) => new Broker(options),
};
