// The server's side of one connection.
import { withoutEmpty } from '../../../base/json.ts';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { oneLine } from '../../../base/text.ts';
import { acceptByDefault, succeeds, unlessHandled, type Verdict, verdictOf } from '../../../kit/messaging/verdict.ts';
import { Outbox } from '../../../kit/pipelining.ts';
import { type Bytes, fromText, toText } from '../../../stores/keys/reply.ts';
import { MAX_SUBSCRIPTION_BYTES } from '../../../stores/topics/router.ts';
import { DOTTED, type Post, patternProblem, type Receiver, subjectProblem } from '../../../stores/topics/subjects.ts';
import { treeBytes } from '../../../stores/topics/tree.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { countIn, encodePost, NO_RESPONDERS, type Operation, objectIn, PARSER_ERROR, wordsIn } from './codec.ts';
import { describePost, toContents, toPost } from './message.ts';
import type { NatsPeer, Publish, Sending } from './vocabulary.ts';

const NAMES = new Set(['CONNECT', 'PING', 'PONG', 'PUB', 'HPUB', 'SUB', 'UNSUB', '+OK', '-ERR']);
const NOT_ALLOWED = 'Authorization Violation';
const DEFAULT_OPTIONS = { verbose: true, echo: true, headers: false, no_responders: false };

interface Interest extends Receiver {
  owner: Conversation;
  sid: Bytes;
  bytes: number;
  delivered: number;
  /** It ends after this many messages. */
  most: number;
}

export function errorLine(text: string): Bytes {
  return fromText(`-ERR '${oneLine(text)}'\r\n`);
}

