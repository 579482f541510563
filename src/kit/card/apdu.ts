// Commands and responses of ISO 7816-4, short and extended.
import { ByteWriter } from '../../wire/byte-writer.ts';
import { PeerFault } from '../../wire/fault.ts';

/** With its status word, a response fills the 16-bit length of a vpcd frame. */
export const MAX_RESPONSE_DATA = 65_533;
export const SHORT_LE = 256;
const EXTENDED_LE = 65_536;

export const INS = {
  deactivate_file: 0x04,
  erase_record: 0x0c,
  erase_binary: 0x0e,
  verify: 0x20,
  manage_security_environment: 0x22,
  change_reference_data: 0x24,
  disable_verification: 0x26,
  enable_verification: 0x28,
  perform_security_operation: 0x2a,
  reset_retry_counter: 0x2c,
  activate_file: 0x44,
  generate_key_pair: 0x46,
  manage_channel: 0x70,
  external_authenticate: 0x82,
  get_challenge: 0x84,
  general_authenticate: 0x86,
  internal_authenticate: 0x88,
  search_binary: 0xa0,
  search_record: 0xa2,
  select: 0xa4,
  read_binary: 0xb0,
  read_record: 0xb2,
  get_response: 0xc0,
  envelope: 0xc2,
  get_data: 0xca,
  write_binary: 0xd0,
  write_record: 0xd2,
  update_binary: 0xd6,
  put_data: 0xda,
  update_record: 0xdc,
  create_file: 0xe0,
  append_record: 0xe2,
  delete_file: 0xe4,
  terminate_df: 0xe6,
  terminate_ef: 0xe8,
  terminate_card: 0xfe,
} as const;

/** These mean the same with the lowest bit set, which says that the data is BER-TLV (5.1.2). */
const HAS_ODD_FORM = [0x0e, 0x20, 0x46, 0x86, 0xa0, 0xb0, 0xb2, 0xc2, 0xca, 0xd0, 0xd6, 0xda, 0xdc];

export const SW = {
  ok: 0x9000,
  end_of_file: 0x6282,
  verification_failed: 0x6300,
  memory_failure: 0x6581,
  wrong_length: 0x6700,
  security_status_not_satisfied: 0x6982,
  authentication_blocked: 0x6983,
  conditions_not_satisfied: 0x6985,
  no_file_selected: 0x6986,
  wrong_data: 0x6a80,
  function_not_supported: 0x6a81,
  not_found: 0x6a82,
  record_not_found: 0x6a83,
  not_enough_memory: 0x6a84,
  wrong_p1_p2: 0x6a86,
  data_not_found: 0x6a88,
  wrong_offset: 0x6b00,
  instruction_not_supported: 0x6d00,
  class_not_supported: 0x6e00,
  no_diagnosis: 0x6f00,
} as const;

/** First bytes of a status word whose second is a count. */
export const [MORE_DATA, WRONG_LE] = [0x61, 0x6c];

export interface Command {
  cla: number;
  ins: number;
  p1: number;
  p2: number;
  data: Buffer;
  /** The most bytes that the response may have, if the command says. */
  le?: number;
}

export interface Response {
  data: Buffer;
  status: number;
}

export function bare(status: number): Response {
  return { data: Buffer.alloc(0), status };
}

export function hexOf(value: number, width = 1): string {
  return value.toString(16).padStart(width * 2, '0');
}

function nameOf(codes: Record<string, number>, code: number): string | undefined {
  return Object.keys(codes).find((name) => codes[name] === code);
}

export function instructionName(ins: number): string {
  return nameOf(INS, HAS_ODD_FORM.includes(ins & ~1) ? ins & ~1 : ins) ?? 'unknown';
}

export function statusName(status: number): string {
  if (status >> 4 === 0x63c) return 'verification_failed';
  return nameOf(SW, status) ?? nameOf({ more_data: MORE_DATA, wrong_le: WRONG_LE }, status >> 8) ?? 'unknown';
}

/** Undefined when the lengths fit none of the seven cases of 5.1. */
export function readCommand(apdu: Buffer): Command | undefined {
  if (apdu.length < 4) return undefined;
  const [cla = 0, ins = 0, p1 = 0, p2 = 0] = apdu;
  const isExtended = apdu.length >= 7 && apdu[4] === 0;
  const width = isExtended ? 2 : 1;
  const body = apdu.subarray(isExtended ? 5 : 4);
  const hasData = body.length > width;
  const length = hasData ? body.readUIntBE(0, width) : 0;
  const end = hasData ? width + length : 0;
  if ((hasData && length === 0) || ![0, width].includes(body.length - end)) return undefined;
  const le = body.length > end ? body.readUIntBE(end, width) || (isExtended ? EXTENDED_LE : SHORT_LE) : undefined;
  return { cla, ins, p1, p2, data: body.subarray(end - length, end), le };
}

/** It is short where that is enough. */
export function buildCommand({ cla, ins, p1, p2, data, le }: Command): Buffer {
  const isExtended = data.length >= SHORT_LE || (le ?? 0) > SHORT_LE;
  const apdu = new ByteWriter().u8(cla).u8(ins).u8(p1).u8(p2);
  if (isExtended) apdu.u8(0);
  if (data.length > 0) apdu.sized(isExtended ? 2 : 1, data);
  if (le === undefined) return apdu.done();
  return (isExtended ? apdu.u16(le % EXTENDED_LE) : apdu.u8(le % SHORT_LE)).done();
}

export function readResponse(apdu: Buffer): Response {
  if (apdu.length < 2) throw new PeerFault("the card's response has no status word");
  return { data: apdu.subarray(0, -2), status: apdu.readUInt16BE(apdu.length - 2) };
}

export function buildResponse({ data, status }: Response): Buffer {
  return new ByteWriter().bytes(data).u16(status).done();
}
