// One link's ATT server: requests in order, and notifications and indications at the link's own pace.
import { Turns, unlessAborted, withTimeout } from '../../base/maybe-async.ts';
import { ByteReader } from '../../wire/byte-reader.ts';
import { PeerFault } from '../../wire/fault.ts';
import { ATT, AttError, MAX_MTU, MAX_VALUE_BYTES, onBehalfOf, SUBSCRIPTIONS, TRANSACTION_MS, TYPES } from './att.ts';
import { findByValue, findInformation, readByGroup, readByType } from './att-discovery.ts';
import type { Afterwards, Attribute, Characteristic } from './database.ts';
import { joined, le16 } from './fields.ts';
import { type AclLink, CHANNELS, MIN_MTU } from './link.ts';

const MAX_WAITING_REQUESTS = 1024;
const MAX_WAITING_SENDS = 256;
const MAX_PREPARED = 64;
const IS_COMMAND = 0x40;
const NOTHING = Buffer.alloc(0);

export class AttServer<C> {
  /** By the handle of a characteristic's value. */
  subscriptions = new Map<number, number>();
  #link: AclLink;
  #table: readonly Attribute<C>[];
  #central: C;
  #trouble: (error: unknown) => void;
  #requests = new Turns();
  #sends = new Turns();
  #prepared: { handle: number; offset: number; part: Buffer }[] = [];
  /** The rest of a long read comes from here, so that it is one value and one question. */
  #lastRead: { handle: number; value: Buffer } | undefined;
  #afterwards: Afterwards[] = [];
  #confirm: (() => void) | undefined;

  constructor(link: AclLink, table: readonly Attribute<C>[], central: C, trouble: (error: unknown) => void) {
    this.#link = link;
    this.#table = table;
    this.#central = central;
    this.#trouble = trouble;
  }

  /** There is no room for another `send`. */
  get isBehind(): boolean {
    return this.#sends.waiting >= MAX_WAITING_SENDS;
  }

