import { RunError } from '../base/errors.ts';
import type { ReplyForm } from './shape.ts';

/** What a local backend is asked to hold. Changing it makes Ollama reload the model, so it never varies. */
export const CONTEXT_TOKENS = 8192;

export interface Message {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export interface CompletionRequest {
  messages: Message[];
  shape: ReplyForm;
  maxTokens: number;
  temperature: number;
  seed: number | undefined;
  /** How many of the first messages are a lesson: the same for other sentences, and free of any peer's text. */
  lessonLength?: number;
}

export interface Tokens {
  prompt: number;
  output: number;
}

export interface Completion {
  text: string;
  /** Absent when the backend reports none. */
  tokens: Tokens | undefined;
  /** The reply was cut at `maxTokens`. */
  truncated: boolean;
}

export interface Backend {
  /** For the operator, such as "qwen3:4b (Ollama)". */
  readonly label: string;
  complete(request: CompletionRequest, signal: AbortSignal): Promise<Completion>;
  close?(): Promise<void>;
}

export type ModelFailure = 'unavailable' | 'overloaded' | 'over_budget' | 'bad_action';

/** A call that gave no usable reply. The message is for the operator and never reaches a peer. */
export class ModelError extends RunError {
  readonly failure: ModelFailure;
  /** What the failed call cost, when it got as far as a reply. */
  tokens: Tokens | undefined;

  constructor(failure: ModelFailure, message: string) {
    super(message);
    this.failure = failure;
  }
}

/** Nothing answers at the backend's address. Unlike a missing model, that may mend itself. */
export class Unreachable extends ModelError {
  constructor(message: string) {
    super('unavailable', message);
  }
}
