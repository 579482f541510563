import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { tryJson } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import type { Failure } from '../outcome.ts';
import { refusal, ScriptClock, type ScriptServices } from '../script-services.ts';
import { Capture } from './capture.ts';
import { ProcessGroup } from './process-group.ts';
import type { Command, Source } from './runner.ts';

const MAX_OUTPUT_LENGTH = 16 * 1024 * 1024;
const FLOOD = 'it gave too much output (over 16 MiB)';
const MAX_NOTES = 20;
const START_TIMEOUT_SECS = 30;

export type Result = { output: string } | { error: string; decision: Failure; thrown?: boolean };

export interface Job {
  /** JSON. */
  input: string;
  /** Which copy of a resident script's variables to use: a connection's id, or 0 for the shared one. */
  copy: number;
  timeoutSecs: number;
  services: ScriptServices;
}

interface Pending {
  resolve(result: Result): void;
  clock: ScriptClock;
  job?: Job;
  /** The runner's last line about a plain script, kept until the script's output is in. */
  verdict?: string;
}

/** One warm process, which runs one event at a time and is ended if that event breaks a limit. */
export class RunnerProcess {
  alive = true;
  /** Resolves once the script has compiled, or has failed to. */
  readonly started: Promise<Result>;
  #group: ProcessGroup;
  #channel: Duplex | undefined;
  #jobs: Duplex | undefined;
  #resident: boolean;
  #note: (line: string) => void;
  #marker = `<${randomUUID()}>`;
  #stdout = new Capture(this.#marker, false);
  #stderr = new Capture(this.#marker, false);
  #pending: Pending | undefined;
  /** Sent to the runner, which has not reached them yet. */
  #queued: { job: Job; resolve(result: Result | undefined): void }[] = [];
  #stopped = false;
  #partLine = '';
  #printed = 0;
  #notes = 0;
  #copies = new Set<number>();
  #forgotten: number[] = [];

