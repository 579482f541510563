// The files of an NFC Forum Type 4 tag, mapping version 2.
import { constant, struct, u8, u16 } from '../../../wire/layout.ts';

export const NDEF_APPLICATION = 'd2760000850101';
export const CONTAINER_FILE = 0xe103;
export const CONTAINER_BYTES = 15;
/** The NDEF file starts with the length of its message. */
export const NLEN_BYTES = 2;
/** An offset has 15 bits. */
export const MAX_FILE_BYTES = 0x7fff;
export const [GRANTED, DENIED] = [0, 0xff];

export const capabilityContainer = struct({
  length: u16,
  version: u8,
  maxRead: u16,
  maxWrite: u16,
  control: constant(u16, 0x0406, 'NDEF file control, which only mapping version 2 has'),
  file: u16,
  fileBytes: u16,
  readAccess: u8,
  writeAccess: u8,
});
