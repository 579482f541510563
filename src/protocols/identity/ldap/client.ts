import { z } from 'zod';
import { defineClient, type Link } from '../../../kit/client.ts';
import { startClientTls } from '../../../kit/connect-stream.ts';
import { Lockstep } from '../../../kit/lockstep.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { clientTls, clientTlsParams } from '../../../kit/tls-params.ts';
import { attributesToJson } from '../../../stores/directory/format.ts';
import { formatLdif } from '../../../stores/directory/ldif.ts';
import { RESULT } from '../../../stores/directory/result.ts';
import { formatAddress, isLoopback } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { element, integer, octets, sequence } from '../../../wire/ber.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { actions, events, type Step, updateOf } from './client-vocabulary.ts';
import { parseFilter } from './filter-codec.ts';
import {
  ENTRY,
  FIELD,
  type Message,
  OID,
  OPS,
  type Op,
  type Page,
  pageIn,
  readEntry,
  readMessage,
  readResult,
  UNBIND,
  writeMessage,
  writeSearch,
  writeUpdate,
} from './messages.ts';

const TLS_PORT = 636;
const MAX_REPLY_BYTES = 64 * 1024 * 1024;
/** What a message counts for beyond its bytes, so that endless empty ones reach the limit too. */
const MESSAGE_OVERHEAD_BYTES = 256;
const MAX_PAGES = 10_000;
const NAMES = new Map(Object.entries(RESULT).map(([name, code]) => [code as number, name]));

const params = {
  use_tls: z
    .boolean()
    .optional()
    .describe('Use StartTLS, and fail without it. It is the default before a password would leave this machine.'),
  implicit_tls: z
    .boolean()
    .optional()
    .describe('Speak TLS from the first byte. It is the default for ldaps:// and port 636.'),
  ...clientTlsParams,
};
type LdapLink = Link<typeof events, ParamsOf<typeof params>>;

interface Reply {
  fields: { success: boolean; result_code: number; message: string };
  /** The result in words. */
  said: string;
  value: string;
  page: Page | undefined;
}

function replyOf(message: Message): Reply {
  const { code, message: text, value } = readResult(message.body);
  const success = code === RESULT.success || code === RESULT.compareTrue || code === RESULT.compareFalse;
  const said = `${NAMES.get(code) ?? 'result'} (${code})${text && `: ${text}`}`;
  return { fields: { success, result_code: code, message: text }, said, value, page: pageIn(message) };
}

class Conversation {
  #link: LdapLink;
  #wire: Lockstep;
  #isSecure: boolean;
  #id = 0;

  constructor(link: LdapLink, wire: Lockstep, isSecure: boolean) {
    this.#link = link;
    this.#wire = wire;
    this.#isSecure = isSecure;
  }

  async secure(): Promise<void> {
    if (this.#isSecure) return;
    const { fields, said } = await this.#ask('extended', element(OPS.extended[0], element(FIELD.NAME, OID.START_TLS)));
    if (!fields.success)
      throw new Error(`the server does not offer TLS, with ${said}; set use_tls to false to go on without it`);
    await this.#wire.exchange(Buffer.alloc(0), (stream) => startClientTls(this.#link, stream).then(() => true));
    this.#isSecure = true;
  }

  async perform(step: Step): Promise<void> {
    const link = this.#link;
    if (step.type === 'bind') return this.#bind(step);
    if (step.type === 'search') return this.#search(step);
    if (step.type === 'whoami') {
      const { fields, said, value } = await this.#ask(
        'extended',
        element(OPS.extended[0], element(FIELD.NAME, OID.WHO_AM_I)),
      );
      return link.report(
        'ldap_whoami_response',
        { identity: value, ...fields },
        `${fields.success ? value || 'anonymous' : said}\n`,
      );
    }
    if (step.type === 'compare') {
      const assertion = sequence([octets(step.attribute), octets(step.value)]);
      const { fields, said } = await this.#ask('compare', element(OPS.compare[0], [octets(step.dn), assertion]));
      return link.report(
        'ldap_compare_response',
        { matches: fields.result_code === RESULT.compareTrue, ...fields },
        `${said}\n`,
      );
    }
    const update = updateOf(step);
    const { fields, said } = await this.#ask(update.kind, writeUpdate(update));
    return link.report('ldap_modify_response', { dn: step.dn, ...fields }, `${step.type} ${step.dn}: ${said}\n`);
  }

