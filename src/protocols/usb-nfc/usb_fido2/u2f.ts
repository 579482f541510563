// FIDO U2F 1.2's raw messages, which are APDUs.
import { ifSoon } from '../../../base/maybe-async.ts';
import { buildResponse, type Command, readCommand, SW } from '../../../kit/card/apdu.ts';
import { element, integer, sequence, TAG } from '../../../wire/ber.ts';
import { type Credential, type Keyring, newScalar, signerOf } from './keyring.ts';
import type { Presence, Verdict } from './presence.ts';

const [REGISTER, AUTHENTICATE, VERSION] = [1, 2, 3];
const [WITH_TOUCH, CHECK_ONLY, WITHOUT_TOUCH] = [3, 7, 8];
const NEEDS_TOUCH = SW.conditions_not_satisfied;
/** U2F has no word for a denial, and a host that hears NEEDS_TOUCH asks for ever. This is ISO 7816's. */
const DENIED = SW.security_status_not_satisfied;
/** U2F has no keep-alive, so after this the host is told to ask again. */
const PATIENCE_MS = 250;
/** A verdict that the host has not come back for by then is forgotten. */
const KEPT_MS = 10_000;

function reply(word: number, ...parts: Buffer[]): Buffer {
  return buildResponse({ data: Buffer.concat(parts), status: word });
}

/** Hosts write an extended length of 0 before Le where there is no data, which ISO 7816-4 does not allow. */
function commandIn(apdu: Buffer): Command | undefined {
  return readCommand(apdu.length === 9 && apdu.readUIntBE(4, 3) === 0 ? apdu.subarray(0, 7) : apdu);
}

/** U2F demands an X.509 certificate. Each registration gets a new one that signs itself, so none identifies the key. */
function newAttestation(): Pick<Credential, 'sign'> & { certificate: Buffer } {
  const { publicKey, sign } = signerOf(newScalar());
  const oid = (hex: string): Buffer => element(TAG.OID, Buffer.from(hex, 'hex'));
  const bitString = (bytes: Buffer): Buffer => element(3, [Buffer.of(0), bytes]);
  const ecdsaWithSha256 = sequence([oid('2a8648ce3d040302')]);
  const commonName = sequence([element(TAG.SET, sequence([oid('550403'), element(12, 'U2F attestation')]))]);
  const body = sequence([
    element(0xa0, integer(2)),
    integer(publicKey.readUInt32BE(1) + 1),
    ecdsaWithSha256,
    commonName,
    sequence([element(23, '200101000000Z'), element(24, '99991231235959Z')]),
    commonName,
    sequence([sequence([oid('2a8648ce3d0201'), oid('2a8648ce3d030107')]), bitString(publicKey)]),
  ]);
  return { sign, certificate: sequence([body, ecdsaWithSha256, bitString(sign(body))]) };
}

export class U2f {
  #keyring: Keyring;
  #presence: Presence;
  /** The question that the host keeps repeating. */
  #open: { about: string; verdict: Promise<Verdict>; ending: AbortController; until: number } | undefined;

  constructor(keyring: Keyring, presence: Presence) {
    this.#keyring = keyring;
    this.#presence = presence;
  }

  async answer(apdu: Buffer): Promise<Buffer> {
    const command = commandIn(apdu);
    if (!command) return reply(SW.wrong_length);
    const { cla, ins, p1, data } = command;
    if (cla !== 0) return reply(SW.class_not_supported);
    if (ins === REGISTER) return data.length === 64 ? this.#register(data) : reply(SW.wrong_length);
    if (ins === AUTHENTICATE)
      return data[64] === data.length - 65 ? this.#authenticate(p1, data) : reply(SW.wrong_length);
    if (ins !== VERSION) return reply(SW.instruction_not_supported);
    return data.length === 0 ? reply(SW.ok, Buffer.from('U2F_V2')) : reply(SW.wrong_length);
  }

  close(): void {
    this.#open?.ending.abort();
    this.#open = undefined;
  }

  async #register(data: Buffer): Promise<Buffer> {
    const [challenge, party] = [data.subarray(0, 32), data.subarray(32)];
    const word = await this.#touch('usb_fido2_register', data);
    if (word !== SW.ok) return reply(word);
    const { id, publicKey } = this.#keyring.make(party, '');
    const { certificate, sign } = newAttestation();
    const signature = sign(Buffer.of(0), party, challenge, id, publicKey);
    return reply(SW.ok, Buffer.of(5), publicKey, Buffer.of(id.length), id, certificate, signature);
  }

  async #authenticate(mode: number, data: Buffer): Promise<Buffer> {
    const [challenge, party] = [data.subarray(0, 32), data.subarray(32, 64)];
    const credential = this.#keyring.open(party, data.subarray(65));
    if (!credential || ![WITH_TOUCH, CHECK_ONLY, WITHOUT_TOUCH].includes(mode)) return reply(SW.wrong_data);
    if (mode === CHECK_ONLY) return reply(NEEDS_TOUCH);
    const word = mode === WITH_TOUCH ? await this.#touch('usb_fido2_authenticate', data, credential) : SW.ok;
    if (word !== SW.ok) return reply(word);
    const state = Buffer.concat([Buffer.of(mode === WITH_TOUCH ? 1 : 0), this.#keyring.nextCount()]);
    return reply(SW.ok, state, credential.sign(party, state, challenge));
  }

  async #touch(event: Parameters<Presence['ask']>[0], data: Buffer, credential?: Credential): Promise<number> {
    const [about, party] = [data.toString('hex'), data.subarray(32, 64)];
    if (this.#open?.about !== about || this.#open.until < performance.now()) {
      this.close();
      const ending = new AbortController();
      const asked = {
        rp_id: (this.#keyring.idOf(party) ?? this.#presence.namedParty(party) ?? '').toLowerCase(),
        user_name: credential?.userName ?? '',
        protocol: 'u2f',
        user_verified: false,
        discoverable: credential?.user !== undefined,
        rp_id_hash: party.toString('hex'),
      } as const;
      this.#open = { about, ending, verdict: this.#presence.ask(event, asked, ending.signal), until: 0 };
    }
    const open = this.#open;
    open.until = performance.now() + KEPT_MS;
    const verdict = await ifSoon(open.verdict, PATIENCE_MS);
    if (!verdict) return NEEDS_TOUCH;
    if (this.#open === open) this.#open = undefined;
    return verdict === 'approved' ? SW.ok : DENIED;
  }
}
