// RFC 4253 over one of the kit's connections. ssh2 supplies key exchange, ciphers and the message codec. Its own server
// class is left out, since it bounds neither channels nor windows, and takes only one service request.
/// <reference path="./packets.d.ts" />

import type { ParsedKey } from 'ssh2';
import crypto from 'ssh2/lib/protocol/crypto.js';
import Protocol, { type Handlers } from 'ssh2/lib/protocol/Protocol.js';
import { messageOf } from '../../../base/errors.ts';
import { Sleepers } from '../../../base/maybe-async.ts';
import { clip } from '../../../base/text.ts';
import type { Connection } from '../../../transport/connection.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { algorithmsOf, software } from './keys.ts';
import { gatherVersion } from './version-line.ts';

export const DISCONNECT = { protocolError: 2, noService: 7, byApplication: 11, noMoreLogins: 14 } as const;
const BATCH_BYTES = 64 * 1024;
const MAX_HELD_MESSAGES = 1024;
const FAREWELL_MS = 2000;
const KEX = [
  'curve25519-sha256',
  'curve25519-sha256@libssh.org',
  'ecdh-sha2-nistp256',
  'ecdh-sha2-nistp384',
  'diffie-hellman-group14-sha256',
];
/** Without its native add-on, ssh2's ChaCha20 is several times slower than AES, and OpenSSH would choose it. */
const STREAM = {
  cipher: ['aes128-gcm@openssh.com', 'aes256-gcm@openssh.com', 'aes128-ctr', 'aes256-ctr'],
  mac: ['hmac-sha2-256-etm@openssh.com', 'hmac-sha2-512-etm@openssh.com', 'hmac-sha2-256', 'hmac-sha2-512'],
  compress: ['none'],
  lang: [],
};

export class Transport {
  readonly wire: Protocol;
  /** The first key exchange is done. */
  isSecure = false;
  #stream: Connection;
  #batch: Buffer[] = [];
  #batchBytes = 0;
  #fault: Error | undefined;
  #failure: unknown;
  #farewell: NodeJS.Timeout | undefined;
  #isOver = false;
  #sleepers = new Sleepers();

  constructor(stream: Connection, key: ParsedKey, banner: string | undefined, messageHandlers: Handlers) {
    const serverHostKey = algorithmsOf(key.type);
    this.#stream = stream;
    this.wire = new Protocol({
      server: true,
      ident: software(),
      hostKeys: Object.fromEntries(serverHostKey.map((name) => [name, key])),
      offer: { kex: KEX, serverHostKey, cs: STREAM, sc: STREAM },
      banner,
      messageHandlers,
      onWrite: (bytes) => this.#add(bytes),
      onError: (error) => {
        this.#fault ??= error;
        this.#isOver = true;
      },
      onHandshakeComplete: () => {
        this.isSecure = true;
        this.#sleepers.wake();
      },
    });
  }

  get isOpen(): boolean {
    return !this.#isOver && !this.#stream.closed;
  }

  /** Hands messages to the handlers until the connection ends. */
  async run(): Promise<void> {
    await crypto.init;
    gatherVersion(this.wire, /\n/);
    this.wire.start();
    try {
      while (this.isOpen) {
        const chunk = await this.#stream.read();
        if (!chunk || !this.isOpen) break;
        this.#parse(chunk);
      }
      if (this.#failure) throw this.#failure;
    } finally {
      clearTimeout(this.#farewell);
      this.#flush();
      this.#isOver = true;
      this.#sleepers.wake();
      this.wire.cleanup();
    }
  }

  /** Resolves when more may be sent, or when nothing more can be. */
  async ready(): Promise<void> {
    await this.#stream.drained();
    while (this.wire._kexinit && this.isOpen) await this.#sleepers.sleep();
  }

  disconnect(reason: number): void {
    if (this.isOpen) this.wire.disconnect(reason);
    this.close();
  }

  /** Ends the connection, and has `run` throw `error`. */
  fail(error: unknown): void {
    this.#failure ??= error;
    this.close();
  }

  /** Gives the peer a moment to close its last channel, since OpenSSH takes an earlier end for a failure. */
  closeSoon(): void {
    this.#farewell ??= setTimeout(() => this.close(), FAREWELL_MS).unref();
  }

  close(): void {
    this.#flush();
    this.#stream.close();
  }

  #parse(chunk: Buffer): void {
    try {
      this.wire.parse(chunk, 0, chunk.length);
      if ((this.wire._queue?.length ?? 0) > MAX_HELD_MESSAGES) throw new OverLimit('a key exchange is left unfinished');
    } catch (error) {
      this.#fault ??= error as Error;
      if (this.isSecure) this.disconnect(DISCONNECT.protocolError);
    }
    if (this.#fault instanceof PeerFault) throw this.#fault;
    if (this.#fault) throw new PeerFault(`it broke the SSH protocol: ${clip(messageOf(this.#fault), 200)}`);
  }

  /** A turn's messages leave in one write. */
  #add(bytes: Buffer): void {
    if (this.#batch.push(bytes) === 1) setImmediate(() => this.#flush());
    this.#batchBytes += bytes.length;
    if (this.#batchBytes >= BATCH_BYTES) this.#flush();
  }

  #flush(): void {
    if (this.#batch.length > 0) this.#stream.write(Buffer.concat(this.#batch.splice(0)));
    this.#batchBytes = 0;
  }
}