  unbind(): Buffer {
    return writeMessage(++this.#id, element(UNBIND));
  }

  async #bind({ dn, password }: Step & { type: 'bind' }): Promise<void> {
    const { params, target } = this.#link;
    if (password && params.use_tls !== false && !isLoopback(target.host)) await this.secure();
    const request = element(OPS.bind[0], [integer(3), octets(dn), element(FIELD.PASSWORD, password)]);
    const { fields, said } = await this.#ask('bind', request);
    await this.#link.report('ldap_bind_response', fields);
    // Later steps would run as nobody, and their results would mislead.
    if (!fields.success) throw new Error(`the server refused the login, with ${said}`);
  }

  async #search({
    base_dn,
    filter,
    attributes = [],
    scope = 'sub',
    size_limit = 0,
    page_size,
  }: Step & { type: 'search' }): Promise<void> {
    const request = writeSearch({
      base: base_dn,
      scope: scope === 'subtree' ? 'sub' : scope === 'onelevel' ? 'one' : scope,
      sizeLimit: size_limit,
      timeLimitSecs: 0,
      typesOnly: false,
      filter: parseFilter(filter),
      attributes,
    });
    const found: ReturnType<typeof readEntry>[] = [];
    let bytes = 0;
    const take = ({ tag, body }: Message): void => {
      bytes += body.length + MESSAGE_OVERHEAD_BYTES;
      if (bytes > MAX_REPLY_BYTES) throw new OverLimit(`the results are over ${MAX_REPLY_BYTES} bytes`);
      if (tag === ENTRY) found.push(readEntry(body));
    };
    let reply: Reply | undefined;
    for (let pages = 0; !reply || (reply.fields.success && reply.page?.cookie.length); pages++) {
      if (pages === MAX_PAGES) throw new OverLimit(`the results are over ${MAX_PAGES} pages`);
      const page = page_size > 0 ? { size: page_size, cookie: reply?.page?.cookie ?? Buffer.alloc(0) } : undefined;
      reply = await this.#ask('search', request, page, take);
    }
    const entries = found.map(({ dn, attributes }) => ({ dn, attributes: attributesToJson(attributes) }));
    const ldif = found.map(({ dn, attributes }) => formatLdif(dn, attributes)).join('');
    const printed = reply.fields.success ? ldif || '# no entries\n' : `${ldif}# ${reply.said}\n`;
    await this.#link.report('ldap_search_results', { entries, count: entries.length, ...reply.fields }, printed);
  }

  /** `take` gets the messages before the last. */
  #ask(op: Op, request: Buffer, page?: Page, take?: (message: Message) => void): Promise<Reply> {
    const id = ++this.#id;
    return this.#wire.exchange(writeMessage(id, request, page), async (stream) => {
      for (;;) {
        const message = await readMessage(stream, MAX_REPLY_BYTES);
        if (!message) return undefined;
        if (message.id === 0) throw new PeerFault(`the server ended the session, with ${replyOf(message).said}`);
        if (message.id === id && message.tag === OPS[op][1]) return replyOf(message);
        if (message.id !== id || !take) throw new PeerFault('a reply is not to the request');
        take(message);
      }
    });
  }
}

export default defineClient({
  port: ({ implicit_tls }) => (implicit_tls ? TLS_PORT : 389),
  params,
  replySecs: 60,
  events,
  actions,
  async connect(link) {
    const { target, params, signal } = link;
    const isSecure = params.implicit_tls ?? (target.scheme === 'ldaps' || target.port === TLS_PORT);
    const socket = isSecure
      ? await (await import('../../../transport/tls.ts')).connectTls(target, clientTls(params), signal)
      : await connectTcp(target, signal);
    const wire = new Lockstep(link, socket);
    const conversation = new Conversation(link, wire, isSecure);
    if (params.use_tls) await wire.opening(() => conversation.secure());
    void link.report('ldap_connected', { remote_addr: formatAddress(target) });
    return {
      ...wire.dialogue((step: Step) => conversation.perform(step)),
      close: () => wire.close(conversation.unbind()),
    };
  },
});
