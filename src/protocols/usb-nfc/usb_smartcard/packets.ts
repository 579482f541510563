// CCID 1.1: the class descriptor (5.1) and the head of every bulk message (6.1, 6.2).
import { le16 } from '../../../kit/usb/packets.ts';
import { bytes, little, named, reserved, struct, u8, u32 } from '../../../wire/layout.ts';

export const HEAD_BYTES = 10;
/** The longest extended APDU. */
export const MAX_BODY_BYTES = 65_544;

const le32 = little(u32);

export const classBody = struct({
  version: le16,
  lastSlot: u8,
  voltages: u8,
  protocols: le32,
  clockKhz: le32,
  maxClockKhz: le32,
  clocks: reserved(1),
  rate: le32,
  maxRate: le32,
  rates: reserved(1),
  maxIfsd: le32,
  synchronousAndMechanical: reserved(8),
  features: le32,
  maxMessageBytes: le32,
  getResponseClass: u8,
  envelopeClass: u8,
  displayAndPinPad: reserved(3),
  busySlots: u8,
});

const TYPES = {
  setParameters: 0x61,
  powerOn: 0x62,
  powerOff: 0x63,
  getSlotStatus: 0x65,
  secure: 0x69,
  escape: 0x6b,
  getParameters: 0x6c,
  resetParameters: 0x6d,
  transfer: 0x6f,
  abort: 0x72,
  setRates: 0x73,
  dataBlock: 0x80,
  slotStatus: 0x81,
  parameters: 0x82,
  escaped: 0x83,
  rates: 0x84,
};

export type MessageType = keyof typeof TYPES;

export const head = struct({ type: named(u8, TYPES), length: le32, slot: u8, sequence: u8, details: bytes(3) });
