// The server's side of SCRAM-SHA-256 (RFC 5802 and RFC 7677), without channel binding.
import { createHash, createHmac, pbkdf2Sync, randomBytes, timingSafeEqual } from 'node:crypto';
import { PeerFault } from '../../../wire/fault.ts';

export const MECHANISM = 'SCRAM-SHA-256';
const ITERATIONS = 4096;
const KEY_BYTES = 32;

const hmac = (key: Buffer, text: string): Buffer => createHmac('sha256', key).update(text).digest();

/** SASLprep's mapping (RFC 4013, 2.1). Clients fall back to the raw password, so both forms are tried. */
function prepared(password: string): string {
  return password
    .replace(/\p{Zs}|\u200b/gu, ' ')
    .replace(/\u00ad|\u034f|\u1806|[\u180b-\u180d]|\u200c|\u200d|\u2060|[\ufe00-\ufe0f]|\ufeff/g, '')
    .normalize('NFKC');
}

export class Scram {
  readonly challenge: string;
  /** The server's own proof, once a password has fitted. */
  signature: string | undefined;
  #salt = randomBytes(16);
  #first: string;
  #expected: string;
  #transcript = '';
  #proof = Buffer.alloc(0);

  constructor(clientFirst: string) {
    const [, header, first, clientNonce] = /^([ny],,)(n=[^,]*,r=([!-+\--~]+)(?:,.*)?)$/.exec(clientFirst) ?? [];
    if (!header || !first) throw new PeerFault('a malformed SCRAM message');
    const nonce = `${clientNonce}${randomBytes(18).toString('base64')}`;
    this.#first = first;
    this.#expected = `c=${Buffer.from(header).toString('base64')},r=${nonce},`;
    this.challenge = `r=${nonce},s=${this.#salt.toString('base64')},i=${ITERATIONS}`;
  }

  takeResponse(clientFinal: string): void {
    const at = clientFinal.lastIndexOf(',p=');
    this.#proof = Buffer.from(clientFinal.slice(at + 3), 'base64');
    if (at < 0 || !clientFinal.startsWith(this.#expected) || this.#proof.length !== KEY_BYTES)
      throw new PeerFault('a malformed SCRAM message');
    this.#transcript = [this.#first, this.challenge, clientFinal.slice(0, at)].join(',');
  }

  proves = (password: string): boolean =>
    [...new Set([prepared(password), password])].some((form) => {
      const salted = pbkdf2Sync(form, this.#salt, ITERATIONS, KEY_BYTES, 'sha256');
      const clientKey = hmac(salted, 'Client Key');
      const mask = hmac(createHash('sha256').update(clientKey).digest(), this.#transcript);
      const wanted = clientKey.map((byte, at) => byte ^ Number(mask[at]));
      if (!timingSafeEqual(wanted, this.#proof)) return false;
      this.signature = `v=${hmac(hmac(salted, 'Server Key'), this.#transcript).toString('base64')}`;
      return true;
    });
}
