import type { Chain } from '../answer/chain.ts';
import { RunError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { type LoadedPart, obtainPart } from '../base/parts.ts';
import type { Role } from '../kit/about.ts';
import type { GrantedFiles } from '../stores/files/granted-files.ts';
import { Scope } from './scope.ts';
import type { Setup } from './setup.ts';
import type { World } from './world.ts';

/** What servers and clients share: an id, a setup that can be swapped while they run, and an orderly end. */
export abstract class Instance<S extends Setup = Setup> extends Scope {
  abstract override readonly role: Role;
  readonly id: number;
  readonly protocol: string;
  setup: S;
  /** Set when it ended because its transport or a step failed. */
  failure: RunError | undefined;
  /** Earlier chains, until the questions that they took are answered. */
  #retiring = new Set<Chain>();
  #closing: Promise<void> | undefined;
  #ending = new AbortController();

  constructor(id: number, setup: S, world: World) {
    super(world);
    this.id = id;
    this.protocol = setup.protocol;
    this.setup = setup;
    this.memory.text = setup.action.initial_memory ?? '';
  }

  get params(): Fields {
    return this.setup.params;
  }

  get chain(): Chain {
    return this.setup.chain;
  }

  get feedbackInstructions(): string | undefined {
    return this.setup.action.feedback_instructions;
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  abstract start(): Promise<void>;

  /** Answers from `setup` from now on. No connection notices. */
  adopt(setup: S): void {
    const old = this.chain;
    this.setup = setup;
    this.#retiring.add(old);
    void this.answered()
      .then(() => old.close())
      .then(() => this.#retiring.delete(old));
  }

  /** Resolves once the sockets are closed and every open question is in the journal. */
  close(): Promise<void> {
    this.#closing ??= Promise.resolve().then(async () => {
      this.world.ending(this);
      this.#ending.abort();
      await this.disconnect();
      await Promise.all([this.chain, ...this.#retiring].map((chain) => chain.close()));
      await this.answered();
      await this.world.ended(this);
    });
    return this.#closing;
  }

  protected fail(problem: string): void {
    if (this.closed) return;
    this.failure = new RunError(`${this.label}: ${problem}.`);
    this.world.log.error(this.failure.message);
    void this.close();
  }

  protected async obtain(part: LoadedPart): Promise<void> {
    const { mayDownload, log } = this.world;
    const agrees = async (question: string): Promise<boolean> => {
      const agreed = Boolean(await mayDownload?.(question));
      if (agreed) log.info(`Installing ${part.about}…`);
      return agreed;
    };
    await obtainPart(part, agrees, this.#ending.signal);
  }

  protected override get files(): GrantedFiles | undefined {
    return this.setup.files;
  }

  protected abstract disconnect(): Promise<void>;
}
