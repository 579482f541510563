// Answers that the model, an upstream or the operator gave, as rules that need none of them.
import { canonical, meaningOf, withoutCredentials } from '../answer/meaning.ts';
import type { WrittenHandler } from '../answer/written-rules.ts';
import { type Fields, isFields, leavesOf, valueAt, withoutEmpty } from '../base/json.ts';
import { HIDDEN, type Secrets } from '../base/secrets.ts';
import type { Client } from '../engine/client.ts';
import type { Engine } from '../engine/engine.ts';
import type { Exchange } from '../engine/journal.ts';
import type { Server } from '../engine/server.ts';
import { storeOf } from '../engine/setup.ts';
import type { Action } from '../kit/vocabulary.ts';
import { openingOf } from './export.ts';

const MAX_ANSWERS = 100_000;
const MAX_LENGTH = 24_000_000;
const MAX_GLOB_LENGTH = 1000;
const LEARNED_FROM = new Set(['model', 'operator', 'proxy', 'recording']);
/** The handlers that these rules stand in for. */
const LIVE = new Set(['llm', 'manual', 'proxy']);

interface Case {
  event: string;
  match: Fields;
  /** As JSON, in the order in which they were given. */
  answers: { connection: number; actions: string }[];
}

/** A credential in a condition becomes a wildcard. */
function conditionsFor(name: string, value: unknown): [string, unknown][] {
  const isHiding = leavesOf(value).some((text) => text.includes(HIDDEN));
  if (typeof value === 'string' && isHiding)
    return [
      [
        name,
        { $glob: value.replaceAll(HIDDEN, '*').replace(new RegExp(`(?<=^.{${MAX_GLOB_LENGTH - 1}}).+`, 's'), '*') },
      ],
    ];
  // In an object, a key that starts with $ would be taken for an operator.
  const needsParts = isHiding || (isFields(value) && Object.keys(value).some((key) => key.startsWith('$')));
  if (!needsParts) return [[name, value]];
  return Object.entries(value as Fields).flatMap(([key, inner]) =>
    /^[^.]+$/.test(key) ? conditionsFor(`${name}.${key}`, inner) : [],
  );
}

/** A real server's cookies are live credentials. */
function withoutCookies(action: Action): Action {
  const cookies = valueAt(action, ['headers', 'set-cookie']);
  const hidden = [cookies ?? []].flat().map((cookie) => String(cookie).replace(/=[^;]*/, '=redacted'));
  return cookies ? { ...action, headers: { ...(action.headers as Fields), 'set-cookie': hidden } } : action;
}

/** One rule for each run of the same answer. They count by connection if every connection had the same answers. */
function rulesFor({ event, match, answers }: Case, isStateless: boolean): WrittenHandler[] {
  const byConnection = new Map<number, string[]>();
  for (const { connection, actions } of answers)
    if (!byConnection.get(connection)?.push(actions)) byConnection.set(connection, [actions]);
  const longest = [...byConnection.values()].reduce((a, b) => (b.length > a.length ? b : a));
  const isPerConnection =
    !isStateless && [...byConnection.values()].every((one) => one.every((actions, at) => actions === longest[at]));
  const runs: { actions: string; times: number }[] = [];
  for (const actions of isPerConnection ? longest : answers.map((answer) => answer.actions)) {
    const last = runs.at(-1);
    if (last?.actions === actions) last.times++;
    else runs.push({ actions, times: 1 });
  }
  return runs.map(({ actions, times }, at) => ({
    event_pattern: event,
    ...(Object.keys(match).length > 0 && { match }),
    ...(at < runs.length - 1 && { times, ...(isPerConnection && { per: 'connection' }) }),
    handler: { type: 'static', ...(actions.includes('{{') && { literal: true }), actions: JSON.parse(actions) },
  }));
}

export class Lessons {
  /** How many answers there was no room for. */
  dropped = 0;
  #secrets: Secrets;
  #cases = new Map<number, Map<string, Case>>();
  #admitted = new Map<number, Set<string>>();
  #count = 0;
  #length = 0;

  constructor(secrets: Secrets, exchanges: readonly Exchange[] = []) {
    this.#secrets = secrets;
    for (const exchange of exchanges) this.add(exchange);
  }

