// The memory that a sandbox thread shares with the main one. Answers that are put here survive a later job that never
// ends, and the jobs behind that one can be taken back.

export const MAX_BATCH = 256;
const TEXT_BYTES = 512 * 1024;
const [STARTED, FINISHED, ENDS] = [0, 1, 2];
const NUMBER_BYTES = (ENDS + MAX_BATCH) * Int32Array.BYTES_PER_ELEMENT;
const WITHDRAWN = -1;

export class Board {
  readonly memory: SharedArrayBuffer;
  #numbers: Int32Array;
  #text: Buffer;

  constructor(memory: SharedArrayBuffer = new SharedArrayBuffer(NUMBER_BYTES + TEXT_BYTES)) {
    this.memory = memory;
    this.#numbers = new Int32Array(memory, 0, ENDS + MAX_BATCH);
    this.#text = Buffer.from(memory, NUMBER_BYTES);
  }

  get started(): number {
    return Atomics.load(this.#numbers, STARTED);
  }

  get finished(): number {
    return Atomics.load(this.#numbers, FINISHED);
  }

  /** Only between batches. */
  clear(): void {
    Atomics.store(this.#numbers, FINISHED, 0);
    Atomics.store(this.#numbers, STARTED, 0);
  }

  /** Whether the thread may start this job. */
  claim(job: number): boolean {
    return Atomics.compareExchange(this.#numbers, STARTED, job, job + 1) === job;
  }

  /** Keeps the thread from starting another job of this batch, and gives how many it has started. */
  withdraw(): number {
    return Atomics.exchange(this.#numbers, STARTED, WITHDRAWN);
  }

  /** False if there is no output or no room for it, and then the job's result must go as a message. */
  finish(job: number, output: string | undefined): boolean {
    const start = this.#startOf(job);
    const fits = output && start + output.length * 3 <= TEXT_BYTES;
    this.#numbers[ENDS + job] = start + (fits ? this.#text.write(output, start) : 0);
    Atomics.store(this.#numbers, FINISHED, job + 1);
    return Boolean(fits);
  }

  /** Of a finished job. Empty if its result went as a message. */
  outputOf(job: number): string {
    return this.#text.toString('utf8', this.#startOf(job), this.#numbers[ENDS + job]);
  }

  #startOf(job: number): number {
    return job === 0 ? 0 : Number(this.#numbers[ENDS + job - 1]);
  }
}
