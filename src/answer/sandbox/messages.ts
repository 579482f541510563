import type { MessagePort } from 'node:worker_threads';

export interface Setup {
  memoryMb: number;
  /** Where the reply to a service call arrives. */
  replies: MessagePort;
  /** Set to 1 once it has. The worker blocks on this, since a script's calls are synchronous. */
  replied: Int32Array;
  board: SharedArrayBuffer;
}

export interface Source {
  code: string;
  resident: boolean;
}

export interface Job {
  script: number;
  /** Which copy of a resident script's variables to use: a connection's id, or 0 for the shared one. */
  copy: number;
  /** JSON. Without it, the script is only compiled. */
  input?: string;
  timeoutMs: number;
}

export interface Batch {
  /** Of the scripts that this worker has not had yet. */
  sources: [script: number, Source][];
  jobs: Job[];
  /** Dropped once the jobs are done. */
  forgotten: { script: number; copy?: number }[];
}

/** `job` counts within the batch. A plain output goes on the board instead. */
export type FromWorker = 'idle' | { job: number; result: Result } | { job: number; call: string };

export interface Result {
  /** The thread has given the job back, to be run elsewhere or later. */
  isNotStarted?: boolean;
  output?: string;
  error?: string;
  /** Which limit stopped the script. */
  limit?: 'time' | 'memory';
  /** The engine's state can no longer be trusted, so the worker must go. */
  broken?: boolean;
  /** What the script logged besides its answer. */
  notes?: string[];
}