  constructor(command: Command, source: Source, note: (line: string) => void) {
    this.#resident = source.resident;
    this.#note = note;
    this.#group = new ProcessGroup(command);
    const [, stdout, stderr, channel, jobs] = (this.#group.child.stdio ?? []) as unknown as Duplex[];
    this.#channel = channel;
    this.#jobs = jobs;
    stdout?.setEncoding('utf8').on('data', (text) => this.#onPrint(this.#stdout, text, this.#resident));
    stderr?.setEncoding('utf8').on('data', (text) => this.#onPrint(this.#stderr, text, true));
    channel?.setEncoding('utf8').on('data', (text) => this.#onChannel(text));
    this.#group.child.on('exit', () => {
      this.alive = false;
    });
    void this.#group.ended.then((status) => this.#onEnd(status));
    this.started = new Promise((resolve) => this.#await(resolve, START_TIMEOUT_SECS));
    jobs?.write(`${JSON.stringify({ ...source, marker: this.#marker })}\n`);
  }

  /** Resolves to undefined when the process ends ahead of the job's turn. Only a resident script may queue jobs. */
  async run(job: Job): Promise<Result | undefined> {
    const started = await this.started;
    if ('error' in started) return started;
    if (!this.alive) return undefined;
    // The runner is busy, so the jobs of this turn of the event loop can share one write.
    if (this.#pending && !this.#jobs?.writableCorked) {
      this.#jobs?.cork();
      setImmediate(() => this.#jobs?.uncork());
    }
    this.#copies.add(job.copy);
    this.#jobs?.write(`${[job.copy, ...this.#forgotten.splice(0)].join(' ')}\n${job.input}\n`);
    return new Promise((resolve) => {
      this.#queued.push({ job, resolve });
      this.#advance();
    });
  }

  /** The runner hears of it with the next event. */
  forget(copy: number): void {
    if (this.#copies.delete(copy)) this.#forgotten.push(copy);
  }

  async close(): Promise<void> {
    this.#stop('cancelled', 'it was stopped');
    await this.#group.ended;
  }

  #advance(): void {
    const next = this.#pending ? undefined : this.#queued.shift();
    if (!next) return;
    this.#stdout = new Capture(this.#marker, !this.#resident);
    this.#stderr = new Capture(this.#marker, false);
    this.#printed = 0;
    this.#notes = 0;
    this.#await(next.resolve, next.job.timeoutSecs, next.job);
  }

  #await(resolve: (result: Result) => void, limitSecs: number, job?: Job): void {
    const late = (): void =>
      this.#stop('over_limit', `it ${job ? 'ran over its time limit of' : 'did not start within'} ${limitSecs} s`);
    this.#pending = { resolve, job, clock: new ScriptClock(limitSecs * 1000, late) };
  }

  #settle(result: Result): void {
    this.#pending?.clock.stop();
    this.#pending?.resolve(result);
    this.#pending = undefined;
    this.#advance();
  }

  #stop(decision: Failure, problem: string): void {
    const error = this.#resident && this.#copies.size > 0 ? `${problem}, and its variables were reset` : problem;
    if (!this.#pending && !this.#stopped && decision !== 'cancelled') this.#note(`between events, ${error}`);
    this.alive = false;
    this.#stopped = true;
    this.#group.kill();
    for (const { resolve } of this.#queued.splice(0)) resolve(undefined);
    this.#settle({ error, decision });
  }

  #onPrint(capture: Capture, text: string, isNote: boolean): void {
    this.#printed += text.length;
    if (this.#printed > MAX_OUTPUT_LENGTH) {
      this.#stop('over_limit', FLOOD);
      return;
    }
    capture.add(text);
    if (isNote && this.#notes < MAX_NOTES) {
      const lines = text.replace(this.#marker, '').split('\n', MAX_NOTES - this.#notes);
      for (const line of lines.filter((one) => one.trim())) {
        this.#notes++;
        this.#note(clip(line, 1000));
      }
    }
    this.#concludePlain();
  }

  #onChannel(text: string): void {
    if (this.#partLine.length + text.length > MAX_OUTPUT_LENGTH) {
      this.#stop('over_limit', FLOOD);
      return;
    }
    const lines = text.split('\n');
    lines[0] = this.#partLine + lines[0];
    this.#partLine = lines.pop() as string;
    for (const line of lines) this.#onLine(line);
  }

  #onLine(line: string): void {
    const pending = this.#pending;
    const kind = line[0];
    if (kind === 'C') void this.#serve(line.slice(1));
    else if (!pending) return;
    else if (!pending.job && kind === 'R') this.#settle({ output: '' });
    else if (pending.job && !this.#resident && (kind === 'X' || kind === 'E')) {
      pending.verdict = line;
      this.#concludePlain();
    } else if (kind === 'E') {
      this.#settle(thrown(line));
      if (!pending.job) void this.close();
    } else if (kind === 'A' && this.#resident) this.#settle({ output: answerIn(line.slice(1)) });
    else this.#stop('bad_action', 'it wrote to descriptor 3, which is not for scripts');
  }

  async #serve(request: string): Promise<void> {
    const { job, clock } = this.#pending ?? {};
    const reply = job && clock ? await clock.call(job.services, request) : refusal('no event is being answered');
    if (Number(this.#channel?.writableLength) > MAX_OUTPUT_LENGTH) this.#stop('over_limit', 'it reads no replies');
    else this.#channel?.write(`${reply}\n`);
  }

  #concludePlain(): void {
    const verdict = this.#pending?.verdict;
    if (!verdict || !this.#stdout.complete || !this.#stderr.complete) return;
    if (verdict[0] === 'E') this.#settle(thrown(verdict));
    else if (verdict === 'X0') this.#settle({ output: this.#stdout.text });
    else this.#settle({ error: this.#describeEnd(Number(verdict.slice(1))), decision: 'bad_action' });
  }

  #onEnd(status: number | string): void {
    this.alive = false;
    if (status === 0 && this.#pending?.job && !this.#resident) this.#settle({ output: this.#stdout.text });
    else this.#stop(this.#pending?.job ? 'bad_action' : 'unavailable', this.#describeEnd(status));
  }

  /** Runners give a signal as a negative status. */
  #describeEnd(status: number | string): string {
    const said = this.#stderr.text.trim();
    const why = /^(panic|fatal error): .*/m.exec(said)?.[0] ?? said.slice(said.lastIndexOf('\n') + 1);
    const how =
      typeof status === 'string'
        ? `it crashed (${status})`
        : status < 0
          ? `it crashed (signal ${-status})`
          : `it exited with status ${status}`;
    return why ? `${how}: ${clip(why, 500)}` : how;
  }
}

function thrown(line: string): Result {
  return { error: clip(String(tryJson(line.slice(1))), 500), decision: 'bad_action', thrown: true };
}

/** As in the sandbox, returning nothing sends nothing, and a string is taken for JSON. */
function answerIn(json: string): string {
  if (json === 'null') return '[]';
  return json.startsWith('"') ? String(tryJson(json)) : json;
}
