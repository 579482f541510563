import { isIPv4 } from 'node:net';
import { domainToASCII } from 'node:url';
import { z } from 'zod';
import { isStealthy } from '../../../base/stealth.ts';
import { MECHANISMS, readCredentials } from '../../../kit/mail-sasl.ts';
import { mailServerParams, maxMessageBytes, maxMessageParam, type ServerWire } from '../../../kit/mail-server.ts';
import { Gathered, TOO_LARGE } from '../../../kit/mail-wire.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { type Bytes, fromText, toText, withCrlf } from '../../../stores/mail/encodings.ts';
import { StoreFull } from '../../../stores/mail/quota.ts';
import { readMessage } from '../../../stores/mail/reading.ts';
import type { MailStore } from '../../../stores/mail/store.ts';
import { encodeReply, readPath } from './codec.ts';
import type { events, Verdict } from './vocabulary.ts';

const MAX_LINE_BYTES = 12_288;
const MAX_RECIPIENTS = 1000;
const MAIL_OPTION = /^(?:SIZE=\d{1,20}|BODY=(?:7BIT|8BITMIME)|SMTPUTF8|AUTH=.+)$/i;

export const sessionParams = {
  hostname: z
    .string()
    .regex(/^[\w.-]{1,253}$/, 'must be a host name')
    .default('localhost')
    .describe('The name in the greeting.'),
  domains: z.array(z.string()).optional().describe('Refuse recipients at any other domain.'),
  auth_required: z.boolean().optional().describe('Refuse mail without a login. It is the default with `users`.'),
  max_message_mb: maxMessageParam,
  ...mailServerParams,
};
export type SmtpPeer = Peer<typeof events, ParamsOf<typeof sessionParams>, MailStore>;

/** Undefined sends nothing. */
type Reply = readonly [code: number, text: string] | undefined;

