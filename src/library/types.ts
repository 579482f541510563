// All that the library's callers see.
import type { ClientPlugin, ServerPlugin, Vocabulary } from '../plugins/define.ts';
import type { Clients, Servers } from './protocols.generated.ts';

export type ServerProtocol = keyof Servers;
export type ClientProtocol = keyof Clients;

/** A built-in protocol's name, or a plugin's definition. */
type AnyServer = ServerProtocol | ServerPlugin;
type AnyClient = ClientProtocol | ClientPlugin;
type OfServer<P> = P extends ServerProtocol ? Servers[P] : P extends ServerPlugin<infer V> ? V : never;
type OfClient<P> = P extends ClientProtocol ? Clients[P] : P extends ClientPlugin<infer V> ? V : never;
type NameOf<P> = P extends string ? P : string;

type EventName<V extends Vocabulary> = keyof V['events'] & string;
type FieldsOf<V extends Vocabulary, E extends EventName<V>> = V['events'][E]['fields'];

type Effect =
  | { type: 'set_memory' | 'append_memory' | 'set_connection_memory' | 'append_connection_memory'; value: string }
  | { type: 'show_message'; message: string }
  | { type: 'append_to_log'; output_name: string; content: string };
type Answer<V extends Vocabulary, E extends EventName<V>> = V['events'][E]['answer'] | Effect;
/** In a static handler, a template may stand for a value of any type. */
type Templated<A> = { [K in keyof A]: K extends 'type' ? A[K] : A[K] | `${string}{{${string}` };

type Condition<T> =
  | T
  | null
  | {
      $glob?: string;
      $regex?: string;
      $contains?: string | number;
      $in?: readonly Condition<T>[];
      $not?: Condition<T>;
      $gt?: number;
      $lt?: number;
    };

/** Fields of an event, or dotted paths into them, and what they must hold. */
export type Match<F> = { [K in keyof F]?: Condition<F[K]> } & { [path: `${string}.${string}`]: unknown };

export interface Fault {
  delay_ms?: number;
  jitter_ms?: number;
  drop?: boolean;
  reset?: boolean;
  stall?: boolean;
  garbage?: boolean;
  close_after_bytes?: number;
  one_byte_writes?: boolean;
}

interface Counting {
  times?: number;
  every?: number;
  chance?: number;
  per?: 'instance' | 'connection';
}

type Given<A> = A | readonly A[] | undefined;

type HandlerBody<F, A> =
  | ((
      event: F,
      about: { type: string; connection_id: number; peer: string; signal: AbortSignal },
    ) => Given<A> | Promise<Given<A>>)
  | { type: 'static'; actions: readonly Templated<A>[]; literal?: boolean }
  | {
      type: 'script';
      code: string;
      language?: 'javascript' | 'python' | 'perl' | 'go' | 'node';
      resident?: boolean;
      scope?: 'server' | 'connection';
      timeout_secs?: number;
      memory_mb?: number;
    }
  | { type: 'llm'; instruction?: string }
  | { type: 'proxy'; upstream: string; startup_params?: Record<string, unknown> }
  | ({ type: 'fault' } & Fault);

type HandlerFor<V extends Vocabulary, P, E extends EventName<V>> = Counting & {
  event_pattern: P;
  match?: Match<FieldsOf<V, E>>;
  handler: HandlerBody<FieldsOf<V, E>, Answer<V, E>>;
};
type HandlerOf<V extends Vocabulary> =
  { [E in EventName<V>]: HandlerFor<V, E, E> }[EventName<V>] | HandlerFor<V, '*', EventName<V>>;

/** A function that gives undefined passes the event on. */
export type Handler<P extends AnyServer> = HandlerOf<OfServer<P>>;

interface Shared<V extends Vocabulary> {
  event_handlers?: readonly HandlerOf<V>[];
  startup_params?: V['params'];
  instruction?: string;
  initial_memory?: string;
  history?: number;
  files?: readonly string[];
  allow_targets?: readonly string[];
  interface?: string;
  mac_address?: string;
  scheduled_tasks?: readonly Record<string, unknown>[];
}

