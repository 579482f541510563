import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { asLine } from '../../../base/text.ts';
import { showBytes } from '../../../kit/bytes.ts';
import { connected, defineClient, heard, type Link } from '../../../kit/client.ts';
import { startClientTls } from '../../../kit/connect-stream.ts';
import { ListeningClient, waitForMessages } from '../../../kit/messaging/listening-client.ts';
import { blame, escapesJson, showMessage } from '../../../kit/messaging/payload.ts';
import { inboxReader, type ReadInbox } from '../../../kit/pipelining.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { clientTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action } from '../../../kit/vocabulary.ts';
import { type Bytes, fromText, toText } from '../../../stores/keys/reply.ts';
import { type Post, patternProblem } from '../../../stores/topics/subjects.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { encodePost, HEADER_LINE, objectIn, Parser } from './codec.ts';
import { describePost, incomingMessage, outgoingMessage, subjectField, toPost, wildcards } from './message.ts';

const MAX_LINE_BYTES = 64 * 1024;
const MAX_BODY_BYTES = 64 * 1024 * 1024;
const INBOX_SID = '0';

const params = {
  name: z.string().optional().describe("The client's name at the server."),
  username: z.string().optional(),
  password: z.string().optional(),
  token: z.string().optional(),
  tls_enabled: z
    .boolean()
    .optional()
    .describe('Insist on TLS. An address that starts with tls:// implies it, and a server may demand it.'),
  ...clientTlsParams,
};

const example = { subject: 'alpha', payload: 'text', encoding: 'utf8', headers: {} } as const;
const events = {
  nats_connected: connected,
  nats_message_received: heard({
    about: 'A message came. To answer a request, publish to its reply_to.',
    fields: incomingMessage,
    example,
    keys: ['subject', 'payload'],
    wildcards,
  }),
  nats_reply_received: heard({
    about: 'A request was answered. Its subject is that of the request.',
    fields: incomingMessage,
    example,
    keys: ['subject', 'payload'],
    wildcards,
  }),
};

const { reply_to: _replyTo, ...requestFields } = outgoingMessage;
const sending = { check: toPost, escapes: escapesJson('payload') };
const actions = {
  subscribe: action({
    listens: true,
    about: 'Listen to a subject. * stands for one token, and > for all the rest.',
    fields: { subject: subjectField, queue_group: subjectField.regex(/^\S+$/, 'must be one word').optional() },
    check: ({ subject }) => blame(['subject'], patternProblem(subject)),
  }),
  publish: action({ about: 'Send a message.', fields: outgoingMessage, ...sending }),
  request: action({ about: 'Send a message, and wait for its reply.', fields: requestFields, ...sending }),
  unsubscribe: action({ about: 'Stop listening to a subject.', fields: { subject: subjectField } }),
  wait_for_messages: waitForMessages,
};

type NatsLink = Link<typeof events, ParamsOf<typeof params>>;

class Conversation {
  #link: NatsLink;
  #line: ListeningClient;
  #read: ReadInbox;
  #parser = new Parser(MAX_LINE_BYTES, MAX_BODY_BYTES);
  #info: Fields | undefined;
  #isConnected = false;
  #unansweredPings = 0;
  #lastId = 0;
  #subjects = new Map<Bytes, string>();
  /** The prefix of the subjects that replies come to, once it is subscribed. */
  #inbox: string | undefined;
  #request: { replyTo: Bytes; reply?: Post } | undefined;

  constructor(link: NatsLink, line: ListeningClient) {
    this.#link = link;
    this.#line = line;
    this.#read = inboxReader(line.stream);
  }

