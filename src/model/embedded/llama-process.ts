// The entry of the process that holds the embedded model. Its arguments are the runtime's folder and the GGUF file.
import { randomInt } from 'node:crypto';
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../../base/errors.ts';
import { cacheFolder } from '../../base/folders.ts';
import { Turns } from '../../base/maybe-async.ts';
import { CONTEXT_TOKENS, type Completion, type Message } from '../backend.ts';
import { LessonCache } from './lesson-cache.ts';
import type { FromLlama, Job, ToLlama } from './messages.ts';
import type { ChatItem, Runtime } from './runtime-api.ts';

// Reading a prompt cannot be interrupted, so it goes in slices with a look at the cancellations between.
const PROMPT_SLICE = 256;
/** A small model can repeat a phrase until its tokens run out. A quote ends a match, so JSON's own repeats are free.
 * Without `lastTokens` the runtime looks back over nothing. */
const LOOP_BREAKER = { strength: 0.8, allowedLength: 24, lastTokens: 512, sequenceBreakers: ['"'] };
const LESSON_CACHE_MB = 512;

const [runtimeFolder = '', modelPath = ''] = process.argv.slice(2);
const active = new Set<number>();

function send(message: FromLlama): void {
  process.send?.(message);
}

function toChatItem({ role, content }: Message): ChatItem {
  return role === 'assistant' ? { type: 'model', response: [content] } : { type: role, text: content };
}

function openLessonCache(): LessonCache {
  const { size, mtimeMs } = statSync(modelPath);
  const given = Number.parseInt(process.env.NETGET_LESSON_CACHE_MB ?? '', 10);
  const model = JSON.stringify([runtimeFolder, modelPath, size, mtimeMs]);
  return new LessonCache(join(cacheFolder(), 'lessons'), model, (given >= 0 ? given : LESSON_CACHE_MB) * 2 ** 20);
}

async function load(): Promise<(job: Job) => Promise<Completion>> {
  const entry = createRequire(join(runtimeFolder, 'package.json')).resolve('node-llama-cpp');
  const runtime: Runtime = await import(pathToFileURL(entry).href);
  const gpu = process.platform === 'darwin' && process.arch === 'arm64' ? 'metal' : false;
  // More threads than cores makes it a hundred times slower.
  const threads = Math.min(availableParallelism(), 16);
  const llama = await runtime.getLlama({ gpu, build: 'never', skipDownload: true, maxThreads: threads });
  const model = await llama.loadModel({ modelPath });
  const contextSize = Math.min(CONTEXT_TOKENS, model.trainContextSize);
  const sequence = (await model.createContext({ contextSize, threads })).getSequence();
  const chat = runtime.resolveChatWrapper(model, { customWrapperSettings: { qwen: { thoughts: 'discourage' } } });

  const lessons = openLessonCache();

  function tokensOf(messages: readonly Message[]): number[] {
    const chatHistory: ChatItem[] = [...messages.map(toChatItem), { type: 'model', response: [] }];
    return chat.generateContextState({ chatHistory }).contextText.tokenize(model.tokenizer);
  }

  async function read(tokens: number[], { id }: Job): Promise<void> {
    while (active.has(id) && sequence.nextTokenIndex < tokens.length) {
      const start = sequence.nextTokenIndex;
      await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(start, start + PROMPT_SLICE));
    }
    if (!active.has(id)) throw new Error('cancelled');
  }

  async function readLesson(prompt: number[], job: Job): Promise<void> {
    const alone = tokensOf([...job.messages.slice(0, job.lessonLength), { role: 'user', content: '' }]);
    const lesson = prompt.slice(
      0,
      Math.max(
        0,
        alone.findIndex((token, at) => token !== prompt[at]),
      ),
    );
    if (sequence.nextTokenIndex >= lesson.length || (await lessons.restore(lesson, sequence))) return;
    await read(lesson, job);
    await lessons.keep(lesson, sequence);
  }

  return async (job) => {
    const prompt = tokensOf(job.messages);
    const room = Math.min(job.maxTokens, contextSize - prompt.length - 1);
    if (room < 1) throw new Error(`the prompt has ${prompt.length} tokens, and the model holds ${contextSize}`);
    // What the last call shares with this one stays evaluated.
    await sequence.adaptStateToTokens(prompt.slice(0, -1), false);
    if (job.lessonLength) await readLesson(prompt, job);
    await read(prompt.slice(0, -1), job);
    const grammar = await llama.createGrammar({ grammar: job.grammar });
    const output: number[] = [];
    for await (const token of sequence.evaluate(prompt.slice(sequence.nextTokenIndex), {
      grammarEvaluationState: new runtime.LlamaGrammarEvaluationState({ model, grammar }),
      dryRepeatPenalty: LOOP_BREAKER,
      temperature: job.temperature,
      seed: job.seed ?? randomInt(2 ** 31),
    })) {
      if (output.push(token) === room || !active.has(job.id)) break;
    }
    const tokens = { prompt: prompt.length, output: output.length };
    return { text: model.detokenize(output), tokens, truncated: output.length === room };
  };
}

// Ctrl+C reaches the whole process group. The parent decides when this process ends.
process.on('SIGINT', () => {});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

try {
  const complete = await load();
  const turns = new Turns();
  process.on('message', (message: ToLlama) => {
    if ('cancel' in message) return void active.delete(message.cancel);
    const { id } = message.job;
    active.add(id);
    void turns.take(() =>
      complete(message.job)
        .then(
          (completion) => send({ id, completion }),
          (error: unknown) => send({ id, error: `The embedded model failed: ${messageOf(error)}.` }),
        )
        .finally(() => active.delete(id)),
    );
  });
  send({ id: 0 });
} catch (error) {
  const advice = 'Check that it is a whole GGUF file and that it fits in memory.';
  send({ id: 0, error: `Cannot load ${modelPath} (${messageOf(error)}). ${advice}` });
}
