import type { BackendOptions, CallLimits } from '../model/options.ts';
import type { Flags } from './flags.ts';

export function backendOptions(flags: Flags): BackendOptions {
  const { ollamaUrl, openaiUrl, embeddedModel, useEmbedded } = flags;
  const apiKey = flags.apiKey || process.env.NETGET_API_KEY || process.env.OPENAI_API_KEY;
  return { model: flags.model || undefined, ollamaUrl, openaiUrl, apiKey, embeddedModel, useEmbedded };
}

export function callLimits(flags: Flags): CallLimits {
  return {
    maxConcurrent: flags.llmMaxConcurrent,
    maxQueued: flags.llmMaxQueued,
    queueTimeoutSecs: flags.llmQueueTimeout,
    requestTimeoutSecs: flags.llmRequestTimeout,
    tokenLimit: flags.llmTokenLimit ?? 0,
    tokenWindowSecs: flags.llmTokenWindow,
    maxTokens: flags.llmMaxTokens,
    temperature: flags.llmTemperature,
    seed: flags.llmSeed,
  };
}
