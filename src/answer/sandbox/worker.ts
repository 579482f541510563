// The entry of a sandbox thread. Scripts run in QuickJS, compiled to WebAssembly, which is given no way out.
import { parentPort, workerData } from 'node:worker_threads';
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
import type { Job, Result, Source, ToWorker } from './messages.ts';
import { asFunction, MAX_OUTPUT_LENGTH, PRELUDE } from './prelude.ts';

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGES_A_MEGABYTE = 16;
const STACK_BYTES = 512 * 1024;
const NO_COPY = -1;

/** What a script threw, as opposed to a failure of the engine under it. */
class Thrown extends Error {}

// QuickJS's own memory limit does not hold. A WebAssembly memory cannot pass its maximum.
const wasmMemory = new WebAssembly.Memory({
  initial: 16 * PAGES_A_MEGABYTE,
  maximum: workerData.memoryMb * PAGES_A_MEGABYTE,
});
const quickjs = await newQuickJSWASMModuleFromVariant(
  newVariant(variant as unknown as QuickJSSyncVariant, { wasmMemory }),
);
const scripts = new Map<number, { context: QuickJSContext; call: QuickJSHandle }>();
let deadline = Infinity;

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
      const made = context.callFunction(prelude, context.undefined, body, resident ? context.true : context.false);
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
  try {
    if (job.source) compile(job.script, job.source);
    if (job.input === undefined) return {};
    // An input that does not fit leaves QuickJS writing through a null pointer, so that is ruled out first.
    if (job.input.length * 4 > workerData.memoryMb * 2 ** 20) return { limit: 'memory' };
    const text = call(job.script, job.copy, job.input);
    if (text.length > MAX_OUTPUT_LENGTH) return { error: 'too much output' };
    const split = text.indexOf('\n');
    return { output: text.slice(split + 1), notes: notesIn(text.slice(0, split)) };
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
}

parentPort?.on('message', (message: ToWorker) => {
  if ('job' in message) parentPort?.postMessage(run(message.job));
  else forget(message.forget);
});
parentPort?.postMessage({});
