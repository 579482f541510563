// Our side of the tunnel to one peer: its sessions and its timers (the WireGuard paper, section 6).
import { randomInt } from 'node:crypto';
import { seal, unseal } from '../../../kit/tunnel/aead.ts';
import { ReplayWindow } from '../../../kit/tunnel/replay-window.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { NO_MACS, Stamper } from './cookies.ts';
import { type Begun, begin, type Knock, type SessionKeys } from './handshake.ts';
import { type Data, message, type Response } from './packets.ts';
import { chacha, EMPTY, type KeyPair } from './primitives.ts';

const [REKEY_TIMEOUT_MS, KEEPALIVE_MS, REKEY_ATTEMPT_MS, REJECT_AFTER_MS] = [5000, 10_000, 90_000, 180_000];
const MAX_JITTER_MS = 334;
const MAX_QUEUED = 16;
const PADDING = 16;
const NEVER = Number.POSITIVE_INFINITY;

export type Transmit = (packet: Buffer) => void;

/** What the tunnels of one key share. */
export interface Home {
  keys: KeyPair;
  rekeyMs: number;
  /** Whose each of our indexes is. */
  indexes: Map<number, Tunnel>;
}

interface Session extends SessionKeys {
  ours: number;
  theirs: number;
  isInitiator: boolean;
  since: number;
  /** It cannot come near the paper's limit of 2^60 within a session's three minutes. */
  sent: bigint;
  window: ReplayWindow;
}

export class Tunnel {
  readonly publicKey: Buffer;
  readonly stamper: Stamper;
  presharedKey: Buffer | undefined;
  /** The way to where the last authentic packet came from. */
  transmit: Transmit = () => {};
  /** Sends a keep-alive after this long with nothing sent. */
  persistentMs = NEVER;
  #home: Home;
  /** `next` is one that we answered, which must not be used before its initiator has. */
  #sessions: { previous?: Session; current?: Session; next?: Session } = {};
  #begun: (Begun & { ours: number }) | undefined;
  #queued: Buffer[] = [];
  #due = { retry: NEVER, giveUp: NEVER, keepalive: NEVER, handshake: NEVER };
  #last = { sent: performance.now(), handshake: -NEVER, keys: performance.now() };

  constructor(home: Home, publicKey: Buffer) {
    this.#home = home;
    this.publicKey = publicKey;
    this.stamper = new Stamper(publicKey);
  }

  /** Its keys are long expired, and no new ones are on their way. */
  get isSpent(): boolean {
    return !this.#begun && performance.now() - this.#last.keys > 3 * REJECT_AFTER_MS;
  }