function textIn(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export class Conversation {
  readonly outbox: Outbox;
  isFinished = false;
  #peer: NatsPeer;
  #stream: Connection;
  #isTrusted: boolean;
  #options = { ...DEFAULT_OPTIONS };
  #client: { client_name?: string; username?: string } = {};
  #interests = new Map<Bytes, Interest>();
  #interestBytes = 0;

  constructor(peer: NatsPeer, stream: Connection, demandsLogin: boolean) {
    this.#peer = peer;
    this.#stream = stream;
    this.#isTrusted = !demandsLogin;
    this.outbox = new Outbox(stream);
    peer.onPush((action: Publish) => this.#sendToSelf(toPost(action)));
  }

  readonly vet = (name: string): void => {
    if (!NAMES.has(name)) throw new PeerFault('Unknown Protocol Operation');
    if (!this.#isTrusted && name !== 'CONNECT') throw new PeerFault(NOT_ALLOWED);
  };

  /** Gives the reply. Deliveries go straight to the outbox. */
  hear({ name, rest, post }: Operation): MaybeAsync<Bytes> {
    if (post) return this.#publish(post);
    if (name === 'SUB') return this.#subscribe(wordsIn(rest));
    if (name === 'UNSUB') return this.#unsubscribe(wordsIn(rest));
    if (name === 'CONNECT') return this.#connect(rest);
    this.#peer.stir();
    return name === 'PING' ? 'PONG\r\n' : '';
  }

  end(): void {
    for (const interest of this.#interests.values()) this.#drop(interest);
  }

  /** Ends the connection from outside its own turn. */
  cutOff(why: string): void {
    this.#peer.warn(why);
    this.isFinished = true;
    this.end();
    this.outbox.push(errorLine(why));
    this.outbox.flush();
    if (this.#stream.unsentBytes > 0) this.#stream.destroy();
    else this.#stream.close();
  }

  get #ok(): Bytes {
    return this.#options.verbose ? '+OK\r\n' : '';
  }

  async #connect(rest: Bytes): Promise<Bytes> {
    const given = objectIn(rest);
    for (const name of Object.keys(this.#options) as (keyof typeof DEFAULT_OPTIONS)[]) {
      if (typeof given[name] === 'boolean') this.#options[name] = given[name];
    }
    this.#client = withoutEmpty({ ...this.#client, client_name: textIn(given.name) });
    if (this.#isTrusted) return this.#ok;
    const token = textIn(given.auth_token);
    const username = textIn(given.user) ?? (token ? 'token' : '');
    const answer = await this.#peer.ask('nats_login', { username, password: textIn(given.pass) ?? token ?? '' });
    this.#isTrusted = answer.ok && answer.actions[0]?.type === 'accept_login';
    this.isFinished = !this.#isTrusted;
    this.#client = { ...this.#client, username };
    return this.#isTrusted ? this.#ok : errorLine(NOT_ALLOWED);
  }

  #publish(post: Post): MaybeAsync<Bytes> {
    const { subject, replyTo, headers, payload } = post;
    if (headers !== '' && !this.#options.headers) throw new PeerFault('Headers Not Supported');
    if (subjectProblem(subject) || (replyTo && subjectProblem(replyTo))) return errorLine('Invalid Publish Subject');
    const { store } = this.#peer;
    const options = { store: acceptByDefault, bytes: subject.length + headers.length + payload.length };
    const fields = describer(post, this.#client, store.router.audience(subject));
    return after(this.#peer.ask('nats_publish', fields, options), (answer) => {
      const verdict = verdictOf(answer);
      this.outbox.add(this.#answerTo(verdict, 'Publish', subject));
      const receivers = verdict.outcome === 'accept' ? store.publish(post, this) : 0;
      const isHeard = this.#react(verdict.others, replyTo) || receivers > 0 || verdict.outcome === 'discard';
      if (replyTo && !isHeard && this.#options.no_responders && this.#options.headers)
        this.#sendToSelf({ subject: replyTo, replyTo: undefined, headers: NO_RESPONDERS, payload: '' });
      return '';
    });
  }

  /** Gives whether any of them answers the request, or passes it on. */
  #react(actions: readonly Sending[], replyTo: Bytes | undefined): boolean {
    let isAnswered = false;
    for (const action of actions) {
      const post =
        action.type === 'send_nats_message'
          ? toPost(action)
          : replyTo && { subject: replyTo, replyTo: undefined, ...toContents(action) };
      if (post && this.#peer.store.publish(post) > 0) isAnswered ||= [post.subject, post.replyTo].includes(replyTo);
    }
    return isAnswered;
  }

  /** Clients hang up at any other error than this one, so a failure is told as a refusal. */
  #answerTo(verdict: Verdict<unknown>, what: string, subject: Bytes): Bytes {
    this.isFinished ||= verdict.closes;
    if (succeeds(verdict)) return this.#ok;
    const why = verdict.outcome === 'refuse' ? verdict.reason : verdict.outcome;
    return errorLine(`Permissions Violation for ${what} to "${toText(subject)}"${why ? `: ${why}` : ''}`);
  }

  #subscribe(words: Bytes[]): MaybeAsync<Bytes> {
    const sid = words.pop();
    const [filter, group, ...more] = words;
    if (sid === undefined || filter === undefined || more.length > 0) throw new PeerFault(PARSER_ERROR);
    if (patternProblem(filter)) return errorLine('Invalid Subject');
    if (this.#interests.has(sid)) return this.#ok;
    const bytes = treeBytes(filter, DOTTED) + sid.length + (group?.length ?? 0);
    if (this.#interestBytes + bytes > MAX_SUBSCRIPTION_BYTES) return errorLine('Maximum Subscriptions Exceeded');
    const fields = { subject: toText(filter), ...(group && { queue_group: toText(group) }), ...this.#client };
    const isForReplies = filter.startsWith('_INBOX.');
    const options = isForReplies ? unlessHandled(this.#peer, 'nats_subscribe', fields) : { store: acceptByDefault };
    return after(this.#peer.ask('nats_subscribe', fields, options), (answer) => {
      const verdict = verdictOf(answer);
      this.outbox.add(this.#answerTo(verdict, 'Subscription', filter));
      if (verdict.outcome === 'accept') this.#add({ filter, group, sid, bytes });
      this.#react(verdict.others, undefined);
      return '';
    });
  }

  #unsubscribe([sid, most, ...more]: Bytes[]): Bytes {
    if (sid === undefined || more.length > 0) throw new PeerFault(PARSER_ERROR);
    const interest = this.#interests.get(sid);
    if (interest) interest.most = most === undefined ? 0 : countIn(most);
    if (interest && interest.delivered >= interest.most) this.#drop(interest);
    return this.#ok;
  }

  #add(named: Pick<Interest, 'filter' | 'group' | 'sid' | 'bytes'>): void {
    const interest: Interest = {
      ...named,
      owner: this,
      turn: 0,
      delivered: 0,
      most: Infinity,
      hears: (sender) => sender !== this || this.#options.echo,
      receive: (post) => this.#deliver(interest, post),
    };
    this.#interests.set(interest.sid, interest);
    this.#interestBytes += interest.bytes;
    this.#peer.store.router.add(interest);
  }

  #drop(interest: Interest): void {
    if (!this.#interests.delete(interest.sid)) return;
    this.#interestBytes -= interest.bytes;
    this.#peer.store.router.remove(interest);
  }

  #deliver(interest: Interest, post: Post): void {
    if (!this.#interests.has(interest.sid)) return;
    if (this.outbox.backlog >= this.#peer.params.max_backlog_bytes) {
      this.cutOff('Slow Consumer');
      return;
    }
    this.outbox.push(encodePost(this.#options.headers ? post : { ...post, headers: '' }, interest.sid));
    if (++interest.delivered >= interest.most) this.#drop(interest);
  }

  #sendToSelf(post: Post): void {
    const isOurs = (receiver: Receiver): boolean => (receiver as Interest).owner === this;
    for (const receiver of this.#peer.store.router.route(post.subject, isOurs).filter(isOurs)) receiver.receive(post);
  }
}

/** The journal keeps what this returns, so it holds on to nothing of the connection. */
function describer<C>(post: Post, client: C, receivers: number) {
  return () => ({ ...describePost(post), ...client, receivers });
}
