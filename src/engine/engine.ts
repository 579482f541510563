import { type Intercept, Intercepts } from '../answer/intercepts.ts';
import { FieldError, messageOf, type RunError, under } from '../base/errors.ts';
import type { Client } from './client.ts';
import { type Document, documentOf } from './document.ts';
import { eventLine } from './exchange-line.ts';
import { Feedback } from './feedback.ts';
import { Holdings } from './holdings.ts';
import type { Instance } from './instance.ts';
import { Journal } from './journal.ts';
import { resetInstance } from './lifecycle.ts';
import { type OpenClient, type OpenServer, parseOperatorAction } from './operator-actions.ts';
import { Preparation, type Step } from './preparation.ts';
import { Roster } from './roster.ts';
import { runTask } from './run-task.ts';
import { Scheduler } from './scheduler.ts';
import type { Server } from './server.ts';
import { discard } from './setup.ts';
import type { EngineOptions, World } from './world.ts';

/** A document that has passed every check that needs no network. */
export interface Checked {
  usesModel: boolean;
  opensServers: boolean;
  /** Runs the actions in order, and stops at the first that fails. It gives what each made: an instance, rows or nothing. */
  apply(): Promise<unknown[]>;
  /** Frees what was compiled for actions that have not run. */
  discard(): Promise<void>;
}

type OnOpen = (instance: Server | Client, updated: boolean) => void;

/** Runs operator actions, and holds the instances that they open. Every front door uses one. */
export class Engine {
  readonly roster: Roster = new Roster();
  readonly journal: Journal = new Journal();
  readonly intercepts: Intercepts;
  readonly holdings: Holdings;
  readonly scheduler: Scheduler;
  /** Of the instances that failed after they had opened. */
  readonly failures: RunError[] = [];
  #world: World;
  #feedback: Feedback;
  #lastId = 0;
  #closed = false;
  #onOpen: OnOpen | undefined;

  constructor(options: EngineOptions & { onOpen?: OnOpen }) {
    const { log, root = process.cwd() } = options;
    this.#onOpen = options.onOpen;
    this.intercepts = new Intercepts();
    this.intercepts.listen(({ id, question }: Intercept) =>
      log.traffic(
        'info',
        () => `#${question.owner.id} ${eventLine(question, log.secrets)} waits for you as intercept ${id}`,
      ),
    );
    this.holdings = new Holdings(root, log, options.capture);
    this.scheduler = new Scheduler((task, scope, execution, signal) =>
      runTask({ task, scope, execution, signal }, this.roster, this.#world).catch((error: unknown) => {
        if (!signal.aborted) log.traffic('warn', () => `Task ${task.fields.task_id} failed: ${messageOf(error)}`);
      }),
    );
    this.#world = {
      ...options,
      root,
      journal: this.journal,
      intercepts: this.intercepts,
      holdings: this.holdings,
      scheduler: this.scheduler,
      nextId: () => ++this.#lastId,
      apply: (actions) => this.apply(documentOf(actions)),
      feedback: (id, feedback) => this.#feedback.add(id, feedback),
      ending: (instance) => this.#ending(instance),
      ended: (instance) => this.#ended(instance),
    };
    this.#feedback = new Feedback(this.roster, this.#world);
  }

  get servers(): Server[] {
    return this.roster.servers;
  }

  get clients(): Client[] {
    return this.roster.clients;
  }

  get search(): EngineOptions['search'] {
    return this.#world.search;
  }

  set search(search: EngineOptions['search']) {
    this.#world.search = search;
  }

  /** Validates and compiles all of a document, so that a bad one starts nothing. */
  async check(document: Document): Promise<Checked> {
    const steps: Step[] = [];
    const free = async (): Promise<void> => void (await Promise.all(steps.splice(0).map(discard)));
    const guarded = async (work: () => Promise<void>): Promise<void> => {
      try {
        await work();
      } catch (error) {
        await free();
        throw error instanceof FieldError ? document.blame(error) : error;
      }
    };
    const preparation = new Preparation(this.roster, this.#world, (instance, updated) => {
      this.roster.touch(instance.id);
      if (this.#closed) void instance.close();
      else this.#onOpen?.(instance, updated);
    });
    await guarded(async () => {
      for (const [index, written] of document.actions.entries()) {
        steps.push(await under([index], async () => preparation.step(parseOperatorAction(written))));
      }
    });
    const apply = async (): Promise<unknown[]> => {
      const results: unknown[] = [];
      await guarded(async () => {
        for (let index = 0; steps[0] && !this.#closed; index++) {
          results.push(await under([index], async () => steps[0]?.run()));
          steps.shift();
        }
        await free();
      });
      return results;
    };
    return {
      usesModel: steps.some(({ chain, tasks = [] }) => chain?.usesModel || tasks.some((task) => task.chain?.usesModel)),
      opensServers: steps.some(({ serves }) => serves),
      apply,
      discard: free,
    };
  }

  async apply(document: Document): Promise<void> {
    await (await this.check(document)).apply();
  }

  /** Puts an instance back as `opening` made it, with its id and its port. */
  reset(id: number, opening: unknown): Promise<Server | Client> {
    return resetInstance(id, parseOperatorAction(opening) as OpenServer | OpenClient, this.roster, this.#world);
  }

  async close(): Promise<void> {
    this.#closed = true;
    const tasksEnded = this.scheduler.close();
    await Promise.all(this.clients.map((client) => client.close()));
    await Promise.all(this.servers.map((server) => server.close()));
    await tasksEnded;
    await this.holdings.close();
  }

  /** An instance that a restart has replaced, or that never took its place, owns nothing. */
  #isCurrent(instance: Instance): boolean {
    return this.roster.get(instance.id) === instance;
  }

  #ending(instance: Instance): void {
    if (!this.#isCurrent(instance)) return;
    this.scheduler.endFor(instance.id);
    this.#feedback.end(instance.id);
  }

  async #ended(instance: Instance): Promise<void> {
    if (!this.#isCurrent(instance)) return;
    if (instance.failure) this.failures.push(instance.failure);
    await this.holdings.release(instance.ownerName).catch((error: unknown) => instance.warn(messageOf(error)));
    if (this.#isCurrent(instance)) this.roster.remove(instance.id);
  }
}
