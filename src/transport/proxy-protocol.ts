// HAProxy's PROXY protocol, versions 1 and 2, in which a load balancer says whom a connection is from.
import { isIPv4, isIPv6, type Socket, SocketAddress } from 'node:net';
import { PeerFault } from '../wire/fault.ts';
import { type Address, peerAddress } from './address.ts';

const V1 = Buffer.from('PROXY ');
const V1_MAX_BYTES = 107;
const V2 = Buffer.from('\r\n\r\n\0\r\nQUIT\n');
const V2_HEAD_BYTES = 16;
const V2_MAX_BYTES = 4096;
const [V2_LOCAL, V2_PROXY] = [0x20, 0x21];
/** The width of an address, by family. */
const V2_WIDTHS: Record<number, number> = { 1: 4, 2: 16 };

interface ProxyHeader {
  length: number;
  /** Absent for the balancer's own connections, such as health checks. */
  source?: Address;
}

function sourceAt(host: string, port: number): Address {
  return peerAddress(isIPv6(host) ? new SocketAddress({ address: host, family: 'ipv6' }).address : host, port);
}

function readV1(bytes: Buffer): ProxyHeader | undefined {
  const end = bytes.subarray(0, V1_MAX_BYTES).indexOf('\r\n');
  if (end < 0 && bytes.length < V1_MAX_BYTES) return undefined;
  const [, family, host = '', _to, port = '', ...rest] = bytes.toString('latin1', 0, Math.max(end, 0)).split(' ');
  if (family === 'UNKNOWN') return { length: end + 2 };
  const isAddress = family === 'TCP4' ? isIPv4(host) : family === 'TCP6' && isIPv6(host) && !host.includes('%');
  if (!isAddress || rest.length !== 1 || !/^\d{1,5}$/.test(port) || Number(port) > 65_535) {
    throw new PeerFault('its PROXY header is malformed');
  }
  return { length: end + 2, source: sourceAt(host, Number(port)) };
}

function readV2(bytes: Buffer): ProxyHeader | undefined {
  if (bytes.length < V2_HEAD_BYTES) return undefined;
  const length = V2_HEAD_BYTES + bytes.readUInt16BE(14);
  const command = bytes[12];
  const width = command === V2_PROXY ? (V2_WIDTHS[Number(bytes[13]) >> 4] ?? 0) : 0;
  const isShort = width > 0 && length < V2_HEAD_BYTES + 2 * width + 4;
  if ((command !== V2_LOCAL && command !== V2_PROXY) || length > V2_MAX_BYTES || isShort) {
    throw new PeerFault('its PROXY header is malformed');
  }
  if (bytes.length < length) return undefined;
  if (width === 0) return { length };
  const address = bytes.subarray(V2_HEAD_BYTES, V2_HEAD_BYTES + width);
  const host = width === 4 ? address.join('.') : address.toString('hex').replace(/.{4}(?!$)/g, '$&:');
  return { length, source: sourceAt(host, bytes.readUInt16BE(V2_HEAD_BYTES + 2 * width)) };
}

/** Undefined while the header is not whole. */
export function readProxyHeader(bytes: Buffer): ProxyHeader | undefined {
  const opensWith = (signature: Buffer): boolean =>
    bytes.subarray(0, signature.length).equals(signature.subarray(0, bytes.length));
  if (opensWith(V1)) return readV1(bytes);
  if (opensWith(V2)) return readV2(bytes);
  throw new PeerFault('it sent no PROXY header, and proxy_protocol is on');
}

/** Takes the header off a new socket, and leaves the rest unread. A socket without one is destroyed. */
export function afterProxyHeader(
  socket: Socket,
  timeoutMs: number,
  trouble: (message: string) => void,
  accept: (source: Address | undefined) => void,
): void {
  let bytes = Buffer.alloc(0);
  const drop = (): void => void socket.destroy();
  const timer = setTimeout(drop, timeoutMs);
  const stopTimer = (): void => clearTimeout(timer);
  const onData = (chunk: Buffer): void => {
    let header: ProxyHeader | undefined;
    try {
      bytes = Buffer.concat([bytes, chunk]);
      header = readProxyHeader(bytes);
    } catch (error) {
      trouble(`refused ${socket.remoteAddress}: ${(error as Error).message}`);
      drop();
    }
    if (!header) return;
    stopTimer();
    socket.pause().off('data', onData).off('end', drop).off('close', stopTimer);
    if (header.length < bytes.length) socket.unshift(bytes.subarray(header.length));
    accept(header.source);
  };
  socket.on('data', onData).on('end', drop).on('close', stopTimer);
}
