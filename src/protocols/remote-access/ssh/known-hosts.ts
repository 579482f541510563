// Checks a server's key, against a fingerprint or a file in OpenSSH's known_hosts format.
import { createHmac } from 'node:crypto';
import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf } from '../../../base/errors.ts';
import { fileProblem } from '../../../base/files.ts';
import { globMatches } from '../../../base/glob.ts';
import type { Address } from '../../../transport/address.ts';
import { fingerprint, keyFile } from './keys.ts';

interface HostCheck {
  /** The types of the keys that are on record. */
  types: string[];
  /** Why the key is refused, if it is. */
  objection(key: Buffer): string | undefined;
  /** Call it once the server has proved that it holds the key. It gives a notice where the key was new. */
  keep(key: Buffer): Promise<string | undefined>;
}

function isAbout(hosts: string, name: string): boolean {
  const [, version, salt = '', hash] = hosts.split('|');
  if (version === '1') return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  const fitting = hosts.split(',').filter((pattern) => globMatches(pattern.replace(/^!/, '').toLowerCase(), name));
  return fitting.length > 0 && !fitting.some((pattern) => pattern.startsWith('!'));
}

export function pinnedTo(sha256: string): HostCheck {
  const wanted = `SHA256:${sha256.replace(/^SHA256:|=$/g, '')}`;
  return {
    types: [],
    objection: (key) =>
      fingerprint(key) === wanted ? undefined : `its host key is ${fingerprint(key)}, and not host_key_sha256`,
    keep: async () => undefined,
  };
}

/** A file that is given is never written, and must know the host. Our own learns each host's first key. */
export async function knownHosts({ host, port }: Address, given: string | undefined): Promise<HostCheck> {
  const path = given ?? keyFile('known_hosts');
  const name = (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    if (given === undefined && codeOf(error) === 'ENOENT') return '';
    throw new Error(`cannot read ${path}: ${fileProblem(error)}`);
  });
  const records = text.split('\n').flatMap((line) => {
    const words = line.trim().split(/\s+/);
    const [marker, hosts = '', type = '', key = ''] = words[0]?.startsWith('@') ? words : ['', ...words];
    return isAbout(hosts, name) && !hosts.startsWith('#') ? [{ marker, type, key: Buffer.from(key, 'base64') }] : [];
  });
  const trusted = records.filter(({ marker }) => marker === '');
  return {
    types: trusted.map(({ type }) => type),
    objection(key) {
      const markers = records.filter((record) => record.key.equals(key)).map(({ marker }) => marker);
      const about = `its host key ${fingerprint(key)}`;
      if (markers.includes('@revoked')) return `${about} is revoked in ${path}`;
      if (markers.includes('')) return undefined;
      if (trusted.length > 0)
        return `${about} is not the one in ${path}. If it was meant to change, remove the line for ${name}`;
      return given === undefined ? undefined : `${about} is not in ${path}`;
    },
    async keep(key) {
      if (trusted.length > 0) return undefined;
      const type = key.toString('latin1', 4, 4 + key.readUInt32BE()).replace(/[^\w@.-]/g, '');
      await mkdir(dirname(path), { recursive: true });
      await appendFile(path, `${name} ${type} ${key.toString('base64')}\n`);
      return `${name} is new. Its host key ${fingerprint(key)} is now in ${path}`;
    },
  };
}
