import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import type { Answer } from '../../../kit/peer.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import type { Topic } from '../../../stores/keys/channels.ts';
import { wrongArity } from '../../../stores/keys/commands/command.ts';
import { compileGlob } from '../../../stores/keys/glob.ts';
import { type Bytes, fromText, type Reply, toText } from '../../../stores/keys/reply.ts';
import { bytesIn, lineOf, refusal, replyFrom } from './asking.ts';
import { unknownSubcommand } from './connection-commands.ts';
import { type Call, housekeeping, type Session, type SessionCommands } from './session.ts';
import type { events } from './vocabulary.ts';

type Action = ActionOf<typeof events.redis_subscribe.answers & typeof events.redis_publish.answers>;

/** What comes of a handler's answer: its reply, or undefined to go ahead. */
function verdictOf(session: Session, call: Call, answer: Answer<Action>): Reply | undefined {
  if (!answer.ok) return refusal(answer.reason);
  const sent = answer.actions.filter((action) => action.type === 'redis_publish_message');
  const publish = (): void => {
    for (const { channel, message, shard = false } of sent)
      session.store.channels.publish(fromText(channel), fromText(message), shard);
  };
  // Later, so that a new subscriber has its confirmation first.
  if (sent.length > 0) setImmediate(publish);
  const first = answer.actions.find((action) => action.type !== 'redis_publish_message');
  if (first?.type === 'redis_accept_subscription' || first?.type === 'redis_deliver_message') return undefined;
  if (first || sent.length === 0) return replyFrom(session, call, first);
  if (call.name.endsWith('SUBSCRIBE')) return undefined;
  const { channels } = session.store;
  return sent.reduce((sum, { channel, shard = false }) => sum + channels.audience(fromText(channel), shard).length, 0);
}

export function hasOwnEvent({ name }: Call): boolean {
  return /^(S?PUBLISH|[PS]?SUBSCRIBE)$/.test(name);
}

/** Asks about a subscription or a message. Gives the reply in its place, or undefined if it may go ahead. */
export function askPubSub(session: Session, call: Call): MaybeAsync<Reply | undefined> {
  const { peer, store, subscriptions, version: protocol } = session;
  const [channel = '', message = ''] = call.args;
  const command = lineOf(call);
  const bytes = bytesIn(call);
  const asked: MaybeAsync<Answer<Action>> = call.name.endsWith('PUBLISH')
    ? peer.ask(
        'redis_publish',
        {
          command,
          channel: toText(channel),
          message: toText(message),
          receivers: store.channels.audience(channel, call.name === 'SPUBLISH').length,
          protocol,
        },
        { store: () => [{ type: 'redis_deliver_message' }], bytes },
      )
    : peer.ask(
        'redis_subscribe',
        { command, channels: call.args.map(toText), subscriptions: subscriptions.count, protocol },
        { store: () => [{ type: 'redis_accept_subscription' }], bytes },
      );
  return after(asked, (answer) => verdictOf(session, call, answer));
}

function inspect({ store }: Session, [word = '', ...args]: Bytes[]): Reply {
  const asked = word.toUpperCase();
  const { rolls } = store.channels;
  const roll = asked.startsWith('SHARD') ? rolls.shard : rolls.channel;
  if (asked === 'NUMPAT') return args.length > 0 ? wrongArity('pubsub|numpat') : rolls.pattern.size;
  if (/^(SHARD)?NUMSUB$/.test(asked)) return args.flatMap((name) => [name, roll.get(name)?.size ?? 0]);
  if (/^(SHARD)?CHANNELS$/.test(asked)) return [...roll.keys()].filter(compileGlob(args[0] ?? '*'));
  return unknownSubcommand('PUBSUB', word);
}

const subscribe = (topic: Topic) => housekeeping(-2, ({ subscriptions }, names) => subscriptions.add(topic, names));
const unsubscribe = (topic: Topic) =>
  housekeeping(-1, ({ subscriptions }, names) => subscriptions.remove(topic, names));
const publish = (shard: boolean) =>
  housekeeping(3, ({ store }, [channel, message]) => store.channels.publish(channel, message, shard));

export const PUB_SUB: SessionCommands = {
  SUBSCRIBE: subscribe('channel'),
  PSUBSCRIBE: subscribe('pattern'),
  SSUBSCRIBE: subscribe('shard'),
  UNSUBSCRIBE: unsubscribe('channel'),
  PUNSUBSCRIBE: unsubscribe('pattern'),
  SUNSUBSCRIBE: unsubscribe('shard'),
  PUBLISH: publish(false),
  SPUBLISH: publish(true),
  PUBSUB: housekeeping(-2, inspect),
};
