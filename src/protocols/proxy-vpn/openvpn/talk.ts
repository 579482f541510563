import type { TLSSocket } from 'node:tls';
import { OverLimit } from '../../../wire/fault.ts';

const MAX_UNREAD = 32;

/** Messages inside TLS. OpenVPN puts each in a record of its own, and reads it so. */
export class Talk {
  readonly tls: TLSSocket;
  #unread: Buffer[] = [];
  #wake: (() => void) | undefined;

  constructor(tls: TLSSocket, fail: (error: Error) => void) {
    this.tls = tls;
    tls.on('data', (record: Buffer) => {
      if (this.#unread.length >= MAX_UNREAD) return fail(new OverLimit(`over ${MAX_UNREAD} control messages wait`));
      this.#unread.push(record);
      this.#wake?.();
    });
  }

  /** Once the session is over it never resolves, and its caller is collected with it. */
  async read(): Promise<Buffer> {
    while (this.#unread.length === 0) await new Promise<void>((wake) => (this.#wake = wake));
    return this.#unread.shift() as Buffer;
  }

  async readText(): Promise<string> {
    return (await this.read()).toString().split('\0', 1).join();
  }

  /** Await it, or Node may join the next message to this one. */
  write(message: Buffer | string): Promise<void> {
    return new Promise((written) =>
      this.tls.write(typeof message === 'string' ? `${message}\0` : message, () => written()),
    );
  }
}