  add({ question, outcome }: Exchange): void {
    const { owner, event, spec, conversation } = question;
    if (!outcome.ok || !LEARNED_FROM.has(String(outcome.by))) return;
    if (++this.#count > MAX_ANSWERS || this.#length > MAX_LENGTH) {
      this.dropped++;
      return;
    }
    if (spec.kind === 'gate') {
      const names = this.#admitted.get(owner.id) ?? new Set();
      this.#admitted.set(
        owner.id,
        outcome.actions[0]?.type === 'accept_login' ? names.add(String(question.fields.username)) : names,
      );
      return;
    }
    const meaning = withoutCredentials(meaningOf(question), this.#secrets);
    const match = Object.fromEntries(Object.entries(meaning).flatMap(([name, value]) => conditionsFor(name, value)));
    const actions = JSON.stringify(
      this.#secrets.redactAll(outcome.by === 'model' ? outcome.actions : outcome.actions.map(withoutCookies)),
    );
    const key = canonical([event, match]);
    const cases = this.#cases.get(owner.id) ?? new Map<string, Case>();
    const known = cases.get(key) ?? { event, match, answers: [] };
    const same = known.answers.findLast((answer, at) => at >= known.answers.length - 4 && answer.actions === actions);
    if (!same) this.#length += key.length + actions.length;
    known.answers.push({ connection: conversation.id, actions: same?.actions ?? actions });
    this.#cases.set(owner.id, cases.set(key, known));
  }

  /** In order of their events and conditions, so that a file changes only where the answers do. */
  rulesOf({ id, setup: { definition } }: Server | Client): WrittenHandler[] {
    const isStateless = 'stateless' in definition && definition.stateless;
    const cases = [...(this.#cases.get(id) ?? [])].filter(([, { event }]) => event in definition.events);
    const width = ([, { match }]: [string, Case]): number =>
      JSON.stringify(match).split('"$glob"').length - Object.keys(match).length;
    return cases
      .sort((a, b) => width(a) - width(b) || (a[0] < b[0] ? -1 : 1))
      .flatMap(([, one]) => rulesFor(one, isStateless));
  }

  /** The instance's handlers, with the rules where the model, an upstream or the operator was asked. */
  handlersOf(instance: Server | Client): WrittenHandler[] {
    const running = (instance.setup.action.event_handlers ?? []) as WrittenHandler[];
    const present = new Set(running.map(canonical));
    const first = running.findIndex(({ handler }) => LIVE.has(String(handler.type)));
    return running.toSpliced(
      first < 0 ? running.length : first,
      0,
      ...this.rulesOf(instance).filter((rule) => !present.has(canonical(rule))),
    );
  }

  /** The action that opens the instance with no model, upstream, operator or password. */
  frozen(instance: Server | Client, engine: Engine): Fields {
    const { action, definition } = instance.setup;
    const {
      instruction: _task,
      feedback_instructions: _feedback,
      on_miss: _miss,
      history: _history,
      ...kept
    } = openingOf(instance, engine);
    const { users, ...params } = action.startup_params ?? {};
    const isOpen =
      Object.values(definition.events).some(({ always }) => always) &&
      action.type === 'open_server' &&
      storeOf(action) === false;
    const names = isFields(users)
      ? Object.keys(users)
      : [...(this.#admitted.get(instance.id) ?? (isOpen ? ['*'] : []))];
    const logins = (users || names.length > 0 || this.#admitted.has(instance.id)) && {
      users: Object.fromEntries(names.map((name) => [name, null])),
    };
    const startup_params = { ...withoutCredentials(params, this.#secrets), ...logins };
    const tasks = (kept.scheduled_tasks as Fields[] | undefined)?.filter(
      (task) => task.actions || task.script_inline || task.script_path,
    );
    return this.#secrets.redactAll(
      withoutEmpty({
        ...kept,
        initial_memory: action.initial_memory,
        scheduled_tasks: tasks?.length ? tasks : undefined,
        startup_params: Object.keys(startup_params).length > 0 ? startup_params : undefined,
        store: action.type === 'open_server' ? storeOf(action) : undefined,
        event_handlers: this.handlersOf(instance).filter(({ handler }) => !LIVE.has(String(handler.type))),
      }),
    );
  }
}
