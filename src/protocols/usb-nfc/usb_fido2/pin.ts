// authenticatorClientPIN with PIN protocol 1 (CTAP 2.0, 5.5).

import { createCipheriv, createDecipheriv, createECDH, createHmac, type ECDH, randomBytes } from 'node:crypto';
import { isSameProof } from '../../../base/proofs.ts';
import type { CborInput, CborMap } from '../../../wire/cbor.ts';
import { CtapError, numbered, required } from './ctap-fields.ts';
import { CURVE, coseKey, sha256 } from './keyring.ts';

export const PIN_PROTOCOL = 1;
const [GET_RETRIES, GET_KEY_AGREEMENT, SET_PIN, CHANGE_PIN, GET_TOKEN] = [1, 2, 3, 4, 5];
const ECDH_ES_HKDF_256 = -25;
const MAX_RETRIES = 8;
/** After this many wrong PINs in a row, the key must be attached anew. */
const MAX_IN_A_ROW = 3;
const [MIN_PIN_BYTES, PADDED_PIN_BYTES, BLOCK] = [4, 64, 16];

/** What outlasts an attachment. */
export interface StoredPin {
  hash?: Buffer;
  failures: number;
  /** It changes with the PIN, which ends every session that had the old one. */
  token: Buffer;
}

export function noPin(): StoredPin {
  return { hash: undefined, failures: 0, token: randomBytes(32) };
}

function crypt(create: typeof createCipheriv | typeof createDecipheriv, key: Buffer, bytes: Buffer): Buffer {
  if (bytes.length % BLOCK !== 0) throw new CtapError('invalidParameter');
  const cipher = create('aes-256-cbc', key, Buffer.alloc(BLOCK));
  cipher.setAutoPadding(false);
  return Buffer.concat([cipher.update(bytes), cipher.final()]);
}

function checkAuth(key: Buffer, message: Buffer, auth: Buffer): void {
  if (!isSameProof(createHmac('sha256', key).update(message).digest().subarray(0, BLOCK), auth))
    throw new CtapError('pinAuthInvalid');
}

/** The PIN as one attachment sees it. */
export class ClientPin {
  #stored: StoredPin;
  #agreement: ECDH | undefined;
  #wrongInARow = 0;

  constructor(stored: StoredPin) {
    this.#stored = stored;
  }

  get isSet(): boolean {
    return this.#stored.hash !== undefined;
  }

  reset(): void {
    Object.assign(this.#stored, noPin());
    this.#agreement = undefined;
    this.#wrongInARow = 0;
  }

  /** Throws unless `auth` shows that the host has the token. */
  verify(clientDataHash: Buffer, auth: Buffer, protocol: number | undefined): void {
    if (protocol !== PIN_PROTOCOL) throw new CtapError('pinAuthInvalid');
    if (!this.isSet) throw new CtapError('pinNotSet');
    checkAuth(this.#stored.token, clientDataHash, auth);
  }

  command(request: CborMap): CborInput | undefined {
    const step = required(request, 2, 'number');
    if (required(request, 1, 'number') !== PIN_PROTOCOL) throw new CtapError('invalidParameter');
    if (step === GET_RETRIES) return numbered([MAX_RETRIES - this.#stored.failures], 3);
    if (step === GET_KEY_AGREEMENT) return numbered([coseKey(this.#pair().getPublicKey(), ECDH_ES_HKDF_256)]);
    if (![SET_PIN, CHANGE_PIN, GET_TOKEN].includes(step)) throw new CtapError('invalidParameter');
    const shared = this.#shared(required(request, 3, 'map'));
    if (step === GET_TOKEN) {
      this.#check(shared, required(request, 6, 'bytes'));
      return numbered([crypt(createCipheriv, shared, this.#stored.token)], 2);
    }
    const [auth, sealedPin] = [required(request, 4, 'bytes'), required(request, 5, 'bytes')];
    const sealedHash = step === CHANGE_PIN ? required(request, 6, 'bytes') : undefined;
    if (!sealedHash && this.isSet) throw new CtapError('pinAuthInvalid');
    checkAuth(shared, Buffer.concat(sealedHash ? [sealedPin, sealedHash] : [sealedPin]), auth);
    if (sealedHash) this.#check(shared, sealedHash);
    const padded = crypt(createDecipheriv, shared, sealedPin);
    const length = padded.indexOf(0);
    if (padded.length < PADDED_PIN_BYTES || length < MIN_PIN_BYTES || length >= PADDED_PIN_BYTES)
      throw new CtapError('pinPolicyViolation');
    Object.assign(this.#stored, noPin(), { hash: sha256(padded.subarray(0, length)).subarray(0, BLOCK) });
    return undefined;
  }

  #pair(): ECDH {
    if (!this.#agreement) {
      this.#agreement = createECDH(CURVE);
      this.#agreement.generateKeys();
    }
    return this.#agreement;
  }

  #shared(hostKey: CborMap): Buffer {
    const point = Buffer.concat([Buffer.of(4), required(hostKey, -2, 'bytes'), required(hostKey, -3, 'bytes')]);
    try {
      return sha256(this.#pair().computeSecret(point));
    } catch {
      throw new CtapError('invalidParameter');
    }
  }

  #check(shared: Buffer, sealedHash: Buffer): void {
    const stored = this.#stored;
    const refuseIfBlocked = (): void => {
      if (stored.failures >= MAX_RETRIES) throw new CtapError('pinBlocked');
      if (this.#wrongInARow >= MAX_IN_A_ROW) throw new CtapError('pinAuthBlocked');
    };
    if (!stored.hash) throw new CtapError('pinNotSet');
    refuseIfBlocked();
    const isRight = isSameProof(crypt(createDecipheriv, shared, sealedHash), stored.hash);
    stored.failures = isRight ? 0 : stored.failures + 1;
    this.#wrongInARow = isRight ? 0 : this.#wrongInARow + 1;
    if (isRight) return;
    this.#agreement = undefined;
    refuseIfBlocked();
    throw new CtapError('pinInvalid');
  }
}
