// One OpenVPN session in either role: its keys, which renegotiation replaces, and its timers.
import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { codeOf } from '../../../base/errors.ts';
import type { MaybeAsync } from '../../../base/maybe-async.ts';
import type { Peer } from '../../../kit/peer.ts';
import { every, type Timer } from '../../../kit/station.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { type Agreed, DataChannel } from './data-channel.ts';
import { type Control, control, head, OPCODES } from './packets.ts';
import { Reliable } from './reliable.ts';
import { Talk } from './talk.ts';

const TICK_MS = 250;
/** OpenVPN's hand-window. */
const NEGOTIATION_MS = 60_000;
const FAREWELL_MS = 5000;
const KEEPALIVE = Buffer.from('2a187bf3641eb4cb07ed2d0a981fc748', 'hex');
const OCC = Buffer.from('287f346bd4ef7a812d56b8d3afc5459c', 'hex');
const EXIT = Buffer.concat([OCC, Buffer.of(6)]);
const NEVER = Number.POSITIVE_INFINITY;

export interface Side {
  isServer: boolean;
  owner: Pick<Peer, 'signal' | 'warn'>;
  renegotiateSecs: number;
  transmit(packet: Buffer): void;
  secure(plain: Duplex): TLSSocket;
  /** Runs for each key, and calls `install` once that is agreed. If it throws, the session ends. */
  negotiate(talk: Talk, install: (agreed: Agreed) => void): Promise<void>;
  receive(packet: Buffer): MaybeAsync<void>;
  /** It is called once, for a session that has started. */
  ended(error?: unknown): void;
}

interface Key {
  id: number;
  since: number;
  reliable: Reliable;
  talk?: Talk;
  data?: DataChannel;
  /** The peer has had time to install it. */
  usableAt: number;
}

export class Session {
  readonly ours = randomBytes(8);
  theirs: Buffer | undefined;
  keepalive = { everyMs: NEVER, silenceMs: NEVER };
  #side: Side;
  #key: Key;
  /** The key before, which carries data while the next is negotiated. */
  #old: Key | undefined;
  #ticks: Timer | undefined;
  #last = { sent: performance.now(), heard: performance.now() };
  #leavesAt = NEVER;
  #isClosed = false;
  #abort = (): void => this.exit();

  constructor(side: Side) {
    this.#side = side;
    this.#key = this.#newKey(0);
  }

  /** On a server: the client has repeated our session id, so its address is its own. Until then there is no TLS or timer. */
  get hasStarted(): boolean {
    return this.#ticks !== undefined;
  }

  /** For a client. */
  open(): void {
    this.#start();
    this.#key.reliable.send(OPCODES.clientReset);
  }

