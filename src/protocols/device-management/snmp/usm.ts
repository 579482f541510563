// The keys and ciphers of the user-based security model (RFC 3414, RFC 3826, RFC 7860).
import { createCipheriv, createDecipheriv, createHash, createHmac } from 'node:crypto';
import { z } from 'zod';
import { Invalid } from '../../../kit/vocabulary.ts';
import { PeerFault } from '../../../wire/fault.ts';

const HASHES = {
  MD5: ['md5', 12],
  SHA: ['sha1', 12],
  'SHA-224': ['sha224', 16],
  'SHA-256': ['sha256', 24],
  'SHA-384': ['sha384', 32],
  'SHA-512': ['sha512', 48],
} as const;
const STRETCHED_BYTES = 1_048_576;
export const SALT_BYTES = 8;
export const TIME_WINDOW_SECS = 150;
export const STATISTICS = '1.3.6.1.6.3.15.1.1';
/** What a report can say, in the order of its counter's number under usmStats. */
export const REPORTS = [
  'unsupportedSecLevel',
  'notInTimeWindow',
  'unknownUserName',
  'unknownEngineID',
  'wrongDigest',
  'decryptionError',
] as const;
export type Report = (typeof REPORTS)[number];

const passwordField = z.string().min(8).max(1024);
export const loginFields = {
  password: passwordField.optional().describe('For authentication, of 8 characters or more. With none there is none.'),
  auth_protocol: z.enum(Object.keys(HASHES) as [keyof typeof HASHES]).default('SHA'),
  priv_password: passwordField.optional().describe('For privacy. With none, messages are not encrypted.'),
  priv_protocol: z.enum(['AES', 'DES']).default('AES'),
};
type Login = z.output<z.ZodObject<typeof loginFields>>;

export function checkLogin({ password, priv_password }: Login): void {
  if (priv_password && !password) throw new Invalid(['priv_password'], 'needs a password too');
}

export const engineIdField = z
  .string()
  .overwrite((text) => text.replace(/^0x/i, ''))
  .regex(/^(?:[\da-f]{2}){5,32}$/i, 'must be 5 to 32 bytes in hex');

/** An authoritative engine, and its clock. */
export interface EngineTime {
  engineId: Buffer;
  boots: number;
  time: number;
}

/** 0 is noAuthNoPriv, 1 authNoPriv and 2 authPriv. */
export type Level = 0 | 1 | 2;

export class User {
  readonly name: string;
  /** The most that its keys allow. */
  readonly level: Level;
  readonly digestBytes: number;
  #login: Login;
  #hash: string;
  #stretched = new Map<string, Buffer>();

  constructor(name: string, login: Login) {
    this.name = name;
    this.level = login.priv_password ? 2 : login.password ? 1 : 0;
    this.#login = login;
    [this.#hash, this.digestBytes] = HASHES[login.auth_protocol];
  }

  /** `message` has zeros where the digest goes. */
  digest(engineId: Buffer, message: Buffer): Buffer {
    const key = this.#key(this.#login.password, engineId);
    return createHmac(this.#hash, key).update(message).digest().subarray(0, this.digestBytes);
  }

  encrypt(engine: EngineTime, salt: Buffer, plain: Buffer): Buffer {
    const cipher = createCipheriv(...this.#cipher(engine, salt));
    return Buffer.concat([cipher.update(plain), cipher.final()]);
  }

  decrypt(engine: EngineTime, salt: Buffer, data: Buffer): Buffer {
    if (salt.length !== SALT_BYTES || (this.#login.priv_protocol === 'DES' && data.length % 8 !== 0))
      throw new PeerFault('a message cannot be decrypted');
    const cipher = createDecipheriv(...this.#cipher(engine, salt)).setAutoPadding(false);
    return Buffer.concat([cipher.update(data), cipher.final()]);
  }

  #cipher({ engineId, boots, time }: EngineTime, salt: Buffer): [algorithm: string, key: Buffer, iv: Buffer] {
    const key = this.#key(this.#login.priv_password, engineId);
    if (this.#login.priv_protocol === 'DES') {
      // OpenSSL 3 hides DES, and triple DES with one key thrice is the same cipher.
      const iv = Buffer.from(salt.map((byte, at) => byte ^ Number(key[8 + at])));
      return ['des-ede3-cbc', Buffer.alloc(24, key.subarray(0, 8)), iv];
    }
    const clock = Buffer.alloc(8);
    clock.writeUInt32BE(boots);
    clock.writeUInt32BE(time, 4);
    return ['aes-128-cfb', key.subarray(0, 16), Buffer.concat([clock, salt])];
  }

  /** RFC 3414, A.2. */
  #key(password: string | undefined, engineId: Buffer): Buffer {
    if (!password) throw new RangeError(`${this.name} has no key for that level`);
    const hash = (data: Buffer): Buffer => createHash(this.#hash).update(data).digest();
    const stretched = this.#stretched.get(password) ?? hash(Buffer.alloc(STRETCHED_BYTES, password));
    this.#stretched.set(password, stretched);
    return hash(Buffer.concat([stretched, engineId, stretched]));
  }
}
