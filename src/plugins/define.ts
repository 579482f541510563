// What a plugin's author sees. A definition is plain data, which the copy of netget that runs it turns into a protocol.
// So no class or module state crosses between the plain files that a plugin imports and the command's bundle.
import type { z } from 'zod';

type Shape = z.ZodRawShape;
type None = Record<never, never>;
type Soon<T> = T | Promise<T>;
// zod types an empty object as one that forbids every key.
type Input<F> = F extends Shape ? (keyof F extends never ? None : z.input<z.ZodObject<F>>) : None;
type Output<F> = F extends Shape ? (keyof F extends never ? None : z.output<z.ZodObject<F>>) : None;

interface ActionDeclaration {
  /** One sentence, for the docs and the model. */
  about: string;
  fields?: Shape;
}
type Actions = Record<string, ActionDeclaration>;
type FieldsOf<D> = D extends { fields: infer F } ? F : None;
/** An action as it is written, and as wire code gets it, with its defaults. */
type Written<A> = { [K in keyof A & string]: { type: K } & Input<FieldsOf<A[K]>> }[keyof A & string];
type Checked<A> = { [K in keyof A & string]: { type: K } & Output<FieldsOf<A[K]>> }[keyof A & string];

interface ClientEvent {
  about: string;
  fields: Shape;
  /** Shown in the docs, and used for dry runs of handlers. */
  example: object;
}

interface ServerEvent extends ClientEvent {
  /** A notice needs no answer, and reaches only a handler that names it. */
  kind?: 'request' | 'notice';
  answers: Actions;
  /** It takes one action, since a second reply would desynchronise the peer. */
  one?: boolean;
  /** The fields that the planner may write rules about. */
  keys?: readonly string[];
}

type WithExamples<E extends Record<string, ClientEvent>> = E &
  NoInfer<{ [K in keyof E]: { example: Input<E[K]['fields']> } }>;

/** A TCP connection. Each read gives undefined once the other side has no more to send. */
export interface ByteStream {
  /** Whatever has arrived, at least one byte. */
  read(): Promise<Buffer | undefined>;
  /** Without its LF or CRLF. `maxBytes` is 64 KiB unless given. */
  readLine(options?: { maxBytes?: number }): Promise<string | undefined>;
  /** Up to 16 MiB. */
  readExactly(length: number): Promise<Buffer | undefined>;
  /** A message behind its big-endian length. `maxBytes` is 64 KiB unless given. */
  readFrame(options: { lengthBytes: 1 | 2 | 4; maxBytes?: number }): Promise<Buffer | undefined>;
  write(data: Uint8Array | string): void;
  /** Sends what is pending, and hangs up. */
  close(): void;
}

/** A client's UDP socket, which hears its server alone. */
export interface Datagrams {
  /** The next datagram, or undefined once the client closes. */
  read(): Promise<Buffer | undefined>;
  send(data: Uint8Array | string): void;
}

interface Party<P> {
  readonly remote: { readonly host: string; readonly port: number };
  readonly params: Output<P>;
  /** Aborts when the connection ends. */
  readonly signal: AbortSignal;
  warn(message: string): void;
}

interface Peer<E extends Record<string, ServerEvent>, S = None, P = None> extends Party<P> {
  readonly id: number;
  /** Runs the handlers, then `store`, which is what a server with no instruction says, then the model. */
  ask<K extends keyof E & string>(
    event: K,
    fields: Input<E[K]['fields']>,
    options?: { store?(): Soon<readonly Written<E[K]['answers']>[] | undefined> },
  ): Promise<
    { ok: true; actions: readonly Checked<E[K]['answers']>[] } | { ok: false; reason: 'overloaded' | 'unavailable' }
  >;
  /** Takes the `pushes` that the operator or a task sends unasked. */
  onPush(perform: (action: Checked<S>) => void): void;
}

interface Link<E extends Record<string, ClientEvent>, P = None> extends Party<P> {
  /** Hands an event to the handlers. Where none takes it, `printed` is printed, or else its fields as JSON. */
  report<K extends keyof E & string>(event: K, fields: Input<E[K]['fields']>, printed?: string): Promise<void>;
}

