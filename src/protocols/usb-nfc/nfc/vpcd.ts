// vsmartcard's wire between a reader and a card. A frame of one byte is a control, and any other is an APDU.
import { ByteWriter } from '../../../wire/byte-writer.ts';
import type { StreamReader } from '../../../wire/stream-reader.ts';

export const VPCD_PORT = 35963;
export const MAX_FRAME_BYTES = 0xffff;
export const CONTROL = { powerOff: 0, powerOn: 1, reset: 2, getAtr: 4 };

export function frame(payload: Buffer): Buffer {
  return new ByteWriter().sized(2, payload).done();
}

export function readFrame(stream: StreamReader): Promise<Buffer | undefined> {
  return stream.readFrame({ lengthBytes: 2, maxBytes: MAX_FRAME_BYTES });
}
