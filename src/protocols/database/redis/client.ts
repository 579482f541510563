import { z } from 'zod';
import { unlessAborted, withTimeout } from '../../../base/maybe-async.ts';
import { connected, defineClient, heard, type Link } from '../../../kit/client.ts';
import { connectStream } from '../../../kit/connect-stream.ts';
import { HungUp, inboxReader, type ReadInbox } from '../../../kit/pipelining.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { clientTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { MAX_WAIT_MS } from '../../../stores/keys/blocking.ts';
import { splitLine } from '../../../stores/keys/command-line.ts';
import { type Bytes, fromText, isFailure, type Reply, toText } from '../../../stores/keys/reply.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { encode, readReply } from './codec.ts';
import { toAction, toJson, toPrinted, typeOf } from './reply-forms.ts';

const SUBSCRIBING = /^([ps]?)(un)?subscribe$/;

const params = {
  username: z.string().optional().describe('With a password alone, the user is `default`.'),
  password: z.string().optional(),
  database: z.int().min(0).optional().describe('The number to SELECT.'),
  resp3: z.boolean().default(false).describe('Ask for RESP3.'),
  tls_enabled: z.boolean().optional().describe('Speak TLS. An address that starts with rediss:// implies it.'),
  ...clientTlsParams,
};

const subscriptions = hidden(z.int().describe('How many the client has.'));
const events = {
  redis_connected: connected,
  redis_response_received: heard({
    about: 'The server replied to a command.',
    fields: {
      response: z.string().describe('The reply as it is printed.'),
      reply_type: z.string().describe('Such as simple_string, bulk_string, integer, array, map, null or error.'),
      value: hidden(z.unknown().describe('The reply as JSON. A map is a flat list.')),
    },
    example: { response: 'OK', reply_type: 'simple_string', value: 'OK' },
    keys: ['response', 'reply_type'],
  }),
  redis_message_received: heard({
    about: 'A message came on a channel.',
    fields: {
      kind: hidden(z.string().describe('message, pmessage or smessage.')),
      channel: z.string(),
      pattern: z.string().optional(),
      message: z.string(),
      subscriptions,
      protocol: hidden(z.int()),
    },
    example: { kind: 'message', channel: 'alpha', message: 'text', subscriptions: 1, protocol: 2 },
    keys: ['channel', 'message'],
  }),
  redis_subscription_changed: heard({
    about: 'The server confirmed a subscription, or the end of one. Only a handler that names this event hears of it.',
    fields: { kind: z.string(), channel: z.string().optional(), count: z.int(), subscriptions },
    example: { kind: 'subscribe', channel: 'alpha', count: 1, subscriptions: 1 },
    housekeeping: true,
  }),
};

function wordsIn(command: string): Bytes[] {
  const words = splitLine(fromText(command));
  if (!words?.length) throw new Invalid(['command'], words ? 'must not be empty' : 'has unbalanced quotes');
  return words;
}

const names = z.array(z.string()).optional();
const topics = { channels: names.meta({ model: 'required' }), patterns: hidden(names), shard_channels: hidden(names) };
const actions = {
  execute_redis_command: action({
    about: 'Send one command, written as for redis-cli.',
    fields: { command: z.string() },
    check: ({ command }) => wordsIn(command),
  }),
  redis_subscribe: action({
    listens: true,
    about: 'Listen to channels.',
    fields: topics,
    check(given) {
      if (Object.values(given).flat().length === 0) throw new Invalid(['channels'], 'must name a channel');
    },
  }),
  redis_unsubscribe: action({ about: 'Stop listening to these, or with none to all.', fields: topics, hidden: true }),
  redis_publish: action({
    about: 'Send a message on a channel.',
    fields: { channel: z.string(), message: z.string(), shard: hidden(z.boolean().optional()) },
    hidden: true,
  }),
};

type RedisLink = Link<typeof events, ParamsOf<typeof params>>;

/** How long the server may rightly hold a command. */
function blockingMs([first = '', ...args]: Bytes[]): number {
  const name = first.toUpperCase();
  const block = /^XREAD(GROUP)?$/.test(name) ? args.findIndex((arg) => /^BLOCK$/i.test(arg)) : -1;
  let ms = Number.NaN;
  if (block >= 0) ms = Number(args[block + 1]);
  else if (/^B[LZ]MPOP$/.test(name)) ms = Number(args[0]) * 1000;
  else if (/^B([LR]POP|ZPOPM(IN|AX)|LMOVE|RPOPLPUSH)$/.test(name)) ms = Number(args.at(-1)) * 1000;
  return ms === 0 ? MAX_WAIT_MS : ms > 0 ? Math.min(ms, MAX_WAIT_MS) : 0;
}

class Conversation {
  #link: RedisLink;
  #stream: Connection;
  #read: ReadInbox;
  /** By the letter in front of `subscribe`. */
  #subscribed: Record<string, Set<Bytes>> = { '': new Set(), p: new Set(), s: new Set() };
  /** The server marks what it sends unasked, so no array is a message. */
  #pushes = false;
  #open: { confirmations: number; resolve(): void; reject(error: unknown): void } | undefined;

  constructor(link: RedisLink, stream: Connection) {
    this.#link = link;
    this.#stream = stream;
    this.#read = inboxReader(stream);
  }

  get #count(): number {
    return Object.values(this.#subscribed).reduce((sum, { size }) => sum + size, 0);
  }

