import type { z } from 'zod';
import type { Fields } from '../base/json.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Address } from '../transport/address.ts';
import type { Action, ActionOf, Events, FieldsOf } from './vocabulary.ts';

/** Why there is no answer. It is all that a peer may be told. */
export type Refusal = 'overloaded' | 'unavailable';

/** `by` is who answered, as the journal has it. */
export type Answer<A = Action> =
  { ok: true; actions: readonly A[]; by?: string } | { ok: false; reason: Refusal; by?: string };

/** The model wrote it, now or when it was recorded. */
export function isInvented(answer: Answer<unknown>): boolean {
  return answer.ok && (answer.by === 'model' || answer.by === 'recording');
}

/** Something that a store lacks, for the model to invent under `on_miss`. */
export interface Missing {
  /** Completes "Invent ...". */
  what: string;
  schema: z.ZodType;
  keep(invented: Fields): MaybeAsync<void>;
}

/** An action as a model must write it for one question, such as with an operation's own schema for its body. */
export interface Form {
  /** A JSON Schema of the action's fields, with no references. A value that allows several types is asked for as the first. */
  schema: Fields;
  /** Throws a FieldError, which the model is told of, for what the schema could not enforce. */
  check?(action: Action): void;
}

export interface AskOptions<A = Action, F = Fields> {
  /** The store's answer, or undefined to pass. It is called only when no handler answers and the store is on. */
  store?(): MaybeAsync<readonly A[] | undefined>;
  /**
   * What the last call of `store` found missing. Never something that was deleted. Once the model's invention is kept,
   * `store` is called again, so a call that misses must change nothing.
   */
  missing?(): Missing | undefined;
  /**
   * What is already settled, or undefined to let the model answer. It stands in front of every model call, also while
   * the store is off. With it, `on_miss` sends the event itself to the model when `store` passes.
   */
  remembered?(): MaybeAsync<readonly A[] | undefined>;
  /** Throws a FieldError for an action that cannot answer this very question, whoever wrote it. */
  check?(action: A): void;
  /** By action type. Handlers are not held to them. */
  forms?(): Record<string, Form>;
  /** For a login that sends a proof and no password: whether the proof is of this one, from `users`. */
  proves?(password: string): boolean;
  /** For a login that the startup parameters settle in another way than `users` does, such as by a key. */
  admits?: boolean;
  /** Rules written for the event with these values answer it too, as a rule for GET answers HEAD. */
  alsoAs?: Partial<F>;
  /** Ends this question alone, as for one of several streams. It replaces the connection's, so abort it when that ends. */
  signal?: AbortSignal;
  /** The size of a large event, which the journal's memory limit counts. */
  bytes?: number;
}

type AnswerTo<E extends Events, K extends keyof E> = ActionOf<E[K]['answers']>;

/** What a server's wire code knows of one peer, and its only way to get answers. */
export interface Peer<E extends Events = Events, P = Fields, S = unknown> {
  /** The connection's id. */
  readonly id: number;
  readonly remote: Address;
  /** Aborts when the connection ends. */
  readonly signal: AbortSignal;
  /** There for housekeeping even while `storeIsOn` is false. */
  readonly store: S;
  readonly storeIsOn: boolean;
  /** `on_miss` has the model answer for what the store lacks. */
  readonly inventsMisses: boolean;
  readonly params: P & { send_first?: boolean };
  /** Pass a function as `fields` to have them built only if something reads them. */
  ask<K extends keyof E & string>(
    event: K,
    fields: FieldsOf<E[K]> | (() => FieldsOf<E[K]>),
    options?: AskOptions<AnswerTo<E, K>, FieldsOf<E[K]>>,
  ): MaybeAsync<Answer<AnswerTo<E, K>>>;
  /** Whether a proxy handler takes every such event. */
  forwardsAll(event: keyof E & string): boolean;
  /**
   * Tells that proxy's upstream of housekeeping that changes a session, such as BEGIN. It is no event.
   * It gives the upstream's answer, if there is one to ask.
   */
  relay<K extends keyof E & string>(event: K, fields: FieldsOf<E[K]>): Promise<Answer<AnswerTo<E, K>>>;
  /** Whether a handler names this event. */
  isHandled(event: keyof E & string): boolean;
  /** For each handler whose `match` singles out this value of a field: the types of its fixed actions. */
  rulesAbout(event: keyof E & string, field: string, value: unknown): string[][];
  /** Without asking: the actions of the fixed rule that would answer, `live` for any other handler, or undefined for none. */
  foresee<K extends keyof E & string>(event: K, fields: FieldsOf<E[K]>): readonly AnswerTo<E, K>[] | 'live' | undefined;
  /** The exact values that handlers of this event match a field against. */
  namedInRules(event: keyof E & string, field: string): readonly string[];
  /** The keys of the field `holder` that the handlers for this value of `field` match on or read. */
  readInRules(event: keyof E & string, field: string, value: string, holder: string): readonly string[];
  /** Takes the actions that the operator sends unasked. They are among the server's `pushes`. */
  onPush<A extends Action>(perform: (action: A) => void): void;
  /** Sends one of the server's `pushes` to each of its peers, or to each but this one. */
  pushToAll(action: Action, butThis?: boolean): void;
  /** Adds a line to one of the instance's log files, as `append_to_log` does. */
  appendToLog(name: string, line: string): void;
  /** Whether `allow_targets` lets the server connect onward to this address. */
  mayReach(target: Address): boolean;
  /** Is called just before the server drops every peer. Only what can be written at once still leaves. */
  onStop(farewell: () => void): void;
  /** For a server's own session: is called when an update has changed the handlers, the instruction or the data. */
  onChange(changed: () => void): void;
  /** The peer is at work without asking anything, as in a long transfer, so it does not count as idle. */
  stir(): void;
  /** Tells the operator of something that the peer did, and that is no event. */
  note(message: string): void;
  warn(message: string): void;
}

/** A peer as a listener holds it. */
export interface Session extends Peer {
  /** The same peer, whose questions also end when `signal` aborts. */
  within(signal: AbortSignal): Peer;
  /** Reports what ended the connection: the peer's fault, a limit, or a bug of ours. */
  fault(error: unknown): void;
  /** The peer is gone. Its open question is cancelled. */
  end(): void;
}
