// One private key, and the way from a datagram to the tunnel that it belongs to. Both roles have one.
import type { Address } from '../../../transport/address.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { Doorman } from './cookies.ts';
import { type Knock, readKnock } from './handshake.ts';
import { message, SIZES } from './packets.ts';
import type { KeyPair } from './primitives.ts';
import type { Home, Transmit, Tunnel } from './tunnel.ts';

export const TICK_MS = 250;
const MAX_STRANGERS = 4096;

type Heard =
  | { type: 'knock'; knock: Knock }
  | { type: 'established'; tunnel: Tunnel }
  | { type: 'packet'; tunnel: Tunnel; packet: Buffer };

export class Device implements Home {
  readonly keys: KeyPair;
  readonly rekeyMs: number;
  readonly indexes = new Map<number, Tunnel>();
  #doorman: Doorman;
  #isKnown: (publicKey: string) => boolean;
  /** Each key's latest timestamp. Strangers cannot push out that of a key which `isKnown`. */
  #timestamps = new Map<string, Buffer>();

  constructor(
    keys: KeyPair,
    params: { rekey_after_secs: number; cookie_threshold: number },
    isKnown: (publicKey: string) => boolean,
  ) {
    this.keys = keys;
    this.rekeyMs = params.rekey_after_secs * 1000;
    this.#doorman = new Doorman(keys.publicKey, params.cookie_threshold);
    this.#isKnown = isKnown;
  }

  /** Gives what is left for the role to do, if anything. */
  hear(data: Buffer, from: Address, reply: Transmit): Heard | undefined {
    const { type, value } = decode(message, data);
    if (typeof type === 'number' || data.length !== (SIZES[type] ?? data.length))
      throw new PeerFault('a datagram is no WireGuard message');
    const cookie = (type === 'initiation' || type === 'response') && this.#doorman.check(data, value, from);
    if (cookie) return void reply(cookie);
    if (type === 'initiation') return { type: 'knock', knock: this.#fresh(readKnock(this.keys, value)) };
    const tunnel = this.indexes.get(value.receiver);
    if (!tunnel) throw new PeerFault('a packet is for no session');
    if (type === 'cookie') return void tunnel.stamper.take(value);
    if (type === 'response') {
      tunnel.hearResponse(value, reply);
      return { type: 'established', tunnel };
    }
    const packet = tunnel.hearData(value, reply);
    return packet.length > 0 ? { type: 'packet', tunnel, packet } : undefined;
  }

  #fresh(knock: Knock): Knock {
    const name = knock.publicKey.toString('base64');
    const last = this.#timestamps.get(name);
    if (last && knock.timestamp.compare(last) <= 0) throw new PeerFault('a handshake is a replay');
    if (!last && this.#timestamps.size >= MAX_STRANGERS)
      for (const old of this.#timestamps.keys()) if (!this.#isKnown(old) && this.#timestamps.delete(old)) break;
    this.#timestamps.set(name, knock.timestamp);
    return knock;
  }
}
