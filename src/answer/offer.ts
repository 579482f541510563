import { FieldError, type Path, under } from '../base/errors.ts';
import { type Fields, isFields, own, valueAt } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { clip } from '../base/text.ts';
import { keepEncoding } from '../kit/bytes.ts';
import { type Leniency, parse } from '../kit/parse.ts';
import type { Legacy } from '../kit/server.ts';
import type { Action, ActionSpec, Actions } from '../kit/vocabulary.ts';
import { type Address, formatAddress, isAllowed, parseTarget } from '../transport/address.ts';
import { EFFECTS } from './effects.ts';
import type { Answerer, Outcome, Success } from './outcome.ts';
import type { Question } from './question.ts';

export const MAX_ACTIONS = 256;
const NO_EFFECTS: readonly Action[] = [];
const CLOSINGS = ['close_connection', 'close_this_connection', 'disconnect', 'close_socket'];
/** The runtime fills these in, so they are accepted and ignored. */
const CORRELATION_IDS = ['query_id', 'tag', 'packet_id', 'message_id', 'connection_id'];

/** An action as `{type, ...fields}`, also when its fields are nested under `args` or the like. */
export function flatten(written: unknown): Action {
  if (!isFields(written)) throw new FieldError([], 'must be an action: an object with a "type"');
  if (typeof written.type !== 'string') throw new FieldError(['type'], 'is required');
  const key = ['args', 'arguments', 'parameters'].find((name) => isFields(written[name]));
  const type = written.type === 'notify_operator' ? 'show_message' : written.type;
  if (!key) return type === written.type ? (written as Action) : { ...written, type };
  const { [key]: nested, ...rest } = written;
  return { ...(nested as Fields), ...rest, type };
}

/** The addresses that an instance's actions may name. */
export interface Reach {
  /** Entries are `host` or `host:port`. */
  allowTargets: readonly string[];
  /** A client's own host, on any port. */
  host?: string;
}

/** The actions that are valid in one place, and the single gate that every untrusted action passes. */
export class Offer {
  readonly actions: Actions;
  readonly one: boolean;
  #legacy: Legacy;
  #reach: Reach;

  constructor(spec: { answers: Actions; one?: boolean }, legacy: Legacy, reach: Reach) {
    this.actions = spec.answers;
    this.one = spec.one ?? false;
    this.#legacy = legacy;
    this.#reach = reach;
  }

  specOf(type: string): ActionSpec {
    const spec = own(this.actions, type) ?? own<ActionSpec>(EFFECTS, type);
    if (spec) return spec;
    const known = [...Object.keys(this.actions), ...Object.keys(EFFECTS)];
    throw new FieldError(['type'], `"${clip(type, 64)}" is not an action here. ${choices(type, known)}`);
  }

  /** Our own spelling of an action. Its fields are not checked yet. */
  respell(written: unknown): Action {
    const declared = own(this.actions, String(valueAt(written, ['type'])))?.schema as { shape?: Fields } | undefined;
    const flat = declared?.shape?.arguments ? (written as Action) : flatten(written);
    const closing = CLOSINGS.includes(flat.type) && CLOSINGS.find((name) => own(this.actions, name));
    const action = closing ? { ...flat, type: closing } : (own(this.#legacy, flat.type)?.(flat) ?? flat);
    const { shape } = this.specOf(action.type).schema as unknown as { shape: Fields };
    const ignored = CORRELATION_IDS.filter((name) => name in action && !(name in shape));
    if (ignored.length === 0) return action;
    return Object.fromEntries(Object.entries(action).filter(([name]) => !ignored.includes(name))) as Action;
  }

  /** Adds what an author's text implies, such as a content type. */
  settle(action: Action): Action {
    return this.specOf(action.type).settle?.(action) ?? action;
  }

  validate({ type, ...fields }: Action, leniency?: Leniency): Action {
    return { type, ...(parse(this.specOf(type).schema, fields, leniency) as Fields) };
  }

  /** Refuses an action that names a destination other than `peer` and the allowed ones. */
  checkTarget(action: Action, peer?: Address): void {
    const named = this.specOf(action.type).target?.(action);
    if (named === undefined) return;
    const target = parseTarget(String(named), 0);
    const entries = [peer ? formatAddress(peer) : [], this.#reach.host ?? [], this.#reach.allowTargets].flat();
    if (!target || !isAllowed(target, entries))
      throw new FieldError([], `${clip(String(named), 100)} is not in allow_targets`);
  }

  /** One action for the protocol, as the operator wrote it. */
  read(written: unknown, peer?: Address): Action {
    const action = this.validate(this.settle(this.respell(written)));
    this.checkTarget(action, peer);
    return action;
  }

  /** Sorts valid actions into an outcome. `path` is where they were written. */
  conclude(all: readonly Action[], by: Answerer, path: Path = ['actions']): Outcome {
    const only = all.length === 1 && own(this.actions, (all[0] as Action).type);
    if (only) return { ok: true, decision: only.effect ?? 'answered', by, actions: all, effects: NO_EFFECTS };
    const actions = all.filter(({ type }) => own(this.actions, type));
    const replies = actions.filter(({ type }) => !this.specOf(type).accompanies);
    const [first] = replies;
    const together = (other: Action): boolean => other.type === first?.type && Boolean(this.specOf(other.type).repeats);
    if (this.one && replies.length > 1 && !replies.every(together)) {
      throw new FieldError(path, `this event takes one answer, not ${replies.map(({ type }) => type).join(' and ')}`);
    }
    const decisions = actions.map(({ type }): Success => this.specOf(type).effect ?? 'answered');
    const decision =
      (['answered', 'closed', 'waiting'] as const).find((known) => decisions.includes(known)) ?? 'silent';
    return { ok: true, decision, by, actions, effects: all.filter((action) => !actions.includes(action)) };
  }

  /** Checks actions that were made for `question`, by a template, a script or a model. */
  accept(written: readonly unknown[], by: Answerer, question: Question): Outcome {
    if (written.length > MAX_ACTIONS) throw new FieldError(['actions'], `must be at most ${MAX_ACTIONS} items long`);
    const actions = written.map((item, index) =>
      under(['actions', index], () => {
        const respelt = this.respell(item);
        const settled = by === 'model' || by === 'operator' ? this.settle(respelt) : respelt;
        const takesBytes = 'encoding' in (this.specOf(settled.type).schema as unknown as { shape: Fields }).shape;
        const action = this.validate(takesBytes ? keepEncoding(settled, question.fields) : settled, {
          scalarsAsText: true,
        });
        this.checkTarget(action, question.conversation.remote);
        question.options?.check?.(action);
        return action;
      }),
    );
    return this.conclude(actions, by);
  }
}

/** The actions in what a script or a model gave: `{actions: [...]}`, a bare list, or one action. */
export function actionsIn(reply: unknown): unknown[] {
  if (Array.isArray(reply)) return reply;
  if (isFields(reply) && Array.isArray(reply.actions)) return reply.actions;
  if (isFields(reply) && typeof reply.type === 'string') return [reply];
  throw new FieldError(
    [],
    `expected {"actions": [...]} or a list of actions, not ${clip(JSON.stringify(reply) ?? 'nothing', 80)}`,
  );
}
