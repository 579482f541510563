// What the operator is waiting for, and the line that shows it.
import { unlessAborted } from '../base/maybe-async.ts';
import { formatSize } from '../base/text.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
/** Quicker work shows no spinner, which would only flicker. */
const NOTICEABLE_MS = 150;
const PROGRESS_LASTS_MS = 3000;

interface Job {
  label: string;
  start: number;
  cancelling: AbortController;
}

export class Cancelled extends Error {}

function spinning(label: string, start: number): string {
  const elapsed = performance.now() - start;
  return `${SPINNER[Math.floor(elapsed / FRAME_MS) % SPINNER.length]} ${label} ${Math.floor(elapsed / 1000)}s`;
}

export class Activity {
  #jobs = new Set<Job>();
  #progress: { text: string; at: number } | undefined;
  /** Since when the model has been answering peers. */
  #modelSince: number | undefined;

  get isBusy(): boolean {
    return this.#jobs.size > 0;
  }

  /** It rejects with Cancelled as soon as `cancel` is called. */
  async run<T>(label: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const job = { label, start: performance.now(), cancelling: new AbortController() };
    this.#jobs.add(job);
    try {
      return await unlessAborted(work(job.cancelling.signal), job.cancelling.signal);
    } finally {
      this.#jobs.delete(job);
    }
  }

  cancel(): void {
    for (const { cancelling } of this.#jobs) cancelling.abort(new Cancelled());
  }

  progress(task: string, done: number, total: number): void {
    const text = `${Math.floor((done / total) * 100)}% of ${formatSize(total)}: ${task}`;
    this.#progress = done < total ? { text, at: performance.now() } : undefined;
  }

  line(isModelBusy: boolean): string | undefined {
    const now = performance.now();
    this.#modelSince = isModelBusy ? (this.#modelSince ?? now) : undefined;
    const progress = this.#progress && now - this.#progress.at < PROGRESS_LASTS_MS ? this.#progress.text : undefined;
    const [job] = this.#jobs;
    const more = this.#jobs.size > 1 ? `, ${this.#jobs.size - 1} more` : '';
    if (job && now - job.start > NOTICEABLE_MS)
      return `${spinning(progress ?? job.label, job.start)}${more} · Esc cancels`;
    return (
      progress ??
      (this.#modelSince === undefined || job ? undefined : spinning('The model is answering', this.#modelSince))
    );
  }
}
