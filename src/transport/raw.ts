// Ethernet frames and IP packets on one interface, through Linux's own sockets.
import { closeSync } from 'node:fs';
import { codeOf, RunError } from '../base/errors.ts';
import { BROADCAST_MAC, isGroupMac, mac, type Prefix } from '../wire/addresses.ts';
import { PeerFault } from '../wire/fault.ts';
import { decode } from '../wire/layout.ts';
import { ethernet, type Frame, type IpPacket, ipv4Packet, MAX_LLC_BYTES } from '../wire/packets.ts';
import type { Address } from './address.ts';
import {
  AF_INET,
  AF_PACKET,
  Attachment,
  inetAddress,
  type Membership,
  type NetworkInterface,
  native,
  SOCK_RAW,
} from './network-interface.ts';

const MAX_PACKET_BYTES = 65_550;
const MIN_FRAME_BYTES = 60;
/** Then timers and other sockets get a turn. */
const PACKETS_A_TURN = 64;
const MAX_LOOPED = 256;
const PROTOCOLS = { all: 3, llc: 4 };
const [SOCKADDR_LL_BYTES, PACKET_TYPE_AT, PACKET_OUTGOING] = [20, 10, 4];
const JOINS = { group: 0, promiscuous: 1, everyGroup: 2, address: 3 };

export interface RawListener<T> {
  receive(packet: T, bytes: number): void;
  /** A packet could not be sent or read. A PeerFault means that one was malformed. */
  trouble(error: Error): void;
  /** The interface has been removed. */
  gone(error: RunError): void;
}

export interface RawSocket<Out> {
  readonly interface: NetworkInterface;
  send(packet: Out): void;
  stop(): void;
}

/** Hands on what arrives at these descriptors, until the function that it gives closes them. */
function pump(
  attachment: Attachment,
  descriptors: readonly number[],
  listener: RawListener<never>,
  take: (bytes: Buffer, sender: Buffer) => void,
): () => void {
  const { libc } = attachment;
  const [buffer, sender] = [Buffer.alloc(MAX_PACKET_BYTES), Buffer.alloc(SOCKADDR_LL_BYTES)];
  let isOpen = true;
  const takeNext = (fd: number): boolean => {
    try {
      const prototype = 'long recvfrom(int, void *, size_t, int, void *, void *)';
      const length = libc.call(prototype, fd, buffer, buffer.length, 0, sender, native([sender.length, 4]));
      take(Buffer.from(buffer.subarray(0, length)), sender);
    } catch (error) {
      if (codeOf(error) === 'EAGAIN') return false;
      listener.trouble(codeOf(error) === 'ENETDOWN' ? new Error('the interface is down') : (error as Error));
    }
    return true;
  };
  const watchers = descriptors.map((fd) => {
    const watcher = libc.watch(fd, () => {
      for (let count = 0; count < PACKETS_A_TURN && isOpen && takeNext(fd); count++);
      // An error on the socket, as when the interface goes down, stops the watch.
      if (isOpen) watcher.want(true, false);
    });
    return watcher;
  });
  const unwatch = attachment.watch(listener.gone);
  return () => {
    if (!isOpen) return;
    isOpen = false;
    unwatch();
    for (const watcher of watchers) watcher.close();
    for (const fd of descriptors) closeSync(fd);
  };
}

function sendTo({ libc, interface: { name, mtu } }: Attachment, fd: number, bytes: Buffer, to: Buffer): void {
  try {
    libc.call(
      'long sendto(int, const void *, size_t, int, const void *, int)',
      fd,
      bytes,
      bytes.length,
      0,
      to,
      to.length,
    );
  } catch (error) {
    const problems: Record<string, string> = {
      EMSGSIZE: `it is over the MTU of ${name}, ${mtu} bytes`,
      ENETDOWN: 'the interface is down',
      ENETUNREACH: `${name} has no route there`,
      EAGAIN: 'the send queue is full',
    };
    throw new Error(problems[codeOf(error) ?? ''] ?? (error as Error).message);
  }
}

export interface FrameFilter {
  /** `llc` is the IEEE 802.3 frames, which have a length in place of a type. */
  types: readonly (number | 'llc' | 'all')[];
  /** The MAC addresses that are heard besides our own and broadcast. */
  groups?: readonly string[];
  hearsEveryGroup?: boolean;
  /** Frames for any address are heard. */
  isPromiscuous?: boolean;
}

/** The source is our own address unless it is given. With no type it is an 802.3 frame, whose payload starts with LLC. */
export type OutgoingFrame = Pick<Frame, 'destination' | 'payload'> & Partial<Frame>;

export interface FrameSocket extends RawSocket<OutgoingFrame> {
  /** The operator's `mac_address`, or else the interface's own. */
  readonly mac: string;
}

function linkAddress(index: number, protocol: number): Buffer {
  const start = [native([AF_PACKET, 2]), Buffer.of(protocol >> 8, protocol), native([index, 4])];
  return Buffer.concat(start, SOCKADDR_LL_BYTES);
}

