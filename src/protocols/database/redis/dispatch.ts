// The way of one command: checks, the transaction's queue, the answer chain, and the store.
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { missingKey } from '../../../kit/missing-key.ts';
import { type Args, Blocked, fitsArity, wrongArity } from '../../../stores/keys/commands/command.ts';
import { admit, COMMANDS, type Command, keysOf, runAtOnce, runCommand } from '../../../stores/keys/commands/table.ts';
import {
  type Bytes,
  fail,
  failureOf,
  isFailure,
  NO_ARRAY,
  OK,
  type Reply,
  status,
} from '../../../stores/keys/reply.ts';
import { askCommand, isSingledOut, relayCommand } from './asking.ts';
import { CONNECTION } from './connection-commands.ts';
import { introspection } from './introspection.ts';
import { askPubSub, hasOwnEvent, PUB_SUB } from './pub-sub.ts';
import { type Call, housekeeping, NO_REPLY, type Session, type SessionCommand } from './session.ts';
import type { Queued } from './transaction.ts';

const QUEUED = status('QUEUED');
const BEFORE_LOGIN = /^(AUTH|HELLO|QUIT|RESET)$/;
const WHILE_SUBSCRIBED = /^([PS]?(UN)?SUBSCRIBE|PING|QUIT|RESET)$/;
const NEVER_QUEUED = /^(MULTI|EXEC|DISCARD|WATCH|QUIT|RESET)$/;
const NOT_IN_TRANSACTIONS = /^(AUTH|HELLO|[PS]?(UN)?SUBSCRIBE)$/;

/** Has `run` done now, or, in a transaction, together with the others. */
type When = (run: () => MaybeAsync<Reply>) => MaybeAsync<Reply>;

const OWN: ReadonlyMap<string, SessionCommand> = new Map(
  Object.entries({
    ...CONNECTION,
    ...PUB_SUB,
    ...introspection(() => OWN),
    MULTI: housekeeping(1, ({ transaction }) => {
      if (transaction.queue) fail('MULTI calls can not be nested');
      transaction.queue = [];
      return OK;
    }),
    DISCARD: housekeeping(1, ({ transaction }) => {
      if (!transaction.queue) fail('DISCARD without MULTI');
      transaction.reset();
      return OK;
    }),
    WATCH: housekeeping(-2, ({ transaction, db }, keys) => {
      if (transaction.queue) fail('WATCH inside MULTI is not allowed');
      for (const key of keys) transaction.watch(db, key);
      return OK;
    }),
    UNWATCH: housekeeping(1, ({ transaction }) => {
      transaction.unwatch();
      return OK;
    }),
    EXEC: housekeeping(1, (session) => {
      if (!session.transaction.queue) fail('EXEC without MULTI');
      if (!session.transaction.spoilt) return execute(session);
      session.transaction.reset();
      return fail('Transaction discarded because of previous errors.', 'EXECABORT');
    }),
  }),
);

function ownCommand({ name, args }: Call): SessionCommand | undefined {
  const command = OWN.get(name);
  return command?.lacks?.(args) ? undefined : command;
}

function askOwn(session: Session, call: Call, command: SessionCommand, when: When): MaybeAsync<Reply> {
  const run = (): MaybeAsync<Reply> =>
    when(() => {
      try {
        return command.run(session, call.args as Args);
      } catch (error) {
        return failureOf(error);
      }
    });
  const { housekeeping } = command;
  const routine = typeof housekeeping === 'boolean' ? housekeeping : housekeeping(session, call.args);
  // A password must reach no handler but the gate's.
  const secret = call.name === 'AUTH' || (call.name === 'HELLO' && call.args.length > 1);
  if (!secret && (!routine || isSingledOut(session, call))) return askCommand(session, call, run);
  if (call.name === 'SELECT' && session.peer.forwardsAll('redis_command')) return relayCommand(session, call, run);
  const verdict = hasOwnEvent(call) ? askPubSub(session, call) : undefined;
  return after(verdict, (reply) => (reply === undefined ? run() : reply));
}

