// The host's side of HCI: one command at a time, events, and the flow control of ACL data.
import type { Duplex } from 'node:stream';
import { messageOf, RunError } from '../../base/errors.ts';
import { Turns, unlessAborted, withTimeout } from '../../base/maybe-async.ts';
import { ByteReader } from '../../wire/byte-reader.ts';
import { PeerFault } from '../../wire/fault.ts';
import { StreamReader } from '../../wire/stream-reader.ts';
import { addressBytes, type DeviceAddress, joined, le16, readAddress, reversed } from './fields.ts';
import { COMMANDS, type Command, EVENTS, HANDLE_MASK, LE_EVENTS, PACKETS, readPacket, statusText } from './hci.ts';
import { AclLink } from './link.ts';

const COMMAND_MS = 10_000;
const MAX_WAITING_COMMANDS = 64;
/** Less than the command allows for a whole stop. */
const FAREWELL_MS = 1000;
/** Disconnection, encryption change, hardware error, key refresh, and LE events. */
const EVENT_MASK = Buffer.from('9080000000800020', 'hex');
/** The first five LE events. With the sixth masked, the controller settles connection parameters itself. */
const LE_EVENT_MASK = Buffer.from('1f00000000000000', 'hex');

export interface ControllerListener {
  /** It must set the link's channels before it returns. */
  connected(link: AclLink): void;
  connectionFailed?(status: number): void;
  advertised?(reports: ByteReader, isExtended: boolean): void;
  /** A packet was dropped. A PeerFault means that it was malformed. */
  trouble(error: unknown): void;
  /** The channel has broken. It is not called while opening, nor once `close` is. */
  gone(error: RunError): void;
}

export class Controller {
  readonly address: DeviceAddress;
  /** The most data in one ACL packet. */
  packetBytes = 0;
  #name: string;
  #stream: Duplex;
  #listener: ControllerListener;
  #life = new AbortController();
  #isInUse = false;
  #commands = new Turns();
  #awaited: { opcode: number; settle(result: Buffer): void } | undefined;
  #links = new Map<number, AclLink>();
  #buffers = 0;

  constructor(name: string, stream: Duplex, address: string, listener: ControllerListener) {
    this.#name = name;
    this.#stream = stream.on('error', () => {});
    this.address = { text: address, isRandom: true };
    this.#listener = listener;
  }