/** Frames that this machine sends are not heard. The kernel undoes every membership when the socket closes. */
export async function openFrames(
  address: Address,
  { types, groups = [], hearsEveryGroup, isPromiscuous }: FrameFilter,
  listener: RawListener<Frame>,
): Promise<FrameSocket> {
  const attachment = await Attachment.to(String(address.interface));
  const { name, index, mac: burnt, isLoopback } = attachment.interface;
  if (!burnt) throw new RunError(`The interface ${name} carries no Ethernet frames. Name one that does.`);
  const ours = address.mac ?? burnt;
  const heard = new Set([ours, BROADCAST_MAC, ...groups]);
  const join = (fd: number, kind: keyof typeof JOINS, which = BROADCAST_MAC): void => {
    const request = [native([index, 4], [JOINS[kind], 2], [6, 2]), mac.build(which), Buffer.alloc(2)];
    attachment.set(fd, 'joinLinkGroup', Buffer.concat(request));
  };
  const descriptors: number[] = [];
  try {
    for (const type of types) {
      // It hears nothing until it is bound, so no frame of another interface gets in.
      const fd = attachment.open(AF_PACKET, SOCK_RAW, 0, (made) => {
        attachment.bind(made, linkAddress(index, typeof type === 'number' ? type : PROTOCOLS[type]));
        for (const group of groups) join(made, 'group', group);
        if (hearsEveryGroup) join(made, 'everyGroup');
        if (isPromiscuous) join(made, 'promiscuous');
        else if (ours !== burnt) join(made, 'address', ours);
      });
      descriptors.push(fd);
    }
  } catch (error) {
    for (const fd of descriptors) closeSync(fd);
    throw error;
  }
  // Loopback hands each frame back to its sender.
  const looped: Buffer[] = [];
  let isOpen = true;
  const close = pump(attachment, descriptors, listener, (bytes, sender) => {
    if (sender[PACKET_TYPE_AT] === PACKET_OUTGOING) return;
    const at = looped.findIndex((sent) => sent.equals(bytes));
    if (at >= 0) return void looped.splice(at, 1);
    const frame = decode(ethernet, bytes);
    if (!isPromiscuous && !heard.has(frame.destination) && !(hearsEveryGroup && isGroupMac(frame.destination))) return;
    address.tap?.frame(bytes);
    // A reply to it would go to everyone.
    if (isGroupMac(frame.source)) throw new PeerFault('a frame comes from a group address');
    if (frame.etherType <= MAX_LLC_BYTES && !types.includes('all')) {
      if (frame.etherType > frame.payload.length) throw new PeerFault('a frame is shorter than its length says');
      frame.payload = frame.payload.subarray(0, frame.etherType);
    }
    listener.receive(frame, bytes.length);
  });
  return {
    interface: attachment.interface,
    mac: ours,
    send({ source = ours, payload, etherType: type, destination }) {
      if (!isOpen) return;
      try {
        if (type === undefined && payload.length > MAX_LLC_BYTES)
          throw new Error(`an 802.3 frame holds ${MAX_LLC_BYTES} bytes`);
        const etherType = type ?? payload.length;
        const built = ethernet.build({ destination, source, etherType, payload });
        const bytes = Buffer.concat([built], Math.max(built.length, MIN_FRAME_BYTES));
        const protocol = etherType > MAX_LLC_BYTES ? etherType : PROTOCOLS.llc;
        sendTo(attachment, descriptors[0] as number, bytes, linkAddress(index, protocol));
        address.tap?.frame(bytes);
        if (isLoopback && looped.push(bytes) > MAX_LOOPED) looped.shift();
      } catch (error) {
        listener.trouble(error as Error);
      }
    },
    stop() {
      isOpen = false;
      close();
    },
  };
}

export interface IpFilter extends Membership {
  protocol: number;
  /** The type of service of what is sent. */
  service?: number;
}

export type OutgoingPacket = Pick<IpPacket, 'destination' | 'payload'> & { ttl?: number };

export interface IpSocket extends RawSocket<OutgoingPacket> {
  readonly interface: NetworkInterface & { ipv4: Prefix };
}

/** One IPv4 protocol, from the interface's own address. The kernel finds neighbours, and splits and joins fragments. */
export async function openIp(address: Address, filter: IpFilter, listener: RawListener<IpPacket>): Promise<IpSocket> {
  const attachment = await Attachment.to(String(address.interface));
  const { name, ipv4 } = attachment.interface;
  if (!ipv4)
    throw new RunError(
      `The interface ${name} has no IPv4 address. Give it one, as in "ip address add 192.0.2.1/24 dev ${name}".`,
    );
  const { protocol, service = 0, ttl: usualTtl = 64 } = filter;
  const fd = attachment.open(AF_INET, SOCK_RAW, protocol, (made) => {
    attachment.tie(made, { ...filter, ttl: usualTtl });
    attachment.set(made, 'service', service);
  });
  let isOpen = true;
  const close = pump(attachment, [fd], listener, (bytes) => {
    address.tap?.packet(bytes);
    listener.receive(decode(ipv4Packet, bytes), bytes.length);
  });
  return {
    interface: { ...attachment.interface, ipv4 },
    send({ destination, payload, ttl = usualTtl }) {
      if (!isOpen) return;
      try {
        attachment.set(fd, 'ttl', ttl);
        sendTo(attachment, fd, payload, inetAddress(destination));
        address.tap?.packet(ipv4Packet.build({ source: ipv4.address, destination, protocol, ttl, id: 0, payload }));
      } catch (error) {
        listener.trouble(error as Error);
      }
    },
    stop() {
      isOpen = false;
      close();
    },
  };
}
