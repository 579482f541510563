import type { Outcome } from '../answer/outcome.ts';
import type { Question } from '../answer/question.ts';
import { RunError } from '../base/errors.ts';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Secrets } from '../base/secrets.ts';
import { formatAddress } from '../transport/address.ts';

const JOURNAL_VERSION = 1;
const MAX_EXCHANGES = 1000;
const MAX_BYTES = 16 * 1024 * 1024;

export interface Exchange {
  id: number;
  /** When the event arrived, in milliseconds since 1970. */
  time: number;
  durationMs: number;
  question: Question;
  outcome: Outcome;
}

/** An exchange as a journal file has it. */
export function journalLine({ id, time, durationMs, question, outcome }: Exchange, secrets: Secrets): Fields {
  return withoutEmpty({
    version: JOURNAL_VERSION,
    id,
    time: new Date(time).toISOString(),
    instance_id: question.owner.id,
    role: question.owner.role,
    protocol: question.owner.protocol,
    connection_id: question.conversation.id,
    peer: formatAddress(question.conversation.remote),
    event: question.event,
    data: secrets.redactAll(question.fields),
    actions: outcome.ok ? secrets.redactAll([...outcome.actions, ...outcome.effects]) : [],
    decision: outcome.decision,
    answered_by: outcome.by,
    error: outcome.ok ? undefined : secrets.redact(outcome.error),
    duration_ms: Math.round(durationMs * 100) / 100,
    tokens: outcome.tokens,
    fault: question.spoiling?.fault,
  });
}

/** Roughly the bytes that a JSON value holds on to. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return 8;
  let size = 8;
  if (Array.isArray(value)) for (const item of value) size += 8 + sizeOf(item);
  else for (const key in value) size += key.length + sizeOf((value as Fields)[key]);
  return size;
}

/** A fixed rule's actions are shared by all its exchanges, so they weigh nothing. */
function weightOf({ question, outcome }: Exchange): number {
  let bytes = question.options?.bytes ?? 0;
  if (!outcome.ok) return bytes;
  for (const action of outcome.actions) if (!Object.isFrozen(action)) bytes += sizeOf(action);
  for (const effect of outcome.effects) if (!Object.isFrozen(effect)) bytes += sizeOf(effect);
  return bytes;
}

/** The latest exchanges of all instances: at most 1,000 of them, and 16 MiB of their bodies. */
export class Journal {
  /** A ring, in which an exchange's place follows from its id. */
  #kept = Array<Exchange | undefined>(MAX_EXCHANGES).fill(undefined);
  #weights = new Float64Array(MAX_EXCHANGES);
  #bytes = 0;
  #oldest = 1;
  #count = 0;
  #listeners: readonly ((exchange: Exchange) => void)[] = [];

  get exchanges(): Exchange[] {
    return Array.from({ length: this.#count - this.#oldest + 1 }, (_, at) => this.find(this.#oldest + at));
  }

  /** The id of the latest exchange, which is also how many there have been. */
  get lastId(): number {
    return this.#count;
  }

  /** Gives the function that ends the listening. */
  listen(listener: (exchange: Exchange) => void): () => void {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  find(id: number): Exchange {
    const found = this.#kept[id % MAX_EXCHANGES];
    if (found?.id === id) return found;
    const kept = this.#count > 0 ? `Kept: ${this.#oldest} to ${this.#count}.` : 'There has been none yet.';
    throw new RunError(`There is no exchange ${id}. ${kept}`);
  }

  record(question: Question, outcome: Outcome, durationMs: number): void {
    const id = ++this.#count;
    const exchange = { id, time: Date.now() - durationMs, durationMs, question, outcome };
    const bytes = weightOf(exchange);
    this.#bytes += bytes;
    while (id - this.#oldest >= MAX_EXCHANGES || (this.#bytes > MAX_BYTES && this.#oldest < id)) {
      const place = this.#oldest++ % MAX_EXCHANGES;
      this.#bytes -= Number(this.#weights[place]);
      this.#kept[place] = undefined;
    }
    this.#kept[id % MAX_EXCHANGES] = exchange;
    this.#weights[id % MAX_EXCHANGES] = bytes;
    for (const listener of this.#listeners) listener(exchange);
  }
}
