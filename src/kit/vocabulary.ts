import { z } from 'zod';
import { FieldError, type Path } from '../base/errors.ts';
import { type Fields, own } from '../base/json.ts';

export interface Action extends Fields {
  type: string;
}

export type Escape = 'html' | 'json';

interface ActionTraits {
  about: string;
  /** The decision that the journal shows, when it is not `answered`. */
  effect?: 'waiting' | 'silent' | 'closed';
  /** Several of these make up one answer. */
  repeats?: boolean;
  /** For a client's step: it asks for more to come, so a plan that ends with it stays to listen, unless it has a `count`. */
  listens?: boolean;
  /** It goes beside an answer, and is not one. */
  accompanies?: boolean;
  /** Handlers may use it, and a model is not offered it. */
  hidden?: boolean;
  /** Where the operator's words have a hidden action's cue, a model is offered it, and no action whose cue they lack. */
  cue?: RegExp;
  /** Fills in what can be told from an author's own text, before any template puts a peer's text in. */
  settle?(action: Action): Action;
  /** How template values are escaped, by field. */
  escapes?(action: Action): Record<string, Escape | undefined>;
  /** The address that the action names, which `allow_targets` governs. */
  target?(action: Action): unknown;
}

export interface ActionSpec<S extends z.ZodType = z.ZodType> extends ActionTraits {
  schema: S;
}

export type Actions = Record<string, ActionSpec>;

/** Throw this from `check` to blame one field. */
export class Invalid extends Error {
  readonly path: Path;

  constructor(path: Path, problem: string) {
    super(problem);
    this.path = path;
  }
}

/** For a check that runs outside a schema, whose caller expects a FieldError. */
export function blamingFields<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Invalid ? new FieldError(error.path, error.message) : error;
  }
}

/** A closed object whose `check` sees values that already have the right types. */
export function checked<F extends z.ZodRawShape>(
  fields: F,
  check?: (value: z.output<z.ZodObject<F>>) => unknown,
): z.ZodObject<F> {
  const schema = z.strictObject(fields) as unknown as z.ZodObject<F>;
  if (!check) return schema;
  return schema.superRefine((value, context) => {
    try {
      if (context.issues.length === 0) check(value);
    } catch (error) {
      if (!(error instanceof Invalid)) throw error;
      context.addIssue({ code: 'custom', path: [...error.path], message: error.message });
    }
  });
}

export function action<F extends z.ZodRawShape = Record<never, never>>({
  fields,
  check,
  ...traits
}: ActionTraits & { fields?: F; check?(action: z.output<z.ZodObject<F>>): unknown }): ActionSpec<z.ZodObject<F>> {
  return { ...traits, schema: checked((fields ?? {}) as F, check) };
}

// zod types an empty object as one that forbids every key, `type` included.
type FieldsIn<T> = string extends keyof T ? unknown : T;
export type ActionOf<A extends Actions> = {
  [K in keyof A & string]: { type: K } & FieldsIn<z.output<A[K]['schema']>>;
}[keyof A & string];

/** Gives the test that a rule's text stands for, if it has wildcards of the protocol's own. */
export type Wildcards = (text: string) => ((value: string) => boolean) | undefined;

interface EventTraits<F extends z.ZodRawShape, A extends Actions> {
  about: string;
  fields: F;
  /** Shown in the docs, and used for dry runs of handlers. */
  example: z.input<z.ZodObject<F>>;
  answers: A;
  /** It takes one action, since a second reply would desynchronise the peer. */
  one?: boolean;
  /** Other names that a handler may give it, such as NetGet's. */
  aliases?: readonly string[];
  /** The fields that the planner may write rules about, most telling first. */
  keys?: readonly (keyof F & string)[];
  /** Hidden fields that the planner is told of, because scripts need them. */
  scripted?: readonly (keyof F & string)[];
  /** Brings a rule's text into the form that the field has in events, such as lower case. */
  normalize?: { [K in keyof F]?: (text: string) => string };
  wildcards?: { [K in keyof F]?: Wildcards };
  /** Map fields whose keys are in lower case, however a rule spells them. */
  caseless?: readonly (keyof F & string)[];
  /** What a model is shown of the event, when that is less than its fields. */
  brief?(event: Fields): Fields;
  /** The fields that make two events the same question, for recordings. Without it, those that are not hidden. */
  meaning?(event: Fields): Fields;
  /** For a gate: every peer passes through it, so the planner settles it even where a sentence names no logins. */
  always?: boolean;
  /** For a notice: it opens a connection, so `send_first` makes it ask for a greeting. */
  opening?: boolean;
  /** For a notice: it is what the operator watches for, so the log shows it even when nothing answers. */
  isNews?: boolean;
  /** For a notice: the model hears of it without being asked to. */
  asksModel?: boolean;
  /** For a client's event: code has dealt with it, so it reaches only a handler that names it. */
  housekeeping?: boolean;
  /** `*` does not match it, since it is beside the protocol's main work. */
  onlyByName?: boolean;
  /** Its answer is a list of things to offer, so the fixed rules that a model writes for it become one. */
  gathers?: boolean;
  /** A model can write rules for it only where the sentence has this, since a small one mistakes side events for the main one. */
  cue?: RegExp;
  /** The planner is not told of it. */
  unplanned?: boolean;
}

