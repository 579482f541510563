import { createHash } from 'node:crypto';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { unlessAborted, withTimeout } from '../base/maybe-async.ts';
import { clip } from '../base/text.ts';
import { Allowance } from './allowance.ts';
import { type Backend, type Completion, type Message, ModelError, type Tokens } from './backend.ts';
import type { CallLimits } from './options.ts';
import { CallQueue } from './queue.ts';
import { replyIn } from './reply.ts';
import type { ReplyForm } from './shape.ts';
import { Sharing } from './sharing.ts';

const MAX_REPEATED_REPLY = 2_000;

export interface Question<T> {
  messages: Message[];
  shape: ReplyForm;
  lessonLength?: number;
  /** Turns the reply into a result. What it throws is shown to the model, which then tries again. */
  accept(reply: unknown): T | Promise<T>;
  /** How often a rejected reply goes back. The default is once. */
  repairs?: number;
  /** The operator's flags override these two. */
  maxTokens: number;
  temperature: number;
  signal: AbortSignal;
  /** The network of the peer that caused it, which has a rate and takes its turn. */
  peer?: string;
  /** The same messages may get the same reply. */
  isStateless?: boolean;
}

interface Accepted<T> {
  value: T;
  text: string;
}

/** `name` overrides the model that the operator chose at the start. */
type Connect = (signal: AbortSignal, name?: string) => Promise<Backend>;

export interface ModelStatus {
  /** Absent until the backend is found. */
  label?: string;
  running: number;
  queued: number;
  calls: number;
  tokens: Tokens;
}

/** One queue, one budget and one repair loop in front of whichever backend is in use. */
export class Model {
  #connect: Connect;
  #limits: CallLimits;
  #log: Log;
  #queue: CallQueue;
  #allowance: Allowance;
  #sharing: Sharing;
  #backend: Promise<Backend> | undefined;
  #label: string | undefined;
  #calls = 0;
  #spent: Tokens = { prompt: 0, output: 0 };
  #closing = new AbortController();

  constructor(connect: Connect, limits: CallLimits, log: Log) {
    this.#connect = connect;
    this.#limits = limits;
    this.#log = log;
    this.#queue = new CallQueue(limits);
    this.#allowance = new Allowance(limits);
    this.#sharing = new Sharing(limits);
  }

  get status(): ModelStatus {
    return { label: this.#label, ...this.#queue.load, calls: this.#calls, tokens: { ...this.#spent } };
  }

  /** Finds the backend and its model. A failure is not remembered, so a backend may come up later. */
  ready(): Promise<Backend> {
    this.#backend ??= this.#connect(this.#closing.signal).then(
      (backend) => {
        this.#label = backend.label;
        this.#log.info(`Model: ${backend.label}`);
        return backend;
      },
      (error: unknown) => {
        this.#backend = undefined;
        throw error;
      },
    );
    return this.#backend;
  }

  /** Uses another model from now on. If it cannot be had, the present one stays. */
  async change(name?: string): Promise<void> {
    const backend = await this.#connect(this.#closing.signal, name);
    const old = this.#backend;
    this.#backend = Promise.resolve(backend);
    this.#label = backend.label;
    this.#log.info(`Model: ${backend.label}`);
    await (await old?.catch(() => undefined))?.close?.();
  }

