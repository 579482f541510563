// USB Mass Storage's bulk-only transport 1.0: a command, perhaps data, and a status.

import { type Bus, Stall } from '../../../kit/usb/bus.ts';
import { IN, type UsbShape } from '../../../kit/usb/descriptors.ts';
import type { Setup } from '../../../kit/usb/packets.ts';
import { CLASS_READ, CLASS_WRITE } from '../../../kit/usb/packets.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { CheckCondition, type ScsiDisk, type Task } from './scsi.ts';

const [BULK_IN, BULK_OUT] = [IN | 1, 2];
const PACKET_BYTES = 512;
const [GET_MAX_LUN, RESET] = [0xfe, 0xff];
const WRAPPER_BYTES = 31;
const STATUS = { passed: 0, failed: 1, phaseError: 2 };
const NOTHING = Buffer.alloc(0);

export const shape: UsbShape = {
  speed: 'high',
  interfaces: [
    {
      class: 8,
      subclass: 6,
      protocol: 0x50,
      endpoints: [BULK_IN, BULK_OUT].map((address) => ({ address, type: 'bulk', maxPacket: PACKET_BYTES })),
    },
  ],
};

interface Command {
  tag: Buffer;
  /** How much data the host expects to move, and which way. */
  length: number;
  isRead: boolean;
  /** Undefined for a command that was refused. */
  task?: Task;
  /** The data that has come, as far as the task takes it. */
  data: Buffer;
  received: number;
}

export class BulkOnly {
  #scsi: ScsiDisk;
  #bus: Bus;
  #command: Command | undefined;
  #needsReset = false;

  constructor(scsi: ScsiDisk, bus: Bus) {
    this.#scsi = scsi;
    this.#bus = bus;
  }

  control({ requestType, request, value, index }: Setup): Buffer | undefined {
    if (value !== 0 || index !== 0) throw new Stall();
    if (requestType === CLASS_READ && request === GET_MAX_LUN) return Buffer.of(0);
    if (requestType !== CLASS_WRITE || request !== RESET) throw new Stall();
    this.reset();
    this.#bus.clear(BULK_IN);
    return undefined;
  }

  /** A command that is still at work gets no status. */
  reset(): void {
    this.#command = undefined;
    this.#needsReset = false;
  }

  async receive(bytes: Buffer): Promise<void> {
    let command = this.#command;
    if (command) {
      if (command.received < command.data.length) bytes.copy(command.data, command.received);
      command.received += bytes.length;
    } else command = await this.#begin(bytes);
    if (command.isRead || command.received >= command.length) await this.#finish(command);
  }

  async #begin(wrapper: Buffer): Promise<Command> {
    const blockBytes = wrapper[14] ?? 0;
    const isWrapper = wrapper.length === WRAPPER_BYTES && wrapper.toString('latin1', 0, 4) === 'USBC';
    // 6.6.1: both endpoints stall until the host resets the device.
    if (this.#needsReset || !isWrapper || blockBytes < 1 || blockBytes > 16) {
      this.#needsReset = true;
      this.#bus.setHalted(BULK_IN, true);
      throw new Stall();
    }
    const [length, isRead] = [wrapper.readUInt32LE(8), Boolean(wrapper.readUInt8(12) & IN)];
    const command: Command = { tag: wrapper.subarray(4, 8), length, isRead, data: NOTHING, received: 0 };
    const block = Buffer.concat([wrapper.subarray(15, 15 + blockBytes)], 16);
    this.#command = command;
    command.task = await this.#unlessRefused(() => this.#scsi.accept(block, wrapper.readUInt8(13)));
    command.data = Buffer.alloc(command.task?.takes ?? 0);
    return command;
  }

  async #unlessRefused<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof CheckCondition || error instanceof FileError)) throw error;
      this.#scsi.fail(error instanceof CheckCondition ? error : new CheckCondition('readError'));
      return undefined;
    }
  }

  /** 6.7: where the host and the command disagree about the data, that is a phase error, and nothing is written. */
  async #finish(command: Command): Promise<void> {
    const { task, data, isRead, length } = command;
    if (this.#command !== command) return;
    const lacksData = data.length > (isRead ? 0 : length);
    const reply =
      task && !lacksData ? await this.#unlessRefused(async () => (await task.run(data)) ?? NOTHING) : undefined;
    if (this.#command !== command) return;
    this.#command = undefined;
    const sent = reply?.subarray(0, isRead ? length : 0) ?? NOTHING;
    const isOutOfPhase = lacksData || sent.length < (reply?.length ?? 0);
    const status = isOutOfPhase ? STATUS.phaseError : reply ? STATUS.passed : STATUS.failed;
    const residue = length - (reply ? sent.length + data.length : 0);
    // Data that is shorter than expected ends with a short packet, or else with a stall.
    const stalls = isRead && sent.length < length && sent.length % PACKET_BYTES === 0;
    this.#bus.send(BULK_IN, [
      ...(sent.length > 0 ? [sent] : []),
      ...(stalls ? (['stall'] as const) : []),
      new ByteWriter().bytes('USBS').bytes(command.tag).little(residue, 4).u8(status).done(),
    ]);
  }
}
