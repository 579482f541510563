import { z } from 'zod';
import type { Fields } from '../base/json.ts';
import type { LoadedPart } from '../base/parts.ts';
import type { StoreKind } from '../stores/store.ts';
import type { Address } from '../transport/address.ts';
import type { Spoil } from '../transport/faults.ts';
import type { Limits, Listening, Traffic } from '../transport/listening.ts';
import type { Example } from './about.ts';
import type { AskOptions, Session } from './peer.ts';
import type { Preparation } from './preparation.ts';
import { type Action, type Actions, checked, type Events } from './vocabulary.ts';

/** Rewrites an action that NetGet spells another way. It runs before templates, so it only moves values. */
export type Legacy = Record<string, ((action: Action) => Action) & { isRefused?: boolean }>;

/** What an instance gives its listeners. */
export interface Host {
  readonly params: Fields;
  readonly limits: Limits;
  /** `disconnect` is how the operator gets rid of this peer. */
  open(remote: Address, disconnect: () => void, traffic: Readonly<Traffic>, spoil: Spoil): Session;
  /**
   * The session of the server itself, for what it says unasked. It is no peer, and it lasts until the server stops.
   * Once it has `onPush`, it alone gets the pushes that are for everyone.
   */
  own(address: Address, traffic: Readonly<Traffic>): Session;
  warn(message: string): void;
  /** The server has nothing left to serve, as when a filter's input ends. A `failure` means that output was lost. */
  finish(failure?: Error): void;
}

export type Listener = ((address: Address, host: Host) => Promise<Listening>) & {
  isDatagram?: boolean;
  /** Its datagrams are a library's, so they are neither counted nor captured. */
  isQuic?: boolean;
};

/** What a protocol does with the fields `interface` and `mac_address`. */
export interface InterfaceUse {
  /** `only`: it has no host or port, and needs one. `optional`: one gives it that link's broadcasts and multicasts. */
  onInterface?: 'only' | 'optional';
  takesMac?: boolean;
}

export interface ServerDefinition extends InterfaceUse {
  /** The well-known port, or 0 when there is none. */
  port(params: Fields): number;
  /** It has no host or port. Its listener ignores the address that it is given, and reports a local one. */
  local: boolean;
  params: z.ZodObject;
  preparation: Preparation | undefined;
  /** Lines for the planner on what the prepared parameters hold, each like "Method NAME ...". */
  briefing?(params: Fields): string[];
  /** Examples for the planner that are made from those parameters. If there are any, they replace those of about.ts that have handlers. */
  examples?(params: Fields): Example[];
  /** For a dry run and for checking rules, where the prepared parameters shape the events: what to add to `given`. It throws if none fits. */
  sample?(params: Fields, given: Fields): Pick<AskOptions, 'check'> & { fields?: Fields };
  /** What must be installed before it opens. */
  part: LoadedPart | undefined;
  events: Events;
  /** What the operator may send to a peer unasked. */
  pushes: Actions;
  /** Performs a push that is for every peer once, in place of handing it to each, as a broker publishes a message. */
  broadcast?(push: Action, store: unknown, params: Fields): void;
  legacy: Legacy;
  /** NetGet's events that we do not have, each with a sentence on what to use. */
  retired: Record<string, string>;
  /** The kind of state that it keeps, if any. */
  store: StoreKind | undefined;
  /** Why these parameters leave `data` unserved, if they do. */
  ignoresData?(params: Fields): string | undefined;
  /** They share one port number. */
  listeners: Listener[];
  /** Requests do not depend on earlier ones, so the model is shown no history unless the operator asks. */
  stateless: boolean;
  /** Its TLS travels inside its own packets, so a connection does not start with it. */
  framesTls?: boolean;
  /** The scheme of its URL, where that is not its name or HTTP's. */
  scheme?(params: Fields): string;
  /** A shell command that tries the server. `sample` is an event that one of its rules answers. */
  tryWith(address: Address, params: Fields, sample: Fields): string;
}

export type ParamsOf<F extends z.ZodRawShape> = z.output<z.ZodObject<F>>;

export const seconds = z
  .number()
  .positive()
  .max(86_400 * 7);

const sendFirst = z.boolean().optional().describe('Greet each peer before it speaks, where the protocol allows.');