interface Dialogue<A> {
  /** Sends one action, and resolves once its reply is reported. If it throws, the client fails. */
  perform(action: Checked<A>): Soon<void>;
  /** Reads what the server says unasked, beside the steps. The client ends when it does. */
  listen?(): Promise<void>;
}

interface Declaration<P> {
  /** Lower-case letters, digits and _. A server and its client share it. */
  name: string;
  summary: string;
  /** Phrases that mean this protocol in a sentence, besides its name. */
  keywords?: readonly string[];
  /** The port when none is given. */
  port?: number;
  /** Startup parameters. */
  params?: P;
}

interface ServerDeclaration<E extends Record<string, ServerEvent>, S, P> extends Declaration<P> {
  events: WithExamples<E>;
  /** What may be sent to a peer unasked. */
  pushes?: S;
  /** Requests do not depend on earlier ones, so the model is shown no history. */
  stateless?: boolean;
  /** For the planner and the docs. With no handlers, the model answers each event. */
  examples?: readonly { sentence: string; event_handlers?: readonly object[] }[];
  /** Serves one connection, which closes when it returns or throws. */
  tcp?(peer: Peer<E, S, P>, stream: ByteStream): Soon<void>;
  /** Serves one datagram. Those of one source come in order. */
  udp?(peer: Peer<E, S, P>, data: Buffer, send: Datagrams['send']): Soon<void>;
}

interface ClientDeclaration<E extends Record<string, ClientEvent>, A, P> extends Declaration<P> {
  events: WithExamples<E>;
  actions: A;
  /** The server may speak unasked, so a client with no steps stays to listen. */
  hearsUnasked?: boolean;
  examples?: readonly { sentence: string; steps: readonly NoInfer<Written<A>>[] }[];
  /** Is called once connected. Any handshake goes here. */
  tcp?(link: Link<E, P>, stream: ByteStream): Soon<Dialogue<A>>;
  udp?(link: Link<E, P>, socket: Datagrams): Soon<Dialogue<A>>;
}

/** The types of one role of a protocol. */
export interface Vocabulary {
  params: object;
  events: Record<string, { fields: object; answer: object }>;
  sends: object;
}

interface Plugin<R, V> {
  readonly name: string;
  readonly role: R;
  /** It carries the types, and has no value. */
  readonly '~vocabulary'?: V;
}
export interface ServerPlugin<V extends Vocabulary = Vocabulary> extends Plugin<'server', V> {}
export interface ClientPlugin<V extends Vocabulary = Vocabulary> extends Plugin<'client', V> {}

type ListenerParams = {
  max_connections?: number;
  first_byte_timeout_secs?: number;
  idle_timeout_secs?: number;
  proxy_protocol?: boolean;
  max_replies_per_sec?: number;
};
type ClientSends<A> = Written<A> | { type: 'wait_for_more' | 'disconnect' };

/** Where a definition holds what was declared. Every copy of netget has the same key. */
export const DECLARED: unique symbol = Symbol.for('netget-ts.declared');

/** Declares a server of your own. It is checked when it is put to use. */
export function defineServer<E extends Record<string, ServerEvent>, S extends Actions = None, P extends Shape = None>(
  server: ServerDeclaration<E, S, P>,
): ServerPlugin<{
  params: Input<P> & ListenerParams;
  events: { [K in keyof E & string]: { fields: Output<E[K]['fields']>; answer: Written<E[K]['answers']> } };
  sends: Written<S>;
}> {
  return { name: server?.name, role: 'server', [DECLARED]: server } as never;
}

/** Declares a client of your own. Its opening event, NAME_connected, is added. */
export function defineClient<
  N extends string,
  E extends Record<string, ClientEvent>,
  A extends Actions,
  P extends Shape = None,
>(
  client: ClientDeclaration<E, A, P> & { name: N },
): ClientPlugin<{
  params: Input<P> & { reply_timeout_secs?: number };
  events: {
    [K in (keyof E & string) | `${N}_connected`]: {
      fields: K extends keyof E ? Output<E[K]['fields']> : { remote_addr: string };
      answer: ClientSends<A>;
    };
  };
  sends: ClientSends<A>;
}> {
  return { name: client?.name, role: 'client', [DECLARED]: client } as never;
}
