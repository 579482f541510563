// A pcap file of one instance's traffic. Frames and payloads are real, and IP, TCP and UDP headers are made up to fit.
import { createWriteStream, mkdirSync, openSync, type WriteStream } from 'node:fs';
import { isIPv4, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { RunError } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';
import { formatSize } from '../base/text.ts';
import { ipBytes } from '../wire/addresses.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import { internetSum } from '../wire/packets.ts';
import { type Address, dialAddress, peerAddress, type Tap } from './address.ts';
import { interceptWrites } from './writes.ts';

const MAX_FILE_BYTES = 1_000_000_000;
const MAX_UNWRITTEN_BYTES = 64 * 1024 * 1024;
const SEGMENT_BYTES = 32_000;
const [LINKTYPE_ETHERNET, LINKTYPE_RAW] = [1, 101];
const [TCP, UDP] = [6, 17];
const [FIN, SYN, RST, PSH, ACK] = [1, 2, 4, 8, 16];

function addressBytes(host: string, asV6: boolean): Buffer {
  return ipBytes(asV6 && isIPv4(host) ? `::ffff:${host}` : host);
}

function ipPacket(from: Address, to: Address, protocol: number, segment: Buffer): Buffer {
  const isV6 = !isIPv4(from.host) || !isIPv4(to.host);
  const ends = Buffer.concat([addressBytes(from.host, isV6), addressBytes(to.host, isV6)]);
  const sum = internetSum(new ByteWriter().bytes(ends).u16(protocol).u16(segment.length).bytes(segment).done());
  segment.writeUInt16BE(protocol === UDP ? sum || 0xffff : sum, protocol === TCP ? 16 : 6);
  if (isV6)
    return new ByteWriter()
      .u16(0x6000)
      .u16(0)
      .u16(segment.length)
      .u8(protocol)
      .u8(64)
      .bytes(ends)
      .bytes(segment)
      .done();
  const header = new ByteWriter()
    .u16(0x4500)
    .u16(20 + segment.length)
    .u16(0)
    .u16(0x4000)
    .u8(64)
    .u8(protocol)
    .u16(0)
    .bytes(ends)
    .done();
  header.writeUInt16BE(internetSum(header), 10);
  return Buffer.concat([header, segment]);
}

export class Capture implements Tap {
  #path: string;
  #file: WriteStream;
  #bytes = 0;
  #warn: (message: string) => void;
  #connections = 0;
  #hasHeader = false;

  constructor(path: string, warn: (message: string) => void) {
    this.#path = path;
    this.#warn = warn;
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.#file = createWriteStream(path, { fd: openSync(path, 'w', 0o600) });
    } catch (error) {
      throw new RunError(`Cannot write ${path}: ${fileProblem(error)}.`);
    }
    this.#file.on('error', (error) => warn(`Cannot write ${path} any more: ${fileProblem(error)}.`));
  }

  packet(bytes: Buffer): void {
    this.#write(bytes);
  }

  frame(bytes: Buffer): void {
    this.#begin(LINKTYPE_ETHERNET);
    this.#write(bytes);
  }

  datagram(from: Address, to: Address, data: Buffer): void {
    const segment = new ByteWriter()
      .u16(from.port)
      .u16(to.port)
      .u16(8 + data.length)
      .u16(0)
      .bytes(data)
      .done();
    this.#write(ipPacket(dialAddress(from), dialAddress(to), UDP, segment));
  }

  connection(socket: Socket, isOurs: boolean): void {
    // A port that is used again must not look like a retransmission.
    const first = (++this.#connections * 0x01000193) >>> 0;
    const near = { ...peerAddress(socket.localAddress, socket.localPort), next: first, hasEnded: false };
    const far = { ...peerAddress(socket.remoteAddress, socket.remotePort), next: first, hasEnded: false };
    if (!near.host || !far.host) return;
    const send = (from: typeof near, flags: number, data: Buffer = Buffer.alloc(0)): void => {
      const to = from === near ? far : near;
      const segment = new ByteWriter()
        .u16(from.port)
        .u16(to.port)
        .i32(from.next | 0)
        .i32(flags & ACK ? to.next | 0 : 0);
      this.#write(ipPacket(from, to, TCP, segment.u8(0x50).u8(flags).u16(0xffff).i32(0).bytes(data).done()));
      from.next += data.length + Number(Boolean(flags & (SYN | FIN)));
    };
    const carry = (from: typeof near, data: Buffer): void => {
      for (let at = 0; at < data.length; at += SEGMENT_BYTES) {
        send(from, PSH | ACK, data.subarray(at, at + SEGMENT_BYTES));
        send(from === near ? far : near, ACK);
      }
    };
    const end = (from: typeof near, flags: number = FIN | ACK): void => {
      if (!from.hasEnded) send(from, flags);
      from.hasEnded = true;
    };
    const [caller, called] = isOurs ? [near, far] : [far, near];
    send(caller, SYN);
    send(called, SYN | ACK);
    send(caller, ACK);
    const push = socket.push.bind(socket);
    socket.push = (chunk: Buffer | null) => {
      if (chunk) carry(far, chunk);
      else end(far);
      return push(chunk);
    };
    interceptWrites(socket, (data, write) => {
      carry(near, data);
      return write(data);
    });
    socket.on('finish', () => end(near)).on('close', (hadError) => (hadError ? end(far, RST | ACK) : end(near)));
  }

  close(): Promise<void> {
    this.#begin(LINKTYPE_RAW);
    return new Promise((resolve) => (this.#file.closed ? resolve() : this.#file.end().once('close', resolve)));
  }

  /** The file's header names its kind of packet, so it waits for the first. */
  #begin(linkType: number): void {
    if (this.#hasHeader) return;
    this.#hasHeader = true;
    const header = new ByteWriter().little(0xa1b2c3d4, 4).little(2, 2).little(4, 2).bytes(Buffer.alloc(8));
    this.#file.write(header.little(262_144, 4).little(linkType, 4).done());
  }

  #write(packet: Buffer): void {
    this.#begin(LINKTYPE_RAW);
    if (!this.#file.writable) return;
    this.#bytes += 16 + packet.length;
    if (this.#bytes > MAX_FILE_BYTES || this.#file.writableLength > MAX_UNWRITTEN_BYTES) {
      this.#warn(`${this.#path} ends here: it is at ${formatSize(MAX_FILE_BYTES)}, or the disk does not keep up.`);
      this.#file.end();
      return;
    }
    const microseconds = Math.round((performance.timeOrigin + performance.now()) * 1000);
    const record = new ByteWriter().little(Math.floor(microseconds / 1e6), 4).little(microseconds % 1e6, 4);
    this.#file.write(record.little(packet.length, 4).little(packet.length, 4).bytes(packet).done());
  }
}
