import { mergeHandlers, type WrittenHandler } from '../answer/written-rules.ts';
import { UsageError } from '../base/errors.ts';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Client } from '../engine/client.ts';
import type { Engine } from '../engine/engine.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import type { Server } from '../engine/server.ts';
import { storeOf } from '../engine/setup.ts';
import { restsOnStore } from '../kit/server.ts';
import { findProtocol } from '../protocols/registry.ts';
import { aimed } from './aiming.ts';
import { spelledSteps } from './client-hints.ts';
import { isCommand, planCommand } from './commands.ts';
import type { PlannerOptions } from './drafting.ts';
import { type Hints, readHints } from './hints.ts';
import { planClient } from './plan-client.ts';
import { planServer } from './plan-server.ts';
import { planStore } from './plan-store.ts';
import { plan, readyModel } from './planner.ts';
import { answerQuestion } from './questions.ts';

const MAX_EARLIER = 3;
const LEAD_IN = /^\s*(?:(?:ok(?:ay)?|oh|hmm+|actually|great|thanks|now|next|then|and|also|please)[\s,]+)+/i;
const OPENS =
  /^(?:start|open|run|launch|act\s+as|be\b|connect|spin\s+up|set\s+up|an?\b|another)|\b(?:another|a\s+(?:new|second))\s+(?:\w+\s+)?(?:server|client)\b/i;
const MOVES = /^(?:move|rebind|switch|change)\b.*?\bto\s+port\s+(\d+)\W*$/i;
const NUMBERED = /\b(?:(?:on|for|to|in|of)\s+)?(?:server|client)\s+#?(\d+)\b[:,]?/i;

/** Reads the sentences that come once something is running. The model is never shown anything that a peer wrote. */
export class FollowUps {
  #engine: Engine;
  #options: PlannerOptions;
  #earlier: string[];

  constructor(engine: Engine, options: PlannerOptions, earlier: string[] = []) {
    this.#engine = engine;
    this.#options = options;
    this.#earlier = earlier;
  }

  /** What `sentence` comes to: operator actions to apply, or the answer to a question. */
  async read(
    sentence: string,
    signal: AbortSignal = this.#options.signal,
  ): Promise<{ actions: unknown[] } | { answer: string }> {
    const text = sentence.replace(LEAD_IN, '').trim();
    const hints = readHints(text);
    const subject = this.#subjectOf(text, hints);
    const answer = answerQuestion(text, subject, this.#engine, this.#options.log.secrets);
    if (answer !== undefined) return { answer };
    const actions = await this.#plan(text, hints, subject, { ...this.#options, signal });
    this.#earlier = [...this.#earlier, text].slice(-MAX_EARLIER);
    return { actions };
  }

  async #plan(
    text: string,
    hints: Hints,
    subject: Server | Client | undefined,
    options: PlannerOptions,
  ): Promise<unknown[]> {
    const port = MOVES.exec(text)?.[1];
    if (port && subject?.role === 'server')
      return [{ type: 'update_server', server_id: subject.id, port: Number(port) }];
    const spelled =
      subject?.role === 'client' && !hints.remote && spelledSteps(text.replace(NUMBERED, ''), subject.setup.definition);
    if (spelled) return spelled.map((action) => ({ type: 'send_to_client', client_id: subject.id, action }));
    if (isCommand(text, subject))
      return planCommand(await readyModel(options), text, subject, this.#engine, {
        ...options,
        earlier: this.#earlier,
      });
    if (!subject || this.#opens(text, hints, subject)) return plan(text, options);
    const { entry } = findProtocol(subject.protocol);
    const request = (hints.remote ? hints.rest : text).replace(NUMBERED, '').trim();
    if (subject.role === 'server') return [await this.#change(subject, request, options)];
    const { type, protocol, remote_addr, interface: name, startup_params, allow_targets } = subject.setup.action;
    const base = withoutEmpty({ type, protocol, remote_addr, interface: name, startup_params, allow_targets });
    const {
      steps = [],
      instruction,
      listen,
      scheduled_tasks,
    } = await planClient(await readyModel(options), entry, base, request, options);
    const changes = withoutEmpty({ instruction, listen, scheduled_tasks });
    return [
      ...(Object.keys(changes).length > 0 ? [{ type: 'update_client', client_id: subject.id, ...changes }] : []),
      ...steps.map((action) => ({ type: 'send_to_client', client_id: subject.id, action })),
    ];
  }

  /** The instance that the sentence names by number, protocol or role, or else the one touched last. */
  #subjectOf(text: string, { protocol }: Hints): Server | Client | undefined {
    const { roster } = this.#engine;
    const id = NUMBERED.exec(text)?.[1];
    if (id) return roster.departed.get(Number(id)) ?? roster.instance(Number(id));
    const role = /\bthe\s+(?:\w+\s+)?(server|client)\b/i.exec(text)?.[1]?.toLowerCase();
    const fitting = roster.byRecency.filter((instance) => !role || instance.role === role);
    // A path with something to say is for a server, even straight after a client was used.
    const serves = /^(?:make|have|let|add)\b|\/\S*\s+(?:should|says|gives|returns)\b/i.test(text);
    return (
      fitting.findLast(
        (instance) => instance.protocol === protocol?.entry?.name && (!serves || instance.role === 'server'),
      ) ??
      fitting.findLast((instance) => serves && instance.role === 'server') ??
      fitting.at(-1) ??
      [...roster.departed.values()].at(-1)
    );
  }

