import { isStealthy } from '../../../base/stealth.ts';
import { catchAllParam, MailReader } from '../../../kit/mail-reader.ts';
import { type Credentials, MECHANISMS, readCredentials } from '../../../kit/mail-sasl.ts';
import { checkMailServer, curlFor, mailServerParams, overMail, type ServerWire } from '../../../kit/mail-server.ts';
import { replyText } from '../../../kit/mail-wire.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { INBOX } from '../../../stores/mail/account.ts';
import { type Bytes, toText } from '../../../stores/mail/encodings.ts';
import { StoreFull } from '../../../stores/mail/quota.ts';
import { type MailStore, mailKind } from '../../../stores/mail/store.ts';
import { Maildrop } from './maildrop.ts';
import { events, MAILBOX_COMMANDS } from './vocabulary.ts';

const MAX_LINE_BYTES = 4096;
const LOGIN_COMMANDS = ['USER', 'PASS', 'AUTH', 'STLS'];
const COMMANDS = [...LOGIN_COMMANDS, ...MAILBOX_COMMANDS, 'CAPA', 'NOOP', 'RSET', 'QUIT'];
/** The fewest and the most numbers that each command takes. */
const NUMBERS = { STAT: [0, 0], LIST: [0, 1], UIDL: [0, 1], RETR: [1, 1], TOP: [2, 2], DELE: [1, 1] } as const;

const params = { catch_all: catchAllParam, ...mailServerParams };
type Pop3Peer = Peer<typeof events, ParamsOf<typeof params>, MailStore>;

const ok = (text = ''): Bytes => `${`+OK ${replyText(text)}`.trim()}\r\n`;
const err = (text: string): Bytes => `${`-ERR ${replyText(text)}`.trim()}\r\n`;
const listing = (lines: string[]): Bytes => `+OK\r\n${lines.join('\r\n')}\r\n.\r\n`;

class Session {
  #peer: Pop3Peer;
  #wire: ServerWire;
  #isOver = false;
  /** What USER gave, for the PASS after it. */
  #named: string | undefined;
  #reader: MailReader | undefined;
  #maildrop: Maildrop | undefined;

  constructor(peer: Pop3Peer, wire: ServerWire) {
    this.#peer = peer;
    this.#wire = wire;
  }

