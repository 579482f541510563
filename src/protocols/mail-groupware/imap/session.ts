import { isStealthy } from '../../../base/stealth.ts';
import { MailReader } from '../../../kit/mail-reader.ts';
import { type Credentials, MECHANISMS, readCredentials } from '../../../kit/mail-sasl.ts';
import { maxMessageBytes, type ServerWire } from '../../../kit/mail-server.ts';
import { Gathered } from '../../../kit/mail-wire.ts';
import { type Bytes, toBuffer } from '../../../stores/mail/encodings.ts';
import { StoreFull } from '../../../stores/mail/quota.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { Dismissed, type ImapPeer, type LoginState, Refused, withCode } from './login-state.ts';
import { MAILBOX_COMMANDS } from './mailbox-commands.ts';
import { MESSAGE_COMMANDS, UID_COMMANDS } from './message-commands.ts';
import { BadSyntax, Cursor, literalAfter } from './syntax.ts';

/** A command with its literals, besides the message of APPEND. */
const MAX_COMMAND_BYTES = 64 * 1024;
const EXTENSIONS = 'IMAP4rev1 LITERAL+ SASL-IR ID IDLE NAMESPACE UIDPLUS MOVE UNSELECT CHILDREN';
const TAG = /[!#$&',-[\]-z|-~]{1,64}(?= |$)/y;
const KEEPS_NUMBERS = ['FETCH', 'STORE', 'SEARCH'];

export class Session {
  #peer: ImapPeer;
  #wire: ServerWire;
  #state: LoginState | undefined;
  #isOver = false;

  constructor(peer: ImapPeer, wire: ServerWire) {
    this.#peer = peer;
    this.#wire = wire;
  }

  async run(): Promise<void> {
    const wire = this.#wire;
    await wire.send(await this.#greeting());
    while (!this.#isOver && !wire.stream.closed) {
      const command = await this.#read();
      if (!command) return;
      await wire.send(await this.#answer(command));
      const isOrphan = this.#state?.selection?.mailbox.isGone;
      if (!this.#isOver && (isOrphan || wire.hasHadEnough))
        return wire.send(`* BYE ${isOrphan ? 'The mailbox was deleted' : 'Too many errors'}\r\n`);
    }
  }

  get #capabilities(): string {
    const { offersTls, needsTls } = this.#wire;
    const logins = needsTls ? ['LOGINDISABLED'] : MECHANISMS.map((name) => `AUTH=${name}`);
    return [EXTENSIONS, ...(this.#state ? [] : [...(offersTls ? ['STARTTLS'] : []), ...logins])].join(' ');
  }

  async #greeting(): Promise<Bytes> {
    const answer = await this.#peer.ask('imap_connection', {});
    const [action] = answer.ok ? answer.actions : [];
    if (answer.ok && (!action || action.type === 'send_imap_greeting')) {
      const usual = isStealthy() ? 'IMAP ready' : 'NetGet IMAP ready';
      const message = `${action?.hostname ?? ''} ${action?.message ?? usual}`;
      return `* OK ${withCode({ code: `CAPABILITY ${this.#capabilities}`, message }, usual)}\r\n`;
    }
    this.#isOver = true;
    if (!answer.ok) return `* BYE [UNAVAILABLE] Service ${answer.reason}\r\n`;
    return action?.type === 'send_imap_error' ? `* BYE ${withCode(action, 'Refused')}\r\n` : '';
  }

  /** One command with its literals in place, or as far as a literal that is too large to ask for. */
  async #read(): Promise<{ text: Bytes; isTooBig?: boolean } | undefined> {
    const gathered = new Gathered();
    let [most, textBytes] = [MAX_COMMAND_BYTES, 0];
    for (;;) {
      const line = await this.#wire.line(MAX_COMMAND_BYTES);
      if (line === undefined) return undefined;
      if (gathered.length === 0 && this.#state && /^[^ ]+ +APPEND /i.test(line))
        most += maxMessageBytes(this.#peer.params);
      textBytes += line.length;
      if (textBytes > MAX_COMMAND_BYTES) throw new OverLimit(`a command is over ${MAX_COMMAND_BYTES} bytes`);
      gathered.add(line);
      const literal = literalAfter(line);
      if (!literal) return { text: gathered.bytes };
      if (gathered.length + literal.length > most) {
        if (literal.waits) return { text: gathered.bytes, isTooBig: true };
        throw new OverLimit(`a command is over ${most} bytes`);
      }
      if (literal.waits) await this.#wire.send('+ Go on\r\n');
      gathered.add('\r\n');
      if (!(await this.#wire.counted(literal.length, gathered))) return undefined;
    }
  }

  async #answer({ text, isTooBig }: { text: Bytes; isTooBig?: boolean }): Promise<Bytes> {
    const cursor = new Cursor(text);
    const tag = cursor.match(TAG)?.[0];
    let [name, status] = ['', ''];
    try {
      if (!tag) throw new BadSyntax('Expected a tag');
      name = cursor.space().keyword();
      if (isTooBig) throw new Refused('[TOOBIG] The literal is too large');
      if (name === 'STARTTLS') return await this.#startTls(tag, cursor);
      status = `OK ${(await this.#perform(name, cursor)) ?? `${name} completed`}`;
    } catch (error) {
      this.#isOver ||= error instanceof Dismissed;
      if (error instanceof Dismissed) return '';
      if (error instanceof BadSyntax) status = `BAD ${error.message}`;
      else if (error instanceof Refused) status = `NO ${error.message}`;
      else if (error instanceof StoreFull) status = 'NO [OVERQUOTA] The mail store is full';
      else throw error;
    }
    const isSound = !status.startsWith('BAD');
    this.#wire.heardCommand(isSound || Boolean(this.#state && name));
    const news = isSound && !this.#isOver ? this.#state?.selection?.news(!KEEPS_NUMBERS.includes(name)) : '';
    return `${news ?? ''}${tag ?? '*'} ${status}\r\n`;
  }

  async #perform(name: string, cursor: Cursor): Promise<string | undefined> {
    const state = this.#state;
    if (name === 'LOGIN' || name === 'AUTHENTICATE') return this.#logIn(name, cursor);
    if (name === 'ID') {
      cursor.space().value();
      cursor.end();
      return void (await this.#wire.send(`* ID ${isStealthy() ? 'NIL' : '("name" "NetGet")'}\r\n`));
    }
    if (name === 'CAPABILITY' || name === 'NOOP' || name === 'LOGOUT') {
      cursor.end();
      this.#isOver = name === 'LOGOUT';
      if (name !== 'NOOP')
        await this.#wire.send(this.#isOver ? '* BYE Logging out\r\n' : `* CAPABILITY ${this.#capabilities}\r\n`);
      return undefined;
    }
    const byUid = name === 'UID';
    const inner = byUid ? cursor.space().keyword() : name;
    const onMailbox = MAILBOX_COMMANDS.get(name);
    const onMessages = (byUid ? UID_COMMANDS : MESSAGE_COMMANDS).get(inner);
    if (!onMailbox && !onMessages && name !== 'IDLE') throw new BadSyntax('Unknown command');
    if (!state) throw new BadSyntax('Log in first');
    if (onMailbox) return onMailbox(state, cursor, name);
    if (!onMessages) return this.#idle(state, cursor);
    if (!state.selection) throw new BadSyntax('No mailbox is selected');
    return onMessages({ state, selection: state.selection, cursor, name: inner, byUid });
  }

  async #startTls(tag: string, cursor: Cursor): Promise<Bytes> {
    cursor.end();
    if (this.#state || !this.#wire.offersTls) throw new BadSyntax('TLS is not offered now');
    await this.#wire.startTls(`${tag} OK Begin TLS\r\n`);
    return '';
  }

  async #credentials(name: string, cursor: Cursor): Promise<Credentials> {
    if (name === 'LOGIN') {
      const given = { username: cursor.space().text(), password: cursor.space().text() };
      cursor.end();
      return given;
    }
    const [mechanism, initial] = [cursor.space().keyword(), cursor.match(/ +([^ ]+)/y)?.[1]];
    cursor.end();
    const given = await readCredentials(this.#wire, '+ ', mechanism, initial);
    if (given === 'unknown mechanism') throw new Refused('Unknown mechanism');
    if (typeof given === 'string') throw new BadSyntax(`Authentication ${given}`);
    return given;
  }

  async #logIn(name: string, cursor: Cursor): Promise<string> {
    const [peer, wire] = [this.#peer, this.#wire];
    if (this.#state) throw new BadSyntax('Already logged in');
    if (wire.needsTls) throw new Refused('[PRIVACYREQUIRED] Send STARTTLS first');
    const given = await this.#credentials(name, cursor);
    const result = await wire.logIn(given, async (fields) => {
      const answer = await peer.ask('imap_auth', fields);
      return answer.ok && answer.actions[0]?.type === 'send_imap_ok'
        ? { ok: true, actions: [{ type: 'accept_login' }] }
        : answer;
    });
    if (result === 'refused') throw new Refused('[AUTHENTICATIONFAILED] Authentication failed');
    if (result !== 'accepted') throw new Refused(`[UNAVAILABLE] Service ${result}`);
    this.#state = { peer, wire, reader: new MailReader('imap', given.username, peer), selection: undefined };
    return `[CAPABILITY ${this.#capabilities}] Logged in`;
  }

  /** Tells of changes as they happen, until the peer says DONE (RFC 2177). */
  async #idle({ selection }: LoginState, cursor: Cursor): Promise<undefined> {
    cursor.end();
    const wire = this.#wire;
    let due: NodeJS.Immediate | undefined;
    const tell = (): void => {
      due ??= setImmediate(() => {
        due = undefined;
        wire.stream.write(toBuffer(selection?.news(true) ?? ''));
      });
    };
    await wire.send('+ Idling\r\n');
    selection?.mailbox.watchers.add(tell);
    tell();
    try {
      const line = await wire.line(MAX_COMMAND_BYTES);
      if (line === undefined) throw new Dismissed();
      if (line.trim().toUpperCase() !== 'DONE') throw new BadSyntax('Expected DONE');
      return undefined;
    } finally {
      selection?.mailbox.watchers.delete(tell);
      clearImmediate(due);
    }
  }
}
