// A backend in front of the real one, which notes every call and never makes the same call twice.
import { createHash } from 'node:crypto';
import type { Backend, Completion, CompletionRequest } from '../src/model/backend.ts';
import { replyIn } from '../src/model/reply.ts';
import { appendLine, readLines } from './lines.ts';

interface Reply extends Completion {
  key: string;
  ms: number;
}

export interface Call {
  /** The last message. */
  asked: string;
  text: string;
  promptTokens: number | undefined;
  isParseable: boolean;
  /** What it took when it was made, if it was not made now. */
  savedMs: number;
}

export class Recorder implements Backend {
  readonly label: string;
  isBusy = false;
  #backend: Backend;
  #file: string;
  #replies: Map<string, Reply>;
  #calls: Call[] = [];

  constructor(backend: Backend, file: string) {
    this.label = backend.label;
    this.#backend = backend;
    this.#file = file;
    this.#replies = new Map(readLines<Reply>(file).map((reply) => [reply.key, reply]));
  }

  async complete(request: CompletionRequest, signal: AbortSignal): Promise<Completion> {
    const key = createHash('sha256')
      .update(JSON.stringify([this.label, request]))
      .digest('hex');
    const known = this.#replies.get(key);
    const reply = known ?? (await this.#ask(key, request, signal));
    if (!known) appendLine(this.#file, reply);
    this.#replies.set(key, reply);
    this.#calls.push({
      asked: request.messages.at(-1)?.content ?? '',
      text: reply.text,
      promptTokens: reply.tokens?.prompt,
      isParseable: replyIn(reply.text, request.shape) !== undefined,
      savedMs: known?.ms ?? 0,
    });
    return reply;
  }

  async #ask(key: string, request: CompletionRequest, signal: AbortSignal): Promise<Reply> {
    const start = performance.now();
    this.isBusy = true;
    try {
      return { key, ...(await this.#backend.complete(request, signal)), ms: performance.now() - start };
    } finally {
      this.isBusy = false;
    }
  }

  /** The calls since this was last asked. */
  takeCalls(): Call[] {
    return this.#calls.splice(0);
  }
}