  async run(): Promise<void> {
    const wire = this.#wire;
    await wire.send(await this.#greeting());
    while (!this.#isOver && !wire.hasHadEnough && !wire.stream.closed) {
      const line = await wire.line(MAX_LINE_BYTES);
      if (line === undefined) return;
      const [, word = '', argument = ''] = /^([^ ]*) ?(.*)$/s.exec(toText(line)) ?? [];
      const command = word.toUpperCase();
      wire.heardCommand(COMMANDS.includes(command));
      await wire.send(
        await this.#perform(command, argument).catch((error: unknown) => {
          if (error instanceof StoreFull) return err('[SYS/TEMP] The mail store is full');
          throw error;
        }),
      );
    }
  }

  async #greeting(): Promise<Bytes> {
    const answer = await this.#peer.ask('pop3_connection_opened', {});
    const [action] = answer.ok ? answer.actions : [];
    if (answer.ok && (!action || action.type === 'send_pop3_greeting'))
      return ok(action?.message || (isStealthy() ? 'POP3 ready' : 'NetGet POP3 ready'));
    this.#isOver = true;
    if (!answer.ok) return err(`[SYS/TEMP] Service ${answer.reason}`);
    return action?.type === 'send_pop3_err' ? err(action.message) : '';
  }

  async #perform(command: string, argument: string): Promise<Bytes> {
    if (!COMMANDS.includes(command)) return err('Unknown command');
    if (command === 'CAPA') return listing(this.#capabilities());
    if (command === 'QUIT') {
      this.#isOver = true;
      this.#maildrop?.commit();
      return ok('Bye');
    }
    if (LOGIN_COMMANDS.includes(command))
      return this.#reader ? err('Already logged in') : this.#beforeLogin(command, argument);
    if (!this.#reader) return err('Log in first');
    if (command === 'RSET') this.#maildrop?.reset();
    const known = MAILBOX_COMMANDS.find((name) => name === command);
    return known ? this.#withMailbox(this.#reader, known, argument.split(' ').filter(Boolean)) : ok();
  }

  #capabilities(): string[] {
    const { offersTls, needsTls } = this.#wire;
    return [
      ...['TOP', 'UIDL', 'RESP-CODES', 'AUTH-RESP-CODE', 'PIPELINING'],
      ...(offersTls && !this.#reader ? ['STLS'] : []),
      ...(needsTls ? [] : ['USER', `SASL ${MECHANISMS.join(' ')}`]),
    ];
  }

  async #beforeLogin(command: string, argument: string): Promise<Bytes> {
    const username = this.#named;
    this.#named = undefined;
    if (command === 'STLS') {
      if (!this.#wire.offersTls) return err(this.#wire.isSecure ? 'TLS is already on' : 'TLS is not offered');
      await this.#wire.startTls(ok('Begin TLS'));
      return '';
    }
    if (this.#wire.needsTls) return err('[AUTH] Send STLS first');
    if (command === 'USER') {
      this.#named = argument.trim() || undefined;
      return this.#named ? ok() : err('USER needs a name');
    }
    if (command === 'PASS') return username ? this.#logIn({ username, password: argument }) : err('Send USER first');
    const [mechanism, initial] = argument.split(' ').filter(Boolean);
    if (!mechanism) return listing(MECHANISMS);
    const given = await readCredentials(this.#wire, '+ ', mechanism, initial);
    return typeof given === 'string' ? err(`Authentication failed: ${given}`) : this.#logIn(given);
  }

  async #logIn(given: Credentials): Promise<Bytes> {
    const result = await this.#wire.logIn(given, (fields) => this.#peer.ask('pop3_login', fields));
    if (result !== 'accepted')
      return err(result === 'refused' ? '[AUTH] Authentication failed' : `[SYS/TEMP] Service ${result}`);
    this.#reader = new MailReader('pop3', given.username, this.#peer);
    return ok('Logged in');
  }

  async #withMailbox(reader: MailReader, command: keyof typeof NUMBERS, words: string[]): Promise<Bytes> {
    const [fewest, most] = NUMBERS[command];
    if (words.length < fewest || words.length > most || !words.every((word) => /^\d{1,10}$/.test(word)))
      return err(`Bad arguments to ${command}`);
    const [number, lines] = words.map(Number);
    const asIs = [{ type: 'send_pop3_ok' }] as const;
    const answer = await this.#peer.ask(
      'pop3_mailbox_requested',
      { username: reader.username, command, ...(number !== undefined && { number }) },
      {
        store: () => asIs,
        missing: () => reader.missing(INBOX),
        remembered: () => (this.#maildrop || reader.knows(INBOX) ? asIs : undefined),
      },
    );
    const [action] = answer.ok ? answer.actions : [];
    if (!action) return err(`[SYS/TEMP] Service ${answer.ok ? 'unavailable' : answer.reason}`);
    if (action.type === 'send_pop3_err') return err(action.message);
    if (action.type === 'close_connection') {
      this.#isOver = true;
      return '';
    }
    if (action.type === 'send_pop3_messages' && !this.#maildrop) reader.supply(INBOX, action.messages);
    this.#maildrop ??= new Maildrop(reader.account.inbox, reader.audience);
    return this.#maildrop.perform(command, number, lines);
  }
}

export default defineServer({
  port: ({ implicit_tls }) => (implicit_tls ? 995 : 110),
  params,
  checkParams: checkMailServer,
  events,
  retired: { pop3_command: 'Use pop3_mailbox_requested to give the messages, and pop3_login for logins' },
  store: mailKind,
  listeners: [
    overMail((peer: Pop3Peer, wire) => new Session(peer, wire).run(), {
      busy: err('[SYS/TEMP] Too many connections'),
      overLimit: (problem) => err(`Closing: ${problem}`),
    }),
  ],
  tryWith: (address, given) => curlFor('pop3', address, given),
});
