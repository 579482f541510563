// Noise IKpsk2, as the WireGuard paper has it in sections 5.4.2 to 5.4.5.
import { seal, unseal } from '../../../kit/tunnel/aead.ts';
import type { Initiation, Response } from './packets.ts';
import { chacha, dh, EMPTY, hash, type KeyPair, kdf, keyPair, timestamp } from './primitives.ts';

const CONSTRUCTION = hash('Noise_IKpsk2_25519_ChaChaPoly_BLAKE2s');
const IDENTIFIER = hash(CONSTRUCTION, 'WireGuard v1 zx2c4 Jason@zx2c4.com');
const ZERO = Buffer.alloc(8);

export interface SessionKeys {
  sending: Buffer;
  receiving: Buffer;
}

class Transcript {
  #chain: Buffer;
  #hash: Buffer;
  #key: Buffer = EMPTY;

  constructor(chain: Buffer, sum: Buffer) {
    this.#chain = chain;
    this.#hash = sum;
  }

  copy(): Transcript {
    return new Transcript(this.#chain, this.#hash);
  }

  ephemeral(publicKey: Buffer): this {
    this.#hash = hash(this.#hash, publicKey);
    return this.mix(publicKey);
  }

  mix(secret: Buffer): this {
    [this.#chain, this.#key] = kdf(this.#chain, secret);
    return this;
  }

  preshared(key: Buffer = Buffer.alloc(32)): this {
    const [chain, proof, next] = kdf(this.#chain, key);
    [this.#chain, this.#hash, this.#key] = [chain, hash(this.#hash, proof), next];
    return this;
  }

  seal(plain: Buffer): Buffer {
    const sealed = seal(chacha(this.#key, ZERO, this.#hash), plain);
    this.#hash = hash(this.#hash, sealed);
    return sealed;
  }

  unseal(sealed: Buffer): Buffer {
    const plain = unseal(chacha(this.#key, ZERO, this.#hash), sealed);
    this.#hash = hash(this.#hash, sealed);
    return plain;
  }

  /** The initiator's key, and the responder's. */
  split(): [Buffer, Buffer, ...Buffer[]] {
    return kdf(this.#chain, EMPTY);
  }
}

const towards = (responder: Buffer): Transcript => new Transcript(CONSTRUCTION, hash(IDENTIFIER, responder));

export interface Begun {
  fields: Pick<Initiation, 'ephemeral' | 'identity' | 'timestamp'>;
  /** A forged response throws, and leaves the handshake open for the true one. */
  finish(response: Response, presharedKey: Buffer | undefined): SessionKeys;
}

export function begin(ours: KeyPair, theirs: Buffer): Begun {
  const own = keyPair();
  const sent = towards(theirs).ephemeral(own.publicKey);
  const identity = sent.mix(dh(own, theirs)).seal(ours.publicKey);
  return {
    fields: { ephemeral: own.publicKey, identity, timestamp: sent.mix(dh(ours, theirs)).seal(timestamp()) },
    finish({ ephemeral, nothing }, presharedKey) {
      const whole = sent.copy().ephemeral(ephemeral).mix(dh(own, ephemeral)).mix(dh(ours, ephemeral));
      whole.preshared(presharedKey).unseal(nothing);
      const [sending, receiving] = whole.split();
      return { sending, receiving };
    },
  };
}

/** An initiation that has proved to be from the holder of `publicKey`. */
export interface Knock {
  publicKey: Buffer;
  timestamp: Buffer;
  sender: number;
  answer(presharedKey: Buffer | undefined): { fields: Pick<Response, 'ephemeral' | 'nothing'>; keys: SessionKeys };
}

export function readKnock(ours: KeyPair, { sender, ephemeral, ...sealed }: Initiation): Knock {
  const heard = towards(ours.publicKey).ephemeral(ephemeral);
  const publicKey = heard.mix(dh(ours, ephemeral)).unseal(sealed.identity);
  return {
    publicKey,
    sender,
    timestamp: heard.mix(dh(ours, publicKey)).unseal(sealed.timestamp),
    answer(presharedKey) {
      const own = keyPair();
      const whole = heard.copy().ephemeral(own.publicKey).mix(dh(own, ephemeral)).mix(dh(own, publicKey));
      const nothing = whole.preshared(presharedKey).seal(EMPTY);
      const [receiving, sending] = whole.split();
      return { fields: { ephemeral: own.publicKey, nothing }, keys: { sending, receiving } };
    },
  };
}