  /** Starts a handshake, unless one is under way or has just been. */
  initiate(): void {
    const now = performance.now();
    if (this.#begun || now - this.#last.handshake < Math.min(REKEY_TIMEOUT_MS, this.#home.rekeyMs)) return;
    this.#due.giveUp = now + REKEY_ATTEMPT_MS;
    this.#sendInitiation();
  }

  respond(knock: Knock): void {
    const { fields, keys } = knock.answer(this.presharedKey);
    const next = this.#session(keys, this.#newIndex(), knock.sender, false);
    this.#keep({ ...this.#sessions, next });
    this.#last.handshake = next.since;
    const value = { ...fields, ...NO_MACS, sender: next.ours, receiver: next.theirs };
    this.#emit(this.stamper.stamp(message.build({ type: 'response', value })));
  }

  hearResponse(response: Response, from: Transmit): void {
    const begun = this.#begun;
    if (begun?.ours !== response.receiver) throw new PeerFault('a response answers no handshake');
    const current = this.#session(begun.finish(response, this.presharedKey), begun.ours, response.sender, true);
    this.#begun = undefined;
    this.#keep({ previous: this.#sessions.next ?? this.#sessions.current, current });
    this.#heard(from);
    // The responder waits for a first packet.
    if (this.#queued.length === 0) this.send(EMPTY);
    this.#flush();
  }

  /** Gives the inner packet, which is empty for a keep-alive. */
  hearData({ receiver, counter, sealed }: Data, from: Transmit): Buffer {
    const now = performance.now();
    const session = Object.values(this.#sessions).find((one) => one?.ours === receiver);
    if (!session || now - session.since >= REJECT_AFTER_MS) throw new PeerFault('a packet is for an expired session');
    const plain = unseal(chacha(session.receiving, counter), sealed);
    session.window.take(Number(counter.readBigUInt64LE()));
    this.#heard(from);
    if (session === this.#sessions.next) {
      this.#endAttempt();
      this.#keep({ previous: this.#sessions.current, current: session });
      this.#flush();
    }
    if (plain.length > 0) this.#due.keepalive = Math.min(this.#due.keepalive, now + KEEPALIVE_MS);
    this.#rekeyAfter(REJECT_AFTER_MS - KEEPALIVE_MS - REKEY_TIMEOUT_MS);
    return plain;
  }

  /** With no session, the last 16 packets wait for one. */
  send(packet: Buffer): void {
    const [{ current }, now] = [this.#sessions, performance.now()];
    if (!current || now - current.since >= REJECT_AFTER_MS) {
      if (packet.length > 0) this.#queued = [...this.#queued, packet].slice(-MAX_QUEUED);
      this.initiate();
      return;
    }
    const counter = Buffer.alloc(8);
    counter.writeBigUInt64LE(current.sent++);
    const padded = Buffer.concat([packet], Math.ceil(packet.length / PADDING) * PADDING);
    const sealed = seal(chacha(current.sending, counter), padded);
    this.#emit(message.build({ type: 'data', value: { receiver: current.theirs, counter, sealed } }));
    if (packet.length > 0) this.#due.handshake = Math.min(this.#due.handshake, now + KEEPALIVE_MS + REKEY_TIMEOUT_MS);
    this.#rekeyAfter(this.#home.rekeyMs);
  }

  tick(): void {
    const [due, now] = [this.#due, performance.now()];
    if (this.#begun && now >= due.giveUp) {
      this.#endAttempt();
      this.#queued = [];
    }
    if (this.#begun && now >= due.retry) this.#sendInitiation();
    if (now >= due.keepalive || now - this.#last.sent >= this.persistentMs) {
      due.keepalive = NEVER;
      this.send(EMPTY);
    }
    if (now >= due.handshake) {
      due.handshake = NEVER;
      this.initiate();
    }
    if (this.isSpent) this.close();
  }

  /** Forgets its keys. */
  close(): void {
    this.#endAttempt();
    this.#keep({});
  }

  #sendInitiation(): void {
    this.#endAttempt();
    this.#begun = { ...begin(this.#home.keys, this.publicKey), ours: this.#newIndex() };
    this.#last.handshake = performance.now();
    this.#due.retry = this.#last.handshake + REKEY_TIMEOUT_MS + randomInt(MAX_JITTER_MS);
    const value = { ...this.#begun.fields, ...NO_MACS, sender: this.#begun.ours };
    this.#emit(this.stamper.stamp(message.build({ type: 'initiation', value })));
  }

  #endAttempt(): void {
    if (this.#begun) this.#home.indexes.delete(this.#begun.ours);
    this.#begun = undefined;
  }

  /** Only a session's initiator renews it for its age, so that both sides do not at once. */
  #rekeyAfter(ms: number): void {
    const { current } = this.#sessions;
    if (current?.isInitiator && performance.now() - current.since >= ms) this.initiate();
  }

  #session(keys: SessionKeys, ours: number, theirs: number, isInitiator: boolean): Session {
    this.#last.keys = performance.now();
    return { ...keys, ours, theirs, isInitiator, since: this.#last.keys, sent: 0n, window: new ReplayWindow() };
  }

  #keep(sessions: { previous?: Session; current?: Session; next?: Session }): void {
    for (const old of Object.values(this.#sessions))
      if (old && !Object.values(sessions).includes(old)) this.#home.indexes.delete(old.ours);
    this.#sessions = sessions;
  }

  #newIndex(): number {
    const index = randomInt(2 ** 32);
    if (this.#home.indexes.has(index)) return this.#newIndex();
    this.#home.indexes.set(index, this);
    return index;
  }

  #heard(from: Transmit): void {
    this.transmit = from;
    this.#due.handshake = NEVER;
  }

  #emit(packet: Buffer): void {
    this.#last.sent = performance.now();
    this.#due.keepalive = NEVER;
    this.transmit(packet);
  }

  #flush(): void {
    for (const packet of this.#queued.splice(0)) this.send(packet);
  }
}
