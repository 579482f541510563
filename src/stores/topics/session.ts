// One client's state at a broker, which may outlive its connection (MQTT 5, 4.1 and 4.3).
import { clip } from '../../base/text.ts';
import type { Bytes } from '../keys/reply.ts';
import { readFilter, SLASHED } from './names.ts';
import { MESSAGE_BYTES, type Quota } from './quota.ts';
import { MAX_SUBSCRIPTION_BYTES, type Router, type Subscription } from './router.ts';
import { treeBytes } from './tree.ts';

const MAX_PACKET_ID = 65_535;

export type Qos = 0 | 1 | 2;

export interface Message {
  topic: string;
  payload: Bytes;
  qos: Qos;
  retain: boolean;
  /** In milliseconds since 1970. */
  expiresAt?: number;
  /** What travels with it, which the store does not read, and what that is charged. */
  properties?: object;
  propertyBytes?: number;
}

interface Terms {
  qos: Qos;
  /** It does not get its own session's messages. */
  noLocal: boolean;
  keepsRetain: boolean;
  /** Goes with each message that it matches. */
  id: number | undefined;
}

export interface Interest extends Subscription, Terms {
  readonly session: Session;
}

export interface Delivery {
  message: Message;
  qos: Qos;
  retain: boolean;
  ids: number[] | undefined;
  /** The client has a QoS 2 message, and has yet to confirm its release. */
  isReleased?: boolean;
}

/** A session's connection. */
export interface Outlet {
  /** How many messages may be unacknowledged at once. */
  readonly window: number;
  /** The bytes that the client has not read. */
  readonly backlog: number;
  /** False when the message is too large for the client. */
  send(delivery: Delivery, packetId: number, isRepeat: boolean): boolean;
  release(packetId: number): void;
  /** Another connection takes the session. */
  evict(): void;
}

export function bytesOf({ topic, payload, propertyBytes = 0 }: Message): number {
  return MESSAGE_BYTES + topic.length + payload.length + propertyBytes;
}

export function hasExpired({ expiresAt }: Message): boolean {
  return expiresAt !== undefined && expiresAt <= Date.now();
}

export class Session {
  readonly clientId: string;
  readonly username: string | undefined;
  /** It may outlive its connection, so the store is charged for what it holds. */
  readonly isLasting: boolean;
  /** The ids of the QoS 2 messages that the client has sent and not yet released. */
  readonly received = new Set<number>();
  outlet: Outlet | undefined;
  maxBacklog = 0;
  #router: Router<Interest>;
  #quota: Quota;
  #interests = new Map<string, Interest>();
  #interestBytes = 0;
  /** A queue in two parts: `#next` is in reverse, and is refilled from `#later`. */
  #next: Delivery[] = [];
  #later: Delivery[] = [];
  #heldBytes = 0;
  #unacknowledged = new Map<number, Delivery>();
  /** Those of them that this connection has not been sent yet. */
  #toRepeat = new Set<number>();
  #lastId = 0;

  constructor(who: Pick<Session, 'clientId' | 'username' | 'isLasting'>, router: Router<Interest>, quota: Quota) {
    this.clientId = who.clientId;
    this.username = who.username;
    this.isLasting = who.isLasting;
    this.#router = router;
    this.#quota = quota;
  }

  /** Connected, and keeping up. */
  get isReady(): boolean {
    return this.outlet !== undefined && Math.max(this.#heldBytes, this.outlet.backlog) < this.maxBacklog;
  }

  has(text: string): boolean {
    return this.#interests.has(text);
  }

  /** Gives undefined when there is no room for it. */
  subscribe(text: string, terms: Terms): Interest | undefined {
    const bytes = this.has(text) ? 0 : treeBytes(text, SLASHED);
    if (this.#interestBytes + bytes > MAX_SUBSCRIPTION_BYTES || (this.isLasting && !this.#quota.allows(bytes)))
      return undefined;
    this.unsubscribe(text);
    const interest = { ...readFilter(text), ...terms, session: this, turn: 0 };
    this.#interests.set(text, interest);
    this.#router.add(interest);
    this.#interestBytes += this.#charge(treeBytes(text, SLASHED));
    return interest;
  }

  unsubscribe(text: string): boolean {
    const interest = this.#interests.get(text);
    if (!interest) return false;
    this.#interests.delete(text);
    this.#router.remove(interest);
    this.#interestBytes += this.#charge(-treeBytes(text, SLASHED));
    return true;
  }

  /** A message for which there is no room is dropped, and the operator is told. */
  offer(delivery: Delivery): void {
    const { outlet } = this;
    if (delivery.qos === 0 && !outlet) return;
    if ((delivery.qos === 0 ? Number(outlet?.backlog) : this.#heldBytes) >= this.maxBacklog) {
      this.#quota.warn(`dropped a message for "${clip(this.clientId, 64)}", whose backlog is at max_backlog_bytes`);
    } else if (delivery.qos === 0) {
      outlet?.send(delivery, 0, false);
    } else if (outlet || this.#quota.allows(bytesOf(delivery.message))) {
      this.#heldBytes += this.#charge(bytesOf(delivery.message));
      this.#later.push(delivery);
      this.#pump();
    }
  }

  /** Sends again what the last connection left unacknowledged, and then what came meanwhile. */
  resume(): void {
    this.#toRepeat = new Set(this.#unacknowledged.keys());
    this.#pump();
  }

  /** The client has received a QoS 2 message. False when there is none with this id. */
  release(packetId: number): boolean {
    const delivery = this.#unacknowledged.get(packetId);
    if (delivery?.qos === 2) delivery.isReleased = true;
    return delivery?.qos === 2;
  }

  acknowledge(packetId: number): void {
    this.#forget(packetId);
    this.#pump();
  }

  /** Gives up all that it holds. */
  clear(): void {
    for (const text of [...this.#interests.keys()]) this.unsubscribe(text);
    this.#heldBytes += this.#charge(-this.#heldBytes);
    this.#next = [];
    this.#later = [];
    this.#unacknowledged.clear();
    this.#toRepeat.clear();
  }

  #charge(bytes: number): number {
    if (this.isLasting) this.#quota.charge(bytes);
    return bytes;
  }

  #forget(packetId: number): void {
    const delivery = this.#unacknowledged.get(packetId);
    if (!delivery) return;
    this.#unacknowledged.delete(packetId);
    this.#toRepeat.delete(packetId);
    this.#heldBytes += this.#charge(-bytesOf(delivery.message));
  }

  #pump(): void {
    const { outlet } = this;
    while (outlet && this.#unacknowledged.size - this.#toRepeat.size < outlet.window) {
      const isRepeat = this.#toRepeat.size > 0;
      const packetId = isRepeat ? this.#toRepeat.values().next().value : this.#dequeue();
      if (packetId === undefined) return;
      this.#toRepeat.delete(packetId);
      const delivery = this.#unacknowledged.get(packetId) as Delivery;
      if (delivery.isReleased) outlet.release(packetId);
      else if ((!isRepeat && hasExpired(delivery.message)) || !outlet.send(delivery, packetId, isRepeat))
        this.#forget(packetId);
    }
  }

  /** Gives the next waiting message a packet id. */
  #dequeue(): number | undefined {
    if (this.#next.length === 0) [this.#next, this.#later] = [this.#later.reverse(), this.#next];
    const delivery = this.#next.pop();
    if (!delivery) return undefined;
    do this.#lastId = (this.#lastId % MAX_PACKET_ID) + 1;
    while (this.#unacknowledged.has(this.#lastId));
    this.#unacknowledged.set(this.#lastId, delivery);
    return this.#lastId;
  }
}
