import type { Fields } from '../base/json.ts';
import type { Role } from '../kit/about.ts';
import type { AskOptions } from '../kit/peer.ts';
import type { Action, EventSpec } from '../kit/vocabulary.ts';
import { type Address, networkOf } from '../transport/address.ts';
import type { Fault } from '../transport/faults.ts';
import type { Memory } from './memory.ts';
import type { Resources } from './resources.ts';

/** An earlier exchange, cut down for prompts. */
export interface Turn {
  event: string;
  shown: string;
  actions: readonly Action[];
}

/** What the answer chain knows of an instance. */
export interface Owner {
  readonly id: number;
  /** A task that belongs to no instance is global. */
  readonly role: Role | 'global';
  readonly protocol: string;
  /** Where a server listens, or where a client connects. */
  readonly address: Address;
  readonly memory: Memory;
  readonly resources: Resources;
  readonly feedbackInstructions?: string;
}

/** What it knows of one connection. Nothing in here is ever shown with another connection's event. */
export interface Conversation {
  readonly id: number;
  readonly remote: Address;
  readonly memory: Memory;
  readonly history: Turn[];
  /** Aborts when the connection ends. */
  readonly signal: AbortSignal;
}

export interface QuestionOptions extends AskOptions {
  /** Handlers may answer, and the model is left out. */
  handlersOnly?: boolean;
}

export class Question {
  readonly event: string;
  readonly spec: EventSpec;
  readonly owner: Owner;
  readonly conversation: Conversation;
  readonly options: QuestionOptions | undefined;
  /** What fault handlers have marked its reply for. */
  spoiling: { fault: Fault; random: () => number } | undefined;
  #fields: Fields | (() => Fields);

  constructor(
    about: { event: string; spec: EventSpec; owner: Owner; conversation: Conversation },
    fields: Fields | (() => Fields),
    options?: QuestionOptions,
  ) {
    this.event = about.event;
    this.spec = about.spec;
    this.owner = about.owner;
    this.conversation = about.conversation;
    this.options = options;
    this.#fields = fields;
  }

  /** Built on first use: a catch-all rule never needs them. */
  get fields(): Fields {
    if (typeof this.#fields === 'function') this.#fields = this.#fields();
    return this.#fields;
  }

  /** Who is charged for a model call: a server's peer, by its address or its IPv6 /64. */
  get peerNetwork(): string | undefined {
    const { host } = this.conversation.remote;
    return this.owner.role === 'server' && host && this.conversation.remote !== this.owner.address
      ? networkOf(host, 32, 64)
      : undefined;
  }

  get signal(): AbortSignal {
    return this.options?.signal ?? this.conversation.signal;
  }
}
