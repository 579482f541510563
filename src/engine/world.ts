import type { Intercepts } from '../answer/intercepts.ts';
import type { Question } from '../answer/question.ts';
import type { Recording } from '../answer/recording.ts';
import type { Resources } from '../answer/resources.ts';
import type { Log } from '../base/log.ts';
import type { Maturity } from '../kit/about.ts';
import type { Model } from '../model/model.ts';
import type { Holdings } from './holdings.ts';
import type { Instance } from './instance.ts';
import type { Journal } from './journal.ts';
import type { Scheduler } from './scheduler.ts';

/** What a front door gives the engine. */
export interface EngineOptions {
  log: Log;
  /** Takes results, such as a client's. They may be a peer's text, and are not yet safe for a terminal. */
  print(text: string): void;
  /** Absent when the model is off. */
  model?: () => Promise<Model>;
  /** For instances that do not set their own. */
  history?: number;
  /** Where relative paths start, and where logs and databases are written. The default is the working folder. */
  root?: string;
  minStability?: Maturity;
  /** How long after an adjustment further feedback is gathered. */
  feedbackSecs?: number;
  /** What faults and chances follow from. Without it, each run differs. */
  seed?: number;
  recording?: Recording;
  /** The folder for pcap files. */
  capture?: string;
  /** Hears of each event as it arrives, before it is answered. */
  onAsk?(question: Question): void;
  /** The front door shows exchanges itself, so they are not logged. */
  showsExchanges?: boolean;
  /** Asks the operator about a download. Without it, nothing is downloaded. */
  mayDownload?(question: string): Promise<boolean | undefined>;
  /** Absent while web search is off. */
  search?: Resources['search'];
  documentation?: Resources['documentation'];
}

/** What it takes to validate and compile an instance or a task. */
export interface Workshop extends EngineOptions {
  root: string;
  intercepts: Intercepts;
}

/** What the engine gives its running instances. */
export interface World extends Workshop {
  journal: Journal;
  holdings: Holdings;
  scheduler: Scheduler;
  /** Servers, clients and connections share one counter. */
  nextId(): number;
  apply(actions: readonly unknown[]): Promise<void>;
  feedback(id: number, feedback: unknown): void;
  /** An instance begins to close, and then has closed. */
  ending(instance: Instance): void;
  ended(instance: Instance): Promise<void>;
}
