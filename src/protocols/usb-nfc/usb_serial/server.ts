import { z } from 'zod';
import { bytesReceived, sendAliases, sendBytes } from '../../../kit/byte-stream.ts';
import { bytesOf, describeBytes } from '../../../kit/bytes.ts';
import type { Answer } from '../../../kit/peer.ts';
import { Stall } from '../../../kit/usb/bus.ts';
import { defineUsbDevice } from '../../../kit/usb/device.ts';
import { CLASS_READ, CLASS_WRITE } from '../../../kit/usb/packets.ts';
import { type ActionOf, notice, said } from '../../../kit/vocabulary.ts';
import { decode } from '../../../wire/layout.ts';
import { ACM_REQUEST, DATA_IN, lineCoding, shape } from './acm.ts';

const MAX_EVENT_BYTES = 64 * 1024;
const [LF, CR] = [0x0a, 0x0d];

const pushes = { send_serial_data: sendBytes };

const events = {
  usb_serial_opened: notice({
    about: 'A program on the computer has opened the port.',
    fields: {},
    example: {},
    answers: pushes,
    opening: true,
  }),
  usb_serial_data_received: bytesReceived('The computer wrote to the port.', pushes),
  usb_serial_settings_changed: notice({
    about: "The computer has changed the line's settings.",
    fields: { baud_rate: z.int(), data_bits: z.int(), parity: z.string(), stop_bits: z.number() },
    example: { baud_rate: 115_200, data_bits: 8, parity: 'none', stop_bits: 1 },
    answers: pushes,
    unplanned: true,
  }),
};

const params = {
  lines: said(
    z
      .boolean()
      .default(true)
      .describe('An event is a line, up to CR, LF or both. If false, it is whatever has arrived.'),
    /\b(?:in\s+)?(?:raw|binary)\s+mode\b/i,
    () => false,
  ),
};

/** How many bytes the first event takes, or 0 if more must come. */
function eventLength(input: Buffer, lines: boolean): number {
  const ahead = input.subarray(0, MAX_EVENT_BYTES);
  const end = lines ? ahead.findIndex((byte) => byte === CR || byte === LF) : -1;
  if (end >= 0) return end + (input[end] === CR && input[end + 1] === LF ? 2 : 1);
  return lines && ahead.length < MAX_EVENT_BYTES ? 0 : ahead.length;
}

export default defineUsbDevice({
  usbId: '1209:0003',
  product: 'Serial port',
  shape,
  params,
  events,
  pushes,
  legacy: sendAliases('send_serial_data'),
  attach(peer, bus) {
    const send = (step: ActionOf<typeof pushes>): void => bus.send(DATA_IN, [bytesOf(step)]);
    const apply = (answer: Answer<ActionOf<typeof pushes>>): void => void (answer.ok && answer.actions.forEach(send));
    let coding = lineCoding.build({ baud: 9600, halfStopBits: 0, parity: 'none', dataBits: 8 });
    let input: Buffer = Buffer.alloc(0);
    let [isOpen, endedWithCr] = [false, false];
    peer.onPush(send);

    function setCoding(data: Buffer): void {
      const { baud, halfStopBits, parity, dataBits } = decode(lineCoding, data);
      if (typeof parity === 'number' || halfStopBits > 2) throw new Stall();
      if (data.equals(coding)) return;
      coding = data;
      const settings = { baud_rate: baud, data_bits: dataBits, parity, stop_bits: 1 + halfStopBits / 2 };
      bus.inBackground(async () => apply(await peer.ask('usb_serial_settings_changed', settings)));
    }

    function setOpen(isReady: boolean): void {
      if (isReady && !isOpen) bus.inBackground(async () => apply(await peer.ask('usb_serial_opened', {})));
      if (!isReady) input = Buffer.alloc(0);
      isOpen = isReady;
    }

    return {
      control({ requestType, request, value }, data) {
        if (requestType === CLASS_READ && request === ACM_REQUEST.getLineCoding) return coding;
        if (requestType !== CLASS_WRITE) throw new Stall();
        if (request === ACM_REQUEST.setLineCoding) setCoding(data);
        else if (request === ACM_REQUEST.setControlLines) setOpen(Boolean(value & 1));
        else if (request !== ACM_REQUEST.sendBreak) throw new Stall();
        return undefined;
      },
      async receive(data) {
        const { lines } = peer.params;
        // The LF of a CRLF may come in a transfer of its own.
        let rest = Buffer.concat([input, lines && endedWithCr && data[0] === LF ? data.subarray(1) : data]);
        endedWithCr = data.at(-1) === CR;
        for (
          let length = eventLength(rest, lines);
          length > 0 && !peer.signal.aborted;
          length = eventLength(rest, lines)
        ) {
          const bytes = rest.subarray(0, length);
          rest = rest.subarray(length);
          apply(
            await peer.ask('usb_serial_data_received', () => describeBytes(bytes), { bytes: length, store: () => [] }),
          );
        }
        input = rest;
      },
    };
  },
});
