// The server's side of one connection: what it sends, and the keep-alive.
import type { IConnectPacket, Packet } from 'mqtt-packet';
import { Outbox } from '../../../kit/pipelining.ts';
import type { Delivery, Outlet } from '../../../stores/topics/session.ts';
import type { Connection } from '../../../transport/connection.ts';
import { Deadline } from '../../../transport/deadline.ts';
import { Codec, OLD_CONNACKS, REASON } from './codec.ts';
import { propertiesOf } from './message.ts';

const MAX_IN_FLIGHT = 128;

export class Line implements Outlet {
  readonly codec = new Codec();
  readonly outbox: Outbox;
  window = MAX_IN_FLIGHT;
  isAdmitted = false;
  /** Nothing more is read. */
  isFinished = false;
  #stream: Connection;
  #maxPacketBytes = Infinity;
  #takesReasons = true;
  #patienceMs = 0;
  #readBefore = 0;
  #keepAlive = new Deadline(() => {
    // A client that is behind with its reading has its pings wait unread.
    if (this.#stream.bytesRead > this.#readBefore) this.awaitClient();
    else this.#cutOff(REASON.keepAliveTimeout);
  });

  constructor(stream: Connection) {
    this.#stream = stream;
    this.outbox = new Outbox(stream);
  }

  get backlog(): number {
    return this.outbox.backlog;
  }

  get isV5(): boolean {
    return this.codec.version === 5;
  }

  agree({ keepalive = 0, properties = {} }: IConnectPacket): void {
    this.window = Math.min(MAX_IN_FLIGHT, properties.receiveMaximum ?? MAX_IN_FLIGHT);
    this.#maxPacketBytes = properties.maximumPacketSize ?? Infinity;
    this.#takesReasons = properties.requestProblemInformation !== false;
    this.#patienceMs = keepalive * 1500;
  }

  awaitClient(): void {
    this.#readBefore = this.#stream.bytesRead;
    if (this.#patienceMs > 0 && this.isAdmitted) this.#keepAlive.arm(this.#patienceMs);
  }

  /** The time that an answer takes is not the client's silence. */
  holdKeepAlive(): void {
    this.#keepAlive.hold();
  }

  end(): void {
    this.#keepAlive.cancel();
  }

  /** False when the packet is larger than the client takes. */
  write(packet: Packet): boolean {
    const bytes = this.codec.encode(packet);
    if (bytes.length > this.#maxPacketBytes) return false;
    this.outbox.push(bytes.toString('latin1'));
    return true;
  }

  /** Adds a handler's reason, where the client takes one and it fits. */
  explain(packet: Packet, reason: string | undefined): void {
    const properties = { reasonString: reason?.replaceAll('\0', '\ufffd') };
    const isWanted = reason && this.isV5 && (this.#takesReasons || packet.cmd === 'connack');
    if (!(isWanted && this.write({ ...packet, properties } as Packet))) this.write(packet);
  }

  /** Says why the connection ends, as far as the version has a way to. */
  finish(reasonCode: number, reason?: string): void {
    if (this.isFinished) return;
    this.isFinished = true;
    const returnCode = OLD_CONNACKS.indexOf(reasonCode);
    if (this.isAdmitted && this.isV5) this.write({ cmd: 'disconnect', reasonCode });
    else if (!this.isAdmitted && (this.isV5 || returnCode > 0))
      this.explain({ cmd: 'connack', sessionPresent: false, reasonCode, returnCode }, reason);
  }

  send({ message, qos, retain, ids }: Delivery, messageId: number, dup: boolean): boolean {
    const properties = this.isV5
      ? { ...propertiesOf(message), ...(ids && { subscriptionIdentifier: ids }) }
      : undefined;
    const payload = Buffer.from(message.payload, 'latin1');
    return this.write({ cmd: 'publish', topic: message.topic, payload, qos, retain, dup, messageId, properties });
  }

  release(messageId: number): void {
    this.write({ cmd: 'pubrel', messageId });
  }

  evict(): void {
    this.#cutOff(REASON.takenOver);
  }

  #cutOff(reasonCode: number): void {
    this.finish(reasonCode);
    this.outbox.flush();
    if (this.#stream.unsentBytes > 0) this.#stream.destroy();
    else this.#stream.close();
  }
}
