import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { type Args, syntaxError, wrongArity } from '../../../stores/keys/commands/command.ts';
import { integer } from '../../../stores/keys/numbers.ts';
import { type Bytes, fail, failure, mapOf, OK, type Reply, status, toText } from '../../../stores/keys/reply.ts';
import { formatAddress } from '../../../transport/address.ts';
import { refusal } from './asking.ts';
import { housekeeping, type Session, type SessionCommands } from './session.ts';

export const VERSION = '7.2.0';
const LOGIN_TRIES = 10;
const MAX_LABEL_BYTES = 1024;
const PONG = status('PONG');
const WRONG_PASSWORD = failure('WRONGPASS invalid username-password pair or user is disabled.');
const HELLO_FIRST = failure(
  'NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time',
);

export function unknownSubcommand(name: string, word: Bytes): never {
  return fail(`unknown subcommand '${word.slice(0, 128)}'. Try ${name} HELP.`);
}

function logIn(session: Session, user: Bytes, password: Bytes): MaybeAsync<Reply> {
  if (!session.demandsLogin) return OK;
  const username = toText(user);
  const bytes = user.length + password.length;
  return after(session.peer.ask('redis_login', { username, password: toText(password) }, { bytes }), (answer) => {
    if (answer.ok && answer.actions[0]?.type === 'accept_login') {
      session.user = user;
      return OK;
    }
    const reply = answer.ok ? WRONG_PASSWORD : refusal(answer.reason);
    return ++session.failedLogins < LOGIN_TRIES ? reply : session.finish(reply);
  });
}

function label(text: Bytes): Bytes {
  if (/^[!-~]*$/.test(text) && text.length <= MAX_LABEL_BYTES) return text;
  return fail('Client names cannot contain spaces, newlines or special characters.');
}

function hello(session: Session, args: Args): MaybeAsync<Reply> {
  const version =
    args.length > 0 ? integer(args[0], 'Protocol version is not an integer or out of range') : session.version;
  if (version !== 2 && version !== 3) fail('unsupported protocol version', 'NOPROTO');
  let login: [Bytes, Bytes] | undefined;
  let { name } = session.labels;
  for (let at = 1; at < args.length; at++) {
    const option = args[at] as Bytes;
    if (/^AUTH$/i.test(option) && at + 2 < args.length) login = [args[++at] as Bytes, args[++at] as Bytes];
    else if (/^SETNAME$/i.test(option) && at + 1 < args.length) name = label(args[++at] as Bytes);
    else fail(`Syntax error in HELLO option '${option}'`);
  }
  return after(login ? logIn(session, ...login) : OK, (result) => {
    if (result !== OK) return result;
    if (!session.trusted) return HELLO_FIRST;
    session.version = version;
    session.labels.name = name;
    const facts = { server: 'redis', version: VERSION, proto: version, id: session.peer.id };
    return mapOf(Object.entries({ ...facts, mode: 'standalone', role: 'master', modules: [] as Reply[] }).flat());
  });
}

function describe({ peer, labels, db, version, user, subscriptions, transaction, openedAt, blocked }: Session): string {
  const facts = {
    id: peer.id,
    addr: formatAddress(peer.remote),
    ...labels,
    age: Math.floor((Date.now() - openedAt) / 1000),
    flags: blocked ? 'b' : subscriptions.count > 0 ? 'P' : transaction.queue ? 'x' : 'N',
    db: db.index,
    sub: subscriptions.names.channel.size,
    psub: subscriptions.names.pattern.size,
    ssub: subscriptions.names.shard.size,
    multi: transaction.queue?.length ?? -1,
    user: (user ?? 'default').slice(0, MAX_LABEL_BYTES).replace(/[^!-~]/g, '?'),
    resp: version,
  };
  return `${Object.entries(facts)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ')}\n`;
}

/** Each has its number of words after the subcommand. */
const CLIENT = new Map<string, [number, (session: Session, args: Args) => Reply]>([
  ['ID', [0, ({ peer }) => peer.id]],
  ['GETNAME', [0, ({ labels }) => labels.name || null]],
  ['INFO', [0, (session) => ({ kind: 'verbatim', text: describe(session) })]],
  ['LIST', [0, ({ all }) => ({ kind: 'verbatim', text: [...all].map(describe).join('') })]],
  ['NO-EVICT', [1, () => OK]],
  ['NO-TOUCH', [1, () => OK]],
  ['SETNAME', [1, (session, [name]) => setLabel(session, 'name', name)]],
  [
    'SETINFO',
    [
      2,
      (session, [attribute, value]) => {
        const which = attribute.toLowerCase();
        if (which !== 'lib-name' && which !== 'lib-ver') fail(`Unrecognized option '${attribute}'`);
        return setLabel(session, which, value);
      },
    ],
  ],
]);

function setLabel({ labels }: Session, which: keyof Session['labels'], value: Bytes): Reply {
  labels[which] = label(value);
  return OK;
}

export const CONNECTION: SessionCommands = {
  HELLO: housekeeping(-1, hello),
  AUTH: housekeeping(-2, (session, args) => {
    if (args.length > 2) syntaxError();
    return args.length === 1 ? logIn(session, 'default', args[0]) : logIn(session, args[0], args[1]);
  }),
  PING: housekeeping(-1, ({ subscriptions, version }, args) => {
    if (args.length > 1) wrongArity('ping');
    return subscriptions.count > 0 && version === 2 ? ['pong', args[0] ?? ''] : (args[0] ?? PONG);
  }),
  SELECT: housekeeping(2, (session, [index]) => {
    session.db = session.store.database(index);
    return OK;
  }),
  QUIT: housekeeping(-1, (session) => session.finish(OK)),
  RESET: housekeeping(1, (session) => {
    session.reset();
    return status('RESET');
  }),
  CLIENT: housekeeping(-2, (session, [word, ...args]) => {
    const [count, run] = CLIENT.get(word.toUpperCase()) ?? unknownSubcommand('CLIENT', word);
    return args.length === count ? run(session, args as Args) : wrongArity(`client|${word}`);
  }),
};