  async ask<T>(question: Question<T>): Promise<{ value: T; tokens: Tokens }> {
    const tokens = { prompt: 0, output: 0 };
    try {
      const value = question.isStateless
        ? await this.#share(question, tokens)
        : (await this.#call(question, tokens)).value;
      return { value, tokens };
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      // Those who shared a call share its error too, and only one of them paid for it.
      throw tokens.prompt > 0 ? Object.assign(new ModelError(error.failure, error.message), { tokens }) : error;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const backend = await this.#backend?.catch(() => undefined);
    await backend?.close?.();
  }

  async #call<T>(question: Question<T>, tokens: Tokens): Promise<Accepted<T>> {
    this.#allowance.chargePeer(question.peer);
    await this.#allowance.check();
    return this.#queue.run(question.signal, () => this.#converse(question, tokens), question.peer);
  }

  /** Each asker checks the reply for itself. */
  async #share<T>(question: Question<T>, tokens: Tokens): Promise<T> {
    const { messages, shape, signal } = question;
    const { label } = await unlessAborted(this.ready(), signal).catch((error: unknown) => {
      throw error instanceof ModelError || signal.aborted ? error : new ModelError('unavailable', messageOf(error));
    });
    const key = createHash('sha256')
      .update(JSON.stringify([label, messages]))
      .digest('base64url');
    let own: Accepted<T> | undefined;
    const text = await this.#sharing.reply(key, signal, async (shared) => {
      own = await this.#call({ ...question, signal: shared }, tokens);
      return own.text;
    });
    try {
      return own ? own.value : await question.accept(replyIn(text, shape));
    } catch {
      return (await this.#call(question, tokens)).value;
    }
  }

  async #converse<T>(question: Question<T>, total: Tokens): Promise<Accepted<T>> {
    let messages = question.messages;
    const isCode = question.shape === 'code';
    for (let repairsLeft = question.repairs ?? 1; ; repairsLeft--) {
      await this.#allowance.check();
      const completion = await this.#complete(question, messages);
      const tokens = completion.tokens ?? estimateTokens(messages, completion.text);
      await this.#allowance.spend(tokens.prompt + tokens.output);
      this.#calls++;
      for (const sum of [total, this.#spent]) {
        sum.prompt += tokens.prompt;
        sum.output += tokens.output;
      }
      try {
        const reply = replyIn(completion.text, question.shape);
        if (reply !== undefined) return { value: await question.accept(reply), text: completion.text };
        throw new Error(
          completion.truncated
            ? 'it is too long and was cut off; be brief'
            : `it holds no ${isCode ? 'function' : 'JSON object'}`,
        );
      } catch (error) {
        question.signal.throwIfAborted();
        const problem = clip(messageOf(error), 600);
        if (repairsLeft === 0) throw new ModelError('bad_action', `The model's reply was unusable: ${problem}`);
        this.#log.debug(`Asking the model to mend its reply: ${problem}`);
        messages = [
          ...question.messages,
          { role: 'assistant', content: clip(completion.text, completion.truncated ? 200 : MAX_REPEATED_REPLY) },
          {
            role: 'user',
            content: `That reply was rejected: ${problem}\nWrite the whole corrected ${isCode ? 'code' : 'JSON'}.`,
          },
        ];
      }
    }
  }

  async #complete(question: Question<unknown>, messages: Message[]): Promise<Completion> {
    const { requestTimeoutSecs, maxTokens = question.maxTokens, temperature = question.temperature } = this.#limits;
    const { shape, lessonLength } = question;
    const request = { messages, shape, lessonLength, maxTokens, temperature, seed: this.#limits.seed };
    const advice = 'Raise --llm-request-timeout, or use a smaller model.';
    const late = new ModelError('unavailable', `The model took over ${requestTimeoutSecs} s. ${advice}`);
    try {
      const backend = await unlessAborted(this.ready(), question.signal);
      if (this.#log.shows('trace')) this.#log.write('trace', `Prompt: ${JSON.stringify(messages)}`);
      const completion = await withTimeout(requestTimeoutSecs * 1000, late, question.signal, (signal) =>
        backend.complete(request, signal),
      );
      this.#log.debug(`The model wrote: ${completion.text}`);
      return completion;
    } catch (error) {
      question.signal.throwIfAborted();
      throw error instanceof ModelError ? error : new ModelError('unavailable', messageOf(error));
    }
  }
}

/** Keeps the budget in force with a backend that reports no counts. */
function estimateTokens(messages: Message[], reply: string): Tokens {
  const prompt = messages.reduce((length, message) => length + message.content.length, 0);
  return { prompt: Math.ceil(prompt / 4), output: Math.ceil(reply.length / 4) };
}
