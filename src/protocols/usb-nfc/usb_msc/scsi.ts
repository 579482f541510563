// The SCSI commands of a removable disk (SPC-2 and SBC-2).
import { MAX_TRANSFER_BYTES } from '../../../kit/usb/packets.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { u32 } from '../../../wire/layout.ts';
import { type Disk, SECTOR } from './disk.ts';

/** The sense key, the additional code and its qualifier. */
const SENSES = {
  none: [0, 0, 0],
  becomingReady: [2, 0x04, 1],
  noMedium: [2, 0x3a, 0],
  writeError: [3, 0x0c, 0],
  readError: [3, 0x11, 0],
  badCommand: [5, 0x20, 0],
  outOfRange: [5, 0x21, 0],
  badField: [5, 0x24, 0],
  badUnit: [5, 0x25, 0],
  removalPrevented: [5, 0x53, 2],
  writeProtected: [7, 0x27, 0],
  noSpace: [7, 0x27, 7],
} as const;

type Sense = keyof typeof SENSES;

/** The command ends in CHECK CONDITION, and REQUEST SENSE then says why. */
export class CheckCondition extends Error {
  readonly sense: Sense;

  constructor(sense: Sense) {
    super(sense);
    this.sense = sense;
  }
}

export interface Medium {
  isReadOnly(): boolean;
  /** Throws a CheckCondition while there is none. */
  disk(): Promise<Disk>;
  written(): void;
  /** Resolves to false if something that the host wrote could not be kept. */
  flush(): Promise<boolean>;
  /** The host has stopped using it. */
  released(how: 'unlocked' | 'ejected'): Promise<void>;
}

/** What a command does once its data phase is agreed: it gives bytes, or takes so many, or neither. */
export interface Task {
  takes?: number;
  run(data: Buffer): Promise<Buffer | undefined> | Buffer | undefined;
}

interface Names {
  vendor: string;
  product: string;
}

const [ALL_PAGES, CACHING_PAGE] = [0x3f, 0x08];
const READS = new Set([0x08, 0x28, 0xa8, 0x88]);
const WRITES = new Set([0x0a, 0x2a, 0xaa, 0x8a]);

/** The top three bits of the operation code give the command's size, and so where its fields are. */
function rangeOf(command: Buffer): [first: number, count: number] {
  const group = command.readUInt8(0) >> 5;
  if (group === 0) return [command.readUIntBE(1, 3) & 0x1fffff, command.readUInt8(4) || 256];
  if (group === 4) return [Number(command.readBigUInt64BE(2)), command.readUInt32BE(10)];
  return [command.readUInt32BE(2), group === 5 ? command.readUInt32BE(6) : command.readUInt16BE(7)];
}

function gives(bytes: Buffer, allowed = bytes.length): Task {
  return { run: () => bytes.subarray(0, allowed) };
}

function does(work: () => Promise<unknown>): Task {
  return { run: async () => void (await work()) };
}

function words(...values: number[]): Buffer {
  return Buffer.concat(values.map(u32.build));
}

export class ScsiDisk {
  #medium: Medium;
  #names: Names;
  #sense: Sense = 'none';
  #isEjected = false;
  #isLocked = false;

  constructor(medium: Medium, names: Names) {
    this.#medium = medium;
    this.#names = names;
  }

  fail({ sense }: CheckCondition): void {
    this.#sense = sense;
  }

