import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Files } from '../../../kit/files/files.ts';
import { cleanPath } from '../../../stores/tree/paths.ts';
import type { Tap } from '../../../transport/address.ts';
import { Connection, type Wrap } from '../../../transport/connection.ts';
import type { Limits } from '../../../transport/listening.ts';
import { DataChannel } from './data-channel.ts';
import { type FtpPeer, Refused } from './vocabulary.ts';

const MAX_LINE_BYTES = 8192;
const LONGEST_TRANSFER_MS = 7 * 86_400_000;

interface Surroundings {
  limits: Limits;
  tap: Tap | undefined;
  /** Absent when TLS is off. Both connections show one certificate. */
  tls: (() => Promise<Wrap>) | undefined;
}

/** One control connection. */
export class Session {
  readonly peer: FtpPeer;
  readonly control: Connection;
  readonly files: Files;
  readonly data: DataChannel;
  readonly surroundings: Surroundings;
  folder = '/';
  claimedName: string | undefined;
  isLoggedIn = false;
  failedLogins = 0;
  isSecure = false;
  protectsData = false;
  isEpsvOnly = false;
  restartAt = 0;
  renaming: string | undefined;
  /** The line that is being read while a transfer runs. */
  #ahead: Promise<string | undefined> | undefined;

  constructor(peer: FtpPeer, control: Connection, surroundings: Surroundings) {
    this.peer = peer;
    this.control = control;
    this.surroundings = surroundings;
    this.files = new Files(peer);
    this.data = new DataChannel(peer, control.socket as Socket, surroundings.limits, surroundings.tap);
  }

  path(given: string): string {
    return cleanPath(given, this.folder);
  }

  /** `inner` lines are indented, so that none can pass for the last. */
  reply(code: number, text: string, inner?: readonly string[]): void {
    const first = inner ? `${code}-${text}\r\n${inner.map((line) => ` ${line}\r\n`).join('')}` : '';
    this.control.write(`${first}${code} ${inner ? 'End' : text}\r\n`);
  }

  /** Telnet's interrupt bytes, which go in front of ABOR, are left out. */
  async nextLine(): Promise<string | undefined> {
    const ahead = this.#ahead;
    this.#ahead = undefined;
    return ahead ?? (await this.control.readLine({ maxBytes: MAX_LINE_BYTES }))?.replace(/^\ufffd+/, '');
  }

  async startTls(lastPlain?: string): Promise<void> {
    const wrap = await this.surroundings.tls?.();
    if (!wrap) throw new Refused(502, 'TLS is off');
    if (lastPlain) this.reply(234, lastPlain);
    this.control.upgrade(wrap);
    this.isSecure = true;
  }

  expectTransfer(): void {
    if (!this.data.isReady) throw new Refused(425, 'Use EPSV, PASV or PORT first');
    if (this.peer.params.tls_required && !this.protectsData) throw new Refused(521, 'Use PROT P');
  }

  /**
   * Sends 150, and runs `work` on the data connection. A file's end is no more than the end of that connection, so a
   * transfer also fails if the control connection ends or says ABOR.
   */
  async transfer(notice: string, work: (data: Connection) => Promise<void>): Promise<void> {
    const stopped = new AbortController();
    const stop = (): void => stopped.abort();
    this.control.leastIdleMs = LONGEST_TRANSFER_MS;
    this.reply(150, notice);
    this.#ahead = this.nextLine();
    this.#ahead.then((line) => (line === undefined || /^ABOR/i.test(line)) && stop(), stop);
    this.peer.signal.addEventListener('abort', stop);
    let data: Connection | undefined;
    try {
      const { limits, tls } = this.surroundings;
      const wrap = this.protectsData ? await tls?.() : undefined;
      const socket = await this.data.connect(stopped.signal);
      const opened = new Connection(wrap?.(socket) ?? socket, { ...limits, firstByteMs: limits.idleMs });
      const closed = new Promise((resolve) => (socket.destroyed ? resolve(0) : opened.socket.once('close', resolve)));
      data = opened;
      stopped.signal.addEventListener('abort', () => opened.destroy());
      if (wrap) await Promise.race([once(opened.socket, 'secure').catch(() => {}), closed]);
      if (!stopped.signal.aborted) await work(data);
      data.close();
      await closed;
      // A client that is killed closes both connections, and the news may come in either order.
      await sleep(1);
      if (stopped.signal.aborted || data.error) throw new Refused(426, 'Transfer aborted');
    } catch (error) {
      data?.destroy();
      throw error;
    } finally {
      this.data.close();
      this.control.leastIdleMs = 0;
      this.control.bytesRead += data?.bytesRead ?? 0;
      this.control.bytesWritten += data?.bytesWritten ?? 0;
      this.peer.signal.removeEventListener('abort', stop);
    }
  }
}