  /** Aborts when the channel closes. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  /** Resets the controller, and then runs `prepare`. The channel is closed if either fails. */
  async start(prepare?: () => Promise<void>): Promise<void> {
    this.#read().then(
      () => this.#break('it hung up'),
      (error: unknown) => this.#break(messageOf(error)),
    );
    try {
      await this.command('reset');
      await this.command('set_event_mask', EVENT_MASK);
      await this.command('le_set_event_mask', LE_EVENT_MASK);
      const own = await this.command('le_read_buffer_size');
      [this.packetBytes, this.#buffers] = [own.little(2), own.u8()];
      if (this.packetBytes === 0 || this.#buffers === 0) {
        const shared = await this.command('read_buffer_size');
        [this.packetBytes, , this.#buffers] = [shared.little(2), shared.u8(), shared.little(2)];
      }
      if (this.packetBytes === 0 || this.#buffers === 0) throw new PeerFault('it has no buffers for data');
      await this.command('le_set_random_address', reversed(addressBytes(this.address)));
      await prepare?.();
      this.#isInUse = true;
    } catch (error) {
      this.#break(messageOf(error));
      throw error instanceof RunError ? error : this.signal.reason;
    }
  }

  /** Gives what the command returns after its status, and throws unless that is success. */
  async command(name: Command, ...parts: (number | Buffer)[]): Promise<ByteReader> {
    if (this.#commands.waiting >= MAX_WAITING_COMMANDS) this.#break(`${MAX_WAITING_COMMANDS} commands wait for it`);
    const result = await this.#commands.take(() => this.#exchange(COMMANDS[name], joined(...parts)));
    const reader = new ByteReader(result);
    const status = reader.u8();
    if (status !== 0) throw new RunError(`The controller ${this.#name} refused ${name}: ${statusText(status)}.`);
    return reader;
  }

  /** Sends what the links have queued, as far as the controller has room. */
  flush(): void {
    const links = [...this.#links.values()];
    let room = links.reduce((left, link) => left - link.unconfirmed, this.#buffers);
    for (const link of links) {
      for (; room > 0; room--) {
        const packet = link.takePacket();
        if (!packet) break;
        this.#stream.write(packet);
      }
    }
  }

  /** Hangs up on every link, and leaves the controller idle. `last` is for commands that stop what the caller began. */
  async close(last?: () => Promise<unknown>): Promise<void> {
    this.#isInUse = false;
    const farewell = async (): Promise<void> => {
      await last?.().catch(() => {});
      await Promise.all([...this.#links.values()].map((link) => link.disconnect()));
      await this.command('reset');
    };
    const bounded = (signal: AbortSignal): Promise<void> => unlessAborted(farewell(), signal);
    await withTimeout(FAREWELL_MS, new Error('late'), this.signal, bounded).catch(() => {});
    this.#break('it was closed');
  }

  async #exchange(opcode: number, parameters: Buffer): Promise<Buffer> {
    this.signal.throwIfAborted();
    const late = `it gave no answer in ${COMMAND_MS / 1000} s. Check that it speaks H4, and a serial line's baud_rate`;
    const timer = setTimeout(() => this.#break(late), COMMAND_MS);
    const answered = new Promise<Buffer>((settle) => {
      this.#awaited = { opcode, settle };
    });
    this.#stream.write(joined(PACKETS.command, le16(opcode), parameters.length, parameters));
    return unlessAborted(answered, this.signal).finally(() => clearTimeout(timer));
  }

  #break(problem: string): void {
    if (this.signal.aborted) return;
    const error = new RunError(`The controller ${this.#name} failed: ${problem}.`);
    this.#life.abort(error);
    this.#stream.destroy();
    if (this.#isInUse) this.#listener.gone(error);
    for (const link of this.#links.values()) link.end();
    this.#links.clear();
  }

  async #read(): Promise<void> {
    const chunks = this.#stream[Symbol.asyncIterator]();
    const reader = new StreamReader(async () => (await chunks.next()).value);
    for (let packet = await readPacket(reader); packet && !this.signal.aborted; packet = await readPacket(reader)) {
      try {
        if (packet.type === PACKETS.event) this.#hear(packet.head, new ByteReader(packet.body));
        else this.#links.get(packet.head & HANDLE_MASK)?.receive(packet.head, packet.body);
      } catch (error) {
        this.#listener.trouble(error);
      }
    }
  }

  #linkIn(event: ByteReader): AclLink | undefined {
    return this.#links.get(event.little(2) & HANDLE_MASK);
  }

  #settle(opcode: number, result: Buffer): void {
    if (this.#awaited?.opcode === opcode) this.#awaited.settle(result);
  }

  #hear(code: number, event: ByteReader): void {
    if (code === EVENTS.commandComplete) {
      event.u8();
      this.#settle(event.little(2), event.bytes());
    } else if (code === EVENTS.commandStatus) {
      const [status, , opcode] = [event.bytes(1), event.u8(), event.little(2)];
      this.#settle(opcode, status);
    } else if (code === EVENTS.packetsCompleted) {
      for (let count = event.u8(); count > 0; count--) {
        const [link, done] = [this.#linkIn(event), event.little(2)];
        if (link) link.unconfirmed = Math.max(0, link.unconfirmed - done);
      }
      this.flush();
    } else if (code === EVENTS.disconnected) {
      const [status, link, reason] = [event.u8(), this.#linkIn(event), event.u8()];
      if (status !== 0 || !link) return;
      this.#links.delete(link.handle);
      link.end(reason);
      this.flush();
    } else if (code === EVENTS.encryptionChanged || code === EVENTS.keyRefreshed) {
      const [status, link] = [event.u8(), this.#linkIn(event)];
      link?.security?.encryptionChanged(status === 0 && (code === EVENTS.keyRefreshed || event.u8() !== 0));
    } else if (code === EVENTS.hardwareError) this.#break('it reports a hardware error');
    else if (code === EVENTS.le) this.#hearLe(event.u8(), event);
  }

  #hearLe(code: number, event: ByteReader): void {
    if (code === LE_EVENTS.connected) {
      const status = event.u8();
      if (status !== 0) return void this.#listener.connectionFailed?.(status);
      const [handle, isCentral, remote] = [event.little(2) & HANDLE_MASK, event.u8() === 0, readAddress(event)];
      if (this.#links.has(handle)) throw new PeerFault('a connection has the handle of another');
      const link = new AclLink(this, handle, isCentral, remote);
      this.#links.set(handle, link);
      this.#listener.connected(link);
    } else if (code === LE_EVENTS.keyRequest) this.#linkIn(event)?.security?.keyRequested(event.bytes(10));
    else if (code === LE_EVENTS.advertisingReport || code === LE_EVENTS.extendedAdvertisingReport)
      this.#listener.advertised?.(event, code === LE_EVENTS.extendedAdvertisingReport);
  }
}
