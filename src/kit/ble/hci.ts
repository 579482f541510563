// HCI's numbers and its H4 framing. Core Specification, Vol 4, Parts A and E.
import { PeerFault } from '../../wire/fault.ts';
import type { StreamReader } from '../../wire/stream-reader.ts';

export const PACKETS = { command: 1, acl: 2, event: 4 };

export const COMMANDS = {
  disconnect: 0x0406,
  set_event_mask: 0x0c01,
  reset: 0x0c03,
  read_buffer_size: 0x1005,
  le_set_event_mask: 0x2001,
  le_read_buffer_size: 0x2002,
  le_set_random_address: 0x2005,
  le_set_advertising_parameters: 0x2006,
  le_set_advertising_data: 0x2008,
  le_set_scan_response_data: 0x2009,
  le_set_advertising_enable: 0x200a,
  le_set_scan_parameters: 0x200b,
  le_set_scan_enable: 0x200c,
  le_create_connection: 0x200d,
  le_create_connection_cancel: 0x200e,
  le_connection_update: 0x2013,
  le_enable_encryption: 0x2019,
  le_long_term_key_reply: 0x201a,
  le_long_term_key_negative_reply: 0x201b,
};

export type Command = keyof typeof COMMANDS;

export const EVENTS = {
  disconnected: 0x05,
  encryptionChanged: 0x08,
  commandComplete: 0x0e,
  commandStatus: 0x0f,
  hardwareError: 0x10,
  packetsCompleted: 0x13,
  keyRefreshed: 0x30,
  le: 0x3e,
};

export const LE_EVENTS = { connected: 1, advertisingReport: 2, keyRequest: 5, extendedAdvertisingReport: 13 };

export const HANDLE_MASK = 0x0fff;
/** The own address type of every command, since we always use a static random address. */
export const RANDOM_ADDRESS = 1;
export const STATUS = { timeout: 0x08, userEnded: 0x13 };

const STATUS_TEXTS: Record<number, string> = {
  1: 'it does not know that command',
  5: 'authentication failed',
  6: 'the key is missing',
  8: 'the link timed out',
  12: 'the command is not allowed now',
  17: 'it does not support that',
  18: 'the parameters are invalid',
  19: 'the other side hung up',
  21: 'the other side was powered off',
  22: 'this side hung up',
  62: 'the connection could not be established',
};

export function statusText(status: number): string {
  return STATUS_TEXTS[status] ?? `status 0x${status.toString(16).padStart(2, '0')}`;
}

/** The next event or ACL packet, without its length. `head` is the event's code, or the handle with its flags. */
export async function readPacket(
  reader: StreamReader,
): Promise<{ type: number; head: number; body: Buffer } | undefined> {
  const type = (await reader.readExactly(1))?.readUInt8();
  if (type === undefined) return undefined;
  if (type !== PACKETS.event && type !== PACKETS.acl) throw new PeerFault('what it sends is not HCI');
  const width = type === PACKETS.acl ? 2 : 1;
  const header = await reader.readExactly(2 * width);
  const body = header && (await reader.readExactly(header.readUIntLE(width, width)));
  return body && { type, head: header.readUIntLE(0, width), body };
}
