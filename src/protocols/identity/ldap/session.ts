// One connection. Its requests are answered in order, so an Abandon never finds anything to stop.
import { randomBytes } from 'node:crypto';
import { hashPassword, isPasswordOf } from '../../../base/stored-password.ts';
import type { StartTls } from '../../../kit/over-tcp.ts';
import { dnText, MAX_DN_LENGTH, parseDn } from '../../../stores/directory/names.ts';
import { DirectoryError, RESULT } from '../../../stores/directory/result.ts';
import { toValue } from '../../../stores/directory/values.ts';
import type { Connection } from '../../../transport/connection.ts';
import { BerReader, element, sequence } from '../../../wire/ber.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Access, type LdapPeer } from './access.ts';
import {
  ABANDON,
  FIELD,
  type Message,
  OID,
  OPS,
  type Op,
  type Page,
  pageIn,
  type Result,
  readMessage,
  readSearch,
  readUpdate,
  UNBIND,
  writeEntry,
  writeMessage,
  writeResult,
} from './messages.ts';
import { CONTROLS, ownEntry } from './own-entries.ts';
import { Pages } from './pages.ts';
import { type Asker, actionOf, askCompare, askSearch, askUpdate, Closed } from './requests.ts';
import { evaluate, type Found, selector } from './search.ts';

const OP_BY_TAG = new Map(Object.entries(OPS).map(([op, [tag]]) => [tag as number, op as Op]));
const DONE = { code: RESULT.success };

interface Ending extends Result {
  /** The fields of an extended response. */
  more?: Buffer[];
  page?: Page;
}

/** What a server says before it hangs up (RFC 4511, 4.4.1). */
export function disconnection(code: number, message: string): Buffer {
  return writeMessage(
    0,
    writeResult(OPS.extended[1], { code, message }, [element(FIELD.REPLY_NAME, OID.DISCONNECTION)]),
  );
}

export class Session {
  #peer: LdapPeer;
  #stream: Connection;
  #startTls: StartTls;
  #isSecure: boolean;
  #access: Access;
  #pages = new Pages();

  constructor(peer: LdapPeer, stream: Connection, startTls: StartTls) {
    this.#peer = peer;
    this.#stream = stream;
    this.#startTls = startTls;
    this.#isSecure = peer.params.implicit_tls;
    this.#access = new Access(peer);
  }

