// A CCID reader with one slot, for one host.
import type { Card } from '../../../kit/card/card.ts';
import { type Bus, Stall, type UsbFunction } from '../../../kit/usb/bus.ts';
import type { Setup } from '../../../kit/usb/packets.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { HEAD_BYTES, head, MAX_BODY_BYTES, type MessageType } from './packets.ts';
import { NOTICES, PACKET_BYTES, REPLIES } from './shape.ts';

/** A host allows a card about a second and a half, unless it is asked for more. */
const MORE_TIME_MS = 700;
const MAX_UNREAD_REPLIES = 64;
const NOTHING = Buffer.alloc(0);
const [CLASS_WRITE, ABORT, SLOT_CHANGED] = [0x21, 1, 0x50];
const [ACTIVE, INACTIVE, ABSENT, FAILED, MORE_TIME] = [0, 1, 2, 0x40, 0x80];
/** 6.2.6. Those under 0x80 are the offset of the field at fault. */
const ERROR = { unsupported: 0, length: 1, slot: 5, detail: 7, level: 8, mute: 0xfe, aborted: 0xff };
/** Where a block stands in its APDU (6.1.4), and the reader's wish for the next. */
const [WHOLE, FIRST, LAST, MIDDLE, GO_ON] = [0, 1, 2, 3, 0x10];
/** The defaults of ISO 7816-3 for T=0 and T=1, as 6.1.7 lays them out. */
const [T0, T1] = [Buffer.of(0x11, 0, 0, 10, 0), Buffer.of(0x11, 0x10, 0, 0x4d, 0, 32, 0)];

const REPLY_TO: Partial<Record<MessageType | number, MessageType>> = {
  powerOn: 'dataBlock',
  transfer: 'dataBlock',
  secure: 'dataBlock',
  getParameters: 'parameters',
  setParameters: 'parameters',
  resetParameters: 'parameters',
  escape: 'escaped',
  setRates: 'rates',
};
const BODILESS: unknown[] = ['powerOn', 'powerOff', 'getSlotStatus', 'getParameters', 'resetParameters', 'abort'];

type Head = ValueOf<typeof head>;

interface Outcome {
  error?: number;
  data?: Buffer;
  /** The last byte of the head: the place in a chain, or the protocol. */
  detail?: number;
  status?: number;
}

export class Reader implements UsbFunction {
  #bus: Bus;
  #atr: Buffer;
  #powerUp: () => Card;
  #isPresent: boolean;
  /** While it has power. */
  #card: Card | undefined;
  #parameters: Buffer = T1;
  #input: Buffer = NOTHING;
  #chained: Buffer | undefined;
  #running: { stop: AbortController; done: Promise<void> } | undefined;

  constructor(bus: Bus, atr: Buffer, isPresent: boolean, powerUp: () => Card) {
    this.#bus = bus;
    this.#atr = atr;
    this.#isPresent = isPresent;
    this.#powerUp = powerUp;
  }

