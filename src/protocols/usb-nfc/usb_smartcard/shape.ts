import { descriptor, IN, type UsbShape } from '../../../kit/usb/descriptors.ts';
import { classBody, HEAD_BYTES, MAX_BODY_BYTES } from './packets.ts';

export const [COMMANDS, REPLIES, NOTICES] = [1, IN | 1, IN | 2];
export const PACKET_BYTES = 64;
/** The reader sees to voltage, clock, rate and protocol by itself, and takes whole APDUs, extended ones too. */
const FEATURES = 0x4_007a;

const traits = classBody.build({
  version: 0x0110,
  lastSlot: 0,
  voltages: 0b111,
  protocols: 0b11,
  clockKhz: 4000,
  maxClockKhz: 4000,
  rate: 10_752,
  maxRate: 344_086,
  maxIfsd: 254,
  features: FEATURES,
  maxMessageBytes: HEAD_BYTES + MAX_BODY_BYTES,
  getResponseClass: 0xff,
  envelopeClass: 0xff,
  busySlots: 1,
});

export const shape: UsbShape = {
  interfaces: [
    {
      class: 11,
      subclass: 0,
      protocol: 0,
      extra: [descriptor(0x21, traits)],
      endpoints: [
        { address: COMMANDS, type: 'bulk', maxPacket: PACKET_BYTES },
        { address: REPLIES, type: 'bulk', maxPacket: PACKET_BYTES },
        { address: NOTICES, type: 'interrupt', maxPacket: 8, interval: 16 },
      ],
    },
  ],
};
