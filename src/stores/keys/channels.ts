import { compileGlob, type Matcher } from './glob.ts';
import type { Bytes } from './reply.ts';
import { Roll } from './roll.ts';

export type Topic = 'channel' | 'pattern' | 'shard';

/** Takes a message in the words that Redis sends: its kind, any pattern, the channel and the text. */
export type Subscriber = (message: Bytes[]) => void;

/** Publish and subscribe. Nothing is kept for a subscriber that comes later. */
export class Channels {
  readonly rolls: Record<Topic, Roll<Subscriber>> = { channel: new Roll(), pattern: new Roll(), shard: new Roll() };
  #matchers = new Map<Bytes, Matcher>();

  join(topic: Topic, name: Bytes, subscriber: Subscriber): void {
    if (topic === 'pattern' && !this.#matchers.has(name)) this.#matchers.set(name, compileGlob(name));
    this.rolls[topic].join(name, subscriber);
  }

  leave(topic: Topic, name: Bytes, subscriber: Subscriber): void {
    this.rolls[topic].leave(name, subscriber);
    if (!this.rolls.pattern.has(name)) this.#matchers.delete(name);
  }

  /** Who would hear a message on a channel, each with the words that go before the channel's name. */
  audience(channel: Bytes, shard: boolean): [Subscriber, Bytes[]][] {
    const audience: [Subscriber, Bytes[]][] = [];
    for (const subscriber of this.rolls[shard ? 'shard' : 'channel'].get(channel) ?? [])
      audience.push([subscriber, [shard ? 'smessage' : 'message']]);
    for (const [pattern, matches] of shard ? [] : this.#matchers) {
      if (!matches(channel)) continue;
      for (const subscriber of this.rolls.pattern.get(pattern) ?? [])
        audience.push([subscriber, ['pmessage', pattern]]);
    }
    return audience;
  }

  /** How many heard it. With `only`, nobody else does. */
  publish(channel: Bytes, message: Bytes, shard: boolean, only?: Subscriber): number {
    const audience = this.audience(channel, shard).filter(([subscriber]) => !only || subscriber === only);
    for (const [subscriber, words] of audience) subscriber([...words, channel, message]);
    return audience.length;
  }
}
