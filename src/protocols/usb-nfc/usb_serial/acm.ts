// CDC 1.2 and its PSTN subclass: the abstract control model.
import { descriptor, IN, type UsbShape } from '../../../kit/usb/descriptors.ts';
import { little, named, struct, u8, u32 } from '../../../wire/layout.ts';

export const [DATA_IN, DATA_OUT] = [IN | 1, 1];
export const ACM_REQUEST = { setLineCoding: 0x20, getLineCoding: 0x21, setControlLines: 0x22, sendBreak: 0x23 };
const PARITIES = { none: 0, odd: 1, even: 2, mark: 3, space: 4 };

export const lineCoding = struct({ baud: little(u32), halfStopBits: u8, parity: named(u8, PARITIES), dataBits: u8 });

const functional = (...body: number[]): Buffer => descriptor(0x24, Buffer.from(body));

export const shape: UsbShape = {
  deviceClass: 2,
  interfaces: [
    {
      class: 2,
      subclass: 2,
      // With no protocol named, a modem manager has less cause to probe the port with AT commands.
      protocol: 0,
      // The header, call management, the requests that it takes, and the union of its two interfaces.
      extra: [functional(0, 0x20, 0x01), functional(1, 0, 1), functional(2, 0x06), functional(6, 0, 1)],
      endpoints: [{ address: IN | 2, type: 'interrupt', maxPacket: 16, interval: 32 }],
    },
    {
      class: 10,
      subclass: 0,
      protocol: 0,
      endpoints: [DATA_IN, DATA_OUT].map((address) => ({ address, type: 'bulk', maxPacket: 64 })),
    },
  ],
};
