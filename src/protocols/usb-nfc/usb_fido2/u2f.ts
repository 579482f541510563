// FIDO U2F 1.2's raw messages, which are APDUs.
import { ifSoon } from '../../../base/maybe-async.ts';
import { element, integer, sequence, TAG } from '../../../wire/ber.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { type Credential, type Keyring, newScalar, signerOf } from './keyring.ts';
import type { Presence, Verdict } from './presence.ts';

const [REGISTER, AUTHENTICATE, VERSION] = [1, 2, 3];
const [WITH_TOUCH, CHECK_ONLY, WITHOUT_TOUCH] = [3, 7, 8];
const WORD = {
  ok: 0x9000,
  wrongLength: 0x6700,
  /** U2F has no word for a denial, and a host that hears `needsTouch` asks for ever. This is ISO 7816's. */
  denied: 0x6982,
  needsTouch: 0x6985,
  wrongData: 0x6a80,
  wrongInstruction: 0x6d00,
  wrongClass: 0x6e00,
};
/** U2F has no keep-alive, so after this the host is told to ask again. */
const PATIENCE_MS = 250;
/** A verdict that the host has not come back for by then is forgotten. */
const KEPT_MS = 10_000;

function reply(word: number, ...parts: Buffer[]): Buffer {
  return new ByteWriter().bytes(Buffer.concat(parts)).u16(word).done();
}

/** The data of a short or an extended APDU, or undefined if its lengths do not add up. */
function dataOf(apdu: Buffer): Buffer | undefined {
  if (apdu.length <= 5 || (apdu.length === 7 && apdu[4] === 0)) return Buffer.alloc(0);
  if (apdu.length === 6 && apdu[4] === 0) return undefined;
  const [start, length, mostAfter] = apdu[4] === 0 ? [7, apdu.readUInt16BE(5), 2] : [5, apdu.readUInt8(4), 1];
  const after = apdu.length - start - length;
  return after === 0 || after === mostAfter ? apdu.subarray(start, start + length) : undefined;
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
    const data = apdu.length >= 4 && dataOf(apdu);
    if (!data) return reply(WORD.wrongLength);
    if (apdu[0] !== 0) return reply(WORD.wrongClass);
    if (apdu[1] === REGISTER) return data.length === 64 ? this.#register(data) : reply(WORD.wrongLength);
    if (apdu[1] === AUTHENTICATE)
      return data[64] === data.length - 65 ? this.#authenticate(apdu.readUInt8(2), data) : reply(WORD.wrongLength);
    if (apdu[1] !== VERSION) return reply(WORD.wrongInstruction);
    return data.length === 0 ? reply(WORD.ok, Buffer.from('U2F_V2')) : reply(WORD.wrongLength);
  }

  close(): void {
    this.#open?.ending.abort();
    this.#open = undefined;
  }

  async #register(data: Buffer): Promise<Buffer> {
    const [challenge, party] = [data.subarray(0, 32), data.subarray(32)];
    const word = await this.#touch('usb_fido2_register', data);
    if (word !== WORD.ok) return reply(word);
    const { id, publicKey } = this.#keyring.make(party, '');
    const { certificate, sign } = newAttestation();
    const signature = sign(Buffer.of(0), party, challenge, id, publicKey);
    return reply(WORD.ok, Buffer.of(5), publicKey, Buffer.of(id.length), id, certificate, signature);
  }

  async #authenticate(mode: number, data: Buffer): Promise<Buffer> {
    const [challenge, party] = [data.subarray(0, 32), data.subarray(32, 64)];
    const credential = this.#keyring.open(party, data.subarray(65));
    if (!credential || ![WITH_TOUCH, CHECK_ONLY, WITHOUT_TOUCH].includes(mode)) return reply(WORD.wrongData);
    if (mode === CHECK_ONLY) return reply(WORD.needsTouch);
    const word = mode === WITH_TOUCH ? await this.#touch('usb_fido2_authenticate', data, credential) : WORD.ok;
    if (word !== WORD.ok) return reply(word);
    const state = Buffer.concat([Buffer.of(mode === WITH_TOUCH ? 1 : 0), this.#keyring.nextCount()]);
    return reply(WORD.ok, state, credential.sign(party, state, challenge));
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
    if (!verdict) return WORD.needsTouch;
    if (this.#open === open) this.#open = undefined;
    return verdict === 'approved' ? WORD.ok : WORD.denied;
  }
}