  #opens(text: string, { protocol, port, remote, interface: name }: Hints, subject: Server | Client): boolean {
    if (remote)
      return subject.role !== 'client' || /^connect\b/i.test(text) || remote !== subject.setup.action.remote_addr;
    if (!protocol || protocol.weight < 0 || NUMBERED.test(text)) return false;
    const elsewhere =
      (port !== undefined && port !== subject.address.port) ||
      (name !== undefined && name !== subject.address.interface);
    return elsewhere || OPENS.test(text) || (protocol.index === 0 && protocol.entry?.name !== subject.protocol);
  }

  /** The model writes rules for the sentence alone, and code fits them in among the running ones. */
  async #change(server: Server, request: string, options: PlannerOptions): Promise<Fields> {
    const running = server.setup.action;
    const { entry } = findProtocol(server.protocol);
    const {
      fields,
      rest: left,
      logins,
    } = await planStore(() => readyModel(options), entry, request, options, running.data);
    const merged = Object.entries(logins).map(([name, added]) => [
      name,
      { ...(running.startup_params?.[name] as Fields), ...added },
    ]);
    const update = {
      type: 'update_server',
      server_id: server.id,
      ...fields,
      ...(merged.length > 0 && { startup_params: Object.fromEntries(merged) }),
    };
    if (!left) return update;
    const handlers = (running.event_handlers ?? []) as WrittenHandler[];
    const base: OpenServer = withoutEmpty({
      type: running.type,
      protocol: running.protocol,
      interface: running.interface,
      startup_params: running.startup_params,
      files: running.files,
      ...((restsOnStore(server.definition) || running.data !== undefined) &&
        storeOf(running) !== false && { data: running.data ?? [] }),
    });
    const change = await planServer(await readyModel(options), entry, base, aimed(left, handlers), options);
    // The store would answer before the model, so the model's share needs a handler of its own.
    const storeAnswers = storeOf(running) !== false;
    const [main] = Object.entries(server.definition.events).find(([, spec]) => spec.kind === 'request') ?? [];
    const rest =
      change.instruction && !change.store && storeAnswers
        ? [{ event_pattern: String(main), handler: { type: 'llm' } }]
        : [];
    const added = [...((change.event_handlers ?? []) as WrittenHandler[]), ...rest];
    if (added.length === 0 && !change.instruction && !change.scheduled_tasks && merged.length === 0)
      throw new UsageError('That changes nothing. Reword it.');
    return withoutEmpty({
      ...update,
      event_handlers: mergeHandlers(handlers, added),
      instruction: change.instruction && [running.instruction, change.instruction].filter(Boolean).join('\n'),
      files: change.files,
      scheduled_tasks: change.scheduled_tasks,
      model: change.model,
    });
  }
}
