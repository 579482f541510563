// HID 1.11, 6 and 7: the descriptors and requests of a device whose reports have no ids.

import { Stall, type UsbFunction } from './bus.ts';
import { descriptor, IN, type UsbInterface } from './descriptors.ts';
import { CLASS_READ, CLASS_WRITE, le16 } from './packets.ts';
import { REQUEST } from './standard-requests.ts';

export const [HID_IN, HID_OUT] = [IN | 1, 1];
const [HID_DESCRIPTOR, REPORT_DESCRIPTOR] = [0x21, 0x22];
const [GET_REPORT, GET_IDLE, GET_PROTOCOL, SET_REPORT, SET_IDLE, SET_PROTOCOL] = [1, 2, 3, 9, 10, 11];
const [INPUT, OUTPUT] = [1, 2];

export interface Hid {
  reportDescriptor: Buffer;
  /** The size of an input report. */
  inBytes: number;
  /** Output reports of this size get an endpoint. Without one they come as control requests. */
  outBytes?: number;
  /** What a BIOS may take it for. */
  boot?: 'keyboard' | 'mouse';
}

function hidDescriptor({ reportDescriptor }: Hid): Buffer {
  const body = [le16.build(0x0111), Buffer.of(0, 1, REPORT_DESCRIPTOR), le16.build(reportDescriptor.length)];
  return descriptor(HID_DESCRIPTOR, Buffer.concat(body));
}

export function hidInterface(hid: Hid): UsbInterface {
  const { inBytes, outBytes, boot } = hid;
  const endpoint = (address: number, maxPacket: number) =>
    ({ address, type: 'interrupt', maxPacket, interval: 5 }) as const;
  return {
    class: 3,
    subclass: boot ? 1 : 0,
    protocol: [undefined, 'keyboard', 'mouse'].indexOf(boot),
    extra: [hidDescriptor(hid)],
    endpoints: [endpoint(HID_IN, inBytes), ...(outBytes ? [endpoint(HID_OUT, outBytes)] : [])],
  };
}

/** `onOutput` gets each output report, however it comes. */
export function hidFunction(hid: Hid, onOutput?: (report: Buffer) => void | Promise<void>): UsbFunction {
  let [idle, protocol] = [0, 1];
  return {
    receive: onOutput,
    async control({ requestType, request, value, index }, data) {
      const kind = value >> 8;
      if (index !== 0) throw new Stall();
      if (requestType === (IN | 1) && request === REQUEST.getDescriptor) {
        if (kind === REPORT_DESCRIPTOR) return hid.reportDescriptor;
        if (kind === HID_DESCRIPTOR) return hidDescriptor(hid);
      } else if (requestType === CLASS_READ) {
        if (request === GET_REPORT && kind === INPUT) return Buffer.alloc(hid.inBytes);
        if (request === GET_IDLE) return Buffer.of(idle);
        if (request === GET_PROTOCOL) return Buffer.of(protocol);
      } else if (requestType === CLASS_WRITE) {
        if (request === SET_IDLE) idle = kind;
        else if (request === SET_PROTOCOL && value <= 1) protocol = value;
        else if (request === SET_REPORT && kind === OUTPUT && onOutput && data.length > 0) await onOutput(data);
        else throw new Stall();
        return undefined;
      }
      throw new Stall();
    },
  };
}
