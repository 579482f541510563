// The entry of a sandbox thread. Scripts run in QuickJS, compiled to WebAssembly, whose only way out is
// the script services.
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import variant from '@jitl/quickjs-wasmfile-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
  Scope,
} from 'quickjs-emscripten-core';
import { messageOf } from '../../base/errors.ts';
import { isFields, tryJson } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { MAX_CALL_LENGTH, MAX_CALLS, refusal, TOO_MANY_CALLS } from '../script-services.ts';
import { Board } from './board.ts';
import type { Batch, FromWorker, Job, Result, Setup, Source } from './messages.ts';
import { asFunction, MAX_OUTPUT_LENGTH, PRELUDE } from './prelude.ts';

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGES_A_MEGABYTE = 16;
const STACK_BYTES = 512 * 1024;
const NO_COPY = -1;
const { memoryMb, replies, replied, board: shared } = workerData as Setup;
const board = new Board(shared);

/** What a script threw, as opposed to a failure of the engine under it. */
class Thrown extends Error {}

// QuickJS's own memory limit does not hold. A WebAssembly memory cannot pass its maximum.
const wasmMemory = new WebAssembly.Memory({
  initial: 16 * PAGES_A_MEGABYTE,
  maximum: memoryMb * PAGES_A_MEGABYTE,
});
const quickjs = await newQuickJSWASMModuleFromVariant(
  newVariant(variant as unknown as QuickJSSyncVariant, { wasmMemory }),
);
const scripts = new Map<number, { context: QuickJSContext; call: QuickJSHandle }>();
/** Those that are not compiled yet. */
const sources = new Map<number, Source>();
/** Which job of the batch runs. */
let current = 0;
let deadline = Infinity;
let calls = 0;

function post(message: FromWorker): void {
  parentPort?.postMessage(message);
}

/** A string that does not fit leaves QuickJS writing through a null pointer, so that is ruled out first. */
function fits(text: string): boolean {
  return text.length * 4 <= memoryMb * 2 ** 20;
}

/** Blocks until the main thread replies, which it always does: the services bound the wait. */
function callService(request: string): string {
  if (calls >= MAX_CALLS) return TOO_MANY_CALLS;
  if (request.length > MAX_CALL_LENGTH) return refusal('the arguments are over 16 MiB');
  calls++;
  const started = performance.now();
  Atomics.store(replied, 0, 0);
  post({ job: current, call: request });
  while (Atomics.load(replied, 0) === 0) Atomics.wait(replied, 0, 0);
  const reply: string = receiveMessageOnPort(replies)?.message;
  deadline += performance.now() - started;
  return fits(reply) ? reply : refusal(`the result is too large for a memory_mb of ${memoryMb}`);
}

function thrown(context: QuickJSContext, handle: QuickJSHandle): Thrown {
  const error: unknown = handle.consume(context.dump);
  if (!isFields(error) || !error.message)
    return new Thrown(error === null ? 'out of memory' : `it threw ${JSON.stringify(error)}`);
  const line = /script\.js:(\d+)/.exec(String(error.stack))?.[1];
  return new Thrown(`${error.name}: ${error.message}${line ? ` (line ${line})` : ''}`);
}

function unwrap(context: QuickJSContext, result: { error?: QuickJSHandle; value?: QuickJSHandle }): QuickJSHandle {
  if (result.error) throw thrown(context, result.error);
  return result.value as QuickJSHandle;
}

function compile(id: number, { code, resident }: Source): void {
  const context = quickjs.newContext();
  context.runtime.setMaxStackSize(STACK_BYTES);
  context.runtime.setInterruptHandler(() => performance.now() > deadline);
  try {
    Scope.withScope((scope) => {
      const prelude = scope.manage(unwrap(context, context.evalCode(PRELUDE, 'prelude.js')));
      const body = scope.manage(unwrap(context, context.evalCode(asFunction(code, resident), 'script.js')));
      const send = scope.manage(
        context.newFunction('send', (request) => context.newString(callService(context.getString(request)))),
      );
      const made = context.callFunction(
        prelude,
        context.undefined,
        body,
        resident ? context.true : context.false,
        send,
      );
      scripts.set(id, { context, call: unwrap(context, made) });
    });
  } catch (error) {
    context.dispose();
    // An unclosed bracket is only noticed in the wrapper, past the script's last line.
    const last = code.trimEnd().split('\n').length;
    if (error instanceof Thrown)
      error.message = error.message.replace(/\d+(?=\)$)/, (line) => String(Math.min(Number(line), last)));
    throw error;
  }
}

function call(id: number, copy: number, input: string | undefined): string {
  const script = scripts.get(id);
  if (!script) return '';
  const { context } = script;
  return Scope.withScope((scope) => {
    const json = input === undefined ? context.undefined : scope.manage(context.newString(input));
    const called = context.callFunction(script.call, context.undefined, scope.manage(context.newNumber(copy)), json);
    const promise = scope.manage(unwrap(context, called));
    const { error } = context.runtime.executePendingJobs();
    if (error) throw thrown(context, error);
    const state = context.getPromiseState(promise);
    if (state.type === 'pending') throw new Thrown('it waits for something that cannot happen in the sandbox');
    if (state.type === 'rejected') throw thrown(context, state.error);
    return context.getString(scope.manage(state.value));
  });
}

function notesIn(json: string): string[] {
  const notes = tryJson(json);
  return Array.isArray(notes) ? notes.slice(0, 20).map(String) : [];
}

/** What a script logged before it threw is what its author needs most. */
function withLastNotes({ script }: Job, error: string): Result {
  try {
    return { error, notes: notesIn(call(script, NO_COPY, undefined)) };
  } catch {
    return { error, broken: true };
  }
}

function run(job: Job): Result {
  deadline = performance.now() + job.timeoutMs;
  calls = 0;
  try {
    const source = sources.get(job.script);
    if (source) compile(job.script, source);
    if (source) sources.delete(job.script);
    if (job.input === undefined) return {};
    if (!fits(job.input)) return { limit: 'memory' };
    const text = call(job.script, job.copy, job.input);
    if (text.length > MAX_OUTPUT_LENGTH) return { error: 'too much output' };
    const split = text.indexOf('\n');
    return { output: text.slice(split + 1), notes: split > '[]'.length ? notesIn(text.slice(0, split)) : undefined };
  } catch (error) {
    if (/out of memory|string too long/i.test(messageOf(error))) return { limit: 'memory', broken: true };
    if (performance.now() > deadline) return { limit: 'time', broken: !(error instanceof Thrown) };
    const message = clip(messageOf(error), 500);
    return error instanceof Thrown ? withLastNotes(job, message) : { error: message, broken: true };
  } finally {
    deadline = Infinity;
  }
}

function forget({ script, copy }: { script: number; copy?: number }): void {
  if (copy !== undefined) return void call(script, copy, undefined);
  scripts.get(script)?.call.dispose();
  scripts.get(script)?.context.dispose();
  scripts.delete(script);
  sources.delete(script);
}

parentPort?.on('message', (batch: Batch) => {
  for (const [script, source] of batch.sources) sources.set(script, source);
  for (current = 0; current < batch.jobs.length && board.claim(current); current++) {
    const result = run(batch.jobs[current] as Job);
    if (!board.finish(current, result.notes ? undefined : result.output)) post({ job: current, result });
    if (result.broken) return;
  }
  batch.forgotten.forEach(forget);
  post('idle');
});
post('idle');
