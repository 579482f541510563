// One host's use of an imported device: its transfers, which are in flight together, and their cancelling.
import { type MaybeAsync, Sleepers, Turns } from '../../base/maybe-async.ts';
import type { Connection } from '../../transport/connection.ts';
import { OverLimit, PeerFault } from '../../wire/fault.ts';
import { decode } from '../../wire/layout.ts';
import type { Peer } from '../peer.ts';
import { Bus, Stall, type UsbFunction } from './bus.ts';
import { IN, type UsbShape } from './descriptors.ts';
import { MAX_TRANSFER_BYTES, SIZES, setupPacket, URB_STATUS, type Urb, urb } from './packets.ts';
import { isStandard, StandardRequests, type UsbIdentity } from './standard-requests.ts';

const MAX_OPEN_TRANSFERS = 1024;
/** With this much work waiting, the host is not read from. */
const [MAX_WAITING_JOBS, MAX_WAITING_BYTES] = [64, MAX_TRANSFER_BYTES];
const BACKGROUND = -1;
const NOTHING = Buffer.alloc(0);

interface Transfer {
  head: Urb;
  cancel?(): void;
}

export class Attachment {
  #stream: Connection;
  #bus: Bus;
  #function: UsbFunction;
  #standard: StandardRequests;
  #open = new Set<Transfer>();
  #lanes = new Map<number, Turns>();
  #waiting = { jobs: 0, bytes: 0 };
  #sleepers = new Sleepers();
  #failure: { error: unknown } | undefined;

  constructor(
    peer: Pick<Peer, 'warn'>,
    stream: Connection,
    { shape, identity }: { shape: UsbShape; identity: UsbIdentity },
    attach: (bus: Bus) => UsbFunction,
  ) {
    const inBackground = (work: () => MaybeAsync<void>): void => this.#queue(BACKGROUND, 0, work);
    this.#stream = stream;
    this.#bus = new Bus(shape, (message) => peer.warn(message), inBackground);
    this.#standard = new StandardRequests(shape, identity, this.#bus, () =>
      inBackground(() => this.#function.configured?.()),
    );
    this.#function = attach(this.#bus);
    stream.owesWork = this.#function.owesWork;
  }

  async serve(): Promise<void> {
    const waiting = this.#waiting;
    try {
      while (await this.#next()) {
        while (waiting.jobs >= MAX_WAITING_JOBS || waiting.bytes > MAX_WAITING_BYTES) await this.#sleepers.sleep();
      }
      while (waiting.jobs > 0) await this.#sleepers.sleep();
      if (this.#failure) throw this.#failure.error;
    } finally {
      this.#open.clear();
      this.#bus.reset();
      await this.#function.detached?.();
    }
  }

  async #next(): Promise<boolean> {
    const bytes = await this.#stream.readExactly(SIZES.urb);
    if (!bytes) return false;
    const head = decode(urb, bytes);
    if (head.command === 'unlink') return this.#unlink(head);
    if (head.command !== 'submit' || typeof head.direction === 'number')
      throw new PeerFault('it is not a USB/IP command');
    if (head.isochronousPackets > 0) throw new PeerFault('the device has no isochronous endpoint');
    if (head.length > MAX_TRANSFER_BYTES) throw new OverLimit(`a transfer is over ${MAX_TRANSFER_BYTES} bytes`);
    if (this.#open.size >= MAX_OPEN_TRANSFERS) throw new OverLimit(`over ${MAX_OPEN_TRANSFERS} transfers are open`);
    const data = head.direction === 'out' ? await this.#stream.readExactly(head.length) : NOTHING;
    if (!data) throw new PeerFault('the input ends in the middle of a message');
    this.#submit({ head }, data);
    return true;
  }

  #submit(transfer: Transfer, data: Buffer): void {
    const { direction, endpoint, length } = transfer.head;
    const address = direction === 'in' ? endpoint | IN : endpoint;
    this.#open.add(transfer);
    const source = this.#bus.inEndpoint(address);
    if (endpoint === 0) this.#perform(transfer, 0, data, () => this.#control(transfer.head, data));
    else if (endpoint > 15 || this.#bus.isHalted(address) === undefined) this.#complete(transfer, undefined);
    else if (!source) this.#perform(transfer, address, data, () => this.#receive(data, address));
    else {
      const read = { length, complete: (bytes: Buffer | undefined) => this.#complete(transfer, bytes) };
      transfer.cancel = () => source.cancel(read);
      source.read(read);
    }
  }

  async #control({ setup: bytes, direction }: Urb, data: Buffer): Promise<Buffer> {
    const setup = decode(setupPacket, bytes);
    const isRead = Boolean(setup.requestType & IN);
    if (setup.length > 0 && (isRead ? direction !== 'in' : data.length !== setup.length)) throw new Stall();
    if (isStandard(setup)) return this.#standard.answer(setup).subarray(0, setup.length);
    if (!this.#function.control) throw new Stall();
    return ((await this.#function.control(setup, data)) ?? NOTHING).subarray(0, setup.length);
  }

  async #receive(data: Buffer, address: number): Promise<Buffer> {
    try {
      if (this.#bus.isHalted(address) || !this.#function.receive) throw new Stall();
      await this.#function.receive(data, address);
      return NOTHING;
    } catch (error) {
      this.#bus.setHalted(address, true);
      throw error;
    }
  }

  #perform(transfer: Transfer, lane: number, data: Buffer, work: () => Promise<Buffer>): void {
    this.#queue(lane, data.length, async () => {
      if (!this.#open.has(transfer)) return;
      try {
        this.#complete(transfer, await work());
      } catch (error) {
        // A class that cannot parse a request refuses it, and the host stays attached.
        if (!(error instanceof Stall || error instanceof PeerFault)) throw error;
        this.#complete(transfer, undefined);
      }
    });
  }

  #queue(lane: number, bytes: number, work: () => MaybeAsync<void>): void {
    const turns = this.#lanes.get(lane) ?? new Turns();
    this.#lanes.set(lane, turns);
    this.#waiting.jobs++;
    this.#waiting.bytes += bytes;
    void turns.take(async () => {
      try {
        if (!this.#stream.closed) await work();
      } catch (error) {
        this.#failure ??= { error };
        this.#stream.destroy();
      }
      this.#waiting.jobs--;
      this.#waiting.bytes -= bytes;
      this.#sleepers.wake();
    });
  }

  #complete(transfer: Transfer, data: Buffer | undefined): void {
    if (!this.#open.delete(transfer)) return;
    const { head } = transfer;
    if (!data) this.#reply('submitted', head, URB_STATUS.stall, 0);
    else if (head.direction === 'out') this.#reply('submitted', head, URB_STATUS.ok, head.length);
    else
      this.#reply('submitted', head, URB_STATUS.ok, Math.min(data.length, head.length), data.subarray(0, head.length));
  }

  /** A transfer that is still open gets no reply of its own. */
  #unlink(head: Urb): true {
    const transfer = [...this.#open].find((one) => one.head.sequence === head.detail >>> 0);
    if (transfer) this.#open.delete(transfer);
    transfer?.cancel?.();
    this.#reply('unlinked', head, transfer ? URB_STATUS.unlinked : URB_STATUS.ok, 0);
    return true;
  }

  #reply(command: Urb['command'], { sequence }: Urb, detail: number, length: number, data: Buffer = NOTHING): void {
    const blank = { device: 0, direction: 'out', endpoint: 0, isochronousPackets: 0, interval: 0 } as const;
    const head = urb.build({ ...blank, command, sequence, detail, length, setup: Buffer.alloc(8) });
    this.#stream.write(Buffer.concat([head, data]));
  }
}
