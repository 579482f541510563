// One case on one path, through the same planner and engine as the command's.
import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf } from '../src/base/errors.ts';
import { Log } from '../src/base/log.ts';
import { clip } from '../src/base/text.ts';
import { DEFAULT_LIMITS } from '../src/desk/default-limits.ts';
import { documentOf } from '../src/engine/document.ts';
import { Engine } from '../src/engine/engine.ts';
import { Model } from '../src/model/model.ts';
import { FollowUps } from '../src/planner/follow-up.ts';
import { instructed } from '../src/planner/plan-logins.ts';
import { plan } from '../src/planner/planner.ts';
import type { Case, Path } from './cases.ts';
import { faultIn, outputOf, type Place, startPeer } from './clients.ts';
import type { Call, Recorder } from './recorder.ts';

const MODEL_WAIT_SECS = 240;
const RULE_WAIT_SECS = 4;
const LIMITS = { ...DEFAULT_LIMITS, queueTimeoutSecs: 600, requestTimeoutSecs: 600 };

type Failure =
  'not started' | 'wrong instance' | 'unusable answer' | 'script failed' | 'wrong model answer' | 'wrong plan';

export interface Result extends Pick<Case, 'id' | 'protocol' | 'kind' | 'set'> {
  path: Path;
  failure?: Failure;
  detail?: string;
  readyMs?: number;
  /** What ran has an instruction or a handler for the model, whether or not a request reached it. */
  usesModel?: boolean;
  /** What ran, and what the operator was warned of. */
  actions: unknown[];
  warnings: string[];
  planCalls: Call[];
  eventCalls: Call[];
  /** Who was asked each of a server's requests. */
  answerers: string[];
}

class Failed extends Error {
  readonly failure: Failure;

  constructor(failure: Failure, detail: string) {
    super(detail);
    this.failure = failure;
  }
}

/** The same port each time if it is free, since a prompt may hold it. */
async function portFor({ id }: Case): Promise<number> {
  for (let port = 20_000 + (createHash('sha256').update(id).digest().readUInt16BE() % 10_000); ; port++) {
    const server = createServer();
    const isFree = await new Promise((resolve) =>
      server.on('error', () => resolve(false)).listen(port, '127.0.0.1', () => server.close(() => resolve(true))),
    );
    if (isFree) return port;
  }
}

/** What a path that has no planner opens. */
async function opening(
  { protocol, kind, solution }: Case,
  path: Path,
  words: string,
  port: number,
  log: Log,
): Promise<unknown> {
  const place =
    kind === 'client' ? { type: 'open_client', remote_addr: `127.0.0.1:${port}` } : { type: 'open_server', port };
  return {
    ...place,
    protocol,
    ...(path === 'server' && (await instructed(protocol, words, log))),
    ...(path === 'solution' && solution),
  };
}

class Trial {
  readonly result: Result;
  readonly engine: Engine;
  #case: Case;
  #place: Place;
  #log: Log;
  #model: (() => Promise<Model>) | undefined;
  #recorder: Recorder | undefined;
  #refusal: Failed | undefined;
  #wasModelAsked = false;

