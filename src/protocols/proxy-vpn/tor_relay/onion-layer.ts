// One direction of a circuit: a cipher, and a digest of all that has passed (tor-spec, "Routing relay cells").
import { type Cipher, createCipheriv, createHash, type Hash, randomFillSync, timingSafeEqual } from 'node:crypto';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { BODY_BYTES, relayMessage } from './packets.ts';

const [RECOGNIZED_AT, DIGEST_AT, DIGEST_END] = [1, 5, 9];
const ZEROS_BEFORE_PADDING = 4;

export type RelayMessage = ValueOf<typeof relayMessage>;

export class OnionLayer {
  /** The whole digest as of the last cell, which a SENDME quotes. */
  latest: Buffer = Buffer.alloc(0);
  #cipher: Cipher;
  #digest: Hash;

  constructor(keys: Buffer, direction: 'forward' | 'backward') {
    const index = direction === 'forward' ? 0 : 1;
    this.#digest = createHash('sha1').update(keys.subarray(20 * index, 20 * index + 20));
    this.#cipher = createCipheriv('aes-128-ctr', keys.subarray(40 + 16 * index, 56 + 16 * index), Buffer.alloc(16));
  }

  seal(message: RelayMessage): Buffer {
    const built = relayMessage.build(message);
    const body = Buffer.concat([built], BODY_BYTES);
    randomFillSync(body, Math.min(BODY_BYTES, built.length + ZEROS_BEFORE_PADDING));
    this.#absorb(body).copy(body, DIGEST_AT);
    return this.#cipher.update(body);
  }

  /** No hop lies past this one, so a cell that is not for it is forged or replayed. */
  open(sealed: Buffer): RelayMessage {
    const body = this.#cipher.update(sealed);
    const given = Buffer.from(body.subarray(DIGEST_AT, DIGEST_END));
    const wanted = this.#absorb(body.fill(0, DIGEST_AT, DIGEST_END));
    if (body.readUInt16BE(RECOGNIZED_AT) !== 0 || !timingSafeEqual(given, wanted))
      throw new PeerFault('a relay cell has the wrong digest');
    return decode(relayMessage, body);
  }

  #absorb(body: Buffer): Buffer {
    this.latest = this.#digest.update(body).copy().digest();
    return this.latest.subarray(0, DIGEST_END - DIGEST_AT);
  }
}
