// The two MACs that end a handshake message, and the cookie that the second is made with (the paper, 5.4.4 and 5.4.7).
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { Rates } from '../../../base/rate.ts';
import { seal, unseal } from '../../../kit/tunnel/aead.ts';
import { type Address, formatAddress, networkOf } from '../../../transport/address.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { type CookieReply, MAC_BYTES, message } from './packets.ts';
import { hash, mac, xchacha } from './primitives.ts';

const COOKIE_MS = 120_000;
/** Under load, from one host that has shown a cookie. */
const [HANDSHAKES_PER_SEC, BURST] = [20, 5];

export const NO_MACS = { mac1: Buffer.alloc(MAC_BYTES), mac2: Buffer.alloc(MAC_BYTES) };

/** Signs what we send to the holder of one key. */
export class Stamper {
  #theirs: Buffer;
  #lastMac: Buffer | undefined;
  #cookie: { value: Buffer; until: number } | undefined;

  constructor(theirs: Buffer) {
    this.#theirs = theirs;
  }

  stamp(packet: Buffer): Buffer {
    this.#lastMac = mac(hash('mac1----', this.#theirs), packet.subarray(0, -2 * MAC_BYTES));
    this.#lastMac.copy(packet, packet.length - 2 * MAC_BYTES);
    if (this.#cookie && performance.now() < this.#cookie.until)
      mac(this.#cookie.value, packet.subarray(0, -MAC_BYTES)).copy(packet, packet.length - MAC_BYTES);
    return packet;
  }

  take({ nonce, sealed }: CookieReply): void {
    if (!this.#lastMac) throw new PeerFault('a cookie answers no handshake');
    const value = unseal(xchacha(hash('cookie--', this.#theirs), nonce, this.#lastMac), sealed);
    this.#cookie = { value, until: performance.now() + COOKIE_MS };
    this.#lastMac = undefined;
  }
}

/** Stands in front of the costly part of a handshake, and keeps nothing for a sender. */
export class Doorman {
  #ours: Buffer;
  #threshold: number;
  #secret = { value: randomBytes(32), since: performance.now() };
  #second = { since: performance.now(), count: 0, countBefore: 0 };
  #rates: Rates | undefined;

  /** More than `threshold` handshakes in a second are load. */
  constructor(ours: Buffer, threshold: number) {
    this.#ours = ours;
    this.#threshold = threshold;
  }

  /** Gives a cookie to send back in place of an answer, or undefined when the message may go on. */
  check(
    packet: Buffer,
    { sender, mac1, mac2 }: { sender: number; mac1: Buffer; mac2: Buffer },
    from: Address,
  ): Buffer | undefined {
    if (!timingSafeEqual(mac1, mac(hash('mac1----', this.#ours), packet.subarray(0, -2 * MAC_BYTES))))
      throw new PeerFault('a handshake is meant for another public key');
    const now = performance.now();
    if (!this.#isLoaded(now)) return undefined;
    if (now - this.#secret.since > COOKIE_MS) this.#secret = { value: randomBytes(32), since: now };
    const cookie = mac(this.#secret.value, Buffer.from(formatAddress(from)));
    if (timingSafeEqual(mac2, mac(cookie, packet.subarray(0, -MAC_BYTES)))) {
      this.#rates ??= new Rates(HANDSHAKES_PER_SEC, BURST);
      if (this.#rates.allows(networkOf(from.host, 32, 64))) return undefined;
      throw new PeerFault(`a host sends over ${HANDSHAKES_PER_SEC} handshakes a second`);
    }
    const nonce = randomBytes(24);
    const sealed = seal(xchacha(hash('cookie--', this.#ours), nonce, mac1), cookie);
    return message.build({ type: 'cookie', value: { receiver: sender, nonce, sealed } });
  }

  #isLoaded(now: number): boolean {
    const { since, count } = this.#second;
    if (now - since >= 1000) this.#second = { since: now, count: 0, countBefore: now - since < 2000 ? count : 0 };
    return Math.max(++this.#second.count, this.#second.countBefore) > this.#threshold;
  }
}
