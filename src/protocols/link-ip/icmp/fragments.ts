// The kernel does this for its own addresses, and we stand for others (RFC 791, section 3.2).
import { PeerFault } from '../../../wire/fault.ts';
import type { IpPacket } from '../../../wire/packets.ts';

const HEADER_BYTES = 20;
const MAX_PAYLOAD_BYTES = 65_535 - HEADER_BYTES;
const MAX_DATAGRAMS = 64;
const MAX_PIECES = 128;
const PATIENCE_MS = 30_000;

export function fragmentsOf(packet: IpPacket, mtu: number): IpPacket[] {
  const { payload } = packet;
  if (HEADER_BYTES + payload.length <= mtu) return [packet];
  const size = (mtu - HEADER_BYTES) & ~7;
  return Array.from({ length: Math.ceil(payload.length / size) }, (_, index) => ({
    ...packet,
    fragment: { offset: index * size, hasMore: (index + 1) * size < payload.length },
    payload: payload.subarray(index * size, (index + 1) * size),
  }));
}

/** It holds up to 64 datagrams, of up to 128 pieces, for 30 s each. */
export class Reassembly {
  #waiting = new Map<string, { since: number; pieces: Map<number, IpPacket> }>();

  /** Gives the whole datagram once `packet` completes it. */
  add(packet: IpPacket): IpPacket | undefined {
    if (!packet.fragment) return packet;
    const { offset } = packet.fragment;
    const key = `${packet.source} ${packet.destination} ${packet.id}`;
    const now = performance.now();
    for (const [old, { since }] of this.#waiting)
      if (now - since > PATIENCE_MS || (this.#waiting.size >= MAX_DATAGRAMS && !this.#waiting.has(key)))
        this.#waiting.delete(old);
    const { since = now, pieces = new Map<number, IpPacket>() } = this.#waiting.get(key) ?? {};
    const held = [...pieces.values()].reduce((sum, { payload }) => sum + payload.length, 0);
    if (
      Math.max(offset, held) + packet.payload.length > MAX_PAYLOAD_BYTES ||
      pieces.size >= MAX_PIECES ||
      !packet.payload.length
    ) {
      this.#waiting.delete(key);
      throw new PeerFault('fragments do not make a datagram');
    }
    this.#waiting.set(key, { since, pieces: pieces.set(offset, packet) });
    const run: Buffer[] = [];
    for (let at = 0, piece = pieces.get(0); piece; piece = pieces.get(at)) {
      run.push(piece.payload);
      at += piece.payload.length;
      if (piece.fragment?.hasMore) continue;
      this.#waiting.delete(key);
      return { ...packet, fragment: undefined, payload: Buffer.concat(run) };
    }
    return undefined;
  }
}
