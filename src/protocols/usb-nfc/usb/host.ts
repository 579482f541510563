// The host's side of USB/IP: a server's list, and the transfers of one imported device.
import type { Lockstep } from '../../../kit/lockstep.ts';
import {
  configurationBody,
  DESCRIPTOR,
  deviceBody,
  IN,
  readInterfaces,
  US_ENGLISH,
  type UsbClass,
  type UsbInterface,
} from '../../../kit/usb/descriptors.ts';
import {
  busId,
  exportedDevice,
  listedInterface,
  operation,
  type Setup,
  SIZES,
  setupPacket,
  URB_STATUS,
  urb,
} from '../../../kit/usb/packets.ts';
import { RECIPIENT, REQUEST } from '../../../kit/usb/standard-requests.ts';
import type { Connection } from '../../../transport/connection.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { decode, type Layout, u32, type ValueOf } from '../../../wire/layout.ts';

const MAX_LISTED_DEVICES = 1024;
const URB_DIR_IN = 0x200;
const NOTHING = Buffer.alloc(0);

export type Exported = ValueOf<typeof exportedDevice>;

export interface Completed {
  /** `ok`, `stall`, or another end by its name or number. */
  status: string;
  length: number;
  data: Buffer;
}

async function bytesFrom(stream: Connection, length: number): Promise<Buffer> {
  const bytes = await stream.readExactly(length);
  if (!bytes) throw new PeerFault('the server hung up in the middle of a reply');
  return bytes;
}

async function take<T>(stream: Connection, layout: Layout<T>, length: number): Promise<T> {
  return decode(layout, await bytesFrom(stream, length));
}

async function expectReply(stream: Connection, wanted: string, refusal: string): Promise<void> {
  const { code, status } = await take(stream, operation, SIZES.operation);
  if (code !== wanted) throw new PeerFault('the reply is not that of a USB/IP server');
  if (status !== 'ok') throw new Error(`${refusal} (${status})`);
}

export function listDevices(wire: Lockstep): Promise<(Exported & { classes: UsbClass[] })[]> {
  return wire.exchange(operation.build({ code: 'list', status: 'ok' }), async (stream) => {
    await expectReply(stream, 'listed', 'the server gives no list');
    const count = await take(stream, u32, 4);
    if (count > MAX_LISTED_DEVICES) throw new OverLimit(`the server lists over ${MAX_LISTED_DEVICES} devices`);
    const devices = [];
    while (devices.length < count) {
      const device = await take(stream, exportedDevice, SIZES.device);
      const classes = [];
      while (classes.length < device.interfaces)
        classes.push(await take(stream, listedInterface, SIZES.listedInterface));
      devices.push({ ...device, classes });
    }
    return devices;
  });
}

export class ImportedDevice {
  readonly exported: Exported;
  interfaces: UsbInterface[] = [];
  names: { manufacturer?: string; product?: string; serial_number?: string } = {};
  #wire: Lockstep;
  #sequence = 0;

  private constructor(wire: Lockstep, exported: Exported) {
    this.#wire = wire;
    this.exported = exported;
  }

  /** Imports a device, reads its descriptors and selects its first configuration. */
  static async open(wire: Lockstep, id: string): Promise<ImportedDevice> {
    const request = Buffer.concat([operation.build({ code: 'import', status: 'ok' }), busId.build(id)]);
    const exported = await wire.exchange(request, async (stream) => {
      await expectReply(stream, 'imported', `the server does not give the device ${id}`);
      return take(stream, exportedDevice, SIZES.device);
    });
    const device = new ImportedDevice(wire, exported);
    await wire.opening(() => device.#enumerate());
    return device;
  }

  control(setup: Setup, data: Buffer = NOTHING): Promise<Completed> {
    return this.#submit(setup.requestType & IN, setup.length, data, setupPacket.build(setup));
  }

  /** A stall is cleared, so that the next transfer may work. */
  async transfer(address: number, lengthOrData: number | Buffer): Promise<Completed> {
    const data = typeof lengthOrData === 'number' ? NOTHING : lengthOrData;
    const done = await this.#submit(address, typeof lengthOrData === 'number' ? lengthOrData : data.length, data);
    const clear = { requestType: RECIPIENT.endpoint, request: REQUEST.clearFeature, value: 0, length: 0 };
    if (done.status === 'stall') await this.control({ ...clear, index: address });
    return done;
  }

  #submit(address: number, length: number, data: Buffer, setup: Buffer = Buffer.alloc(8)): Promise<Completed> {
    const { busNumber, deviceNumber } = this.exported;
    const isRead = Boolean(address & IN);
    const sequence = ++this.#sequence;
    const endpoint = this.interfaces.flatMap(({ endpoints }) => endpoints).find((one) => one.address === address);
    const head = urb.build({
      command: 'submit',
      sequence,
      device: ((busNumber << 16) | deviceNumber) >>> 0,
      direction: isRead ? 'in' : 'out',
      endpoint: address & ~IN,
      detail: isRead ? URB_DIR_IN : 0,
      length,
      isochronousPackets: 0,
      interval: endpoint?.type === 'interrupt' ? Math.max(endpoint.interval ?? 1, 1) : 0,
      setup,
    });
    return this.#wire.exchange(Buffer.concat([head, data]), async (stream) => {
      const reply = await take(stream, urb, SIZES.urb);
      if (reply.command !== 'submitted' || reply.sequence !== sequence) throw new PeerFault('a reply fits no transfer');
      if (reply.length > length) throw new PeerFault('a reply is longer than its transfer');
      const status =
        Object.entries(URB_STATUS).find(([, code]) => code === reply.detail)?.[0] ?? `error ${-reply.detail}`;
      return { status, length: reply.length, data: isRead ? await bytesFrom(stream, reply.length) : NOTHING };
    });
  }

  async #descriptor(type: number, length: number, number = 0, index = 0): Promise<Buffer> {
    const setup = { requestType: IN, request: REQUEST.getDescriptor, value: (type << 8) | number, index, length };
    return (await this.control(setup)).data;
  }

  async #text(number: number): Promise<string | undefined> {
    if (number === 0) return undefined;
    return (await this.#descriptor(DESCRIPTOR.string, 255, number, US_ENGLISH)).toString('utf16le', 2) || undefined;
  }

  async #enumerate(): Promise<void> {
    const device = decode(deviceBody, (await this.#descriptor(DESCRIPTOR.device, 18)).subarray(2));
    const { totalBytes, value } = decode(
      configurationBody,
      (await this.#descriptor(DESCRIPTOR.configuration, 9)).subarray(2),
    );
    this.interfaces = readInterfaces(await this.#descriptor(DESCRIPTOR.configuration, totalBytes));
    this.names = {
      manufacturer: await this.#text(device.manufacturerText),
      product: await this.#text(device.productText),
      serial_number: await this.#text(device.serialText),
    };
    const { status } = await this.control({
      requestType: 0,
      request: REQUEST.setConfiguration,
      value,
      index: 0,
      length: 0,
    });
    if (status !== 'ok') throw new Error(`the device refuses its own configuration (${status})`);
  }
}
