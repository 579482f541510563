import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { RunError } from '../../../base/errors.ts';
import { writeIfAbsent } from '../../../base/files.ts';
import { dataFolder } from '../../../base/folders.ts';
import { readTextFile } from '../../../base/text-file.ts';
import { type KeyPair, keyPair } from './primitives.ts';

const MAX_FILE_BYTES = 1024;

/** The last digit has only four bits, so a key has one spelling. */
const KEY = '[A-Za-z\\d+/]{42}[AEIMQUYcgkosw048]=';
export const keyField = z.string().regex(new RegExp(`^${KEY}$`), 'must be a key of 44 characters, as wg prints it');

/** For `said`: a key after one of these names. In quotes, it is masked while the pattern looks. */
export function keyAfter(names: string): RegExp {
  return new RegExp(`\\b(?:${names})(?: is)?[ :=]{1,3}["']?(${KEY}|(?<=["']).{44}(?=["']))["']?`, 'i');
}

export function keyBytes(text: string | undefined): Buffer | undefined {
  return text === undefined ? undefined : Buffer.from(text, 'base64');
}

export function localKeyPath(): string {
  return join(dataFolder(), 'wireguard.key');
}

/** The key of each server that is given none. It is made on first use, so that a peer's configuration stays good. */
export async function localKeys(): Promise<KeyPair> {
  const path = localKeyPath();
  if (!existsSync(path)) await writeIfAbsent(path, `${randomBytes(32).toString('base64')}\n`, 0o600);
  const { data } = keyField.safeParse((await readTextFile(path, MAX_FILE_BYTES)).trim());
  if (!data) throw new RunError(`${path} is no WireGuard key. Delete it to get a new one.`);
  return keyPair(keyBytes(data));
}
