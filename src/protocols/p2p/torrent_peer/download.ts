// One connection to a peer that has a whole torrent.

import type { Connection } from '../../../transport/connection.ts';
import { Deadline } from '../../../transport/deadline.ts';
import { bdecodeDict, MAX_BENCODE_BYTES } from '../../../wire/bencode.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { HASH_BYTES, type Info, readInfo, sha1, sizeOfPiece } from './metainfo.ts';
import {
  BLOCK_BYTES,
  GREETING,
  METADATA,
  METADATA_DATA,
  METADATA_REJECT,
  METADATA_REQUEST,
  type Message,
  metadataIdIn,
  readExtended,
  readHandshake,
  readMessage,
  send,
  sendExtended,
  sendHandshake,
} from './wire.ts';

/** Blocks that are asked for ahead. */
const WINDOW = 64;

interface Block {
  piece: number;
  begin: number;
  length: number;
  isAsked?: boolean;
  data?: Buffer;
}

function* blocksOf(info: Info): Generator<Block, undefined> {
  for (let piece = 0, size = sizeOfPiece(info, 0); size > 0; size = sizeOfPiece(info, ++piece))
    for (let begin = 0; begin < size; begin += BLOCK_BYTES)
      yield { piece, begin, length: Math.min(BLOCK_BYTES, size - begin) };
}

/** Only progress puts its deadline off, so that keep-alives cannot hold it for ever. It must be closed. */
export class Download {
  #stream: Connection;
  #timeoutMs: number;
  #deadline: Deadline;
  #isChoked = true;
  #has = Buffer.alloc(Math.ceil(MAX_BENCODE_BYTES / HASH_BYTES / 8));
  #hasExtensions = false;

  constructor(stream: Connection, timeoutSecs: number) {
    this.#stream = stream;
    this.#timeoutMs = timeoutSecs * 1000;
    this.#deadline = new Deadline(() =>
      stream.destroy(new Error(`no progress in ${timeoutSecs} s, which is reply_timeout_secs`)),
    );
  }

  async greet(infoHash: string, peerId: Buffer): Promise<void> {
    this.#deadline.arm(this.#timeoutMs);
    sendHandshake(this.#stream, infoHash, peerId);
    const hello = await readHandshake(this.#stream);
    if (!hello) throw this.#stream.error ?? new Error('the peer hung up: it lacks that torrent, or refuses us');
    if (hello.infoHash !== infoHash) throw new PeerFault('the peer has another torrent');
    this.#hasExtensions = hello.features.includes('extensions');
  }

  async metadata(infoHash: string): Promise<Info> {
    const lacking = new Error('the peer gives no metadata. Give torrent_path');
    if (!this.#hasExtensions) throw lacking;
    sendExtended(this.#stream, GREETING, { m: { ut_metadata: METADATA } });
    const { head } = await this.#extended(GREETING);
    const [id, size] = [metadataIdIn(head), head.count('metadata_size')];
    if (!id || !size) throw lacking;
    if (size > MAX_BENCODE_BYTES) throw new PeerFault(`the metadata is over ${MAX_BENCODE_BYTES} bytes`);
    const parts: Buffer[] = [];
    for (let piece = 0; piece * BLOCK_BYTES < size; piece++) {
      this.#deadline.arm(this.#timeoutMs);
      sendExtended(this.#stream, id, { msg_type: METADATA_REQUEST, piece });
      while (parts.length === piece) {
        const { head, data } = await this.#extended(METADATA);
        if (head.count('msg_type') === METADATA_REJECT) throw lacking;
        if (head.count('msg_type') === METADATA_DATA && head.count('piece') === piece)
          parts.push(Buffer.from(data.subarray(0, BLOCK_BYTES)));
      }
    }
    const metadata = Buffer.concat(parts);
    if (sha1(metadata).toString('hex') !== infoHash) throw new PeerFault('the metadata does not match the info hash');
    return readInfo(bdecodeDict(metadata));
  }

  /** Each piece in order, once its hash is checked. */
  async *pieces(info: Info): AsyncGenerator<Buffer> {
    send(this.#stream, { type: 'interested', value: {} });
    const [blocks, window, parts] = [blocksOf(info), [] as Block[], [] as Buffer[]];
    for (;;) {
      for (let next: Block | undefined; window.length < WINDOW; window.push(next)) {
        next = blocks.next().value;
        if (!next) break;
      }
      const first = window[0];
      if (!first) return;
      this.#deadline.arm(this.#timeoutMs);
      while (!first.data) await this.#exchange(window);
      window.shift();
      parts.push(first.data);
      if (first.begin + first.length < sizeOfPiece(info, first.piece)) continue;
      const piece = Buffer.concat(parts.splice(0));
      const at = first.piece * HASH_BYTES;
      if (!sha1(piece).equals(info.hashes.subarray(at, at + HASH_BYTES)))
        throw new PeerFault(`piece ${first.piece} does not match its hash`);
      this.#deadline.hold();
      yield piece;
    }
  }

  close(): void {
    this.#deadline.cancel();
    this.#stream.destroy();
  }

  /** Asks for what it may, and takes one message. */
  async #exchange(window: Block[]): Promise<void> {
    for (const block of window) {
      if (
        block.isAsked ||
        block.data ||
        this.#isChoked ||
        !(Number(this.#has[block.piece >> 3]) & (0x80 >> (block.piece % 8)))
      )
        continue;
      block.isAsked = true;
      send(this.#stream, { type: 'request', value: block });
    }
    const heard = await this.#next();
    // A choke discards what was asked (BEP 3).
    if (heard.type === 'choke') for (const block of window) block.isAsked = false;
    if (heard.type !== 'piece') return;
    const { piece, begin, data } = heard.value;
    const block = window.find((one) => one.piece === piece && one.begin === begin && one.length === data.length);
    if (block) block.data = data;
  }

  async #extended(id: number): Promise<ReturnType<typeof readExtended>> {
    for (;;) {
      const heard = await this.#next();
      if (heard.type === 'extended' && heard.value.id === id) return readExtended(heard.value.payload);
    }
  }

  async #next(): Promise<Message> {
    const heard = await readMessage(this.#stream);
    if (!heard) throw this.#stream.error ?? new Error('the peer hung up before the download was whole');
    if (heard.type === 'choke' || heard.type === 'unchoke') this.#isChoked = heard.type === 'choke';
    else if (heard.type === 'bitfield') heard.value.copy(this.#has);
    else if (heard.type === 'have')
      this.#has[heard.value >>> 3] = Number(this.#has[heard.value >>> 3]) | (0x80 >> (heard.value % 8));
    return heard;
  }
}
