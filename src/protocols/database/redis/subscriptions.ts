import { MAX_WAIT_MS } from '../../../stores/keys/blocking.ts';
import type { Channels, Subscriber, Topic } from '../../../stores/keys/channels.ts';
import { compileGlob } from '../../../stores/keys/glob.ts';
import { type Bytes, fail, type Reply } from '../../../stores/keys/reply.ts';
import type { Connection } from '../../../transport/connection.ts';

const MAX_BYTES = 16 * 1024 * 1024;

const PREFIXES: Record<Topic, string> = { channel: '', pattern: 'p', shard: 's' };

/** A pattern is charged for its compiled form. */
function weightOf(topic: Topic, name: Bytes): number {
  return topic === 'pattern' ? 2048 + 32 * name.length : 256 + name.length;
}

/** What one connection listens to. */
export class Subscriptions {
  readonly subscriber: Subscriber;
  readonly names: Record<Topic, Set<Bytes>> = { channel: new Set(), pattern: new Set(), shard: new Set() };
  count = 0;
  #channels: Channels;
  #stream: Connection;
  #bytes = 0;

  constructor(channels: Channels, stream: Connection, subscriber: Subscriber) {
    this.#channels = channels;
    this.#stream = stream;
    this.subscriber = subscriber;
  }

  add(topic: Topic, names: Bytes[]): Reply {
    const own = this.names[topic];
    const fresh = names.filter((name) => !own.has(name));
    if (fresh.reduce((sum, name) => sum + weightOf(topic, name), this.#bytes) > MAX_BYTES)
      fail('too many subscriptions');
    // A pattern that is refused must leave none of the others subscribed.
    if (topic === 'pattern') fresh.forEach(compileGlob);
    const items = names.map((name) => {
      if (own.size < own.add(name).size) this.#tally(topic, name, 1);
      this.#channels.join(topic, name, this.subscriber);
      return this.#confirm(topic, 'subscribe', name);
    });
    return { kind: 'several', items };
  }

  /** With no names, all of that kind. */
  remove(topic: Topic, names: Bytes[]): Reply {
    const items = (names.length > 0 ? names : [...this.names[topic]]).map((name) => {
      if (this.names[topic].delete(name)) this.#tally(topic, name, -1);
      this.#channels.leave(topic, name, this.subscriber);
      return this.#confirm(topic, 'unsubscribe', name);
    });
    return items.length > 0 ? { kind: 'several', items } : this.#confirm(topic, 'unsubscribe', null);
  }

  clear(): void {
    for (const topic of Object.keys(PREFIXES)) this.remove(topic as Topic, []);
  }

  #tally(topic: Topic, name: Bytes, change: number): void {
    this.count += change;
    this.#bytes += change * weightOf(topic, name);
    this.#stream.leastIdleMs = this.count > 0 ? MAX_WAIT_MS : 0;
  }

  #confirm(topic: Topic, verb: string, name: Bytes | null): Reply {
    const shards = this.names.shard.size;
    return { kind: 'push', items: [PREFIXES[topic] + verb, name, topic === 'shard' ? shards : this.count - shards] };
  }
}
