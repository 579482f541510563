// What both ends of a peer connection send and read.
import type { Connection } from '../../../transport/connection.ts';
import { type Bencodable, bdecodeDict, bencode, type Dict } from '../../../wire/bencode.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, sized, u32, type ValueOf } from '../../../wire/layout.ts';
import { HANDSHAKE_BYTES, handshake, message, PROTOCOL } from './packets.ts';

export const PEER_PORT = 6881;
export const BLOCK_BYTES = 16 * 1024;
/** It holds the bitfield of the largest torrent whose metadata is read. */
const MAX_MESSAGE_BYTES = 64 * 1024;
/** The ids of extension messages: the handshake's, and the one under which we take ut_metadata (BEP 9). */
export const [GREETING, METADATA] = [0, 1];
export const [METADATA_REQUEST, METADATA_DATA, METADATA_REJECT] = [0, 1, 2];

export type Message = ValueOf<typeof message>;
const framed = sized(u32, message);

export function sendHandshake(stream: Connection, infoHash: string, peerId: Buffer): void {
  stream.write(handshake.build({ features: ['extensions'], infoHash, peerId }));
}

/** The name is checked first, so that a peer that tries encryption falls back to plain text at once. */
export async function readHandshake(stream: Connection): Promise<ValueOf<typeof handshake> | undefined> {
  const name = await stream.readExactly(PROTOCOL.length);
  if (!name) return undefined;
  if (name.toString('latin1') !== PROTOCOL) throw new PeerFault('the handshake is encrypted, or is not BitTorrent');
  const more = await stream.readExactly(HANDSHAKE_BYTES - PROTOCOL.length);
  return more && decode(handshake, Buffer.concat([name, more]));
}

export function send(stream: Connection, what: Message): void {
  stream.write(framed.build(what));
}

export function sendExtended(stream: Connection, id: number, head: Bencodable, data: Buffer = Buffer.alloc(0)): void {
  send(stream, { type: 'extended', value: { id, payload: Buffer.concat([bencode(head), data]) } });
}

/** It passes over keep-alives. */
export async function readMessage(stream: Connection): Promise<Message | undefined> {
  for (;;) {
    const frame = await stream.readFrame({ lengthBytes: 4, maxBytes: MAX_MESSAGE_BYTES });
    if (frame?.length !== 0) return frame && decode(message, frame);
  }
}

/** The id under which the sender of an extension handshake takes ut_metadata. */
export function metadataIdIn(greeting: Dict): number | undefined {
  const id = greeting.dict('m')?.count('ut_metadata');
  return id && id < 256 ? id : undefined;
}

export function readExtended(payload: Buffer): { head: Dict; data: Buffer } {
  const head = bdecodeDict(payload);
  return { head, data: payload.subarray(head.source.length) };
}
