import { z } from 'zod';
import { connected, defineClient, type Link } from '../../../kit/client.ts';
import {
  fileActions,
  fileClientEvents,
  fileClientParams,
  performFileStep,
  type RemoteFiles,
} from '../../../kit/files/client.ts';
import type { Source } from '../../../kit/files/local-folder.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { type Address, formatAddress, localHostFor } from '../../../transport/address.ts';
import { bindUdp, resolveHost } from '../../../transport/udp.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { fromNetascii, toNetascii } from './netascii.ts';
import { Aborted, CODE, complaintAbout, errorPacket, type Options, type Packet, type Request } from './packets.ts';
import { BLOCK_BYTES, MAX_WINDOW, numberIn, sizesOf } from './terms.ts';
import { Transfer } from './transfer.ts';

const RESEND_MS = 1000;

const params = {
  mode: z.enum(['octet', 'netascii']).default('octet').describe('netascii converts line ends.'),
  block_size: z.int().min(BLOCK_BYTES.least).max(BLOCK_BYTES.most).default(1428).describe('The blksize to ask for.'),
  window_size: z.int().min(1).max(MAX_WINDOW).default(1).describe('Blocks for each acknowledgement.'),
  ...fileClientParams,
};

type TftpLink = Pick<Link<never, ParamsOf<typeof params>>, 'params' | 'signal' | 'target'>;

interface Begun {
  transfer: Transfer;
  /** The server's first reply. */
  first: Packet;
  /** Unless the transfer is over, the server is told that we give up. */
  close(isOver: boolean): Promise<void>;
}

function lacking(): never {
  throw new FileError('unavailable', 'TFTP only reads and writes');
}

class Server implements RemoteFiles {
  list = lacking;
  remove = lacking;
  rename = lacking;
  makeFolder = lacking;
  #link: TftpLink;

  constructor(link: TftpLink) {
    this.#link = link;
  }

  /** It asks to read, and stops once the server has told the size. */
  async stat(path: string): ReturnType<RemoteFiles['stat']> {
    const { first, close } = await this.#begin('read', path, 0, 'octet');
    await close(false);
    const isWhole = first.kind === 'data' && first.data.length < BLOCK_BYTES.usual;
    let size = first.kind === 'options' ? numberIn(first.options, 'tsize', 0) : isWhole ? first.data.length : undefined;
    if (size === undefined) {
      size = 0;
      for await (const chunk of this.read(path)) size += chunk.length;
    }
    return { name: path.replace(/.*\//s, ''), isFolder: false, size };
  }

  async *read(path: string): AsyncGenerator<Buffer> {
    const { transfer, first, close } = await this.#begin('read', path, 0);
    let isOver = false;
    try {
      if (first.kind === 'options') transfer.say({ kind: 'ack', block: 0 });
      const blocks = transfer.receiveAll(first.kind === 'options' ? undefined : first);
      yield* this.#link.params.mode === 'octet' ? blocks : fromNetascii(blocks);
      transfer.confirm();
      isOver = true;
    } finally {
      await close(isOver);
    }
  }

  async write(path: string, source: Source): Promise<void> {
    const { transfer, first, close } = await this.#begin('write', path, source.size);
    let isOver = false;
    try {
      if (first.kind !== 'options' && !(first.kind === 'ack' && first.block === 0))
        throw new PeerFault('a packet came out of turn');
      await transfer.sendAll(this.#link.params.mode === 'octet' ? source.chunks() : toNetascii(source.chunks()));
      isOver = true;
    } finally {
      await close(isOver);
    }
  }

  /** The port that replies first is the server's for this transfer. */
  async #begin(kind: Request['kind'], path: string, size: number, mode = this.#link.params.mode): Promise<Begun> {
    const { target, params, signal } = this.#link;
    const host = await resolveHost(target.host);
    let server: Address | undefined;
    let isRefused = false;
    const send = (bytes: Buffer): void => socket.send(bytes, server ?? { host, port: target.port });
    const times = { resendMs: RESEND_MS, patienceMs: params.reply_timeout_secs * 1000 };
    const transfer = new Transfer(send, { blockBytes: BLOCK_BYTES.usual, window: 1, ...times }, 'client');
    const socket = await bindUdp(
      { host: localHostFor(host), port: 0, tap: target.tap },
      {
        trouble: (error) => transfer.end(error),
        receive(bytes, from) {
          if (from.host === host) server ??= from;
          const complaint = complaintAbout(bytes, CODE.STRANGER);
          if (from.host === host && from.port === server?.port) {
            isRefused ||= !complaint;
            transfer.hear(bytes);
          } else if (complaint && from.host === host) socket.send(complaint, from);
        },
      },
    );
    const stop = (): void => transfer.end(signal.reason);
    const close = (isOver: boolean): Promise<void> => {
      if (!isOver && server && !isRefused) send(errorPacket(CODE.OTHER, 'Cancelled'));
      signal.removeEventListener('abort', stop);
      return socket.stop();
    };
    signal.addEventListener('abort', stop);
    try {
      signal.throwIfAborted();
      const options: Options = new Map();
      if (params.block_size !== BLOCK_BYTES.usual) options.set('blksize', String(params.block_size));
      if (params.window_size > 1) options.set('windowsize', String(params.window_size));
      if (mode === 'octet') options.set('tsize', String(size));
      transfer.say({ kind, name: path, mode, options });
      const first = await transfer.next();
      if (first.kind === 'options') Object.assign(transfer.terms, sizesOf(first.options, options));
      return { transfer, first, close };
    } catch (error) {
      await close(error instanceof Aborted);
      throw error;
    }
  }
}

const { read_file, write_file, stat_file } = fileActions;

export default defineClient({
  port: 69,
  replySecs: 15,
  params,
  events: { tftp_connected: connected, ...fileClientEvents },
  actions: { read_file, write_file, stat_file },
  async connect(link) {
    const server = new Server(link);
    void link.report('tftp_connected', { remote_addr: formatAddress(link.target) });
    return { perform: (step) => performFileStep(link, server, step), close() {} };
  },
});
