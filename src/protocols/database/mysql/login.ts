// The connection phase: the greeting, TLS, and the two password methods.

import {
  constants,
  createHash,
  generateKeyPair,
  type KeyPairKeyObjectResult,
  privateDecrypt,
  randomInt,
} from 'node:crypto';
import { promisify } from 'node:util';
import { isSameProof } from '../../../base/proofs.ts';
import type { StartTls } from '../../../kit/over-tcp.ts';
import { SERVER_VERSION } from '../../../stores/mysql/contract.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { CAN, errorPacket, failure, type Packets, STATUS, takeString, UTF8MB4 } from './packets.ts';
import { CACHING_SHA2, type MysqlPeer, NATIVE } from './vocabulary.ts';

const MAX_LOGIN_BYTES = 64 * 1024;
const MAX_NAME_LENGTH = 256;
const SSL_REQUEST_BYTES = 32;
const ALL_CAPABILITIES = Object.values(CAN).reduce((all: number, one) => all | one, 0);
const SHA2 = { MORE: 1, SEND_KEY: 2, FAST_OK: 3, SEND_PASSWORD: 4 } as const;

export interface Claim {
  user: string;
  database: string | undefined;
  plugin: string;
  proof: Buffer;
}

let keyPair: Promise<KeyPairKeyObjectResult> | undefined;

function digest(algorithm: string, ...parts: (Buffer | string)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest();
}

function masked(bytes: Buffer, mask: Buffer): Buffer {
  return Buffer.from(bytes.map((byte, at) => byte ^ Number(mask[at % mask.length])));
}

function proofOf(plugin: string, password: string, nonce: Buffer): Buffer {
  if (password === '') return Buffer.alloc(0);
  const algorithm = plugin === NATIVE ? 'sha1' : 'sha256';
  const once = digest(algorithm, password);
  const twice = digest(algorithm, once);
  return masked(once, plugin === NATIVE ? digest(algorithm, nonce, twice) : digest(algorithm, twice, nonce));
}

/** Clients leave out trailing fields that their flags promise, and the last NUL. */
function optionalText(reader: ByteReader): string | undefined {
  return (reader.remaining > 0 && reader.terminated()) || undefined;
}

export class Login {
  #peer: MysqlPeer;
  #packets: Packets;
  /** Printable, since old clients treat it as a C string. */
  #nonce = Buffer.from(Array.from({ length: 20 }, () => randomInt(33, 127)));
  #secure = false;

  constructor(peer: MysqlPeer, packets: Packets) {
    this.#peer = peer;
    this.#packets = packets;
  }