function askStore(session: Session, call: Call, command: Command): MaybeAsync<Reply> {
  const { db, store } = session;
  const { type, effect } = command;
  let refused = false;
  const run = (): MaybeAsync<Reply> => {
    store.tick();
    const reply = runCommand(db, command, call.args);
    store.settle();
    if (reply instanceof Blocked) return session.wait(reply);
    refused = isFailure(reply);
    return reply;
  };
  if (effect !== 'reads' || !type) return askCommand(session, call, run);
  return askCommand(session, call, run, () => (refused ? undefined : missingKey(db, keysOf(command, call.args), type)));
}

/**
 * Handlers are asked about each queued command in turn, which may take time. Those that are left to the store then
 * run together, with nothing between them.
 */
async function execute(session: Session): Promise<Reply> {
  const { transaction, store } = session;
  const queue = transaction.queue ?? [];
  const held: ((goes: boolean) => void)[] = [];
  const replies: MaybeAsync<Reply>[] = [];
  for (const { call, reply } of transaction.holds() ? queue : []) {
    if (session.finished || session.peer.signal.aborted) break;
    const command = COMMANDS.get(call.name);
    await new Promise((next) => {
      const when: When = (run) =>
        new Promise((resolve) => {
          held.push((goes) => resolve(goes ? run() : null));
          next(undefined);
        });
      const asked =
        reply !== undefined
          ? reply
          : command
            ? askCommand(session, call, () => when(() => runAtOnce(session.db, command, call.args)))
            : askOwn(session, call, OWN.get(call.name) as SessionCommand, when);
      replies.push(asked);
      void after(asked, next);
    });
  }
  store.tick();
  const goes = transaction.holds() && !session.finished && !session.peer.signal.aborted;
  transaction.reset();
  for (const release of held) release(goes);
  store.settle();
  const results = await Promise.all(replies);
  if (session.finished) return NO_REPLY;
  return goes ? results : NO_ARRAY;
}

function enqueue(session: Session, call: Call, command: Command | undefined, own: boolean): MaybeAsync<Reply> {
  const { transaction } = session;
  if (NOT_IN_TRANSACTIONS.test(call.name)) fail('Command not allowed inside a transaction');
  if (command) admit(session.db, command, call.args);
  const item: Queued = { call };
  transaction.add(item);
  if (command || own) return QUEUED;
  return after(askUnknown(session, call), (reply) => {
    item.reply = reply;
    transaction.spoilt ||= isFailure(reply);
    return isFailure(reply) ? reply : QUEUED;
  });
}

function askUnknown(session: Session, call: Call): MaybeAsync<Reply> {
  return askCommand(session, call, () => undefined);
}

function route(session: Session, call: Call): MaybeAsync<Reply> {
  const { name } = call;
  const command = COMMANDS.get(name);
  const own = command ? undefined : ownCommand(call);
  if (own && !fitsArity(own.arity, call.args)) wrongArity(name);
  // A web page can make a browser send HTTP here, and its body must not be run.
  if (name === 'POST' || name === 'HOST:') return session.finish();
  if (!session.trusted && !BEFORE_LOGIN.test(name)) fail('Authentication required.', 'NOAUTH');
  if (session.subscriptions.count > 0 && session.version === 2 && !WHILE_SUBSCRIBED.test(name)) {
    const allowed = '(P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET';
    fail(`Can't execute '${name.toLowerCase().slice(0, 128)}': only ${allowed} are allowed in this context`);
  }
  const queueing = session.transaction.queue !== undefined;
  if (queueing && !NEVER_QUEUED.test(name)) return enqueue(session, call, command, Boolean(own));
  if (command) return askStore(session, call, command);
  if (!own) return askUnknown(session, call);
  const answered = askOwn(session, call, own, (run) => {
    session.store.tick();
    return run();
  });
  return after(answered, (reply) => {
    // The transaction is over even where a handler has answered in our place.
    if (queueing && (name === 'EXEC' || name === 'DISCARD')) session.transaction.reset();
    return reply;
  });
}

export function dispatch(session: Session, words: Bytes[]): MaybeAsync<Reply> {
  const spelt = words.shift() as Bytes;
  try {
    return route(session, { name: COMMANDS.has(spelt) ? spelt : spelt.toUpperCase(), spelt, args: words });
  } catch (error) {
    if (session.transaction.queue) session.transaction.spoilt = true;
    return failureOf(error);
  }
}
