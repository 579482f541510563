// Passwords in the operator's data: plain, or hashed as RFC 2307 writes them, such as {SSHA}.
import { createHash, randomBytes } from 'node:crypto';
import { isSameProof } from './proofs.ts';

const SCHEMES = /^(S?)(MD5|SHA(?:256|384|512)?)$/;

function digest(algorithm: string, ...parts: (Buffer | string)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest();
}

function schemeOf(stored: Buffer | string): string | undefined {
  return /^\{([\w-]+)\}/.exec(String(stored))?.[1]?.toUpperCase();
}

/** The scheme of a hash that no password can be checked against, such as CRYPT. */
export function unknownScheme(stored: Buffer | string): string | undefined {
  const scheme = schemeOf(stored);
  return scheme && !SCHEMES.test(scheme) ? scheme : undefined;
}

/** A hash is never a password itself, whatever its scheme. */
export function isPasswordOf(stored: Buffer | string, given: Buffer | string): boolean {
  const scheme = schemeOf(stored);
  if (!scheme) return isSameProof(digest('sha256', stored), digest('sha256', given));
  const [, salted, name] = SCHEMES.exec(scheme) ?? [];
  if (!name) return false;
  const algorithm = name === 'SHA' ? 'sha1' : name;
  const bytes = Buffer.from(String(stored).slice(scheme.length + 2), 'base64');
  const length = salted ? digest(algorithm).length : bytes.length;
  return isSameProof(bytes.subarray(0, length), digest(algorithm, given, bytes.subarray(length)));
}

export function hashPassword(password: Buffer): string {
  const salt = randomBytes(8);
  return `{SSHA}${Buffer.concat([digest('sha1', password, salt), salt]).toString('base64')}`;
}
