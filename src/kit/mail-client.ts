// What the mail clients share: parameters, dialling, STARTTLS and deadlines.

import type { Socket } from 'node:net';
import { z } from 'zod';
import type { Bytes } from '../stores/mail/encodings.ts';
import { isLoopback } from '../transport/address.ts';
import { Connection } from '../transport/connection.ts';
import { connectTcp } from '../transport/tcp.ts';
import type { Link } from './client.ts';
import { startClientTls } from './connect-stream.ts';
import { MailWire } from './mail-wire.ts';
import { HungUp } from './pipelining.ts';
import { inReplyTime } from './reply-time.ts';
import type { ParamsOf } from './server.ts';
import { clientTls, clientTlsParams } from './tls-params.ts';

export const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const MAX_LINE_BYTES = 1024 * 1024;
const FAREWELL_MS = 1000;

export const credentialField = z
  .string()
  .max(1024)
  .regex(/^\P{Cc}*$/u, 'must have no line breaks or control characters');

export const mailClientParams = {
  username: credentialField.optional(),
  password: credentialField.optional(),
  use_tls: z
    .boolean()
    .optional()
    .describe('Use STARTTLS, and fail without it. It is the default when a password would leave this machine.'),
  implicit_tls: z
    .boolean()
    .optional()
    .describe("Speak TLS from the first byte. It is the default on the protocol's TLS port."),
  ...clientTlsParams,
};
type MailLink = Pick<Link<never, ParamsOf<typeof mailClientParams>>, 'target' | 'params' | 'signal' | 'ended'>;

/** A client's end of one connection. */
export class ClientWire extends MailWire {
  isSecure: boolean;
  #link: MailLink;
  /** Whether the latest exchange ended well, once it has ended. */
  #latest = Promise.resolve(true);
  #isInStep = true;
  #isLeaving = false;

  private constructor(socket: Socket, link: MailLink, isSecure: boolean) {
    super(new Connection(socket));
    this.#link = link;
    this.isSecure = isSecure;
  }

  /** Connects, and runs `greet`, which reads the greeting and logs in. */
  static async open<T>(
    link: MailLink,
    tlsPort: number,
    greet: (wire: ClientWire) => Promise<T>,
  ): Promise<[ClientWire, T]> {
    const { target, params, signal } = link;
    const isUsual = target.port === tlsPort || /^(?:smtp|imap|pop3)s$/.test(target.scheme);
    const isSecure = params.implicit_tls ?? (isUsual && params.use_tls !== false);
    const socket = isSecure
      ? await (await import('../transport/tls.ts')).connectTls(target, clientTls(params), signal)
      : await connectTcp(target, signal);
    const wire = new ClientWire(socket, link, isSecure);
    const greeted = await wire.exchange(() => greet(wire));
    void wire.stream.untilInputEnds().then(async () => {
      if ((await wire.#latest) && !wire.#isLeaving) link.ended(wire.stream.error);
    });
    return [wire, greeted];
  }

  /** Whether STARTTLS must come before anything else is said. */
  wantsTls(useTls: boolean | undefined, logsIn: boolean): boolean {
    return !this.isSecure && (useTls ?? (logsIn && !isLoopback(this.#link.target.host)));
  }

  /** Call it once the server has agreed. */
  async startTls(): Promise<void> {
    await startClientTls(this.#link, this.stream, () => this.dropUnread());
    this.isSecure = true;
  }

  /** Runs `talk` within reply_timeout_secs, and then `report`. A failure ends the connection. */
  exchange<T>(talk: () => Promise<T>, report?: (heard: T) => unknown): Promise<T> {
    const secs = this.#link.params.reply_timeout_secs;
    const run = async (): Promise<T> => {
      this.#isInStep = false;
      const heard = await inReplyTime(secs, this.#link.signal, talk);
      this.#isInStep = true;
      await report?.(heard);
      return heard;
    };
    const result = run();
    this.#latest = result.then(
      () => true,
      () => {
        this.stream.destroy();
        return false;
      },
    );
    return result;
  }

  /** What a read gave, unless the server hung up first. */
  got<T>(value: T | undefined): T {
    if (value === undefined) throw this.stream.error ?? new HungUp();
    return value;
  }

  async replyLine(): Promise<Bytes> {
    return this.got(await this.line(MAX_LINE_BYTES));
  }

  /** Says goodbye unless a reply is outstanding, and gives the server a moment to answer. */
  async leave(farewell: string): Promise<void> {
    if (this.#isLeaving) return;
    this.#isLeaving = true;
    if (this.#isInStep && !this.stream.closed) {
      this.stream.write(`${farewell}\r\n`);
      const timer = setTimeout(() => this.stream.close(), FAREWELL_MS);
      await this.stream.untilInputEnds();
      clearTimeout(timer);
    }
    this.stream.close();
  }
}

export function lacksTls(): Error {
  return new Error('the server does not offer TLS; set use_tls to false to go on without it');
}