  receive(pdu: Buffer): void {
    if (pdu[0] === ATT.confirmation) this.#confirm?.();
    else if (this.#requests.waiting < MAX_WAITING_REQUESTS)
      void this.#requests.take(() => this.#answer(pdu).catch(this.#trouble));
    else {
      // Dropping one would leave a hole in a stream that nobody is told of.
      void this.#link.disconnect();
      throw new PeerFault(`over ${MAX_WAITING_REQUESTS} requests wait for their answers`);
    }
  }

  isSubscribed(characteristic: Characteristic<C>): boolean {
    return this.subscriptions.has(this.#handleOf(characteristic));
  }

  /** Takes on the subscriptions of a bond, which then keeps them. */
  adopt(kept: Map<number, number>): void {
    const restored = [...kept.keys()].filter((handle) => !this.subscriptions.has(handle));
    for (const [handle, bits] of this.subscriptions) kept.set(handle, bits);
    this.subscriptions = kept;
    for (const handle of restored) this.#tell(this.#at(handle).of?.characteristic, true);
  }

  /** Notifies or indicates each value, for as long as the peer is subscribed. The MTU cuts a long one short. */
  async send(characteristic: Characteristic<C>, values: Iterable<Buffer> | AsyncIterable<Buffer>): Promise<void> {
    if (this.isBehind) return this.#trouble(new PeerFault(`dropped a value: ${MAX_WAITING_SENDS} wait to be sent`));
    const [link, handle] = [this.#link, this.#handleOf(characteristic)];
    const sendAll = async (): Promise<void> => {
      for await (const value of values) {
        const bits = this.subscriptions.get(handle);
        if (!bits || link.signal.aborted || (characteristic.isSecure && !link.isEncrypted)) return;
        const opcode = bits & SUBSCRIPTIONS.notify ? ATT.notification : ATT.indication;
        link.send(CHANNELS.att, opcode, le16(handle), value.subarray(0, link.mtu - 3));
        await (opcode === ATT.indication ? this.#confirmed() : link.drained());
      }
    };
    await this.#sends.take(() => sendAll().catch((error) => link.signal.aborted || this.#trouble(error)));
  }

  async #confirmed(): Promise<void> {
    const confirmed = new Promise<void>((resolve) => {
      this.#confirm = resolve;
    });
    const late = new PeerFault(`an indication was not confirmed in ${TRANSACTION_MS / 1000} s`);
    await withTimeout(TRANSACTION_MS, late, this.#link.signal, (signal) => unlessAborted(confirmed, signal)).catch(
      (error: unknown) => {
        void this.#link.disconnect();
        throw error;
      },
    );
  }

  #handleOf(characteristic: Characteristic<C>): number {
    return this.#table.find(({ of }) => of?.characteristic === characteristic)?.handle ?? 0;
  }

  #tell(characteristic: Characteristic<C> | undefined, isOn: boolean): void {
    Promise.resolve()
      .then(() => characteristic?.subscribed?.(this.#central, isOn))
      .catch(this.#trouble);
  }

  async #answer(pdu: Buffer): Promise<void> {
    const request = new ByteReader(pdu);
    const opcode = request.u8();
    const isCommand = Boolean(opcode & IS_COMMAND);
    if (this.#link.signal.aborted || (isCommand && opcode !== ATT.writeCommand)) return;
    try {
      const response = await this.#perform(opcode, request);
      if (!isCommand) this.#link.send(CHANNELS.att, opcode + 1, response.subarray(0, this.#link.mtu - 1));
    } catch (error) {
      const isKnown = error instanceof AttError;
      const { code, handle = 0 } = isKnown
        ? error
        : new AttError(error instanceof PeerFault ? 'invalid_pdu' : 'unlikely_error');
      if (!isCommand) this.#link.send(CHANNELS.att, ATT.error, opcode, le16(handle), code);
      if (!isKnown) this.#trouble(error);
    }
    for (const work of this.#afterwards.splice(0)) work?.();
  }

  async #perform(opcode: number, request: ByteReader): Promise<Buffer> {
    const { mtu } = this.#link;
    /** The last field of a request that has a fixed length. */
    const last = (width: number): number => {
      if (request.remaining > width) throw new PeerFault('a request is too long');
      return request.little(width);
    };
    switch (opcode) {
      case ATT.exchangeMtu:
        this.#link.mtu = Math.max(MIN_MTU, Math.min(MAX_MTU, last(2)));
        return le16(MAX_MTU);
      case ATT.findInformation:
        return findInformation(this.#table, request, mtu);
      case ATT.findByValue:
        return findByValue(this.#table, request, mtu);
      case ATT.readByGroup:
        return readByGroup(this.#table, request, mtu);
      case ATT.readByType:
        return readByType(this.#table, request, mtu, (handle) => this.#read(handle));
      case ATT.read:
        return this.#read(last(2));
      case ATT.readBlob:
        return this.#read(request.little(2), last(2));
      case ATT.readMultiple: {
        const handles = [request.little(2), request.little(2)];
        while (request.remaining > 0) handles.push(request.little(2));
        const values = [];
        for (const handle of handles) values.push(await this.#read(handle));
        return Buffer.concat(values);
      }
      case ATT.write:
      case ATT.writeCommand:
        await this.#write(this.#writable(request.little(2), opcode === ATT.writeCommand), request.bytes());
        return NOTHING;
      case ATT.prepareWrite: {
        const echo = request.ahead();
        const [handle, offset, part] = [request.little(2), request.little(2), request.bytes()];
        this.#writable(handle);
        if (this.#prepared.length >= MAX_PREPARED) throw new AttError('prepare_queue_full', handle);
        this.#prepared.push({ handle, offset, part });
        return echo;
      }
      case ATT.executeWrite:
        await this.#execute(last(1));
        return NOTHING;
      default:
        throw new AttError('request_not_supported');
    }
  }

  #at(handle: number): Attribute<C> {
    const attribute = this.#table[handle - 1];
    if (!attribute) throw new AttError('invalid_handle', handle);
    return attribute;
  }

  #checkSecurity({ of, handle }: Attribute<C>): void {
    if (of?.characteristic.isSecure && !this.#link.isEncrypted)
      throw new AttError('insufficient_authentication', handle);
  }

  async #read(handle: number, offset = 0): Promise<Buffer> {
    const attribute = this.#at(handle);
    const { fixed = NOTHING, of } = attribute;
    let value = of ? le16(this.subscriptions.get(of.handle) ?? 0) : fixed;
    if (of?.handle === handle) {
      const { characteristic } = of;
      if (!characteristic.properties.includes('read')) throw new AttError('read_not_permitted', handle);
      this.#checkSecurity(attribute);
      const fresh = () => characteristic.read?.(this.#central) ?? characteristic.value ?? NOTHING;
      const begun = offset > 0 && this.#lastRead?.handle === handle ? this.#lastRead.value : undefined;
      value = begun ?? (await onBehalfOf(handle, fresh));
      this.#lastRead = { handle, value };
    }
    if (offset > value.length) throw new AttError('invalid_offset', handle);
    return value.subarray(offset);
  }

  #writable(handle: number, isCommand = false): Attribute<C> {
    const attribute = this.#at(handle);
    const { of, type } = attribute;
    const needed = isCommand ? 'write_without_response' : 'write';
    if (!of || (type !== TYPES.configuration && !of.characteristic.properties.includes(needed)))
      throw new AttError('write_not_permitted', handle);
    this.#checkSecurity(attribute);
    return attribute;
  }

  async #write({ handle, of }: Attribute<C>, value: Buffer): Promise<void> {
    const { characteristic, handle: valueHandle } = of as NonNullable<typeof of>;
    const length = handle === valueHandle ? (characteristic.length ?? value.length) : 2;
    if (value.length !== length || length > MAX_VALUE_BYTES) throw new AttError('invalid_length', handle);
    if (handle === valueHandle) {
      this.#afterwards.push(await onBehalfOf(handle, () => characteristic.write?.(this.#central, value)));
      [characteristic.value, this.#lastRead] = [value, undefined];
      return;
    }
    const bits = value.readUInt16LE() & (SUBSCRIPTIONS.notify | SUBSCRIPTIONS.indicate);
    const lacks = (kind: 'notify' | 'indicate'): boolean =>
      Boolean(bits & SUBSCRIPTIONS[kind]) && !characteristic.properties.includes(kind);
    if (lacks('notify') || lacks('indicate')) throw new AttError('value_not_allowed', handle);
    if (this.subscriptions.has(valueHandle) !== bits > 0)
      this.#afterwards.push(() => this.#tell(characteristic, bits > 0));
    if (bits) this.subscriptions.set(valueHandle, bits);
    else this.subscriptions.delete(valueHandle);
  }

  /** Every value is put together and checked before the first is written. A part replaces all that follows its offset. */
  async #execute(flags: number): Promise<void> {
    const parts = this.#prepared.splice(0);
    if (flags > 1) throw new PeerFault('a request to execute writes has unknown flags');
    const values = new Map<number, Buffer>();
    for (const { handle, offset, part } of flags === 1 ? parts : []) {
      const earlier = values.get(handle) ?? this.#at(handle).of?.characteristic.value ?? NOTHING;
      if (offset > earlier.length) throw new AttError('invalid_offset', handle);
      if (offset + part.length > MAX_VALUE_BYTES) throw new AttError('invalid_length', handle);
      values.set(handle, joined(earlier.subarray(0, offset), part));
    }
    for (const [handle, value] of values) await this.#write(this.#writable(handle), value);
  }
}
