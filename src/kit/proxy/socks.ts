// RFC 1928, and RFC 1929 for logins.
import { isIPv4, isIPv6 } from 'node:net';
import type { Address } from '../../transport/address.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { PeerFault } from '../../wire/fault.ts';
import type { StreamReader } from '../../wire/stream-reader.ts';

export const VERSION = 5;
export const LOGIN_VERSION = 1;
export const CONNECT = 1;
export const METHOD = { none: 0, password: 2, unacceptable: 0xff };
const ADDRESS = { v4: 1, name: 3, v6: 4 };

/** By their codes. */
export const REPLIES = [
  'succeeded',
  'general failure',
  'not allowed',
  'network unreachable',
  'host unreachable',
  'connection refused',
  'TTL expired',
  'command not supported',
  'address type not supported',
] as const;

export async function readBytes(stream: StreamReader, length: number): Promise<Buffer> {
  const bytes = await stream.readExactly(length);
  if (!bytes) throw new PeerFault('the connection closed in the middle of the SOCKS handshake');
  return bytes;
}

/** The byte that follows `version`. */
export async function readVersioned(stream: StreamReader, version: number): Promise<number> {
  const [given, next = 0] = await readBytes(stream, 2);
  if (given !== version) throw new PeerFault('this is not SOCKS 5');
  return next;
}

export async function readCounted(stream: StreamReader): Promise<Buffer> {
  return readBytes(stream, (await readBytes(stream, 1)).readUInt8());
}

async function readHost(stream: StreamReader, type: number | undefined): Promise<string | undefined> {
  if (type === ADDRESS.v4) return (await readBytes(stream, 4)).join('.');
  if (type === ADDRESS.v6) return (await readBytes(stream, 16)).toString('hex').replace(/.{4}(?!$)/g, '$&:');
  return type === ADDRESS.name ? (await readCounted(stream)).toString() : undefined;
}

/** A request with its command, or a reply with its code. An unknown type of address gives none. */
export async function readMessage(stream: StreamReader): Promise<{ code: number; address?: Address }> {
  const code = await readVersioned(stream, VERSION);
  const host = await readHost(stream, (await readBytes(stream, 2))[1]);
  return host === undefined ? { code } : { code, address: { host, port: (await readBytes(stream, 2)).readUInt16BE() } };
}

function v6Bytes(host: string): Buffer {
  const [front = [], back = []] = new URL(`http://[${host}]`).hostname
    .slice(1, -1)
    .split('::')
    .map((half) => half.split(':').filter(Boolean));
  const groups = [...front, ...Array<string>(8 - front.length - back.length).fill(''), ...back];
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex');
}

export function writeMessage(code: number, { host, port }: Address = { host: '0.0.0.0', port: 0 }): Buffer {
  const message = new ByteWriter().u8(VERSION).u8(code).u8(0);
  if (isIPv4(host)) message.u8(ADDRESS.v4).bytes(Buffer.from(host.split('.').map(Number)));
  else if (isIPv6(host)) message.u8(ADDRESS.v6).bytes(v6Bytes(host));
  else if (host.length > 255) throw new Error('a host name has at most 255 characters');
  else message.u8(ADDRESS.name).sized(1, Buffer.from(host));
  return message.u16(port).done();
}
