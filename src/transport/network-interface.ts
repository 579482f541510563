// One network interface, and sockets that are tied to it. The calls and their numbers are Linux's.
import { closeSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { codeOf, messageOf, RunError } from '../base/errors.ts';
import { ipBytes, ipv4, lengthOfMask, mac, type Prefix, parsePrefix } from '../wire/addresses.ts';
import { decode } from '../wire/layout.ts';
import { type Libc, loadLibc } from './libc.ts';

export const [AF_INET, AF_PACKET] = [2, 17];
export const SOCK_RAW = 3;
const SOCK_DGRAM = 2;
const CHECK_MS = 1000;
const NONBLOCK_AND_CLOEXEC = 0x80800;
const REQUESTS = { flags: 0x8913, address: 0x8915, mask: 0x891b, mtu: 0x8921, hardware: 0x8927, index: 0x8933 };
const [IFREQ_BYTES, NAME_BYTES, IFF_UP] = [40, 16, 1];
const [ARPHRD_ETHER, ARPHRD_LOOPBACK] = [1, 772];
const OPTIONS = {
  reuseAddress: [1, 2],
  broadcast: [1, 6],
  device: [1, 25],
  service: [0, 1],
  ttl: [0, 2],
  groupInterface: [0, 32],
  groupTtl: [0, 33],
  groupLoop: [0, 34],
  joinGroup: [0, 35],
  everyGroup: [0, 49],
  joinLinkGroup: [263, 1],
} as const;

export interface NetworkInterface {
  name: string;
  index: number;
  /** Undefined where it carries no Ethernet frames, as a tunnel does not. */
  mac: string | undefined;
  mtu: number;
  isLoopback: boolean;
  /** Its first IPv4 address. */
  ipv4: Prefix | undefined;
  ipv6: Prefix[];
}

/** Numbers as this machine's C structures have them. Every platform that loads libc here is little-endian. */
export function native(...fields: [value: number, width: number][]): Buffer {
  return Buffer.concat(
    fields.map(([value, width]) => {
      const field = Buffer.alloc(width);
      field.writeUIntLE(value, 0, width);
      return field;
    }),
  );
}

export function inetAddress(host: string, port = 0): Buffer {
  return Buffer.concat([native([AF_INET, 2]), Buffer.of(port >> 8, port), ipBytes(host), Buffer.alloc(8)]);
}

function describe(libc: Libc, name: string): NetworkInterface {
  const fd = libc.call('int socket(int, int, int)', AF_INET, SOCK_DGRAM | NONBLOCK_AND_CLOEXEC, 0);
  const ask = (what: keyof typeof REQUESTS): Buffer | undefined => {
    const request = Buffer.concat([Buffer.from(name)], IFREQ_BYTES);
    try {
      libc.call('int ioctl(int, unsigned long, void *)', fd, REQUESTS[what], request);
      return request.subarray(NAME_BYTES);
    } catch {
      return undefined;
    }
  };
  try {
    const index = Buffer.byteLength(name) < NAME_BYTES ? ask('index')?.readInt32LE() : undefined;
    if (index === undefined)
      throw new RunError(`This machine has no interface "${name}". The command "ip link" lists those that it has.`);
    if (!(Number(ask('flags')?.readUInt16LE()) & IFF_UP))
      throw new RunError(`The interface ${name} is down. Bring it up with "ip link set ${name} up".`);
    const hardware = ask('hardware');
    const kind = hardware?.readUInt16LE();
    const [address, mask] = [ask('address'), ask('mask')].map((one) => one && decode(ipv4, one.subarray(4)));
    return {
      name,
      index,
      mac:
        hardware && (kind === ARPHRD_ETHER || kind === ARPHRD_LOOPBACK) ? decode(mac, hardware.subarray(2)) : undefined,
      mtu: Number(ask('mtu')?.readInt32LE()),
      isLoopback: kind === ARPHRD_LOOPBACK,
      ipv4: address && mask ? { address, length: lengthOfMask(mask) ?? 32 } : undefined,
      ipv6: (networkInterfaces()[name] ?? []).flatMap(({ family, cidr }) =>
        family === 'IPv6' ? (parsePrefix(cidr ?? '') ?? []) : [],
      ),
    };
  } finally {
    closeSync(fd);
  }
}

/** An interface as it is now, and the means to open sockets on it. */
export class Attachment {
  readonly libc: Libc;
  readonly interface: NetworkInterface;

  private constructor(libc: Libc, name: string) {
    this.libc = libc;
    this.interface = describe(libc, name);
  }

  static async to(name: string): Promise<Attachment> {
    if (process.platform !== 'linux')
      throw new RunError(`Working on the interface ${name} needs Linux. Run netget in a Linux virtual machine.`);
    return new Attachment(await loadLibc('socket on an interface'), name);
  }

  /** Calls `gone` if the interface is removed, until the function that it gives is called. One made anew is another. */
  watch(gone: (error: RunError) => void): () => void {
    const { name, index } = this.interface;
    const check = setInterval(() => {
      if (this.libc.call('unsigned int if_nametoindex(const char *)', name) !== index)
        gone(new RunError(`The interface ${name} is gone.`));
    }, CHECK_MS).unref();
    return () => clearInterval(check);
  }

  /** A group's port is shared, since other programs may be in that group too. */
  openUdp(port: number, membership: Membership): number {
    return this.open(AF_INET, SOCK_DGRAM, 0, (fd) => {
      this.tie(fd, membership);
      this.set(fd, 'broadcast', 1);
      this.set(fd, 'reuseAddress', Number(Boolean(membership.groups)));
      this.bind(fd, inetAddress('0.0.0.0', port));
    });
  }

  /** Gives the descriptor once `prepare` has set it up, and else closes it. */
  open(family: number, type: number, protocol: number, prepare: (fd: number) => void): number {
    let fd: number | undefined;
    try {
      fd = this.libc.call<number>('int socket(int, int, int)', family, type | NONBLOCK_AND_CLOEXEC, protocol);
      prepare(fd);
      return fd;
    } catch (error) {
      if (fd !== undefined) closeSync(fd);
      throw this.#explained(error);
    }
  }

  set(fd: number, option: keyof typeof OPTIONS, value: number | Buffer): void {
    const given = typeof value === 'number' ? native([value, 4]) : value;
    this.libc.call('int setsockopt(int, int, int, const void *, int)', fd, ...OPTIONS[option], given, given.length);
  }

  bind(fd: number, address: Buffer): void {
    this.libc.call('int bind(int, const void *, int)', fd, address, address.length);
  }

  /** Has an IPv4 socket use this interface alone, and hear these multicast groups and no others. */
  tie(fd: number, { groups = [], ttl, hearsItself = false }: Membership): void {
    const { name, index } = this.interface;
    const request = (group: string): Buffer => Buffer.concat([ipBytes(group), Buffer.alloc(4), native([index, 4])]);
    this.set(fd, 'device', Buffer.from(name));
    this.set(fd, 'everyGroup', 0);
    this.set(fd, 'groupInterface', request('0.0.0.0'));
    this.set(fd, 'groupLoop', Number(hearsItself));
    for (const group of groups) this.set(fd, 'joinGroup', request(group));
    if (ttl !== undefined) for (const option of ['ttl', 'groupTtl'] as const) this.set(fd, option, ttl);
  }

  #explained(error: unknown): unknown {
    const { name } = this.interface;
    const code = codeOf(error);
    if (code === 'EPERM')
      return new RunError(
        `Using the interface ${name} needs the privilege CAP_NET_RAW. Run netget as root, or in a container that has it.`,
      );
    if (code === 'EAFNOSUPPORT') return new RunError(`This kernel has no packet sockets, which ${name} needs.`);
    return code === 'EADDRINUSE' || code === 'EACCES'
      ? error
      : new RunError(`Cannot use ${name}: ${messageOf(error)}.`);
  }
}

export interface Membership {
  /** IPv4 multicast groups. */
  groups?: readonly string[];
  /** Of what is sent. Without it, multicast has 1. */
  ttl?: number;
  /** Programs on this machine get what is sent to a group, and so does the sender. */
  hearsItself?: boolean;
}