  async connect(): Promise<void> {
    const { name, username: user, password: pass, token: auth_token } = this.#link.params;
    void this.#line.listen(() => this.#hear());
    const headers = (await this.#line.until(() => this.#info, 'greeting')).headers === true;
    const options = { verbose: false, pedantic: false, lang: 'netget', protocol: 1, headers, no_responders: headers };
    await this.#send(fromText(`CONNECT ${JSON.stringify({ ...options, name, user, pass, auth_token })}\r\n`));
    this.#isConnected = true;
    void this.#link.report('nats_connected', { remote_addr: formatAddress(this.#link.target) });
  }

  async perform(step: ActionOf<typeof actions>): Promise<void> {
    if (step.type === 'wait_for_messages') return this.#line.waitForMessages(step.count);
    if (step.type === 'publish') return this.#send(this.#encode(toPost(step)));
    if (step.type === 'request') return this.#ask(toPost(step));
    if (step.type === 'subscribe') {
      const sid = String(++this.#lastId);
      this.#subjects.set(sid, step.subject);
      return this.#send(fromText(`SUB ${[step.subject, step.queue_group, sid].filter(Boolean).join(' ')}\r\n`));
    }
    const sids = [...this.#subjects].flatMap(([sid, subject]) => (subject === step.subject ? sid : []));
    if (sids.length === 0) throw new Error(`there is no subscription to ${step.subject}`);
    for (const sid of sids) this.#subjects.delete(sid);
    return this.#send(sids.map((sid) => `UNSUB ${sid}\r\n`).join(''));
  }

  #encode(post: Post): Bytes {
    const most = Number(this.#info?.max_payload);
    if (post.headers.length + post.payload.length > most) throw new Error(`the server takes at most ${most} bytes`);
    if (post.headers && !this.#info?.headers) throw new Error('the server takes no headers');
    return encodePost(post);
  }

  /** Nothing is acknowledged, so a ping follows: any error comes before its answer. */
  async #send(text: Bytes): Promise<void> {
    this.#unansweredPings++;
    this.#line.stream.write(Buffer.from(`${text}PING\r\n`, 'latin1'));
    await this.#line.until(() => this.#unansweredPings === 0);
  }

  async #ask(post: Post): Promise<void> {
    if (!this.#inbox) {
      this.#inbox = `_INBOX.${randomBytes(11).toString('hex')}`;
      await this.#send(`SUB ${this.#inbox}.* ${INBOX_SID}\r\n`);
    }
    const replyTo = `${this.#inbox}.${++this.#lastId}`;
    this.#request = { replyTo };
    await this.#send(this.#encode({ ...post, replyTo }));
    const reply = await this.#line.until(() => this.#request?.reply);
    if (reply.headers.startsWith(`${HEADER_LINE} 503`)) throw new Error(`nobody responds on ${toText(post.subject)}`);
    const printed = asLine(showBytes(Buffer.from(reply.payload, 'latin1')));
    await this.#link.report('nats_reply_received', describePost({ ...reply, subject: post.subject }), printed);
  }

  async #greeted(info: Fields): Promise<void> {
    const { params: given, target } = this.#link;
    if (info.tls_required || (given.tls_enabled ?? target.scheme === 'tls')) {
      if (!info.tls_required && !info.tls_available) throw new Error('the server does not offer TLS');
      await startClientTls(this.#link, this.#line.stream, () => {
        this.#read = inboxReader(this.#line.stream);
      });
    }
    this.#info = info;
  }

  async #hear(): Promise<void> {
    const { name, rest, post, sid } = await this.#read((inbox) => this.#parser.next(inbox));
    if (name === '-ERR') throw new Error(`the server said ${toText(rest).trim()}`);
    if (name === 'INFO') return this.#info ? undefined : this.#greeted(objectIn(rest));
    if (name === 'PING' && this.#info) this.#line.stream.write('PONG\r\n');
    else if (name === 'PONG') this.#unansweredPings = Math.max(0, this.#unansweredPings - 1);
    else if (post && this.#isConnected && sid === INBOX_SID) {
      if (post.subject === this.#request?.replyTo) this.#request.reply ??= post;
    } else if (post && this.#isConnected) {
      const fields = describePost(post);
      const printed = showMessage(fields.subject, post.payload);
      await this.#line.received(this.#link.report('nats_message_received', fields, printed));
    } else if (name !== '+OK') throw new PeerFault('the server does not speak NATS');
  }
}

export default defineClient({
  port: 4222,
  params,
  replySecs: 30,
  hearsUnasked: true,
  events,
  actions,
  async connect(link) {
    const line = new ListeningClient(link, new Connection(await connectTcp(link.target, link.signal)));
    const conversation = new Conversation(link, line);
    return line.open(
      () => conversation.connect(),
      (step) => conversation.perform(step),
    );
  },
});