/** The fields of `open_server`. With no port, a free one is taken. */
export interface ServerOptions<P extends AnyServer> extends Shared<OfServer<P>> {
  protocol: P;
  port?: number;
  host?: string;
  send_first?: boolean;
  store?: boolean;
  data?: unknown;
  on_miss?: 'store' | 'model';
  faults?: readonly (Fault &
    Counting & { event_pattern?: EventName<OfServer<P>> | '*'; match?: Record<string, unknown> })[];
}

/** The fields of `open_client`. */
export interface ClientOptions<P extends AnyClient> extends Shared<OfClient<P>> {
  protocol: P;
  remote_addr: string;
  steps?: readonly OfClient<P>['sends'][];
}

/** What the command line has flags for. */
export interface Settings {
  /** Off unless given. With true, it is found as the command finds it. */
  model?:
    | boolean
    | {
        name?: string;
        ollama_url?: string;
        openai_url?: string;
        api_key?: string;
        embedded?: string;
        download?: boolean;
      };
  /** Protocols of your own, for a document or a sentence to name. */
  plugins?: readonly (ServerPlugin | ClientPlugin)[];
  record?: string;
  replay?: string;
  seed?: number;
  capture?: string;
  root?: string;
  /** Takes the lines that the command would put on stderr. */
  log?(line: string): void;
}

type ExchangeOf<V extends Vocabulary, E extends EventName<V>> = {
  [N in E]: {
    readonly type: N;
    readonly event: FieldsOf<V, N>;
    readonly connection_id: number;
    readonly peer: string;
    /** `pending` until it is answered. The rest is filled in then, as in the journal. */
    readonly decision: string;
    readonly actions: readonly V['events'][N]['answer'][];
    readonly answered_by?: string;
    readonly error?: string;
    readonly fault?: Fault;
  };
}[E];

export type Exchange<P extends AnyServer> = ExchangeOf<OfServer<P>, EventName<OfServer<P>>>;

type Expectation<V extends Vocabulary> = {
  [E in EventName<V>]: {
    type: E;
    match?: Match<FieldsOf<V, E>>;
    /** With none of these three, at least one. */
    times?: number;
    at_least?: number;
    at_most?: number;
  };
}[EventName<V>];

interface Instance<V extends Vocabulary, O> {
  /** The latest 10,000, in order of arrival. */
  readonly exchanges: readonly ExchangeOf<V, EventName<V>>[];
  /** The first exchange that matches, or the `nth`, whether it has come already or comes within `timeout_ms` (5,000). */
  waitFor<E extends EventName<V>>(
    type: E,
    match?: Match<FieldsOf<V, E>>,
    options?: { nth?: number; timeout_ms?: number },
  ): Promise<ExchangeOf<V, E>>;
  /**
   * Rejects unless each expectation holds. With `ordered`, their first matches came in that order. With `all_matched`,
   * which is the default when nothing is expected, no request went without an answer of its own.
   */
  verify(
    expected?: Expectation<V> | readonly Expectation<V>[],
    options?: { ordered?: boolean; all_matched?: boolean },
  ): Promise<void>;
  /** Replaces the fields that are given. */
  update(fields: Partial<Omit<O, 'protocol' | 'steps'>>): Promise<void>;
  /** Goes back to how it was opened, on the same address, with no exchanges. */
  reset(): Promise<void>;
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export interface Server<P extends AnyServer = ServerProtocol> extends Instance<OfServer<P>, ServerOptions<P>> {
  readonly protocol: NameOf<P>;
  readonly host: string;
  readonly port: number;
  /** host:port, or a local protocol's path. */
  readonly address: string;
  /** Such as http://127.0.0.1:4000 or redis://127.0.0.1:4000. */
  readonly url: string;
  /** Sends to one peer, or with no id to all, unasked. */
  send(action: OfServer<P>['sends'], connection_id?: number): Promise<void>;
}

export interface Client<P extends AnyClient = ClientProtocol> extends Instance<OfClient<P>, ClientOptions<P>> {
  readonly protocol: NameOf<P>;
  /** Gives the replies. */
  send(action: OfClient<P>['sends']): Promise<ExchangeOf<OfClient<P>, EventName<OfClient<P>>>[]>;
}

/** What a document has opened. */
export interface Stack {
  /** The first server of this protocol, or the `nth`. It throws if there is none. */
  server<P extends AnyServer>(protocol: P, nth?: number): Server<P>;
  client<P extends AnyClient>(protocol: P, nth?: number): Client<P>;
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}