  hear(packet: Buffer): MaybeAsync<void> {
    if (this.#isClosed) return;
    const { opcode, keyId } = decode(head, packet);
    if (opcode !== OPCODES.data && opcode !== OPCODES.dataWithId) return this.#hearControl(decode(control, packet));
    const key = [this.#key, this.#old].find((one) => one?.id === keyId);
    if (!key?.data) throw new PeerFault('a data packet has no key');
    const plain = key.data.unseal(packet, opcode);
    [key.usableAt, this.#last.heard] = [0, performance.now()];
    if (plain.subarray(0, EXIT.length).equals(EXIT)) return this.close();
    if (plain.equals(KEEPALIVE) || plain.subarray(0, OCC.length).equals(OCC) || this.#leavesAt !== NEVER) return;
    return this.#side.receive(plain);
  }

  send(packet: Buffer): void {
    const now = performance.now();
    const { data } = this.#old && !(now >= this.#key.usableAt) ? this.#old : this.#key;
    if (!data || this.#isClosed) return;
    this.#last.sent = now;
    this.#side.transmit(data.seal(packet));
  }

  /** Takes no more data, and closes once the peer has what was said. */
  leave(): void {
    this.#leavesAt = performance.now() + FAREWELL_MS;
  }

  /** Tells the peer, and closes. */
  exit(): void {
    this.send(EXIT);
    this.close();
  }

  close(error?: unknown): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#ticks?.stop();
    this.#side.owner.signal.removeEventListener('abort', this.#abort);
    for (const key of [this.#key, this.#old]) key?.talk?.tls.destroy();
    if (this.hasStarted) this.#side.ended(error);
  }

  #hearControl(packet: Control): void {
    const {
      head: { opcode, keyId },
      session,
      acks,
      body,
    } = packet;
    const { isServer } = this.#side;
    const isReset = opcode === (isServer ? OPCODES.clientReset : OPCODES.serverReset);
    if (!isReset && opcode !== OPCODES.softReset && opcode !== OPCODES.control && opcode !== OPCODES.ack)
      throw new PeerFault(`a packet has the opcode ${opcode}`);
    if (isReset && (keyId !== 0 || body?.id !== 0 || (isServer && acks)))
      throw new PeerFault('a reset is malformed, or uses tls-auth or tls-crypt');
    const needsProof = isServer ? !isReset && !this.hasStarted : !this.theirs;
    if (acks ? !acks.session.equals(this.ours) : needsProof) throw new PeerFault('a packet is for another session');
    if (isReset) this.theirs ??= Buffer.from(session);
    if (!this.theirs?.equals(session)) throw new PeerFault('a packet is from another session');
    if (isServer && isReset) return void (this.hasStarted || this.#key.reliable.answerReset(OPCODES.serverReset));
    if (!this.hasStarted) this.#start();
    if (opcode === OPCODES.softReset && keyId === this.#nextKeyId && this.#key.data) this.#renegotiate();
    const key = [this.#key, this.#old].find((one) => one?.id === keyId);
    if (!key) throw new PeerFault('a control packet has no key');
    key.reliable.hear(packet);
    if (!key.talk && (isServer || body)) this.#secure(key);
  }

  /** 0 is only for the first. */
  get #nextKeyId(): number {
    return (this.#key.id % 7) + 1;
  }

  #newKey(keyId: number): Key {
    const reliable = new Reliable((opcode, ids, body) => {
      const acks = ids.length > 0 && this.theirs ? { ids, session: this.theirs } : undefined;
      if (!this.#isClosed)
        this.#side.transmit(control.build({ head: { opcode, keyId }, session: this.ours, acks, body }));
    });
    return { id: keyId, since: performance.now(), reliable, usableAt: NEVER };
  }

  #start(): void {
    this.#ticks = every(this.#side.owner, TICK_MS, () => this.#tick());
    this.#side.owner.signal.addEventListener('abort', this.#abort);
  }

  #renegotiate(): void {
    const retired = this.#old;
    [this.#old, this.#key] = [this.#key, this.#newKey(this.#nextKeyId)];
    retired?.talk?.tls.destroy();
    this.#key.reliable.send(OPCODES.softReset);
  }

  #secure(key: Key): void {
    const fail = (error: unknown): void => void (key === this.#key && this.close(error));
    const tls = this.#side.secure(key.reliable.stream.on('error', fail));
    tls.on('error', (error) => fail(new PeerFault(`TLS failed: ${codeOf(error) ?? error.message}`)));
    tls.on('close', () => fail(new PeerFault('the control channel has closed')));
    key.talk = new Talk(tls, fail);
    const install = (agreed: Agreed): void => {
      key.data = new DataChannel(agreed, key.id, this.#side.isServer);
      this.#last.heard = performance.now();
    };
    this.#side.negotiate(key.talk, install).catch((error: unknown) => this.close(error));
  }

  #tick(): void {
    const [key, now] = [this.#key, performance.now()];
    key.reliable.flush();
    if (this.#leavesAt !== NEVER) {
      if (key.reliable.isSettled || now >= this.#leavesAt) this.close();
    } else if (!key.data && now - key.since > NEGOTIATION_MS) this.close(new PeerFault('no keys were agreed in 60 s'));
    else if (now - this.#last.heard > this.keepalive.silenceMs) this.close();
    else this.#maintain(key, now);
  }

  #maintain(key: Key, now: number): void {
    if (key.data && key.reliable.isSettled) key.usableAt = Math.min(key.usableAt, now + TICK_MS);
    if (now - this.#last.sent >= this.keepalive.everyMs) this.send(KEEPALIVE);
    const isDue = key.data?.isWorn || now - key.since >= this.#side.renegotiateSecs * 1000;
    if (isDue && now >= key.usableAt) this.#renegotiate();
  }
}
