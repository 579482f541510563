import type { BackendOptions, CallLimits } from '../model/options.ts';
import type { Flags } from './flags.ts';

const SHARED_CACHE_SECS = 300;

export function backendOptions(flags: Flags): BackendOptions {
  const { ollamaUrl, openaiUrl, embeddedModel, useEmbedded } = flags;
  const apiKey = flags.apiKey || process.env.NETGET_API_KEY || process.env.OPENAI_API_KEY;
  return { model: flags.model || undefined, ollamaUrl, openaiUrl, apiKey, embeddedModel, useEmbedded };
}

export function callLimits(flags: Flags, shared: CallLimits['shared']): CallLimits {
  return {
    maxConcurrent: flags.llmMaxConcurrent,
    maxQueued: flags.llmMaxQueued,
    queueTimeoutSecs: flags.llmQueueTimeout,
    requestTimeoutSecs: flags.llmRequestTimeout,
    tokenLimit: flags.llmTokenLimit ?? 0,
    tokenWindowSecs: flags.llmTokenWindow,
    tokenTotal: flags.llmTokenTotal,
    peerRate: flags.llmPeerRate,
    cacheSecs: flags.llmCacheSecs ?? (shared ? SHARED_CACHE_SECS : 0),
    shared,
    maxTokens: flags.llmMaxTokens,
    temperature: flags.llmTemperature,
    seed: flags.llmSeed ?? flags.seed,
  };
}
