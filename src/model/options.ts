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

export interface CallLimits extends QueueLimits {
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
