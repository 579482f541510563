import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import ssh2, { type ParsedKey } from 'ssh2';
import { RunError } from '../../../base/errors.ts';
import { fileProblem, writeIfAbsent } from '../../../base/files.ts';
import { isStealthy } from '../../../base/stealth.ts';
import { caPath } from '../../../transport/ca-files.ts';

/** What follows "SSH-2.0-" on the wire. */
export function software(): string {
  return isStealthy() ? 'OpenSSH_9.2' : 'netget';
}

/** A file beside the local CA. */
export function keyFile(name: string): string {
  return join(dirname(caPath()), name);
}

/** As ssh-keygen -l prints it. */
export function fingerprint(blob: Buffer): string {
  return `SHA256:${createHash('sha256').update(blob).digest('base64').replace(/=+$/, '')}`;
}

export function parseKey(key: Buffer | string, passphrase?: string): ParsedKey | Error {
  try {
    const parsed = ssh2.utils.parseKey(key, passphrase) as ParsedKey | ParsedKey[] | Error | undefined;
    return [parsed].flat()[0] ?? new Error('it holds no key');
  } catch {
    return new Error('it is malformed');
  }
}

/** The names under which a key of this type can sign. */
export function algorithmsOf(type: string): string[] {
  return type === 'ssh-rsa' ? ['rsa-sha2-512', 'rsa-sha2-256'] : [type];
}

export async function readPrivateKey(path: string, passphrase?: string): Promise<ParsedKey> {
  const key = await readFile(path).then(
    (text) => parseKey(text, passphrase),
    (error: unknown) => new Error(fileProblem(error)),
  );
  if (key instanceof Error || !key.isPrivateKey())
    throw new RunError(`Cannot use the key in ${path}: ${key instanceof Error ? key.message : 'it is a public key'}.`);
  return key;
}

/** Made on first use. */
export async function hostKey(path = keyFile('ssh_host_ed25519_key')): Promise<ParsedKey> {
  while (!existsSync(path)) {
    const made = ssh2.utils.generateKeyPairSync('ed25519').private;
    // ssh2 drops a public key's leading zero byte, which spoils one key in 256.
    if (parseKey(made) instanceof Error) continue;
    await writeIfAbsent(path, made, 0o600);
    break;
  }
  return readPrivateKey(path);
}
