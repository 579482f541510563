// What the mail servers share: parameters, the listener, TLS and logins.
import { z } from 'zod';
import { shellWord } from '../base/text.ts';
import { type Address, formatAddress } from '../transport/address.ts';
import { OverLimit } from '../wire/fault.ts';
import { loginParams } from './login.ts';
import type { Credentials } from './mail-sasl.ts';
import { MailWire } from './mail-wire.ts';
import { overTcp, type StartTls } from './over-tcp.ts';
import type { Answer, Peer } from './peer.ts';
import type { Listener, ParamsOf } from './server.ts';
import { checkStartTls, startTlsParams } from './tls-params.ts';
import { type Events, Invalid } from './vocabulary.ts';

const MAX_FAILED_LOGINS = 3;
const MAX_NONSENSE = 10;
const MAX_NAME_LENGTH = 320;

export const mailServerParams = {
  ...loginParams,
  implicit_tls: z.boolean().default(false).describe('Speak TLS from the first byte, in place of STARTTLS.'),
  ...startTlsParams,
};
type Params = ParamsOf<typeof mailServerParams>;

export const maxMessageParam = z.number().positive().max(128).default(25).describe('A larger message is refused.');

export function maxMessageBytes(params: { max_message_mb: number }): number {
  return Math.ceil(params.max_message_mb * 1024 * 1024);
}

export function checkMailServer(params: Params): void {
  if (params.implicit_tls && !params.tls_enabled) throw new Invalid(['implicit_tls'], 'needs tls_enabled');
  checkStartTls(params);
}

/** The start of a curl command for this server. */
export function curlFor(scheme: string, address: Address, params: Params, path = ''): string {
  const user = Object.keys(params.users ?? {}).find((name) => name !== '*');
  const login = params.users ? ` -u ${shellWord(user ?? 'name')}` : scheme === 'smtp' ? '' : ' -u name:any';
  const tls = params.implicit_tls ? ' -k' : params.tls_required ? ' -k --ssl-reqd' : '';
  return `curl${tls}${login} ${shellWord(`${scheme}${params.implicit_tls ? 's' : ''}://${formatAddress(address)}${path}`)}`;
}

/** A server's end of one connection. */
export class ServerWire extends MailWire {
  isSecure: boolean;
  #params: Params;
  #startTls: StartTls;
  #failedLogins = 0;
  #nonsense = 0;

  constructor(stream: MailWire['stream'], params: Params, startTls: StartTls, isSecure: boolean) {
    super(stream);
    this.#params = params;
    this.#startTls = startTls;
    this.isSecure = isSecure;
  }

  get offersTls(): boolean {
    return this.#params.tls_enabled && !this.isSecure;
  }

  get needsTls(): boolean {
    return this.#params.tls_required && !this.isSecure;
  }

  /** The peer has failed to log in, or sent what is no command, too often. */
  get hasHadEnough(): boolean {
    return this.#failedLogins >= MAX_FAILED_LOGINS || this.#nonsense >= MAX_NONSENSE;
  }

  /** Counts the lines in a row that are no command. */
  heardCommand(isKnown: boolean): void {
    this.#nonsense = isKnown ? 0 : this.#nonsense + 1;
  }

  async startTls(lastPlain: string): Promise<void> {
    this.dropUnread();
    await this.#startTls(lastPlain);
    this.isSecure = true;
  }

  async logIn(
    credentials: Credentials,
    ask: (credentials: Credentials) => Answer | Promise<Answer>,
  ): Promise<'accepted' | 'refused' | 'overloaded' | 'unavailable'> {
    const { length } = credentials.username;
    const answer = length > 0 && length <= MAX_NAME_LENGTH ? await ask(credentials) : undefined;
    if (answer?.ok && answer.actions[0]?.type === 'accept_login') return 'accepted';
    this.#failedLogins++;
    return !answer || answer.ok ? 'refused' : answer.reason;
  }
}

/** `busy` is for a peer over the connection cap, and `overLimit` for one that sends too much. */
export function overMail<E extends Events, P extends Params, S>(
  serve: (peer: Peer<E, P, S>, wire: ServerWire) => Promise<void>,
  words: { busy: string; overLimit(problem: string): string },
): Listener {
  return (address, host) => {
    const isSecure = host.params.implicit_tls === true;
    const listen = overTcp<E, P, S>(
      (peer, stream, startTls) =>
        serve(peer, new ServerWire(stream, peer.params, startTls, isSecure)).catch((error: unknown) => {
          if (error instanceof OverLimit) stream.write(words.overLimit(error.message));
          throw error;
        }),
      { busy: words.busy, tls: isSecure ? 'at once' : 'on request' },
    );
    return listen(address, host);
  };
}
