// One call of serve, connect or load: an engine of its own, which shares only plugins' names with another call's.

import { resolve } from 'node:path';
import { Recording } from '../answer/recording.ts';
import { FieldError, type Path, RunError, UsageError, under } from '../base/errors.ts';
import { type Fields, isFields } from '../base/json.ts';
import { Log } from '../base/log.ts';
import { DEFAULT_LIMITS } from '../desk/default-limits.ts';
import { ModelAccess } from '../desk/model-access.ts';
import type { Client } from '../engine/client.ts';
import type { Document } from '../engine/document.ts';
import { Engine } from '../engine/engine.ts';
import type { Server } from '../engine/server.ts';
import type { PlannerOptions } from '../planner/drafting.ts';
import { Exchanges } from './exchanges.ts';
import type { Settings } from './types.ts';

function accessFor({ model, replay }: Settings, log: Log): ModelAccess | undefined {
  if (!model || replay) return undefined;
  const given = model === true ? {} : model;
  const apiKey = given.api_key ?? (process.env.NETGET_API_KEY || process.env.OPENAI_API_KEY);
  log.secrets.add(apiKey);
  const options = {
    model: given.name,
    ollamaUrl: given.ollama_url,
    openaiUrl: given.openai_url,
    apiKey,
    embeddedModel: given.embedded,
  };
  const consent = async (what: string): Promise<void> => {
    if (!given.download)
      throw new RunError(`A model is needed. Pass { model: { download: true } } to download ${what}.`);
  };
  return new ModelAccess(options, DEFAULT_LIMITS, { consent, progress() {} }, log);
}

export class Session {
  readonly engine: Engine;
  readonly recording: Recording | undefined;
  #log: Log;
  #root: string;
  #model: ModelAccess | undefined;
  #exchanges = new Map<number, Exchanges>();
  #plugins: readonly unknown[];
  #releases: (() => void)[] = [];
  #closing = new AbortController();
  #closed: Promise<void> | undefined;

  constructor(settings: Settings) {
    const { record, replay, seed, capture } = settings;
    if (record && replay) throw new UsageError('record cannot go with replay.');
    const log = new Log(settings.log ? 'info' : 'off', (_level, line) => settings.log?.(line));
    const root = resolve(settings.root ?? '.');
    const file = record ?? replay;
    this.#log = log;
    this.#root = root;
    this.#plugins = [settings.plugins ?? []].flat();
    this.#model = accessFor(settings, log);
    this.recording = file ? new Recording(resolve(root, file), Boolean(replay), log) : undefined;
    this.engine = new Engine({
      log,
      root,
      seed,
      capture: capture && resolve(root, capture),
      recording: this.recording,
      model: this.#model?.load.bind(this.#model),
      print() {},
      onAsk: (question) => this.exchangesOf(question.owner.id).arrived(question),
    });
    this.engine.journal.listen(({ question, outcome }) =>
      this.exchangesOf(question.owner.id).answered(question, outcome),
    );
  }

  get planner(): PlannerOptions {
    return {
      log: this.#log,
      root: this.#root,
      signal: this.#closing.signal,
      model: this.#model?.load.bind(this.#model),
    };
  }

  instance(id: number): Server | Client {
    return this.engine.roster.departed.get(id) ?? this.engine.roster.instance(id);
  }

  exchangesOf(id: number): Exchanges {
    let exchanges = this.#exchanges.get(id);
    if (!exchanges) {
      const { events = {} } = this.engine.roster.get(id)?.setup.definition ?? {};
      exchanges = new Exchanges(events, this.#log.secrets);
      this.#exchanges.set(id, exchanges);
    }
    return exchanges;
  }

  /** Gives what each action made. A model that is needed and missing is found out first. */
  async run(document: Document): Promise<unknown[]> {
    if (this.#closed) throw new RunError('It has been closed.');
    const checked = await this.engine.check(document);
    try {
      if (checked.usesModel) await (await this.#model?.load())?.ready();
      return await checked.apply();
    } finally {
      await checked.discard();
    }
  }

  /** A fault is named by the caller's own field. */
  async apply(action: unknown): Promise<unknown> {
    return (
      await this.run({ actions: [action], blame: ({ path, problem }) => new FieldError(path.slice(1), problem) })
    )[0];
  }

  /** `fields` with a name for its protocol, where that is a plugin's definition. */
  async naming(fields: Fields): Promise<Fields> {
    const { protocol } = fields;
    if (!isFields(protocol)) return fields;
    await this.#use(['protocol'], protocol);
    return { ...fields, protocol: protocol.name };
  }

  /** Closes everything if `work` fails. */
  async opening<T>(work: () => Promise<T>): Promise<T> {
    try {
      for (const [index, plugin] of this.#plugins.entries()) await this.#use(['plugins', index], plugin);
      return await work();
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  close(): Promise<void> {
    this.#closed ??= (async () => {
      this.#closing.abort();
      await this.engine.close();
      for (const release of this.#releases) release();
      await this.#model?.close();
      for (const exchanges of this.#exchanges.values()) exchanges.end();
      this.#log.flush();
    })();
    return this.#closed;
  }

  async #use(path: Path, plugin: unknown): Promise<void> {
    const { register } = await import('../plugins/register.ts');
    this.#releases.push(under(path, () => register(plugin)));
  }
}
