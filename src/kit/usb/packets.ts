// USB/IP 1.1.1, as the Linux kernel's usbip_protocol.rst has it, and the setup packet of USB 2.0, 9.3.
import {
  bytes,
  constant,
  int,
  little,
  named,
  reserved,
  struct,
  text,
  u8,
  u16,
  u32,
  type ValueOf,
} from '../../wire/layout.ts';

export const USBIP_PORT = 3240;
export const MAX_TRANSFER_BYTES = 4 * 1024 * 1024;
export const SIZES = { operation: 8, busId: 32, device: 312, listedInterface: 4, urb: 48 };
/** The negative errno of Linux that ends a transfer. */
export const URB_STATUS = { ok: 0, stall: -32, overflow: -75, unlinked: -104 };
export const OPERATION_STATUS = { ok: 0, unavailable: 1, busy: 2, broken: 3, missing: 4, failed: 5 };

export const le16 = little(u16);

export const operation = struct({
  version: constant(u16, 0x0111, 'USB/IP version'),
  code: named(u16, { list: 0x8005, listed: 0x0005, import: 0x8003, imported: 0x0003 }),
  status: named(u32, OPERATION_STATUS),
});

export const busId = text(SIZES.busId);

export const exportedDevice = struct({
  path: text(256),
  busId,
  busNumber: u32,
  deviceNumber: u32,
  speed: named(u32, { low: 1, full: 2, high: 3, wireless: 4, super: 5, super_plus: 6 }),
  vendor: u16,
  product: u16,
  release: u16,
  class: u8,
  subclass: u8,
  protocol: u8,
  configuration: u8,
  configurations: u8,
  interfaces: u8,
});

export const listedInterface = struct({ class: u8, subclass: u8, protocol: u8, padding: reserved(1) });

/** The head of all four messages that follow an import. */
export const urb = struct({
  command: named(u32, { submit: 1, unlink: 2, submitted: 3, unlinked: 4 }),
  sequence: u32,
  device: u32,
  direction: named(u32, { out: 0, in: 1 }),
  endpoint: u32,
  /** A submission's flags, the sequence number to unlink, or a reply's status. */
  detail: int(4),
  length: u32,
  startFrame: reserved(4),
  isochronousPackets: int(4),
  interval: u32,
  setup: bytes(8),
});

export type Urb = ValueOf<typeof urb>;

export const setupPacket = struct({ requestType: u8, request: u8, value: le16, index: le16, length: le16 });

/** The `requestType` of a class's own requests to an interface. */
export const [CLASS_READ, CLASS_WRITE] = [0xa1, 0x21];

export type Setup = ValueOf<typeof setupPacket>;