function transportParams(firstByteSecs: number, idleSecs: number): z.ZodRawShape {
  return {
    max_connections: z.int().min(1).default(1024).describe('Peers served at once. More are refused.'),
    first_byte_timeout_secs: seconds.default(firstByteSecs).describe('How long a new peer may stay silent.'),
    idle_timeout_secs: seconds.default(idleSecs).describe('How long a peer may keep the server waiting after that.'),
  };
}

const proxyParams = {
  proxy_protocol: z
    .boolean()
    .optional()
    .describe("Each TCP connection must start with a load balancer's PROXY header, whose source is believed."),
};

const datagramParams = {
  max_replies_per_sec: z
    .number()
    .min(0)
    .default(50)
    .describe(
      'UDP replies of up to 512 bytes to one /24 or /56 other than loopback. A longer one counts as several. 0 lifts it.',
    ),
};

const storeParams = {
  max_store_mb: z.number().positive().max(65_536).default(256).describe('Past this, the store refuses writes.'),
};

/** Whether a store is what the server is for, so that it answers in earnest and not with a default. */
export function restsOnStore({ store }: Pick<ServerDefinition, 'store'>): boolean {
  return store !== undefined && !store.isIncidental;
}

export function limitsOf(params: Fields): Limits {
  return {
    maxConnections: Number(params.max_connections),
    isProxied: params.proxy_protocol === true,
    firstByteMs: Number(params.first_byte_timeout_secs) * 1000,
    idleMs: Number(params.idle_timeout_secs) * 1000,
  };
}

export function defineServer<F extends z.ZodRawShape = Record<never, never>>(
  server: InterfaceUse & {
    port?: number | 'local' | ((params: ParamsOf<F>) => number);
    params?: F;
    checkParams?(params: ParamsOf<F>): unknown;
    preparation?: Preparation;
    briefing?(params: Fields): string[];
    sample?: ServerDefinition['sample'];
    examples?: ServerDefinition['examples'];
    part?: LoadedPart;
    /** The protocol's defaults for first_byte_timeout_secs and idle_timeout_secs. */
    timeouts?: [firstByteSecs: number, idleSecs: number];
    /** It serves one stream for its whole life, so it has no connection cap and no timeouts. */
    onePeer?: boolean;
    events: Events;
    pushes?: Actions;
    broadcast?(push: never, store: never, params: ParamsOf<F>): void;
    legacy?: Legacy;
    retired?: Record<string, string>;
    store?: StoreKind;
    ignoresData?(params: ParamsOf<F>): string | undefined;
    listeners: Listener[];
    stateless?: boolean;
    framesTls?: boolean;
    scheme?(params: ParamsOf<F>): string;
    tryWith(address: Address, params: ParamsOf<F>, sample: Fields): string;
  },
): ServerDefinition {
  const { port = 0, onInterface, takesMac, timeouts = [300, 600] } = server;
  const limits = server.onePeer ? {} : transportParams(...timeouts);
  const params = {
    ...server.params,
    ...(server.store && storeParams),
    ...limits,
    ...(port !== 'local' &&
      onInterface !== 'only' &&
      !server.listeners.every(({ isDatagram }) => isDatagram) &&
      proxyParams),
    ...(server.listeners.some(({ isDatagram }) => isDatagram) && datagramParams),
    send_first: sendFirst,
  } as z.ZodRawShape as F;
  return {
    port: typeof port === 'function' ? (port as ServerDefinition['port']) : () => (port === 'local' ? 0 : port),
    local: port === 'local',
    onInterface,
    takesMac,
    params: checked(params, server.checkParams),
    preparation: server.preparation,
    briefing: server.briefing,
    sample: server.sample,
    examples: server.examples,
    part: server.part,
    scheme: server.scheme as ServerDefinition['scheme'],
    events: server.events,
    pushes: server.pushes ?? {},
    broadcast: server.broadcast as ServerDefinition['broadcast'],
    legacy: server.legacy ?? {},
    retired: server.retired ?? {},
    store: server.store,
    ignoresData: server.ignoresData as ServerDefinition['ignoresData'],
    listeners: server.listeners,
    stateless: server.stateless ?? false,
    framesTls: server.framesTls,
    tryWith: server.tryWith as ServerDefinition['tryWith'],
  };
}
