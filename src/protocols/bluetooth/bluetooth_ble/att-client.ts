// A central's GATT procedures on one link. Core Specification, Vol 3, Part G, 4.

import {
  ATT,
  AttError,
  isAttError,
  LAST_HANDLE,
  MAX_MTU,
  MAX_VALUE_BYTES,
  PROPERTIES,
  type Property,
  TYPES,
} from '../../../kit/ble/att.ts';
import { joined, le16, piecesOf, uuidBytes, uuidFrom } from '../../../kit/ble/fields.ts';
import { type AclLink, CHANNELS, MIN_MTU } from '../../../kit/ble/link.ts';
import { inReplyTime } from '../../../kit/reply-time.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';

const MAX_LISTED = 1024;

export interface RemoteCharacteristic {
  uuid: string;
  service: string;
  properties: Property[];
  /** Its value's, and the last that may be one of its descriptors. */
  handle: number;
  end: number;
}

export class AttClient {
  #link: AclLink;
  #replySecs: number;
  #told: (handle: number, value: Buffer) => void;
  #settle: ((response: Buffer) => void) | undefined;

  /** `told` gets notifications and indications. */
  constructor(link: AclLink, replySecs: number, told: (handle: number, value: Buffer) => void) {
    this.#link = link;
    this.#replySecs = replySecs;
    this.#told = told;
  }

  receive(pdu: Buffer): void {
    const reader = new ByteReader(pdu);
    const opcode = reader.u8();
    if (opcode === ATT.indication) this.#link.send(CHANNELS.att, ATT.confirmation);
    if (opcode === ATT.notification || opcode === ATT.indication) this.#told(reader.little(2), reader.bytes());
    else this.#settle?.(pdu);
  }

  async exchangeMtu(): Promise<void> {
    try {
      const theirs = (await this.#request(ATT.exchangeMtu, le16(MAX_MTU))).little(2);
      this.#link.mtu = Math.max(MIN_MTU, Math.min(MAX_MTU, theirs));
    } catch (error) {
      if (!(error instanceof AttError)) throw error;
    }
  }

  async discover(): Promise<{ uuid: string; characteristics: RemoteCharacteristic[] }[]> {
    const groups = await this.#list(ATT.readByGroup, 1, LAST_HANDLE, TYPES.primary);
    const declarations = await this.#list(ATT.readByType, 1, LAST_HANDLE, TYPES.characteristic);
    return groups.map(({ handle: first, data }) => {
      const [last, service] = [data.little(2), uuidFrom(data.bytes())];
      const own = declarations.filter(({ handle }) => handle > first && handle <= last);
      const characteristics = own.map((declaration, at) => {
        const reader = new ByteReader(declaration.data.ahead());
        const [bits, handle, uuid] = [reader.u8(), reader.little(2), uuidFrom(reader.bytes())];
        const properties = (Object.keys(PROPERTIES) as Property[]).filter((name) => bits & PROPERTIES[name]);
        return { uuid, service, properties, handle, end: (own[at + 1]?.handle ?? last + 1) - 1 };
      });
      return { uuid: service, characteristics };
    });
  }

  /** The handle of its client configuration. */
  async configurationOf({ handle, end }: RemoteCharacteristic): Promise<number | undefined> {
    const descriptors = await this.#list(ATT.findInformation, handle + 1, end);
    return descriptors.find(({ data }) => uuidFrom(data.bytes()) === TYPES.configuration)?.handle;
  }

  async read(handle: number): Promise<Buffer> {
    let part = (await this.#request(ATT.read, le16(handle))).bytes();
    let value = part;
    try {
      while (part.length === this.#link.mtu - 1 && value.length < MAX_VALUE_BYTES) {
        part = (await this.#request(ATT.readBlob, le16(handle, value.length))).bytes();
        value = joined(value, part);
      }
    } catch (error) {
      if (!isAttError(error, 'attribute_not_long', 'invalid_offset')) throw error;
    }
    return value;
  }

  async write(handle: number, value: Buffer): Promise<void> {
    const { mtu } = this.#link;
    if (value.length <= mtu - 3) return void (await this.#request(ATT.write, le16(handle), value));
    try {
      for (const [at, part] of [...piecesOf(value, mtu - 5)].entries()) {
        const sent = joined(le16(handle, at * (mtu - 5)), part);
        const echo = await this.#request(ATT.prepareWrite, sent);
        if (!echo.bytes().equals(sent)) throw new PeerFault('the device changed a part of a long write');
      }
    } catch (error) {
      if (error instanceof AttError) await this.#request(ATT.executeWrite, 0).catch(() => {});
      throw error;
    }
    await this.#request(ATT.executeWrite, 1);
  }

  async writeWithoutResponse(handle: number, value: Buffer): Promise<void> {
    const room = this.#link.mtu - 3;
    if (value.length > room) throw new Error(`a write without a response holds ${room} bytes on this link`);
    this.#link.send(CHANNELS.att, ATT.writeCommand, le16(handle), value);
    await this.#inTime(this.#link.drained());
  }

  /** Repeats a request that lists attributes until it has them all. Each entry starts with a handle. */
  async #list(opcode: number, first: number, last: number, type = ''): Promise<{ handle: number; data: ByteReader }[]> {
    const entries = [];
    for (let start = first; start <= last; ) {
      const response = await this.#request(opcode, le16(start, last), uuidBytes(type)).catch((error: unknown) => {
        if (!isAttError(error, 'attribute_not_found')) throw error;
      });
      if (!response) break;
      const mark = response.u8();
      const size = opcode === ATT.findInformation ? (mark === 1 ? 4 : 18) : mark;
      do {
        const [handle, data] = [response.little(2), new ByteReader(response.bytes(size - 2))];
        if (handle < start) throw new PeerFault('the device lists its attributes out of order');
        if (entries.push({ handle, data }) > MAX_LISTED) throw new OverLimit(`it has over ${MAX_LISTED} attributes`);
        start = Math.max(handle, opcode === ATT.readByGroup ? new ByteReader(data.ahead()).little(2) : 0) + 1;
      } while (response.remaining > 0);
    }
    return entries;
  }

  #inTime<T>(work: Promise<T>): Promise<T> {
    return inReplyTime(this.#replySecs, this.#link.signal, () => work);
  }

  async #request(opcode: number, ...parts: (number | Buffer)[]): Promise<ByteReader> {
    const answered = new Promise<Buffer>((resolve) => {
      this.#settle = resolve;
    });
    this.#link.send(CHANNELS.att, opcode, ...parts);
    const response = new ByteReader(await this.#inTime(answered));
    const kind = response.u8();
    if (kind === opcode + 1) return response;
    if (kind !== ATT.error || response.u8() !== opcode) throw new PeerFault('the device answers another request');
    const handle = response.little(2);
    throw new AttError(response.u8(), handle);
  }
}
