// The keys that a TLS session yields, and the AES-GCM packets that are made with them.
import { type CipherGCMTypes, createHmac } from 'node:crypto';
import { type Sealing, seal, TAG_BYTES, unseal } from '../../../kit/tunnel/aead.ts';
import { ReplayWindow } from '../../../kit/tunnel/replay-window.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { u24, u32 } from '../../../wire/layout.ts';
import { type ClientKeys, head, OPCODES, type ServerKeys } from './packets.ts';

export const CIPHERS = ['AES-256-GCM', 'AES-128-GCM'];
export const KEY_BLOCK_BYTES = 256;

/** RFC 2246, section 5. */
export function tls1Prf(secret: Buffer, label: string, seed: Buffer, length: number): Buffer {
  const expand = (digest: string, key: Buffer): Buffer => {
    const start = Buffer.concat([Buffer.from(label), seed]);
    let [link, made] = [start, Buffer.alloc(0)];
    while (made.length < length) {
      link = createHmac(digest, key).update(link).digest();
      made = Buffer.concat([made, createHmac(digest, key).update(link).update(start).digest()]);
    }
    return made.subarray(0, length);
  };
  const half = Math.ceil(secret.length / 2);
  const other = expand('sha1', secret.subarray(-half));
  return Buffer.from(expand('md5', secret.subarray(0, half)).map((byte, at) => byte ^ Number(other[at])));
}

/** For a peer that does not export keys from TLS. `sessions` is the client's id, and then the server's. */
export function expandKeys(client: ClientKeys, server: ServerKeys, sessions: Buffer[]): Buffer {
  const master = tls1Prf(
    client.preMaster,
    'OpenVPN master secret',
    Buffer.concat([client.random1, server.random1]),
    48,
  );
  const seed = Buffer.concat([client.random2, server.random2, ...sessions]);
  return tls1Prf(master, 'OpenVPN key expansion', seed, KEY_BLOCK_BYTES);
}

export interface Agreed {
  cipher: string;
  /** For each direction, the client's first: 64 bytes for the cipher and 64 for the nonce. */
  block: Buffer;
  peerId: number | undefined;
}

export class DataChannel {
  #agreed: Agreed;
  #keyId: number;
  #isServer: boolean;
  #window = new ReplayWindow();
  #sent = 0;

  constructor(agreed: Agreed, keyId: number, isServer: boolean) {
    this.#agreed = agreed;
    this.#keyId = keyId;
    this.#isServer = isServer;
  }

  /** Its packet ids are nearly used up. */
  get isWorn(): boolean {
    return this.#sent >= 0xff000000;
  }

  seal(plain: Buffer): Buffer {
    const [{ peerId }, keyId, id] = [this.#agreed, this.#keyId, u32.build(++this.#sent)];
    const front =
      peerId === undefined
        ? head.build({ opcode: OPCODES.data, keyId })
        : Buffer.concat([head.build({ opcode: OPCODES.dataWithId, keyId }), u24.build(peerId)]);
    const sealed = seal(this.#sealing(this.#isServer, front, id), plain);
    return Buffer.concat([front, id, sealed.subarray(-TAG_BYTES), sealed.subarray(0, -TAG_BYTES)]);
  }

  unseal(packet: Buffer, opcode: number): Buffer {
    const reader = new ByteReader(packet);
    const [front, id, tag] = [reader.bytes(opcode === OPCODES.data ? 1 : 4), reader.bytes(4), reader.bytes(TAG_BYTES)];
    const plain = unseal(this.#sealing(!this.#isServer, front, id), Buffer.concat([reader.bytes(), tag]));
    this.#window.take(id.readUInt32BE());
    return plain;
  }

  #sealing(isFromServer: boolean, front: Buffer, id: Buffer): Sealing {
    const { cipher, block } = this.#agreed;
    const keys = block.subarray(isFromServer ? KEY_BLOCK_BYTES / 2 : 0);
    return {
      cipher: cipher.toLowerCase() as CipherGCMTypes,
      key: keys.subarray(0, cipher.includes('128') ? 16 : 32),
      nonce: Buffer.concat([id, keys.subarray(64, 72)]),
      // The opcode is authenticated only where a peer id follows it.
      header: front.length > 1 ? Buffer.concat([front, id]) : id,
    };
  }
}
