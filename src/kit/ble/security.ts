// The security manager of one link: pairing, encryption and bonding. Core Specification, Vol 3, Part H.
import { randomBytes } from 'node:crypto';
import { messageOf } from '../../base/errors.ts';
import { type MaybeAsync, Sleepers, unlessAborted, withTimeout } from '../../base/maybe-async.ts';
import { ByteReader } from '../../wire/byte-reader.ts';
import { PeerFault } from '../../wire/fault.ts';
import type { Bond, Identity } from './bonds.ts';
import { joined, le16, readAddress, reversed } from './fields.ts';
import { agreeLegacy, agreeSecurely, PairingRefused, reasonText, SMP } from './key-agreement.ts';
import { type AclLink, CHANNELS } from './link.ts';

const PAIRING_MS = 30_000;
const MAX_UNREAD = 8;
const NO_INPUT_OR_OUTPUT = 3;
const [BONDING, SECURE_CONNECTIONS] = [0x01, 0x08];
const [ENCRYPTION_KEY, IDENTITY_KEY] = [0x01, 0x02];
const KEY_BYTES = 16;
const NO_KEY_ID = Buffer.alloc(10);
const FIELDS = { outOfBand: 2, wishes: 3, keySize: 4, initiatorKeys: 5, responderKeys: 6 };

export type Method = 'secure_connections' | 'legacy' | 'bond';

interface SecurityListener {
  /** Whether a central may pair. */
  allows?(): MaybeAsync<boolean>;
  /** The link is encrypted. There is a bond unless one side wants none. */
  secured(method: Method, bond: Bond | undefined): void;
  /** A pairing that the peer began has failed. */
  failed(error: PeerFault): void;
}

export class Security {
  #link: AclLink;
  #identity: Identity;
  #listener: SecurityListener;
  /** Set while a procedure runs, and aborts when its time is up. */
  #running: AbortSignal | undefined;
  #unread: Buffer[] = [];
  #news = new Sleepers();
  #agreedKey: Buffer | undefined;
  #offeredBond: Bond | undefined;
  #encryption: boolean | undefined;