  /** Greets the peer, and gives what it says of itself. Undefined if it leaves or is turned away. */
  async open(startTls: StartTls): Promise<Claim | undefined> {
    const { tls_enabled, tls_required } = this.#peer.params;
    const offered = tls_enabled ? ALL_CAPABILITIES : ALL_CAPABILITIES & ~CAN.SSL;
    this.#packets.write(this.#greeting(offered));
    let packet = await this.#packets.read(MAX_LOGIN_BYTES);
    if (packet?.length === SSL_REQUEST_BYTES && packet.readUInt32LE() & offered & CAN.SSL) {
      await startTls();
      this.#secure = true;
      packet = await this.#packets.read(MAX_LOGIN_BYTES);
    }
    if (!packet) return undefined;
    const reader = new ByteReader(Buffer.concat([packet, Buffer.of(0)]));
    this.#packets.flags = reader.little(4) & offered;
    if (!(this.#packets.flags & CAN.PROTOCOL_41)) return this.#refuse(1043, '08S01', 'Bad handshake');
    if (tls_required && !this.#secure) {
      return this.#refuse(3159, 'HY000', 'Connections using insecure transport are prohibited');
    }
    reader.bytes(SSL_REQUEST_BYTES - 4);
    const user = reader.terminated();
    const proof = this.#packets.flags & CAN.LONG_AUTH_DATA ? takeString(reader) : reader.bytes(reader.u8());
    const database = this.#packets.flags & CAN.CONNECT_WITH_DB ? optionalText(reader) : undefined;
    return { user, proof, database, plugin: this.#pluginIn(reader) };
  }

  /** COM_CHANGE_USER, after its first byte. */
  changeUser(packet: Buffer): Claim {
    const reader = new ByteReader(Buffer.concat([packet, Buffer.of(0)]));
    const user = reader.terminated();
    const proof = reader.bytes(reader.u8());
    const database = optionalText(reader);
    reader.bytes(Math.min(2, reader.remaining));
    return { user, proof, database, plugin: this.#pluginIn(reader) };
  }

  /** Whether the peer is let in. One that is not has been told. */
  async check(claim: Claim): Promise<boolean> {
    const peer = this.#peer;
    if (claim.user.length + (claim.database?.length ?? 0) > MAX_NAME_LENGTH) throw new PeerFault('a name is too long');
    const { plugin, proof } = await this.#settleMethod(claim);
    const isSha2 = plugin === CACHING_SHA2 && proof.length > 0;
    const isJudged = !peer.params.users && (peer.isHandled('mysql_login') || !peer.storeIsOn);
    const password = isSha2 && isJudged ? await this.#askPassword() : '';
    const proves = (candidate: string): boolean => isSameProof(proofOf(plugin, candidate, this.#nonce), proof);
    const answer = await peer.ask('mysql_login', { username: claim.user, password }, { proves });
    if (answer.ok && answer.actions[0]?.type === 'accept_login') {
      if (isSha2 && !isJudged) this.#packets.write(Buffer.of(SHA2.MORE, SHA2.FAST_OK));
      return true;
    }
    const using = proof.length > 0 ? 'YES' : 'NO';
    this.#refuse(
      1045,
      '28000',
      `Access denied for user '${claim.user}'@'${peer.remote.host}' (using password: ${using})`,
    );
    return false;
  }

  #greeting(offered: number): Buffer {
    return new ByteWriter()
      .u8(10)
      .terminated(SERVER_VERSION)
      .little(this.#peer.id % 2 ** 32, 4)
      .bytes(this.#nonce.subarray(0, 8))
      .u8(0)
      .little(offered & 0xffff, 2)
      .u8(UTF8MB4)
      .little(STATUS.AUTOCOMMIT, 2)
      .little(offered >>> 16, 2)
      .u8(this.#nonce.length + 1)
      .bytes(Buffer.alloc(10))
      .bytes(this.#nonce.subarray(8))
      .u8(0)
      .terminated(this.#peer.params.auth_plugin)
      .done();
  }

  #pluginIn(reader: ByteReader): string {
    return (this.#packets.flags & CAN.PLUGIN_AUTH ? optionalText(reader) : undefined) ?? NATIVE;
  }

  /** A client that prefers another method than the greeting's may send no proof until it is asked again. */
  async #settleMethod(claim: Claim): Promise<Pick<Claim, 'plugin' | 'proof'>> {
    const proposed = this.#peer.params.auth_plugin;
    const plugin = claim.plugin === NATIVE || claim.plugin === CACHING_SHA2 ? claim.plugin : proposed;
    let { proof } = claim;
    const hasProved = claim.plugin === proposed || (claim.plugin === plugin && proof.length > 1);
    if (!hasProved && this.#packets.flags & CAN.PLUGIN_AUTH) {
      proof = await this.#exchange(new ByteWriter().u8(0xfe).terminated(plugin).bytes(this.#nonce).u8(0).done());
    }
    // Some clients send a NUL for an empty password.
    return { plugin, proof: proof.length > 1 ? proof : Buffer.alloc(0) };
  }

  /** caching_sha2's full login, which is the one way that a handler gets to see a password. */
  async #askPassword(): Promise<string> {
    let sent = await this.#exchange(Buffer.of(SHA2.MORE, SHA2.SEND_PASSWORD));
    if (!this.#secure) {
      keyPair ??= promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
      const { publicKey, privateKey } = await keyPair;
      const pem = publicKey.export({ type: 'spki', format: 'pem' });
      if (sent.equals(Buffer.of(SHA2.SEND_KEY)))
        sent = await this.#exchange(new ByteWriter().u8(SHA2.MORE).bytes(pem).done());
      try {
        sent = masked(
          privateDecrypt({ key: privateKey, padding: constants.RSA_PKCS1_OAEP_PADDING }, sent),
          this.#nonce,
        );
      } catch {
        throw new PeerFault('the password cannot be decrypted');
      }
    }
    return sent.toString().replace(/\0$/, '');
  }

  async #exchange(packet: Buffer): Promise<Buffer> {
    this.#packets.write(packet);
    const reply = await this.#packets.read(MAX_LOGIN_BYTES);
    if (!reply) throw new PeerFault('the peer left in the middle of its login');
    return reply;
  }

  #refuse(code: number, state: string, message: string): undefined {
    this.#packets.write(errorPacket(failure(code, state, message)));
    return undefined;
  }
}
