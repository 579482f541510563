import { isDeepStrictEqual } from 'node:util';
import type { Outcome } from '../answer/outcome.ts';
import { Question } from '../answer/question.ts';
import { RunError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { after, type MaybeAsync, Turns } from '../base/maybe-async.ts';
import type { Dialogue } from '../kit/client.ts';
import type { Action, EventSpec } from '../kit/vocabulary.ts';
import { formatAddress, isAllowed, type Target } from '../transport/address.ts';
import type { ClientSetup } from './client-setup.ts';
import { ConnectionState } from './connection-state.ts';
import { Instance } from './instance.ts';
import { connectionProblem } from './network-errors.ts';
import type { World } from './world.ts';

/** How long a chain of reactions to one step may grow. */
const MAX_DEPTH = 16;
/** Reactions can branch, so their number for one step is capped too. */
const MAX_REACTIONS = 256;

interface Errand {
  action: Action;
  /** 0 for the operator's own, and one more for each reaction to a reaction. */
  depth: number;
}

export class Client extends Instance<ClientSetup> {
  readonly role = 'client';
  readonly address: Target;
  readonly connection: ConnectionState;
  #steps: readonly Action[];
  #dialogue: Dialogue | undefined;
  #errands = new Turns();
  #events = new Turns();
  #reactions: Errand[] = [];
  #current: Errand | undefined;
  #stepsLeft: number;
  /** What it set out to do: its steps, and the answer to its opening. */
  #agenda: readonly Action[];

  constructor(id: number, setup: ClientSetup, world: World) {
    super(id, setup, world);
    this.#steps = this.#agenda = setup.steps;
    this.#stepsLeft = setup.steps.length;
    this.address = setup.target;
    this.connection = new ConnectionState(id, setup.target);
  }

  get listens(): boolean {
    return this.setup.listens;
  }

  /** Resolves once connected. The steps then run on their own. */
  async start(): Promise<void> {
    if (this.setup.definition.part) await this.obtain(this.setup.definition.part);
    const tap =
      this.world.capture && !this.setup.definition.local ? await this.world.holdings.capture(this) : undefined;
    // It waits a turn, so that a reaction to an event that is reported at once queues behind the connection.
    const connecting = Promise.resolve()
      .then(() =>
        this.setup.definition.connect({
          target: { ...this.address, tap },
          params: this.params as { reply_timeout_secs: number },
          signal: this.connection.signal,
          hasSteps: this.#steps.length > 0,
          report: (event, fields, printed) => this.#events.take(() => this.#report(event, fields, printed)),
          mayReach: (address, mustBeListed) =>
            isAllowed(address, [...(mustBeListed ? [] : [this.address.host]), ...this.setup.reach.allowTargets]),
          idle: () => this.idle(),
          ended: (error) => void this.#ended(error),
          warn: (message) => this.warn(message),
        }),
      )
      .then((dialogue) => {
        this.#dialogue = dialogue;
      });
    void this.#errands.take(() =>
      connecting.then(
        () => this.#runSteps(),
        () => {},
      ),
    );
    await connecting.catch((error: unknown) => {
      if (error instanceof RunError && (this.address.interface || this.setup.definition.local)) throw error;
      throw new RunError(`Cannot connect to ${formatAddress(this.address)}: ${connectionProblem(error)}.`);
    });
  }

  /** Runs one more action, after those that are already waiting. Resolves when its reply is in. */
  async send(written: unknown): Promise<void> {
    const action = this.setup.read(written);
    await this.#errands.take(() => {
      if (this.closed) throw new RunError(`${this.label} is disconnected, so ${action.type} was not sent.`);
      return this.#run(action);
    });
  }

  /** Resolves when no step, reaction or answer is outstanding. */
  async idle(): Promise<void> {
    while (this.#errands.waiting + this.#events.waiting > 0)
      await Promise.all([this.#errands.idle(), this.#events.idle()]);
  }

  protected async disconnect(): Promise<void> {
    this.connection.end();
    await this.#dialogue?.close();
  }

  async #runSteps(): Promise<void> {
    await this.#run(undefined);
    for (const step of this.#steps) {
      if (this.closed) return;
      this.#stepsLeft--;
      await this.#run(step);
    }
  }

  /** Performs `action`, and then all that handlers do in reply, before anything else is sent. */
  async #run(action: Action | undefined): Promise<void> {
    if (action) await this.#perform({ action, depth: 0 });
    for (let count = 0; !this.closed; count++) {
      await this.#events.idle();
      const reaction = this.#reactions.shift();
      if (!reaction) return;
      if (reaction.depth > MAX_DEPTH || count >= MAX_REACTIONS) {
        this.#reactions = [];
        const message = `stopped reacting to replies: the limits are ${MAX_DEPTH} deep and ${MAX_REACTIONS} in all`;
        // The reactions may have used up the log's allowance for traffic, and a step's warning must not be lost.
        return action ? this.world.log.warn(`${this.label}: ${message}`) : this.warn(message);
      }
      await this.#perform(reaction);
    }
  }

  async #perform(errand: Errand): Promise<void> {
    const { action } = errand;
    const effect = this.setup.definition.actions[action.type]?.effect;
    if (effect === 'closed') return void this.close();
    if (effect === 'waiting') return;
    this.#current = errand;
    try {
      await this.#dialogue?.perform(action);
      await this.#events.idle();
    } catch (error) {
      this.fail(`${action.type} to ${formatAddress(this.address)} failed: ${connectionProblem(error)}`);
    } finally {
      this.#current = undefined;
    }
  }

  #report(event: string, fields: Fields, printed: string | undefined): MaybeAsync<void> {
    if (this.closed) return;
    const spec = this.setup.definition.events[event] as EventSpec;
    const cause = this.#current;
    // With steps to run, a model that was asked how to begin would do the errands twice.
    const options = { handlersOnly: spec.opening && this.#steps.length > 0, bytes: printed?.length };
    const question = new Question({ event, spec, owner: this, conversation: this.connection }, fields, options);
    return after(this.answer(question, this.chain), (outcome) => {
      const handled = outcome.ok && (outcome.by === 'rule' || outcome.by === 'script');
      if (printed && !handled) this.world.print(printed);
      // With no steps, the opening's answer is the first step.
      if (!outcome.ok && spec.opening && this.#steps.length === 0) this.fail('it has nothing to send');
      this.#react(outcome, cause);
      if (outcome.ok && spec.opening) this.#agenda = [...this.#agenda, ...outcome.actions];
    });
  }

  #react(outcome: Outcome, cause: Errand | undefined): void {
    if (!outcome.ok) return;
    // Small models answer a reply by sending its request or an earlier one again, and a client never starts over.
    const repeats = (action: Action): boolean =>
      outcome.by === 'model' &&
      !this.setup.definition.actions[action.type]?.effect &&
      [cause?.action, ...this.#agenda].some((sent) => isDeepStrictEqual(action, sent));
    const fresh = outcome.actions.filter((action) => !repeats(action));
    if (fresh.length === 0) return;
    if (this.#reactions.length >= MAX_REACTIONS) {
      this.warn(`dropped a reaction: ${MAX_REACTIONS} are waiting`);
      return;
    }
    this.#reactions.push(...fresh.map((action) => ({ action, depth: (cause?.depth ?? 0) + 1 })));
    if (this.#errands.waiting < 2) void this.#errands.take(() => this.#run(undefined));
  }

  async #ended(error: unknown): Promise<void> {
    await this.#events.idle();
    if (error) this.fail(`the connection to ${formatAddress(this.address)} broke: ${connectionProblem(error)}`);
    const unsent = this.#steps.slice(this.#steps.length - this.#stepsLeft);
    if (unsent.some(({ type }) => !this.setup.definition.actions[type]?.effect))
      this.fail('the server hung up before every step was sent');
    await this.close();
  }
}
