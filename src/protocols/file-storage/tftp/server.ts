import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { Files } from '../../../kit/files/files.ts';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import { type OpenPort, type OwnPort, overUdp, type Send } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { cleanPath } from '../../../stores/tree/paths.ts';
import { type FileStore, filesKind } from '../../../stores/tree/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { fromNetascii, toNetascii } from './netascii.ts';
import { Aborted, CODE, complaintAbout, decode, errorPacket, type Request, refusalPacket } from './packets.ts';
import { BLOCK_BYTES, grant, numberIn, sizesOf } from './terms.ts';
import { Silence, Transfer } from './transfer.ts';

const MAX_REQUEST_BYTES = 1024;
const RESEND_MS = 1000;
const OPCODE = { READ: 1, WRITE: 2, DATA: 3, ERROR: 5 } as const;
const ENDED = new Error('the transfer has ended');

const params = {
  single_port: z
    .boolean()
    .default(false)
    .describe(
      "Keep transfers on the server's port, for NAT and containers. All of a transfer then counts against max_replies_per_sec.",
    ),
};

type TftpPeer = Peer<typeof fileEvents, ParamsOf<typeof params> & { idle_timeout_secs: number }, FileStore>;

/** One source, which has one transfer at a time. */
class Source {
  #peer: TftpPeer;
  #files: Files;
  #send: Send;
  #openPort: OpenPort;
  #current: { request?: Buffer; transfer: Transfer } | undefined;

  constructor(peer: TftpPeer, send: Send, openPort: OpenPort) {
    this.#peer = peer;
    this.#files = new Files(peer);
    this.#send = send;
    this.#openPort = openPort;
    peer.signal.addEventListener('abort', () => this.#current?.transfer.end(ENDED));
  }

  /** It resolves once a request has its answer. The transfer goes on without holding a place for the source. */
  receive(bytes: Buffer): Promise<void> | undefined {
    const opcode = bytes.length < 2 ? 0 : bytes.readUInt16BE();
    const current = this.#current;
    if (opcode >= OPCODE.DATA && opcode <= OPCODE.ERROR) {
      if (current) current.transfer.hear(bytes);
      else this.#complain(bytes, CODE.STRANGER);
    } else if (current?.request?.equals(bytes)) {
      if (!current.transfer.isAnswered) current.transfer.repeat();
    } else {
      const request = this.#requestIn(bytes);
      current?.transfer.end(ENDED);
      return new Promise((answered, failed) => void this.#serve(bytes, request, answered).then(answered, failed));
    }
    return undefined;
  }

  #complain(bytes: Buffer, code: Parameters<typeof complaintAbout>[1]): void {
    const complaint = complaintAbout(bytes, code);
    if (complaint) this.#send(complaint);
  }

  #requestIn(bytes: Buffer): Request {
    try {
      if (bytes.length > MAX_REQUEST_BYTES) throw new OverLimit(`a request is over ${MAX_REQUEST_BYTES} bytes`);
      const packet = decode(bytes);
      if (!('mode' in packet) || !['octet', 'netascii'].includes(packet.mode))
        throw new PeerFault('the datagram is no request in the mode octet or netascii');
      return { ...packet, name: `/${packet.name.replaceAll('\\', '/')}` };
    } catch (error) {
      this.#complain(bytes, CODE.ILLEGAL);
      throw error;
    }
  }

  async #serve(bytes: Buffer, request: Request, answered: () => void): Promise<void> {
    const { single_port, idle_timeout_secs } = this.#peer.params;
    let port: OwnPort | undefined;
    const send = (data: Buffer): void => {
      (port?.send ?? this.#send)(data);
      answered();
    };
    const resendMs = 1000 * (numberIn(request.options, 'timeout', 1, 255) ?? 0) || RESEND_MS;
    const times = { resendMs, patienceMs: Math.max(idle_timeout_secs * 1000, 2 * resendMs) };
    const transfer = new Transfer(send, { blockBytes: BLOCK_BYTES.usual, window: 1, ...times }, 'server');
    const current: { request?: Buffer; transfer: Transfer } = { request: bytes, transfer };
    this.#current = current;
    try {
      const toStranger = (data: Buffer): Buffer | undefined => complaintAbout(data, CODE.STRANGER);
      if (!single_port) port = await this.#openPort((data) => transfer.hear(data), toStranger).catch(noPort);
      await (request.kind === 'read' ? this.#download(request, transfer) : this.#upload(request, transfer));
      current.request = undefined;
      if (request.kind === 'write') await transfer.dally();
    } catch (error) {
      if (error === ENDED || error instanceof Aborted) return;
      if (error instanceof FileError) return send(refusalPacket(error));
      if (!(error instanceof Silence)) send(errorPacket(CODE.ILLEGAL, 'Illegal operation'));
      const prefix = error instanceof PeerFault ? 'a transfer broke off' : 'the connection failed';
      if (transfer.isAnswered || !(error instanceof Silence)) this.#peer.warn(`${prefix}: ${(error as Error).message}`);
    } finally {
      port?.close();
      if (this.#current === current) this.#current = undefined;
    }
  }

  async #download({ name, mode, options }: Request, transfer: Transfer): Promise<void> {
    const reader = await this.#files.read(name);
    try {
      const granted = grant(options, mode === 'octet' ? reader.size : undefined);
      Object.assign(transfer.terms, sizesOf(granted, options));
      if (granted.size > 0) {
        transfer.say({ kind: 'options', options: granted });
        const packet = await transfer.next();
        if (packet.kind !== 'ack' || packet.block !== 0) throw new PeerFault('the options were not acknowledged');
      }
      await transfer.sendAll(mode === 'octet' ? reader.stream() : toNetascii(reader.stream()));
    } finally {
      reader.close();
    }
  }

  async #upload({ name, mode, options }: Request, transfer: Transfer): Promise<void> {
    const { spool } = this.#files.store;
    const draft = await this.#files.upload(name, { parents: true });
    try {
      const size = numberIn(options, 'tsize', 0);
      const earlier = this.#files.store.find(cleanPath(name))?.size ?? 0;
      if (size && size > spool.maxBytes - spool.usedBytes + earlier) throw new FileError('no_space');
      const granted = grant(options, size);
      Object.assign(transfer.terms, sizesOf(granted, options));
      transfer.say(granted.size > 0 ? { kind: 'options', options: granted } : { kind: 'ack', block: 0 });
      await draft.writeAll(mode === 'octet' ? transfer.receiveAll() : fromNetascii(transfer.receiveAll()));
      await this.#files.write(name, draft, { parents: true });
      transfer.confirm();
    } finally {
      draft.discard();
    }
  }
}

function noPort(): never {
  throw new FileError('unavailable');
}

const sources = new WeakMap<TftpPeer, Source>();

function serve(peer: TftpPeer, bytes: Buffer, send: Send, openPort: OpenPort): Promise<void> | undefined {
  const source = sources.get(peer) ?? new Source(peer, send, openPort);
  sources.set(peer, source);
  return source.receive(bytes);
}

export default defineServer({
  port: 69,
  timeouts: [15, 15],
  params,
  events: fileEvents,
  store: filesKind,
  stateless: true,
  listeners: [overUdp(serve, { independent: true })],
  tryWith: (address, _params, { path = '/name.txt' }) => `curl ${shellWord(`tftp://${formatAddress(address)}${path}`)}`,
});
