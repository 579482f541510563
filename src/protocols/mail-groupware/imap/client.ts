import type { MaybeAsync } from '../../../base/maybe-async.ts';
import { plural } from '../../../base/text.ts';
import { defineClient, type Link } from '../../../kit/client.ts';
import { ClientWire, lacksTls, mailClientParams } from '../../../kit/mail-client.ts';
import { showMessage } from '../../../kit/mail-message.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { INBOX } from '../../../stores/mail/account.ts';
import { compose } from '../../../stores/mail/draft.ts';
import { type Bytes, fromText, toText, withCrlf, withLf } from '../../../stores/mail/encodings.ts';
import { readMessage } from '../../../stores/mail/reading.ts';
import { formatAddress } from '../../../transport/address.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { actions, events } from './client-vocabulary.ts';
import { type Completion, Conversation, type Piece, stringPiece } from './conversation.ts';
import { decodeName, encodeName } from './names.ts';
import { Cursor, type Value } from './syntax.ts';

const TLS_PORT = 993;
const NO_MESSAGE: Completion = { isOk: false, status: 'NO No such message', untagged: [] };

type ImapLink = Link<typeof events, ParamsOf<typeof mailClientParams>>;
type Step = ActionOf<typeof actions>;
/** Hands a step's result to the answer chain, outside the time that its reply may take. */
type Report = () => MaybeAsync<void>;

async function greet(
  wire: ClientWire,
  { username, password = '', use_tls }: ImapLink['params'],
): Promise<Conversation> {
  const talk = new Conversation(wire);
  const greeting = toText(await talk.response());
  if (/^\* BYE/i.test(greeting)) throw new Error(`the server refused the connection: ${greeting.slice(2)}`);
  if (!/^\* (?:OK|PREAUTH)/i.test(greeting)) throw new PeerFault('the reply is not IMAP');
  const isLoggedIn = /^\* PREAUTH/i.test(greeting);
  if (wire.wantsTls(use_tls, username !== undefined)) {
    if (isLoggedIn || !(await talk.command('STARTTLS')).isOk) throw lacksTls();
    await wire.startTls();
    talk.capabilities = [];
  }
  if (talk.capabilities.length === 0) await talk.command('CAPABILITY');
  if (username === undefined || isLoggedIn) return talk;
  if (talk.can('LOGINDISABLED'))
    throw new Error(`the server takes no login${wire.isSecure ? '' : ' without TLS; set use_tls'}`);
  talk.capabilities = [];
  const { isOk, status } = await talk.command('LOGIN ', stringPiece(username), ' ', stringPiece(password));
  if (!isOk) throw new Error(`the server refused the login: ${status}`);
  if (talk.capabilities.length === 0) await talk.command('CAPABILITY');
  return talk;
}

/** What follows `opening` in each response that starts with it. */
function responses({ untagged }: Completion, opening: RegExp): Cursor[] {
  return untagged.map((text) => new Cursor(text)).filter((cursor) => cursor.match(opening));
}

/** The items of one message, by their names in upper case. */
function fetchedItems(done: Completion, number: number): Map<string, Value> {
  const values = responses(done, new RegExp(`${number} FETCH `, 'iy')).flatMap((cursor) =>
    cursor.list(() => cursor.value()),
  );
  return new Map(values.flatMap((name, at) => (at % 2 ? [] : [[String(name).toUpperCase(), values[at + 1] ?? null]])));
}

/** A quoted string holds only ASCII, so other text goes as a literal. */
function searchPieces(criteria: string): Piece[] {
  const words = criteria.split(/("(?:[^"\\]|\\.)*"|[^ ()"]+)/);
  const pieces = words.map((word) =>
    /[^ -~]/.test(word)
      ? { literal: fromText(/^".*"$/s.test(word) ? word.slice(1, -1).replace(/\\(.)/g, '$1') : word) }
      : word,
  );
  return /[^ -~]/.test(criteria) && !/^CHARSET /i.test(criteria) ? ['CHARSET UTF-8 ', ...pieces] : pieces;
}

const namePiece = (name: string): Piece => stringPiece(encodeName(name));
const showLines = (lines: readonly Bytes[]): string => lines.map((text) => `* ${withLf(toText(text))}\n`).join('');

class Errands {
  #link: ImapLink;
  #talk: Conversation;
  #isSelected = false;

  constructor(link: ImapLink, talk: Conversation) {
    this.#link = link;
    this.#talk = talk;
  }

  async run(step: Step): Promise<Report> {
    const result = await this.#perform(step);
    if (typeof result === 'function') return result;
    const isRaw = step.type === 'send_imap_command' || (step.type === 'fetch_message' && result.isOk);
    const response = `${isRaw ? showLines(result.untagged) : ''}${result.status}`;
    const fields = { action: step.type, success: result.isOk, response };
    return () => this.#link.report('imap_command_completed', fields, `${response}\n`);
  }

