// Our addresses and their bonds, which last as long as the process, so that a restart after an update keeps them.
import { addressBytes, type DeviceAddress, newStaticAddress } from './fields.ts';
import { ah } from './pairing-crypto.ts';

const MAX_IDENTITIES = 64;
const MAX_BONDS = 32;

export interface Bond {
  address: DeviceAddress;
  /** Resolves the peer's private addresses. */
  identityKey?: Buffer;
  key: Buffer;
  /** Rand and EDIV, as HCI has them. They are zero after Secure Connections. */
  keyId: Buffer;
  /** By the handle of a characteristic's value. A bonded host expects them to last. */
  subscriptions: Map<number, number>;
}

function isOf({ address, identityKey }: Bond, remote: DeviceAddress): boolean {
  if (address.text === remote.text && address.isRandom === remote.isRandom) return true;
  const bytes = addressBytes(remote);
  const isResolvable = remote.isRandom && bytes.readUInt8() >> 6 === 1;
  return Boolean(isResolvable && identityKey && ah(identityKey, bytes.subarray(0, 3)).equals(bytes.subarray(3)));
}

export class Identity {
  readonly address: string;
  #bonds: Bond[] = [];

  constructor(address = newStaticAddress()) {
    this.address = address.toUpperCase();
  }

  /** A legacy key is known by its id, and any other by its peer. */
  find(remote: DeviceAddress, keyId?: Buffer): Bond | undefined {
    const isLegacy = keyId?.some(Boolean);
    return this.#bonds.find((bond) => (!keyId || bond.keyId.equals(keyId)) && (isLegacy || isOf(bond, remote)));
  }

  /** It replaces that peer's earlier bond. Past the limit, the oldest goes. */
  keep(bond: Bond): void {
    this.#bonds = [bond, ...this.#bonds.filter((one) => !isOf(one, bond.address))].slice(0, MAX_BONDS);
  }
}

const identities = new Map<string, Identity>();

/** The same `description` gives the same identity. A host caches a device's services, so other services get a new one. */
export function identityFor(description: unknown, address: string | undefined): Identity {
  const key = JSON.stringify([description, address]);
  const identity = identities.get(key) ?? new Identity(address);
  identities.delete(key);
  identities.set(key, identity);
  if (identities.size > MAX_IDENTITIES) identities.delete(identities.keys().next().value as string);
  return identity;
}
