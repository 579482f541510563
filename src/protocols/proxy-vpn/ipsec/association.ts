// The keys of one IKE SA, and what either end does with them (RFC 7296, 2.13 to 2.15 and 3.14).

import { type CipherGCMTypes, createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { isSameProof } from '../../../base/proofs.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { chain, type Message, type Packet, type Payload, readPayloads } from './messages.ts';
import { chainedPayload, FLAG, ikePacket, PAYLOAD, SHARED_KEY, typedData, VERSION } from './packets.ts';
import type { Suite } from './suites.ts';

const [SALT_BYTES, AEAD_IV_BYTES, AEAD_TAG_BYTES] = [4, 8, 16];
/** The message's header and the encrypted payload's. */
const HEAD_BYTES = 32;
const FORGED = 'a message fails its integrity check';

/** What one end put into IKE_SA_INIT. */
interface Opening {
  spi: Buffer;
  nonce: Buffer;
  message: Buffer;
}
type End = Opening & Record<'integrityKey' | 'cipherKey' | 'proofKey', Buffer>;

function hmac(hash: string, key: Buffer | string, ...parts: (Buffer | string)[]): Buffer {
  return parts.reduce((mac, part) => mac.update(part), createHmac(hash, key)).digest();
}

/** prf+ of SKEYSEED. */
export function keyMaterial(hash: string, secret: Buffer, nonces: Buffer, spis: Buffer, length: number): Buffer {
  const seed = hmac(hash, nonces, secret);
  const blocks: Buffer[] = [];
  while (blocks.length * seed.length < length)
    blocks.push(hmac(hash, seed, blocks.at(-1) ?? '', nonces, spis, Buffer.of(blocks.length + 1)));
  return Buffer.concat(blocks, length);
}

export class Association {
  readonly suite: Suite;
  #spis: Pick<Packet, 'initiatorSpi' | 'responderSpi'>;
  #isInitiator: boolean;
  #ours: End;
  #theirs: End;

  constructor(role: 'initiator' | 'responder', suite: Suite, secret: Buffer, initiator: Opening, responder: Opening) {
    const { prf, integrity, cipher } = suite;
    const sizes = [integrity?.bytes ?? 0, cipher.keyBytes, prf.bytes];
    const nonces = Buffer.concat([initiator.nonce, responder.nonce]);
    const length = sizes.reduce((sum, size) => sum + 2 * size, prf.bytes);
    const material = keyMaterial(prf.openssl, secret, nonces, Buffer.concat([initiator.spi, responder.spi]), length);
    // SK_d comes first, and only child SAs need it.
    const keys = new ByteReader(material.subarray(prf.bytes));
    type Six = [Buffer, Buffer, Buffer, Buffer, Buffer, Buffer];
    const [ai, ar, ei, er, pi, pr] = sizes.flatMap((size) => [keys.bytes(size), keys.bytes(size)]) as Six;
    const first = { ...initiator, integrityKey: ai, cipherKey: ei, proofKey: pi };
    const second = { ...responder, integrityKey: ar, cipherKey: er, proofKey: pr };
    this.suite = suite;
    this.#spis = { initiatorSpi: initiator.spi, responderSpi: responder.spi };
    this.#isInitiator = role === 'initiator';
    [this.#ours, this.#theirs] = this.#isInitiator ? [first, second] : [second, first];
  }

  /** The AUTH payload for our identity. */
  prove(key: string, identity: Buffer): Payload {
    const data = this.#proof(key, identity, this.#ours, this.#theirs);
    return { type: PAYLOAD.AUTH, body: typedData.build({ type: SHARED_KEY, data }) };
  }

  isProven(key: string, identity: Buffer, auth: Buffer): boolean {
    const { type, data } = decode(typedData, auth);
    return type === SHARED_KEY && isSameProof(data, this.#proof(key, identity, this.#theirs, this.#ours));
  }

  seal(kind: 'request' | 'response', { exchange, id }: Pick<Packet, 'exchange' | 'id'>, payloads: Payload[]): Buffer {
    const { cipher, integrity } = this.suite;
    const content = chain(payloads);
    const block = cipher.blockBytes ?? 1;
    const padding = block - 1 - (content.length % block);
    const plain = Buffer.concat([content, Buffer.alloc(padding), Buffer.of(padding)]);
    const iv = randomBytes(cipher.blockBytes ?? AEAD_IV_BYTES);
    const room = Buffer.alloc(iv.length + plain.length + (integrity?.tagBytes ?? AEAD_TAG_BYTES));
    const flags = (this.#isInitiator ? FLAG.initiator : 0) | (kind === 'response' ? FLAG.response : 0);
    const body = chainedPayload.build({ next: payloads[0]?.type ?? 0, flags: 0, body: room });
    const head = ikePacket
      .build({ ...this.#spis, first: PAYLOAD.SK, version: VERSION, exchange, flags, id, body })
      .subarray(0, HEAD_BYTES);
    const sealer = createCipheriv(...this.#cipherArguments(this.#ours, iv));
    if (integrity) sealer.setAutoPadding(false);
    else sealer.setAAD(head);
    const sealed = Buffer.concat([head, iv, sealer.update(plain), sealer.final()]);
    return Buffer.concat([sealed, integrity ? this.#tag(this.#ours, sealed) : sealer.getAuthTag()]);
  }

  open({ first, body, bytes }: Message): Payload[] {
    const { cipher, integrity } = this.suite;
    if (first !== PAYLOAD.SK) throw new PeerFault('a message is not encrypted');
    const { next } = decode(chainedPayload, body);
    const start = HEAD_BYTES + (cipher.blockBytes ?? AEAD_IV_BYTES);
    const end = bytes.length - (integrity?.tagBytes ?? AEAD_TAG_BYTES);
    if (end <= start) throw new PeerFault('an encrypted payload is too short');
    if (integrity && !isSameProof(bytes.subarray(end), this.#tag(this.#theirs, bytes.subarray(0, end))))
      throw new PeerFault(FORGED);
    const opener = createDecipheriv(...this.#cipherArguments(this.#theirs, bytes.subarray(HEAD_BYTES, start)));
    if (integrity) opener.setAutoPadding(false);
    else opener.setAAD(bytes.subarray(0, HEAD_BYTES)).setAuthTag(bytes.subarray(end));
    let plain: Buffer;
    try {
      plain = Buffer.concat([opener.update(bytes.subarray(start, end)), opener.final()]);
    } catch {
      throw new PeerFault(FORGED);
    }
    return readPayloads(next, plain.subarray(0, -1 - (plain.at(-1) ?? 0)));
  }

  #cipherArguments({ cipherKey }: End, iv: Buffer): [CipherGCMTypes, Buffer, Buffer] {
    const saltAt = cipherKey.length - (this.suite.integrity ? 0 : SALT_BYTES);
    const name = this.suite.cipher.openssl as CipherGCMTypes;
    return [name, cipherKey.subarray(0, saltAt), Buffer.concat([cipherKey.subarray(saltAt), iv])];
  }

  #tag({ integrityKey }: End, bytes: Buffer): Buffer {
    const { openssl, tagBytes } = this.suite.integrity as Required<Suite>['integrity'];
    return hmac(openssl, integrityKey, bytes).subarray(0, tagBytes);
  }

  #proof(key: string, identity: Buffer, prover: End, other: End): Buffer {
    const hash = this.suite.prf.openssl;
    const padded = hmac(hash, key, 'Key Pad for IKEv2');
    return hmac(hash, padded, prover.message, other.nonce, hmac(hash, prover.proofKey, identity));
  }
}
