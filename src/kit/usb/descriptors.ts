// USB 2.0, 9.6: a device's descriptors from plain objects, and back.
import { ByteReader } from '../../wire/byte-reader.ts';
import { PeerFault } from '../../wire/fault.ts';
import { decode, struct, u8 } from '../../wire/layout.ts';
import { le16 } from './packets.ts';

export const DESCRIPTOR = { device: 1, configuration: 2, string: 3, interface: 4, endpoint: 5, qualifier: 6 };
export const US_ENGLISH = 0x0409;
/** Set in the address of an endpoint that sends to the host. */
export const IN = 0x80;
const CONTROL_PACKET_BYTES = 64;

export interface UsbClass {
  class: number;
  subclass: number;
  protocol: number;
}

export interface UsbEndpoint {
  address: number;
  type: 'control' | 'isochronous' | 'bulk' | 'interrupt';
  maxPacket: number;
  interval?: number;
}

export interface UsbInterface extends UsbClass {
  /** The class's own descriptors, which go before the endpoints. */
  extra?: Buffer[];
  endpoints: UsbEndpoint[];
}

/** A device with one configuration. Its interfaces are numbered from 0, and have no alternate settings. */
export interface UsbShape {
  /** Full unless it is given. At high speed a bulk endpoint's packets are 512 bytes. */
  speed?: 'full' | 'high';
  /** For a device whose interfaces make one function together. */
  deviceClass?: number;
  interfaces: UsbInterface[];
}

export const deviceBody = struct({
  usb: le16,
  class: u8,
  subclass: u8,
  protocol: u8,
  maxPacket: u8,
  vendor: le16,
  product: le16,
  release: le16,
  manufacturerText: u8,
  productText: u8,
  serialText: u8,
  configurations: u8,
});

export const configurationBody = struct({
  totalBytes: le16,
  interfaces: u8,
  value: u8,
  text: u8,
  attributes: u8,
  maxPower: u8,
});

const interfaceBody = struct({
  number: u8,
  alternate: u8,
  endpoints: u8,
  class: u8,
  subclass: u8,
  protocol: u8,
  text: u8,
});
const TYPES = ['control', 'isochronous', 'bulk', 'interrupt'] as const;
const endpointBody = struct({ address: u8, attributes: u8, maxPacket: le16, interval: u8 });

export function descriptor(type: number, body: Buffer): Buffer {
  return Buffer.concat([Buffer.of(body.length + 2, type), body]);
}

/** Its strings have the numbers 1, 2 and 3. */
export function deviceDescriptor(shape: UsbShape, ids: { vendor: number; product: number; release: number }): Buffer {
  const kind = { class: shape.deviceClass ?? 0, subclass: 0, protocol: 0 };
  const texts = { manufacturerText: 1, productText: 2, serialText: 3 };
  const fields = { usb: 0x0200, ...kind, maxPacket: CONTROL_PACKET_BYTES, ...ids, ...texts, configurations: 1 };
  return descriptor(DESCRIPTOR.device, deviceBody.build(fields));
}

export function configurationDescriptor({ interfaces }: UsbShape): Buffer {
  const rest = Buffer.concat(
    interfaces.flatMap(({ extra = [], endpoints, ...kind }, number) => [
      descriptor(
        DESCRIPTOR.interface,
        interfaceBody.build({ ...kind, number, alternate: 0, endpoints: endpoints.length, text: 0 }),
      ),
      ...extra,
      ...endpoints.map(({ type, interval = 0, ...endpoint }) =>
        descriptor(DESCRIPTOR.endpoint, endpointBody.build({ ...endpoint, attributes: TYPES.indexOf(type), interval })),
      ),
    ]),
  );
  // It draws 100 mA from the bus.
  const head = { interfaces: interfaces.length, value: 1, text: 0, attributes: 0x80, maxPower: 50 };
  const body = configurationBody.build({ ...head, totalBytes: 9 + rest.length });
  return Buffer.concat([descriptor(DESCRIPTOR.configuration, body), rest]);
}

/** The interfaces of a whole configuration descriptor, each in its first setting. */
export function readInterfaces(configuration: Buffer): UsbInterface[] {
  const interfaces: UsbInterface[] = [];
  let current: UsbInterface | undefined;
  for (const reader = new ByteReader(configuration); reader.remaining > 0; ) {
    const length = reader.u8();
    if (length < 2) throw new PeerFault('a descriptor is shorter than its own head');
    const [type, body] = [reader.u8(), reader.bytes(length - 2)];
    if (type === DESCRIPTOR.interface) {
      const { alternate, subclass, protocol, class: code } = decode(interfaceBody, body);
      current = alternate === 0 ? { class: code, subclass, protocol, endpoints: [] } : undefined;
      if (current) interfaces.push(current);
    } else if (type === DESCRIPTOR.endpoint) {
      const { attributes, maxPacket, ...endpoint } = decode(endpointBody, body);
      current?.endpoints.push({ ...endpoint, type: TYPES[attributes & 3] ?? 'control', maxPacket: maxPacket & 0x7ff });
    }
  }
  return interfaces;
}
