import type { Completion, CompletionRequest } from '../backend.ts';

export interface Job extends Omit<CompletionRequest, 'shape'> {
  id: number;
  grammar: string;
}

export type ToLlama = { job: Job } | { cancel: number };

/** Id 0 reports the loading of the model, and carries no completion. */
export type FromLlama = { id: number; completion?: Completion; error?: string };