  constructor(one: Case, path: Path, place: Place, recorder: Recorder | undefined, seed: number) {
    const { id, protocol, kind, set } = one;
    this.result = {
      id,
      protocol,
      kind,
      set,
      path,
      actions: [],
      warnings: [],
      planCalls: [],
      eventCalls: [],
      answerers: [],
    };
    this.#case = one;
    this.#place = place;
    this.#recorder = recorder;
    this.#log = new Log('warn', (_level, line) => this.result.warnings.push(line));
    const model = recorder && new Model(async () => recorder, { ...LIMITS, seed }, this.#log);
    this.#model = model && (async () => model);
    const print = (text: string): void => appendFileSync(join(place.folder, 'output.txt'), `${text}\n`);
    this.engine = new Engine({ log: this.#log, root: place.folder, seed, model: this.#model, print });
    this.engine.journal.listen(({ question, outcome }) => {
      if (question.owner.role === 'server' && question.spec.kind === 'request')
        this.result.answerers.push(outcome.by ?? 'nobody');
      this.#wasModelAsked ||= outcome.by === 'model';
      if (!outcome.ok && outcome.decision !== 'cancelled' && (outcome.by === 'model' || outcome.by === 'script'))
        this.#refusal ??= new Failed(outcome.by === 'model' ? 'unusable answer' : 'script failed', outcome.error);
    });
  }

  async #apply(actions: unknown[]): Promise<void> {
    this.result.actions.push(...actions);
    const checked = await this.engine.check(documentOf(actions));
    this.result.usesModel ||= checked.usesModel;
    if (checked.usesModel) this.#place.waitSecs = MODEL_WAIT_SECS;
    await checked.apply();
    await Promise.all(this.engine.clients.map((client) => client.idle()));
  }

  async start(): Promise<void> {
    const { port, folder } = this.#place;
    const { path } = this.result;
    const [words = '', ...more] = [this.#case.say, ...this.#case.follow_ups].map((text) =>
      text.replaceAll('{port}', String(port)),
    );
    const planner = { log: this.#log, model: this.#model, root: folder, signal: new AbortController().signal };
    const start = performance.now();
    try {
      await this.#apply(
        path === 'planned' ? await plan(words, planner) : [await opening(this.#case, path, words, port, this.#log)],
      );
      const followUps = new FollowUps(this.engine, planner, [words]);
      for (const sentence of path === 'planned' ? more : []) {
        const read = await followUps.read(sentence);
        if ('actions' in read) await this.#apply(read.actions);
        else appendFileSync(join(folder, 'output.txt'), read.answer);
      }
    } catch (error) {
      throw new Failed('not started', messageOf(error));
    } finally {
      this.result.planCalls = this.#recorder?.takeCalls() ?? [];
    }
    this.result.readyMs = this.result.planCalls.reduce((ms, { savedMs }) => ms + savedMs, performance.now() - start);
  }

  async check(): Promise<void> {
    const { kind, protocol, say, checks } = this.#case;
    if (kind !== 'client') {
      const server = this.engine.servers.find((one) => one.protocol === protocol);
      if (!server || (say.includes('{port}') && server.address.port !== this.#place.port))
        throw new Failed('wrong instance', `there is no ${protocol} server where it was asked for`);
      this.#place.port = server.address.port;
    }
    for (const check of checks) {
      const output = await outputOf(check.run, this.#place, () => this.#recorder?.isBusy ?? false);
      const fault = faultIn(output, check);
      if (!fault) continue;
      const blamed = this.#wasModelAsked ? 'wrong model answer' : 'wrong plan';
      throw this.#refusal ?? new Failed(blamed, `${check.run} ${fault}: ${JSON.stringify(clip(output, 400))}`);
    }
  }
}

export async function runCase(one: Case, path: Path, recorder: Recorder | undefined, seed: number): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'netget-eval-'));
  const place = { folder, port: await portFor(one), waitSecs: RULE_WAIT_SECS };
  for (const [name, text] of Object.entries({ ...one.files, 'output.txt': '' })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const trial = new Trial(one, path, place, recorder, seed);
  let stopPeer: (() => void) | undefined;
  try {
    if (one.peer) stopPeer = await startPeer(one.peer, place);
    if (one.setup) await outputOf(one.setup, place);
    await trial.start();
    await trial.check();
  } catch (error) {
    if (!(error instanceof Failed)) throw error;
    Object.assign(trial.result, { failure: error.failure, detail: error.message });
  } finally {
    await trial.engine.close();
    stopPeer?.();
    rmSync(folder, { recursive: true, force: true });
  }
  return { ...trial.result, eventCalls: recorder?.takeCalls() ?? [] };
}
