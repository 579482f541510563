// A key's credentials. Each private key travels sealed inside its credential's id, so only discoverable ones take room.
import {
  createCipheriv,
  createDecipheriv,
  createECDH,
  createHash,
  createPrivateKey,
  randomBytes,
  sign,
} from 'node:crypto';
import type { CborMap } from '../../../wire/cbor.ts';

export const ES256 = -7;
export const CURVE = 'prime256v1';
const SEAL = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES, SCALAR_BYTES] = [12, 16, 32];
/** What WebAuthn lets an authenticator keep of a name. An id then stays under 128 bytes, which every host takes. */
const NAME_BYTES = 64;
const MAX_KNOWN_PARTIES = 256;

export interface User {
  id: Buffer;
  name: string;
  displayName: string;
}

export interface Credential {
  id: Buffer;
  userName: string;
  /** The uncompressed point. */
  publicKey: Buffer;
  /** An ECDSA signature in DER, over the SHA-256 of the parts. */
  sign(...parts: Buffer[]): Buffer;
  /** Only a discoverable credential has one. */
  user?: User;
}

export function sha256(data: Buffer | string): Buffer {
  return createHash('sha256').update(data).digest();
}

export function clipName(name: string): string {
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(NAME_BYTES)).read);
}

/** RFC 9053, 7.1.1: an EC2 key on P-256. */
export function coseKey(point: Buffer, algorithm: number): CborMap {
  const key: CborMap = new Map();
  return key.set(1, 2).set(3, algorithm).set(-1, 1).set(-2, point.subarray(1, 33)).set(-3, point.subarray(33));
}

export function newScalar(): Buffer {
  const pair = createECDH(CURVE);
  pair.generateKeys();
  const bytes = pair.getPrivateKey();
  return Buffer.concat([Buffer.alloc(SCALAR_BYTES - bytes.length), bytes]);
}

export function signerOf(scalar: Buffer): Pick<Credential, 'publicKey' | 'sign'> {
  const pair = createECDH(CURVE);
  pair.setPrivateKey(scalar);
  const publicKey = pair.getPublicKey();
  const [d, x, y] = [scalar, publicKey.subarray(1, 33), publicKey.subarray(33)].map((one) => one.toString('base64url'));
  const jwk = { kty: 'EC', crv: 'P-256', d, x, y };
  return {
    publicKey,
    sign: (...parts) => sign('sha256', Buffer.concat(parts), createPrivateKey({ key: jwk, format: 'jwk' })),
  };
}

/** `party` is always the SHA-256 of a relying party's id. */
export class Keyring {
  #secret = randomBytes(32);
  #counter = 0;
  /** The newest first. */
  #discoverable: { party: Buffer; id: Buffer; user: User }[] = [];
  #partyIds = new Map<string, string>();

  /** Four bytes, for one signature. All credentials share the counter. */
  nextCount(): Buffer {
    const bytes = Buffer.alloc(4);
    bytes.writeUInt32BE(++this.#counter);
    return bytes;
  }

  /** Hashes an id, and remembers it for U2F, which sends only the hash. */
  partyOf(id: string): Buffer {
    const party = sha256(id);
    if (this.#partyIds.size < MAX_KNOWN_PARTIES) this.#partyIds.set(party.toString('hex'), id);
    return party;
  }

  idOf(party: Buffer): string | undefined {
    return this.#partyIds.get(party.toString('hex'));
  }

  hasRoomFor(party: Buffer, user: User, most: number): boolean {
    return this.#allBut(party, user).length < most;
  }

  /** With `user` it is discoverable, and replaces that account's earlier one. */
  make(party: Buffer, userName: string, user?: User): Credential {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(SEAL, this.#secret, nonce).setAAD(party);
    const plain = Buffer.concat([Buffer.of(user ? 1 : 0), newScalar(), Buffer.from(clipName(userName))]);
    const id = Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    if (user) this.#discoverable = [{ party, id, user }, ...this.#allBut(party, user)];
    return this.open(party, id) as Credential;
  }

  /** Undefined for an id that is another key's or another party's, or that was replaced. */
  open(party: Buffer, id: Buffer): Credential | undefined {
    const plain = this.#unseal(party, id);
    const user = this.#discoverable.find((one) => one.id.equals(id))?.user;
    if (!plain || (plain[0] === 1 && !user)) return undefined;
    const userName = plain.toString('utf8', 1 + SCALAR_BYTES);
    return { id, user, userName, ...signerOf(plain.subarray(1, 1 + SCALAR_BYTES)) };
  }

  /** The ids of a party's discoverable credentials, the newest first. */
  discover(party: Buffer): Buffer[] {
    return this.#discoverable.filter((one) => one.party.equals(party)).map(({ id }) => id);
  }

  reset(): void {
    this.#secret = randomBytes(32);
    this.#discoverable = [];
    this.#partyIds.clear();
  }

  #allBut(party: Buffer, user: User): { party: Buffer; id: Buffer; user: User }[] {
    return this.#discoverable.filter((one) => !(one.party.equals(party) && one.user.id.equals(user.id)));
  }

  #unseal(party: Buffer, id: Buffer): Buffer | undefined {
    if (id.length <= NONCE_BYTES + SCALAR_BYTES + TAG_BYTES) return undefined;
    const cipher = createDecipheriv(SEAL, this.#secret, id.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    cipher.setAAD(party).setAuthTag(id.subarray(-TAG_BYTES));
    try {
      return Buffer.concat([cipher.update(id.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()]);
    } catch {
      return undefined;
    }
  }
}
