import { z } from 'zod';
import type { Fields } from '../base/json.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { LoadedPart } from '../base/parts.ts';
import type { Address, Target } from '../transport/address.ts';
import type { Preparation } from './preparation.ts';
import { type InterfaceUse, type Legacy, type ParamsOf, seconds } from './server.ts';
import {
  type Action,
  type ActionOf,
  type Actions,
  action,
  checked,
  type EventSpec,
  type Events,
  type FieldsOf,
} from './vocabulary.ts';

/** What a client's wire code knows of its instance. */
export interface Link<E extends Events = Events, P = Fields> {
  readonly target: Target;
  readonly params: P & { reply_timeout_secs: number };
  /** With none, a client whose address says what to listen to starts by itself. */
  readonly hasSteps: boolean;
  /** Aborts when the client closes. */
  readonly signal: AbortSignal;
  /**
   * Hands an event to the answer chain, which by default prints `printed`. Await it before reading on.
   * For a proxy, `asAnswer` gives a reply as the actions of the protocol's server.
   */
  report<K extends keyof E & string>(
    event: K,
    fields: FieldsOf<E[K]>,
    printed?: string,
    asAnswer?: () => Action[],
  ): MaybeAsync<void>;
  /** Whether an address that the server names is on the client's own host, or in `allow_targets`. `mustBeListed` leaves only those. */
  mayReach(address: Address, mustBeListed?: boolean): boolean;
  /** Resolves once no step or reaction is left, for a client that reads at its own pace. Never await it in a step. */
  idle?(): Promise<void>;
  /** The server hung up, or the connection broke. */
  ended(error?: unknown): void;
  warn(message: string): void;
}

export interface Dialogue<A = Action> {
  /** Sends one action, and resolves once its reply is reported. A rejection fails the client. */
  perform(action: A): Promise<void>;
  close(): MaybeAsync<void>;
}

/** How a client takes on a server's event, for the proxy handler. */
export interface Forwarding {
  event: string;
  step(event: Fields): Action;
  /** The startup parameters that follow from a connection's first event, unless the operator gives them. */
  params?(event: Fields): Fields;
}

export interface ClientDefinition extends InterfaceUse {
  forwarding: Forwarding | undefined;
  /** The port when the address has none. */
  port(params: Fields): number | undefined;
  /** The address that a remote_addr stands for, where a prepared parameter may hold it. */
  address?(written: string, params: Fields): string;
  /** Its remote_addr is a path, which it finds in `link.target.local`. */
  local: boolean;
  /** Whether this remote_addr names something on this machine, in a protocol whose others are hosts. */
  isLocal?(written: string): boolean;
  params: z.ZodObject;
  preparation: Preparation | undefined;
  /** Lines for the planner on what the prepared parameters hold, each like "Method NAME ...". */
  briefing?(params: Fields): string[];
  /** What must be installed before it opens. */
  part: LoadedPart | undefined;
  events: Events;
  actions: Actions;
  legacy: Legacy;
  /** The server may speak unasked, so a client with no steps stays to listen. */
  hearsUnasked: boolean;
  /** The step of a client that is given no steps, handlers, tasks or instruction. */
  obviousStep?(target: Target): Action | undefined;
  connect(link: Link): Promise<Dialogue>;
}

/** Every client has these, and the engine performs them. */
const CLIENT_ACTIONS = {
  wait_for_more: action({ about: 'Send nothing.', effect: 'waiting' }),
  disconnect: action({ about: 'Close the connection and finish.', effect: 'closed' }),
};

type ClientEvent<F extends z.ZodRawShape> = Omit<EventSpec<F>, 'kind' | 'answers'>;

/** A client's event. Any of the client's actions may answer it. */
export function heard<F extends z.ZodRawShape>(traits: ClientEvent<F>): EventSpec<F> {
  return { ...traits, kind: 'notice', answers: {} };
}

/** The usual opening event. */
export const connected = heard({
  about: 'The client has connected.',
  fields: { remote_addr: z.string() },
  example: { remote_addr: '127.0.0.1:4000' },
  opening: true,
});

export function defineClient<E extends Events, A extends Actions, F extends z.ZodRawShape = Record<never, never>>(
  client: InterfaceUse & {
    port?: number | 'local' | ((params: ParamsOf<F>) => number);
    params?: F;
    checkParams?(params: ParamsOf<F>): unknown;
    preparation?: Preparation;
    address?: ClientDefinition['address'];
    isLocal?: ClientDefinition['isLocal'];
    briefing?(params: Fields): string[];
    part?: LoadedPart;
    /** The default of reply_timeout_secs. */
    replySecs: number;
    events: E;
    actions: A;
    legacy?: Legacy;
    hearsUnasked?: boolean;
    obviousStep?(target: Target): Action | undefined;
    forwarding?: Forwarding;
    connect(link: Link<E, ParamsOf<F>>): Promise<Dialogue<ActionOf<A>>>;
  },
): ClientDefinition {
  const { port } = client;
  const actions = { ...client.actions, ...CLIENT_ACTIONS };
  const reply_timeout_secs = seconds.default(client.replySecs).describe('How long a step waits for its reply.');
  return {
    port: typeof port === 'function' ? (port as ClientDefinition['port']) : () => (port === 'local' ? undefined : port),
    local: port === 'local',
    onInterface: client.onInterface,
    takesMac: client.takesMac,
    params: checked({ ...client.params, reply_timeout_secs } as z.ZodRawShape as F, client.checkParams),
    events: Object.fromEntries(Object.entries(client.events).map(([id, spec]) => [id, { ...spec, answers: actions }])),
    preparation: client.preparation,
    address: client.address,
    isLocal: client.isLocal,
    briefing: client.briefing,
    part: client.part,
    actions,
    forwarding: client.forwarding,
    legacy: client.legacy ?? {},
    hearsUnasked: client.hearsUnasked ?? false,
    obviousStep: client.obviousStep,
    connect: client.connect as unknown as ClientDefinition['connect'],
  };
}
