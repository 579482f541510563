// Attribute names, and distinguished names (RFC 4514).
import { clip } from '../../base/text.ts';
import { DirectoryError } from './result.ts';

export const MAX_DN_LENGTH = 4096;
const MAX_RDNS = 64;
const ATTRIBUTE = /^(?=.{1,256}$)(?:[a-z][\w-]*|\d+(?:\.\d+)+)(?:;[\w=-]+)*$/i;
const PAIR = /\s*([a-z][\w-]*|\d+(?:\.\d+)+)\s*= *(?! )(?:"((?:[^"\\]|\\.)*)" *|((?:[^,;+"\\\0]|\\.)*))([,;+]|$)/isy;
const ALIASES = new Map(
  Object.entries({
    commonname: 'cn',
    surname: 'sn',
    gn: 'givenname',
    userid: 'uid',
    rfc822mailbox: 'mail',
    domaincomponent: 'dc',
    organizationname: 'o',
    organizationalunitname: 'ou',
    countryname: 'c',
    localityname: 'l',
    stateorprovincename: 'st',
    streetaddress: 'street',
    '2.5.4.0': 'objectclass',
    '2.5.4.3': 'cn',
    '2.5.4.35': 'userpassword',
  }),
);

interface Rdn {
  /** As it was written. */
  text: string;
  /** The same for all spellings. */
  key: string;
  pairs: [name: string, value: string][];
}

/** The entry's own RDN comes first. The root has none. */
export type Dn = readonly Rdn[];

export function isAttributeName(name: string): boolean {
  return ATTRIBUTE.test(name);
}

/** The same for all spellings of an attribute with its options, such as `CN;lang-en`. */
export function attributeKey(name: string): string {
  const [type = '', ...options] = name.toLowerCase().split(';');
  return [ALIASES.get(type) ?? type, ...options.sort()].join(';');
}

/** Text as it is compared where case and runs of spaces do not count (RFC 4518). */
export function folded(text: string): string {
  return text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');
}

/** Undoes `\2c`, whose runs are UTF-8, and `\,`. */
export function unescaped(text: string): Buffer {
  const bytes = Buffer.from(text).toString('latin1');
  const plain = bytes.replace(
    /\\(?:([\da-f]{2})|(.))/gis,
    (_, hex, one) => one ?? String.fromCharCode(Number(`0x${hex}`)),
  );
  return Buffer.from(plain, 'latin1');
}

function withoutPadding(text: string): string {
  const bare = text.trimEnd();
  return /(?<!\\)(?:\\\\)*\\$/.test(bare) ? text.slice(0, bare.length + 1) : bare;
}

export function parseDn(text: string): Dn {
  const invalid = (): DirectoryError =>
    new DirectoryError('invalidDNSyntax', `"${clip(text, 80)}" is not a DN such as cn=name,dc=example,dc=test`);
  if (text.length > MAX_DN_LENGTH) throw invalid();
  const rdns: Rdn[] = [];
  let pairs: Rdn['pairs'] = [];
  let written: string[] = [];
  PAIR.lastIndex = 0;
  for (let joint = text.trim() && ','; joint; ) {
    const found = PAIR.exec(text);
    if (!found || rdns.length === MAX_RDNS) throw invalid();
    const [, name = '', quoted, bare = ''] = found;
    const value = quoted ?? withoutPadding(bare);
    if (!value) throw invalid();
    joint = found[4] ?? '';
    pairs.push([name, unescaped(value).toString()]);
    written.push(`${name}=${quoted === undefined ? value : `"${value}"`}`);
    if (joint === '+') continue;
    const keys = pairs.map(([type, one]) => `${attributeKey(type)}=${JSON.stringify(folded(one).trim())}`);
    rdns.push({ text: written.join('+'), key: keys.sort().join('+'), pairs });
    [pairs, written] = [[], []];
  }
  return rdns;
}

export function dnText(dn: Dn): string {
  return dn.map(({ text }) => text).join(',');
}

export function dnKey(dn: Dn): string {
  return dn.map(({ key }) => key).join(',');
}

/** How many levels `dn` is below `base`, or -1 when it is elsewhere. */
export function levelsBelow(dn: Dn, base: Dn): number {
  const levels = dn.length - base.length;
  return levels >= 0 && base.every(({ key }, at) => dn[levels + at]?.key === key) ? levels : -1;
}
