import type { Log } from '../base/log.ts';
import { Turns } from '../base/maybe-async.ts';
import type { Model, ModelStatus } from '../model/model.ts';
import type { BackendOptions, CallLimits, Installer } from '../model/options.ts';

const UNUSED: ModelStatus = { running: 0, queued: 0, calls: 0, tokens: { prompt: 0, output: 0 } };

/** The run's one model. None of its code loads until `load` is called. */
export class ModelAccess {
  options: BackendOptions;
  #limits: CallLimits;
  #installer: Installer;
  #log: Log;
  #loading: Promise<Model> | undefined;
  #model: Model | undefined;
  /** One switch at a time, so that a failure cannot undo a later success. */
  #switches = new Turns();

  constructor(options: BackendOptions, limits: CallLimits, installer: Installer, log: Log) {
    this.options = options;
    this.#limits = limits;
    this.#installer = installer;
    this.#log = log;
  }

  get status(): ModelStatus {
    return this.#model?.status ?? UNUSED;
  }

  load(): Promise<Model> {
    this.#loading ??= Promise.all([import('../model/model.ts'), import('../model/connect.ts')]).then(
      ([{ Model }, { connectBackend, withModel }]) => {
        this.#model = new Model(
          (signal, name) => connectBackend(withModel(this.options, name), this.#installer, this.#log, signal),
          this.#limits,
          this.#log,
        );
        return this.#model;
      },
    );
    return this.#loading;
  }

  /** Uses another backend from now on. If it cannot be had, the present one stays. */
  async switchTo(options: BackendOptions): Promise<void> {
    await this.#switches.take(async () => {
      const before = this.options;
      this.options = options;
      try {
        await (await this.load()).change();
      } catch (error) {
        this.options = before;
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    await (await this.#loading)?.close();
  }
}
