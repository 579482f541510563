import type { CallLimits } from '../model/options.ts';

/** The limits on model calls, where no flag sets them. */
export const DEFAULT_LIMITS: CallLimits = {
  maxConcurrent: 1,
  maxQueued: 128,
  queueTimeoutSecs: 120,
  requestTimeoutSecs: 300,
  tokenLimit: 0,
  tokenWindowSecs: 60,
};
