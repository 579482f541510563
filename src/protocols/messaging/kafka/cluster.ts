// The client's connections to the brokers of a cluster.
import { setTimeout as sleep } from 'node:timers/promises';
import { Turns, unlessAborted } from '../../../base/maybe-async.ts';
import type { Link } from '../../../kit/client.ts';
import { connectStream } from '../../../kit/connect-stream.ts';
import { Lockstep } from '../../../kit/lockstep.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { APIS, type Api, type ApiName, type RequestOf, type ResponseOf, requestHeader } from './apis.ts';
import type { events, params } from './client-vocabulary.ts';
import { BrokerError, CODE, sound } from './errors.ts';
import { decode, encode, framed, type Loose } from './layout.ts';

const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const MAX_ITEMS = 1_000_000;
const MAX_BROKERS = 256;
const MAX_TRIES = 40;
const RETRY_MS = 250;
/** We write only the newer kind of batch, and the newer kind of login. */
const LEAST_VERSIONS: Partial<Record<ApiName, number>> = { Produce: 3, Metadata: 1, SaslHandshake: 1 };
/** Later ones add only a leader's epoch, which we have no use for and librdkafka's mock broker writes too wide. */
const MOST_VERSIONS: Partial<Record<ApiName, number>> = { ListOffsets: 3 };
const PASSING: readonly number[] = [
  CODE.LEADER_NOT_AVAILABLE,
  CODE.NOT_LEADER_OR_FOLLOWER,
  CODE.COORDINATOR_LOAD_IN_PROGRESS,
  CODE.COORDINATOR_NOT_AVAILABLE,
  CODE.NOT_COORDINATOR,
];

type KafkaLink = Link<typeof events, ParamsOf<typeof params>>;

export class Broker {
  readonly line: Lockstep;
  #clientId: string;
  #turns = new Turns();
  #lastId = 0;
  #versions: ResponseOf<'ApiVersions'>['apis'] = [{ key: APIS.ApiVersions.key, min: 0, max: 0 }];

  private constructor(line: Lockstep, clientId: string) {
    this.line = line;
    this.#clientId = clientId;
  }

  /** Its requests end with `signal`, which outlasts the client's own by the time that a farewell takes. */
  static async open(link: KafkaLink, address: Address, signal: AbortSignal): Promise<Broker> {
    const { client_id, username, password } = link.params;
    const broker = new Broker(new Lockstep({ ...link, signal }, await connectStream(link, 'ssl', address)), client_id);
    async function greet(): Promise<Broker> {
      broker.#versions = sound(await broker.call('ApiVersions', {})).apis;
      if (username === undefined) return broker;
      sound(await broker.call('SaslHandshake', { mechanism: 'PLAIN' }));
      sound(await broker.call('SaslAuthenticate', { token: Buffer.from(`\0${username}\0${password}`) }));
      return broker;
    }
    return broker.line.opening(() => unlessAborted(greet(), link.signal));
  }

  async call<N extends ApiName>(name: N, body: Loose<RequestOf<N>>): Promise<ResponseOf<N>> {
    const { key, min, max, request, response } = APIS[name] as Api<unknown, unknown>;
    const theirs = this.#versions.find((api) => api.key === key);
    const version = Math.min(MOST_VERSIONS[name] ?? max, theirs?.max ?? -1);
    if (version < Math.max(LEAST_VERSIONS[name] ?? min, theirs?.min ?? 0))
      throw new Error(`the broker has no version of ${name} that this client speaks`);
    this.#lastId = (this.#lastId + 1) | 0;
    const correlationId = this.#lastId;
    const head = encode(requestHeader, { key, version, correlationId, clientId: this.#clientId }, 0);
    const reply = await this.#turns.take(() =>
      this.line.exchange(framed(head, encode(request, body, version)), (stream) =>
        stream.readFrame({ lengthBytes: 4, maxBytes: MAX_REPLY_BYTES }),
      ),
    );
    if (reply.length < 4 || reply.readInt32BE() !== correlationId) throw new PeerFault('a reply is to another request');
    return decode(response, reply.subarray(4), version, MAX_ITEMS) as ResponseOf<N>;
  }
}

export class Cluster {
  readonly link: KafkaLink;
  readonly first: Broker;
  #closing: AbortController;
  #addresses = new Map<number, Address>();
  #others = new Map<number, Promise<Broker>>();

  private constructor(link: KafkaLink, first: Broker, closing: AbortController) {
    this.link = link;
    this.first = first;
    this.#closing = closing;
  }

  static async open(link: KafkaLink): Promise<Cluster> {
    const closing = new AbortController();
    return new Cluster(link, await Broker.open(link, link.target, closing.signal), closing);
  }

  /** Of all topics, with null. */
  async describe(topics: string[] | null, mayCreate = false): Promise<ResponseOf<'Metadata'>> {
    const metadata = await this.first.call('Metadata', { topics, mayCreate });
    this.#addresses = new Map(metadata.brokers.map(({ id, host, port }) => [id, { host: host.toLowerCase(), port }]));
    return metadata;
  }

  /** The id of each partition's leader, by the partition's number. */
  async leadersOf(topic: string, mayCreate = false): Promise<Map<number, number>> {
    const { partitions } = sound((await this.describe([topic], mayCreate)).topics[0]);
    if (partitions.length === 0) throw new BrokerError(CODE.LEADER_NOT_AVAILABLE);
    return new Map(partitions.map(({ index, leader }) => [index, leader]));
  }

  /** A cluster's only broker is the one that we have, whatever it advertises. */
  async broker(id: number | undefined): Promise<Broker> {
    const { link } = this;
    const address = id === undefined ? undefined : this.#addresses.get(id);
    if (id === undefined || !address) throw new BrokerError(CODE.LEADER_NOT_AVAILABLE);
    if (this.#addresses.size === 1 || formatAddress(address) === formatAddress(link.target)) return this.first;
    if (address.port < 1 || address.port > 65_535) throw new PeerFault('a broker has no valid port');
    if (!link.mayReach(address))
      throw new Error(`broker ${id} is at ${formatAddress(address)}, which is not in allow_targets`);
    if (!this.#others.has(id) && this.#others.size >= MAX_BROKERS)
      throw new Error(`there are over ${MAX_BROKERS} brokers`);
    const opened =
      this.#others.get(id) ?? Broker.open(link, { ...address, tap: link.target.tap }, this.#closing.signal);
    this.#others.set(id, opened);
    return opened;
  }

  /** Runs `work` again, for ten seconds, while a leader or a coordinator is being chosen. */
  async patiently<T>(work: () => Promise<T>): Promise<T> {
    const { signal, params } = this.link;
    const tries = Math.min(MAX_TRIES, (params.reply_timeout_secs * 1000) / RETRY_MS);
    for (let tried = 1; ; tried++) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof BrokerError && PASSING.includes(error.code)) || tried >= tries) throw error;
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.first.line.close();
    for (const opened of await Promise.allSettled(this.#others.values()))
      if (opened.status === 'fulfilled') opened.value.line.close();
  }
}
