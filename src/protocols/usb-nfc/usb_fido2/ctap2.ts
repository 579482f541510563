// The authenticator's commands of CTAP 2.0, section 5.
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { type CborInput, type CborMap, decodeCbor, encodeCbor } from '../../../wire/cbor.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { CtapError, numbered, optional, required, typed } from './ctap-fields.ts';
import { MAX_MESSAGE_BYTES } from './ctaphid.ts';
import { type Credential, clipName, coseKey, ES256, type Keyring, type User } from './keyring.ts';
import { type ClientPin, PIN_PROTOCOL } from './pin.ts';
import type { Asked, Presence } from './presence.ts';

const [MAKE_CREDENTIAL, GET_ASSERTION, GET_INFO, CLIENT_PIN, RESET, GET_NEXT_ASSERTION] = [1, 2, 4, 6, 7, 8];
const FLAG = { present: 0x01, verified: 0x04, attested: 0x40 };
const PUBLIC_KEY = 'public-key';
const AAGUID = Buffer.alloc(16);
const [HASH_BYTES, MAX_USER_ID_BYTES, MAX_PARTY_ID_LETTERS] = [32, 64, 253];
const NEXT_ASSERTION_MS = 30_000;

interface Settings {
  u2f: boolean;
  max_resident_keys: number;
}

/** What the assertions for one request share. */
interface Signing {
  party: Buffer;
  clientDataHash: Buffer;
  flags: number;
}

function clientDataHashOf(request: CborMap, key: number): Buffer {
  const hash = required(request, key, 'bytes');
  if (hash.length !== HASH_BYTES) throw new CtapError('invalidLength');
  return hash;
}

/** The maps in a list whose type is the one that WebAuthn defines. */
function publicKeysIn(request: CborMap, key: number): CborMap[] {
  const maps = (optional(request, key, 'list') ?? []).map((item) => typed(item, 'map'));
  return maps.filter((map) => required(map, 'type', 'string') === PUBLIC_KEY);
}

function idsIn(request: CborMap, key: number): Buffer[] {
  return publicKeysIn(request, key).map((map) => required(map, 'id', 'bytes'));
}

function optionsOf(request: CborMap, key: number): { rk?: boolean; up?: boolean } {
  const options = optional(request, key, 'map') ?? new Map();
  // The key has no sensor of its own. A PIN comes as pinAuth.
  if (optional(options, 'uv', 'boolean')) throw new CtapError('unsupportedOption');
  return { rk: optional(options, 'rk', 'boolean'), up: optional(options, 'up', 'boolean') };
}

function userOf(map: CborMap): User {
  const id = required(map, 'id', 'bytes');
  if (id.length > MAX_USER_ID_BYTES) throw new CtapError('invalidLength');
  const [name = '', displayName = ''] = ['name', 'displayName'].map((key) => optional(map, key, 'string'));
  return { id: Buffer.from(id), name: clipName(name), displayName: clipName(displayName) };
}

export class Ctap2 {
  #keyring: Keyring;
  #pin: ClientPin;
  #presence: Presence;
  #settings: () => Settings;
  #rest: (Signing & { ids: Buffer[]; channel: number; until: number }) | undefined;

  constructor(keyring: Keyring, pin: ClientPin, presence: Presence, settings: () => Settings) {
    this.#keyring = keyring;
    this.#pin = pin;
    this.#presence = presence;
    this.#settings = settings;
  }

  /** A status byte, and the CBOR of a success. */
  async answer(message: Buffer, channel: number, signal: AbortSignal): Promise<Buffer> {
    try {
      const reply = await this.#perform(message, channel, signal);
      return Buffer.concat([Buffer.of(0), ...(reply === undefined ? [] : [encodeCbor(reply)])]);
    } catch (error) {
      const refusal = error instanceof PeerFault ? new CtapError('invalidCbor') : error;
      if (refusal instanceof CtapError) return Buffer.of(refusal.status);
      throw error;
    }
  }

  async #perform(message: Buffer, channel: number, signal: AbortSignal): Promise<CborInput | undefined> {
    const request = (): CborMap => typed(decodeCbor(message.subarray(1)), 'map');
    if (message[0] === GET_NEXT_ASSERTION) return this.#nextAssertion(channel);
    this.#rest = undefined;
    switch (message[0]) {
      case MAKE_CREDENTIAL:
        return this.#makeCredential(request(), signal);
      case GET_ASSERTION:
        return this.#getAssertion(request(), channel, signal);
      case GET_INFO: {
        const versions = [...(this.#settings().u2f ? ['U2F_V2'] : []), 'FIDO_2_0'];
        const options = { rk: true, up: true, plat: false, clientPin: this.#pin.isSet };
        return numbered([versions, undefined, AAGUID, options, MAX_MESSAGE_BYTES, [PIN_PROTOCOL]]);
      }
      case CLIENT_PIN:
        return this.#pin.command(request());
      case RESET:
        await this.#touch('usb_fido2_reset', {}, signal);
        this.#keyring.reset();
        return void this.#pin.reset();
      default:
        throw new CtapError('invalidCommand');
    }
  }

  async #touch(...question: Parameters<Presence['ask']>): Promise<void> {
    const verdict = await this.#presence.ask(...question);
    if (verdict !== 'approved') throw new CtapError(verdict);
  }

  #site(rp_id: string): { party: Buffer; asked: Pick<Asked, 'rp_id' | 'rp_id_hash' | 'protocol'> } {
    if (rp_id.length > MAX_PARTY_ID_LETTERS) throw new CtapError('invalidLength');
    const party = this.#keyring.partyOf(rp_id);
    return { party, asked: { rp_id: rp_id.toLowerCase(), rp_id_hash: party.toString('hex'), protocol: 'ctap2' } };
  }