  async run(): Promise<void> {
    try {
      for (;;) {
        const message = await readMessage(this.#stream, this.#peer.params.max_message_bytes);
        if (!message) return;
        if (message.tag === UNBIND) return void (await this.#peer.ask('ldap_unbind', { bind_dn: this.#access.dn }));
        if (message.tag !== ABANDON) await this.#answer(message);
      }
    } catch (error) {
      if (error instanceof PeerFault) this.#stream.write(disconnection(RESULT.protocolError, error.message));
      if (!(error instanceof Closed)) throw error;
    }
  }

  get #offersTls(): boolean {
    return this.#peer.params.tls_enabled && !this.#isSecure;
  }

  async #answer(message: Message): Promise<void> {
    const op = OP_BY_TAG.get(message.tag);
    if (!op || message.id <= 0) throw new PeerFault('a message is no LDAP request');
    const ending = await this.#perform(op, message).catch((error: unknown): Ending => {
      if (!(error instanceof DirectoryError)) throw error;
      return error;
    });
    // Some clients fail a paged search whose last message lacks the control, whatever its result.
    const page =
      op === 'search' && pageIn(message) ? (ending?.page ?? { size: 0, cookie: Buffer.alloc(0) }) : undefined;
    if (ending) this.#stream.write(writeMessage(message.id, writeResult(OPS[op][1], ending, ending.more), page));
  }

  async #perform(op: Op, message: Message): Promise<Ending | undefined> {
    const asker = { peer: this.#peer, access: this.#access, message_id: message.id };
    const reader = new BerReader(message.body);
    if (op === 'bind') {
      this.#access.reset();
      this.#pages.clear();
    }
    if (message.controls.some(({ oid, isCritical }) => isCritical && !CONTROLS.includes(oid)))
      throw new DirectoryError('unavailableCriticalExtension', 'a critical control is not supported');
    if (op === 'extended') return this.#extended(asker, reader);
    if (op === 'search') return this.#search(asker, message);
    if (op === 'bind') return this.#bind(message.id, reader);
    this.#requireTls();
    if (op !== 'compare') return askUpdate(asker, readUpdate(op, message.body));
    const [dn, assertion] = [parseDn(reader.text()), reader.inside()];
    return askCompare(asker, dn, assertion.text(), toValue(assertion.bytes()));
  }

  #requireTls(): void {
    if (this.#peer.params.tls_required && !this.#isSecure)
      throw new DirectoryError('confidentialityRequired', 'use StartTLS first');
  }

  async #bind(id: number, reader: BerReader): Promise<Ending> {
    const [version, name, password] = [reader.integer(), reader.text().trim(), reader.optional(FIELD.PASSWORD)];
    if (version !== 3) throw new DirectoryError('protocolError', 'only version 3 is supported');
    if (!password) throw new DirectoryError('authMethodNotSupported', 'only simple binds are supported');
    if (!name && password.length === 0) return DONE;
    this.#requireTls();
    // An application that passes an empty password on would take success for a login (RFC 4513, 6.3.1).
    if (password.length === 0) throw new DirectoryError('unwillingToPerform', 'a bind with a name needs a password');
    if (!name || name.length > MAX_DN_LENGTH) return { code: RESULT.invalidCredentials };
    const [isAccepted, answer] = await this.#access.bind(name, password, id);
    const { message } = actionOf(answer) as { message?: string };
    return { code: isAccepted ? RESULT.success : RESULT.invalidCredentials, message };
  }

  async #search(asker: Asker, message: Message): Promise<Ending> {
    const [search, paging] = [readSearch(message.body), pageIn(message)];
    const base = parseDn(search.base);
    const own = search.scope === 'base' && ownEntry(this.#peer, base, this.#offersTls);
    if (!own) this.#requireTls();
    const find = (): Promise<Found> =>
      own ? evaluate(search, base, [own], this.#peer.signal) : askSearch(asker, search, base);
    const [found, page] = paging ? await this.#pages.next(message.body, paging, find) : [await find()];
    const select = selector(search, found.source);
    for (const entry of found.entries) {
      if (this.#stream.closed) break;
      this.#stream.write(writeMessage(message.id, writeEntry(dnText(entry.dn), select(entry))));
      await this.#stream.drained();
    }
    return { ...found.result, code: found.code, page };
  }

  async #extended(asker: Asker, reader: BerReader): Promise<Ending | undefined> {
    const [name, value] = [reader.text(FIELD.NAME), reader.optional(FIELD.VALUE)];
    const { dn } = this.#access;
    if (name === OID.WHO_AM_I)
      return { ...DONE, more: [element(FIELD.REPLY, dn && `${dn.includes('=') ? 'dn' : 'u'}:${dn}`)] };
    if (name === OID.SET_PASSWORD) return this.#setPassword(asker, value);
    if (name !== OID.START_TLS) throw new DirectoryError('protocolError', 'the extended operation is not supported');
    if (this.#isSecure) throw new DirectoryError('operationsError', 'TLS is on already');
    if (!this.#offersTls) throw new DirectoryError('protocolError', 'TLS is not offered');
    const agreed = writeResult(OPS.extended[1], DONE, [element(FIELD.REPLY_NAME, name)]);
    await this.#startTls(writeMessage(asker.message_id, agreed));
    this.#isSecure = true;
    return undefined;
  }

  /** RFC 3062. To handlers it is a change of userPassword. */
  async #setPassword(asker: Asker, request: Buffer | undefined): Promise<Ending> {
    this.#requireTls();
    this.#access.require('write');
    const reader = request && new BerReader(request).inside();
    const [who, old, given] = [0x80, 0x81, 0x82].map((tag) => reader?.optional(tag));
    const dn = parseDn(who?.toString().replace(/^dn:/, '') ?? this.#access.dn);
    const stored = old && this.#peer.store.tree.get(dn).attributes.get('userpassword')?.values;
    if (old && !stored?.some((one) => isPasswordOf(one, old)))
      throw new DirectoryError('unwillingToPerform', 'the old password is wrong');
    const password = given ?? Buffer.from(randomBytes(12).toString('base64url'));
    const changes = [{ operation: 'replace' as const, name: 'userPassword', values: [hashPassword(password)] }];
    const result = await askUpdate(asker, { kind: 'modify', dn, changes });
    const isMadeUp = !given && result.code === RESULT.success;
    return { ...result, more: isMadeUp ? [element(FIELD.REPLY, sequence([element(0x80, password)]))] : [] };
  }
}