  setPresent(isPresent: boolean): void {
    if (isPresent === this.#isPresent) return;
    this.#isPresent = isPresent;
    this.#powerOff();
    this.#notify();
  }

  configured(): void {
    this.#powerOff();
    this.#running = undefined;
    this.#input = NOTHING;
    if (this.#isPresent) this.#notify();
  }

  detached(): void {
    this.#powerOff();
  }

  control({ requestType, request, value }: Setup): undefined {
    if (requestType !== CLASS_WRITE || request !== ABORT || value & 0xff) throw new Stall();
    this.#running?.stop.abort();
    this.#chained = undefined;
  }

  /** A message goes on in the next transfer only after a full packet. A command waits for the one before it. */
  async receive(data: Buffer): Promise<void> {
    const message = Buffer.concat([this.#input, data]);
    if (message.length === 0) return;
    const command = decode(head, Buffer.concat([message], HEAD_BYTES));
    const missing = HEAD_BYTES + command.length - message.length;
    const isTooLong = command.length > MAX_BODY_BYTES;
    const goesOn = missing > 0 && !isTooLong && data.length > 0 && data.length % PACKET_BYTES === 0;
    this.#input = goesOn ? message : NOTHING;
    if (goesOn) return;
    await this.#running?.done;
    // The card must not act on commands whose replies would be lost.
    if ((this.#bus.inEndpoint(REPLIES)?.unread ?? 0) >= MAX_UNREAD_REPLIES) throw new Stall();
    const isWrong = missing !== 0 || isTooLong || (command.length > 0 && BODILESS.includes(command.type));
    const outcome = isWrong ? { error: ERROR.length } : this.#perform(command, message.subarray(HEAD_BYTES));
    if (outcome) this.#reply(command, outcome);
  }

  /** Undefined when the reply comes later. */
  #perform(command: Head, body: Buffer): Outcome | undefined {
    const detail = command.details.readUInt8();
    if (command.slot !== 0) return { error: ERROR.slot };
    switch (command.type) {
      case 'getSlotStatus':
      case 'abort':
        return {};
      case 'powerOff':
        this.#powerOff();
        return {};
      case 'powerOn':
        if (detail > 3) return { error: ERROR.detail };
        if (!this.#isPresent) return { error: ERROR.mute };
        this.#powerOff();
        this.#card = this.#powerUp();
        return { data: this.#atr };
      case 'setParameters':
        if (detail > 1) return { error: ERROR.detail };
        return body.length === (detail ? T1 : T0).length ? this.#useParameters(body) : { error: ERROR.length };
      case 'resetParameters':
        return this.#useParameters(T1);
      case 'getParameters':
        return this.#useParameters(this.#parameters);
      case 'transfer':
        return this.#transfer(command, body);
      default:
        return { error: ERROR.unsupported };
    }
  }

  #useParameters(data: Buffer): Outcome {
    if (!this.#isPresent) return { error: ERROR.mute };
    this.#parameters = data;
    return { data, detail: Number(data.length === T1.length) };
  }

  #transfer(command: Head, body: Buffer): Outcome | undefined {
    const level = command.details.readUInt16LE(1);
    const before = level === WHOLE || level === FIRST ? NOTHING : level <= MIDDLE && this.#chained;
    const card = this.#card;
    this.#chained = undefined;
    if (!card) return { error: ERROR.mute };
    if (!before) return { error: ERROR.level };
    const apdu = Buffer.concat([before, body]);
    if (apdu.length > MAX_BODY_BYTES) return { error: ERROR.length };
    if (level !== WHOLE && level !== LAST) {
      this.#chained = apdu;
      return { detail: GO_ON };
    }
    const stop = new AbortController();
    const done = this.#transmit(command, card, apdu, stop);
    this.#running = { stop, done };
    // The host reads only once this transfer has completed, so it must not wait for the answer.
    this.#bus.inBackground(() => done);
    return undefined;
  }

  async #transmit(command: Head, card: Card, apdu: Buffer, stop: AbortController): Promise<void> {
    const timer = setInterval(() => this.#reply(command, { status: MORE_TIME, error: 1 }), MORE_TIME_MS);
    const data = await card.transmit(apdu, stop.signal).finally(() => clearInterval(timer));
    if (this.#running?.stop !== stop) return;
    this.#running = undefined;
    this.#reply(command, !stop.signal.aborted ? { data } : { error: this.#card ? ERROR.aborted : ERROR.mute });
  }

  #powerOff(): void {
    this.#running?.stop.abort();
    this.#card = undefined;
    this.#chained = undefined;
    this.#parameters = T1;
  }

  /** Only the latest change matters to a host that has not read the earlier ones. */
  #notify(): void {
    this.#bus.clear(NOTICES);
    this.#bus.send(NOTICES, [Buffer.of(SLOT_CHANGED, 0b10 | Number(this.#isPresent))]);
  }

  #reply({ type, slot, sequence }: Head, { error, data = NOTHING, detail = 0, status }: Outcome): void {
    const card = slot !== 0 || !this.#isPresent ? ABSENT : this.#card ? ACTIVE : INACTIVE;
    const details = Buffer.of(card | (status ?? (error === undefined ? 0 : FAILED)), error ?? 0, detail);
    const built = head.build({ type: REPLY_TO[type] ?? 'slotStatus', length: data.length, slot, sequence, details });
    this.#bus.send(REPLIES, [Buffer.concat([built, data])]);
  }
}