  /** `key` is that of pinAuth, which pinProtocol follows. */
  #isVerified(request: CborMap, key: number, clientDataHash: Buffer): boolean {
    const auth = optional(request, key, 'bytes');
    // With an empty one, a browser has the user pick among keys. No site is asking, so it is no event.
    if (auth?.length === 0) throw new CtapError(this.#pin.isSet ? 'pinInvalid' : 'pinNotSet');
    if (auth) this.#pin.verify(clientDataHash, auth, optional(request, key + 1, 'number'));
    return auth !== undefined;
  }

  async #makeCredential(request: CborMap, signal: AbortSignal): Promise<CborInput> {
    const clientDataHash = clientDataHashOf(request, 1);
    const { party, asked } = this.#site(required(required(request, 2, 'map'), 'id', 'string'));
    const user = userOf(required(request, 3, 'map'));
    required(request, 4, 'list');
    if (!publicKeysIn(request, 4).some((map) => required(map, 'alg', 'number') === ES256))
      throw new CtapError('unsupportedAlgorithm');
    const excluded = idsIn(request, 5);
    const { rk: discoverable = false, up } = optionsOf(request, 7);
    if (up === false) throw new CtapError('invalidOption');
    const user_verified = this.#isVerified(request, 8, clientDataHash);
    if (this.#pin.isSet && !user_verified) throw new CtapError('pinRequired');

    await this.#touch('usb_fido2_register', { ...asked, user_name: user.name, user_verified, discoverable }, signal);
    if (excluded.some((id) => this.#keyring.open(party, id))) throw new CtapError('credentialExcluded');
    if (discoverable && !this.#keyring.hasRoomFor(party, user, this.#settings().max_resident_keys))
      throw new CtapError('keyStoreFull');
    const credential = this.#keyring.make(party, user.name, discoverable ? user : undefined);
    const data = this.#authenticatorData(party, FLAG.present | FLAG.attested | (user_verified ? FLAG.verified : 0))
      .bytes(AAGUID)
      .sized(2, credential.id)
      .bytes(encodeCbor(coseKey(credential.publicKey, ES256)))
      .done();
    return numbered(['packed', data, { alg: ES256, sig: credential.sign(data, clientDataHash) }]);
  }

  async #getAssertion(request: CborMap, channel: number, signal: AbortSignal): Promise<CborInput> {
    const { party, asked } = this.#site(required(request, 1, 'string'));
    const clientDataHash = clientDataHashOf(request, 2);
    const { rk, up = true } = optionsOf(request, 5);
    if (rk !== undefined) throw new CtapError('invalidOption');
    const user_verified = this.#isVerified(request, 6, clientDataHash);
    const ids = optional(request, 3, 'list')?.length
      ? idsIn(request, 3)
          .filter((id) => this.#keyring.open(party, id))
          .slice(0, 1)
      : this.#keyring.discover(party);
    const flags = (up ? FLAG.present : 0) | (user_verified ? FLAG.verified : 0);
    const signing = { party, clientDataHash, flags };
    if (ids.length === 0) throw new CtapError('noCredentials');

    // Each account is asked about, so that approving one does not sign in the others.
    const approved: Buffer[] = [];
    for (const id of ids) {
      const { userName: user_name = '', user } = this.#keyring.open(party, id) ?? {};
      const fields = { ...asked, user_name, user_verified, discoverable: user !== undefined };
      const verdict = up ? await this.#presence.ask('usb_fido2_authenticate', fields, signal) : 'approved';
      if (verdict === 'approved') approved.push(id);
      else if (verdict !== 'denied') throw new CtapError(verdict);
    }
    if (approved.length === 0) throw new CtapError('denied');
    this.#rest = { ...signing, ids: approved, channel, until: Infinity };
    return this.#nextAssertion(channel, approved.length > 1 ? approved.length : undefined);
  }

  #nextAssertion(channel: number, count?: number): CborInput {
    const rest = this.#rest;
    const id = rest?.channel === channel && rest.until > performance.now() && rest.ids.shift();
    const credential = id && this.#keyring.open(rest.party, id);
    if (!credential) throw new CtapError('notAllowed');
    rest.until = performance.now() + NEXT_ASSERTION_MS;
    return numbered([...this.#assertion(credential, rest), count]);
  }

  #assertion({ id, user, sign }: Credential, { party, clientDataHash, flags }: Signing): (CborInput | undefined)[] {
    const data = this.#authenticatorData(party, flags).done();
    // An account's names are told only to someone who gave the PIN.
    const names = flags & FLAG.verified && {
      name: user?.name || undefined,
      displayName: user?.displayName || undefined,
    };
    return [{ id, type: PUBLIC_KEY }, data, sign(data, clientDataHash), user && { id: user.id, ...names }];
  }

  #authenticatorData(party: Buffer, flags: number): ByteWriter {
    return new ByteWriter().bytes(party).u8(flags).bytes(this.#keyring.nextCount());
  }
}
