import type { Model } from '../model/model.ts';
import type { BackendOptions } from '../model/options.ts';
import type { Console } from './console.ts';
import type { Flags } from './flags.ts';

export function backendOptions(flags: Flags): BackendOptions {
  const { ollamaUrl, openaiUrl, embeddedModel, useEmbedded } = flags;
  const apiKey = flags.apiKey || process.env.NETGET_API_KEY || process.env.OPENAI_API_KEY;
  return { model: flags.model || undefined, ollamaUrl, openaiUrl, apiKey, embeddedModel, useEmbedded };
}

async function createModel(flags: Flags, terminal: Console): Promise<Model> {
  const [{ Model }, { connectBackend, withModel }] = await Promise.all([
    import('../model/model.ts'),
    import('../model/connect.ts'),
  ]);
  const limits = {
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
  return new Model(
    (signal, name) => connectBackend(withModel(backendOptions(flags), name), terminal, terminal.log, signal),
    limits,
    terminal.log,
  );
}

/** The run's one model. None of its code loads until `model` is called. */
export function modelAccess(flags: Flags, terminal: Console): { model?: () => Promise<Model>; close(): Promise<void> } {
  let model: Promise<Model> | undefined;
  terminal.log.secrets.add(backendOptions(flags).apiKey);
  return {
    model: flags.model === false ? undefined : () => (model ??= createModel(flags, terminal)),
    close: async () => (await model)?.close(),
  };
}