const OK: Reply = [250, '2.0.0 OK'];
const FULL = [452, '4.3.1 Insufficient system storage'] as const;
const TOO_BIG: Reply = [552, '5.3.4 Message too large'];
const usage = (form: string): Reply => [501, `5.5.4 Syntax: ${form}`];
const outOfTurn = (problem: string): Reply => [503, `5.5.1 ${problem}`];
const domainOf = (address: string): string => /@([^@"]*)$/.exec(address)?.[1]?.toLowerCase() ?? '';

interface Envelope {
  from: string;
  recipients: string[];
  /** What BDAT has brought so far. */
  chunks?: Gathered;
}

export class Session {
  #peer: SmtpPeer;
  #wire: ServerWire;
  #isGreeted = false;
  #isOver = false;
  #username: string | undefined;
  #envelope: Envelope | undefined;

  constructor(peer: SmtpPeer, wire: ServerWire) {
    this.#peer = peer;
    this.#wire = wire;
  }

  async run(): Promise<void> {
    const opening = await this.#greeting();
    await this.#send(opening);
    if (opening?.[0] !== 220) return;
    while (!this.#isOver && !this.#wire.stream.closed) {
      const line = await this.#wire.line(MAX_LINE_BYTES);
      if (line === undefined) return;
      const [, verb = '', argument = ''] = /^(\S*) ?(.*)$/s.exec(toText(line).trim()) ?? [];
      const reply = await this.#perform(verb.toUpperCase(), argument.trim());
      await this.#send(reply);
      this.#wire.heardCommand(reply?.[0] !== 500);
      if (this.#wire.hasHadEnough) await this.#send([421, '4.7.0 Too many errors']);
    }
  }

  async #send(reply: Reply): Promise<void> {
    if (!reply) return;
    if (reply[0] === 421 || reply[0] === 221) this.#isOver = true;
    await this.#wire.send(encodeReply(...reply));
  }

  /** The reply to a stage, which is `usual` unless a handler says otherwise. */
  #replyFor(answer: Answer<Verdict>, usual: Reply): Reply {
    if (!answer.ok) return [451, `4.3.0 Service ${answer.reason}, try again later`];
    const [verdict] = answer.actions;
    if (verdict?.type === 'send_smtp_error') return [verdict.code, verdict.message];
    if (verdict?.type !== 'close_connection') return usual && [usual[0], verdict?.message || usual[1]];
    this.#isOver = true;
    return undefined;
  }

  async #greeting(): Promise<Reply> {
    const answer = await this.#peer.ask('smtp_connection_opened', {});
    if (!answer.ok) return [421, `4.3.0 Service ${answer.reason}`];
    const [verdict] = answer.actions;
    const name = (verdict?.type === 'send_smtp_greeting' && verdict.hostname) || this.#peer.params.hostname;
    const reply = this.#replyFor(answer, [220, isStealthy() ? 'ESMTP' : 'ESMTP NetGet']);
    return reply?.[0] === 220 ? [220, `${name} ${reply[1]}`] : reply;
  }

  #perform(verb: string, argument: string): Reply | Promise<Reply> {
    switch (verb) {
      case 'EHLO':
      case 'HELO':
        return this.#hello(verb, argument);
      case 'STARTTLS':
        return this.#startTls(argument);
      case 'AUTH':
        return this.#logIn(argument);
      case 'MAIL':
        return this.#sender(argument);
      case 'RCPT':
        return this.#recipient(argument);
      case 'DATA':
        return this.#data(argument);
      case 'BDAT':
        return this.#chunk(argument);
      case 'RSET':
        this.#envelope = undefined;
        return OK;
      case 'NOOP':
        return OK;
      case 'QUIT':
        return [221, '2.0.0 Bye'];
      case 'VRFY':
        return argument ? [252, '2.5.0 Cannot verify, but will take a message'] : usage('VRFY address');
      case 'HELP':
        return [214, '2.0.0 EHLO HELO STARTTLS AUTH MAIL RCPT DATA BDAT RSET NOOP VRFY QUIT'];
      case 'EXPN':
      case 'ETRN':
      case 'TURN':
        return [502, '5.5.1 Command not implemented'];
      default:
        return [500, '5.5.2 Command not recognized'];
    }
  }

  async #hello(verb: string, name: string): Promise<Reply> {
    if (!name) return usage(`${verb} hostname`);
    const { params, remote } = this.#peer;
    this.#envelope = undefined;
    const answer = await this.#peer.ask('smtp_hello_received', { domain: name.slice(0, 255).toLowerCase() });
    const reply = this.#replyFor(answer, [250, `greets [${isIPv4(remote.host) ? '' : 'IPv6:'}${remote.host}]`]);
    this.#isGreeted = reply?.[0] === 250;
    if (reply?.[0] !== 250) return reply;
    const offers = [
      ...['PIPELINING', `SIZE ${maxMessageBytes(params)}`, '8BITMIME', 'SMTPUTF8', 'CHUNKING'],
      ...(this.#wire.offersTls ? ['STARTTLS'] : []),
      ...(this.#wire.needsTls ? [] : [`AUTH ${MECHANISMS.join(' ')}`]),
    ];
    // A second line of a handler's text would read as an extension.
    const first = `${params.hostname} ${reply[1].replace(/[\r\n]+/g, ' ')}`;
    return [250, [first, ...(verb === 'EHLO' ? offers : [])].join('\n')];
  }

  async #startTls(argument: string): Promise<Reply> {
    if (argument) return usage('STARTTLS');
    if (this.#wire.isSecure) return outOfTurn('TLS is already on');
    if (!this.#wire.offersTls) return [502, '5.5.1 TLS is not offered'];
    // All that was said in the clear is forgotten (RFC 3207, 4.2).
    this.#envelope = this.#username = undefined;
    this.#isGreeted = false;
    await this.#wire.startTls(encodeReply(220, '2.0.0 Ready to start TLS'));
    return undefined;
  }

  #notReady(): Reply {
    if (this.#wire.needsTls) return [530, '5.7.0 Must issue a STARTTLS command first'];
    if (!this.#isGreeted) return outOfTurn('Send EHLO first');
    return this.#envelope && outOfTurn('A message is already under way');
  }

  async #logIn(argument: string): Promise<Reply> {
    const refusal = this.#notReady() ?? (this.#username === undefined ? undefined : outOfTurn('Already authenticated'));
    if (refusal) return refusal;
    const [mechanism, initial, extra] = argument.split(/ +/);
    if (!mechanism || extra) return usage('AUTH mechanism');
    const given = await readCredentials(this.#wire, '334 ', mechanism, initial);
    if (given === 'unknown mechanism') return [504, '5.5.4 Unknown mechanism'];
    if (typeof given === 'string') return [501, `5.5.2 Authentication ${given}`];
    const result = await this.#wire.logIn(given, (fields) => this.#peer.ask('smtp_login', fields));
    if (result === 'refused') return [535, '5.7.8 Authentication failed'];
    if (result !== 'accepted') return [454, `4.7.0 Service ${result}`];
    this.#username = given.username;
    return [235, '2.7.0 Authenticated'];
  }

  #about(address: string): { address: string; domain: string; username?: string } {
    return { address: address.toLowerCase(), domain: domainOf(address), username: this.#username };
  }

  async #sender(argument: string): Promise<Reply> {
    const { params } = this.#peer;
    const refusal = this.#notReady();
    if (refusal) return refusal;
    if ((params.auth_required ?? params.users) && this.#username === undefined)
      return [530, '5.7.0 Authentication required'];
    const path = readPath('FROM', argument);
    if (!path) return usage('MAIL FROM:<address>');
    if (!path.options.every((option) => MAIL_OPTION.test(option))) return [555, '5.5.4 Unknown parameter'];
    const size = Number(path.options.find((option) => /^SIZE=/i.test(option))?.slice(5) ?? 0);
    if (size > maxMessageBytes(params)) return TOO_BIG;
    const reply = this.#replyFor(await this.#peer.ask('smtp_sender_received', this.#about(path.address)), [
      250,
      '2.1.0 OK',
    ]);
    if (reply?.[0] === 250) this.#envelope = { from: path.address, recipients: [] };
    return reply;
  }

  async #recipient(argument: string): Promise<Reply> {
    const envelope = this.#envelope;
    if (!envelope || envelope.chunks) return outOfTurn('Send MAIL first');
    const path = readPath('TO', argument);
    if (!path) return usage('RCPT TO:<address>');
    if (path.options.length > 0) return [555, '5.5.4 Unknown parameter'];
    if (envelope.recipients.length >= MAX_RECIPIENTS) return [452, '4.5.3 Too many recipients'];
    const fields = { ...this.#about(path.address), from: envelope.from };
    const inAscii = (domain: string): string => domainToASCII(domain) || domain.toLowerCase();
    const isOurs = this.#peer.params.domains?.some((domain) => inAscii(domain) === inAscii(fields.domain)) ?? true;
    if (fields.domain && !isOurs) return [550, '5.7.1 Relaying denied'];
    const reply = this.#replyFor(await this.#peer.ask('smtp_recipient_received', fields), [250, '2.1.5 OK']);
    // The store keeps a copy, since a slice would keep the whole line.
    if (reply?.[0] === 250) envelope.recipients.push(toText(fromText(path.address)));
    return reply;
  }

  async #mayStart(): Promise<Reply> {
    if (!this.#envelope) return outOfTurn('Send MAIL first');
    const { from, recipients } = this.#envelope;
    if (recipients.length === 0) return [554, '5.5.1 No valid recipients'];
    const fields = { from, to: recipients.join(', '), username: this.#username };
    return this.#replyFor(await this.#peer.ask('smtp_data_requested', fields), [354, 'End with <CR><LF>.<CR><LF>']);
  }

  async #data(argument: string): Promise<Reply> {
    if (argument) return usage('DATA');
    if (this.#envelope?.chunks) return outOfTurn('Go on with BDAT');
    const start = await this.#mayStart();
    if (start?.[0] !== 354) return start;
    await this.#send(start);
    const envelope = this.#envelope as Envelope;
    this.#envelope = undefined;
    const sent = await this.#wire.block(maxMessageBytes(this.#peer.params));
    if (sent === undefined) return undefined;
    return sent === TOO_LARGE ? TOO_BIG : this.#receive(envelope, sent);
  }

  /** A chunk is read even when it is refused, or it would be taken for commands (RFC 3030, 2). */
  async #chunk(argument: string): Promise<Reply> {
    const [, digits, last] = /^(\d{1,9})( +LAST)?$/i.exec(argument) ?? [];
    if (!digits) {
      this.#isOver = true;
      return usage('BDAT size [LAST]');
    }
    const envelope = this.#envelope;
    const chunks = envelope?.chunks ?? new Gathered();
    const start = envelope?.chunks ? ([354, ''] as const) : await this.#mayStart();
    if (!start) return undefined;
    const isTooBig = chunks.length + Number(digits) > maxMessageBytes(this.#peer.params);
    const refusal = start[0] === 354 ? (isTooBig ? TOO_BIG : undefined) : start;
    this.#envelope = undefined;
    if (!(await this.#wire.counted(Number(digits), refusal ? undefined : chunks))) return undefined;
    if (refusal || !envelope) return refusal;
    if (last) return this.#receive(envelope, chunks.bytes);
    this.#envelope = { ...envelope, chunks };
    return OK;
  }

  async #receive({ from, recipients }: Envelope, sent: Bytes): Promise<Reply> {
    const { store, storeIsOn } = this.#peer;
    const raw = withCrlf(sent === '' || sent.endsWith('\n') ? sent : `${sent}\r\n`);
    const about = { from, to: recipients.join(', '), recipients, username: this.#username, tls: this.#wire.isSecure };
    let isKept = false;
    const keep = (): boolean => {
      try {
        if (storeIsOn && !isKept) store.deliver(raw, recipients);
        isKept = true;
      } catch (error) {
        if (!(error instanceof StoreFull)) throw error;
      }
      return isKept;
    };
    const answer = await this.#peer.ask(
      'smtp_message_received',
      () => ({ ...readMessage(raw), ...about, raw: toText(raw), size: raw.length }),
      {
        store: () => [keep() ? { type: 'send_smtp_ok' } : { type: 'send_smtp_error', code: FULL[0], message: FULL[1] }],
        bytes: raw.length * 3,
      },
    );
    // Silence must not read as acceptance.
    const isSilent = answer.ok && answer.actions.length === 0;
    const reply = this.#replyFor(isSilent ? { ok: false, reason: 'unavailable' } : answer, [
      250,
      '2.0.0 Message accepted',
    ]);
    return reply?.[0] === 250 && !keep() ? FULL : reply;
  }
}