  async #select(...pieces: Piece[]): Promise<Completion> {
    const done = await this.#talk.command(...pieces);
    this.#talk.forgetNumbers();
    this.#isSelected = done.isOk;
    return done;
  }

  async #perform(step: Step): Promise<Report | Completion> {
    const [link, talk] = [this.#link, this.#talk];
    switch (step.type) {
      case 'send_imap_command': {
        const command = fromText(step.command);
        if (/^(?:CLOSE|UNSELECT)$/i.test(command)) this.#isSelected = false;
        return /^(?:SELECT|EXAMINE) /i.test(command) ? this.#select(command) : talk.command(command);
      }
      case 'append_message': {
        const flags = step.flags ? ` (${step.flags.join(' ')}) ` : ' ';
        return talk.command('APPEND ', namePiece(step.mailbox), flags, { literal: compose(step).raw });
      }
      case 'list_mailboxes': {
        const done = await talk.command('LIST "" "*"');
        if (!done.isOk) return done;
        const mailboxes = responses(done, /LIST /iy).map((cursor) => {
          cursor.value();
          cursor.space().value();
          return decodeName(cursor.space().text());
        });
        return () => link.report('imap_mailboxes_listed', { mailboxes }, mailboxes.map((name) => `${name}\n`).join(''));
      }
      case 'select_mailbox': {
        const { mailbox } = step;
        const done = await this.#select('SELECT ', namePiece(mailbox));
        if (!done.isOk) return done;
        const count = (form: RegExp): number =>
          Number.parseInt(done.untagged.findLast((text) => form.test(text)) ?? '0', 10);
        const [exists, recent] = [count(/^\d{1,10} EXISTS/i), count(/^\d{1,10} RECENT/i)];
        return () =>
          link.report(
            'imap_mailbox_selected',
            { mailbox, exists, recent },
            `${mailbox}: ${plural(exists, 'message')}\n`,
          );
      }
    }
    const opened = this.#isSelected ? undefined : await this.#select(`SELECT ${INBOX}`);
    if (opened && !opened.isOk) return opened;
    if (step.type === 'search_messages') return this.#search(step.criteria);
    const number = talk.numberOf(step.message_id);
    if (number === undefined) return NO_MESSAGE;
    if (step.type === 'fetch_message') return this.#fetch(step.message_id, number, step.parts);
    if (step.type === 'delete_message') return this.#delete(number);
    return talk.command(`STORE ${number} ${step.type === 'mark_as_read' ? '+' : '-'}FLAGS.SILENT (\\Seen)`);
  }

  async #search(criteria: string): Promise<Report | Completion> {
    const done = await this.#talk.command('SEARCH ', ...searchPieces(criteria));
    if (!done.isOk) return done;
    const numbers = done.untagged.flatMap((text) => (/^SEARCH /i.test(text) && text.match(/\b\d{1,10}\b/g)) || []);
    const ids = numbers.map((number) => this.#talk.idOf(Number(number)));
    return () => this.#link.report('imap_search_results', { message_ids: ids }, `${ids.join(' ') || 'No messages'}\n`);
  }

  async #fetch(id: number, number: number, parts = 'BODY.PEEK[]'): Promise<Report | Completion> {
    const asked = /^(?:\(|(?:ALL|FAST|FULL)$)/i.test(parts) ? parts : `(${parts})`;
    const done = await this.#talk.command(`FETCH ${number} ${fromText(asked)}`);
    if (!done.isOk) return done;
    const items = fetchedItems(done, number);
    const text = (form: RegExp): Bytes | undefined =>
      [...items].flatMap(([name, value]) => (form.test(name) && typeof value === 'string' ? value : []))[0];
    const [header, body] = [text(/^(?:RFC822\.HEADER|BODY\[HEADER)/), text(/^(?:RFC822\.TEXT|BODY\[TEXT\])/)];
    const raw = text(/^(?:RFC822$|BODY\[\])/) ?? ((header ?? body) && (header ?? '\r\n') + (body ?? ''));
    if (raw === undefined) return items.size > 0 ? done : NO_MESSAGE;
    const message = readMessage(withCrlf(raw));
    const fields = { message_id: String(id), ...message, body: message.text || message.html };
    return () => this.#link.report('imap_message_fetched', fields, showMessage(message));
  }

  /** With UIDPLUS it alone is expunged, and not whatever else is marked \Deleted. */
  async #delete(number: number): Promise<Completion> {
    const talk = this.#talk;
    const uid = talk.can('UIDPLUS')
      ? String(fetchedItems(await talk.command(`FETCH ${number} (UID)`), number).get('UID'))
      : '';
    const marked = await talk.command(`STORE ${number} +FLAGS.SILENT (\\Deleted)`);
    return marked.isOk ? talk.command(/^\d+$/.test(uid) ? `UID EXPUNGE ${uid}` : 'EXPUNGE') : marked;
  }
}

export default defineClient({
  port: ({ implicit_tls }) => (implicit_tls ? TLS_PORT : 143),
  params: mailClientParams,
  replySecs: 60,
  events,
  actions,
  async connect(link) {
    const [wire, talk] = await ClientWire.open(link, TLS_PORT, (opening) => greet(opening, link.params));
    const errands = new Errands(link, talk);
    void link.report('imap_connected', { remote_addr: formatAddress(link.target), capabilities: talk.capabilities });
    return {
      async perform(step) {
        await wire.exchange(
          () => errands.run(step),
          (report) => report(),
        );
      },
      close: () => wire.leave('z LOGOUT'),
    };
  },
});
