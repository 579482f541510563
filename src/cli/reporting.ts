// Where a run's exchanges go besides the terminal: a journal file, the shared stream and metrics.
import { LineFile } from '../base/line-file.ts';
import { oneLine } from '../base/text.ts';
import type { Desk } from '../desk/desk.ts';
import { journalLine } from '../engine/journal.ts';
import type { Flags } from './flags.ts';
import type { Metrics } from './metrics.ts';
import type { SharedState } from './shared-state.ts';

export class Reporting {
  #state: SharedState | undefined;
  #file: LineFile | undefined;
  #metrics: Metrics | undefined;
  #listening: Awaited<ReturnType<Metrics['serve']>> | undefined;

  constructor(state: SharedState | undefined) {
    this.#state = state;
  }

  get metricsUrl(): string | undefined {
    return this.#listening?.url;
  }

  set isReady(isReady: boolean) {
    if (this.#metrics) this.#metrics.isReady = isReady;
  }

  async start({ journal, journalMaxMb, journalKeep, metrics }: Flags, desk: Desk): Promise<void> {
    const { engine, log } = desk;
    const rotation = journalMaxMb > 0 ? { maxBytes: journalMaxMb * 1e6, keep: journalKeep } : undefined;
    if (journal) this.#file = new LineFile(journal, (message) => log.error(message), { rotation });
    if (this.#file || this.#state) {
      engine.journal.listen((exchange) => {
        const line = oneLine(JSON.stringify(journalLine(exchange, log.secrets)));
        this.#file?.write(line);
        this.#state?.append(line);
      });
    }
    if (metrics === undefined) return;
    this.#metrics = new (await import('./metrics.ts')).Metrics(desk, this.#state);
    this.#listening = await this.#metrics.serve(metrics);
  }

  async close(): Promise<void> {
    this.#listening?.close();
    await Promise.all([this.#file?.close(), this.#state?.close()]);
  }
}
