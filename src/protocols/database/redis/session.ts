import type { MaybeAsync } from '../../../base/maybe-async.ts';
import { Outbox } from '../../../kit/pipelining.ts';
import { waitFor } from '../../../stores/keys/blocking.ts';
import type { Args, Blocked } from '../../../stores/keys/commands/command.ts';
import type { Keyspace } from '../../../stores/keys/keyspace.ts';
import type { Bytes, Reply } from '../../../stores/keys/reply.ts';
import type { KeyStore } from '../../../stores/keys/store.ts';
import type { Connection } from '../../../transport/connection.ts';
import { encode, type Version } from './codec.ts';
import { Subscriptions } from './subscriptions.ts';
import { Transaction } from './transaction.ts';
import type { RedisPeer } from './vocabulary.ts';

export const NO_REPLY: Reply = { kind: 'several', items: [] };

export interface Call {
  /** In upper case. */
  name: string;
  /** The name as it was sent. */
  spelt: Bytes;
  args: Bytes[];
}

/** A command that needs the connection, and not only a database. */
export interface SessionCommand {
  arity: number;
  /** It is answered in code and is no event, unless a rule singles it out. */
  housekeeping: boolean | ((session: Session, args: Bytes[]) => boolean);
  /** Whether this form of it passes on, as an unknown command does. */
  lacks?(args: Bytes[]): boolean;
  /** Only a command that is kept out of transactions may give a promise. */
  run(session: Session, args: Args): MaybeAsync<Reply>;
}
export type SessionCommands = Record<string, SessionCommand>;

export function housekeeping(arity: number, run: SessionCommand['run']): SessionCommand {
  return { arity, housekeeping: true, run };
}

const everyone = new WeakMap<KeyStore, Set<Session>>();

/** The state of one connection. */
export class Session {
  readonly peer: RedisPeer;
  readonly store: KeyStore;
  readonly outbox: Outbox;
  readonly subscriptions: Subscriptions;
  readonly transaction = new Transaction();
  /** The Redis connections to this store, this one included. */
  readonly all: Set<Session>;
  readonly openedAt = Date.now();
  readonly labels = { name: '', 'lib-name': '', 'lib-ver': '' };
  db: Keyspace;
  version: Version = 2;
  user: string | undefined;
  failedLogins = 0;
  /** A command of its own has been an event. */
  hasAsked = false;
  finished = false;
  #stream: Connection;
  #unblock: (() => void) | undefined;
  #hangUp: Promise<void> | undefined;
  #hungUp = false;

  constructor(peer: RedisPeer, stream: Connection) {
    this.peer = peer;
    this.store = peer.store;
    this.db = this.store.main;
    this.outbox = new Outbox(stream);
    this.#stream = stream;
    this.subscriptions = new Subscriptions(this.store.channels, stream, (items) =>
      this.outbox.push(encode({ kind: 'push', items }, this.version)),
    );
    this.all = everyone.get(this.store) ?? new Set();
    everyone.set(this.store, this.all.add(this));
  }

  get demandsLogin(): boolean {
    return this.peer.params.users !== undefined || this.peer.isHandled('redis_login');
  }

  get trusted(): boolean {
    return this.user !== undefined || !this.demandsLogin;
  }

  get blocked(): boolean {
    return this.#unblock !== undefined;
  }

  /** Ends the connection after this reply. */
  finish(reply: Reply = NO_REPLY): Reply {
    this.finished = true;
    return reply;
  }

  /** A peer that hangs up must stop waiting, or it would take an item that nobody receives. */
  async wait(blocked: Blocked): Promise<Reply> {
    if (this.#hungUp) return this.finish();
    const { reply, cancel } = waitFor(this.db, blocked);
    this.#unblock = cancel;
    this.#hangUp ??= this.#stream.untilInputEnds().then(() => {
      this.#hungUp = true;
      if (this.#unblock) this.finish();
      this.#unblock?.();
    });
    const result = await reply;
    this.#unblock = undefined;
    return result;
  }

  reset(): void {
    this.transaction.reset();
    this.subscriptions.clear();
    this.db = this.store.main;
    this.version = 2;
    this.user = undefined;
    this.labels.name = '';
  }

  close(): void {
    this.reset();
    this.all.delete(this);
  }
}