  constructor(link: AclLink, identity: Identity, listener: SecurityListener) {
    this.#link = link;
    this.#identity = identity;
    this.#listener = listener;
    link.security = this;
    link.channels.set(CHANNELS.smp, (command) => this.#receive(command));
  }

  /** For a central: encrypts with the bond that it has, or else pairs. */
  pair(): Promise<void> {
    return this.#run(async () => {
      const bond = this.#identity.find(this.#link.remote);
      if (bond && (await this.#encrypt(bond.key, bond.keyId))) return this.#listener.secured('bond', bond);
      const wishes = BONDING | SECURE_CONNECTIONS;
      const request = joined(SMP.request, NO_INPUT_OR_OUTPUT, 0, wishes, KEY_BYTES, 0, ENCRYPTION_KEY | IDENTITY_KEY);
      this.#link.send(CHANNELS.smp, request);
      const response = joined(SMP.response, await this.#next(SMP.response, 6));
      this.#checkFeatures(response);
      await this.#complete(request, response);
    });
  }

  keyRequested(id: Buffer): void {
    const { controller, handle, remote } = this.#link;
    const agreed = id.equals(NO_KEY_ID) ? this.#agreedKey : undefined;
    this.#offeredBond = this.#running ? undefined : this.#identity.find(remote, id);
    const key = agreed ?? this.#offeredBond?.key;
    const reply = key
      ? controller.command('le_long_term_key_reply', le16(handle), reversed(key))
      : controller.command('le_long_term_key_negative_reply', le16(handle));
    reply.catch(() => this.#link.disconnect());
  }

  encryptionChanged(isOn: boolean): void {
    this.#link.isEncrypted = this.#encryption = isOn;
    this.#news.wake();
    const bond = this.#offeredBond;
    this.#offeredBond = undefined;
    if (isOn && bond) this.#listener.secured('bond', bond);
  }

  #receive(command: Buffer): void {
    const [code] = command;
    // A central pairs when it is told to, or when a request is refused for want of it.
    if (code === SMP.securityRequest && this.#link.isCentral) return;
    if (this.#running) {
      if (this.#unread.length < MAX_UNREAD) this.#unread.push(command);
      this.#news.wake();
    } else if (code === SMP.request && !this.#link.isCentral) {
      this.#run(() => this.#respond(command)).catch((error: PeerFault) => {
        if (!this.#link.signal.aborted) this.#listener.failed(error);
      });
    } else if (code !== SMP.failed) {
      this.#link.send(CHANNELS.smp, SMP.failed, new PairingRefused('a command is not supported').code);
    }
  }

  async #run(procedure: () => Promise<void>): Promise<void> {
    const late = new Error(`it took over ${PAIRING_MS / 1000} s`);
    try {
      await withTimeout(PAIRING_MS, late, this.#link.signal, (signal) => {
        this.#running = signal;
        return procedure();
      });
    } catch (error) {
      if (error instanceof PairingRefused) this.#link.send(CHANNELS.smp, SMP.failed, error.code);
      // 3.4: after a timeout the link may carry no more of this protocol.
      if (error === late) void this.#link.disconnect();
      throw new PeerFault(`pairing failed: ${messageOf(error)}`);
    } finally {
      this.#running = this.#agreedKey = undefined;
      this.#unread = [];
    }
  }

  async #respond(request: Buffer): Promise<void> {
    if (request.length !== 7) throw new PairingRefused('a command is malformed');
    this.#checkFeatures(request);
    const allowing = Promise.resolve(this.#listener.allows?.());
    if (!(await unlessAborted(allowing, this.#running as AbortSignal)))
      throw new PairingRefused('pairing is not allowed');
    const wishes = request.readUInt8(FIELDS.wishes) & (BONDING | SECURE_CONNECTIONS);
    const theirs = wishes & BONDING ? request.readUInt8(FIELDS.initiatorKeys) & IDENTITY_KEY : 0;
    const ours = wishes === BONDING ? request.readUInt8(FIELDS.responderKeys) & ENCRYPTION_KEY : 0;
    const response = joined(SMP.response, NO_INPUT_OR_OUTPUT, 0, wishes, KEY_BYTES, theirs, ours);
    this.#link.send(CHANNELS.smp, response);
    await this.#complete(request, response);
  }

  #checkFeatures(theirs: Buffer): void {
    const size = theirs.readUInt8(FIELDS.keySize);
    if (size !== KEY_BYTES)
      throw new PairingRefused(size < KEY_BYTES ? 'the key is too short' : 'a command is malformed');
    if (theirs[FIELDS.outOfBand] && theirs.readUInt8(FIELDS.wishes) & SECURE_CONNECTIONS)
      throw new PairingRefused('there is no out-of-band data');
  }

  /** Phases 2 and 3: agrees on a key, encrypts with it, and hands over the keys of a bond. */
  async #complete(request: Buffer, response: Buffer): Promise<void> {
    const { isCentral, remote, controller } = this.#link;
    const both = (field: number): number => request.readUInt8(field) & response.readUInt8(field);
    const isSecure = Boolean(both(FIELDS.wishes) & SECURE_CONNECTIONS);
    const key = await (isSecure ? agreeSecurely : agreeLegacy)({
      isInitiator: isCentral,
      request,
      response,
      initiator: isCentral ? controller.address : remote,
      responder: isCentral ? remote : controller.address,
      send: (code, value) => this.#link.send(CHANNELS.smp, code, reversed(value)),
      next: async (code, length) => reversed(await this.#next(code, length)),
    });
    this.#agreedKey = key;
    if (!(await this.#encrypt(key, NO_KEY_ID))) throw new Error('the link could not be encrypted');
    const bond: Bond = { address: remote, key, keyId: NO_KEY_ID, subscriptions: new Map() };
    const handsOverKey = !isSecure && both(FIELDS.responderKeys) & ENCRYPTION_KEY;
    if (handsOverKey && isCentral) {
      bond.key = reversed(await this.#next(SMP.longTermKey, KEY_BYTES));
      const id = await this.#next(SMP.keyId, NO_KEY_ID.length);
      bond.keyId = joined(id.subarray(2), id.subarray(0, 2));
    } else if (handsOverKey) {
      [bond.key, bond.keyId] = [randomBytes(KEY_BYTES), randomBytes(NO_KEY_ID.length)];
      this.#link.send(CHANNELS.smp, SMP.longTermKey, reversed(bond.key));
      this.#link.send(CHANNELS.smp, SMP.keyId, bond.keyId.subarray(8), bond.keyId.subarray(0, 8));
    }
    if (both(isCentral ? FIELDS.responderKeys : FIELDS.initiatorKeys) & IDENTITY_KEY) {
      bond.identityKey = reversed(await this.#next(SMP.identityKey, KEY_BYTES));
      bond.address = readAddress(new ByteReader(await this.#next(SMP.identityAddress, 7)));
    }
    const isBonded = both(FIELDS.wishes) & BONDING && (isSecure || handsOverKey);
    if (isBonded) this.#identity.keep(bond);
    this.#listener.secured(isSecure ? 'secure_connections' : 'legacy', isBonded ? bond : undefined);
  }

  /** The central starts it, and either side waits to hear whether it worked. */
  async #encrypt(key: Buffer, id: Buffer): Promise<boolean> {
    const { controller, handle, isCentral } = this.#link;
    this.#encryption = undefined;
    if (isCentral) await controller.command('le_enable_encryption', le16(handle), id, reversed(key));
    return this.#until(() => this.#encryption);
  }

  async #next(code: number, length: number): Promise<Buffer> {
    const command = await this.#until(() => this.#unread.shift());
    if (command[0] !== code || command.length !== length + 1) throw new PairingRefused('a command is malformed');
    return command.subarray(1);
  }

  async #until<T>(look: () => T | undefined): Promise<T> {
    for (;;) {
      const failure = this.#unread.find(([code]) => code === SMP.failed);
      if (failure) throw new Error(`the other side says that ${reasonText(failure[1])}`);
      const found = look();
      if (found !== undefined) return found;
      await unlessAborted(this.#news.sleep(), this.#running as AbortSignal);
    }
  }
}
