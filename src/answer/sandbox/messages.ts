import type { MessagePort } from 'node:worker_threads';

export interface Setup {
  memoryMb: number;
  /** Where the reply to a service call arrives. */
  replies: MessagePort;
  /** Set to 1 once it has. The worker blocks on this, since a script's calls are synchronous. */
  replied: Int32Array;
}

export interface Source {
  code: string;
  resident: boolean;
}

export interface Job {
  script: number;
  /** Sent with a worker's first job for the script. */
  source?: Source;
  /** Which copy of a resident script's variables to use: a connection's id, or 0 for the shared one. */
  copy: number;
  /** JSON. Without it, the script is only compiled. */
  input?: string;
  timeoutMs: number;
}

export type ToWorker = { job: Job } | { forget: { script: number; copy?: number } };

export type FromWorker = Result | { call: string };

export interface Result {
  output?: string;
  error?: string;
  /** Which limit stopped the script. */
  limit?: 'time' | 'memory';
  /** The engine's state can no longer be trusted, so the worker must go. */
  broken?: boolean;
  /** What the script logged besides its answer. */
  notes?: string[];
}
