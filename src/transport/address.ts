import { isIPv4, isIPv6, type Socket } from 'node:net';

export interface Address {
  host: string;
  port: number;
  /** In place of a host and a port: a socket's or a pipe's path, or a word such as "stdio". */
  local?: string;
  /** The network interface that the operator named. Nothing is sent or heard on any other. */
  interface?: string;
  /** The MAC address to use there, in place of the interface's own. */
  mac?: string;
  /** Where the traffic of the sockets that are bound or connected to this address is copied. */
  tap?: Tap;
}

export interface Tap {
  /** `isOurs` says that we made the connection. */
  connection(socket: Socket, isOurs: boolean): void;
  datagram(from: Address, to: Address, data: Buffer): void;
  /** A whole IP packet. */
  packet(bytes: Buffer): void;
  /** A whole Ethernet frame. An instance that has these has nothing else. */
  frame(bytes: Buffer): void;
}

/** Linux allows more, and these are safe in a command line. */
export function isInterfaceName(text: string): boolean {
  return /^\w[\w.-]{0,14}$/.test(text);
}

export function localAddress(local: string): Address {
  return { host: '', port: 0, local };
}

/** Where a client connects. `scheme` and `path` are empty unless it was written as a URL. */
export interface Target extends Address {
  scheme: string;
  path: string;
}

const SCHEME_PORTS: Record<string, number> = { http: 80, https: 443, ws: 80, wss: 443, ldaps: 636 };
const TARGET = /^(?:([a-z][a-z\d+.-]*):\/\/)?(?:\[([^\]]+)\]|([\w][\w.-]*))(?::(\d{1,5}))?([/?]\S*)?$/i;

export function formatAddress({ host, port, local }: Address): string {
  if (local !== undefined) return local;
  return host.includes(':') && isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Reads `host`, `host:port`, `[v6]:port` or a URL. A missing port is the scheme's, or `defaultPort`. */
export function parseTarget(text: string, defaultPort?: number): Target | undefined {
  const parts = TARGET.exec(isIPv6(text.trim()) ? `[${text.trim()}]` : text.trim());
  if (!parts || (parts[2] && !isIPv6(parts[2]))) return undefined;
  const scheme = parts[1]?.toLowerCase() ?? '';
  const port = parts[4] ? Number(parts[4]) : (SCHEME_PORTS[scheme] ?? defaultPort);
  if (typeof port !== 'number' || port > 65535 || (port === 0 && parts[4])) return undefined;
  return { scheme, host: String(parts[2] ?? parts[3]).toLowerCase(), port, path: parts[5] ?? '' };
}

/** One entry of `allow_targets`: `host` or `host:port`. The host may be `*`, or start with `*.`. */
export function parseAllowed(entry: string): Address | undefined {
  const isWild = /^\*(?:$|[.:])/.test(entry);
  const target = parseTarget(isWild ? `_${entry.slice(1)}` : entry, 0);
  return target && isWild ? { ...target, host: `*${target.host.slice(1)}` } : target;
}

export function isAllowed({ host, port }: Address, entries: readonly string[]): boolean {
  return entries.map(parseAllowed).some((entry) => {
    if (!entry || (entry.port !== 0 && entry.port !== port)) return false;
    // An address has no domain, so *.0.0.1 stands for none.
    const isUnder = entry.host.startsWith('*.') && host.endsWith(entry.host.slice(1)) && !/\.(?:\d+|0x\w*)$/.test(host);
    return entry.host === '*' || entry.host === host || isUnder;
  });
}

/** A dual-stack socket shows an IPv4 peer as ::ffff:a.b.c.d. */
export function peerAddress(host: string | undefined, port: number | undefined): Address {
  return { host: host?.startsWith(':') ? host.replace(/^::ffff:(?=\d+\.)/, '') : (host ?? ''), port: port ?? 0 };
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (host.startsWith('127.') && isIPv4(host));
}

/** The address at which this machine reaches a server that is bound to `bound`. */
export function dialAddress(bound: Address): Address {
  return { ...bound, host: bound.host === '0.0.0.0' ? '127.0.0.1' : bound.host === '::' ? '::1' : bound.host };
}

/** The network around an address, as a key for limits. The lengths are in bits, and whole bytes. */
export function networkOf(host: string, v4Bits: number, v6Bits: number): string {
  if (!host.includes(':')) return host.split('.', v4Bits / 8).join('.');
  if (isLoopback(host)) return host;
  const [front = [], back = []] = host.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...front, ...Array<string>(Math.max(0, 8 - front.length - back.length)).fill('0'), ...back];
  const digits = groups.map((group) => group.padStart(4, '0')).join('');
  return `${digits.slice(0, v6Bits / 4).replace(/.{4}(?!$)/g, '$&:')}::/${v6Bits}`;
}

/** Where a client's datagram socket binds. One for a server on loopback is open to nobody else. */
export function localHostFor(host: string): string {
  if (isLoopback(host)) return host.includes(':') ? '::1' : '127.0.0.1';
  return host.includes(':') ? '::' : '0.0.0.0';
}
