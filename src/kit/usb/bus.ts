// What a device's class sees of its host, and what it gives in return.
import type { MaybeAsync } from '../../base/maybe-async.ts';
import { IN, type UsbShape } from './descriptors.ts';
import { InEndpoint, type Pace } from './in-endpoint.ts';
import type { Setup } from './packets.ts';

/** Throw it to refuse a request or a transfer. An OUT endpoint then stays halted until the host clears it. */
export class Stall extends Error {}

/** One attachment of a device. What it lacks is stalled. */
export interface UsbFunction {
  /** A request of the class, or for a descriptor of an interface. It gives the bytes of a read. */
  control?(setup: Setup, data: Buffer): MaybeAsync<Buffer | undefined>;
  /** An OUT transfer, which completes when this does. Those of one endpoint come one at a time. */
  receive?(data: Buffer, address: number): MaybeAsync<void>;
  /** The host has configured the device, perhaps once more after a reset. What it had not read is dropped. */
  configured?(): MaybeAsync<void>;
  /** Whether `detached` would have questions to ask, for which the peer's session must outlast its socket. */
  owesWork?(): boolean;
  /** The host is gone. */
  detached?(): MaybeAsync<void>;
}

/** A device's endpoints besides the control one, by their addresses. */
export class Bus {
  #ins = new Map<number, InEndpoint>();
  #haltedOuts = new Map<number, boolean>();
  #warn: (message: string) => void;
  #isDropping = false;
  #inBackground: (work: () => MaybeAsync<void>) => void;

  constructor(shape: UsbShape, warn: (message: string) => void, inBackground: (work: () => MaybeAsync<void>) => void) {
    this.#warn = warn;
    this.#inBackground = inBackground;
    for (const { address } of shape.interfaces.flatMap(({ endpoints }) => endpoints)) {
      if (address & IN) this.#ins.set(address, new InEndpoint());
      else this.#haltedOuts.set(address, false);
    }
  }

  /**
   * Queues messages for the host's reads. `'stall'` halts the endpoint once the host has read up to it.
   * Past 16,384 messages or 8 MiB that the host has not read, all of these are dropped.
   */
  send(address: number, messages: readonly (Buffer | 'stall')[]): void {
    const isTaken = this.inEndpoint(address)?.send(messages) ?? false;
    if (!isTaken && !this.#isDropping) this.#warn('the host does not read the device, so its output is dropped');
    this.#isDropping = !isTaken;
  }

  /** Drops what the host has not read. */
  clear(address: number): void {
    this.inEndpoint(address)?.clear();
  }

  /** Spaces an endpoint's messages, as a real bus's polling does. */
  pace(address: number, pace: Pace): void {
    const endpoint = this.inEndpoint(address);
    if (endpoint) endpoint.pace = pace;
  }

  /** Runs work that no transfer should wait for, such as a question. Pieces run one at a time, in order. */
  inBackground(work: () => MaybeAsync<void>): void {
    this.#inBackground(work);
  }

  inEndpoint(address: number): InEndpoint | undefined {
    return this.#ins.get(address);
  }

  /** Undefined for an endpoint that the device lacks. */
  isHalted(address: number): boolean | undefined {
    return this.inEndpoint(address)?.isHalted ?? this.#haltedOuts.get(address);
  }

  setHalted(address: number, isHalted: boolean): void {
    if (this.#haltedOuts.has(address)) this.#haltedOuts.set(address, isHalted);
    this.inEndpoint(address)?.setHalted(isHalted);
  }

  reset(): void {
    for (const endpoint of this.#ins.values()) endpoint.clear();
    for (const address of [...this.#ins.keys(), ...this.#haltedOuts.keys()]) this.setHalted(address, false);
  }
}
