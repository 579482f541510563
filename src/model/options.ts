import type { QueueLimits } from './queue.ts';

/** Which backend to use. With none named: Ollama if it answers, else the embedded model. */
export interface BackendOptions {
  model?: string;
  ollamaUrl?: string;
  openaiUrl?: string;
  apiKey?: string;
  embeddedModel?: string;
  useEmbedded?: boolean;
}

/** What replicas have in common. Only `spent` rejects when it cannot be reached. */
export interface SharedModelState {
  spent(): Promise<{ window: number; total: number }>;
  spend(tokens: number): Promise<void>;
  recall(key: string): Promise<string | undefined>;
  /** Gives whether it is kept. */
  keep(key: string, reply: string, secs: number): Promise<boolean>;
}

export interface CallLimits extends QueueLimits {
  /** For the whole run. */
  tokenTotal?: number;
  /** Calls a minute for each peer. 0 lifts the limit. */
  peerRate?: number;
  /** How long a reply to a stateless question is used again. */
  cacheSecs?: number;
  shared?: SharedModelState;
  requestTimeoutSecs: number;
  /** 0 means no budget. */
  tokenLimit: number;
  tokenWindowSecs: number;
  maxTokens?: number;
  temperature?: number;
  seed?: number;
}

/** How a front door takes part in installing a model. */
export interface Installer {
  /** Resolves when the operator agrees to `what`, and otherwise throws an error that says how to go on. */
  consent(what: string): Promise<void>;
  progress(task: string, done: number, total: number): void;
}