  /** `command` has 16 bytes, with zeros after its own. This and the task throw a CheckCondition. */
  async accept(command: Buffer, unit: number): Promise<Task> {
    const [code, sense] = [command.readUInt8(0), SENSES[this.#sense]];
    this.#sense = 'none';
    if (code === 0x03)
      return gives(
        Buffer.of(0x70, 0, sense[0], 0, 0, 0, 0, 10, 0, 0, 0, 0, sense[1], sense[2], 0, 0, 0, 0),
        command[4],
      );
    if (unit !== 0) throw new CheckCondition('badUnit');
    if (READS.has(code) || WRITES.has(code)) return this.#transfer(command, WRITES.has(code));
    switch (code) {
      case 0x00: // TEST UNIT READY
        return does(() => this.#disk());
      case 0x12:
        return gives(this.#inquiry(command), command.readUInt16BE(3));
      case 0x1a:
        return gives(this.#modeSense(command, 1), command[4]);
      case 0x5a:
        return gives(this.#modeSense(command, 2), command.readUInt16BE(7));
      case 0x1b:
        return does(() => this.#startOrStop(command.readUInt8(4)));
      case 0x1e: // PREVENT ALLOW MEDIUM REMOVAL
        return does(async () => {
          this.#isLocked = Boolean(command.readUInt8(4) & 1);
          if (!this.#isLocked) await this.#medium.released('unlocked');
        });
      case 0x23: // READ FORMAT CAPACITIES: one descriptor, of a formatted medium
        return gives(words(8, (await this.#disk()).sectors, 0x02000000 | SECTOR), command.readUInt16BE(7));
      case 0x25: // READ CAPACITY (10)
        return gives(words((await this.#disk()).sectors - 1, SECTOR));
      case 0x9e: // READ CAPACITY (16)
        if ((command.readUInt8(1) & 0x1f) !== 0x10) throw new CheckCondition('badField');
        return gives(words(0, (await this.#disk()).sectors - 1, SECTOR, 0, 0, 0, 0, 0), command.readUInt32BE(10));
      case 0x2f: // VERIFY (10), with no bytes to compare
        if (command.readUInt8(1) & 0x06) throw new CheckCondition('badField');
        return does(() => this.#diskWith(rangeOf(command)));
      case 0x35: // SYNCHRONIZE CACHE (10) and (16)
      case 0x91:
        return does(async () => {
          if (!(await this.#medium.flush())) throw new CheckCondition('writeError');
        });
      default:
        throw new CheckCondition('badCommand');
    }
  }

  #disk(): Promise<Disk> {
    if (this.#isEjected) throw new CheckCondition('noMedium');
    return this.#medium.disk();
  }

  async #diskWith([first, count]: [number, number]): Promise<Disk> {
    const disk = await this.#disk();
    if (first + count > disk.sectors) throw new CheckCondition('outOfRange');
    return disk;
  }

  async #transfer(command: Buffer, isWrite: boolean): Promise<Task> {
    const [first, count] = rangeOf(command);
    const disk = await this.#diskWith([first, count]);
    if (count * SECTOR > MAX_TRANSFER_BYTES) throw new CheckCondition('badField');
    if (!isWrite) return { run: () => disk.read(first, count) };
    if (this.#medium.isReadOnly()) throw new CheckCondition('writeProtected');
    return {
      takes: count * SECTOR,
      run: (data) => {
        if (!disk.write(first, data)) throw new CheckCondition('noSpace');
        return void this.#medium.written();
      },
    };
  }

  #inquiry(command: Buffer): Buffer {
    // SPC-2 does not require the pages of vital product data.
    if (command.readUInt8(1) & 3 || command[2]) throw new CheckCondition('badField');
    const field = (text: string, length: number): string =>
      text
        .replace(/[^ -~]/g, '?')
        .padEnd(length)
        .slice(0, length);
    const names = `${field(this.#names.vendor, 8)}${field(this.#names.product, 16)}1.00`;
    // A removable disk, of SPC-2, and 31 more bytes.
    return new ByteWriter()
      .bytes(Buffer.of(0, 0x80, 4, 2, 31, 0, 0, 0))
      .bytes(names)
      .done();
  }

  /** `width` is that of the header's length field. The write cache is said to be on, so that hosts flush it. */
  #modeSense(command: Buffer, width: 1 | 2): Buffer {
    const [page, isMask] = [command.readUInt8(2) & 0x3f, command.readUInt8(2) >> 6 === 1];
    if (page !== ALL_PAGES && page !== CACHING_PAGE) throw new CheckCondition('badField');
    const isReadOnly = this.#medium.isReadOnly();
    const header = Buffer.concat([Buffer.of(0, isReadOnly ? 0x80 : 0)], width === 1 ? 3 : 6);
    const caching = Buffer.concat([Buffer.of(CACHING_PAGE, 18, isReadOnly || isMask ? 0 : 4)], 20);
    return new ByteWriter().sized(width, Buffer.concat([header, caching])).done();
  }

  /** START STOP UNIT. With a power condition in the top half, the other bits do not count. */
  async #startOrStop(bits: number): Promise<void> {
    const [starts, movesMedium] = [Boolean(bits & 1), Boolean(bits & 2)];
    if (bits >> 4 || !movesMedium || this.#isEjected !== starts) return;
    if (this.#isLocked && !starts) throw new CheckCondition('removalPrevented');
    this.#isEjected = !starts;
    if (this.#isEjected) await this.#medium.released('ejected');
  }
}
