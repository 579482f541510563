// IP and MAC addresses, as text and on the wire.
import { isIP, isIPv4, isIPv6 } from 'node:net';
import { bytes, mapped } from './layout.ts';

export const BROADCAST_MAC = 'ff:ff:ff:ff:ff:ff';

/** The usual spelling of a MAC address that is written with colons, dashes or dots, or undefined if it is none. */
export function normalMac(text: string): string | undefined {
  if (!/^(?:[\da-f]{2}([:-])(?:[\da-f]{2}\1){4}[\da-f]{2}|(?:[\da-f]{4}\.){2}[\da-f]{4})$/i.test(text))
    return undefined;
  return text
    .toLowerCase()
    .replace(/\W/g, '')
    .replace(/..(?!$)/g, '$&:');
}

export function isGroupMac(address: string): boolean {
  return Number.parseInt(address.slice(0, 2), 16) % 2 === 1;
}

/** The 4 or 16 bytes of an IP address. */
export function ipBytes(address: string): Buffer {
  if (isIPv4(address)) return Buffer.from(address.split('.').map(Number));
  if (!isIPv6(address)) throw new RangeError(`${address} is no IP address`);
  const short = new URL(`http://[${address.replace(/%.*/, '')}]`).hostname.slice(1, -1);
  const [front = [], back = []] = short.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...front, ...Array<string>(8 - front.length - back.length).fill('0'), ...back];
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex');
}

/** IPv6 comes out in its shortest form (RFC 5952). */
export function ipText(address: Buffer): string {
  if (address.length === 4) return address.join('.');
  return new URL(`http://[${address.toString('hex').replace(/.{4}(?!$)/g, '$&:')}]`).hostname.slice(1, -1);
}

export const ipv4 = mapped(bytes(4), ipText, ipBytes);
export const ipv6 = mapped(bytes(16), ipText, ipBytes);
export const mac = mapped(
  bytes(6),
  (address) => address.toString('hex').replace(/..(?!$)/g, '$&:'),
  (address) => Buffer.from(address.replace(/\W/g, ''), 'hex'),
);

export function ipv4Number(address: string): number {
  return ipBytes(address).readUInt32BE();
}

export function ipv4Text(address: number): string {
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 0xff).join('.');
}

/** An address, and how many of its bits name its network. */
export interface Prefix {
  address: string;
  length: number;
}

/** Reads `192.0.2.0/24` or `2001:db8::/32`. An address alone is a prefix of its full length. */
export function parsePrefix(text: string): Prefix | undefined {
  const [, address = '', digits] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const most = isIPv4(address) ? 32 : 128;
  const length = Number(digits ?? most);
  return isIP(address) && length <= most ? { address, length } : undefined;
}

/** The prefix as text, with the bits past its length cleared. */
export function networkText({ address, length }: Prefix): string {
  const kept = ipBytes(address).map((byte, at) => byte & (0xff00 >> Math.min(8, Math.max(0, length - at * 8))));
  return `${ipText(kept as Buffer)}/${length}`;
}

export function isWithin(address: string, prefix: Prefix): boolean {
  return isIP(address) === isIP(prefix.address) && networkText({ ...prefix, address }) === networkText(prefix);
}

export function maskOf(length: number): string {
  return ipv4Text(length === 0 ? 0 : -1 << (32 - length));
}

/** Undefined for a mask with a gap in it. */
export function lengthOfMask(mask: string): number | undefined {
  const length = Math.clz32(~ipv4Number(mask));
  return maskOf(length) === mask ? length : undefined;
}
