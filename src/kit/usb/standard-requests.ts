// USB 2.0, 9.4: the requests by which a host enumerates and configures any device.
import { type Bus, Stall } from './bus.ts';
import {
  configurationDescriptor,
  DESCRIPTOR,
  descriptor,
  deviceDescriptor,
  IN,
  US_ENGLISH,
  type UsbShape,
} from './descriptors.ts';
import { le16, type Setup } from './packets.ts';

export const REQUEST = {
  getStatus: 0,
  clearFeature: 1,
  setFeature: 3,
  setAddress: 5,
  getDescriptor: 6,
  getConfiguration: 8,
  setConfiguration: 9,
  getInterface: 10,
  setInterface: 11,
};
export const RECIPIENT = { device: 0, interface: 1, endpoint: 2 };
const NOTHING = Buffer.alloc(0);

export interface UsbIdentity {
  vendor: number;
  product: number;
  release: number;
  /** The manufacturer, the product and the serial number. */
  texts: string[];
}

export function isStandard({ requestType, request }: Setup): boolean {
  const isOfClass = request === REQUEST.getDescriptor && requestType === (IN | RECIPIENT.interface);
  return (requestType & 0x60) === 0 && !isOfClass;
}

export class StandardRequests {
  #shape: UsbShape;
  #identity: UsbIdentity;
  #bus: Bus;
  #onConfigured: () => void;
  #configuration = 0;

  constructor(shape: UsbShape, identity: UsbIdentity, bus: Bus, onConfigured: () => void) {
    this.#shape = shape;
    this.#identity = identity;
    this.#bus = bus;
    this.#onConfigured = onConfigured;
  }

  answer(setup: Setup): Buffer {
    const reply = setup.requestType & IN ? this.#read(setup) : this.#write(setup) && NOTHING;
    if (!reply) throw new Stall();
    return reply;
  }

  #exists({ requestType, index }: Setup): boolean {
    const recipient = requestType & ~IN;
    if (recipient === RECIPIENT.interface) return index < this.#shape.interfaces.length;
    if (recipient === RECIPIENT.endpoint) return (index & ~IN) === 0 || this.#bus.isHalted(index) !== undefined;
    return recipient === RECIPIENT.device;
  }

  #read(setup: Setup): Buffer | undefined {
    const { requestType, request, value, index } = setup;
    if (!this.#exists(setup)) return undefined;
    if (request === REQUEST.getDescriptor) return this.#descriptor(value >> 8, value & 0xff);
    if (request === REQUEST.getConfiguration) return Buffer.of(this.#configuration);
    if (request === REQUEST.getInterface) return Buffer.of(0);
    if (request !== REQUEST.getStatus) return undefined;
    return le16.build(Number(requestType === (IN | RECIPIENT.endpoint) && this.#bus.isHalted(index) === true));
  }

  #write(setup: Setup): boolean {
    const { requestType, request, value, index } = setup;
    if (!this.#exists(setup)) return false;
    if (requestType === RECIPIENT.interface) return request === REQUEST.setInterface && value === 0;
    if (requestType === RECIPIENT.endpoint) {
      const isAboutHalt = value === 0 && (request === REQUEST.clearFeature || request === REQUEST.setFeature);
      if (isAboutHalt) this.#bus.setHalted(index, request === REQUEST.setFeature);
      return isAboutHalt;
    }
    if (request !== REQUEST.setConfiguration || value > 1) return request === REQUEST.setAddress;
    this.#configuration = value;
    this.#bus.reset();
    if (value === 1) this.#onConfigured();
    return true;
  }

  #descriptor(type: number, number: number): Buffer | undefined {
    const { texts, ...ids } = this.#identity;
    if (type === DESCRIPTOR.string) {
      const body = number === 0 ? le16.build(US_ENGLISH) : texts[number - 1];
      return body === undefined
        ? body
        : descriptor(type, typeof body === 'string' ? Buffer.from(body, 'utf16le') : body);
    }
    if (number !== 0) return undefined;
    if (type === DESCRIPTOR.configuration) return configurationDescriptor(this.#shape);
    const device = deviceDescriptor(this.#shape, ids);
    if (type === DESCRIPTOR.device) return device;
    // It has no configuration at its other speed.
    if (type !== DESCRIPTOR.qualifier || this.#shape.speed !== 'high') return undefined;
    return descriptor(type, Buffer.concat([device.subarray(2, 8), Buffer.alloc(2)]));
  }
}