export interface EventSpec<F extends z.ZodRawShape = z.ZodRawShape, A extends Actions = Actions>
  extends EventTraits<F, A> {
  kind: 'request' | 'gate' | 'notice';
}

export type Events = Record<string, EventSpec>;
export type FieldsOf<E extends EventSpec> = z.output<z.ZodObject<E['fields']>>;

/** Something that the peer waits to have answered. */
export function request<F extends z.ZodRawShape, A extends Actions>(traits: EventTraits<F, A>): EventSpec<F, A> {
  return { ...traits, kind: 'request' };
}

/** Something that happened and needs no answer. */
export function notice<F extends z.ZodRawShape, A extends Actions>(traits: EventTraits<F, A>): EventSpec<F, A> {
  return { ...traits, kind: 'notice' };
}

/** A field that handlers get or may give, and that a model is spared. */
export function hidden<T extends z.ZodType>(schema: T): T {
  return schema.meta({ ...schema.meta(), model: 'hidden' });
}

/** `actions` as a model is offered them, given the operator's `words`. */
export function cuedBy(actions: Actions, words: string): Actions {
  if (!Object.values(actions).some(({ hidden, cue }) => hidden && cue?.test(words))) return actions;
  return Object.fromEntries(
    Object.entries(actions).map(([type, spec]) => [type, spec.cue ? { ...spec, hidden: !spec.cue.test(words) } : spec]),
  );
}

export function isOptional(spec: ActionSpec | undefined, field: string): boolean {
  return Boolean(own((spec?.schema as z.ZodObject | undefined)?.shape, field)?.safeParse(undefined).success);
}

export function isHidden(schema: z.core.$ZodType): boolean {
  return z.globalRegistry.get(schema)?.model === 'hidden';
}

/** How a sentence gives a startup parameter. Its value is the pattern's first group, unless `read` makes it. */
interface Wording {
  pattern: RegExp;
  read?(found: RegExpExecArray): unknown;
}

const wordings = new WeakMap<z.ZodType, Wording>();

/** A startup parameter that the planner reads from a sentence, with no model. This must be its outermost call. */
export function said<T extends z.ZodType>(schema: T, pattern: RegExp, read?: Wording['read']): T {
  wordings.set(schema, { pattern, read });
  return schema;
}

export function wordingOf(schema: z.ZodType): Wording | undefined {
  return wordings.get(schema);
}

/** How a model is taught to write a startup parameter that is too rich for a pattern. */
export interface Description {
  /** It is asked only for a sentence that has this. */
  cue: RegExp;
  guide: string[];
  examples: { sentence: string; value: unknown }[];
  /** Throws an Invalid for what the schema could not refuse. */
  check(value: unknown): unknown;
}

const descriptions = new WeakMap<z.ZodType, Description>();

/** A startup parameter that the planner has a model write. Only `said` may be outside this call. */
export function described<T extends z.ZodType>(schema: T, description: Description): T {
  descriptions.set(schema, description);
  return schema;
}

export function descriptionOf(schema: z.ZodType): Description | undefined {
  return descriptions.get(schema);
}

export const waitForMore = action({ about: 'Send nothing yet, and wait for more input.', effect: 'waiting' });
export const closeConnection = action({ about: 'Close the connection.', effect: 'closed' });