  /** A command of the handshake, whose failure is the connection's. */
  async require(...words: string[]): Promise<void> {
    const reply = await this.#send(words.map(fromText), () => readReply(this.#read));
    if (isFailure(reply)) throw new Error(`the server refused ${words[0]}: ${toText(reply.text)}`);
  }

  async listen(): Promise<void> {
    try {
      for (;;) await this.#hear(await readReply(this.#read));
    } catch (error) {
      this.#stream.close();
      if (this.#open) this.#open.reject(error);
      else this.#link.ended(error instanceof HungUp ? undefined : error);
    }
  }

  async perform(step: ActionOf<typeof actions>): Promise<void> {
    if (step.type === 'execute_redis_command') return this.#command(wordsIn(step.command));
    if (step.type === 'redis_publish')
      return this.#command([step.shard ? 'SPUBLISH' : 'PUBLISH', step.channel, step.message].map(fromText));
    const verb = step.type === 'redis_subscribe' ? 'SUBSCRIBE' : 'UNSUBSCRIBE';
    const lists = Object.entries({ '': step.channels ?? [], p: step.patterns ?? [], s: step.shard_channels ?? [] });
    const all = lists.every(([, list]) => list.length === 0);
    for (const [letter, list] of lists) {
      if (all ? this.#subscribed[letter]?.size : list.length)
        await this.#command([letter.toUpperCase() + verb, ...list.map(fromText)]);
    }
  }

  #command(words: Bytes[]): Promise<void> {
    const letter = SUBSCRIBING.exec(String(words[0]).toLowerCase())?.[1];
    const confirmations = letter === undefined ? 0 : words.length - 1 || this.#subscribed[letter]?.size || 1;
    return this.#send(
      words,
      () =>
        new Promise((resolve, reject) => {
          this.#open = { confirmations, resolve, reject };
        }),
    );
  }

  #send<T>(words: Bytes[], reply: () => Promise<T>): Promise<T> {
    if (this.#stream.closed) throw new HungUp();
    const ms = this.#link.params.reply_timeout_secs * 1000 + blockingMs(words);
    this.#stream.write(Buffer.from(encode(words, 2), 'latin1'));
    const late = new Error(`no reply in ${ms / 1000} s`);
    return withTimeout(ms, late, this.#link.signal, (signal) => unlessAborted(reply(), signal));
  }

  #answered(): void {
    this.#open?.resolve();
    this.#open = undefined;
  }

  async #hear(reply: Reply): Promise<void> {
    const printed = toPrinted(reply);
    const pushed = typeOf(reply) === 'push';
    this.#pushes ||= pushed;
    const listening = !this.#pushes && (this.#count > 0 || Boolean(this.#open?.confirmations));
    const items = pushed ? (reply as { items: Reply[] }).items : listening && Array.isArray(reply) ? reply : [];
    const [kind = '', ...words] = items.map((item) => (typeof item === 'string' ? toText(item) : undefined));
    const change = SUBSCRIBING.exec(kind);
    let reported: ReturnType<RedisLink['report']>;
    if (change) {
      const [channel] = words;
      const known = this.#subscribed[change[1] as string];
      if (channel !== undefined && change[2]) known?.delete(channel);
      else if (channel !== undefined && this.#open?.confirmations) known?.add(channel);
      const fields = { kind, ...(channel !== undefined && { channel }), count: Number(items[2]) || 0 };
      reported = this.#link.report(
        'redis_subscription_changed',
        { ...fields, subscriptions: this.#count },
        `${printed}\n`,
      );
      if (this.#open?.confirmations && --this.#open.confirmations === 0) this.#answered();
    } else if (/^[ps]?message$/.test(kind) && (pushed || this.#count > 0)) {
      const [channel = '', message = ''] = words.slice(-2);
      const fields = { kind, channel, ...(kind === 'pmessage' && { pattern: words[0] }), message };
      const more = { subscriptions: this.#count, protocol: pushed ? 3 : 2 };
      reported = this.#link.report('redis_message_received', { ...fields, ...more }, `${printed}\n`);
    } else {
      if (printed === 'RESET' && typeOf(reply) === 'simple_string') {
        for (const set of Object.values(this.#subscribed)) set.clear();
        this.#pushes = false;
      }
      const fields = { response: printed.replace(/\n$/, ''), reply_type: typeOf(reply), value: toJson(reply) };
      reported = this.#link.report('redis_response_received', fields, `${printed}\n`, () => [toAction(reply, false)]);
      if (!pushed) this.#answered();
    }
    await reported;
  }
}

export default defineClient({
  port: 6379,
  params,
  checkParams({ username, password }) {
    if (username !== undefined && password === undefined) throw new Invalid(['username'], 'needs password too');
  },
  replySecs: 30,
  hearsUnasked: true,
  events,
  actions,
  forwarding: { event: 'redis_command', step: ({ command }) => ({ type: 'execute_redis_command', command }) },
  async connect(link) {
    const { target, params: given } = link;
    const stream = new Connection(await connectStream(link, 'rediss'));
    const conversation = new Conversation(link, stream);
    const database = given.database ?? Number(/^\/(\d+)$/.exec(target.path)?.[1] ?? 0);
    try {
      if (given.password !== undefined)
        await conversation.require('AUTH', ...(given.username ? [given.username] : []), given.password);
      if (given.resp3) await conversation.require('HELLO', '3');
      if (database > 0) await conversation.require('SELECT', String(database));
    } catch (error) {
      stream.destroy();
      throw error;
    }
    void link.report('redis_connected', { remote_addr: formatAddress(target) });
    void conversation.listen();
    return { perform: (step) => conversation.perform(step), close: () => stream.close() };
  },
});
