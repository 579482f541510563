// Chains of payloads, and the payloads that both roles write.
import { isIP } from 'node:net';
import { z } from 'zod';
import { isPrintable } from '../../../kit/bytes.ts';
import { ipBytes, ipText } from '../../../wire/addresses.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { chainedPayload, ikePacket, type NOTIFY, notification, PAYLOAD, typedData, VERSION } from './packets.ts';

const MAX_MESSAGE_BYTES = 16_384;
const MAX_PAYLOADS = 64;
const MAX_IDENTITY_BYTES = 255;
const CRITICAL = 0x80;
const [FIRST_KNOWN, LAST_KNOWN] = [33, 48];
const ID = { ipv4: 1, fqdn: 2, email: 3, ipv6: 5 };
/** It sets IKE apart from ESP on any port but 500 (RFC 3948, 2.2). */
export const MARKER = Buffer.alloc(4);
export const NO_SPI = Buffer.alloc(8);

export type Packet = ValueOf<typeof ikePacket>;
export type Message = Packet & { bytes: Buffer; isMarked: boolean };
type Head = Omit<Packet, 'first' | 'version' | 'body'>;
export interface Payload {
  type: number;
  body: Buffer;
  isCritical?: boolean;
}

export const identityField = z.string().regex(/^[ -~]{1,255}$/, 'must be 1 to 255 ASCII characters');

export function readMessage(datagram: Buffer): Message {
  if (datagram.length > MAX_MESSAGE_BYTES) throw new OverLimit(`a message is over ${MAX_MESSAGE_BYTES} bytes`);
  const isMarked =
    datagram.length >= 32 && !datagram.readUInt32BE() && datagram.readUInt32BE(28) === datagram.length - 4;
  const bytes = datagram.subarray(isMarked ? MARKER.length : 0);
  const packet = decode(ikePacket, bytes);
  if (packet.version >> 4 !== VERSION >> 4)
    throw new PeerFault(`this is IKE version ${packet.version >> 4}, and not 2`);
  if (bytes.readUInt32BE(24) !== bytes.length) throw new PeerFault('a message has the wrong length');
  return { ...packet, bytes, isMarked };
}

export function readPayloads(first: number, bytes: Buffer): Payload[] {
  const reader = new ByteReader(bytes);
  const payloads: Payload[] = [];
  for (let type = first; type !== 0; ) {
    if (payloads.length === MAX_PAYLOADS) throw new OverLimit(`a message has over ${MAX_PAYLOADS} payloads`);
    const { next, flags, body } = chainedPayload.read(reader);
    payloads.push({ type, body, isCritical: Boolean(flags & CRITICAL) });
    type = next;
  }
  return payloads;
}

export function chain(payloads: Payload[]): Buffer {
  return Buffer.concat(
    payloads.map(({ body }, at) => chainedPayload.build({ next: payloads[at + 1]?.type ?? 0, flags: 0, body })),
  );
}

export function plainMessage(head: Head, payloads: Payload[]): Buffer {
  return ikePacket.build({ ...head, version: VERSION, first: payloads[0]?.type ?? 0, body: chain(payloads) });
}

export function bodiesOf(payloads: Payload[], name: keyof typeof PAYLOAD): Buffer[] {
  return payloads.filter(({ type }) => type === PAYLOAD[name]).map(({ body }) => body);
}

export function needed(payloads: Payload[], name: keyof typeof PAYLOAD): Buffer {
  const [body] = bodiesOf(payloads, name);
  if (!body) throw new PeerFault(`a message lacks its ${name} payload`);
  return body;
}

/** RFC 7296, 3.9. */
export function nonceOf(payloads: Payload[]): Buffer {
  const nonce = needed(payloads, 'NONCE');
  if (nonce.length < 16 || nonce.length > 256) throw new PeerFault('a nonce must have 16 to 256 bytes');
  return nonce;
}

export function notify(type: keyof typeof NOTIFY, data: Buffer = Buffer.alloc(0)): Payload {
  return { type: PAYLOAD.NOTIFY, body: notification.build({ protocol: 0, spiSize: 0, type, data }) };
}

export function notificationsOf(payloads: Payload[]): ValueOf<typeof notification>[] {
  return bodiesOf(payloads, 'NOTIFY').map((body) => decode(notification, body));
}

/** The refusal that a request gets for a payload which it insists on and we do not know (RFC 7296, 2.5). */
export function unsupportedIn(payloads: Payload[]): Payload | undefined {
  const found = payloads.find(({ type, isCritical }) => isCritical && (type < FIRST_KNOWN || type > LAST_KNOWN));
  return found && notify('UNSUPPORTED_CRITICAL_PAYLOAD', Buffer.of(found.type));
}

export function writeIdentity(text: string): Buffer {
  if (isIP(text)) return typedData.build({ type: isIP(text) === 4 ? ID.ipv4 : ID.ipv6, data: ipBytes(text) });
  return typedData.build({ type: text.includes('@') ? ID.email : ID.fqdn, data: Buffer.from(text) });
}

/** An address or a name as text, and anything else as hex. */
export function readIdentity(body: Buffer): string {
  const { type, data } = decode(typedData, body);
  if (data.length > MAX_IDENTITY_BYTES) throw new OverLimit(`an identity is over ${MAX_IDENTITY_BYTES} bytes`);
  if ((type === ID.ipv4 && data.length === 4) || (type === ID.ipv6 && data.length === 16)) return ipText(data);
  return isPrintable(data) && !/\p{Cc}/u.test(data.toString()) ? data.toString() : data.toString('hex');
}
